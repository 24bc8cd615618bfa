// Databases for tests, on the back ends that `npm test` starts.
import { randomBytes } from "node:crypto";
import pg from "pg";
import { quickScramSecret } from "../../../scripts/databases/postgres.mjs";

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
export async function createDatabase(t, superuserUrl, options) {
  const database = await createLastingDatabase(superuserUrl, options);
  t.after(async () => {
    await sql(superuserUrl, `DROP DATABASE ${database.name} WITH (FORCE)`);
    await sql(superuserUrl, `DROP ROLE ${database.name}`);
  });
  return database;
}

/** The same, for a server that is thrown away whole. */
export async function createLastingDatabase(
  superuserUrl,
  { setup, encoding, password = randomHex() } = {},
) {
  const name = `worker_${randomHex()}`;
  await sql(superuserUrl, `CREATE ROLE ${name} LOGIN PASSWORD '${quickScramSecret(password)}'`);
  const options = encoding ? `ENCODING ${encoding} LOCALE 'C' TEMPLATE template0` : "";
  await sql(superuserUrl, `CREATE DATABASE ${name} OWNER ${name} ${options}`);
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

export function randomHex() {
  return randomBytes(8).toString("hex");
}
