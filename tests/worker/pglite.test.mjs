// The front that lets many clients share PGlite's one session.
import assert from "node:assert/strict";
import { connect } from "node:net";
import { after, test } from "node:test";
import pg from "pg";
import { startPGlite } from "../../scripts/databases/pglite/server.mjs";
import {
  clientMessages,
  frame,
  query,
  SYNC,
  startup,
} from "../../scripts/databases/pglite/wire.mjs";
import { changeUrl, sql } from "./harness/database.mjs";

const limits = { statementTimeoutMs: 60_000 };
const { url, stop } = await startPGlite(limits);
after(stop);
await sql(url, "CREATE TABLE kept AS SELECT 1 AS n");

const assertIntact = async () => assert.deepEqual(await sql(url, "TABLE kept"), [{ n: 1 }]);

const extended = (text) => [
  frame("P", `\0${text}\0\0\0`),
  frame("B", "\0".repeat(8)),
  frame("E", "\0".repeat(5)),
];

/** Sends the messages in one write, and hangs up once the reply's types match `until`. */
async function flight(messages, until) {
  const socket = connect(Number(new URL(url).port), "127.0.0.1");
  socket.write(Buffer.concat([startup(), ...messages]));
  let types = "";
  for await (const { type } of clientMessages(socket)) {
    if (type !== "S") types += type;
    if (until.test(types)) break;
  }
  return types.replace(/^RKZ/, "");
}

test("an error in a pipeline skips to Sync, with one ReadyForQuery", async () => {
  const pipeline = ["BEGIN", "SELECT 1 / 0", "DELETE FROM kept"].flatMap(extended);
  assert.equal(await flight([...pipeline, SYNC, query("ROLLBACK")], /CZ$/), "12C1EZCZ");
  await assertIntact();
});

for (const [moment, messages, until] of [
  ["in a transaction", [query("BEGIN; DELETE FROM kept")], /CCZ/],
  ["before Sync", extended("DELETE FROM kept"), /12C/],
  ["after an error, before Sync", ["BEGIN", "DELETE FROM kept", "?"].flatMap(extended), /E/],
  ["in a result", [query("BEGIN; DELETE FROM kept; SELECT generate_series(1, 300000)")], /D/],
]) {
  test(`hanging up ${moment} rolls back`, async () => {
    await flight(messages, until);
    await assertIntact();
  });
}

test("an idle client blocks nobody, and its settings reach nobody", async (t) => {
  const idle = new pg.Client(url);
  await idle.connect();
  t.after(() => idle.end());
  await idle.query("SET work_mem = '77MB'");
  assert.notDeepEqual(await sql(url, "SHOW work_mem"), [{ work_mem: "77MB" }]);
});

test("a client has the rights of the role that it names", async () => {
  await sql(url, "CREATE ROLE guest LOGIN");
  await assert.rejects(sql(changeUrl(url, { username: "guest" }), "TABLE kept"), { code: "42501" });
  await assert.rejects(sql(changeUrl(url, { username: "absent" }), "TABLE kept"), {
    code: "28000",
  });
  await assertIntact();
});

test("a runaway statement is stopped, and committed data stays", async () => {
  limits.statementTimeoutMs = 500;
  const runaway = "DELETE FROM kept; DO 'BEGIN LOOP END LOOP; END'";
  await assert.rejects(sql(url, runaway), { code: "57014" });
  limits.statementTimeoutMs = 60_000;
  await assertIntact();
});

// PGlite cannot wait for more input in the middle of a statement.
test("the backend comes back after a crash", async () => {
  await assert.rejects(sql(url, "COPY kept FROM STDIN"));
  await assertIntact();
});
