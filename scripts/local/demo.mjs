// The demo database: PGlite, filled from the repository's SQL files.
import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { startPGlite } from "../databases/pglite/server.mjs";
import { Failure } from "../lib/failure.mjs";
import { marked } from "../lib/own-sql.mjs";
import { ROOT } from "../lib/paths.mjs";
import { step } from "../lib/progress.mjs";

const LOADING_TIMEOUT_MS = 120_000;

const TRAFFIC = "sql/demo/traffic/shop.sql";
const TRAFFIC_ROUNDS = 10;
const START_RECORDING = marked(
  "RESET ROLE",
  "CREATE SCHEMA monitoring",
  "GRANT USAGE ON SCHEMA monitoring TO PUBLIC",
  "CREATE EXTENSION pg_stat_statements SCHEMA monitoring",
  "SELECT monitoring.pg_stat_statements_reset()",
);

/**
 * Returns the database's URL.
 * @param {Record<string, string>} settings The Worker's.
 * @param {string} [owner] An ordinary login to make and use, in place of the superuser.
 */
export async function startDemoDatabase({ NTL_SCHEMA, STATEMENT_TIMEOUT_MS }, owner) {
  const timeoutMs = Number(STATEMENT_TIMEOUT_MS) || 15_000;
  const url = await startDatabase(demoScripts(NTL_SCHEMA, owner), timeoutMs);
  return owner ? Object.assign(new URL(url), { username: owner }).href : url;
}

/**
 * By name, in the order in which they run.
 * @param {string} [schema]
 * @param {string} [owner]
 * @returns {Record<string, string>}
 */
export function demoScripts(schema = "ntl", owner = undefined) {
  const scripts = demoFiles().map((file) => {
    const sql = readFileSync(join(ROOT, file), "utf8");
    return [file, sql.replaceAll("{schema}", () => pg.escapeIdentifier(schema))];
  });
  if (owner) {
    const handOver = `ALTER DATABASE postgres OWNER TO ${owner}; SET ROLE ${owner}`;
    const create = `CREATE ROLE ${owner} LOGIN IN ROLE pg_read_all_stats`;
    scripts.unshift(["the login", `${create}; ${handOver}`]);
  }
  const traffic = readFileSync(join(ROOT, TRAFFIC), "utf8").repeat(TRAFFIC_ROUNDS);
  scripts.push(["pg_stat_statements", START_RECORDING], [TRAFFIC, traffic]);
  return Object.fromEntries(scripts);
}

/**
 * Returns the database's URL.
 * @param {Record<string, string>} scripts By name, in the order in which they run.
 * @param {number} statementTimeoutMs
 */
export function startDatabase(scripts, statementTimeoutMs) {
  return step("Starting the demo database", async () => {
    const limits = { statementTimeoutMs: LOADING_TIMEOUT_MS };
    const { url } = await startPGlite(limits, randomUUID());
    const client = new pg.Client(url);
    await client.connect();
    for (const [name, sql] of Object.entries(scripts)) {
      await client.query(sql).catch((error) => {
        throw new Failure(`${name} failed: ${error.message}`);
      });
    }
    await client.end();
    limits.statementTimeoutMs = statementTimeoutMs;
    return url;
  });
}

/** The shared files, then each tool folder's own, so that deleting a folder removes its data. */
export function demoFiles() {
  /** @param {string} folder */
  const within = (folder) =>
    readdirSync(join(ROOT, folder))
      .sort()
      .map((name) => join(folder, name));
  const exists = (/** @type {string} */ file) => existsSync(join(ROOT, file));
  const ofTools = within("src/tools")
    .filter((folder) => exists(join(folder, "demo.sql")))
    .flatMap((folder) => [join(folder, "schema.sql"), join(folder, "demo.sql")]);
  return [...within("sql/demo").filter((file) => file.endsWith(".sql")), ...ofTools.filter(exists)];
}
