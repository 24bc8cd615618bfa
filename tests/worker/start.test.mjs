// `npm start`, as a user runs it.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { createServer } from "node:net";
import { test } from "node:test";
import { listen, quietPort } from "../../scripts/lib/ports.mjs";
import { changeUrl, createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { newToken, signIn } from "./harness/oauth.mjs";
import { clientOf, eventually, SERVER_NAME } from "./harness/server.mjs";
import { npmStart } from "./harness/start.mjs";

const ENDLESS = "SELECT count(*) FROM (SELECT generate_series(1, 1000000000000)) n";

test("the demo", async (t) => {
  const demo = await npmStart(t, { STATEMENT_TIMEOUT_MS: "3000" });

  await t.test("prints a client config and admits to its login", () => {
    assert.match(demo.url, /^http:\/\/127\.0\.0\.1:\d+\/mcp$/, demo.output);
    assert.deepEqual(JSON.parse(demo.output.match(/^\{$[\s\S]+?^\}$/m)[0]).mcpServers, {
      [SERVER_NAME]: {
        type: "http",
        url: demo.url,
        headers: { Authorization: `Bearer ${demo.token}` },
      },
    });
    assert.match(demo.output, /ALLOW_PRIVILEGED_LOGIN=true/);
  });

  await t.test("prints a curl line that works", () => {
    const { result } = JSON.parse(execSync(demo.output.match(/^curl .+/m)[0]));
    assert.ok(!result.isError);
    assert.match(result.content[0].text, /postgres/);
  });

  await t.test("prints the address of the views' preview", async () => {
    const response = await fetch(demo.output.match(/^Preview of the views: (.+)/m)[1]);
    assert.match(await response.text(), /<title>preview/);
  });

  await t.test("has tables and refuses writes", async () => {
    const before = await demo.json("list_tables", { include_columns: false });
    assert.ok(before.table_count > 0);
    assert.match(await demo.failure("CREATE TABLE public.mine ()"), /ALLOW_WRITES/);
    assert.deepEqual(await demo.rows("SELECT to_regclass('public.mine') AS t"), [{ t: null }]);
  });

  await t.test("keeps concurrent calls apart", async () => {
    const calls = Array.from({ length: 30 }, async (_, n) => {
      if (n % 5 === 0) assert.match(await demo.failure("SELECT 1 / $1", [0]), /22012/);
      else assert.deepEqual(await demo.rows("SELECT $1::int AS n", [n]), [{ n }]);
    });
    await Promise.all(calls);
  });

  await t.test("survives a query that never ends", async () => {
    assert.match(await demo.failure(ENDLESS), /timeout/);
    assert.deepEqual(await demo.rows("SELECT 1 AS n"), [{ n: 1 }]);
  });

  await t.test("leaves nothing behind on Ctrl-C, even during such a query", async () => {
    const unanswered = assert.rejects(demo.call("execute_sql", { query: ENDLESS }));
    assert.ok(demo.running().some((name) => name.includes("workerd")));
    await demo.interrupt();
    await unanswered;
    await eventually(() => assert.deepEqual(demo.running(), []));
    assert.deepEqual(
      readdirSync(demo.scratch).filter((name) => name.startsWith("mcp-")),
      [],
    );
  });
});

test("--admin allows writes, with the token given", async (t) => {
  const demo = await npmStart(t, { MCP_AUTH_TOKEN: "it's-mine\n" }, ["--admin"]);
  assert.equal(demo.token, "it's-mine");
  assert.ok(JSON.parse(execSync(demo.output.match(/^curl .+/m)[0])).result);
  await demo.rows("CREATE TABLE public.mine AS SELECT 7 AS n");
  assert.deepEqual(await demo.rows("TABLE public.mine"), [{ n: 7 }]);
});

test("--scoped prints two tokens, each for its own tenant's rows", async (t) => {
  const demo = await npmStart(t, {}, ["--scoped"]);
  const [one, two] = [...demo.output.matchAll(/^Token of tenant \d: (.+)/gm)].map(([, token]) =>
    clientOf(demo.url, token),
  );
  const query = "SELECT array_agg(id ORDER BY id) AS ids FROM tickets";
  assert.deepEqual((await one.json("query_data", { query })).preview_rows, [{ ids: [1, 2, 3] }]);
  assert.deepEqual((await two.json("query_data", { query })).preview_rows, [{ ids: [4, 5] }]);
  assert.match((await two.call("get_schema")).text, /open or closed/);

  for (const params of [
    ["app.current_organization_id", "2", "TABLE agent_api.tickets"],
    ["role", "none", "TABLE desk.tickets"],
    ["role", "postgres", "TABLE desk.tickets"],
    ["Session_Authorization", "postgres", "TABLE desk.tickets"],
  ]) {
    const query =
      "SELECT set_config($1, $2, true), query_to_xml($3, true, true, '') FROM customers";
    assert.match((await one.call("query_data", { query, params })).text, /SQLSTATE: 42501/);
  }
});

test("DATABASE_URL is served, and its password is not printed", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES);
  const server = await npmStart(t, { DATABASE_URL: database.url });
  assert.deepEqual(await server.rows("SELECT current_user AS name"), [{ name: database.name }]);
  assert.ok(!server.output.includes(database.password));
});

