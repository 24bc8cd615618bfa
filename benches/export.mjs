// An export's time beside psql's \copy, and its memory as the rows grow.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { findOrInstallPostgres } from "../scripts/databases/postgres.mjs";
import { TOOL_PREFIX } from "../scripts/lib/identity.mjs";
import { step } from "../scripts/lib/progress.mjs";
import { count, interleave, median, megabytes, table } from "./lib/figures.mjs";
import { run, startDatabase, withServers } from "./lib/stack.mjs";
import { startBareWorker, startProbedWorker } from "./lib/workerd.mjs";

const LARGE = Number(process.env.BENCH_ROWS ?? 10_000_000);
const [SMALL, MEDIUM] = [LARGE / 100, LARGE / 10];
const SLOW_READER = ["--limit-rate", "25M"];
const VARS = { SIGNING_SECRET: randomBytes(32).toString("hex") };
const execute = promisify(execFile);

/** @typedef {Awaited<ReturnType<typeof startBareWorker>>} Worker */

/** @param {number} rows */
const create = (rows) => `
  CREATE UNLOGGED TABLE rows_${rows} AS
  SELECT n AS id, 'Customer ' || n % 9973 || CASE n % 10 WHEN 0 THEN ', "Ltd"' ELSE '' END AS name,
         ((n % 100000 - 5000) * 0.01)::numeric(10, 2) AS amount,
         timestamptz '2020-01-01 00:00Z' + n * interval '1 s' AS placed_at, n % 5 = 0 AS is_gift
  FROM (SELECT generate_series(1, ${rows}) AS n) numbers`;

export default function measure() {
  return withServers(async (keep) => {
    const setup = [SMALL, MEDIUM, LARGE].map(create).join(";");
    const { url } = await keep(step("Filling the tables", () => startDatabase(setup)));
    const worker = await keep(startBareWorker({ hyperdrive: url, vars: VARS }));
    const times = await step("Times", async () => [
      await timesOf(worker, url, MEDIUM, { warmUp: 1, rounds: 5 }),
      await timesOf(worker, url, LARGE, { warmUp: 0, rounds: 1 }),
    ]);
    const peaks = [];
    for (const rows of [SMALL, MEDIUM, LARGE]) {
      const peak = (/** @type {string[]} */ options) => peakOf(url, `TABLE rows_${rows}`, options);
      peaks.push([`${count(rows)} rows`, await peak([]), await peak(SLOW_READER)]);
    }
    const huge = "SELECT repeat(repeat('x', 1000), 100000)";
    peaks.push([
      "One value of 100 MB",
      await peakOf(url, huge, []),
      await peakOf(url, huge, SLOW_READER),
    ]);
    return [
      table(["Rows", "psql `\\copy`", "CSV", "Ratio", "JSON Lines", "Ratio"], times),
      table(["Peak memory", "Fast reader", "Reader at 25 MiB/s"], peaks),
      `The query ended ${Math.round(await msToEnd(worker, url))} ms after its reader left.`,
    ].join("\n\n");
  });
}

/**
 * @param {Worker} worker
 * @param {string} url
 * @param {number} rows
 * @param {{warmUp: number, rounds: number}} counts
 */
async function timesOf(worker, url, rows, counts) {
  const psql = join(String(await findOrInstallPostgres(18)), "psql");
  const query = `TABLE rows_${rows}`;
  /** @param {string} format */
  const exporting = async (format) => {
    const address = await link(worker, query, format);
    return () => timed(() => download(address, []));
  };
  const copy = async () => {
    const command = `\\copy (${query}) TO '/dev/null' CSV HEADER`;
    assert.equal((await execute(psql, ["-X", "-c", command, url])).stdout, `COPY ${rows}\n`);
  };
  const samples = await interleave(
    { psql: () => timed(copy), csv: await exporting("csv"), jsonl: await exporting("jsonl") },
    counts,
  );
  const seconds = (/** @type {number[]} */ ms) => `${(median(ms) / 1000).toFixed(2)} s`;
  const ratio = (/** @type {number[]} */ ms) => (median(ms) / median(samples.psql)).toFixed(2);
  const { csv, jsonl } = samples;
  return [
    count(rows),
    seconds(samples.psql),
    seconds(csv),
    `**${ratio(csv)}**`,
    seconds(jsonl),
    ratio(jsonl),
  ];
}

/**
 * Measures the peak memory of one download, in a new isolate.
 * @param {string} hyperdrive
 * @param {string} query
 * @param {string[]} options These are passed to curl.
 */
function peakOf(hyperdrive, query, options) {
  return withServers(async (keep) => {
    const worker = await keep(startProbedWorker({ hyperdrive, vars: VARS }));
    const address = await link(worker, query);
    const { total, wasm } = await worker.peakMemory(() => download(address, options));
    return `${megabytes(total)} (wasm ${megabytes(wasm)})`;
  });
}

/**
 * @param {Worker} worker
 * @param {string} url
 */
async function msToEnd(worker, url) {
  const { body } = await fetch(await link(worker, "SELECT generate_series(1, 1e12::int8)"));
  const running = "SELECT FROM pg_stat_activity WHERE query ~ '1e1[2]' AND state = 'active'";
  assert.equal((await run(url, running)).length, 1);
  return timed(async () => {
    await body?.cancel();
    while ((await run(url, running)).length > 0) await sleep(5);
  });
}

/**
 * @param {Worker} worker
 * @param {string} query
 * @returns {Promise<string>}
 */
async function link(worker, query, format = "csv") {
  const args = { query, format, response_format: "json" };
  const reply = await worker.call(`${TOOL_PREFIX}export_query`, args);
  assert.ok(!reply.isError, reply.text);
  return reply.structuredContent.url;
}

/**
 * Downloads with curl, which fails if the file is cut short.
 * @param {string} address
 * @param {string[]} options
 */
const download = (address, options) =>
  execute("curl", ["-sS", "--fail", "--noproxy", "*", "-o", "/dev/null", ...options, address]);

/** @param {() => Promise<unknown>} work */
async function timed(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}
