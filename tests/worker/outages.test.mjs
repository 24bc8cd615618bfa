// The database, the pool or the client fails while a call is under way.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { startRelay } from "../../benches/lib/relay.mjs";
import { startBareWorker } from "../../benches/lib/workerd.mjs";
import { sql } from "./harness/database.mjs";
import {
  assertNoTrap,
  assertPristine,
  connect,
  LITTER,
  NEEDS_POOLER,
  startOwnedPostgres,
  startPooler,
  untilQuiet,
} from "./harness/pooled.mjs";
import { clientOf, eventually, startServer, toolName } from "./harness/server.mjs";

const ONE = "SELECT 1 AS n";
const WRITES = { ALLOW_WRITES: "true" };
const SLOW_WRITE = "INSERT INTO notes VALUES (1); SELECT pg_sleep(60)";

async function startWithNotes(t, settings) {
  const postgres = await startOwnedPostgres(t, settings);
  await sql(postgres.url, "CREATE TABLE notes (id int)");
  return { ...postgres, notes: () => sql(postgres.url, "TABLE notes") };
}

function untilAsleep(url, count) {
  const sleepers = "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
  return eventually(async () => assert.equal((await sql(url, sleepers)).length, count));
}

describe("outages", { ...NEEDS_POOLER, concurrency: 3 }, () => {
  for (const route of ["directly", "through a pooler"]) {
    test(`Postgres restarts under a read and a write, ${route}`, async (t) => {
      const postgres = await startWithNotes(t);
      const url = route === "directly" ? postgres.url : await startPooler(t, postgres.url, 2);
      const reader = await startServer(t, url);
      const writer = await startServer(t, url, { vars: WRITES });
      const calls = [reader.failure("SELECT pg_sleep(60)"), writer.failure(SLOW_WRITE)];
      await untilAsleep(postgres.url, 2);

      await postgres.stop();
      for (const text of await Promise.all(calls)) {
        assert.match(text, /connection.*Nothing was committed/s);
      }
      await postgres.start();
      assert.deepEqual(await postgres.notes(), []);
      for (const server of [reader, writer]) {
        assert.deepEqual(await server.rows(ONE), [{ n: 1 }]);
        assertNoTrap(server.logs);
      }
    });
  }

  test("a pooler that loses the answer to COMMIT leaves the outcome unknown", async (t) => {
    const postgres = await startWithNotes(t);
    const relay = await startRelay(postgres.url);
    t.after(() => relay.stop());
    let isArmed = false;
    const url = await startPooler(t, relay.url, 1);
    const server = await startServer(t, url, { vars: WRITES });
    relay.next(({ type, bytes }) => {
      isArmed ||= type === "Q" && bytes.includes("COMMIT;");
      return isArmed && type === "C" && "cut";
    });

    const text = await server.failure("INSERT INTO notes VALUES (1)");
    assert.match(text, /outcome of this write is unknown/);
    assert.doesNotMatch(text, /rolled back|Nothing was committed/);
    assert.deepEqual(await server.rows("TABLE notes"), [{ id: 1 }]);
    assert.deepEqual(await postgres.notes(), [{ id: 1 }]);
  });

  test("Postgres has no free connection", async (t) => {
    const settings = { max_connections: "5", superuser_reserved_connections: "0" };
    const postgres = await startWithNotes(t, settings);
    const server = await startServer(t, postgres.url);
    const held = [];
    while (held.length < 5) held.push(await eventually(() => connect(t, postgres.url)));

    assert.match(await server.failure(ONE), /53300.*no free connection/s);
    await held[0].end();
    assert.deepEqual(await server.rows(ONE), [{ n: 1 }]);
  });

  test("the pool has no free connection, and a write that gave up never runs", async (t) => {
    const postgres = await startWithNotes(t);
    const url = await startPooler(t, postgres.url, 1);
    const server = await startServer(t, url, { vars: { ...WRITES, STATEMENT_TIMEOUT_MS: "1000" } });
    const holder = await connect(t, url);
    await holder.query("BEGIN");

    const text = await server.failure("INSERT INTO notes VALUES (1)");
    assert.match(text, /did not answer within 3000 ms.*Nothing was committed/s);
    await holder.query("ROLLBACK");
    assert.deepEqual(await server.rows(ONE), [{ n: 1 }]);
    await assertPristine(holder);
    assert.deepEqual(await postgres.notes(), []);
  });

  test("a call whose client hangs up runs to its end, and leaves nothing", async (t) => {
    const postgres = await startWithNotes(t);
    const hyperdrive = await startPooler(t, postgres.url, 1);
    const [direct, pooled] = [await connect(t, postgres.url), await connect(t, hyperdrive)];
    const read = `SELECT pg_sleep(2) FROM ${LITTER}`;
    const write = `INSERT INTO notes VALUES (1); ${read}; INSERT INTO notes VALUES (2)`;
    for (const [vars, query, notes] of [
      [{ PG_PIPELINE: "false" }, read, []],
      [{ PG_PIPELINE: "true" }, read, []],
      [WRITES, write, [{ id: 1 }, { id: 2 }]],
    ]) {
      const logs = [];
      // With Miniflare's entry Worker in between, ours might not notice.
      const worker = await startBareWorker({ hyperdrive, vars, onLog: (line) => logs.push(line) });
      t.after(() => worker.stop());
      const call = worker.call(toolName("execute_sql"), { query });
      await untilAsleep(postgres.url, 1);

      worker.hangUp();
      await assert.rejects(call);
      // A call that the runtime abandons logs nothing, and never frees its memory.
      await eventually(() => assert.match(logs.join(), /"outcome":"ok"/));
      await untilQuiet(direct);
      await assertPristine(pooled);
      assert.deepEqual(await postgres.notes(), notes);
      assert.deepEqual(await clientOf(worker.url, worker.token).rows(ONE), [{ n: 1 }]);
      assertNoTrap(logs);
    }
  });
});
