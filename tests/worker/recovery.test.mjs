// No input is known to trap the module. Should one be found, it must not take the isolate down.
import assert from "node:assert/strict";
import { test } from "node:test";
import { launch } from "../../benches/lib/workerd.mjs";

// Like a trap, an exception that passes through the module leaves its state half changed.
const SABOTEUR = `
import worker from "./index.js";
export default {
  async fetch(request, env, context) {
    if (request.method !== "DELETE") return worker.fetch(request, env, context);
    const throwing = { get HYPERDRIVE() { throw new Error("sabotage"); } };
    const outcomes = await Promise.allSettled(
      [throwing, env].map((each) => worker.fetch(request, each, context)),
    );
    return Response.json(outcomes.map(({ status }) => status));
  },
};`;

test("a broken instance fails its calls at once, and the next call gets a new one", async (t) => {
  const vars = { DATABASE_URL: "postgres://nobody@127.0.0.1:0/nothing" };
  const worker = await launch({ vars }, { "main.js": SABOTEUR });
  t.after(() => worker.stop());
  for (let round = 0; round < 2; round++) {
    const sabotaged = await fetch(worker.url, { method: "DELETE" });
    assert.deepEqual(await sabotaged.json(), ["rejected", "rejected"]);
    assert.deepEqual((await worker.rpc("ping")).result, {});
  }
});
