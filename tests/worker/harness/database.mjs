// Databases for tests, on the back ends that `npm test` starts.
import { randomBytes } from "node:crypto";
import pg from "pg";
import {
  findOrInstallPostgres,
  findPostgres,
  startPostgres,
} from "../../../scripts/databases/postgres.mjs";

const { TEST_PG15_URL, TEST_PG18_URL, TEST_PGBOUNCER_URL, TEST_DATABASE_URL } = process.env;

/** Superuser URLs by name. One that is not running is undefined. */
export const BACKENDS = {
  "PostgreSQL 15": TEST_PG15_URL,
  "PostgreSQL 18": TEST_PG18_URL,
  PgBouncer: TEST_PGBOUNCER_URL,
  ...(TEST_DATABASE_URL && { TEST_DATABASE_URL }),
};

/** For tests where the version does not matter. */
export const POSTGRES = TEST_PG18_URL ?? TEST_PG15_URL ?? TEST_DATABASE_URL;

/** Options that skip a test whose back end is not running. In CI it runs, and fails. */
export const needs = (url) => ({ skip: !url && !process.env.CI && "this back end is not running" });

/** Runs SQL on a connection of its own, with a client that is not ours, and returns the rows. */
export async function sql(url, text, params) {
  const client = new pg.Client(url);
  // A broken connection already rejects the query.
  client.on("error", () => {});
  await client.connect();
  try {
    return (await client.query(text, params)).rows;
  } finally {
    await client.end();
  }
}

/**
 * A new database and its owner, an ordinary login, both dropped when the test ends.
 * The owner may write, so only the server under test can be what stops a write.
 */
export async function createDatabase(
  t,
  superuserUrl,
  { setup, encoding, password = randomHex() } = {},
) {
  const name = `worker_${randomHex()}`;
  await sql(superuserUrl, `CREATE ROLE ${name} LOGIN PASSWORD ${pg.escapeLiteral(password)}`);
  const options = encoding ? `ENCODING ${encoding} LOCALE 'C' TEMPLATE template0` : "";
  await sql(superuserUrl, `CREATE DATABASE ${name} OWNER ${name} ${options}`);
  t.after(async () => {
    await sql(superuserUrl, `DROP DATABASE ${name} WITH (FORCE)`);
    await sql(superuserUrl, `DROP ROLE ${name}`);
  });
  const url = changeUrl(superuserUrl, {
    username: name,
    password: encodeURIComponent(password),
    pathname: name,
  });
  if (setup) await sql(url, setup);
  return { name, url, password, sql: (text, params) => sql(url, text, params) };
}

export function changeUrl(url, parts) {
  return Object.assign(new URL(url), parts).href;
}

/** Where the programs for startOwnPostgres are, if anywhere. */
export async function postgresPrograms() {
  return findPostgres(15) ?? (TEST_PG18_URL && (await findOrInstallPostgres(18)));
}

/** A server that the test may stop or configure, with an ordinary login at `url`. */
export async function startOwnPostgres(t, programs, extras) {
  const server = await startPostgres(programs, extras);
  t.after(() => server.stop());
  const password = randomHex();
  await sql(server.url, `CREATE ROLE reader LOGIN PASSWORD '${password}'`);
  const url = changeUrl(server.url, { username: "reader", password });
  return { ...server, password, url, superuserUrl: server.url };
}

function randomHex() {
  return randomBytes(8).toString("hex");
}
