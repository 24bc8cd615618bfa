// No input is known to trap the module. Should one be found, it must not take the isolate down.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { test } from "node:test";
import { launch } from "../../benches/lib/workerd.mjs";
import { LOOPBACK, listen } from "../../scripts/lib/ports.mjs";
import { toolName } from "./harness/server.mjs";

// Like a trap, an exception that passes through the module leaves its state half changed.
const SABOTEUR = `
import Worker from "./index.js";
const throwing = { get HYPERDRIVE() { throw new Error("sabotage"); } };
export default {
  fetch: (request, env, context) =>
    new Worker(context, request.method === "DELETE" ? throwing : env).fetch(request),
};`;

test("a broken instance answers none of its calls, and the next call gets a new one", async (t) => {
  const silent = createServer((socket) => socket.resume());
  t.after(() => silent.close());
  const DATABASE_URL = `postgres://nobody@${LOOPBACK}:${await listen(silent)}/nothing`;
  const worker = await launch({ vars: { DATABASE_URL } }, { "main.js": SABOTEUR });
  t.after(() => worker.stop());

  const failures = [];
  for (let round = 0; round < 2; round++) {
    const bystander = worker.call(toolName("execute_sql"), { query: "SELECT 1" });
    const [connection] = await once(silent, "connection");
    failures.push(assert.rejects(bystander, /HTTP 500|socket hang up|ECONNRESET/));
    assert.equal((await fetch(worker.url, { method: "DELETE" })).status, 500);
    assert.deepEqual((await worker.rpc("ping")).result, {});
    connection.end();
  }
  assert.deepEqual((await worker.rpc("ping")).result, {});
  // It is the runtime that ends an abandoned call, and now and then it does not notice one.
  await worker.stop();
  await Promise.all(failures);
});
