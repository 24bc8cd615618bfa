// The databases that tests run against, each named by an environment variable.
import { Failure } from "../lib/failure.mjs";
import { step } from "../lib/progress.mjs";
import { findPgBouncer, startPgBouncer } from "./pgbouncer.mjs";
import { startPGlite } from "./pglite/server.mjs";
import { findOrInstallPostgres, findPostgres, startPostgres } from "./postgres.mjs";

const PGBOUNCER_DEFAULT_POOL = 20;

/**
 * Starts the back ends whose variables are not set, and sets them. They stop when this process
 * exits. Returns the variables, what is missing, and the newest bin directory.
 */
export async function startBackends() {
  /** @type {Record<string, string>} */
  const urls = {};
  /** @type {string[]} */
  const missing = [];

  /**
   * @param {string} variable
   * @param {string} needs
   * @param {(() => Promise<{url: string}>) | undefined | ""} start
   */
  async function provide(variable, needs, start) {
    const url = process.env[variable] || (start && (await start()).url);
    if (url) urls[variable] = url;
    else missing.push(`${variable} (needs ${needs})`);
  }

  const pg15 = findPostgres(15);
  const pg18 = await findOrInstallPostgres(18, ["pgvector"]).catch((error) => {
    console.error(error.message);
    return undefined;
  });
  const bouncer = findPgBouncer();
  /** @param {number} size */
  const pool = (size) => {
    const server = urls.TEST_PG15_URL ?? urls.TEST_PG18_URL;
    return bouncer && server && (() => startPgBouncer(bouncer, server, size));
  };

  await step("Starting the test databases", async () => {
    await Promise.all([
      provide("TEST_PGLITE_URL", "PGlite", () => startPGlite({ statementTimeoutMs: 30_000 })),
      provide("TEST_PG15_URL", "PostgreSQL 15", pg15 && (() => startPostgres(pg15))),
      provide("TEST_PG18_URL", "PostgreSQL 18 or micromamba", pg18 && (() => startPostgres(pg18))),
    ]);
    await provide("TEST_PGBOUNCER_URL", "pgbouncer and PostgreSQL", pool(PGBOUNCER_DEFAULT_POOL));
    await provide("TEST_PGBOUNCER_SMALL_URL", "pgbouncer and PostgreSQL", pool(2));
  });

  if (missing.length > 0 && process.env.CI === "true") {
    throw new Failure(`CI must test every back end. Missing: ${missing.join(", ")}.`);
  }
  for (const backend of missing) console.error(`Skipped: ${backend}`);
  Object.assign(process.env, urls);
  return { urls, missing, postgresBin: pg18 ?? pg15 };
}
