// The package's command: stdio, HTTP, `check` and `init`.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { request } from "node:http";
import { delimiter, join } from "node:path";
import { test } from "node:test";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { unstable_readConfig } from "wrangler";
import { BUILD, PACKAGE_BIN, temporaryDirectory } from "../../scripts/lib/paths.mjs";
import { COMMAND, startCommand } from "./harness/command.mjs";
import { changeUrl, createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { clientOf, eventually, SERVER_NAME, toolName } from "./harness/server.mjs";

const setup = "CREATE TABLE birds (name text); INSERT INTO birds VALUES ('tūī')";
const ASLEEP =
  "SELECT count(*)::int FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
const PATIENT = { STATEMENT_TIMEOUT_MS: "600000" };

const untilAsleep = (database, count) =>
  eventually(async () => assert.deepEqual(await database.sql(ASLEEP), [{ count }]), 60_000);

for (const [mode, revision] of [
  ["legacy", "2025-11-25"],
  ["auto", "2026-07-28"],
]) {
  test(`the official client reads over stdio in ${revision}`, needs(POSTGRES), async (t) => {
    const { url } = await createDatabase(t, POSTGRES, { setup });
    const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
    await client.connect(
      new StdioClientTransport({ command: COMMAND, args: [url], stderr: "ignore" }),
    );
    t.after(() => client.close());
    assert.equal(client.getNegotiatedProtocolVersion(), revision);
    const result = await client.callTool({
      name: toolName("execute_sql"),
      arguments: { query: "TABLE birds" },
    });
    assert.match(result.content[0].text, /tūī/);
    for (const { uri } of (await client.listResources()).resources.slice(0, 1)) {
      assert.equal((await client.readResource({ uri })).contents[0].uri, uri);
    }
  });
}

test("calls run at once, and cancelling one rolls back that one", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES, { setup });
  const server = startCommand(t, ["--admin"], { DATABASE_URL: database.url, ...PATIENT });
  const doomed = server.start("DELETE FROM birds; SELECT pg_sleep(600)");
  server.start("SELECT pg_sleep(600)");
  await untilAsleep(database, 2);
  assert.deepEqual(await server.rows("SELECT 1 AS one"), [{ one: 1 }]);

  server.send({ method: "notifications/cancelled", params: { requestId: doomed } });
  await untilAsleep(database, 1);
  assert.deepEqual(await database.sql("TABLE birds"), [{ name: "tūī" }]);

  assert.equal(await server.finish(), 0);
  await eventually(() => assert.deepEqual(server.running(), []));
  await untilAsleep(database, 0);
  assert.deepEqual(
    server.output.map((line) => JSON.parse(line).id),
    [3],
  );
  assert.deepEqual(readdirSync(server.scratch), []);
  assert.ok(!server.log.join().includes(database.password));
});

test("with --http, a client that closes its connection rolls back", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES, { setup });
  const env = { PORT: "0", MCP_AUTH_TOKEN: database.password, ...PATIENT };
  const server = startCommand(t, [database.url, "--admin", "--http"], env);
  await eventually(() => assert.match(server.output.join(), /Ready/), 60_000);
  const call = request(server.output.join("\n").match(/^URL: (.+)/m)[1], {
    method: "POST",
    headers: { Authorization: `Bearer ${database.password}`, "Content-Type": "application/json" },
  });
  const query = "DELETE FROM birds; SELECT pg_sleep(600)";
  const params = { name: toolName("execute_sql"), arguments: { query } };
  call
    .on("error", () => {})
    .end(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params }));
  await untilAsleep(database, 1);
  call.destroy();
  await untilAsleep(database, 0);
  assert.deepEqual(await database.sql("TABLE birds"), [{ name: "tūī" }]);
});

test("a list goes on in numbered variables, without a gap", needs(POSTGRES), async (t) => {
  const { url, name } = await createDatabase(t, POSTGRES);
  const part = (name) => JSON.stringify([{ name, connection: "SHOP" }]);
  const whole = startCommand(t, [], { SHOP: url, DATABASES: part("a"), DATABASES_2: part("b") });
  assert.deepEqual(await whole.rows("SELECT user AS name", { database: "b" }), [{ name }]);
  const gapped = startCommand(t, [url, "--http"], { ACCESS_2: '[{"who": "token:ana"}]' });
  assert.equal(await gapped.closed, 2);
  assert.match(gapped.log.join(), /and ACCESS is not set/);
});

