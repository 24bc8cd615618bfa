// Hyperdrive answers a login itself, so its failure to reach the database can come as the answer
// to the first statement.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { test } from "node:test";
import { startRelay } from "../../benches/lib/relay.mjs";
import { clientMessages, frame } from "../../scripts/databases/pglite/wire.mjs";
import { LOOPBACK, listen } from "../../scripts/lib/ports.mjs";
import { createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { eventually, startServer } from "./harness/server.mjs";

const ADVICE = {
  "28P01": /Check the user and password in the Hyperdrive configuration/,
  53300: /no free connection/,
  58000: /running and reachable.*Hyperdrive configuration/,
  "08006": /running and reachable.*Hyperdrive configuration/,
};
const ASK_FOR_PASSWORD = frame("R", "\0\0\0\x03");
const LET_IN = frame("R", "\0\0\0\0");
const READY = frame("Z", "I");

/** Takes any password, and answers each statement with `failure` as it is at the time. */
async function startPoolerWithoutOrigin(t, failure) {
  const pooler = createServer(async (socket) => {
    const { severity, code } = failure;
    const error = frame("E", `S${severity}\0V${severity}\0C${code}\0Mthe origin failed\0\0`);
    socket.on("error", () => {});
    try {
      for await (const { type } of clientMessages(socket)) {
        if (type === "") socket.write(ASK_FOR_PASSWORD);
        else if (type === "p") socket.write(Buffer.concat([LET_IN, READY]));
        else if (socket.writableEnded || !"QS".includes(type)) continue;
        else if (severity === "FATAL") socket.end(error);
        else socket.write(Buffer.concat([error, READY]));
      }
    } catch {
      // A reset ends the connection as a close does.
    }
  });
  t.after(() => pooler.close());
  return `postgres://app:secret@${LOOPBACK}:${await listen(pooler)}/app`;
}

const lastOutcome = (server, calls) =>
  eventually(() => {
    assert.equal(server.logs.length, calls);
    return JSON.parse(server.logs.at(-1)).outcome;
  });

for (const vars of [{ PG_PIPELINE: "false" }, { PG_PIPELINE: "true" }, { ALLOW_WRITES: "true" }]) {
  test(`it is a connection failure, with ${JSON.stringify(vars)}`, async (t) => {
    const failure = {};
    const server = await startServer(t, await startPoolerWithoutOrigin(t, failure), { vars });
    let calls = 0;
    for (const severity of ["ERROR", "FATAL"]) {
      for (const [code, advice] of Object.entries(ADVICE)) {
        Object.assign(failure, { severity, code });
        for (const [tool, args] of [["execute_sql", { query: "SELECT 1" }], ["list_tables"]]) {
          const { isError, text } = await server.call(tool, args);
          assert.ok(isError, text);
          assert.match(text, RegExp(`Could not connect.*the origin failed.*${code}`, "s"));
          assert.match(text, advice);
          assert.equal(await lastOutcome(server, ++calls), "connection_failed", text);
        }
      }
    }
  });
}

test("the same code from the caller's own SQL is not", needs(POSTGRES), async (t) => {
  const setup = `CREATE FUNCTION fail() RETURNS int LANGUAGE plpgsql
                 AS 'BEGIN RAISE SQLSTATE ''53300''; END'`;
  const database = await createDatabase(t, POSTGRES, { setup });
  const server = await startServer(t, database.url, { vars: { PG_PIPELINE: "true" } });
  assert.doesNotMatch(await server.failure("SELECT fail()"), /Could not connect/);
  assert.equal(await lastOutcome(server, 1), "sql_error");
});

test(
  "a pooler's 58000 in the middle of a call is a lost connection",
  needs(POSTGRES),
  async (t) => {
    const relay = await startRelay((await createDatabase(t, POSTGRES)).url);
    t.after(() => relay.stop());
    for (const vars of [{ PG_PIPELINE: "true" }, { ALLOW_WRITES: "true" }]) {
      const server = await startServer(t, relay.url, { vars });
      // Postgres's error is made to look like a pooler's, which names no routine.
      const link = relay.next(({ from, type, bytes }) => {
        if (from !== "server" || type !== "E") return;
        bytes.write("58000", bytes.indexOf("22012"));
        bytes.write("\0x", bytes.lastIndexOf("\0R"));
      });
      assert.match(await server.failure("SELECT 1 / 0"), /ended the connection.*Try again/s);
      assert.equal(await lastOutcome(server, 1), "connection_lost");
      await link;
    }
  },
);

test("advisory locks are named only inside a block", needs(POSTGRES), async (t) => {
  const relay = await startRelay((await createDatabase(t, POSTGRES)).url);
  t.after(() => relay.stop());
  const server = await startServer(t, relay.url, { vars: { ALLOW_WRITES: "true" } });
  for (const [tool, args] of [["execute_sql", { query: "SELECT 1" }], ["list_tables"]]) {
    const arriving = relay.next(() => false);
    await server.call(tool, args);
    const link = await arriving;
    await link.closed;
    const sent = link.messages.filter(({ from }) => from === "client").map(({ bytes }) => bytes);
    assert.match(sent.join(), /advisory/);
    assert.doesNotMatch(sent.join().replace(/DO \$\$.*?\$\$/gs, ""), /advisory/);
  }
});

test("a read is as many statements as the manual says", needs(POSTGRES), async (t) => {
  const relay = await startRelay((await createDatabase(t, POSTGRES)).url);
  t.after(() => relay.stop());
  const arriving = relay.next(() => false);
  await (await startServer(t, relay.url)).call("execute_sql", { query: "SELECT 1" });
  const link = await arriving;
  await link.closed;
  const count = link.messages.filter(({ from, type }) => from === "server" && type === "C").length;
  const manual = readFileSync(new URL("../../docs/deploying.md", import.meta.url), "utf8");
  assert.equal(count, Number(manual.match(/One read is (\d+) statements/)[1]));
});
