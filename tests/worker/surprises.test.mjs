// Answers that could mislead, writes that were not meant, and guards, in the built Worker.
// tests/core has the siblings of each case.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createDatabase, needs, POSTGRES, sql } from "./harness/database.mjs";
import {
  PROGRAMS,
  startPostgresWithOwner,
  startPostgresWithReader,
} from "./harness/own-postgres.mjs";
import { connect, NEEDS_POOLER, startPooler } from "./harness/pooled.mjs";
import { clientOf, eventually, startServer } from "./harness/server.mjs";

const ADMIN = { vars: { ALLOW_WRITES: "true" } };

const notesOf = async (server, query, params) =>
  ((await server.json("execute_sql", { query, params })).notes ?? []).join("\n");

test("an answer says what it depends on", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES, {
    setup: `CREATE TABLE t AS SELECT '2031-03-02 07:00+09'::timestamptz AS at, '\\xc0ffee'::bytea AS h;
            CREATE TABLE secret AS SELECT 1 AS n;
            ALTER TABLE secret ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY`,
  });
  await database.sql(`ALTER DATABASE ${database.name} SET timezone = 'Asia/Tokyo'`);
  for (const via of ["hyperdrive", "direct"]) {
    const server = await startServer(t, database.url, { via });
    assert.deepEqual(await server.rows("SELECT at, at::date AS day FROM t"), [
      { at: "2031-03-02T07:00:00.000+09:00", day: "2031-03-02" },
    ]);
    assert.match(await notesOf(server, "SELECT at FROM t"), /Asia\/Tokyo/);
    assert.match(await notesOf(server, "SELECT count(*) FROM secret"), /filter `public.secret`/);
    assert.match(await notesOf(server, "SELECT at > $1 FROM t", ["04.07.2031"]), /2031-04-07/);
    assert.match(await notesOf(server, "SELECT h = $1 FROM t", ["c0ffee"]), /\\xc0ffee/);
    const odd = { b: { "$serde_json::private::Number": "7" } };
    assert.deepEqual(await server.rows("SELECT $1::jsonb AS v", [odd]), [{ v: odd }]);
  }
  const inUtc = await startServer(t, database.url, { vars: { TIME_ZONE: "UTC" } });
  assert.deepEqual(await inUtc.rows("SELECT at, at::date AS day FROM t"), [
    { at: "2031-03-01T22:00:00.000Z", day: "2031-03-01" },
  ]);
});

test("a safeguard holds, or nothing runs", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES, {
    setup: `CREATE TABLE t AS SELECT generate_series(1, 100) AS a;
            CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'TRUNCATE t'`,
  });
  const server = await startServer(t, database.url, ADMIN);
  const nested = `[${'{"a":{"b":1}},'.repeat(4000)}1]`;
  for (const [args, reason] of [
    [{ preview: true }, /Did you mean `dry_run`/],
    [{ max_rows: 2 }, /Did you mean `max_affected_rows`/],
    [{ dry_run: null, dryRun: true }, /nothing was run/],
    [{ query: "SELECT wipe()", max_affected_rows: 5 }, /rolled back: it truncated/],
    [{ params: nested }, /6000 JSON values/],
  ]) {
    const result = await server.call("execute_sql", { query: "UPDATE t SET a = 0", ...args });
    assert.ok(result.isError);
    assert.match(result.text, reason);
  }
  assert.deepEqual(await database.sql("SELECT sum(a) FROM t"), [{ sum: "5050" }]);
});

test(
  "the next caller on a pooled connection finds nothing of the last",
  NEEDS_POOLER,
  async (t) => {
    const postgres = await startPostgresWithOwner(t);
    await sql(postgres.url, "CREATE TABLE log (x int)");
    const url = await startPooler(t, postgres.url, 1);
    const server = await startServer(t, url, ADMIN);
    await server.json("execute_sql", {
      query: "CREATE TEMP TABLE log (x int)",
      transaction: false,
    });
    await server.json("execute_sql", { query: "DO $$ BEGIN PREPARE p AS SELECT 1; END $$" });
    await server.json("execute_sql", { query: "INSERT INTO log VALUES (1)" });
    assert.deepEqual(await sql(postgres.url, "TABLE log"), [{ x: 1 }]);
    assert.deepEqual(await sql(url, "TABLE pg_prepared_statements"), []);
  },
);

test("a provider's master login is refused", needs(PROGRAMS), async (t) => {
  const postgres = await startPostgresWithReader(t);
  const superuser = postgres.superuserUrl;
  const application = await connect(t, superuser);
  const server = await startServer(t, postgres.url);
  const providers = ["rds_superuser", "cloudsqlsuperuser", "azure_pg_admin", "neon_superuser"];
  for (const role of ["pg_signal_backend", ...providers]) {
    if (providers.includes(role)) await application.query(`CREATE ROLE ${role}`);
    await application.query(`GRANT ${role} TO reader`);
    const refusal = await server.failure("SELECT pg_terminate_backend(pid) FROM pg_stat_activity");
    assert.match(refusal, RegExp(`login is privileged.*${role}`));
    await application.query(`REVOKE ${role} FROM reader`);
  }
  assert.deepEqual(await server.rows("SELECT 1 AS n"), [{ n: 1 }]);
});

test("a standby whose default is serializable answers", needs(PROGRAMS), async (t) => {
  const postgres = await startPostgresWithReader(t);
  const superuser = postgres.superuserUrl;
  await sql(superuser, "CREATE TABLE t AS SELECT 1 AS n; GRANT SELECT ON t TO reader");
  await sql(superuser, "ALTER ROLE reader SET default_transaction_isolation = serializable");
  await postgres.stop();
  writeFileSync(join(postgres.data, "standby.signal"), "");
  await postgres.start();
  await assert.rejects(sql(postgres.url, "TABLE t"), /serializable mode in a hot standby/);

  for (const options of [{ via: "hyperdrive" }, { via: "direct" }, ADMIN]) {
    const server = await startServer(t, postgres.url, options);
    assert.deepEqual(await server.rows("TABLE t"), [{ n: 1 }]);
    assert.equal((await server.json("list_tables")).table_count, 1);
    assert.match((await server.json("explain_query", { query: "TABLE t" })).plan, /Seq Scan/);
  }
});

test("a weak token works, and is warned of once", needs(POSTGRES), async (t) => {
  const warnings = (server) => server.logs.filter((line) => line.includes('"weak_token"'));
  const strong = await startServer(t, POSTGRES);
  const weak = await startServer(t, POSTGRES, { vars: { MCP_AUTH_TOKEN: `${strong.token},qzq` } });
  for (const client of [strong, clientOf(weak.url, "qzq"), clientOf(weak.url, "qzq")]) {
    assert.ok((await client.json("list_extensions")).installed.length > 0);
  }
  await eventually(() => assert.deepEqual([strong.logs.length, weak.logs.length], [1, 3]));
  assert.deepEqual([warnings(strong).length, warnings(weak).length], [0, 1]);
  assert.doesNotMatch(weak.logs.join(), /qzq/);
});
