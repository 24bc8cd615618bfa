// Reviews of longer and longer scripts: round trips, time and the Worker's memory.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { TOOL_PREFIX } from "../scripts/lib/identity.mjs";
import { count, interleave, median, megabytes, milliseconds, table } from "./lib/figures.mjs";
import { startRelay } from "./lib/relay.mjs";
import { startDatabase, withServers } from "./lib/stack.mjs";
import { startProbedWorker } from "./lib/workerd.mjs";

const LENGTHS = [10, 250, 1_000];
// Long enough for the clean-up that follows a reply to pass the relay.
const SETTLE_MS = 200;

/** @type {((table: string, n: number) => string)[]} */
const KINDS = [
  (table, n) => `ALTER TABLE ${table} ADD c${n} varchar(10) DEFAULT ''`,
  (table, n) => `ALTER TABLE ${table} ALTER c${n - 1} TYPE text`,
  (table, n) => `CREATE INDEX ON ${table} (c${n - 2})`,
  (table, n) => `ALTER TABLE ${table} ALTER c${n - 3} SET NOT NULL`,
  (table, n) => `ALTER TABLE ${table} RENAME c${n - 4} TO d${n}`,
];

/** @type {Record<string, (n: number) => string>} */
const SPREADS = {
  "One table": () => "t0",
  "One table for every five": (n) => `t${Math.floor(n / KINDS.length)}`,
};

export default function review() {
  return withServers(async (keep) => {
    const tables = Array.from(
      { length: Math.max(...LENGTHS) / KINDS.length },
      (_, n) => `CREATE TABLE t${n} (id int PRIMARY KEY, name text, at timestamptz, total numeric)`,
    );
    const database = await keep(startDatabase(tables.join(";")));
    const relay = await keep(startRelay(database.url));
    const worker = await keep(startProbedWorker({ vars: { DATABASE_URL: relay.url } }));
    /** @type {(string | number)[][]} */
    const rows = [];
    for (const [spread, tableOf] of Object.entries(SPREADS)) {
      /** @type {Map<number, number>} */
      const trips = new Map();
      /** @param {number} length */
      const reviewOf = (length) => async () => {
        const script = Array.from({ length }, (_, n) => KINDS[n % KINDS.length]?.(tableOf(n), n));
        const before = relay.roundTrips();
        const sql = script.join(";\n");
        const { ms, text } = await worker.call(`${TOOL_PREFIX}review_migration`, { sql });
        assert.match(text, /^## Verdict: blocking/);
        await sleep(SETTLE_MS);
        trips.set(length, relay.roundTrips() - before);
        return ms;
      };
      const contenders = Object.fromEntries(LENGTHS.map((length) => [length, reviewOf(length)]));
      const samples = await interleave(contenders, { warmUp: 1, rounds: 5 });
      const times = LENGTHS.map((length) => median(samples[length] ?? []));
      for (const [place, length] of LENGTHS.entries()) {
        const [time = 0, first = 0] = [times[place], times[0]];
        const ratio = `${(time / first).toFixed(1)}×`;
        rows.push([spread, count(length), trips.get(length) ?? 0, milliseconds(time), ratio]);
      }
    }
    const { wasm } = await worker.retainedMemory();
    const header = [
      "The statements change",
      "Statements",
      "Round trips",
      "Time",
      "Ratio to 10 statements",
    ];
    return `${table(header, rows)}\n\nThe module's memory grew to ${megabytes(wasm)}.`;
  });
}