test("DATABASES is served, with the demo as one of them", needs(POSTGRES), async (t) => {
  const mine = await createDatabase(t, POSTGRES);
  const DATABASES = JSON.stringify([
    { name: "demo", connection: "HYPERDRIVE" },
    { name: "mine", description: "My own.", connection: "MINE" },
    { name: "root", connection: "ROOT_URL" },
  ]);
  const server = await npmStart(t, { DATABASES, MINE: mine.url, ROOT_URL: POSTGRES });
  assert.match(server.output, /demo: a demo database.*\n +mine: the database in MINE.\n +My own./);
  assert.doesNotMatch(server.output, RegExp(`That call fails|${mine.password}`));

  const query = "SELECT current_user AS name";
  const { rows } = await server.json("execute_sql", { query, database: "mine" });
  assert.deepEqual(rows, [{ name: mine.name }]);
  assert.deepEqual(await server.rows("SELECT count(*) > 0 AS any FROM orders"), [{ any: true }]);
  // The demo must not turn the check of logins off for the others.
  const root = await server.call("execute_sql", { query, database: "root" });
  assert.match(root.text, /ALLOW_PRIVILEGED_LOGIN/);
});

test("--oauth signs people in, with their own logins", needs(POSTGRES), async (t) => {
  const mine = await createDatabase(t, POSTGRES);
  const ACCESS = JSON.stringify([{ who: ["token:ana"], connections: { default: "MINE" } }]);
  const env = { ACCESS, MINE: mine.url, MCP_TOKEN_ANA: newToken() };
  const server = await npmStart(t, env, ["--oauth", "--admin"]);
  assert.match(server.output, /Writes are ON.\nSign-in is on/);
  const { rows } = await signIn(t, server.url, env.MCP_TOKEN_ANA);
  assert.deepEqual(await rows("SELECT current_user AS name"), [{ name: mine.name }]);
});

test("a bad DATABASES is explained, and a URL in it is not printed", async (t) => {
  const url = "postgres://reader:Qz7Wk4@127.0.0.1:0/app";
  for (const [DATABASES, problem] of [
    [JSON.stringify([{ name: "a", connection: url }]), /not a URL/],
    [`[{name: "a", connection: "${url}"}]`, /is not JSON/],
  ]) {
    const server = await npmStart(t, { DATABASES });
    await eventually(() => assert.match(server.printed(), problem));
    assert.doesNotMatch(server.printed(), /Qz7Wk4/);
  }
});

test("a DATABASE_URL that does not work is explained at once", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES);
  const { output } = await npmStart(t, { DATABASE_URL: changeUrl(database.url, { password: "" }) });
  assert.match(output, /That call fails[\s\S]*password/);
});

test("an unescaped password is explained, and not printed", async (t) => {
  const DATABASE_URL = `postgres://reader:Qz7/Wk4#Jx9@127.0.0.1:${await quietPort()}/app`;
  const { output } = await npmStart(t, { DATABASE_URL });
  assert.match(output, /percent-encoding/);
  assert.doesNotMatch(output, /Qz7|Wk4|Jx9/i);
});

test("a busy PORT is named", async (t) => {
  const occupant = createServer();
  const port = await listen(occupant);
  t.after(() => occupant.close());
  const { output, exitCode } = await npmStart(t, { PORT: String(port) });
  assert.equal(exitCode, 1);
  assert.match(output, RegExp(`Port ${port} is in use`));
});
