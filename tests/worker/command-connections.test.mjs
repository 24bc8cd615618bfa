// The command keeps its connections, so it must leave them as clean as a pooler's.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { startRelay } from "../../benches/lib/relay.mjs";
import { startCommand } from "./harness/command.mjs";
import { BACKENDS, changeUrl, createDatabase, needs, POSTGRES, sql } from "./harness/database.mjs";
import { newToken } from "./harness/oauth.mjs";
import { PROGRAMS } from "./harness/own-postgres.mjs";
import { connect, LITTER, startWithNotes, untilAsleep, untilQuiet } from "./harness/pooled.mjs";
import { eventually, SERVER_NAME, startServer } from "./harness/server.mjs";

const WITH_HYPOPG = BACKENDS["PostgreSQL 15"];
const PATIENT = { STATEMENT_TIMEOUT_MS: "600000" };
const BACKEND = "SELECT pg_backend_pid() AS pid";
const WORK_MEM = "SELECT current_setting('work_mem') AS work_mem";
const leftovers = (name) =>
  readFileSync(new URL(`../support/leftovers/${name}.sql`, import.meta.url), "utf8").trim();

async function openConnections(url) {
  const rows = await sql(
    url,
    "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name = $1",
    [SERVER_NAME],
  );
  return rows.map(({ pid }) => pid);
}

test("nothing outlasts a read, a write, a dry run or a failure", needs(WITH_HYPOPG), async (t) => {
  const database = await createDatabase(t, WITH_HYPOPG, { setup: leftovers("fixture") });
  await sql(
    changeUrl(WITH_HYPOPG, { pathname: database.name }),
    `CREATE SCHEMA "Add ons"; GRANT USAGE ON SCHEMA "Add ons" TO PUBLIC;
     CREATE EXTENSION hypopg SCHEMA "Add ons"`,
  );
  const direct = await connect(t, database.url);
  const reader = startCommand(t, [database.url], { SIGNING_SECRET: newToken() });
  const admin = startCommand(t, [database.url, "--admin"]);

  /** The next call gets the connection that was cleaned up last. */
  async function look(server) {
    await untilQuiet(direct);
    return (await server.rows(leftovers("look")))[0];
  }
  async function assertLeavesNothing(server, tool, args, fails) {
    await untilQuiet(direct);
    const result = await server.call(tool, args);
    if (fails !== undefined) assert.equal(result.isError ?? false, fails, result.content[0].text);
    const open = await openConnections(database.url);
    const { found, pid } = await look(server);
    assert.deepEqual([found, open.includes(pid)], ["", true], JSON.stringify(args));
  }

  for (const [number, query] of leftovers("litter").split("\n").entries()) {
    await assertLeavesNothing(reader, "execute_sql", { query });
    for (const [tool, args, fails = false] of [
      ["execute_sql", { query }],
      ["execute_sql", { query, transaction: false }],
      ["execute_sql", { query, dry_run: true }],
      ["execute_sql", { query: `${query}; SELECT 1 / 0` }, true],
      ["apply_migration", { name: `whole_${number}`, sql: query }],
      ["apply_migration", { name: `alone_${number}`, sql: query, transaction: false }],
    ]) {
      await assertLeavesNothing(admin, tool, args, fails);
    }
  }

  const [query, index] = ["SELECT * FROM log WHERE x = 5", "CREATE INDEX ON log (x)"];
  for (const [tool, args, fails = false] of [
    ["explain_query", { query, hypothetical_indexes: [index] }],
    ["explain_query", { query: "SELECT 1 / 0", hypothetical_indexes: [index] }, true],
    ["explain_query", { query, hypothetical_indexes: [index, "CREATE INDEX ON x (y)"] }, true],
    ["suggest_indexes", { queries: [query] }],
  ]) {
    await assertLeavesNothing(reader, tool, args, fails);
  }

  const link = await reader.call("export_query", { query: `SELECT ${LITTER}` });
  const download = await fetch(link.content[0].text.match(/http:\S+?(?=[\s)>]|$)/)[0]);
  assert.match(await download.text(), /77MB/);
  assert.equal((await look(reader)).found, "");
});

