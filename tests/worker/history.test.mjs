// get_activity's since and until, in the built Worker, under a clock that the test moves.
import assert from "node:assert/strict";
import { test } from "node:test";
import { findOrInstallPostgres } from "../../scripts/databases/postgres.mjs";
import { skip } from "../../scripts/local/skipping.mjs";
import { changeUrl, needs } from "./harness/database.mjs";
import {
  kindsOf as allKindsOf,
  assertLostIndex,
  BY_CUSTOMER,
  BY_ID,
  MINUTE,
  NAP,
  rowOf,
  startHistory,
  startShop,
} from "./harness/history.mjs";
import { newToken } from "./harness/oauth.mjs";
import { clientOf, eventually, startServer } from "./harness/server.mjs";

const HOUR = 60 * MINUTE;
const callsOf = (result, text) => rowOf(result.slowest_statements, text)?.calls;
/** Leaves out what follows from scans, which Postgres reports when it sees fit. */
const withoutScans = (changes) => changes.filter(({ kind }) => !/_(scanned|unused)$/.test(kind));
const kindsOf = ({ changes }) => allKindsOf({ changes: withoutScans(changes) });
const isNear = (text, time) => Math.abs(new Date(text) - time) < MINUTE;

for (const major of [13, 15, 18]) {
  const programs = await findOrInstallPostgres(major);

  test(`a history on PostgreSQL ${major}`, needs(programs), async (t) => {
    const shop = await startShop(t, { programs });
    const { since, sampleAfter, ...server } = await startHistory(t, shop.url);
    async function load() {
      await shop.repeat(25, BY_CUSTOMER);
      await shop.repeat(100, BY_ID);
    }
    async function work() {
      await load();
      return sampleAfter();
    }
    /** Gives what one sample makes of `action`. */
    async function after(action) {
      const start = await sampleAfter();
      await action();
      await sampleAfter();
      return since(new Date(+start + MINUTE).toISOString());
    }

    await t.test("a steady time has no regression and no change", async () => {
      for (let round = 1; round <= 4; round++) {
        await load();
        // The Worker's five minutes take no real time, in which Postgres would have reported these.
        await shop.untilCounted("numscans", "orders_customer", 25 * round);
        await shop.untilCounted("numscans", "orders_pkey", 100 * round);
        await sampleAfter();
      }
      const result = await since("9m");
      assert.deepEqual([result.regressions, result.changes, result.gaps], [[], [], []]);
      assert.deepEqual([callsOf(result, BY_CUSTOMER), callsOf(result, BY_ID)], ["50", "200"]);
      assert.equal(result.earlier_period.until, result.period.since);
    });

    await t.test("a regression is set beside the index that was dropped as it began", async () => {
      await shop.run("CREATE TABLE earlier (id int)");
      await work();
      await work();
      await shop.run("DROP INDEX orders_customer; CREATE TABLE beside (id int PRIMARY KEY)");
      const began = await work();
      await shop.repeat(75, BY_CUSTOMER);
      await work();
      const result = await since("24m");
      const [worst, ...others] = result.regressions;
      assert.deepEqual(
        [worst.query, worst.calls, worst.has_ended, others],
        [BY_CUSTOMER, "125", false, []],
      );
      assert.ok(isNear(worst.began_at, began), worst.began_at);
      assertLostIndex(worst);
      const when = `slower since ${worst.began_at.slice(11, 16)}, when index public.orders_customer was dropped`;
      assert.ok(result.verdict.includes(when), result.verdict);
      assert.match(result.verdict, /a coincidence in time, not a proof/);
      const objects = withoutScans(result.changes).map(({ object }) => object);
      assert.deepEqual(objects, ["public.orders_customer", "public.beside", "public.earlier"]);

      // What it says of the index makes it again, and the statement is then said to have recovered.
      await shop.run(result.changes[0].description.split("It was: ")[1]);
      // The first call on the new index may stall, and weighs less among many.
      await shop.repeat(400, BY_CUSTOMER);
      await work();
      const later = await since("29m");
      assert.equal(later.regressions[0].has_ended, true, JSON.stringify(later));
      const one = await since("4m", { query_id: worst.query_id });
      assert.deepEqual(
        one.slowest_statements.map(({ trend }) => trend),
        ["faster"],
      );
      const before = await since("40m", { until: "21m" });
      assert.deepEqual(before.regressions, []);
    });

    await t.test("each kind of change is seen, and what changes nothing is not", async () => {
      await shop.run(`CREATE VIEW seen AS SELECT 1 AS n; CREATE FUNCTION f(int) RETURNS int LANGUAGE sql AS 'SELECT 1';
        CREATE TABLE schema_migrations (version text); GRANT SELECT ON schema_migrations TO reader`);
      const result = await after(async () => {
        await shop.run(`ALTER TABLE orders ADD CHECK (id > 0), ALTER note SET DEFAULT '';
          ALTER TABLE earlier RENAME TO "Later one"; DROP TABLE beside;
          CREATE OR REPLACE VIEW seen AS SELECT 2 AS n; CREATE OR REPLACE FUNCTION f(int) RETURNS int LANGUAGE sql AS 'SELECT 2';
          INSERT INTO schema_migrations VALUES ('20310704'); INSERT INTO "Later one" SELECT generate_series(1, 100000);
          ALTER ROLE postgres SET work_mem = '9MB'; ALTER DATABASE postgres SET app.secret = 'hunter2hunter2'`);
        await shop.run("ALTER SYSTEM SET random_page_cost = 1.1");
        await shop.run("SELECT pg_reload_conf()");
        await shop.untilCounted("tuples_inserted", '"Later one"', 100_000);
        await eventually(async () =>
          assert.deepEqual(await shop.run("SHOW random_page_cost"), [{ random_page_cost: "1.1" }]),
        );
      });
      const kinds = kindsOf(result);
      assert.deepEqual(kinds, [
        "function_altered public.f(integer)",
        "migration public.schema_migrations",
        "setting_changed app.secret for this database",
        "setting_changed random_page_cost",
        "setting_changed work_mem for role postgres",
        "table_altered public.orders",
        "table_dropped public.beside",
        'table_grown public."Later one"',
        'table_renamed public."Later one"',
        "view_altered public.seen",
      ]);
      const said = result.changes.map(({ description }) => description).join("\n");
      for (const part of ["(columns, constraints)", "from 4 to 1.1", "migration 20310704"])
        assert.ok(said.includes(part), said);
      assert.doesNotMatch(JSON.stringify(result), /hunter2/);

      const none = await after(async () => {
        await shop.run("REINDEX INDEX CONCURRENTLY orders_customer");
        await shop.run("VACUUM ANALYZE");
        await shop.run("GRANT SELECT ON seen TO reader; CREATE TEMPORARY TABLE brief (id int)");
        await shop.run(
          "BEGIN; INSERT INTO schema_migrations VALUES ('undone'); DROP VIEW seen; ROLLBACK",
        );
      });
      assert.deepEqual(kindsOf(none), []);
    });

    await t.test("a reset of all statements or of one never inflates a figure", async () => {
      const all = await after(async () => {
        await shop.repeat(7, BY_ID);
        await shop.run("SELECT pg_stat_statements_reset()");
        await shop.repeat(3, BY_ID);
      });
      assert.equal(callsOf(all, BY_ID), "3");
      assert.match(JSON.stringify([all.gaps, all.notes]), /reset/);

      // The fresh entry overtakes the old one, and their difference would be one call of 200 ms.
      await shop.repeat(4, NAP, 0);
      const one = await after(async () => {
        await shop.run(
          `SELECT pg_stat_statements_reset(0, 0, queryid) FROM pg_stat_statements WHERE query = '${NAP}'`,
        );
        await shop.repeat(5, NAP, 0.04);
      });
      assert.equal(callsOf(one, NAP), "5");
      assert.match(one.notes.join(), /evicted or reset/);
    });

    await t.test("a restart is a change, and a crash loses calls but invents none", async () => {
      const restart = await after(async () => {
        await shop.repeat(6, BY_ID);
        await shop.shutDown();
        await shop.start();
        await shop.repeat(2, BY_ID);
      });
      assert.deepEqual([callsOf(restart, BY_ID), kindsOf(restart)], ["8", ["restart null"]]);
      const crash = await after(async () => {
        await shop.stop();
        await shop.start();
        await shop.repeat(2, BY_ID);
      });
      assert.equal(callsOf(crash, BY_ID), "2");
      assert.ok(kindsOf(crash).includes("restart null"));
    });

    await t.test(
      "a time without samples is stated, and counted only if it is wholly inside",
      async () => {
        await sampleAfter();
        await shop.repeat(50, BY_ID);
        await sampleAfter(120);
        await shop.repeat(3, BY_ID);
        await sampleAfter();
        const [part, whole] = [await since("1h"), await since("126m")];
        assert.deepEqual([callsOf(part, BY_ID), callsOf(whole, BY_ID)], ["3", "53"]);
        assert.match(part.gaps[0].cause, /not counted/);
        assert.match(whole.gaps[0].cause, /are counted/);
        assert.match(part.verdict, /It has gaps/);
      },
    );

    await t.test("merged samples keep their sums and changes, and go after 14 days", async () => {
      const ask = () => since(server.start.toISOString(), { query_id: id });
      const id = rowOf((await since("1d")).slowest_statements, BY_CUSTOMER).query_id;
      const fresh = await ask();
      await sampleAfter(5 * 24 * 60);
      const merged = await ask();
      assert.equal(callsOf(merged, BY_CUSTOMER), callsOf(fresh, BY_CUSTOMER));
      const dropped = ({ changes }) => changes.filter(({ kind }) => kind === "index_dropped");
      assert.equal(dropped(fresh).length, 1);
      assert.deepEqual(dropped(merged), dropped(fresh));

      await sampleAfter(10 * 24 * 60);
      const gone = await since("16d", { until: new Date(+server.start + 3 * HOUR).toISOString() });
      assert.deepEqual([gone.period, gone.slowest_statements, gone.changes], [null, [], []]);
      assert.ok(gone.verdict.includes(`samples run from ${gone.history.since} to`), gone.verdict);
    });
  });
}

