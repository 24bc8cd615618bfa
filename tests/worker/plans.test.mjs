// Plans and index advice in the built Worker, whose stack is small.
import assert from "node:assert/strict";
import { test } from "node:test";
import { BACKENDS, changeUrl, createDatabase, needs, POSTGRES, sql } from "./harness/database.mjs";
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

const events = `
  CREATE TABLE event AS
    SELECT g AS id, CASE WHEN g <= 1200 THEN 7 ELSE 10 + g % 3 END AS store, g % 50 AS a, g % 50 AS b
    FROM generate_series(1, 60000) g;
  CREATE INDEX ON event (id);
  ANALYZE event`;

test("measured, generic and large plans, and those of writes", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES, { setup: events });
  const vars = { ALLOW_WRITES: "true", STATEMENT_TIMEOUT_MS: "3000" };
  const server = await startServer(t, database.url, { vars });
  /** @param {Record<string, unknown>} args */
  const explain = (args) => server.json("explain_query", args);
  /** @param {{findings: {kind: string, sql: string[]}[]}} result @param {string} kind */
  const finding = ({ findings }, kind) => findings.find((found) => found.kind === kind);

  await t.test("a run shows where the time went, and its advice is a cure", async () => {
    for (const [query, kind] of [
      ["SELECT * FROM event WHERE store = 7 ORDER BY id DESC LIMIT 20", "index_walk"],
      ["SELECT * FROM event WHERE a = 1 AND b = 1", "correlated_columns"],
    ]) {
      const result = await explain({ query, analyze: true });
      assert.ok(
        result.execution_ms > 0 && result.buffers.shared_hit + result.buffers.shared_read > 0,
      );
      assert.ok(result.slowest_nodes.some(({ node }) => node.endsWith("on event")));
      for (const statement of finding(result, kind).sql) await database.sql(statement);
      assert.equal(finding(await explain({ query, analyze: true }), kind), undefined);
    }
  });

  await t.test("a timeout gives the estimated plan", async () => {
    const result = await explain({ query: "SELECT pg_sleep(60)", analyze: true });
    assert.deepEqual([result.timed_out, result.analyzed], [true, false]);
    assert.match(result.plan, /^Result {2}\(cost=/);
  });

  await t.test("a recorded write gets a generic plan, and changes nothing", async () => {
    const superuser = changeUrl(POSTGRES, { pathname: database.name });
    await sql(superuser, "CREATE EXTENSION pg_stat_statements");
    await database.sql("DELETE FROM event WHERE id = 0");
    const [{ queryid }] = await database.sql(
      "SELECT queryid FROM pg_stat_statements WHERE query LIKE 'DELETE%' AND userid = current_user::regrole",
    );
    const result = await explain({ query_id: queryid, analyze: true });
    assert.deepEqual([result.generic, result.analyzed], [true, false]);
    assert.match(result.plan, /^Delete on event.*Index Cond: \(event.id = \$1\)/s);
    await explain({ query_id: queryid, params: [1], analyze: true });
    assert.deepEqual(await database.sql("SELECT count(*)::int FROM event"), [{ count: 60000 }]);
  });

  await t.test("a plan of thousands of nodes keeps the slow one", async () => {
    const group = `(${Array(40).fill("SELECT generate_series(1, 2)").join(" UNION ALL ")} LIMIT 99)`;
    const slow = "SELECT count(*) FROM event WHERE md5(a::text) = ''";
    const query = [...Array(25).fill(group), slow].join(" UNION ALL ");
    const patient = await startServer(t, database.url);
    const result = await patient.json("explain_query", { query, analyze: true });
    assert.ok(result.truncated && JSON.stringify(result).length <= 25000);
    assert.match(result.plan, /Seq Scan on event/);
  });
});
