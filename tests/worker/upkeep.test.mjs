// The findings that need a server at work, from the built Worker. tests/core/advisors/ holds each to Postgres.
import assert from "node:assert/strict";
import { test } from "node:test";
import { needs, sql } from "./harness/database.mjs";
import { PROGRAMS, startOwnPostgres, startPostgresWithReader } from "./harness/own-postgres.mjs";
import { connect } from "./harness/pooled.mjs";
import { eventually, startServer } from "./harness/server.mjs";

const FLUSH = "SELECT pg_stat_force_next_flush()";
const WAITING = "SELECT FROM pg_locks WHERE NOT granted";

/** Gives a server of its own, a superuser's session on it, and the Worker on a login that may monitor. */
async function startMonitored(t, options) {
  const postgres = await startPostgresWithReader(t, options);
  const owner = await connect(t, postgres.superuserUrl);
  async function run(...statements) {
    for (const statement of statements) await owner.query(statement);
  }
  const untilRows = (count, query) =>
    eventually(async () => assert.equal((await owner.query(query)).rowCount, count, query), 60_000);
  await run("GRANT pg_read_all_data, pg_read_all_stats TO reader");
  const server = await startServer(t, postgres.url);
  const findings = async (check) => (await server.json("get_advisors", { check })).findings;
  return { postgres, run, untilRows, server, findings };
}

test("upkeep", needs(PROGRAMS), async (t) => {
  const { postgres, run, untilRows, server, findings } = await startMonitored(t, {
    settings: { autovacuum_naptime: "1h", min_wal_size: "2MB", max_wal_size: "4MB" },
    initdbOptions: ["--wal-segsize=1"],
  });

  await t.test("dead rows that VACUUM cannot remove come with their holder", async () => {
    await run("CREATE TABLE jobs AS SELECT generate_series(1, 300000) AS id");
    await run("ALTER TABLE jobs ADD PRIMARY KEY (id)");
    const report = await connect(t, postgres.superuserUrl);
    await report.query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    await run("DELETE FROM jobs WHERE id % 10 <> 0", FLUSH, "VACUUM ANALYZE jobs");
    const [held] = await findings("table_bloat");
    assert.match(held.detail, RegExp(`VACUUM cannot remove.+pid ${report.processID} `));
    await report.query("COMMIT");
  });

  await t.test("the space that they leave is bloat, until it is given back", async () => {
    await run("VACUUM ANALYZE jobs");
    const bloated = async () =>
      [...(await findings("table_bloat")), ...(await findings("index_bloat"))].map(
        ({ object }) => object,
      );
    assert.deepEqual(await bloated(), ["public.jobs", "public.jobs_pkey"]);
    await run("VACUUM FULL ANALYZE jobs");
    assert.deepEqual(await bloated(), []);
  });

  await t.test("sorts that spill name work_mem", async () => {
    assert.deepEqual(await findings("spilled_sorts"), []);
    await run(
      "CREATE TABLE notes AS SELECT id, repeat('x', 1000) AS body FROM generate_series(1, 1000) id",
      "ALTER DATABASE postgres SET work_mem = '64kB'; SET work_mem = '64kB'",
      "SELECT body FROM notes ORDER BY -id OFFSET 1000;".repeat(70),
      FLUSH,
    );
    assert.match((await findings("spilled_sorts"))[0].remediation, /work_mem/);
  });

  await t.test("forced checkpoints name max_wal_size", async () => {
    const WRITE =
      "SELECT pg_logical_emit_message(true, '', repeat('x', 1000000)) FROM generate_series(1, 4)";
    await eventually(async () => {
      await run(WRITE, FLUSH);
      assert.match((await findings("forced_checkpoints"))[0].detail, /max_wal_size \(4MB\)/);
    }, 120_000);
  });

  await t.test("a table that autovacuum is set to pass over is named", async () => {
    await run(
      "CREATE UNLOGGED TABLE large WITH (autovacuum_vacuum_scale_factor = 0.9) AS SELECT generate_series(1, 150000) AS id",
      FLUSH,
      "ANALYZE large",
    );
    assert.deepEqual(await findings("autovacuum_behind"), []);
    await run("DELETE FROM large WHERE id <= 110000", FLUSH);
    assert.equal((await findings("autovacuum_behind"))[0].object, "public.large");
  });

  await t.test("a pile-up is one line, and cancelling its ALTER frees it", async () => {
    const holder = await connect(t, postgres.superuserUrl);
    await holder.query("BEGIN; TABLE notes");
    const alter = assert.rejects(
      sql(postgres.superuserUrl, "ALTER TABLE notes ADD n int"),
      /cancel/,
    );
    await untilRows(1, WAITING);
    const readers = Array.from({ length: 25 }, (_, id) =>
      sql(postgres.superuserUrl, `SELECT FROM notes WHERE id = ${id}`),
    );
    await untilRows(26, WAITING);
    const { text } = await server.call("get_activity");
    assert.equal(text.match(/SELECT FROM notes/g).length, 1, text);
    assert.match(text, / and 24 like it/);
    await run((await server.json("get_activity")).pile_up.end_with);
    await Promise.all([alter, ...readers]);
  });

  await t.test("a description has the owner and the grants", async () => {
    await run("GRANT SELECT (id) ON notes TO PUBLIC");
    const table = await server.json("describe_table", { table: "notes" });
    assert.deepEqual(
      [table.owner, table.grants],
      ["postgres", [{ role: "PUBLIC", privileges: ["SELECT"], columns: ["id"] }]],
    );
  });
});

