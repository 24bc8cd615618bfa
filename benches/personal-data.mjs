// How much personal data is found, how much of what is found is harmless, and how long it takes.
// PERSONAL_DATA names a folder of databases, as docs/personal-data.md describes.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../scripts/lib/failure.mjs";
import { TOOL_PREFIX } from "../scripts/lib/identity.mjs";
import { ROOT } from "../scripts/lib/paths.mjs";
import { count, interleave, median, milliseconds, table } from "./lib/figures.mjs";
import { DISPUTED, SETS } from "./lib/personal-data/labels.mjs";
import { createDatabase, run, startDatabase, withServers } from "./lib/stack.mjs";
import { startBareWorker } from "./lib/workerd.mjs";

/** @typedef {{url: string, superuserUrl: string}} Server */
/** @typedef {{label: string, name: string, values: string[]}} Column */

// piicatcher reads 100 values of each column of text.
const COLUMNS = `SELECT relname || '.' || attname AS label, attname AS name,
    CASE WHEN typcategory = 'S' THEN format('SELECT %I AS value FROM %s LIMIT 100', attname, c.oid::regclass) END AS sample
  FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_type t ON t.oid = atttypid
  WHERE relkind IN ('r', 'p') AND NOT relispartition AND c.oid >= 16384 AND attnum > 0 AND NOT attisdropped`;
const SHAPES = [
  { tables: 1, rows: 10_000 },
  { tables: 1, rows: 2_000_000 },
  { tables: 100, rows: 100 },
  { tables: 1_000, rows: 100 },
];

export default function measure() {
  const { PERSONAL_DATA: folder, PERSONAL_DATA_PYTHON: python } = process.env;
  if (!folder || !python) {
    throw new Failure("Set PERSONAL_DATA and PERSONAL_DATA_PYTHON: see docs/personal-data.md.");
  }
  return withServers(async (keep) => {
    const server = await keep(startDatabase());
    const scores = [];
    for (const set of SETS) scores.push(await score(server, set, folder, python));
    const times = [];
    for (const shape of SHAPES) times.push(await time(server, shape));
    const figures = ["Personal", "Recall", "Precision", "piicatcher's recall", "Its precision"];
    return [
      table(["Databases", "Held out", "Columns", ...figures], scores),
      table(["Tables", "Rows in each", "Time"], times),
    ].join("\n\n");
  });
}

/**
 * @param {Server} server
 * @param {(typeof SETS)[number]} set
 * @param {string} folder
 * @param {string} python
 */
async function score(server, { title, isHeldOut, files, personal }, folder, python) {
  /** @type {Column[]} */
  const columns = [];
  const ours = new Set();
  for (const file of files) {
    await withDatabase(server, readFileSync(join(folder, file), "utf8"), async (search, url) => {
      for (const { name, withheld } of (await search()).relations) {
        for (const column of withheld) ours.add(`${name}.${column}`);
      }
      for (const { sample, ...column } of await run(url, COLUMNS)) {
        /** @type {{value: string | null}[]} */
        const rows = sample ? await run(url, sample) : [];
        columns.push({ ...column, values: rows.flatMap(({ value }) => value ?? []) });
      }
    });
  }
  const peer = join(ROOT, "benches/lib/personal-data/peer.py");
  const theirs = new Set(
    JSON.parse(String(execFileSync(python, [peer], { input: JSON.stringify(columns) }))),
  );

  const labels = columns.map(({ label }) => label).filter((label) => !DISPUTED.test(label));
  const wanted = labels.filter((label) => personal.test(label));
  const wrong = labels.filter((label) => ours.has(label) !== personal.test(label));
  console.error(`${title}: missed or wrongly marked: ${wrong.join(", ") || "none"}`);
  const shares = [ours, theirs].flatMap((marked) => {
    const right = wanted.filter((label) => marked.has(label)).length;
    const all = labels.filter((label) => marked.has(label)).length;
    return [right / wanted.length, right / all].map((share) => `${Math.round(share * 100)}%`);
  });
  return [title, isHeldOut ? "Yes" : "No", labels.length, wanted.length, ...shares];
}

/**
 * @param {Server} server
 * @param {{tables: number, rows: number}} shape
 */
function time(server, { tables, rows }) {
  const setup = `DO $$BEGIN FOR t IN 1..${tables} LOOP EXECUTE format($sql$
      CREATE UNLOGGED TABLE t%s AS
      SELECT n AS id, 'u' || n || '@example.com' AS contact, md5(n::text) AS reference, now() AS placed,
             'Order number ' || n AS title, jsonb_build_object('plan', n %% 3, 'theme', 'dark') AS settings
      FROM generate_series(1, ${rows}) n$sql$, t); END LOOP; END$$`;
  return withDatabase(server, setup, async (search) => {
    const call = async () => {
      const { ms, findings } = await search();
      assert.equal(findings.length, tables);
      return ms;
    };
    const samples = await interleave({ call }, { warmUp: 1, rounds: 3 });
    return [count(tables), count(rows), milliseconds(median(samples.call))];
  });
}

/**
 * Gives `use` a search of a new database, and fails if a table was not read.
 * @template T
 * @param {Server} server
 * @param {string} setup
 * @param {(search: () => Promise<any>, url: string) => Promise<T>} use
 */
function withDatabase(server, setup, use) {
  return withServers(async (keep) => {
    const { pathname } = new URL((await keep(createDatabase(server))).url);
    const url = Object.assign(new URL(server.superuserUrl), { pathname }).href;
    await run(url, setup);
    const vars = {
      DATABASE_URL: url,
      ALLOW_PRIVILEGED_LOGIN: "true",
      MAX_OUTPUT_CHARS: "5000000",
      STATEMENT_TIMEOUT_MS: "120000",
    };
    const worker = await keep(startBareWorker({ vars }));
    const search = async () => {
      const args = { seconds: 120, response_format: "json" };
      const { ms, text, isError } = await worker.call(`${TOOL_PREFIX}find_personal_data`, args);
      assert(!isError, text);
      const found = JSON.parse(text);
      assert.doesNotMatch(JSON.stringify(found.not_searched), /time|failed/);
      return { ...found, ms };
    };
    return use(search, url);
  });
}