test("a stalled call neither starts a regression early nor keeps it going", async (t) => {
  const shop = await startShop(t);
  const { since, sampleAfter } = await startHistory(t, shop.url);
  async function napAndSample(seconds, stalls = 0) {
    await shop.repeat(25, NAP, seconds);
    await shop.repeat(stalls, NAP, 0.3);
    return sampleAfter();
  }
  for (const stalls of [0, 0, 0, 1]) await napAndSample(0, stalls);
  const began = await napAndSample(0.05);
  await napAndSample(0.05);
  await napAndSample(0, 1);
  const { regressions } = await since("24m");
  assert.deepEqual(
    regressions.map((one) => [one.query, one.calls, isNear(one.began_at, began), one.has_ended]),
    [[NAP, "50", true, true]],
    JSON.stringify(regressions),
  );
});

test("evictions lose calls and invent none", async (t) => {
  const shop = await startShop(t, { settings: { "pg_stat_statements.max": "100" } });
  const { since, sampleAfter } = await startHistory(t, shop.url);
  for (let round = 0; round < 3; round++) {
    await shop.repeat(10, BY_ID);
    const shapes = Array.from({ length: 300 }, (_, n) => `SELECT ${"1, ".repeat(n)}1;`.repeat(12));
    await shop.run(shapes.join(""));
    await shop.repeat(20, BY_ID);
    await sampleAfter();
  }
  const result = await since("14m", { order_by: "calls" });
  assert.ok(callsOf(result, BY_ID) >= 30 && callsOf(result, BY_ID) <= 90, callsOf(result, BY_ID));
  assert.match(result.notes.join(), /evicted/);
  assert.deepEqual(result.regressions, []);
});

