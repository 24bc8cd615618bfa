// Builds what we suggest for each slow query, the best index known and what Postgres MCP Pro
// suggests, and times the query with each.
import pg from "pg";
import { findPostgres, startPostgres } from "../scripts/databases/postgres.mjs";
import { Failure } from "../scripts/lib/failure.mjs";
import { TOOL_PREFIX } from "../scripts/lib/identity.mjs";
import { count, median, milliseconds, table } from "./lib/figures.mjs";
import { CASES, tables } from "./lib/index-cases.mjs";
import { PEER_VERSION, startPostgresMcp } from "./lib/postgres-mcp.mjs";
import { withServers } from "./lib/stack.mjs";
import { startBareWorker } from "./lib/workerd.mjs";

const ROWS = 1_000_000;
/** A query is run for this long, so that a quick one gets many runs. */
const SAMPLE_MS = 150;
const LEAST_RUNS = 3;
const SIZE_TOLERANCE = 2;
const NEAR_BEST = 2;

/**
 * @typedef {object} Trial
 * @property {number} ms
 * @property {number} built
 * @property {number} unused
 * @property {number} bytes
 *
 * @typedef {{sql: string, verified: boolean, estimated_size_bytes: number}} Suggestion
 */

export default function indexes() {
  const programs = findPostgres(15);
  if (!programs) throw new Failure("This benchmark needs PostgreSQL 15 with hypopg.");
  const settings = {
    shared_buffers: "768MB",
    maintenance_work_mem: "256MB",
    wal_level: "minimal",
    max_wal_senders: "0",
  };
  return withServers(async (keep) => {
    const { url } = await keep(startPostgres(programs, { settings }));
    const database = new pg.Client(url);
    await keep(database.connect().then(() => ({ stop: () => database.end() })));
    await database.query(`CREATE EXTENSION hypopg; CREATE EXTENSION pg_stat_statements`);
    await database.query(tables(ROWS));
    await database.query("VACUUM ANALYZE");
    const vars = { DATABASE_URL: url, ALLOW_PRIVILEGED_LOGIN: "true" };
    const worker = await keep(startBareWorker({ vars }));
    const peer = await startPostgresMcp(url);
    if (peer) await keep(Promise.resolve(peer));

    const results = [];
    for (const [name, { query, recorded = query, best }] of Object.entries(CASES)) {
      const args = { queries: [recorded], response_format: "json" };
      const reply = await worker.call(`${TOOL_PREFIX}suggest_indexes`, args);
      if (reply.isError) throw new Failure(`${name}: ${reply.text}`);
      /** @type {Suggestion[]} */
      const suggestions = reply.structuredContent.suggestions;
      const theirs = await peer?.suggest(recorded);
      const attempt = await trials(database, query);
      results.push({
        name,
        suggestions,
        before: await attempt([]),
        ours: await attempt(suggestions.map(({ sql }) => sql)),
        best: await attempt([`CREATE INDEX ON ${best}`]),
        // The peer's suggestion is not always valid.
        peer: theirs && (await attempt(theirs).catch(() => undefined)),
      });
    }
    return report(results, peer ? `Postgres MCP Pro ${PEER_VERSION}` : undefined);
  });
}

/**
 * Gives a function that times `query` beside some indexes, in a transaction that is rolled back.
 * Indexes that Postgres defines alike are built and timed once.
 * @param {pg.Client} database
 * @param {string} query
 */
async function trials(database, query) {
  /** @type {Map<string, Trial>} */
  const known = new Map();
  const { rows: old } = await database.query("SELECT array_agg(indexrelid) AS ids FROM pg_index");

  return async (/** @type {string[]} */ suggested) => {
    const statements = suggested.map((sql) => sql.replace(" CONCURRENTLY", ""));
    const key = await definitions(database, statements);
    const repeated = known.get(key);
    if (repeated) return repeated;
    await database.query("BEGIN");
    try {
      for (const sql of statements) await database.query(sql);
      const { rows: built } = await database.query(
        `SELECT indexrelid::regclass::text AS name, pg_relation_size(indexrelid)::float8 AS bytes
         FROM pg_index WHERE indexrelid <> ALL ($1)`,
        [old[0].ids],
      );
      const plan = JSON.stringify((await database.query(`EXPLAIN (FORMAT JSON) ${query}`)).rows);
      const trial = {
        ms: await timeOf(database, query),
        built: built.length,
        unused: built.filter(({ name }) => !plan.includes(`"Index Name":"${name}"`)).length,
        bytes: built.reduce((sum, { bytes }) => sum + bytes, 0),
      };
      known.set(key, trial);
      return trial;
    } finally {
      await database.query("ROLLBACK");
    }
  };
}

