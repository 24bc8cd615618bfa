// The databases that tests run against, each named by an environment variable.
import { delimiter } from "node:path";
import { Failure } from "../lib/failure.mjs";
import { step } from "../lib/progress.mjs";
import { findPgBouncer, startPgBouncer } from "./pgbouncer.mjs";
import { startPGlite } from "./pglite/server.mjs";
import { findOrInstallPostgres, findPostgres, startPostgres } from "./postgres.mjs";

const PGBOUNCER_DEFAULT_POOL = 20;

/**
 * @typedef {object} Backend
 * @property {string} variable
 * @property {string} needs What a machine must have for it.
 * @property {() => Promise<{url: string} | undefined>} start Gives nothing if the machine lacks that.
 */

/**
 * A pooler comes after the servers that it may stand before.
 * @type {Backend[]}
 */
const BACKENDS = [
  {
    variable: "TEST_PG18_URL",
    needs: "PostgreSQL 18 or micromamba",
    start: async () => startServer(await installNewest()),
  },
  { variable: "TEST_PG15_URL", needs: "PostgreSQL 15", start: () => startServer(findPostgres(15)) },
  {
    variable: "TEST_PGLITE_URL",
    needs: "PGlite",
    start: () => startPGlite({ statementTimeoutMs: 30_000 }),
  },
  {
    variable: "TEST_PGBOUNCER_URL",
    needs: "pgbouncer and PostgreSQL",
    start: () => startPooler(PGBOUNCER_DEFAULT_POOL),
  },
  {
    variable: "TEST_PGBOUNCER_SMALL_URL",
    needs: "pgbouncer and PostgreSQL",
    start: () => startPooler(2),
  },
];

/**
 * Starts the back ends whose variables are not set, and sets them. They stop when this process
 * exits. Returns the variables, and what is missing.
 */
export async function startEveryBackend() {
  /** @type {Record<string, string>} */
  const urls = {};
  /** @type {string[]} */
  const missing = [];
  await step("Starting the test databases", async () => {
    for (const backend of BACKENDS) {
      const url = await provide(backend);
      if (url) urls[backend.variable] = url;
      else missing.push(`${backend.variable} (needs ${backend.needs})`);
    }
  });
  if (missing.length > 0 && process.env.CI === "true") {
    throw new Failure(`CI must test every back end. Missing: ${missing.join(", ")}.`);
  }
  for (const backend of missing) console.error(`Skipped: ${backend}`);
  await addClientPrograms();
  return { urls, missing };
}

/**
 * Provides the first back end that this machine can run, and unsets the variables of the others.
 * Returns the variable that is left.
 */
export async function startOneBackend() {
  let chosen = "";
  await step("Starting the test database", async () => {
    for (const backend of BACKENDS) {
      if (!chosen && (await provide(backend))) chosen = backend.variable;
      else delete process.env[backend.variable];
    }
  });
  await addClientPrograms();
  return chosen;
}

/** @param {Backend} backend */
async function provide({ variable, start }) {
  const url = process.env[variable] || (await start())?.url;
  if (url) process.env[variable] = url;
  return url;
}

/** @type {Promise<string | undefined> | undefined} */
let newest;

/** A failed install is reported once, and leaves its back end out. */
function installNewest() {
  newest ??= findOrInstallPostgres(18).catch((error) => void console.error(error.message));
  return newest;
}

/** Some tests call psql, which the machine may not have on its PATH. */
async function addClientPrograms() {
  const bin = (await installNewest()) ?? findPostgres(15);
  if (bin) process.env.PATH += `${delimiter}${bin}`;
}

/** @param {string | undefined} bin */
async function startServer(bin) {
  return bin ? startPostgres(bin) : undefined;
}

/** @param {number} poolSize */
async function startPooler(poolSize) {
  const [program, server] = [
    findPgBouncer(),
    process.env.TEST_PG15_URL || process.env.TEST_PG18_URL,
  ];
  // PgBouncer has the superuser's password itself, and would hash it 4,096 times at each login.
  // With this it asks the superuser for md5, and every other role still for SCRAM.
  const settings = "auth_type = md5";
  return program && server ? startPgBouncer(program, server, poolSize, { settings }) : undefined;
}