test("every line gets its answer, and stdout holds nothing else", needs(POSTGRES), async (t) => {
  const { url } = await createDatabase(t, POSTGRES);
  const server = startCommand(t, [url]);
  const ping = (id) => `{"jsonrpc":"2.0","id":${id},"method":"ping"}`;
  server.child.stdin.write(`\u{feff}${ping(0)}\r\n\r\n{oops\n${ping("12345678901234567890123")}\n`);
  server.send({ method: "notifications/initialized" });
  assert.deepEqual(await server.rows("SELECT length('a\u2028b') AS n"), [{ n: 3 }]);
  for (const [id, size] of [
    ["large", 700_000],
    ["huge", 9_000_000],
  ]) {
    server.send({ method: "ping", params: { padding: "x".repeat(size) }, id });
    assert.equal((await server.replyTo(id)).error.code, -32600);
  }
  server.child.stdin.write(ping('"unended"'));
  assert.equal(await server.finish(), 0);
  assert.equal(server.output.length, 7, server.output.join("\n"));
  assert.ok(server.output.every((line) => JSON.parse(line).jsonrpc === "2.0"));
  for (const part of ["12345678901234567890123", "-32700", "unended"])
    assert.ok(server.output.join().includes(part));
});

test("killed outright, it still leaves no process and no folder", needs(POSTGRES), async (t) => {
  const server = startCommand(t, [(await createDatabase(t, POSTGRES)).url]);
  await server.rows("SELECT 1");
  assert.ok(server.running().includes("workerd"));
  server.child.kill("SIGKILL");
  await eventually(() => assert.deepEqual(server.running(), []));
  assert.deepEqual(readdirSync(server.scratch), []);

  const demo = startCommand(t, ["--demo"]);
  await demo.rows("SELECT 1");
  assert.equal(readdirSync(demo.scratch).length, 1);
  process.kill(-demo.child.pid, "SIGKILL");
  await eventually(() => assert.deepEqual(readdirSync(demo.scratch), []));
});

test("several databases, of which one is down", needs(POSTGRES), async (t) => {
  const [shop, staging] = [await createDatabase(t, POSTGRES), await createDatabase(t, POSTGRES)];
  const broken = changeUrl(shop.url, { pathname: "gone" });
  const server = startCommand(t, [`shop=${shop.url}`, `staging=${staging.url}`, `old=${broken}`]);
  const query = "SELECT current_database() AS name";
  assert.deepEqual(await server.rows(query), [{ name: shop.name }]);
  assert.deepEqual(await server.rows(query, { database: "staging" }), [{ name: staging.name }]);
  await eventually(() =>
    assert.match(server.log.join("\n"), /^Database: old\..*"gone" does not exist/m),
  );
});

test("a privileged login is pointed to setup, and to the flag", needs(POSTGRES), async (t) => {
  const refused = startCommand(t, [POSTGRES]);
  assert.match(await refused.rows("SELECT 1"), /setup URL/);
  assert.match(refused.log.join("\n"), /setup URL.*--allow-privileged-login/s);
  const allowed = startCommand(t, [POSTGRES, "--allow-privileged-login"]);
  assert.deepEqual(await allowed.rows("SELECT 1 AS one"), [{ one: 1 }]);
});