/**
 * Gives the indexes' definitions as Postgres spells them, by building them on empty tables.
 * @param {pg.Client} database
 * @param {string[]} statements
 */
async function definitions(database, statements) {
  await database.query("BEGIN");
  try {
    for (const sql of statements) {
      const name = sql.match(/ ON (?:public\.)?(\w+)/)?.[1];
      await database.query(`CREATE TEMP TABLE IF NOT EXISTS ${name} (LIKE public.${name})`);
      await database.query(sql.replace(" ON public.", " ON "));
    }
    const { rows } = await database.query(
      `SELECT substring(indexdef FROM ' ON .*') AS sql FROM pg_indexes
       WHERE schemaname LIKE 'pg\\_temp%' ORDER BY 1`,
    );
    return rows.map(({ sql }) => sql).join("\n");
  } finally {
    await database.query("ROLLBACK");
  }
}

/**
 * Gives the median time that a client sees, after one run to warm the cache.
 * @param {pg.Client} database
 * @param {string} query
 */
async function timeOf(database, query) {
  await database.query(query);
  const samples = [];
  for (let spent = 0; spent < SAMPLE_MS || samples.length < LEAST_RUNS; ) {
    const started = performance.now();
    await database.query(query);
    const ms = performance.now() - started;
    samples.push(ms);
    spent += ms;
  }
  return median(samples);
}

/**
 * @param {{name: string, suggestions: Suggestion[], before: Trial, ours: Trial, best: Trial, peer?: Trial}[]} results
 * @param {string} [peerName]
 */
function report(results, peerName) {
  const rows = results.map(({ name, suggestions, before, ours, best, peer }) => {
    /** @param {Trial} [trial] */
    const speedUp = (trial) => {
      if (!trial?.built) return trial ? "none" : "fails";
      const times = `${count(Number((before.ms / trial.ms).toPrecision(2)))}x`;
      return trial.unused ? `${times}, unused` : times;
    };
    const predicted = suggestions.reduce((sum, one) => sum + one.estimated_size_bytes, 0);
    const ratio = predicted / ours.bytes;
    const isChecked = suggestions.every(({ verified }) => verified);
    const tolerance = CASES[name]?.sizeTolerance ?? SIZE_TOLERANCE;
    if (isChecked && Math.max(ratio, 1 / ratio) > tolerance) {
      throw new Failure(`${name}: sized at ${predicted} bytes, and takes ${ours.bytes}.`);
    }
    const shown = suggestions.map(({ sql }) => `\`${sql.replace(/^.*? ON \S+ |;$/g, "")}\``);
    return [
      ...[name, shown.join(", "), ours.built ? ratio.toFixed(2) : "", milliseconds(before.ms)],
      ...[speedUp(ours), speedUp(best), ...(peerName ? [speedUp(peer)] : [])],
    ];
  });
  /** @param {"ours" | "peer"} who */
  const score = (who) => {
    const isNear = results.filter((one) => (one[who] ?? one.before).ms <= one.best.ms * NEAR_BEST);
    const sum = (/** @type {"built" | "unused"} */ field) =>
      results.reduce((total, one) => total + (one[who]?.[field] ?? 0), 0);
    return [`${isNear.length} of ${results.length}`, `${sum("unused")} of ${sum("built")}`];
  };
  const peers = peerName ? [peerName] : [];
  const scores = [["This server", ...score("ours")], ...peers.map((it) => [it, ...score("peer")])];
  const header = ["Query", "Our index", "Size, predicted / real", "Before", "Ours", "Best known"];
  return [
    table(["Adviser", "Within twice the best time", "Indexes left unused"], scores),
    `Speed-ups on ${count(ROWS)} rows (JSON: ${count(ROWS / 2)})`,
    table([...header, ...peers], rows),
  ].join("\n\n");
}
