// The size of the Worker, and what a new isolate costs.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { BUILD } from "../scripts/lib/paths.mjs";
import { cpuClock } from "./lib/cpu-clock.mjs";
import { count, median, milliseconds, table } from "./lib/figures.mjs";
import { CREATE_ORDERS, EMPTY_WORKER, ordersQuery, timeOurs } from "./lib/orders.mjs";
import { startDatabase, startPooler, withServers } from "./lib/stack.mjs";
import { startBareWorker } from "./lib/workerd.mjs";

const STARTS = 11;

export default function startup() {
  return withServers(async (keep) => {
    const { url } = await keep(startPooler(await keep(startDatabase(CREATE_ORDERS))));
    const [ours, empty] = [/** @type {Start[]} */ ([]), /** @type {Start[]} */ ([])];
    for (let round = 0; round < STARTS; round++) {
      const query = ordersQuery(round, 1);
      ours.push(await start({ hyperdrive: url }, (worker) => timeOurs(worker, query)));
      empty.push(await start({ script: EMPTY_WORKER }, async ({ rpc }) => (await rpc("ping")).ms));
    }
    /** @param {keyof Start} figure */
    const both = (figure) =>
      [ours, empty].map((starts) => milliseconds(median(starts.map((each) => each[figure]))));

    const wasm = readFileSync(join(BUILD, "index_bg.wasm"));
    const kilobytes = (/** @type {Buffer} */ { length }) => `${count(Math.round(length / 1e3))} KB`;
    return table(
      ["", "This server", "Empty Worker"],
      [
        ["Processor time to launch workerd and load the Worker", ...both("launch")],
        ["Time of the first call", ...both("firstCall")],
        ["Size of the wasm", `${kilobytes(wasm)}, ${kilobytes(gzipSync(wasm))} gzipped`, ""],
      ],
    );
  });
}

/**
 * @typedef {{launch: number, firstCall: number}} Start
 * @param {Parameters<typeof startBareWorker>[0]} options
 * @param {(worker: Awaited<ReturnType<typeof startBareWorker>>) => Promise<number>} call
 * @returns {Promise<Start>}
 */
function start(options, call) {
  return withServers(async (keep) => {
    const worker = await keep(startBareWorker(options));
    return { launch: await cpuClock()(), firstCall: await call(worker) };
  });
}