test("--demo --http serves behind a token, and passes `check` but for its login", async (t) => {
  const server = startCommand(t, ["--demo", "--http"], { PORT: "0" });
  await eventually(() => assert.match(server.output.join(), /Ready/), 200_000);
  const [url, token] = ["URL", "Token"].map(
    (label) => server.output.join("\n").match(RegExp(`^${label}: (.+)`, "m"))[1],
  );
  assert.match(url, /^http:\/\/127\.0\.0\.1:/);
  assert.equal((await clientOf(url, "wrong").post({})).status, 401);
  assert.equal((await clientOf(url, token).post({}, { Origin: "https://claude.ai" })).status, 403);
  assert.deepEqual(await clientOf(url, token).rows("SELECT count(*) > 0 AS any FROM orders"), [
    { any: true },
  ]);

  const check = startCommand(t, ["check", url], { MCP_AUTH_TOKEN: token });
  assert.equal(await check.closed, 1);
  assert.match(check.output.join("\n"), /^FAIL +Login.*^ok +1,000 rows/ms);
});

test("init writes a project that wrangler accepts, and overwrites nothing", async (t) => {
  const cwd = join(temporaryDirectory("init"), "my server");
  assert.equal(await startCommand(t, ["init", cwd]).closed, 0);
  assert.ok(
    readFileSync(join(cwd, "build", "index_bg.wasm")).equals(
      readFileSync(join(BUILD, "index_bg.wasm")),
    ),
  );
  const env = { ...process.env, WRANGLER_SEND_METRICS: "false" };
  const said = execFileSync(join(PACKAGE_BIN, "wrangler"), ["deploy", "--dry-run", "--env="], {
    cwd,
    env,
  });
  assert.match(String(said), /env\.HYPERDRIVE/);

  const again = startCommand(t, ["init", cwd]);
  assert.equal(await again.closed, 1);
  assert.match(again.log.join(), /nothing was written/);
});

test("each project of init has its own names and ids, and the manual's scripts", async (t) => {
  const folders = ["shop", "shop", "Café & Staff!", "数据"].map((name) =>
    join(temporaryDirectory("init"), name),
  );
  const workers = [];
  for (const cwd of folders) {
    assert.equal(await startCommand(t, ["init", cwd]).closed, 0);
    const config = join(cwd, "wrangler.toml");
    workers.push(...["", "admin", "scoped"].map((env) => unstable_readConfig({ config, env })));
  }
  const names = workers.map(({ name }) => name);
  const ids = workers.map(({ ratelimits }) => ratelimits[0].namespace_id);
  assert.equal(new Set([...names, ...ids]).size, 24);
  assert.match(names.join(), /^shop-\w{6},.*,cafe-staff-\w{6}-admin,.*,mcp-\w{6}-scoped$/);
  assert.ok(workers.every(({ preview_urls }) => preview_urls === false));

  const installed = temporaryDirectory("bin");
  symlinkSync(COMMAND, join(installed, SERVER_NAME));
  const PATH = [installed, PACKAGE_BIN, process.env.PATH].join(delimiter);
  const env = { ...process.env, PATH, SCOPE_TOKEN_SECRET: "s".repeat(32) };
  const run = (...args) =>
    String(execFileSync("npm", ["run", "-s", ...args], { cwd: folders[0], env }));
  assert.match(run("wrangler", "--", "--version"), /\d+\.\d+/);
  assert.match(run("token", "--", "ana", "42"), /^ey[\w-]+\.[\w-]+\.[\w-]+\n$/);
  assert.match(readFileSync(join(folders[0], "sql", "scope.sql"), "utf8"), /agent_guard/);
});

test("a mistaken command line gets one line, which repeats none of it", async (t) => {
  for (const [args, expected] of [
    [[], /No database was given/],
    [["--dsn=postgres://me:hunter2@localhost/x"], /Unknown option/],
    [["mysql://me:hunter2@localhost/x"], /must look like/],
    [["postgres://me:hunter2@localhost/x", "postgres://me:hunter2@localhost/y"], /name each/],
    [["--demo", "postgres://me:hunter2@localhost/x"], /not both/],
  ]) {
    const { closed, log, output } = startCommand(t, args);
    assert.deepEqual([await closed, log.length, output], [2, 1, []]);
    assert.match(log[0], expected);
    assert.doesNotMatch(log[0], /hunter2/);
  }
  assert.match(String(execFileSync(COMMAND, ["--version"])), /^\d+\.\d+\.\d+\n$/);
  assert.match(String(execFileSync(COMMAND, ["--help"])), /--demo.*--http.*--admin/s);
});
