// Plans and index advice in the built Worker, whose stack is small.
import assert from "node:assert/strict";
import { test } from "node:test";
import { BACKENDS, changeUrl, createDatabase, needs, sql } from "./harness/database.mjs";
import { eventually, startServer } from "./harness/server.mjs";

const setup = `
  CREATE TABLE orders AS SELECT g AS id, 'U' || g AS email FROM generate_series(1, 60000) g;
  ANALYZE orders`;
const query = "SELECT * FROM orders WHERE lower(email) = $1";

for (const [name, url] of Object.entries(BACKENDS)) {
  test(`plans on ${name}`, needs(url), async (t) => {
    const database = await createDatabase(t, url, { setup });
    const server = await startServer(t, database.url);

    await t.test("a plan warns of a full scan, and an unverified index cures it", async () => {
      const explain = () => server.json("explain_query", { query, params: ["u7"] });
      assert.match((await explain()).warnings[0], /Full scan of public\.orders/);
      const { suggestions } = await server.json("suggest_indexes", { queries: [query] });
      assert.equal(suggestions[0].verified, false);
      await database.sql(suggestions[0].sql);
      assert.deepEqual((await explain()).warnings, []);
      await database.sql("DROP INDEX orders_lower_idx");
    });

    await t.test("deep plans and conditions do not overflow the stack", async () => {
      const deepPlan = `${"SELECT * FROM (".repeat(700)}TABLE orders${" OFFSET 1) q".repeat(700)}`;
      const deepFilter = `TABLE orders UNION ALL SELECT * FROM orders WHERE ${"(id = 1 OR (id > 0 AND ".repeat(400)}true${"))".repeat(400)}`;
      for (const deep of [deepPlan, deepFilter]) {
        assert.ok((await server.json("explain_query", { query: deep })).total_cost > 0);
        const { queries } = await server.json("suggest_indexes", { queries: [deep] });
        assert.equal(queries[0].status, "no index found");
      }
    });

    const [hypopg] = await database.sql(
      "SELECT FROM pg_available_extensions WHERE name = 'hypopg'",
    );
    const isRequired = process.env.CI && ["PostgreSQL 15", "PgBouncer"].includes(name);
    const skip = !hypopg && !isRequired && "hypopg is not available";
    await t.test("hypopg verifies an index, and none is left", { skip }, async () => {
      await sql(changeUrl(url, { pathname: database.name }), "CREATE EXTENSION hypopg");
      const [suggestion] = (await server.json("suggest_indexes", { queries: query })).suggestions;
      assert.equal(suggestion.sql, "CREATE INDEX CONCURRENTLY ON public.orders (lower(email));");
      assert.ok(suggestion.verified && suggestion.cost_after < suggestion.cost_before);
      const { plan } = await server.json("explain_query", {
        query,
        params: ["u7"],
        hypothetical_indexes: [suggestion.sql],
      });
      assert.match(plan, /Index Scan .*btree_orders/);
      await eventually(async () => assert.deepEqual(await database.sql("SELECT hypopg()"), []));
    });
  });
}
