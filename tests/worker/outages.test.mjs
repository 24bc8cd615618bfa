// The database or the pool fails while a call is under way.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { startRelay } from "../../benches/lib/relay.mjs";
import {
  assertNoTrap,
  assertPristine,
  connect,
  NEEDS_POOLER,
  startPooler,
  startWithNotes,
  untilAsleep,
} from "./harness/pooled.mjs";
import { eventually, startServer } from "./harness/server.mjs";

const ONE = "SELECT 1 AS n";
const WRITES = { ALLOW_WRITES: "true" };
const SLOW_WRITE = "INSERT INTO notes VALUES (1); SELECT pg_sleep(60)";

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
      isArmed ||= type === "Q" && bytes.indexOf("COMMIT") === 5;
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
});
