// The same queries over every route from the Worker to a database.
import assert from "node:assert/strict";
import { test } from "node:test";
import { BACKENDS, createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { eventually, startServer } from "./harness/server.mjs";

const setup = `
  CREATE TABLE stock (id int PRIMARY KEY, amount int);
  INSERT INTO stock VALUES (1, 10), (2, 20);
  CREATE FUNCTION empty_stock() RETURNS void LANGUAGE sql AS 'DELETE FROM stock'`;

const WRITES = [
  "DELETE FROM stock",
  "SELECT empty_stock()",
  "WITH gone AS (DELETE FROM stock RETURNING id) SELECT * FROM gone",
  "EXPLAIN ANALYZE UPDATE stock SET amount = 0",
  "COMMIT; DELETE FROM stock",
];

const CHECKS = {
  async "binds parameters"({ server }) {
    const text = "'; DROP TABLE stock; -- 🦜";
    const rows = await server.rows("SELECT amount, $2::text AS text FROM stock WHERE id = $1", [
      2,
      text,
    ]);
    assert.deepEqual(rows, [{ amount: 20, text }]);
  },

  async "keeps every digit through a JavaScript parser"({ server }) {
    const rows = await server.rows(`
      SELECT 9007199254740993::int8 AS big, 12345678901234567890.123456789::numeric AS exact,
             '{"n":9007199254740993}'::jsonb AS nested`);
    assert.deepEqual(rows, [
      {
        big: "9007199254740993",
        exact: "12345678901234567890.123456789",
        nested: { n: "9007199254740993" },
      },
    ]);
  },

  async "refuses writes"({ server, database }) {
    for (const write of WRITES) await server.failure(write);
    assert.match(await server.failure(WRITES[0]), /ALLOW_WRITES/);
    assert.deepEqual(await database.sql("SELECT id, amount FROM stock ORDER BY id"), [
      { id: 1, amount: 10 },
      { id: 2, amount: 20 },
    ]);
  },

  async "cuts an endless result"({ server }) {
    const query = "SELECT generate_series(1, 1000000000000) AS n";
    const { rows, truncated } = await server.json("execute_sql", { query, limit: 3 });
    assert.deepEqual(rows, [{ n: "1" }, { n: "2" }, { n: "3" }]);
    assert.equal(truncated, true);
  },

  async "answers twenty calls in a row"({ server }) {
    for (let call = 0; call < 20; call++) {
      assert.deepEqual(await server.rows("SELECT 1 AS n"), [{ n: 1 }]);
    }
  },

  async "gives each concurrent call its own answer"({ server }) {
    const calls = Array.from({ length: 24 }, async (_, n) => {
      if (n % 4 === 0) {
        assert.match(
          await server.failure("SELECT $1::text::int", [`bad${n}!`]),
          RegExp(`bad${n}!`),
        );
      } else {
        const query = "SELECT $1::int AS n FROM pg_sleep($1::int % 3 * 0.02)";
        assert.deepEqual(await server.rows(query, [n]), [{ n }]);
      }
    });
    await Promise.all(calls);
  },

  async "leaves no transaction or lock behind"({ server, database }) {
    await server.call("execute_sql", { query: "SELECT pg_advisory_lock(7)" });
    await eventually(async () => {
      const left = await database.sql(`
        SELECT state FROM pg_stat_activity
        WHERE datname = current_database() AND (state LIKE 'idle in transaction%'
          OR pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory'))`);
      assert.deepEqual(left, []);
    });
  },
};

for (const [backend, url] of Object.entries(BACKENDS)) {
  for (const via of ["hyperdrive", "direct"]) {
    for (const PG_PIPELINE of ["true", "false"]) {
      test(`${backend}, ${via}, PG_PIPELINE=${PG_PIPELINE}`, needs(url), async (t) => {
        const database = await createDatabase(t, url, { setup });
        const server = await startServer(t, database.url, { via, vars: { PG_PIPELINE } });
        for (const [title, check] of Object.entries(CHECKS)) {
          await t.test(title, () => check({ server, database }));
        }
      });
    }
  }
}

test("times do not depend on the host's zone", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES);
  for (const timeZone of ["UTC", "Pacific/Auckland"]) {
    const server = await startServer(t, database.url, { timeZone });
    const [{ local, day, instant }] = await server.rows(`
      SELECT timestamp '2031-07-04 00:30' AS local, date '2031-07-04' AS day,
             timestamptz '2031-07-04 00:30+02' AS instant`);
    assert.match(local, /^2031-07-04[T ]00:30:00(\.0+)?$/);
    assert.equal(day, "2031-07-04");
    assert.match(instant, /^2031-07-03[T ]22:30:00(\.0+)?(Z|\+00(:00)?)$/);
  }
});

for (const via of ["hyperdrive", "direct"]) {
  test(`a 200 MB value or error gets a short reply, ${via}`, needs(POSTGRES), async (t) => {
    const database = await createDatabase(t, POSTGRES);
    const server = await startServer(t, database.url, { via });
    const huge = "repeat(repeat('x', 1000), $1)";
    for (const [query, expected] of [
      [`SELECT ${huge} AS huge`, /xxxx/],
      [`SELECT ${huge}::int`, /22P02/],
    ]) {
      const { text } = await server.call("execute_sql", { query, params: [200_000] });
      assert.ok(text.length <= 25_000, `${text.length} characters`);
      assert.match(text, expected);
      assert.deepEqual(await server.rows("SELECT 1 AS n"), [{ n: 1 }]);
    }
  });
}
