// Whether a long-lived isolate grows: after ordinary calls, and after calls whose client hung up.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { TOOL_PREFIX } from "../scripts/lib/identity.mjs";
import { timedClient } from "./lib/client.mjs";
import { count, megabytes, table } from "./lib/figures.mjs";
import { runMixedCalls } from "./lib/mixed.mjs";
import { startDatabase, startPooler, withServers } from "./lib/stack.mjs";
import { startProbedWorker } from "./lib/workerd.mjs";

const AT_ONCE = 100;
const HANG_UP_AFTER_MS = 1000;

export default function growth() {
  return withServers(async (keep) => {
    const database = await keep(startDatabase());
    const pooler = await keep(startPooler(database));
    const worker = await keep(startProbedWorker({ hyperdrive: pooler.url }));
    /** @type {string[][]} */
    const rows = [];
    /** @param {string} after */
    async function record(after) {
      const { wasm, heap, instances } = await worker.retainedMemory();
      assert.equal(instances, 1, "the module trapped");
      rows.push([after, megabytes(wasm), megabytes(heap)]);
    }

    let made = 0;
    for (const calls of [2000, 4000, 4000]) {
      await runMixedCalls(worker, { calls, atOnce: AT_ONCE });
      made += calls;
      await record(`${count(made)} mixed calls`);
    }
    for (let abandoned = AT_ONCE; abandoned <= 1000; abandoned += AT_ONCE) {
      await abandonCalls(worker, database.url);
      if (abandoned === AT_ONCE || abandoned % 500 === 0) {
        await record(`${count(abandoned)} calls of 50 KB whose client hung up`);
      }
    }
    return table(["After", "Wasm", "JavaScript"], rows);
  });
}

/**
 * Hangs up while the calls wait for a lock, and returns once the pool has worked them off.
 * @param {{url: string, token: string}} worker
 * @param {string} databaseUrl
 */
async function abandonCalls({ url, token }, databaseUrl) {
  const holder = new pg.Client(databaseUrl);
  await holder.connect();
  await holder.query("SELECT pg_advisory_lock(1)");
  const client = timedClient(url, token);
  const args = {
    query: "SELECT pg_advisory_lock_shared(1), length($1)",
    params: ["x".repeat(5e4)],
  };
  const call = () => client.call(`${TOOL_PREFIX}execute_sql`, args);
  const calls = Promise.allSettled(Array.from({ length: AT_ONCE }, call));
  await sleep(HANG_UP_AFTER_MS);
  client.hangUp();
  await calls;
  await holder.end();
  // The pool serves in order, so this one is the last.
  await call();
  client.close();
}
