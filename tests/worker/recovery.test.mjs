// No input is known to trap the module. Should one be found, it must not take the isolate down.
import assert from "node:assert/strict";
import { test } from "node:test";
import { launch } from "../../benches/lib/workerd.mjs";

// The `worker` crate panics when a request's context has no waitUntil.
const SABOTEUR = `
import worker from "./index.js";
export default {
  async fetch(request, env, context) {
    if (request.method !== "DELETE") return worker.fetch(request, env, context);
    worker.fetch(request, env, {}).catch(() => {});
    await scheduler.wait(10);
    return new Response();
  },
};`;

test("the call after a panic gets a new instance", async (t) => {
  const logs = [];
  const vars = { DATABASE_URL: "postgres://nobody@127.0.0.1:0/nothing" };
  const worker = await launch({ vars, onLog: (line) => logs.push(line) }, { "main.js": SABOTEUR });
  t.after(() => worker.stop());
  for (let round = 0; round < 2; round++) {
    await fetch(worker.url, { method: "DELETE" });
    assert.deepEqual((await worker.rpc("ping")).result, {});
  }
  assert.match(logs.join("\n"), /Rust panic/);
});
