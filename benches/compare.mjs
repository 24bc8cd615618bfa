// compare_schemas on 2,000 and on 20,000 tables: time beside pg_dump, and the Worker's memory.
import assert from "node:assert/strict";
import { join } from "node:path";
import { findOrInstallPostgres, startPostgres } from "../scripts/databases/postgres.mjs";
import { Failure } from "../scripts/lib/failure.mjs";
import { TOOL_PREFIX } from "../scripts/lib/identity.mjs";
import { run as runProgram } from "../scripts/lib/processes.mjs";
import { createCatalogue } from "./catalogue.mjs";
import { count, megabytes, table } from "./lib/figures.mjs";
import { run } from "./lib/stack.mjs";
import { startProbedWorker } from "./lib/workerd.mjs";

const SIZES = (process.env.BENCH_TABLES ?? "2000,20000").split(",").map(Number);

/** @type {[label: string, to: string, expected: RegExp][]} */
const CASES = [
  ["Equal", "same", /the schemas are equal/],
  ["One column differs", "changed", /Differences \(1\).*public\.hub\.loyalty_tier/s],
  ["One side is empty", "empty", /only in large.*Pass offset/s],
];

export default async function compare() {
  const programs = await findOrInstallPostgres(18);
  if (!programs) throw new Failure("This benchmark needs PostgreSQL 18, or micromamba to get it.");
  // pg_dump locks every table at once.
  const postgres = await startPostgres(programs, {
    settings: { max_locks_per_transaction: "256" },
  });
  try {
    const rows = [];
    for (const tables of SIZES) rows.push(...(await measure(programs, postgres.url, tables)));
    return table(["Tables", "Case", "Time", "Ratio to pg_dump", "Memory at peak"], rows);
  } finally {
    await postgres.stop();
  }
}

/**
 * @param {string} programs
 * @param {string} superuserUrl
 * @param {number} tables
 */
async function measure(programs, superuserUrl, tables) {
  /** @type {(url: string, pathname: string) => string} */
  const at = (url, pathname) => Object.assign(new URL(url), { pathname }).href;
  const large = await createCatalogue(superuserUrl, tables);
  const copy = `changed_${tables}`;
  await run(superuserUrl, `CREATE DATABASE ${copy} TEMPLATE ${new URL(large).pathname.slice(1)}`);
  await run(at(superuserUrl, copy), "ALTER TABLE hub ALTER loyalty_tier TYPE bigint");
  const urls = { large, same: large, changed: at(large, copy), empty: at(large, "postgres") };

  const started = performance.now();
  const dump = (/** @type {string} */ url) =>
    runProgram(join(programs, "pg_dump"), ["--schema-only", "--file=/dev/null", "--no-sync", url]);
  await Promise.all([dump(urls.large), dump(urls.changed)]);
  const dumpMs = performance.now() - started;

  const DATABASES = Object.keys(urls).map((name) => ({ name, connection: name.toUpperCase() }));
  const secrets = Object.entries(urls).map(([name, url]) => [name.toUpperCase(), url]);
  const vars = { DATABASES: JSON.stringify(DATABASES), ...Object.fromEntries(secrets) };
  const worker = await startProbedWorker({ vars });
  try {
    const rows = [];
    for (const [label, to, expected] of CASES) {
      let ms = 0;
      const peak = await worker.peakMemory(async () => {
        const reply = await worker.call(`${TOOL_PREFIX}compare_schemas`, { from: "large", to });
        assert.match(reply.text, expected);
        ms = reply.ms;
      });
      const times = [`${(ms / 1000).toFixed(1)} s`, `${(ms / dumpMs).toFixed(2)}×`];
      rows.push([count(tables), label, ...times, megabytes(peak.total)]);
    }
    return rows;
  } finally {
    await worker.stop();
  }
}
