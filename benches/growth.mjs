// Whether a long-lived isolate grows: after ordinary calls, and after calls whose client hung up.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { TOOL_PREFIX } from "../scripts/lib/identity.mjs";
import { timedClient } from "./lib/client.mjs";
import { count, megabytes, table } from "./lib/figures.mjs";
import { runMixedCalls } from "./lib/mixed.mjs";
import { startDatabase, startPooler, withServers } from "./lib/stack.mjs";
import { startProbedWorker } from "./lib/workerd.mjs";

const AT_ONCE = 100;
const HANG_UP_AFTER_MS = 300;

export default function growth() {
  return withServers(async (keep) => {
    const pooler = await keep(startPooler(await keep(startDatabase())));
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
    for (let abandoned = AT_ONCE; abandoned <= 2000; abandoned += AT_ONCE) {
      await abandonCalls(worker);
      if (abandoned % 1000 === 0) await record(`${count(abandoned)} more, whose client hung up`);
    }
    return table(["After", "Wasm", "JavaScript"], rows);
  });
}

/** @param {{url: string, token: string}} worker */
async function abandonCalls({ url, token }) {
  const client = timedClient(url, token);
  const args = { query: "SELECT pg_sleep(0.4), $1::text", params: ["x".repeat(10_000)] };
  const calls = Promise.allSettled(
    Array.from({ length: AT_ONCE }, () => client.call(`${TOOL_PREFIX}execute_sql`, args)),
  );
  await sleep(HANG_UP_AFTER_MS);
  client.close();
  await calls;
  // Time for every call to end, were it left to run: five turns of the pool.
  await sleep(2000);
}
