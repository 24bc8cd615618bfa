// The review of a migration in the built Worker, on a read-only deployment.
import assert from "node:assert/strict";
import { test } from "node:test";
import pg from "pg";
import { createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { startServer } from "./harness/server.mjs";

const setup = `
  CREATE TABLE customers (id int PRIMARY KEY);
  CREATE TABLE orders (id int PRIMARY KEY, customer_id int, code varchar(10), total int, note text);
  INSERT INTO customers VALUES (1);
  INSERT INTO orders SELECT g, 1, g, g, '' FROM generate_series(1, 100) g;
  CREATE VIEW notes AS SELECT note FROM orders;
  CREATE FUNCTION last_note() RETURNS text LANGUAGE sql AS 'SELECT max(note) FROM orders'`;

const FILE = `-- migrate:up
ALTER TABLE orders RENAME code TO reference;
ALTER TABLE orders ALTER reference TYPE varchar(20);
ALTER TABLE orders ALTER total TYPE bigint;
ALTER TABLE orders ADD FOREIGN KEY (customer_id) REFERENCES customers;
ALTER TABLE orders DROP note CASCADE;
DO $$ BEGIN DELETE FROM customers; END $$;
-- migrate:down
DROP TABLE orders;`.replaceAll("\n", "\r\n");

test("a migration is reviewed, and not run", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES, { setup });
  const server = await startServer(t, database.url);

  const { verdict, statements, notes } = await server.json("review_migration", { sql: FILE });
  const [, widened, retyped, key, dropped, block] = statements;
  const effects = ({ tables }) =>
    tables.map((one) => [one.table, one.lock, one.rewrites, one.scans]);
  assert.deepEqual([verdict, statements.length], ["destructive", 6]);
  assert.match(notes.join("\n"), /down half was left out/);
  assert.deepEqual(effects(widened), [["public.orders", "AccessExclusiveLock", false, false]]);
  assert.deepEqual(effects(retyped), [["public.orders", "AccessExclusiveLock", true, true]]);
  assert.ok(retyped.tables[0].size_bytes > 0);
  assert.deepEqual(
    key.tables.map((one) => [one.table, one.blocks]),
    [
      ["public.orders", "writes"],
      ["public.customers", "writes"],
    ],
  );
  assert.deepEqual(
    dropped.breaks.map((broken) => [broken.name, broken.found_by]),
    [
      ["public.notes", "dependency"],
      ["public.last_note()", "text"],
    ],
  );
  assert.match(dropped.loses_data[0], /public\.orders\.note/);
  assert.equal(block.verdict, "unknown");
  assert.deepEqual(await database.sql("SELECT count(note)::int FROM orders"), [{ count: 100 }]);

  for (const statement of key.safer.split("\n")) await database.sql(statement);
  const added = "SELECT convalidated FROM pg_constraint WHERE conname = 'orders_customer_id_fkey'";
  assert.deepEqual(await database.sql(added), [{ convalidated: true }]);

  const holder = new pg.Client(database.url);
  await holder.connect();
  try {
    await holder.query("BEGIN; LOCK orders");
    const columns = Array.from({ length: 1000 }, (_, n) => `ALTER TABLE orders ADD c${n} int;`);
    const { text } = await server.call("review_migration", { sql: columns.join("\n") });
    assert.match(text, /^## Verdict: caution\./);
    assert.match(text, /pid \d+ .* holds AccessExclusiveLock on public\.orders.*## Statements/s);
  } finally {
    await holder.end();
  }
});

test(
  "a script that doubles its work is refused, and the next is answered",
  needs(POSTGRES),
  async (t) => {
    const database = await createDatabase(t, POSTGRES, { setup });
    const server = await startServer(t, database.url);
    const copy = (/** @type {number} */ n) => `LIKE t${n} INCLUDING INDEXES`;
    const tables = Array.from(
      { length: 30 },
      (_, n) => `CREATE TABLE t${n + 1} (${copy(n)}, ${copy(n)});`,
    );
    const sql = `CREATE TABLE t0 (); CREATE INDEX ON t0 ((1)); ${tables.join("")}`;
    assert.match((await server.call("review_migration", { sql })).text, /limit of 48 MB of memory/);

    // The analyser follows each level of a query, and must stop before the stack does.
    const nested = `${"SELECT (".repeat(70)}SELECT ${Array(600).fill("id").join(" + ")} FROM orders${")".repeat(70)}`;
    const { statements } = await server.json("review_migration", {
      sql: `CREATE VIEW deep AS ${nested}`,
    });
    assert.equal(statements[0].tables[0].table, "public.orders");
  },
);