test("each login has a history of its own, masked as its caller needs", async (t) => {
  const shop = await startShop(t);
  await shop.run(`CREATE ROLE plain LOGIN PASSWORD '${shop.password}'`);
  const [ana, bo] = [newToken(), newToken()];
  const server = await startHistory(t, shop.url, {
    hyperdrives: { PLAIN: changeUrl(shop.url, { username: "plain" }) },
    vars: {
      MCP_TOKEN_ANA: ana,
      MCP_TOKEN_BO: bo,
      ACCESS: [
        { who: ["token:ana"], connections: { default: "PLAIN" } },
        { who: ["token:bo"], tool_groups: ["diagnostics"] },
      ],
    },
  });
  const [plain, rowless] = [ana, bo].map((token) => clientOf(server.url, token));
  const asks = (client) => client.json("get_activity", { since: "1h" });
  await shop.repeat(5, BY_ID);
  await shop.run("CREATE ROLE other PASSWORD 'hunter2hunter2'");
  await shop.run("COMMENT ON TABLE orders IS 'a visible constant'");
  await shop.run("CREATE INDEX partial ON orders (id) WHERE note = 'another constant'");
  await server.sampleAfter();
  await shop.run("DROP INDEX partial");
  await server.sampleAfter();

  const own = JSON.stringify(await asks(server));
  assert.match(own, /a visible constant/);
  assert.doesNotMatch(own, /hunter2/);
  const masked = await asks(rowless);
  assert.equal(callsOf(masked, BY_ID), "5");
  assert.doesNotMatch(JSON.stringify(masked), /(visible|another) constant|hunter2/);
  assert.equal((await asks(plain)).period, null);

  // Calls of before the grant must not pass for calls of the time after it.
  await shop.run("GRANT pg_read_all_stats TO plain");
  await server.sampleAfter(5, plain);
  await shop.repeat(2, BY_ID);
  await server.sampleAfter(5, plain);
  assert.equal(callsOf(await asks(plain), BY_ID), "2");
  await shop.run("REVOKE pg_read_all_stats FROM plain");
  await server.sampleAfter(5, plain);
  await server.sampleAfter(5, plain);
  assert.equal(callsOf(await asks(plain), BY_ID), undefined);
});

