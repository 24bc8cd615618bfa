// get_activity's sample_seconds, in the built Worker.
import assert from "node:assert/strict";
import { test } from "node:test";
import pg from "pg";
import { SKIPPING_ENTRY, skip } from "../../scripts/local/skipping.mjs";
import {
  assertLostIndex,
  BY_CUSTOMER,
  BY_ID,
  LOOKS,
  NAP,
  rowOf,
  startShop,
} from "./harness/history.mjs";
import { eventually, startServer } from "./harness/server.mjs";

const NEW = "SELECT pg_sleep($1), now()";

test("watching", async (t) => {
  const shop = await startShop(t);
  const server = await startServer(t, shop.url, { entry: SKIPPING_ENTRY });
  const value = async (query) => (await shop.run(query))[0].n;

  /** Does `work` within a watch, and then ends that by putting the clock forward. */
  async function watch(work) {
    const before = await value(LOOKS);
    const result = server.json("get_activity", { sample_seconds: 30 });
    await eventually(async () => assert.ok((await value(LOOKS)) > before));
    await work();
    await skip(server.url, 30_000);
    return result;
  }

  await shop.repeat(300, BY_CUSTOMER);
  await shop.repeat(3, BY_ID);
  await shop.repeat(40, NAP, 0.03);

  await t.test("a steady workload has no regression", async () => {
    const result = await watch(async () => {
      await shop.repeat(100, BY_CUSTOMER);
      await shop.repeat(5, NAP, 0.03);
    });
    assert.deepEqual(result.regressions, []);
    assert.match(result.verdict, /^No statement has become slower/);
    assert.equal(rowOf(result.slowest_statements, BY_CUSTOMER).calls, "100");
    assert.equal(rowOf(result.slowest_statements, BY_ID), undefined);
    assert.ok(result.slowest_statements.every(({ query }) => !query.includes("mcp:internal")));
  });

  await t.test("a statement that is only busier or new is said to be so", async () => {
    const result = await watch(async () => {
      await shop.repeat(500, BY_ID);
      await shop.repeat(3, NEW, 0.1);
    });
    assert.deepEqual(result.regressions, []);
    const [busier, fresh] = [BY_ID, NEW].map((text) => rowOf(result.slowest_statements, text));
    assert.deepEqual([busier.trend, busier.calls, fresh.trend], ["more calls", "500", "new"]);
    assert.match(result.verdict, RegExp(`New, with no earlier call: .*${fresh.query_id}`));
  });

  await t.test("a slower one leads, whatever its mean of all time", async () => {
    await shop.run("DROP INDEX orders_customer");
    const result = await watch(() => shop.repeat(100, BY_CUSTOMER));
    const [worst, ...others] = result.regressions;
    assert.deepEqual([worst.query, worst.calls, others], [BY_CUSTOMER, "100", []]);
    assertLostIndex(worst);
    const cost = worst.calls * (worst.mean_ms - worst.earlier_mean_ms);
    assert.ok(Math.abs(worst.extra_ms - cost) < 1, JSON.stringify(worst));
    assert.deepEqual({ since: worst.since, until: worst.until }, result.period);
    const { since, mean_ms, trend } = rowOf(result.slowest_statements, BY_CUSTOMER);
    assert.deepEqual([since, mean_ms, trend], [worst.since, worst.mean_ms, "slower"]);
    assert.match(result.verdict, RegExp(`^Statement ${worst.query_id} is slower`));
  });

  await t.test("waits are given by share", async () => {
    const clients = [0, 1, 2, 3].map(() => new pg.Client(shop.superuserUrl));
    await Promise.all(clients.map((client) => client.connect()));
    const [holder, ...waiters] = clients;
    await holder.query("SELECT pg_advisory_lock(1)");
    const waiting = waiters.map((one) => one.query("SELECT pg_advisory_xact_lock(1)"));
    const sleeping = holder.query("SELECT pg_sleep(600)").catch(() => {});
    const ACTIVE =
      "SELECT count(*)::int AS n FROM pg_stat_activity WHERE wait_event IN ('advisory', 'PgSleep')";
    await eventually(async () => assert.equal(await value(ACTIVE), 4));

    const { waits, verdict } = await server.json("get_activity", { sample_seconds: 2 });
    assert.deepEqual(waits, [
      {
        wait_event_type: "Lock",
        wait_event: "advisory",
        share_percent: "75.0",
        mean_connections: "3.00",
      },
      {
        wait_event_type: "Timeout",
        wait_event: "PgSleep",
        share_percent: "25.0",
        mean_connections: "1.00",
      },
    ]);
    assert.match(verdict, /^3 connections are blocked/);

    await shop.run(`SELECT pg_cancel_backend(${holder.processID})`);
    await sleeping;
    await holder.end();
    await Promise.all(waiting);
    await Promise.all(waiters.map((one) => one.end()));
  });

  await t.test("no transaction stays open between looks", async () => {
    // A transaction that lasted from one look to the next would leave no time at which its connection is idle.
    const IDLE =
      "SELECT count(*)::int AS n FROM pg_stat_activity WHERE usename = 'reader' AND state = 'idle'";
    await watch(() => eventually(async () => assert.equal(await value(IDLE), 1)));
  });

  await t.test("a reset is a gap, and only what follows it is counted", async () => {
    const result = await watch(async () => {
      await shop.repeat(9, BY_ID);
      await shop.run("SELECT pg_stat_statements_reset()");
      await shop.repeat(4, BY_ID);
    });
    assert.equal(rowOf(result.slowest_statements, BY_ID).calls, "4");
    assert.match(result.gaps[0].cause, /reset/);
  });

  await t.test("without the extension there are still waits, and the way to get it", async () => {
    await shop.run("DROP EXTENSION pg_stat_statements");
    const result = await server.json("get_activity", { sample_seconds: 1 });
    assert.deepEqual([result.slowest_statements, result.regressions], [[], []]);
    assert.ok(Array.isArray(result.waits));
    assert.match(result.notes.join(), /CREATE EXTENSION pg_stat_statements/);
  });

  await t.test("arguments that do not go together are refused", async () => {
    for (const [args, text] of [
      [{ sample_seconds: 31 }, /30/],
      [{ sample_seconds: 5, since: "2h" }, /one or the other/],
      [{ until: "14:00" }, /needs `since`/],
    ]) {
      const result = await server.call("get_activity", args);
      assert.ok(result.isError);
      assert.match(result.text, text);
    }
  });
});
