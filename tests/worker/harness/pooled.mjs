// A PostgreSQL and a PgBouncer that a test has to itself, and a look at what a call left on them.
import assert from "node:assert/strict";
import pg from "pg";
import { findPgBouncer, startPgBouncer } from "../../../scripts/databases/pgbouncer.mjs";
import { changeUrl, needs, sql } from "./database.mjs";
import { PROGRAMS, startPostgresWithOwner } from "./own-postgres.mjs";
import { eventually } from "./server.mjs";

const pgbouncer = findPgBouncer();

export const NEEDS_POOLER = needs(PROGRAMS && pgbouncer);

/** Changes a setting and takes a lock, both for the session. Any query may hold it. */
export const LITTER = "set_config('work_mem', '77MB', false), pg_advisory_lock(7)";

/** A server of its own with an empty table `notes`, which `notes()` reads. */
export async function startWithNotes(t, settings) {
  const postgres = await startPostgresWithOwner(t, settings);
  await sql(postgres.url, "CREATE TABLE notes (id int)");
  return { ...postgres, notes: () => sql(postgres.url, "TABLE notes") };
}

export function untilAsleep(url, count) {
  const sleepers = "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
  return eventually(async () => assert.equal((await sql(url, sleepers)).length, count));
}

/** Returns the same login's URL at the pooler, which asks for md5 since that costs the least. */
export async function startPooler(t, url, poolSize) {
  const pooler = await startPgBouncer(pgbouncer, url, poolSize, {
    users: `"app" "${new URL(url).password}"\n`,
    settings: "auth_type = md5\nserver_idle_timeout = 0\nserver_login_retry = 1",
  });
  t.after(() => pooler.stop());
  return changeUrl(url, { port: new URL(pooler.url).port });
}

/** A connection that stays open until the test ends. */
export async function connect(t, url) {
  const client = new pg.Client(url);
  // A broken connection already rejects the query.
  client.on("error", () => {});
  await client.connect();
  t.after(() => client.end());
  return client;
}

/** Waits until no other connection to this database is at work, in a transaction, or has a lock. */
export function untilQuiet(direct) {
  return eventually(async () => {
    const { rows } = await direct.query(`
      SELECT state, query FROM pg_stat_activity a
      WHERE datname = current_database() AND usename = user AND pid <> pg_backend_pid()
        AND (state <> 'idle' OR EXISTS (SELECT FROM pg_locks WHERE pid = a.pid))`);
    assert.deepEqual(rows, []);
  }, 8000);
}

/** With a pool of one, `pooled` reaches the very connection that the next caller would get. */
export async function assertPristine(pooled) {
  const { rows } = await pooled.query(`
    SELECT now() <> statement_timestamp() AS in_transaction,
           (SELECT count(*)::int FROM pg_locks
            WHERE locktype = 'advisory' AND pid = pg_backend_pid()) AS locks,
           (SELECT count(*)::int FROM pg_class WHERE relnamespace = pg_my_temp_schema()) AS tables,
           ARRAY(SELECT name FROM pg_settings WHERE source = 'session'
                 AND name NOT IN ('application_name', 'client_encoding')) AS settings`);
  assert.deepEqual(rows, [{ in_transaction: false, locks: 0, tables: 0, settings: [] }]);
}

/** The runtime logs a trap, an uncaught error or a hung request as plain text. We log JSON. */
export function assertNoTrap(logs) {
  const ours = (line) => line.startsWith('{"event":');
  assert.deepEqual(logs.filter((line) => !ours(line)).slice(0, 5), []);
}