test("moments are read as people type them", async (t) => {
  const shop = await startShop(t);
  const server = await startHistory(t, shop.url, { vars: { TIME_ZONE: "Asia/Kolkata" } });
  // It is then 15:00 in that zone.
  const day = new Date(+server.start + 48 * HOUR).toISOString().slice(0, 10);
  await skip(server.url, new Date(`${day}T15:00+05:30`) - (await skip(server.url, 0)));
  const eve = new Date(new Date(day) - 1).toISOString().slice(0, 10);
  const windowOf = async (args) =>
    (await server.call("get_activity", args)).text.match(/from (\S+) to (\S+?)\.\s/).slice(1);

  const ways = [
    "14:00",
    " 14:00\n",
    "'14:00'",
    "2pm",
    "2 PM",
    "2:00 pm",
    "08:30Z",
    "08:30 UTC",
    "10:30 UTC+2",
    `${day}T14:00`,
    `${day.replaceAll("-", "/")} 14:00`,
    `${new Date(day).toLocaleDateString("en", { dateStyle: "medium", timeZone: "UTC" })} 2:00 PM`,
    `${new Date(day).toLocaleDateString("en-GB", { dateStyle: "long", timeZone: "UTC" })} 14:00`,
    `${day} 14:00:00`,
    `${day}T08:30:00.000Z`,
    `${day}T14:00+05:30`,
  ];
  for (const since of ways) {
    assert.deepEqual(
      await windowOf({ since, until: "14:30" }),
      [`${day}T14:00:00+05:30`, `${day}T14:30:00+05:30`],
      since,
    );
  }
  assert.deepEqual(await windowOf({ since: "23:00", until: "01:00" }), [
    `${eve}T23:00:00+05:30`,
    `${day}T01:00:00+05:30`,
  ]);
  for (const since of [
    "2h",
    "2H",
    "120m",
    "2 hours ago",
    "last 2 hours",
    "PT2H",
    "-2h",
    "1h60m",
    "7200s",
  ]) {
    const [from, to] = (await windowOf({ since, until: "30 min" })).map((time) => new Date(time));
    assert.equal(to - from, 90 * MINUTE, since);
  }
  for (const since of [
    "14",
    "14h30",
    "01/02/2031",
    "25:00",
    "soon",
    "1700000000",
    "99999999999d",
    "2031-13-01",
  ]) {
    const { isError, text } = await server.call("get_activity", { since });
    assert.ok(isError && text.includes("(14:00)"), `${since}: ${text}`);
  }
  assert.match(
    (await server.call("get_activity", { since: "1h", until: "2h" })).text,
    /not before/,
  );
});

test("without a history, a window says how to get one", async (t) => {
  const shop = await startShop(t);
  await shop.repeat(3, BY_ID);
  const off = await startServer(t, shop.url);
  const result = await off.json("get_activity", { since: "2h" });
  assert.match(result.verdict, /no samples.*HISTORY_INTERVAL_S=300.*sample_seconds/);
  assert.deepEqual(result.slowest_statements, []);

  const unbound = await startServer(t, shop.url, {
    clock: false,
    vars: { HISTORY_INTERVAL_S: "1" },
  });
  assert.match((await unbound.json("get_activity", { since: "2h" })).verdict, /binding CLOCK/);
  assert.equal(callsOf(await unbound.json("get_activity"), BY_ID), "3");
});
