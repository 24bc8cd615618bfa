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

/** @type {[label: string, to: string, expected: RegExp, script: RegExp][]} */
const CASES = [
  ["Equal", "same", /the schemas are equal/, /nothing to run/],
  [
    "One column differs",
    "changed",
    /Differences \(1\).*public\.hub\.loyalty_tier/s,
    /loyalty_tier TYPE bigint/,
  ],
  ["100 tables differ", "several", /100 differences/, /ADD COLUMN extra/],
  ["One side is empty", "empty", /only in large.*Pass offset/s, /Held back/],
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
    return table(
      [
        "Tables",
        "Case",
        "Time",
        "Ratio to pg_dump",
        "Memory at peak",
        "With `migration`",
        "Ratio to the comparison",
        "Memory at peak",
      ],
      rows,
    );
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
  const several = `several_${tables}`;
  await run(
    superuserUrl,
    `CREATE DATABASE ${several} TEMPLATE ${new URL(large).pathname.slice(1)}`,
  );
  const additions = Array.from(
    { length: 100 },
    (_, n) => `ALTER TABLE chain_${n + 1} ADD extra text`,
  );
  await run(at(superuserUrl, several), additions.join(";"));
  const urls = {
    large,
    same: large,
    changed: at(large, copy),
    several: at(large, several),
    empty: at(large, "postgres"),
  };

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
    for (const [label, to, expected, script] of CASES) {
      /** @type {(migration: boolean, expected: RegExp) => Promise<{ms: number, memory: string}>} */
      const time = async (migration, expected) => {
        let ms = 0;
        const peak = await worker.peakMemory(async () => {
          const args = { from: "large", to, migration };
          const reply = await worker.call(`${TOOL_PREFIX}compare_schemas`, args);
          assert.match(reply.text, expected);
          ms = reply.ms;
        });
        return { ms, memory: megabytes(peak.total) };
      };
      /** @type {(own: {ms: number, memory: string}, other: number) => string[]} */
      const cells = ({ ms, memory }, other) => [
        `${(ms / 1000).toFixed(1)} s`,
        `${(ms / other).toFixed(2)}×`,
        memory,
      ];
      const plain = await time(false, expected);
      const isTooMuch = to === "empty" && tables > 4_000;
      const written = await time(true, isTooMuch ? /Too much differs/ : script);
      rows.push([
        count(tables),
        label,
        ...cells(plain, dumpMs),
        ...(isTooMuch ? ["Refused", "", ""] : cells(written, plain.ms)),
      ]);
    }
    return rows;
  } finally {
    await worker.stop();
  }
}
