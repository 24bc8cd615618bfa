// What keeping an undo adds to a write, and a job in batches beside one plain UPDATE.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { findOrInstallPostgres, startPostgres } from "../scripts/databases/postgres.mjs";
import { Failure } from "../scripts/lib/failure.mjs";
import { TOOL_PREFIX } from "../scripts/lib/identity.mjs";
import { step } from "../scripts/lib/progress.mjs";
import { count, interleave, median, megabytes, milliseconds, table } from "./lib/figures.mjs";
import { run, withServers } from "./lib/stack.mjs";
import { startCommand } from "./lib/stdio.mjs";

const JOB_ROWS = Number(process.env.BENCH_JOB_ROWS ?? 5_000_000);
const BATCH_SIZE = 10_000;
const BACKFILL = "UPDATE orders SET visits = visits + 1";

const orders = (/** @type {number} */ rows) => `DROP TABLE IF EXISTS lines, orders;
  CREATE TABLE orders (id bigint PRIMARY KEY, customer int, note text, total numeric(12, 2), placed_at timestamptz, visits int);
  INSERT INTO orders SELECT n, n % 5000, 'Order number ' || n, n / 100.0, now() - n * interval '1 s', 0 FROM generate_series(1, ${rows}) n;
  CREATE INDEX ON orders (customer); ANALYZE orders`;
const LINES = `CREATE TABLE lines (id bigint PRIMARY KEY, order_id bigint REFERENCES orders ON DELETE CASCADE, amount int);
  INSERT INTO lines SELECT n, n, 1 FROM generate_series(100001, 200000) n; CREATE INDEX ON lines (order_id); ANALYZE lines`;

/** Each is given a range of 10,000 ids that no earlier call had. */
const WRITES = /** @type {[string, (from: number) => string][]} */ ([
  ["Update 1 row", (from) => `${BACKFILL} WHERE id = ${from}`],
  ["Update 10,000 rows", (from) => `${BACKFILL} WHERE id BETWEEN ${from} AND ${from + 9_999}`],
  [
    "Insert 10,000 rows",
    (from) =>
      `INSERT INTO orders SELECT id + 1000000, customer, note, total, placed_at FROM orders WHERE id BETWEEN ${from} AND ${from + 9_999}`,
  ],
  [
    "Delete 5,000 rows and 5,000 children",
    (from) =>
      `DELETE FROM orders WHERE id - 100000 > 0 AND id BETWEEN ${100_001 + (from - 1) / 2} AND ${105_000 + (from - 1) / 2}`,
  ],
]);

export default function writes() {
  return withServers(async (keep) => {
    const [older, newer] = [await keep(start(15)), await keep(start(18))];
    const undo = [];
    for (const [version, { url }] of Object.entries({ 15: older, 18: newer })) {
      await run(url, `${orders(200_000)}; ${LINES}`);
      const server = await keep(startCommand([url, "--admin"], {}));
      for (const [name, query] of WRITES) {
        let calls = 0;
        const timer = (/** @type {boolean} */ undo) => async () => {
          const args = { query: query(calls++ * 10_000 + 1), undo };
          const { ms, text } = await server.call(`${TOOL_PREFIX}execute_sql`, args);
          assert.match(text, undo ? /with the id/ : /Rows affected: [1-9]/);
          return ms;
        };
        const contenders = { kept: timer(true), plain: timer(false) };
        const times = await step(name, () => interleave(contenders, { warmUp: 2, rounds: 8 }));
        const [kept, plain] = [median(times.kept), median(times.plain)];
        undo.push([name, version, milliseconds(plain), milliseconds(kept), ratio(kept, plain)]);
      }
    }
    const undoHeader = ["Write", "PostgreSQL", "`undo: false`", "With undo", "Ratio"];
    return [table(undoHeader, undo), await job(newer.url, keep)].join("\n\n");
  });
}

/**
 * @param {string} url
 * @param {<T extends {stop(): Promise<unknown>}>(server: Promise<T>) => Promise<T>} keep
 */
async function job(url, keep) {
  const fill = () => step("Filling the table", () => run(url, `${orders(JOB_ROWS)}; CHECKPOINT`));
  await fill();
  const plain = await besideWriter(url, () => run(url, BACKFILL));
  await fill();
  const server = await keep(startCommand([url, "--admin"], {}));
  /** @type {number[]} */
  const sizes = [];
  const batched = await besideWriter(url, async () => {
    await server.call(`${TOOL_PREFIX}execute_sql`, { query: BACKFILL, batch_size: BATCH_SIZE });
    while (/\*\*running/.test((await server.call(`${TOOL_PREFIX}manage_jobs`, {})).text)) {
      sizes.push(server.childBytes());
      await sleep(250);
    }
  });
  assert.deepEqual(await run(url, "SELECT DISTINCT visits FROM orders"), [{ visits: 1 }]);
  const halves = [sizes.slice(0, sizes.length / 2), sizes].map((part) =>
    megabytes(Math.max(...part)),
  );
  return table(
    [
      `Update of ${count(JOB_ROWS)} rows`,
      "Takes",
      "Ratio",
      "Longest wait of a writer",
      "Memory by halfway, and by the end",
    ],
    [
      ["One statement", milliseconds(plain.ms), "", milliseconds(plain.longestMs), ""],
      [
        `A job, ${count(BATCH_SIZE)} rows a batch`,
        milliseconds(batched.ms),
        ratio(batched.ms, plain.ms),
        milliseconds(batched.longestMs),
        halves.join(", "),
      ],
    ],
  );
}

/**
 * Times `work` while another session updates one row after another.
 * @param {string} url
 * @param {() => Promise<unknown>} work
 */
async function besideWriter(url, work) {
  const writer = new pg.Client(url);
  await writer.connect();
  let [isOver, longestMs] = [false, 0];
  const writing = (async () => {
    for (let turn = 1; !isOver; turn++) {
      const started = performance.now();
      await writer.query("UPDATE orders SET total = 0 WHERE id = $1", [
        (turn * 1_234_567) % JOB_ROWS,
      ]);
      longestMs = Math.max(longestMs, performance.now() - started);
      await sleep(5);
    }
  })();
  const started = performance.now();
  await step("Updating", work);
  const ms = performance.now() - started;
  isOver = true;
  await writing;
  await writer.end();
  return { ms, longestMs };
}

/** @param {15 | 18} version */
async function start(version) {
  const programs = await findOrInstallPostgres(version);
  if (!programs) throw new Failure(`This benchmark needs PostgreSQL ${version}.`);
  return startPostgres(programs, { settings: { fsync: "on", max_wal_size: "8GB" } });
}

/**
 * @param {number} ours
 * @param {number} plain
 */
function ratio(ours, plain) {
  return `**${(ours / plain).toFixed(2)}**`;
}
