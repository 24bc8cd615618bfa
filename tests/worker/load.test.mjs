// 10,000 mixed calls, 100 at a time in one isolate, over a pool of five connections.
import assert from "node:assert/strict";
import { test } from "node:test";
import { runMixedCalls } from "../../benches/lib/mixed.mjs";
import { startBareWorker } from "../../benches/lib/workerd.mjs";
import { startPostgresWithOwner } from "./harness/own-postgres.mjs";
import { assertNoTrap, connect, NEEDS_POOLER, startPooler, untilQuiet } from "./harness/pooled.mjs";
import { toolName } from "./harness/server.mjs";

test("no answer is wrong or crossed under load", {
  ...NEEDS_POOLER,
  timeout: 900_000,
}, async (t) => {
  const postgres = await startPostgresWithOwner(t);
  const hyperdrive = await startPooler(t, postgres.url, 5);
  const direct = await connect(t, postgres.url);

  async function load(t, vars, calls, also) {
    const logs = [];
    const worker = await startBareWorker({ hyperdrive, vars, onLog: (line) => logs.push(line) });
    t.after(() => worker.stop());
    await runMixedCalls(worker, { calls, atOnce: 100, also });
    await untilQuiet(direct);
    assertNoTrap(logs);
  }

  await t.test("4,000 calls, step by step", (t) => load(t, { PG_PIPELINE: "false" }, 4000));
  await t.test("4,000 calls, pipelined", (t) => load(t, { PG_PIPELINE: "true" }, 4000));
  await t.test("2,000 calls with writes on, each write made once", async (t) => {
    await direct.query("CREATE TABLE written (n int)");
    const confirmed = [];
    async function write(client, n) {
      const args = { query: `INSERT INTO written VALUES (${n}) RETURNING n` };
      const result = await client.call(toolName("execute_sql"), args);
      assert.ok(result.text.includes(`|${n}|`), result.text);
      confirmed.push(n);
    }
    await load(t, { ALLOW_WRITES: "true" }, 2000, [write]);
    const { rows } = await direct.query("SELECT array_agg(n ORDER BY n) AS kept FROM written");
    assert.deepEqual(rows, [{ kept: confirmed.sort((a, b) => a - b) }]);
  });
});
