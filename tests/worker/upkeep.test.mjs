// The findings that need a server at work, from the built Worker. tests/core/advisors/ holds each to Postgres.
import assert from "node:assert/strict";
import { test } from "node:test";
import { needs, sql } from "./harness/database.mjs";
import { PROGRAMS, startPostgresWithReader } from "./harness/own-postgres.mjs";
import { connect } from "./harness/pooled.mjs";
import { eventually, startServer } from "./harness/server.mjs";

const FLUSH = "SELECT pg_stat_force_next_flush()";

test("upkeep", needs(PROGRAMS), async (t) => {
  const postgres = await startPostgresWithReader(t, {
    settings: { autovacuum_naptime: "1h", min_wal_size: "2MB", max_wal_size: "4MB" },
    initdbOptions: ["--wal-segsize=1"],
  });
  const owner = await connect(t, postgres.superuserUrl);
  async function run(...statements) {
    for (const statement of statements) await owner.query(statement);
  }
  await run("GRANT pg_read_all_data, pg_read_all_stats TO reader");
  const server = await startServer(t, postgres.url);
  const findings = async (check) => (await server.json("get_advisors", { check })).findings;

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
    const untilWaiting = (count) =>
      eventually(async () =>
        assert.equal((await owner.query("SELECT FROM pg_locks WHERE NOT granted")).rowCount, count),
      );
    const alter = assert.rejects(
      sql(postgres.superuserUrl, "ALTER TABLE notes ADD n int"),
      /cancel/,
    );
    await untilWaiting(1);
    const readers = Array.from({ length: 25 }, (_, id) =>
      sql(postgres.superuserUrl, `SELECT FROM notes WHERE id = ${id}`),
    );
    await untilWaiting(26);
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
