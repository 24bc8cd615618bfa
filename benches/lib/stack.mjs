// The database and pooler that the benchmarks run against.
import { randomUUID } from "node:crypto";
import pg from "pg";
import { findPgBouncer, startPgBouncer } from "../../scripts/databases/pgbouncer.mjs";
import { findOrInstallPostgres, startPostgres } from "../../scripts/databases/postgres.mjs";
import { Failure } from "../../scripts/lib/failure.mjs";

const POOL_SIZE = 20;

/** @typedef {<S extends {stop: () => unknown}>(starting: Promise<S>) => Promise<S>} Keep */

/**
 * Runs `work`, then stops whatever it passed to `keep`, newest first.
 * @template T
 * @param {(keep: Keep) => Promise<T>} work
 */
export async function withServers(work) {
  /** @type {{stop: () => unknown}[]} */
  const started = [];
  try {
    return await work(async (starting) => {
      const server = await starting;
      started.unshift(server);
      return server;
    });
  } finally {
    for (const server of started) await server.stop();
  }
}

/**
 * PostgreSQL 18, with `setup` run by the ordinary login at `url`.
 * @param {string} setup
 * @param {Record<string, string>} [settings] For postgresql.conf.
 * @param {Record<string, string>} [files] Those that the settings name.
 */
export async function startDatabase(setup = "", settings = {}, files = {}) {
  const programs = await findOrInstallPostgres(18);
  if (!programs) throw new Failure("The benchmarks need PostgreSQL 18, or micromamba to fetch it.");
  const { url: superuserUrl, stop } = await startPostgres(programs, { settings, files });
  const password = randomUUID();
  await run(
    superuserUrl,
    `CREATE ROLE bench LOGIN PASSWORD '${password}' IN ROLE pg_read_all_stats;
     ALTER DATABASE postgres OWNER TO bench;
     CREATE EXTENSION pg_stat_statements;
     SET scram_iterations = 4096;
     CREATE ROLE bench_scram LOGIN PASSWORD '${password}' IN ROLE bench`,
  );
  const url = changeUrl(superuserUrl, { username: "bench", password });
  await run(url, setup);
  await run(superuserUrl, "VACUUM ANALYZE");
  return { url, superuserUrl, stop };
}

/**
 * An empty database on that server, which the ordinary login owns. Stopping drops it.
 * @param {{url: string, superuserUrl: string}} server
 */
export async function createDatabase({ url, superuserUrl }) {
  const name = `bench_${randomUUID().slice(0, 8)}`;
  await run(superuserUrl, `CREATE DATABASE ${name} OWNER bench`);
  return {
    url: changeUrl(url, { pathname: name }),
    stop: () => run(superuserUrl, `DROP DATABASE ${name} WITH (FORCE)`),
  };
}

/**
 * PgBouncer in transaction mode. It asks for md5 at `url`, and for SCRAM at `scramUrl`. It knows
 * both logins from its own file, so that logging in costs no trip to Postgres.
 * @param {{url: string, superuserUrl: string}} database
 * @param {string} [via] The URL of a relay to that database.
 */
export async function startPooler({ url, superuserUrl }, via = url) {
  const program = findPgBouncer();
  if (!program) throw new Failure("This benchmark needs pgbouncer.");
  const [{ rolpassword }] = await run(
    superuserUrl,
    "SELECT rolpassword FROM pg_authid WHERE rolname = 'bench_scram'",
  );
  const server = changeUrl(superuserUrl, { port: new URL(via).port });
  const pooler = await startPgBouncer(program, server, POOL_SIZE, {
    users: `"bench" "${new URL(url).password}"\n"bench_scram" "${rolpassword}"\n`,
    settings:
      "auth_type = md5\nserver_idle_timeout = 0\nlog_connections = 0\nlog_disconnections = 0",
  });
  const pooled = changeUrl(url, { port: new URL(pooler.url).port });
  return { ...pooler, url: pooled, scramUrl: changeUrl(pooled, { username: "bench_scram" }) };
}

/**
 * @param {string} url
 * @param {string} sql
 * @returns {Promise<any>} The rows, if `sql` is one statement.
 */
export async function run(url, sql) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(sql)).rows;
  } finally {
    await client.end();
  }
}

/**
 * @param {string} url
 * @param {Partial<URL>} parts
 */
function changeUrl(url, parts) {
  return Object.assign(new URL(url), parts).href;
}
