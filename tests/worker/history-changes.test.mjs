// What a history makes of counters and of a failover, and what it says when it cannot follow something.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { test } from "node:test";
import { changeUrl, sql } from "./harness/database.mjs";
import { BY_CUSTOMER, BY_ID, kindsOf, rowOf, startHistory, startShop } from "./harness/history.mjs";
import { startOwnPostgres } from "./harness/own-postgres.mjs";
import { connect as openSession } from "./harness/pooled.mjs";

test("changes that only counters show", async (t) => {
  const shop = await startShop(t);
  await shop.run("CREATE TABLE schema_migrations (version text)");
  await shop.untilCounted("tuples_inserted", "orders", 200_000);
  const { since, sampleAfter } = await startHistory(t, shop.url);

  await t.test("an index is unused only once Postgres has had time to report scans", async () => {
    await shop.repeat(100, BY_ID);
    await shop.untilCounted("numscans", "orders_pkey", 100);
    await sampleAfter(2 / 60);
    const start = new Date(+(await sampleAfter(2 / 60)) - 1000).toISOString();
    const brief = await since(start);
    const isBrief = new Date(brief.period.until) - new Date(brief.period.since) < 10_000;
    assert.ok(!isBrief || brief.changes.length === 0, JSON.stringify(brief));
    await sampleAfter();
    assert.deepEqual(kindsOf(await since("4m")), ["index_unused public.orders_pkey"]);
  });

  await t.test("a table grows with its indexes, and connections rise", async () => {
    await sampleAfter();
    await sampleAfter();
    await shop.run("INSERT INTO orders SELECT n, n FROM generate_series(200001, 300000) n");
    await shop.untilCounted("tuples_inserted", "orders", 300_000);
    const sessions = await Promise.all(Array.from({ length: 20 }, () => openSession(t, shop.url)));
    await sampleAfter();
    await Promise.all(sessions.map((session) => session.end()));
    assert.deepEqual(kindsOf(await since("4m")), [
      "connections_rose null",
      "index_grown public.orders_customer",
      "index_grown public.orders_pkey",
      "table_grown public.orders",
    ]);
  });

  await t.test("a migration is seen in a table that the login may not read", async () => {
    await shop.run("INSERT INTO schema_migrations VALUES ('unreadable')");
    await shop.untilCounted("tuples_inserted", "schema_migrations", 1);
    await sampleAfter();
    const { changes } = await since("4m");
    assert.deepEqual(
      changes.map(({ description }) => description),
      ["a migration was recorded in public.schema_migrations"],
    );
  });

  await t.test("an ANALYZE is listed only beside a regression", async () => {
    async function analyse(count) {
      await shop.run("ANALYZE orders");
      await shop.repeat(90, BY_CUSTOMER);
      await shop.untilCounted("analyze_count", "orders", count);
      await sampleAfter();
      return kindsOf(await since("4m"));
    }
    assert.deepEqual(await analyse(2), []);
    await shop.run("DROP INDEX orders_customer");
    assert.ok((await analyse(3)).includes("table_analysed public.orders"));
  });
});

test("a failover is a change, and the other server's past is not counted", async (t) => {
  const shop = await startShop(t, { settings: { wal_level: "replica", max_wal_senders: "2" } });
  const standby = await startOwnPostgres(t, { replicaOf: shop.superuserUrl });
  const askStandby = (times) => sql(standby.url, `${BY_ID.replace("$1", "7")};`.repeat(times));
  await askStandby(40);
  let behind = shop;
  const address = createServer((socket) => {
    const onward = connect(new URL(behind.url).port, "127.0.0.1");
    socket.on("error", () => onward.destroy()).pipe(onward.on("error", () => socket.destroy()));
    onward.pipe(socket);
  });
  await once(address.listen(0, "127.0.0.1"), "listening");
  t.after(() => address.close());
  const url = changeUrl(shop.url, { port: address.address().port });
  const { since, sampleAfter } = await startHistory(t, url);

  await sampleAfter();
  await shop.stop();
  await sql(standby.url, "SELECT pg_promote()");
  behind = standby;
  await sampleAfter();
  await askStandby(2);
  await sampleAfter();

  const result = await since("14m");
  assert.equal(rowOf(result.slowest_statements, BY_ID).calls, "2");
  assert.ok(kindsOf(result).includes("other_server null"), String(kindsOf(result)));
  assert.match(result.gaps[0].cause, /Another server answered/);
});

test("what a history cannot follow", async (t) => {
  const shop = await startShop(t, { settings: { "pg_stat_statements.max": "60000" } });
  const { since, sampleAfter } = await startHistory(t, shop.url);
  async function windowAfter(statement) {
    await shop.run(statement);
    await sampleAfter();
    return since("4m");
  }

  await t.test("statements that the login may not read come with the grant", async () => {
    const { gaps, notes } = await windowAfter(
      "REVOKE ALL ON FUNCTION pg_stat_statements FROM PUBLIC",
    );
    assert.match(gaps[0].cause, /could not be read/);
    await windowAfter(notes.join().match(/`(GRANT .+?)`/)[1]);
    await shop.repeat(3, BY_ID);
    const mended = await windowAfter("");
    assert.deepEqual([mended.gaps, rowOf(mended.slowest_statements, BY_ID).calls], [[], "3"]);
  });

  await t.test("past the limit of statements, changes are still followed", async () => {
    // Each number's bits choose the types of a select list, which gives it an entry of its own.
    const shape = (n) => `SELECT ${[...n.toString(2)].map((bit) => (+bit ? "1" : "1.0"))};`;
    const many = Array.from({ length: 50_001 }, (_, n) => shape(n));
    while (many.length > 0) await shop.run(many.splice(0, 1000).join(""));
    const result = await windowAfter("DROP INDEX orders_customer");
    assert.match(result.notes.join(), /over 50000 entries.+pg_stat_statements.max/);
    assert.deepEqual(kindsOf(result), ["index_dropped public.orders_customer"]);
  });

  await t.test("past the limit of objects, statements are still followed", async () => {
    await windowAfter("SELECT pg_stat_statements_reset()");
    await shop.repeat(3, BY_ID);
    const result = await windowAfter(`DO $$BEGIN FOR n IN 1..50000 LOOP
      EXECUTE format('CREATE FUNCTION f%s() RETURNS int RETURN 1', n); END LOOP; END$$`);
    assert.match(result.notes.join(), /too many objects/);
    assert.deepEqual([result.changes, rowOf(result.slowest_statements, BY_ID).calls], [[], "3"]);
  });
});
