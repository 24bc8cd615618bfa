// Jobs that the Durable Object carries on, with no client.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { startRelay } from "../../benches/lib/relay.mjs";
import { temporaryDirectory } from "../../scripts/lib/paths.mjs";
import { startCommand } from "./harness/command.mjs";
import { createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { newToken } from "./harness/oauth.mjs";
import { connect } from "./harness/pooled.mjs";
import { clientOf, eventually, startServer } from "./harness/server.mjs";

const setup = `CREATE TABLE t (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), n int NOT NULL DEFAULT 0);
  INSERT INTO t SELECT FROM generate_series(1, 600); ANALYZE t`;
const SLOW = { query: "UPDATE t SET n = n + 1 + length(pg_sleep(0.01)::text)", batch_size: 20 };
const WRITES = { ALLOW_WRITES: "true" };
const IMPATIENT = { ...WRITES, STATEMENT_TIMEOUT_MS: "1500" };
const BUILD = "CREATE INDEX CONCURRENTLY by_n ON t (n)";

async function tally(database) {
  const rows = await database.sql("SELECT n, count(*)::int FROM t GROUP BY 1 ORDER BY 1");
  return rows.map(({ n, count }) => `${n}:${count}`).join(" ");
}

const act = async (server, { id }, action) =>
  (await server.json("manage_jobs", { id, action })).jobs[0];

function until(server, job, state, action = "show") {
  return eventually(async () => {
    const now = await act(server, job, action);
    assert.equal(now.state, state, JSON.stringify(now));
    return now;
  }, 60_000);
}

/** A concurrent build waits for every older transaction that has written to its table. */
async function holdUpBuilds(t, database) {
  const other = await connect(t, database.url);
  await other.query("BEGIN; LOCK t IN ROW EXCLUSIVE MODE");
  return () => other.query("COMMIT");
}

const isBuilt = async (database) =>
  (await database.sql("SELECT FROM pg_index WHERE indexrelid = to_regclass('by_n') AND indisvalid"))
    .length === 1;

test("a job goes on through lost connections", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES, { setup });
  const server = await startServer(t, database.url, { vars: WRITES });
  const { job, notes } = await server.json("execute_sql", SLOW);
  assert.equal(job.state, "running");
  assert.ok(job.rows > 0 && job.seconds_left > 0, JSON.stringify(job));
  assert.match(notes.join(), /goes on by itself/);
  for (let cut = 0; cut < 3; cut++) {
    await sleep(600);
    await database.sql(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
      WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'`);
  }
  await eventually(async () => assert.equal(await tally(database), "1:600"), 60_000);
  assert.equal((await until(server, job, "done")).rows, 600);
  await eventually(() => assert.equal(server.events("background_call").at(-1).caller, "operator"));
});

test("a job stops when its caller loses the right to write", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES, { setup });
  const token = newToken();
  const server = await startServer(t, database.url, { vars: { ...WRITES, MCP_TOKEN_ANA: token } });
  const { job } = await clientOf(server.url, token).json("execute_sql", SLOW);
  const ACCESS = JSON.stringify([{ who: ["token:ana"], read_only: true }]);
  await server.worker.reload({ vars: { ...server.vars, ACCESS }, port: +new URL(server.url).port });
  await eventually(() => {
    const { caller, outcome, id } = server.events("background_call").at(-1);
    assert.deepEqual([caller, outcome, id], ["token:ana", "refused", job.id]);
  });
  const stopped = await tally(database);
  await sleep(1_000);
  assert.deepEqual([await tally(database), stopped.startsWith("0:")], [stopped, true]);

  await until(server, await act(server, job, "resume"), "done");
  assert.equal(await tally(database), "1:600");
});

