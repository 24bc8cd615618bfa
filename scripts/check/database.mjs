// The checks that run SQL. None of it names a table of the operator's or writes anything, so it is
// harmless even where every guard is missing.
import { randomInt } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { call, rows } from "./calls.mjs";
import { Problem } from "./endpoint.mjs";

const TIMED_CALLS = 15;
const MANY_ROWS = 1_000;
const LOOKS_FOR_LEAKS = 8;
// A Worker beside its database needs a few milliseconds for each of two or three round trips.
const SLOW_DATABASE_MS = 50;

const PRIVILEGED_ROLES = [
  "pg_read_server_files",
  "pg_write_server_files",
  "pg_execute_server_program",
  "pg_signal_backend",
  // What managed services give their master login in place of SUPERUSER or REPLICATION.
  "rds_superuser",
  "rds_replication",
  "cloudsqlsuperuser",
  "alloydbsuperuser",
  "azure_pg_admin",
  "neon_superuser",
  "pscale_superuser",
  "supabase_admin",
];

/**
 * @typedef {string | {status: "note" | "skip", text: string}} Verdict A string is a pass.
 *
 * @typedef {object} Tool
 * @property {string} name
 * @property {{readOnlyHint?: boolean}} [annotations]
 * @property {{properties?: {database?: {enum?: string[]}}}} [inputSchema]
 *
 * @typedef {object} Database
 * @property {import("./endpoint.mjs").Endpoint} endpoint
 * @property {Tool} tool The one that runs SQL.
 * @property {string} [name] Only where there are several.
 * @property {boolean} expectsWrites
 */

/** @param {Database} database */
export async function connection(database) {
  const [row] = await rows(
    database,
    "SELECT current_user AS login, current_setting('server_version') AS version",
  );
  return `PostgreSQL ${row.version} answers, to the login ${row.login}.`;
}

/**
 * @param {Database} database
 * @returns {Promise<Verdict>}
 */
export async function login(database) {
  const roles = await rows(
    database,
    `SELECT rolname FROM pg_catalog.pg_roles
     WHERE pg_catalog.pg_has_role(session_user, oid, 'MEMBER')
       AND (rolsuper OR rolreplication OR rolname = ANY ('{${PRIVILEGED_ROLES.join(",")}}'))
     ORDER BY rolname`,
  );
  if (roles.length === 0) {
    return "It cannot reach the server's files, programs or replication, or end other roles' connections.";
  }
  const text =
    `It is privileged: it can act as ${roles.map(({ rolname }) => rolname).join(", ")}, which no ` +
    "transaction confines. Connect as an ordinary role";
  if (database.expectsWrites) return { status: "note", text: `${text} that owns the tables.` };
  throw new Problem(`${text} that can only read, and unset ALLOW_PRIVILEGED_LOGIN.`);
}

/** @param {Database} database */
export async function writes(database) {
  const [{ mode }] = await rows(
    database,
    "SELECT current_setting('transaction_read_only') AS mode",
  );
  const canWrite = mode === "off";
  if (database.expectsWrites) {
    if (canWrite) return "They are on, as --admin expects. None was tried.";
    // Where a write needs approval, a query runs read-only.
    if (await needsApproval(database)) return "They are on, and a person must approve each.";
    throw new Problem(
      "They are off. Set ALLOW_WRITES to exactly true, and connect to a database that is no replica.",
    );
  }
  if (canWrite || !database.tool.annotations?.readOnlyHint) {
    throw new Problem(
      "They are on, so anyone with this token can change data. Unset ALLOW_WRITES or, if this is " +
        "the admin deployment, run the check with --admin.",
    );
  }
  // Each stands for a way to write, and would do nothing if it ran.
  const refusals = { "DO $$ BEGIN END $$": "25006", "SELECT 1; SELECT 2": "42601" };
  for (const [query, sqlstate] of Object.entries(refusals)) {
    const { isError, text } = await call(database, query);
    if (!isError || !text.includes(sqlstate)) {
      throw new Problem(
        `\`${query}\` was not refused with ${sqlstate}. Deploy the current version.`,
      );
    }
  }
  return "The transaction is read-only, and what is not one query is refused.";
}

/**
 * @param {Database} database
 * @returns {Promise<Verdict>}
 */
