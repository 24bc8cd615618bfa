// Reaching the database, and failing to.
import assert from "node:assert/strict";
import { createServer } from "node:net";
import { test } from "node:test";
import { listen } from "../../scripts/lib/ports.mjs";
import { changeUrl, createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { PROGRAMS, startPostgresWithReader } from "./harness/own-postgres.mjs";
import { eventually, startServer, toolName } from "./harness/server.mjs";

const ONE = "SELECT 1 AS n";

test("the binding wins over DATABASE_URL", needs(POSTGRES), async (t) => {
  const [bound, other] = [await createDatabase(t, POSTGRES), await createDatabase(t, POSTGRES)];
  const server = await startServer(t, bound.url, { vars: { DATABASE_URL: other.url } });
  assert.deepEqual(await server.rows("SELECT current_database() AS name"), [{ name: bound.name }]);
});

test("a password with URL characters", needs(POSTGRES), async (t) => {
  const password = "Qz7@Wk4/Jx9#Vb2%";
  const database = await createDatabase(t, POSTGRES, { password });
  for (const via of ["hyperdrive", "direct"]) {
    await t.test(`connects when escaped, ${via}`, async (t) => {
      const server = await startServer(t, database.url, { via });
      assert.deepEqual(await server.rows(ONE), [{ n: 1 }]);
    });
  }

  await t.test("connects or is explained when pasted as it is", async (t) => {
    const pasted = database.url.replace(encodeURIComponent(password), () => password);
    const server = await startServer(t, pasted, { via: "direct" });
    const params = { name: toolName("execute_sql"), arguments: { query: "SELECT 40 + 2 AS n" } };
    const response = await server.post({ jsonrpc: "2.0", id: 1, method: "tools/call", params });
    const reply = await response.text();
    await eventually(() => assert.notEqual(server.logs.length, 0));
    const everything = [reply, ...server.logs].join("\n");
    assert.match(everything, /\| ?42\b|escap|encod/i);
    assert.doesNotMatch(everything, /Qz7|Wk4|Jx9|Vb2/i);
  });
});

test("a wrong password is named as the cause and not repeated", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES);
  const url = changeUrl(database.url, { password: "not-the-one" });
  const server = await startServer(t, url, { via: "direct" });
  const text = await server.failure(ONE);
  assert.match(text, /28P01/);
  await eventually(() => assert.notEqual(server.logs.length, 0));
  assert.doesNotMatch([text, ...server.logs].join("\n"), /not-the-one/);
});

test("a superuser login is refused unless it is allowed", needs(POSTGRES), async (t) => {
  const guarded = await startServer(t, POSTGRES);
  assert.match(await guarded.failure(ONE), /ALLOW_PRIVILEGED_LOGIN/);
  const allowed = await startServer(t, POSTGRES, { vars: { ALLOW_PRIVILEGED_LOGIN: "true" } });
  assert.deepEqual(await allowed.rows(ONE), [{ n: 1 }]);
});

for (const via of ["hyperdrive", "direct"]) {
  test(`a database restart, ${via}`, needs(PROGRAMS), async (t) => {
    const postgres = await startPostgresWithReader(t);
    const server = await startServer(t, postgres.url, { via });
    assert.deepEqual(await server.rows(ONE), [{ n: 1 }]);

    await postgres.stop();
    const text = await server.failure(ONE);
    assert.match(text, /connect/i);
    assert.doesNotMatch(text, /timed out|within \d/i);

    await postgres.start();
    assert.deepEqual(await server.rows(ONE), [{ n: 1 }]);
  });
}

test("a slow statement is stopped, and the next call works", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES);
  const server = await startServer(t, database.url, { vars: { STATEMENT_TIMEOUT_MS: "1000" } });
  assert.match(await server.failure("SELECT pg_sleep(600)"), /57014/);
  assert.deepEqual(await server.rows(ONE), [{ n: 1 }]);
});

test("a server that never answers meets the connect deadline", async (t) => {
  const silent = createServer((socket) => socket.on("error", () => {}).resume());
  const url = `postgres://reader:secret@127.0.0.1:${await listen(silent)}/app?sslmode=disable`;
  const server = await startServer(t, url, { via: "direct" });
  t.after(() => silent.close());
  assert.match(await server.failure(ONE), /timed out|within \d/i);
});
