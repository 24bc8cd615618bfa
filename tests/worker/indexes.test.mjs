// Each kind of index advice in the built Worker. Postgres must use what is suggested.
import assert from "node:assert/strict";
import { test } from "node:test";
import { BACKENDS, changeUrl, createDatabase, needs, sql } from "./harness/database.mjs";
import { startServer } from "./harness/server.mjs";

const setup = `
  CREATE TABLE event AS
    SELECT g AS id, CASE WHEN g <= 300 THEN 7 ELSE 8 + g % 40 END AS store_id,
           timestamptz '2030-01-01' + g * interval '1 minute' AS created_at
    FROM generate_series(1, 30000) g;
  CREATE TABLE visit AS
    SELECT g % 2000 AS site, timestamptz '2030-01-01' + g * interval '1 hour' AS at,
           CASE WHEN g % 500 = 0 THEN 'boom' END AS error, jsonb_build_object('ref', 'r' || g) AS data
    FROM generate_series(1, 12000) g;
  CREATE INDEX ON event (created_at);
  ANALYZE event, visit`;

// 15 has hypopg, and 18 has pgvector and squashes lists.
for (const [name, extension] of /** @type {const} */ ([
  ["PostgreSQL 15", "hypopg"],
  ["PostgreSQL 18", "vector"],
])) {
  test(`index advice on ${name}`, needs(BACKENDS[name]), async (t) => {
    const database = await createDatabase(t, BACKENDS[name], { setup });
    const superuser = changeUrl(BACKENDS[name], { pathname: database.name });
    const available = await database.sql(
      `SELECT FROM pg_available_extensions WHERE name = '${extension}'`,
    );
    const hasExtension = available.length > 0 || Boolean(process.env.CI);
    if (hasExtension) await sql(superuser, `CREATE EXTENSION ${extension}`);
    await sql(superuser, "CREATE EXTENSION pg_stat_statements");
    const server = await startServer(t, database.url);

    /**
     * @param {string} query
     * @param {string} index What follows ON.
     * @param {object} args
     */
    async function proven(query, index, args = { queries: [query] }) {
      const { suggestions, queries } = await server.json("suggest_indexes", args);
      const statement = `CREATE INDEX CONCURRENTLY ON public.${index};`;
      assert.equal(suggestions[0]?.sql, statement, JSON.stringify(queries));
      await database.sql(statement.replace(" ON ", " suggested ON "));
      assert.match(JSON.stringify(await database.sql(`EXPLAIN ${query}`)), /suggested/);
      await database.sql("DROP INDEX suggested");
      return suggestions[0];
    }

    await t.test("skew that the cost hides", async () => {
      const { reason, verified } = await proven(
        "SELECT * FROM event WHERE store_id = 7 ORDER BY created_at DESC LIMIT 5",
        "event (store_id, created_at)",
      );
      assert.match(reason, /spread evenly/);
      assert.equal(verified, hasExtension && extension === "hypopg");
    });

    await t.test("partial, expression and GIN indexes", async () => {
      for (const [where, index] of [
        ["error IS NOT NULL", "(error) WHERE error IS NOT NULL"],
        ["data->>'ref' = 'r5'", "((data ->> 'ref'::text))"],
        [`data @> '{"ref": "r5"}'`, "USING gin (data jsonb_path_ops)"],
      ]) {
        await proven(`SELECT * FROM visit WHERE ${where}`, `visit ${index}`);
      }
    });

    await t.test("a recorded statement, by its id", async () => {
      const query = `SELECT date_trunc('day', at), extract(year FROM at), sum(CASE WHEN site > 5 THEN 1 END)
        FROM visit WHERE site IN (5, 6) AND error IS DISTINCT FROM'x'
        GROUP BY date_trunc('day', at), extract(year FROM at)`;
      await database.sql(query);
      const [{ id }] = await sql(
        superuser,
        `SELECT queryid::text AS id FROM pg_stat_statements JOIN pg_database d ON d.oid = dbid
         WHERE datname = current_database() AND query LIKE 'SELECT date_trunc%'`,
      );
      await proven(query, "visit (site)", { query_id: id });
    });

    await t.test("a long and deep recorded statement leaves the stack whole", async () => {
      const chain = `site${" + $1".repeat(900)}`;
      const query = `SELECT DISTINCT ${chain} FROM visit WHERE site = $2 GROUP BY ${chain}, site ORDER BY 1`;
      const { queries } = await server.json("suggest_indexes", { queries: [query] });
      assert.equal(queries[0].status, "index suggested");
    });

    const skip = !(hasExtension && extension === "vector") && "pgvector is not available";
    await t.test("nearest neighbours", { skip }, async () => {
      await database.sql(
        `CREATE TABLE item AS SELECT ARRAY[g % 17, g % 101, g % 53]::vector(3) AS e
         FROM generate_series(1, 4000) g;
         ANALYZE item`,
      );
      const { reason } = await proven(
        "SELECT * FROM item ORDER BY e <-> '[1,1,1]' LIMIT 5",
        "item USING hnsw (e vector_l2_ops)",
      );
      assert.match(reason, /Not checked by the planner.*approximate/);
    });
  });
}
