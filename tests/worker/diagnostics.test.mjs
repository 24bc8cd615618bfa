// The advisors and the activity report, from the built Worker.
import assert from "node:assert/strict";
import { test } from "node:test";
import pg from "pg";
import { BACKENDS, createDatabase, needs } from "./harness/database.mjs";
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
        });
      } finally {
        await holder.end();
        await waiting;
      }
    });
  });
}