test("a prepared transaction, a standby and a slot hold dead rows", needs(PROGRAMS), async (t) => {
  const { postgres, run, untilRows, findings } = await startMonitored(t);
  await run("CREATE TABLE jobs AS SELECT generate_series(1, 11000) AS id");
  async function assertHolder(holder) {
    await run("UPDATE jobs SET id = id", FLUSH, "VACUUM ANALYZE jobs");
    assert.match(
      (await findings("table_bloat"))[0].detail,
      RegExp(`VACUUM cannot remove.+${holder}`),
    );
  }
  await run("BEGIN; SELECT txid_current(); PREPARE TRANSACTION 'forgotten'");
  await assertHolder("prepared transaction 'forgotten'");
  await run("ROLLBACK PREPARED 'forgotten'");

  const standby = await startOwnPostgres(t, { replicaOf: postgres.superuserUrl });
  async function configure(setting) {
    await sql(standby.url, `ALTER SYSTEM SET ${setting}`);
    await sql(standby.url, "SELECT pg_reload_conf()");
  }
  const report = await connect(t, standby.url);
  await report.query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
  await configure("hot_standby_feedback = on");
  await untilRows(1, "SELECT FROM pg_stat_replication WHERE backend_xmin IS NOT NULL");
  await assertHolder("standby walreceiver");

  await run("SELECT pg_create_physical_replication_slot('reports')");
  await configure("primary_slot_name = reports");
  await untilRows(1, "SELECT FROM pg_replication_slots WHERE xmin IS NOT NULL");
  await configure("primary_conninfo = ''");
  await untilRows(0, "SELECT FROM pg_replication_slots WHERE active");
  await assertHolder("slot reports, which has no consumer");
});

test("a table that waits for a free autovacuum worker is named", needs(PROGRAMS), async (t) => {
  const { run, untilRows, findings } = await startMonitored(t, {
    settings: { autovacuum_max_workers: "1" },
  });
  const fillAndEmpty = (table, options = "") =>
    run(
      `CREATE UNLOGGED TABLE ${table} ${options} AS SELECT generate_series(1, 300000) AS id`,
      `DELETE FROM ${table}`,
      FLUSH,
    );
  // These settings keep the one worker on the table for minutes.
  await fillAndEmpty(
    "slow",
    "WITH (autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1)",
  );
  assert.deepEqual(await findings("autovacuum_behind"), []);

  await run("ALTER SYSTEM SET autovacuum_naptime = 1", "SELECT pg_reload_conf()");
  await untilRows(1, "SELECT FROM pg_stat_progress_vacuum WHERE relid = 'slow'::regclass");
  await fillAndEmpty("waiting");
  const found = await findings("autovacuum_behind");
  assert.match(
    found.find(({ object }) => object === "public.waiting").detail,
    /Every worker is busy/,
  );
});

test("in a pile-up, what the login may do comes first", needs(PROGRAMS), async (t) => {
  const { postgres, run, untilRows, server } = await startMonitored(t);
  await run("CREATE TABLE orders (id int)");
  const holder = await connect(t, postgres.url);
  await holder.query("BEGIN; TABLE orders");
  const queued = [];
  for (const statement of ["ALTER TABLE orders ADD n int", "TABLE orders"]) {
    queued.push(sql(postgres.superuserUrl, statement));
    await untilRows(queued.length, WAITING);
  }
  const { verdict, pile_up, blocking_roots } = await server.json("get_activity");
  assert.deepEqual([blocking_roots[0].this_login_may, pile_up.this_login_may], [true, false]);
  assert.equal(verdict.match(/SELECT pg_(\w+)/)[1], "terminate_backend", verdict);
  await holder.query("COMMIT");
  await Promise.all(queued);
});
