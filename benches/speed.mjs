// The time of a call beside DBHub's, both through PgBouncer.
import { step } from "../scripts/lib/progress.mjs";
import { barChart } from "./lib/chart.mjs";
import { stealMeter } from "./lib/cpu-clock.mjs";
import { DBHUB_VERSION, startDbHub } from "./lib/dbhub.mjs";
import { interleave, median, milliseconds, settled, table } from "./lib/figures.mjs";
import {
  CREATE_ORDERS,
  EMPTY_WORKER,
  ordersQuery,
  ROOMY,
  timeDbHub,
  timeOurs,
} from "./lib/orders.mjs";
import { startRelay } from "./lib/relay.mjs";
import { startDatabase, startPooler, withServers } from "./lib/stack.mjs";
import { startBareWorker } from "./lib/workerd.mjs";

/**
 * @typedef {object} Case
 * @property {string} work
 * @property {number} rows
 * @property {number} warmUp
 * @property {number} rounds
 * @property {Record<string, string>} [vars]
 * @property {number} [roundTripMs] The delay that is added between the pooler and Postgres.
 * @property {string} [format]
 * @property {boolean} [scram]
 */

const PIPELINED = { PG_PIPELINE: "true" };
// Both sides need many calls before their compilers have finished.
const ONE_ROW = { rows: 1, warmUp: 1000, rounds: 1000, vars: PIPELINED };
const MANY_ROWS = { rows: 1000, warmUp: 150, rounds: 250, vars: { ...PIPELINED, ...ROOMY } };
const FAR = { rows: 1, warmUp: 10, rounds: 40, roundTripMs: 20 };

/** @type {Case[]} */
const CASES = [
  { work: "1,000 rows, pipelined", ...MANY_ROWS },
  { work: "One row, 20 ms from Postgres, pipelined", ...FAR, vars: PIPELINED },
  { work: "One row, 20 ms from Postgres, Hyperdrive defaults", ...FAR },
  { work: "One row, pipelined", ...ONE_ROW },
  { work: "1,000 rows as JSON, pipelined", ...MANY_ROWS, format: "json" },
  { work: "One row, pipelined, SCRAM login", ...ONE_ROW, rounds: 300, scram: true },
];

/** @param {import("../scripts/commands/bench.mjs").Page} page */
export default function speed(page) {
  return withServers(async (keep) => {
    const database = await keep(startDatabase(CREATE_ORDERS));
    const results = [];
    for (const each of CASES) {
      results.push({ ...each, ...(await step(each.work, () => measure(database, each))) });
    }

    page.attach("performance.svg", barChart(results, "DBHub"));
    return table(
      ["Work", "This server", `DBHub ${DBHUB_VERSION}`, "Empty Worker", "Stolen", "Ratio"],
      results.map(({ work, ours, peer, floor, stolen }) => [
        work,
        ...[ours, peer, floor].map(milliseconds),
        `${Math.round(stolen * 100)}%`,
        `**${(ours / peer).toFixed(2)}**`,
      ]),
    );
  });
}

/**
 * @param {Awaited<ReturnType<typeof startDatabase>>} database
 * @param {Case} work
 */
function measure(database, { rows, vars, roundTripMs = 0, format, scram, warmUp, rounds }) {
  return withServers(async (keep) => {
    const relay = roundTripMs ? await keep(startRelay(database.url, { roundTripMs })) : undefined;
    const pooler = await keep(startPooler(database, relay?.url));
    const url = scram ? pooler.scramUrl : pooler.url;
    const [worker, dbhub, empty] = await Promise.all([
      keep(startBareWorker({ hyperdrive: url, vars })),
      keep(startDbHub(url)),
      keep(startBareWorker({ script: EMPTY_WORKER })),
    ]);

    const ours = settled(
      (round) => timeOurs(worker, ordersQuery(round, rows), format),
      roundTripMs,
    );
    const peer = settled((round) => timeDbHub(dbhub, ordersQuery(round, rows)));
    const floor = settled(() => empty.rpc("ping"));
    const stolen = stealMeter();
    const samples = await interleave({ ours, peer, floor }, { warmUp, rounds });
    return {
      ours: median(samples.ours),
      peer: median(samples.peer),
      floor: median(samples.floor),
      stolen: stolen(),
    };
  });
}
