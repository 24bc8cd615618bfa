// Joins without declared keys: how many are found, how many are false, and what the search costs.
// JOINS_DATA names a folder of public schemas, as docs/joins.md describes.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { findOrInstallPostgres, startPostgres } from "../scripts/databases/postgres.mjs";
import { Failure } from "../scripts/lib/failure.mjs";
import { TOOL_PREFIX } from "../scripts/lib/identity.mjs";
import { count, interleave, median, milliseconds, table } from "./lib/figures.mjs";
import { startBareWorker } from "./lib/workerd.mjs";

const [SMALL, LARGE] = [2_000, 20_000];

/** @typedef {Awaited<ReturnType<typeof startBareWorker>>} Worker */
/** @typedef {{sql: string}} Path */

const TABLES = `SELECT relname AS name, oid::regclass::text AS qualified FROM pg_class
  WHERE relkind IN ('r', 'p') AND NOT relispartition AND oid >= 16384`;
// A partition's key counts for its parent.
const KEYS = `SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) AS removal,
    (SELECT relname FROM pg_class WHERE oid = coalesce(pg_partition_root(conrelid), conrelid)) || '.' || c.attname AS child,
    (SELECT relname FROM pg_class WHERE oid = confrelid) || '.' || p.attname AS parent
  FROM pg_constraint, pg_attribute c, pg_attribute p
  WHERE contype = 'f' AND (c.attrelid, c.attnum, p.attrelid, p.attnum) = (conrelid, conkey[1], confrelid, confkey[1])`;

export default async function joins() {
  const folder = process.env.JOINS_DATA;
  if (!folder) throw new Failure("Set JOINS_DATA to a folder of schemas: see docs/joins.md.");
  const programs = await findOrInstallPostgres(18);
  if (!programs) throw new Failure("This benchmark needs PostgreSQL 18, or micromamba to get it.");
  const postgres = await startPostgres(programs);
  try {
    const read = (/** @type {string} */ file) => readFileSync(join(folder, file), "utf8");
    const rows = [];
    for (const [name, pairs] of Object.entries(JSON.parse(read("defog/joins.json")))) {
      const url = await createDatabase(postgres.url, name, [read(`defog/${name}.sql`)]);
      rows.push([`Defog \`${name}\``, ...(await withWorker(url, (w) => recall(w, url, pairs)))]);
    }
    const pagila = await createDatabase(postgres.url, "pagila", [read("pagila-schema.sql")]);
    return [
      table(["Database", "Reference pairs", "In the first three paths", "Missed"], rows),
      table(
        ["Pagila's keys, dropped", "Inferred again", "Inferred, and never declared"],
        [await withWorker(pagila, (worker) => inferAgain(worker, pagila))],
      ),
      table(
        ["No key declared", `Time, ${count(SMALL)} tables`, `Times as long with ${count(LARGE)}`],
        [await growth(postgres.url)],
      ),
    ].join("\n\n");
  } finally {
    await postgres.stop();
  }
}

/**
 * @param {Worker} worker
 * @param {string} url
 * @param {[string, string][]} pairs Each side is written `table.column`.
 */
async function recall(worker, url, pairs) {
  const tables = await execute(url, [TABLES]);
  const missed = [];
  for (const pair of pairs) {
    const [from, to] = pair.map((side) => tables.find(({ name }) => side.startsWith(`${name}.`)));
    const first = (await paths(worker, url, from.qualified, to.qualified)).slice(0, 3);
    if (!first.flatMap(conditions).includes(unordered(pair))) missed.push(unordered(pair));
  }
  return [pairs.length, pairs.length - missed.length, listed(missed)];
}

/**
 * @param {Worker} worker
 * @param {string} url
 */
