// Writes and migrations in the built Worker. What they left is read on another connection.
import assert from "node:assert/strict";
import { test } from "node:test";
import { BACKENDS, createDatabase, needs } from "./harness/database.mjs";
import { startServer } from "./harness/server.mjs";

const setup = "CREATE TABLE items AS SELECT id, false AS done FROM generate_series(1, 5) id";

for (const [name, url] of Object.entries(BACKENDS)) {
  test(`writes on ${name}`, needs(url), async (t) => {
    const database = await createDatabase(t, url, { setup });
    const admin = await startServer(t, database.url, { vars: { ALLOW_WRITES: "true" } });
    const done = async () => (await database.sql("SELECT FROM items WHERE done")).length;
    const exists = async (relation) =>
      (await database.sql("SELECT to_regclass($1) IS NOT NULL AS found", [relation]))[0].found;
    const query = "UPDATE items SET done = true RETURNING id";

    await t.test("a dry run and a write past its cap change nothing", async () => {
      const tried = await admin.json("execute_sql", { query, dry_run: true });
      assert.deepEqual([tried.affected_rows, tried.committed], [5, false]);
      const capped = await admin.call("execute_sql", { query, max_affected_rows: 4 });
      assert.equal(capped.isError, true);
      assert.match(capped.text, /max_affected_rows/);
      assert.equal(await done(), 0);
    });

    await t.test("cutting the output does not cut the write", async () => {
      const { rows, committed } = await admin.json("execute_sql", { query, limit: 2 });
      assert.deepEqual([rows.length, committed], [2, true]);
      assert.equal(await done(), 5);
    });

    await t.test("a statement can run outside a transaction, and none spans calls", async () => {
      const query = "CREATE INDEX CONCURRENTLY items_by_id ON items (id)";
      await admin.json("execute_sql", { query, transaction: false });
      assert.equal(await exists("items_by_id"), true);
      assert.match(await admin.failure("BEGIN"), /transaction/);
    });

    await t.test("a migration is tried, applied, listed and typed", async () => {
      const sql = "ALTER TABLE items ADD note text; CREATE TABLE tags (label text NOT NULL)";
      const tried = await admin.json("apply_migration", { name: "tags", sql, dry_run: true });
      assert.equal(tried.applied, false);
      assert.match(JSON.stringify(tried.locks), /items/);
      assert.equal(await exists("tags"), false);

      await admin.json("apply_migration", { name: "tags", sql });
      assert.equal(await exists("tags"), true);
      const { migrations } = await admin.json("list_migrations");
      assert.deepEqual(
        migrations.map((migration) => [migration.name, migration.statement_count]),
        [["tags", 2]],
      );
      const { typescript } = await admin.json("generate_typescript_types", { schemas: ["public"] });
      assert.match(typescript, /export interface Tags \{\s+label: string;/);
    });

    await t.test("an extension is listed once it is created", async () => {
      await admin.json("execute_sql", { query: "CREATE EXTENSION citext" });
      const { installed } = await admin.json("list_extensions");
      assert.ok(installed.some((extension) => extension.name === "citext"));
    });
  });
}
