// Applying and trying changes in the built Worker, on the oldest server and the newest.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { findOrInstallPostgres } from "../../scripts/databases/postgres.mjs";
import { needs } from "./harness/database.mjs";
import { createDatabaseOn } from "./harness/own-postgres.mjs";
import { startServer } from "./harness/server.mjs";

const setup = `
  CREATE TABLE price (id int PRIMARY KEY, amount int); INSERT INTO price VALUES (1, 5), (2, 5);
  CREATE SCHEMA ntl;
  CREATE TABLE ntl.migrations (version bigint PRIMARY KEY, name text NOT NULL,
    applied_at timestamptz NOT NULL DEFAULT now(), statement_count integer NOT NULL DEFAULT 0);
  INSERT INTO ntl.migrations VALUES (1, 'early', '2024-01-01Z', 1)`;

const PROGRAMS = { 13: await findOrInstallPostgres(13), 18: await findOrInstallPostgres(18) };

for (const [major, programs] of Object.entries(PROGRAMS)) {
  test(`migrations on PostgreSQL ${major}`, needs(programs), async (t) => {
    const database = await createDatabaseOn(t, programs, { setup });
    const admin = await startServer(t, database.url, { vars: { ALLOW_WRITES: "true" } });
    /** @param {string} query */
    const value = async (query) => Object.values((await database.sql(query))[0])[0];
    const total = () => value("SELECT sum(amount)::int FROM price");

    await t.test("a file's up half applies once, and an older ledger says by whom", async () => {
      const sql = `\ufeff-- +goose Up\r\nUPDATE price SET amount = amount * 100;\r\n-- +goose Down\r\nDELETE FROM price;`;
      assert.match((await admin.json("apply_migration", { name: "cents", sql })).notes[0], /down/);
      const again = await admin.json("apply_migration", { name: "cents", sql });
      assert.deepEqual([again.already_applied, await total()], [true, 1000]);
      const { migrations } = await admin.json("list_migrations");
      assert.deepEqual(
        migrations.flatMap((entry) => [entry.checksum, entry.applied_by]),
        [again.checksum, "operator", null, null],
      );
    });

    await t.test("a dump applies unedited", async () => {
      const options = ["-t", "price", database.url];
      const sql = execFileSync(join(programs, "pg_dump"), options, { encoding: "utf8" });
      await database.sql("DROP TABLE price");
      await admin.json("apply_migration", { name: "restore", sql });
      assert.equal(await total(), 1000);
    });

    await t.test("a dry run is itemised, and max_lock_ms ends a statement", async () => {
      const sql = "SELECT 1; ALTER TABLE price ALTER amount TYPE bigint";
      const { statements } = await admin.json("apply_migration", { name: "m", sql, dry_run: true });
      assert.deepEqual(statements[1].rewrites, ["public.price"]);
      const slow = "ALTER TABLE price ADD CHECK (pg_sleep(600) IS NULL)";
      const { text } = await admin.call("apply_migration", {
        name: "m",
        sql: slow,
        max_lock_ms: 50,
      });
      assert.match(text, /rolled back: it held AccessExclusiveLock on public.price for 50 ms/);
      assert.equal(await total(), 1000);
    });

    await t.test("an index is built outside a transaction, or its remains are named", async () => {
      /** @param {string} kind */
      const build = (kind) => ({
        name: "by_amount",
        sql: `CREATE ${kind} CONCURRENTLY by_amount ON price (amount)`,
        transaction: false,
      });
      const { text } = await admin.call("apply_migration", build("UNIQUE INDEX"));
      await admin.json("execute_sql", { query: text.split("\n").at(-1), transaction: false });
      await admin.json("apply_migration", build("INDEX"));
      assert.equal(await value("SELECT bool_and(indisvalid) FROM pg_index"), true);
      assert.equal(await value("SELECT count(*)::int FROM ntl.migrations"), 4);
    });

    await t.test("a dry run shows rows before and after, and a script gives rows", async () => {
      const query = "UPDATE price SET id = 3, amount = 1 WHERE id = 2";
      const { before, after } = await admin.json("execute_sql", { query, dry_run: true });
      assert.deepEqual([before, after], [[{ id: 2, amount: 500 }], [{ id: 3, amount: 1 }]]);
      const script = "SET lock_timeout = 0; SET LOCAL search_path = public; SHOW lock_timeout";
      const { rows } = await admin.json("execute_sql", { query: script });
      assert.deepEqual([rows, await total()], [[{ lock_timeout: "3s" }], 1000]);
    });
  });
}
