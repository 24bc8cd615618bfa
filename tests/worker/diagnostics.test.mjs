// The advisors and the activity report, from the built Worker.
import assert from "node:assert/strict";
import { test } from "node:test";
import pg from "pg";
import { findOrInstallPostgres } from "../../scripts/databases/postgres.mjs";
import { BACKENDS, createDatabase, needs, sql } from "./harness/database.mjs";
import { PROGRAMS, startOwnPostgres, startPostgresWithReader } from "./harness/own-postgres.mjs";
import { eventually, startServer } from "./harness/server.mjs";

const setup = `
  CREATE SCHEMA "Shop";
  CREATE TABLE "Shop".orders (id int PRIMARY KEY);
  CREATE TABLE "Shop"."Line Item" ("Id" serial PRIMARY KEY, "Order" int REFERENCES "Shop".orders);
  SELECT setval('"Shop"."Line Item_Id_seq"', 2100000000);
  GRANT SELECT ON "Shop".orders TO PUBLIC`;

for (const [name, url] of Object.entries(BACKENDS)) {
  test(`diagnoses and cures a database on ${name}`, needs(url), async (t) => {
    const database = await createDatabase(t, url, { setup });
    const server = await startServer(t, database.url);

    await t.test("the advisors' remediations clear their findings", async () => {
      const { findings } = await server.json("get_advisors", { schema: "Shop" });
      assert.deepEqual(
        findings.map(({ level, check }) => `${level} ${check}`),
        [
          "error sequence_near_limit",
          "warning public_table_grant",
          "warning unindexed_foreign_key",
        ],
      );
      for (const { remediation } of findings) {
        // Whether the grant is held back for a decision depends on the server's other roles.
        await database.sql(remediation.replaceAll(/^-- {3}/gm, ""));
      }
      assert.equal((await server.json("get_advisors", { schema: "Shop" })).count, 0);
    });

    await t.test("the activity report names the root of a wait", async () => {
      const holder = new pg.Client(database.url);
      await holder.connect();
      await holder.query(`BEGIN; LOCK "Shop".orders`);
      const [{ pid }] = (await holder.query("SELECT pg_backend_pid() AS pid")).rows;
      const waiting = database.sql(`TABLE "Shop".orders`);
      try {
        await eventually(async () => {
          const { activity, verdict } = await server.json("get_activity");
          assert.match(verdict, new RegExp(`^1 connection is blocked; the root is pid ${pid} `));
          const waiter = activity.find(({ query }) => query === `TABLE "Shop".orders`);
          assert.deepEqual(waiter.blocked_by, [pid]);
          assert.equal(waiter.lock.table, `"Shop".orders`);
          assert.match(verdict, /AccessExclusiveLock on "Shop".orders, .+ wants AccessShareLock/);
          assert.match(verdict, RegExp(`terminate_backend.${pid}.+Who may: ${database.name}`));
        });
      } finally {
        await holder.end();
        await waiting;
      }
    });
  });
}

const oldest = await findOrInstallPostgres(13);

test("statements and autovacuum on PostgreSQL 13", needs(oldest), async (t) => {
  // The long deadlock timeout keeps autovacuum from giving way.
  const settings = {
    "pg_stat_statements.track": "all",
    autovacuum_naptime: "1s",
    deadlock_timeout: "10min",
  };
  const { url } = await startOwnPostgres(t, { programs: oldest, settings });
  await sql(url, `${setup}; CREATE EXTENSION pg_stat_statements`);
  const server = await startServer(t, url, { vars: { ALLOW_PRIVILEGED_LOGIN: "true" } });

  await t.test("a caller's statements are listed, and none of ours", async () => {
    await sql(url, "SELECT pg_stat_statements_reset()");
    const table = `"Shop".orders`;
    const query = `SELECT ${"id, ".repeat(60)}id /* password=hunter2 */ FROM ${table}`;
    await server.rows(query);
    await server.rows(query);
    await server.json("get_advisors");
    await server.json("list_tables");
    for (const tool of ["describe_table", "profile_table"]) await server.json(tool, { table });
    await server.json("get_definition", { name: table });
    await server.json("explain_query", { query });

    const { slowest_statements: listed } = await server.json("get_activity", { order_by: "calls" });
    assert.deepEqual(
      listed.map((row) => row.query),
      [query.slice(0, 200), "SELECT pg_stat_statements_reset()"],
    );
    const whole = await server.json("get_activity", { query_id: listed[0].query_id });
    assert.equal(whole.query, query.replace("hunter2", "[withheld]"));
    // JavaScript rounds it, unless the id happens to be short.
    const rounded = await server.call("get_activity", { query_id: Number(listed[0].query_id) });
    assert.ok(rounded.text.includes(listed[0].query_id), rounded.text);
  });

  await t.test("autovacuum shows its progress, and can be ended as a root", async () => {
    const slowly = "autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1";
    await sql(url, `CREATE TABLE dirty WITH (${slowly}) AS SELECT generate_series(1, 200000) id`);
    await eventually(async () => {
      const { progress } = await server.json("get_activity");
      const vacuum = progress.find(({ table }) => table === "public.dirty");
      assert.match(`${vacuum?.command} ${vacuum?.done}`, /^VACUUM \d+ of \d+ blocks$/);
    }, 60_000);
    const waiting = sql(url, "DROP TABLE dirty");
    const root = await eventually(async () => {
      const { verdict, blocking_roots } = await server.json("get_activity");
      assert.match(verdict, /\(autovacuum.+ShareUpdateExclusiveLock on public.dirty.+a superuser/);
      return blocking_roots[0];
    });
    await sql(url, root.end_with);
    await waiting;
  });
});

test("a library that is not loaded is answered with what to do", needs(PROGRAMS), async (t) => {
  const settings = { shared_preload_libraries: "" };
  const postgres = await startPostgresWithReader(t, { settings });
  const server = await startServer(t, postgres.url);
  const { notes } = await server.json("get_activity");
  assert.match(notes.join(), /shared_preload_libraries.+restart.+CREATE EXTENSION/);
  await sql(postgres.superuserUrl, "CREATE EXTENSION pg_stat_statements");
  const { text } = await server.call("get_activity", { query_id: "1" });
  assert.match(text, /installed but not loaded.+shared_preload_libraries/);
});
