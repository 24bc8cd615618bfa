// Callers with different logins, in one isolate.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { parse } from "smol-toml";
import { ROOT } from "../../scripts/lib/paths.mjs";
import { scopeScript } from "../../scripts/local/scoped.mjs";
import { changeUrl, createDatabase, needs, POSTGRES, sql } from "./harness/database.mjs";
import { startIssuer } from "./harness/issuer.mjs";
import { newToken, signIn } from "./harness/oauth.mjs";
import { startPostgresWithOwner } from "./harness/own-postgres.mjs";
import { assertNoTrap, NEEDS_POOLER } from "./harness/pooled.mjs";
import { assertThrottled, RATE_LIMIT } from "./harness/rate-limit.mjs";
import { clientOf, eventually, startServer, toolName } from "./harness/server.mjs";

const CALLS = 2000;
const AT_ONCE = 60;

/** The first block in `language` after `heading`. */
function example(page, heading, language) {
  const [, rest] = readFileSync(join(ROOT, "docs", page), "utf8").split(heading);
  return rest.match(RegExp(`\`\`\`${language}\n([^]*?)\`\`\``))[1];
}

const loginOf = (postgres, username, password) => changeUrl(postgres.url, { username, password });

async function asSuperuser(postgres, text) {
  return sql(changeUrl(postgres.url, { username: "postgres" }), text);
}

test("the manual's recipe hides a column and rows", NEEDS_POOLER, async (t) => {
  const postgres = await startPostgresWithOwner(t);
  await sql(
    postgres.url,
    `CREATE TABLE customers (id int, name text, region text, address text);
     INSERT INTO customers VALUES (1, 'Ada', 'north', '1 Fell Road'), (2, 'Bo', 'south', '2 Bay Lane')`,
  );
  const heading = "### Hiding columns and rows";
  await asSuperuser(postgres, example("team.md", heading, "sql").replace("choose one", "chosen"));
  const { hyperdrive, vars } = JSON.parse(
    JSON.stringify(parse(example("team.md", heading, "toml"))),
  );
  const token = newToken();
  const server = await startServer(t, postgres.url, {
    hyperdrives: { [hyperdrive[0].binding]: loginOf(postgres, "mcp_support", "chosen") },
    vars: { ...vars, MCP_TOKEN_ANA: token, AUDIT_SQL: true },
  });
  const ana = clientOf(server.url, token);

  const { text } = await ana.call("execute_sql", { query: "SELECT name FROM customers" });
  assert.match(text, /Ada[\s\S]*(policy|security)/);
  assert.doesNotMatch(text, /Bo\b/);
  assert.match(await ana.failure("SELECT * FROM customers"), /id, name, region/);
  for (const [tool, args] of [["list_tables"], ["describe_table", { table: "customers" }]]) {
    const { text } = await ana.call(tool, args);
    assert.match(text, /region/);
    assert.doesNotMatch(text, /address/);
  }
  assert.equal((await server.rows("SELECT address FROM customers")).length, 2);

  await eventually(() => {
    const line = server.logs.find((line) => line.includes("SELECT name FROM customers"));
    assert.equal(JSON.parse(line).caller, "token:ana");
  });
});

test("a caller who is held to saved tools sends no SQL", NEEDS_POOLER, async (t) => {
  const postgres = await startPostgresWithOwner(t);
  await asSuperuser(
    postgres,
    `CREATE ROLE mcp_reader LOGIN PASSWORD 'chosen';
     CREATE TABLE orders AS
     SELECT 9007199254740993 AS id, 7::bigint AS customer_id, now() - interval '2 days' AS placed_at;
     GRANT SELECT ON orders TO mcp_reader;
     ${example("saved-tools.md", "# Saved tools", "sql")}`,
  );
  const token = newToken();
  const ACCESS = [{ who: ["token:ana"], tool_groups: ["saved"] }];
  const server = await startServer(t, loginOf(postgres, "mcp_reader", "chosen"), {
    vars: { SAVED_TOOLS_SCHEMA: "saved", ACCESS, MCP_TOKEN_ANA: token },
  });
  const ana = clientOf(server.url, token);

  const { tools } = await ana.rpc("tools/list");
  assert.deepEqual(
    tools.map(({ name, inputSchema }) => [name, inputSchema.required]),
    [[toolName("recent_orders"), ["customer"]]],
  );
  assert.match((await ana.call("recent_orders", { customer: 7 })).text, /9007199254740993/);
  assert.deepEqual((await ana.json("recent_orders", { customer: 7, days: 1 })).rows, []);
  const params = { name: toolName("execute_sql"), arguments: { query: "SELECT 1" } };
  const refused = await ana.post({ jsonrpc: "2.0", id: 1, method: "tools/call", params });
  assert.equal((await refused.json()).error.code, -32602);
});