test("the command goes on with a job after it was killed", needs(POSTGRES), async (t) => {
  const [database, other] = [
    await createDatabase(t, POSTGRES, { setup }),
    await createDatabase(t, POSTGRES, { setup }),
  ];
  const env = { XDG_STATE_HOME: temporaryDirectory("state") };
  const first = startCommand(t, [database.url, "--admin"], env);
  assert.match((await first.call("execute_sql", SLOW)).content[0].text, /is \*\*running/);
  process.kill(-first.child.pid, "SIGKILL");
  await first.closed;
  assert.match(await tally(database), /^0:/);

  for (const { url } of [other, database, database]) startCommand(t, [url, "--admin"], env);
  await eventually(async () => assert.equal(await tally(database), "1:600"), 60_000);
  assert.equal(await tally(other), "0:600");
});

for (const clock of [true, false]) {
  const where = clock ? "in the object" : "without the binding";
  test(`a long statement becomes a job ${where}`, needs(POSTGRES), async (t) => {
    const database = await createDatabase(t, POSTGRES, { setup });
    const server = await startServer(t, database.url, { vars: IMPATIENT, clock });
    const start = async (query) =>
      (await server.json("execute_sql", { query, transaction: false })).job;

    assert.equal(await start("VACUUM t"), undefined);
    const release = await holdUpBuilds(t, database);
    const cancelled = await start("CREATE INDEX CONCURRENTLY unwanted ON t (n)");
    assert.match(`${cancelled.phase} ${cancelled.message}`, /waiting for writers.*process ids \d+/);
    await act(server, cancelled, "cancel");
    await eventually(async () => assert.match((await act(server, cancelled)).message, /57014/));

    const [built, failing] = [await start(BUILD), "CREATE UNIQUE INDEX CONCURRENTLY ON t (n)"];
    await release();
    assert.match((await until(server, built, "done")).message, /CREATE INDEX/);
    assert.ok(await isBuilt(database));

    const releaseAgain = await holdUpBuilds(t, database);
    const failed = await start(failing);
    await releaseAgain();
    assert.match((await until(server, failed, "failed")).message, /23505/);
    await eventually(() => assert.equal(server.events("job_ended").length, 3));
  });

  test(
    `a migration is recorded though its runner is killed ${where}`,
    needs(POSTGRES),
    async (t) => {
      const database = await createDatabase(t, POSTGRES, { setup });
      const server = await startServer(t, database.url, { vars: IMPATIENT, clock });
      const release = await holdUpBuilds(t, database);
      const sql = `UPDATE t SET n = n + 1; ${BUILD}; UPDATE t SET n = n + 10`;
      const { job } = await server.json("apply_migration", { name: "m", sql, transaction: false });
      await server.worker.reload({ port: +new URL(server.url).port });
      await release();
      await until(server, job, "done", clock ? "show" : "resume");
      assert.deepEqual([await tally(database), await isBuilt(database)], ["11:600", true]);
      assert.equal((await server.json("list_migrations")).migrations[0].name, "m");
    },
  );
}

test("Postgres is asked how a statement went that nobody saw end", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES, { setup });
  const server = await startServer(t, database.url, { vars: IMPATIENT });
  const release = await holdUpBuilds(t, database);
  const block = "DO $$BEGIN COMMIT; PERFORM pg_sleep(5); END$$";
  const [built, unknown] = await Promise.all(
    [BUILD, block].map((query) => server.json("execute_sql", { query, transaction: false })),
  );
  await server.worker.reload({ port: +new URL(server.url).port });
  await release();
  assert.match((await until(server, built.job, "done")).message, /Postgres shows that it finished/);
  assert.match((await until(server, unknown.job, "failed")).message, /outcome is unknown/);
});

test("a build whose connection is cut is followed to its end", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES, { setup });
  const relay = await startRelay(database.url);
  t.after(() => relay.stop());
  const server = await startServer(t, relay.url, { vars: WRITES });
  let isSent = false;
  relay.next(({ from, bytes }) => {
    isSent ||= from === "client" && String(bytes).includes("/*mcp:run");
    return isSent && from === "server" ? "cut" : undefined;
  });
  const { command } = await server.json("execute_sql", { query: BUILD, transaction: false });
  assert.deepEqual([isSent, command, await isBuilt(database)], [true, "CREATE INDEX", true]);
});