test("cancelling ends the query on a kept connection", needs(PROGRAMS), async (t) => {
  const postgres = await startWithNotes(t);
  const direct = await connect(t, postgres.url);
  const sleep = `SELECT pg_sleep(600) FROM ${LITTER}`;
  for (const [flags, query] of [
    [[], sleep],
    [["--admin"], `INSERT INTO notes VALUES (1); ${sleep}`],
  ]) {
    const server = startCommand(t, [postgres.url, ...flags], PATIENT);
    const pristine = await server.rows(WORK_MEM);
    await untilQuiet(direct);
    const requestId = server.start(query);
    await untilAsleep(postgres.url, 1);
    server.send({ method: "notifications/cancelled", params: { requestId } });
    await untilQuiet(direct);
    assert.deepEqual(await server.rows(WORK_MEM), pristine);
    assert.deepEqual(await postgres.notes(), []);
  }
});

test("a restart of Postgres costs no answer, and doubles no write", needs(PROGRAMS), async (t) => {
  const postgres = await startWithNotes(t);
  const server = startCommand(t, [postgres.url, "--admin"]);
  await server.rows(BACKEND);
  for (const [stop, query, rows] of [
    [postgres.stop, "SELECT 1 AS n", [{ n: 1 }]],
    [postgres.shutDown, "INSERT INTO notes VALUES (1) RETURNING id", [{ id: 1 }]],
  ]) {
    await stop();
    await postgres.start();
    assert.deepEqual(await server.rows(query), rows);
  }
  assert.deepEqual(await postgres.notes(), [{ id: 1 }]);
});

test("a connection that has gone silent is given up", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES, { setup: "CREATE TABLE notes (id int)" });
  const direct = await connect(t, database.url);
  const relay = await startRelay(database.url);
  t.after(() => relay.stop());
  // What the client sends may be lost, or may arrive and only its answer be lost.
  for (const side of ["client", "server"]) {
    let isSilent = false;
    relay.next(({ from }) => isSilent && from === side && "stall");
    const server = startCommand(t, [relay.url, "--admin"], PATIENT);
    await eventually(() => assert.match(server.log.join(), /Serving/), 60_000);
    await eventually(async () => {
      const cleaned = `SELECT FROM pg_stat_activity
        WHERE datname = current_database() AND state = 'idle' AND query LIKE '%COMMIT%'`;
      assert.equal((await direct.query(cleaned)).rowCount, 1);
    });
    isSilent = true;
    assert.deepEqual(await server.rows("INSERT INTO notes VALUES (1) RETURNING id"), [{ id: 1 }]);
    assert.deepEqual((await direct.query("DELETE FROM notes RETURNING id")).rows, [{ id: 1 }]);
    await server.finish();
    await eventually(async () => assert.deepEqual(await openConnections(database.url), []));
  }
});

test("idle connections are closed, and the next call opens one", needs(POSTGRES), async (t) => {
  const { url } = await createDatabase(t, POSTGRES);
  const server = startCommand(t, [url], { IDLE_CONNECTION_S: "1" });
  for (let round = 0; round < 2; round++) {
    assert.equal((await server.rows(BACKEND)).length, 1);
    await eventually(async () => assert.deepEqual(await openConnections(url), []));
  }
});

test("`npm start` keeps connections too, and a deployment none", needs(POSTGRES), async (t) => {
  for (const keepsConnections of [true, false]) {
    const { url } = await createDatabase(t, POSTGRES);
    const server = await startServer(t, url, { via: "direct", keepsConnections });
    const seen = new Set();
    for (let call = 0; call < 10; call++) seen.add((await server.rows(BACKEND))[0].pid);
    assert.equal(seen.size < 10, keepsConnections);
  }
});