test("new and dropped functions show without a restart", needs(POSTGRES), async (t) => {
  const create = (name) => `CREATE FUNCTION saved.${name}() RETURNS int STABLE RETURN 1`;
  const setup = `CREATE SCHEMA saved; ${create("older")}`;
  const database = await createDatabase(t, POSTGRES, { setup });
  const vars = { SAVED_TOOLS_SCHEMA: "saved", TOOL_GROUPS: "saved" };
  const server = await startServer(t, database.url, { vars });
  const listed = async () => (await server.rpc("tools/list")).tools.map(({ name }) => name);
  assert.deepEqual(await listed(), [toolName("older")]);
  await database.sql(`DROP FUNCTION saved.older; ${create("newer")}`);
  await eventually(async () => assert.deepEqual(await listed(), [toolName("newer")]), 60_000);
  assert.deepEqual((await server.json("newer")).rows, [{ newer: 1 }]);
});

test("the rate limit is each caller's own", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES);
  const vars = { MCP_TOKEN_ANA: newToken(), MCP_TOKEN_BEN: newToken() };
  const { url } = await startServer(t, database.url, { vars, ...RATE_LIMIT });
  const params = { name: toolName("execute_sql"), arguments: { query: "SELECT 1" } };
  const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params };
  const [ana, ben] = Object.values(vars).map((token) => clientOf(url, token));
  await assertThrottled(() => ana, ben, call);
});

test("a read-only rule holds on a deployment with writes", NEEDS_POOLER, async (t) => {
  const postgres = await startPostgresWithOwner(t);
  await sql(
    postgres.url,
    `CREATE TABLE notes (id int);
     CREATE SCHEMA saved;
     CREATE FUNCTION saved.add_note(id int) RETURNS int VOLATILE LANGUAGE sql
       AS 'INSERT INTO public.notes VALUES ($1) RETURNING $1';
     CREATE FUNCTION saved.unnamed(int) RETURNS int STABLE LANGUAGE sql AS 'SELECT $1'`,
  );
  const token = newToken();
  const ACCESS = [{ who: ["token:ana"], read_only: true }];
  const server = await startServer(t, postgres.url, {
    vars: { ALLOW_WRITES: "true", SAVED_TOOLS_SCHEMA: "saved", ACCESS, MCP_TOKEN_ANA: token },
  });
  const ana = clientOf(server.url, token);

  const { tools } = await ana.rpc("tools/list");
  assert.deepEqual(
    tools.filter(({ annotations }) => !annotations.readOnlyHint),
    [],
  );
  await ana.failure("INSERT INTO notes VALUES (1)");
  await ana.failure("SELECT saved.add_note(2)");
  const params = { name: toolName("add_note"), arguments: { id: 3 } };
  const batch = await ana.post([{ jsonrpc: "2.0", id: 1, method: "tools/call", params }]);
  assert.equal((await batch.json())[0].error.code, -32602);
  await server.json("add_note", { id: 4 });
  assert.deepEqual(await sql(postgres.url, "TABLE notes"), [{ id: 4 }]);

  const { text } = await server.call("get_advisors");
  for (const finding of [/saved\.unnamed/, /PUBLIC/, /read.?only/]) assert.match(text, finding);
});

