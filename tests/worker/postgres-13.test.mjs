// The oldest supported server, whose catalogue differs from that of later ones.
import assert from "node:assert/strict";
import { test } from "node:test";
import { findOrInstallPostgres } from "../../scripts/databases/postgres.mjs";
import { needs } from "./harness/database.mjs";
import { createDatabaseOn } from "./harness/own-postgres.mjs";
import { eventually, startServer } from "./harness/server.mjs";

const setup = `
  CREATE TABLE loaded (id int PRIMARY KEY) WITH (autovacuum_enabled = off);
  INSERT INTO loaded SELECT generate_series(1, 60000);
  CREATE TABLE parent (id int REFERENCES loaded) PARTITION BY LIST (id);
  CREATE TABLE child PARTITION OF parent DEFAULT;
  CREATE TABLE counted AS SELECT generate_series(1, 7) AS id;
  CREATE TABLE empty (id int);
  ANALYZE counted, empty`;

const programs = await findOrInstallPostgres(13);

test("a change of type by a new column on PostgreSQL 13", needs(programs), async (t) => {
  const database = await createDatabaseOn(t, programs, {
    setup: `${setup}; DROP TABLE parent; CREATE VIEW v AS TABLE loaded`,
  });
  const server = await startServer(t, database.url, { vars: { ALLOW_WRITES: "true" } });
  const sql = "ALTER TABLE loaded ALTER id TYPE bigint";
  const [{ safer, warnings }] = (await server.json("review_migration", { sql })).statements;
  assert.ok(safer, String(warnings));
  await server.json("apply_migration", { name: "widen", sql: safer, transaction: false });
  const found = await database.sql("SELECT count(*)::int, pg_typeof(max(id))::text AS type FROM v");
  assert.deepEqual(found, [{ count: 60_000, type: "bigint" }]);
});

test("the catalogue tools on PostgreSQL 13", needs(programs), async (t) => {
  const database = await createDatabaseOn(t, programs, { setup });
  const server = await startServer(t, database.url);

  const expected = { counted: "7", empty: "0", loaded: null, parent: null };
  // Only the statistics collector, which lags, knows that the empty table was analysed.
  await eventually(async () => {
    const { tables } = await server.json("list_tables");
    const estimates = tables.map((table) => [table.name, table.estimated_rows]);
    assert.deepEqual(Object.fromEntries(estimates), expected);
  });
  for (const [table, rows] of Object.entries(expected)) {
    assert.equal((await server.json("describe_table", { table })).estimated_rows, rows, table);
  }

  const query = "SELECT * FROM loaded WHERE id % 7 = 1";
  const { warnings } = await server.json("explain_query", { query });
  assert.match(warnings.join(), /loaded has no statistics/);
  const { findings } = await server.json("explain_query", { query, analyze: true });
  assert.ok(findings.some(({ kind }) => kind === "stale_statistics"));
  const { plan } = await server.json("explain_query", { query: `${query} AND id = $1` });
  assert.match(plan, /Index Cond: \(loaded.id = \$1\)/);
  const { queries } = await server.json("suggest_indexes", { queries: [query] });
  assert.notEqual(queries[0].status, "skipped");
  const { paths } = await server.json("find_joins", { from: "parent", to: "loaded" });
  assert.equal(paths.length, 1);
  const types = await server.json("generate_typescript_types", { schemas: ["public"] });
  assert.equal(types.table_count, 4);
  assert.match((await server.json("get_activity")).verdict, /Nothing is blocked/);
  assert.equal((await server.json("list_extensions")).installed[0].name, "plpgsql");
});

test("the advisors on PostgreSQL 13", needs(programs), async (t) => {
  const database = await createDatabaseOn(t, programs, {
    setup: `${setup}; DELETE FROM loaded WHERE id % 9 <> 0; ANALYZE loaded`,
  });
  const server = await startServer(t, database.url);
  const { by_check, skipped } = await server.json("get_advisors");
  assert.doesNotMatch(JSON.stringify(skipped), /SQLSTATE/);
  const found = by_check.map(({ check }) => check);
  assert.ok(found.includes("table_bloat") && found.includes("index_bloat"), String(found));
});
