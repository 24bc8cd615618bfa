// What 14 days of history take to keep and to read, with 5,000 statements that all run between any two samples.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { TOOL_PREFIX } from "../scripts/lib/identity.mjs";
import { temporaryDirectory } from "../scripts/lib/paths.mjs";
import { step } from "../scripts/lib/progress.mjs";
import { SKIPPING_ENTRY, skip } from "../scripts/local/skipping.mjs";
import { startWorker } from "../scripts/local/worker.mjs";
import { timedClient } from "./lib/client.mjs";
import { median, megabytes, milliseconds, table } from "./lib/figures.mjs";
import { run, startDatabase, withServers } from "./lib/stack.mjs";
import { startCommand } from "./lib/stdio.mjs";

const TOOL = `${TOOL_PREFIX}get_activity`;
const TABLES = 2_000;
const STATEMENTS = 5_000;
const WRITTEN_TABLES = 500;
const ROUNDS = 5;
/** Samples are taken as far apart as merging would have left them: so many, each after so many minutes. */
const SAMPLES = /** @type {const} */ ([
  [60, 240],
  [72, 60],
  [36, 30],
  [72, 5],
]);

const numbers = (/** @type {number} */ length) => Array.from({ length }, (_, number) => number);
const tableOf = (/** @type {number} */ n) => `
  CREATE TABLE t${n} (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, parent bigint REFERENCES t${n >> 1}, name text NOT NULL DEFAULT '',
    amount int CHECK (amount > 0), price numeric, made_at timestamptz DEFAULT now(), extras jsonb, note text, code text, is_open bool);
  CREATE INDEX ON t${n} (amount); INSERT INTO t${n} (amount) SELECT generate_series(1, 20);`;
const WORKLOAD = numbers(STATEMENTS)
  .map((n) =>
    n < WRITTEN_TABLES
      ? `INSERT INTO t${n} (amount) VALUES (1);`
      : `SELECT count(*) FROM t${n % TABLES} WHERE ${["id", "amount", "parent"][Math.floor(n / TABLES)]} = 1;`,
  )
  .join("");

export default function history() {
  return withServers(async (keep) => {
    const settings = {
      "pg_stat_statements.max": "10000",
      max_locks_per_transaction: "1024",
      autovacuum: "off",
    };
    const starting = () => startDatabase(numbers(TABLES).map(tableOf).join(""), settings);
    const { url, superuserUrl } = await keep(step("Making the tables", starting));
    await run(superuserUrl, "SELECT pg_stat_statements_reset()");
    const state = temporaryDirectory("history");
    // With this interval, no time between two samples counts as a gap.
    const vars = { DATABASE_URL: url, MCP_AUTH_TOKEN: randomUUID(), HISTORY_INTERVAL_S: "86400" };
    const worker = await keep(
      startWorker({ vars, clock: true, entry: SKIPPING_ENTRY, state, onLog() {} }),
    );
    const client = timedClient(worker.url, vars.MCP_AUTH_TOKEN);
    const ask = (/** @type {object} */ args) => client.call(TOOL, args);
    async function workFor(/** @type {number} */ minutes) {
      await run(url, WORKLOAD);
      await skip(worker.url, minutes * 60_000);
    }

    /** Gives the time that Postgres spends on `action`, planning included. */
    async function costOf(/** @type {() => Promise<unknown>} */ action) {
      const elsewhere = superuserUrl.replace("/postgres?", "/template1?");
      const active = async () => {
        // A backend reports as it ends.
        await sleep(300);
        return (
          await run(
            elsewhere,
            "SELECT active_time FROM pg_stat_database WHERE datname = 'postgres'",
          )
        )[0].active_time;
      };
      const before = await active();
      await action();
      return (await active()) - before;
    }
    const sample = () => ask({ since: "1s" });
    const first = await costOf(sample);
    for (const [count, minutes] of SAMPLES) {
      await step(`Samples ${minutes} minutes apart`, async () => {
        for (const _ of numbers(count)) await workFor(minutes).then(sample);
      });
    }

    /** @param {(round: number) => Promise<number>} measure */
    async function medianOf(measure) {
      const times = [];
      for (const round of numbers(ROUNDS)) times.push(await measure(round));
      return milliseconds(median(times));
    }
    const answer = (/** @type {string} */ since) =>
      medianOf(async () => {
        await workFor(5);
        const { ms, text } = await ask({ since });
        assert.match(text, /Slowest statements in the period \(20\)/);
        return ms;
      });
    const rows = [
      ["Stored", megabytes(bytesIn(state))],
      ["Answer for 1 hour", await answer("1h")],
      ["Answer for 1 day", await answer("1d")],
      ["Answer for 7 days", await answer("7d")],
      ["Answer for 14 days", await answer("14d")],
      ["Postgres's time for a sample", await medianOf(() => workFor(5).then(() => costOf(sample)))],
      [
        "The same, after an object has changed",
        await medianOf(async (round) => {
          await run(url, `ALTER TABLE t1 ADD added${round} int`);
          return workFor(5).then(() => costOf(sample));
        }),
      ],
      ["The same, for the first sample", milliseconds(first)],
    ];
    const command = await keep(
      startCommand([url], { HISTORY_INTERVAL_S: "300", XDG_STATE_HOME: state }),
    );
    for (const [name, caller] of Object.entries({ Worker: client, command })) {
      const watch = async () => (await caller.call(TOOL, { sample_seconds: 1 })).ms;
      rows.push([`A watch of 1 s, through the ${name}`, await medianOf(watch)]);
    }
    const fromCommand = () =>
      run(url, WORKLOAD)
        .then(() => sleep(1000))
        .then(() => command.call(TOOL, { since: "1h" }));
    rows.push([
      "Answer through the command, from its first samples",
      await medianOf(async () => (await fromCommand()).ms),
    ]);
    return table(["", "Measured"], rows);
  });
}

/** @param {string} folder */
function bytesIn(folder) {
  const files = readdirSync(folder, { recursive: true }).map((name) =>
    statSync(join(folder, String(name))),
  );
  return files.reduce((sum, file) => sum + (file.isFile() ? file.size : 0), 0);
}
