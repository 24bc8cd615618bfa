// The client goes away during a call. Local workerd reports a TCP reset, and not a plain close.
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
  startPooler,
  startWithNotes,
  untilAsleep,
  untilQuiet,
} from "./harness/pooled.mjs";
import { clientOf, eventually, toolName } from "./harness/server.mjs";

// Only a cancellation can end these within a test's patience.
const PATIENT = { STATEMENT_TIMEOUT_MS: "600000" };
const READ = `SELECT pg_sleep(600) FROM ${LITTER}`;
const WRITE = `INSERT INTO notes VALUES (1); ${READ}; INSERT INTO notes VALUES (2)`;
const WRITES = { ALLOW_WRITES: "true" };

/** With Miniflare's entry Worker in between, ours might not notice a hang-up. */
async function startBare(t, hyperdrive, vars, options) {
  const logs = [];
  const onLog = (line) => logs.push(line);
  const worker = await startBareWorker({
    hyperdrive,
    vars: { ...PATIENT, ...vars },
    onLog,
    ...options,
  });
  t.after(() => worker.stop());
  return {
    hangUp: worker.hangUp,
    /** Makes a call that will get no answer. */
    doomed: (tool, args) => assert.rejects(worker.call(toolName(tool), args), /socket|ECONNRESET/),
    async untilLogged(...outcomes) {
      await eventually(() => assert.equal(logs.length, outcomes.length));
      assertNoTrap(logs);
      assert.deepEqual(
        logs.map((line) => JSON.parse(line).outcome),
        outcomes,
      );
    },
    rows: clientOf(worker.url, worker.token).rows,
  };
}

describe("a hang-up", { ...NEEDS_POOLER, concurrency: 2 }, () => {
  for (const route of ["directly", "through a pooler"]) {
    test(`cancels a read or an uncommitted write, and leaves nothing, ${route}`, async (t) => {
      const postgres = await startWithNotes(t);
      const url = route === "directly" ? postgres.url : await startPooler(t, postgres.url, 1);
      const [direct, next] = [await connect(t, postgres.url), await connect(t, url)];
      for (const [vars, tool, args] of [
        [{ PG_PIPELINE: "false" }, "execute_sql", { query: READ }],
        [{ PG_PIPELINE: "true" }, "execute_sql", { query: READ }],
        [WRITES, "execute_sql", { query: WRITE }],
        [WRITES, "apply_migration", { name: "slow", sql: WRITE }],
      ]) {
        const worker = await startBare(t, url, vars);
        const call = worker.doomed(tool, args);
        await untilAsleep(postgres.url, 1);

        worker.hangUp();
        await call;
        await worker.untilLogged("cancelled");
        await untilQuiet(direct);
        await assertPristine(next);
        assert.deepEqual(await postgres.notes(), []);
        assert.deepEqual(await worker.rows("TABLE notes"), []);
      }
    });
  }

  test("once COMMIT is on its way lets it finish, and the log says so", async (t) => {
    const postgres = await startWithNotes(t);
    const relay = await startRelay(postgres.url);
    t.after(() => relay.stop());
    const worker = await startBare(t, relay.url, WRITES);
    const [committing, heard] = [Promise.withResolvers(), Promise.withResolvers()];
    relay.next(({ type, bytes }) => {
      if (type !== "Q" || bytes.indexOf("COMMIT") !== 5) return undefined;
      committing.resolve();
      return heard.promise;
    });
    const write = worker.doomed("execute_sql", { query: "INSERT INTO notes VALUES (1)" });
    await committing.promise;
    // Its cancellation shows that the Worker has heard of the hang-up.
    const witness = worker.doomed("execute_sql", { query: READ });
    await untilAsleep(postgres.url, 1);

    worker.hangUp();
    await Promise.all([write, witness]);
    await worker.untilLogged("cancelled");
    heard.resolve();
    await worker.untilLogged("cancelled", "ok");
    assert.deepEqual(await postgres.notes(), [{ id: 1 }]);
  });

  test("that the runtime does not report lets the call run to its end", async (t) => {
    const postgres = await startWithNotes(t);
    const holder = await connect(t, postgres.url);
    await holder.query("BEGIN; LOCK notes");
    const worker = await startBare(t, postgres.url, WRITES, { flags: ["disable_request_signal"] });
    const call = worker.doomed("execute_sql", {
      query: "SET LOCAL lock_timeout = 0; INSERT INTO notes VALUES (1)",
    });
    const blocked = "SELECT FROM pg_locks WHERE NOT granted";
    await eventually(async () => assert.equal((await sql(postgres.url, blocked)).length, 1));

    worker.hangUp();
    await call;
    await worker.rows("SELECT 1");
    await holder.query("ROLLBACK");
    await worker.untilLogged("ok", "ok");
    assert.deepEqual(await postgres.notes(), [{ id: 1 }]);
  });
});