export async function freshness(database) {
  // It reads its own start time. Hyperdrive never caches a text that names now() or the like.
  const query = `SELECT query_start FROM pg_catalog.pg_stat_activity
                 WHERE state = 'active' AND query LIKE '%check ${randomInt(2 ** 31)}%'`;
  const seen = new Set();
  for (let reads = 1; reads <= 4; reads++) {
    const [row] = await rows(database, query);
    if (!row) return { status: "skip", text: "It cannot be told while track_activities is off." };
    if (seen.add(row.query_start).size < reads) {
      throw new Problem(
        "A repeated query got an old answer. Run `wrangler hyperdrive update ID " +
          "--caching-disabled`, and turn off any cache in front of the Worker.",
      );
    }
    await sleep(100);
  }
  return "A repeated query runs anew each time.";
}

/**
 * @param {Database} database
 * @returns {Promise<Verdict>}
 */
export async function isolation(database) {
  if (await needsApproval(database)) {
    return { status: "skip", text: "Leaving a mark would need a person's approval." };
  }
  const mark = randomInt(2 ** 31);
  const planted = await call(
    database,
    `SELECT pg_backend_pid() AS pid, set_config('mcp_check.mark', '${mark}', false),
            pg_try_advisory_lock_shared(${mark})`,
  );
  if (planted.isError) return { status: "skip", text: `No mark could be left.\n${planted.text}` };
  const [{ pid }] = planted.rows;
  // The clean-up follows the reply.
  await sleep(1000);

  let reused = false;
  for (let look = 0; look < LOOKS_FOR_LEAKS; look++) {
    const [found] = await rows(
      database,
      `SELECT ${look} AS look, pg_backend_pid() AS pid,
              current_setting('mcp_check.mark', true) = '${mark}' AS setting,
              EXISTS (SELECT FROM pg_catalog.pg_locks
                      WHERE locktype = 'advisory' AND objid = ${mark}) AS lock`,
    );
    const leaked = ["setting", "lock"].filter((what) => found[what]);
    if (leaked.length > 0) {
      throw new Problem(
        `A ${leaked.join(" and a ")} outlived the call that made it. The pooler must keep a ` +
          "transaction on one connection: use transaction mode, and try PG_PIPELINE=false.",
      );
    }
    reused ||= found.pid === pid;
  }
  return reused
    ? "A later call on the same connection found no setting or lock of an earlier one."
    : "No lock was left, and no later call got the same connection.";
}

/**
 * @param {Database} database
 * @returns {Promise<Verdict>}
 */
export async function latency(database) {
  const [pings, queries] = [/** @type {number[]} */ ([]), /** @type {number[]} */ ([])];
  for (let n = 0; n < TIMED_CALLS; n++) {
    const started = performance.now();
    await database.endpoint.request("ping");
    const between = performance.now();
    const [row] = await rows(database, `SELECT ${n} AS n`);
    if (row?.n !== n) throw new Problem("A query got another's answer. Set PG_PIPELINE=false.");
    pings.push(between - started);
    queries.push(performance.now() - between);
  }
  const [ping, query] = [median(pings), median(queries)];
  const text = `A query takes ${query} ms, and reaching the Worker alone ${ping} ms.`;
  if (query - ping <= SLOW_DATABASE_MS) return text;
  return {
    status: "note",
    text: `${text} Connect through Hyperdrive, and set [placement] in wrangler.toml to the database's region.`,
  };
}

/**
 * A result of many packets, which is also what nears the free plan's limit on CPU time.
 * @param {Database} database
 * @returns {Promise<Verdict>}
 */
export async function manyRows(database) {
  const started = performance.now();
  const found = await rows(database, `SELECT n FROM pg_catalog.generate_series(1, ${MANY_ROWS}) n`);
  const took = `${Math.round(performance.now() - started)} ms`;
  if (found.length === 0 || found.some(({ n }, index) => n !== index + 1)) {
    throw new Problem("Rows were lost or out of order. Set PG_PIPELINE=false.");
  }
  if (found.length === MANY_ROWS) return `All came back in order, in ${took}.`;
  return {
    status: "note",
    text: `MAX_OUTPUT_CHARS leaves room for ${found.length}, which came back in order.`,
  };
}

/**
 * Trying a write would leave a request for approval in the database, so this goes by what the
 * server tells its clients.
 * @param {Database} database
 */
async function needsApproval({ endpoint }) {
  const { instructions } = await endpoint.initialize();
  return /^Tools for [^.]*\. Writes are enabled, and the user is asked/.test(instructions);
}

/** @param {number[]} samples */
function median(samples) {
  return Math.round(samples.toSorted((a, b) => a - b)[samples.length >> 1] ?? 0);
}