test("an issuer's token can name the tenant", NEEDS_POOLER, async (t) => {
  const postgres = await startPostgresWithOwner(t);
  const issuer = await startIssuer(t, { alg: "EdDSA" });
  const key = newToken();
  await asSuperuser(postgres, "CREATE ROLE mcp LOGIN PASSWORD 'chosen'");
  await asSuperuser(postgres, scopeScript({ login: "mcp", key, schema: "api", reader: "reader" }));
  await asSuperuser(
    postgres,
    `CREATE TABLE tickets AS SELECT id, id % 2 + 1 AS org FROM generate_series(1, 3) id;
     CREATE VIEW api.tickets WITH (security_barrier) AS
     SELECT id FROM public.tickets WHERE org = (SELECT agent_guard.tenant()::int) OFFSET 0`,
  );
  const scope = { SCOPE_SCHEMA: "api", SCOPE_ROLE: "reader", SCOPE_SIGNING_KEY: key };
  const server = await startServer(t, loginOf(postgres, "mcp", "chosen"), {
    vars: { ...scope, ...issuer.vars, OAUTH_TENANT_CLAIM: "org" },
  });
  const as = async (claims) => clientOf(server.url, await issuer.sign(claims));
  const query = "SELECT id FROM tickets ORDER BY id";
  const seenBy = async (org) =>
    (await (await as({ org })).json("query_data", { query })).preview_rows;
  assert.deepEqual([await seenBy(1), await seenBy(2)], [[{ id: 2 }], [{ id: 1 }, { id: 3 }]]);
  assert.equal((await (await as({})).post({})).status, 401);
});

test("concurrent calls by different logins never cross", NEEDS_POOLER, async (t) => {
  const postgres = await startPostgresWithOwner(t);
  const issuer = await startIssuer(t, { alg: "EdDSA" });
  const people = { ana: "token:ana", ben: "token:ben", cy: "cy@example.com", di: "sub:di" };
  const names = Object.keys(people);
  await asSuperuser(
    postgres,
    `CREATE TABLE secrets (owner name, secret text);
     ALTER TABLE secrets ENABLE ROW LEVEL SECURITY;
     CREATE POLICY own ON secrets USING (owner = current_user);
     GRANT SELECT ON secrets TO PUBLIC;
     -- One round of hashing, since each call connects anew.
     SELECT set_config(name, '1', false) FROM pg_settings WHERE name = 'scram_iterations';
     ${names.map((name) => `CREATE ROLE ${name} LOGIN PASSWORD '${name}';`).join("")}
     INSERT INTO secrets SELECT name, 'of ' || name FROM unnest('{${names}}'::name[]) name`,
  );
  const [ana, ben] = [newToken(), newToken()];
  const login = (name) => loginOf(postgres, name, name);
  const server = await startServer(t, postgres.url, {
    signIn: true,
    hyperdrives: { ANA: login("ana"), CY: login("cy") },
    vars: {
      MCP_TOKEN_ANA: ana,
      MCP_TOKEN_BEN: ben,
      BEN: login("ben"),
      DI: login("di"),
      ACCESS: names.map((name) => ({
        who: [people[name]],
        connections: { default: name.toUpperCase() },
      })),
    },
  });
  // Clients go to the first issuer that is named, so Ben signs in before there are two.
  const { kept } = await signIn(t, server.url, ben);
  await server.worker.reload({ vars: { ...server.vars, ...issuer.vars } });
  const tokens = {
    ana,
    ben: kept.tokens.access_token,
    cy: await issuer.sign({ sub: "cy", email: people.cy }),
    di: await issuer.sign({ sub: "di" }),
  };

  const query = `SELECT $1::int AS n, session_user AS login, secret,
                        current_setting('application_name') AS caller FROM secrets`;
  let next = 0;
  async function keepCalling() {
    for (let n = next++; n < CALLS; n = next++) {
      const name = names[n % names.length];
      assert.deepEqual(await clientOf(server.url, tokens[name]).rows(query, [n]), [
        { n, login: name, secret: `of ${name}`, caller: `mcp:${people[name]}` },
      ]);
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, keepCalling));

  await eventually(() => {
    const byCaller = Object.groupBy(server.events("tool_call"), ({ caller }) => caller);
    const counts = names.map((name) => byCaller[people[name]].length);
    assert.deepEqual(counts, Array(names.length).fill(CALLS / names.length));
  });
  assertNoTrap(server.logs);
});
