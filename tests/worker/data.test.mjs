// The data tools in the built Worker, on the oldest supported server too.
import assert from "node:assert/strict";
import { test } from "node:test";
import { findOrInstallPostgres } from "../../scripts/databases/postgres.mjs";
import { BACKENDS, createDatabase, needs } from "./harness/database.mjs";
import { createDatabaseOn } from "./harness/own-postgres.mjs";
import { eventually, startServer } from "./harness/server.mjs";

const setup = `
  CREATE TABLE trips (id int, city text, details jsonb, api_key text) PARTITION BY HASH (id);
  CREATE TABLE all_trips PARTITION OF trips FOR VALUES WITH (MODULUS 1, REMAINDER 0);
  INSERT INTO trips SELECT n, (ARRAY['São Paulo', 'Oslo'])[1 + n % 2], '{"class": "first"}', 'sao paulo'
  FROM generate_series(1, 200) n;
  CREATE VIEW asleep AS SELECT pg_sleep(600)::text AS city`;

async function findAndProfile(t, database) {
  const server = await startServer(t, database.url);
  const found = await server.json("find_value", { text: "sao paulo", seconds: 2 });
  assert.deepEqual(found.not_searched, [{ table: "public.asleep", reason: "out of time" }]);
  assert.equal(found.matches.length, 1);
  const [{ table, column, value, rows }] = found.matches;
  const query = `SELECT count(*)::int FROM ${table} WHERE ${column} = $1`;
  assert.deepEqual(await database.sql(query, [value]), [{ count: rows }]);

  await database.sql("CREATE VIEW keys (a, b) AS SELECT upper(api_key), t.city FROM trips t");
  const { relations } = await server.json("find_personal_data");
  const withheld = relations.flatMap(({ name, withheld }) => withheld.map((c) => `${name}.${c}`));
  assert.deepEqual(withheld, ["all_trips.api_key", "keys.a", "trips.api_key"]);

  for (const source of ["sample", "pg_stats"]) {
    // The counters of PostgreSQL 13 show an ANALYZE a moment late.
    const [, city, details, key] = await eventually(async () => {
      const { columns } = await server.json("profile_table", { table });
      assert.equal(columns[1].source, source);
      return columns;
    });
    assert.deepEqual(city.common_values.at(-1), { value, share: 0.5 });
    assert.equal(details.json_keys[0].path, "$.class");
    assert.deepEqual(key, { name: "api_key", type: "text", secret: true });
    await database.sql("ANALYZE trips");
  }
}

for (const [name, url] of Object.entries(BACKENDS)) {
  test(`from a mention to the stored value, on ${name}`, needs(url), async (t) => {
    await findAndProfile(t, await createDatabase(t, url, { setup }));
  });
}

const oldest = await findOrInstallPostgres(13);

test("from a mention to the stored value, on PostgreSQL 13", needs(oldest), async (t) => {
  await findAndProfile(t, await createDatabaseOn(t, oldest, { setup }));
});