async function inferAgain(worker, url) {
  const keys = await execute(url, [KEYS]);
  const removals = keys.map(({ removal }) => removal);
  const tables = (await execute(url, [...removals, TABLES])).map(({ qualified }) => qualified);
  const dropped = new Set(keys.map(({ child, parent }) => unordered([child, parent])));
  const inferred = new Set();
  for (const [index, from] of tables.entries()) {
    for (const to of tables.slice(index)) {
      for (const pair of (await paths(worker, url, from, to)).flatMap(conditions)) {
        inferred.add(pair);
      }
    }
  }
  const undeclared = [...inferred].filter((pair) => !dropped.has(pair));
  return [dropped.size, inferred.size - undeclared.length, listed(undeclared)];
}

/** @param {string} superuserUrl */
async function growth(superuserUrl) {
  const build = (/** @type {number} */ tables) =>
    createDatabase(superuserUrl, `keyless_${tables}`, [
      readFileSync(new URL("lib/keyless.sql", import.meta.url), "utf8"),
      `CALL build_keyless(${tables})`,
      "ANALYZE pg_class, pg_attribute, pg_constraint, pg_index, pg_depend",
    ]);
  const call = (/** @type {Worker} */ worker) => async () => {
    const ends = { from: "part9s", to: "part1s" };
    const { ms, text } = await worker.call(`${TOOL_PREFIX}find_joins`, ends);
    assert.match(text, /JOIN public\.part5s.*JOIN public\.organizations/s);
    return ms;
  };
  const [smallUrl, largeUrl] = [await build(SMALL), await build(LARGE)];
  const samples = await withWorker(smallUrl, (small) =>
    withWorker(largeUrl, (large) =>
      interleave({ small: call(small), large: call(large) }, { warmUp: 1, rounds: 5 }),
    ),
  );
  const [before, after] = [median(samples.small), median(samples.large)];
  return [
    "Each table has two keys to infer",
    milliseconds(before),
    `${(after / before).toFixed(1)}×`,
  ];
}

/**
 * Asks for the paths between two tables, and runs each to show that Postgres accepts it.
 * @param {Worker} worker
 * @param {string} url
 * @param {string} from
 * @param {string} to
 * @returns {Promise<Path[]>}
 */
async function paths(worker, url, from, to) {
  const args = { from, to, response_format: "json" };
  const { text, isError } = await worker.call(`${TOOL_PREFIX}find_joins`, args);
  assert(!isError, text);
  const found = JSON.parse(text).paths;
  await execute(
    url,
    found.map((/** @type {Path} */ { sql }) => `SELECT ${sql} LIMIT 0`),
  );
  return found;
}

/** @param {Path} path */
function conditions({ sql }) {
  const pairs = sql.replaceAll(/"|_\d+(?=\.)/g, "").matchAll(/(\w+\.\w+) = (\w+\.\w+)/g);
  return [...pairs].map((pair) => unordered(pair.slice(1)));
}

/** @param {string[]} pair */
const unordered = (pair) => pair.toSorted().join(" = ");

/** @param {string[]} pairs */
const listed = (pairs) => pairs.map((pair) => `\`${pair}\``).join(", ") || "None";

/**
 * @template T
 * @param {string} url
 * @param {(worker: Worker) => Promise<T>} use
 */
async function withWorker(url, use) {
  const worker = await startBareWorker({ vars: { DATABASE_URL: url } });
  try {
    return await use(worker);
  } finally {
    await worker.stop();
  }
}

/**
 * @param {string} superuserUrl
 * @param {string} name
 * @param {string[]} statements
 */
async function createDatabase(superuserUrl, name, statements) {
  await execute(superuserUrl, [`CREATE DATABASE ${pg.escapeIdentifier(name)}`]);
  const url = Object.assign(new URL(superuserUrl), { pathname: name }).href;
  await execute(url, statements);
  return url;
}

/**
 * Returns the rows of the last statement.
 * @param {string} url
 * @param {string[]} statements
 */
async function execute(url, statements) {
  const client = new pg.Client(url);
  await client.connect();
  let rows = [];
  for (const statement of statements) ({ rows } = await client.query(statement));
  await client.end();
  return rows;
}
