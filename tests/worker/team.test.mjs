// Callers with different logins, in one isolate.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { parse } from "smol-toml";
import { ROOT } from "../../scripts/lib/paths.mjs";
import { changeUrl, sql } from "./harness/database.mjs";
import { startIssuer } from "./harness/issuer.mjs";
import { newToken, signIn } from "./harness/oauth.mjs";
import { assertNoTrap, NEEDS_POOLER, startOwnedPostgres } from "./harness/pooled.mjs";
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
  const postgres = await startOwnedPostgres(t);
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
  const postgres = await startOwnedPostgres(t);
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

test("concurrent calls by different logins never cross", NEEDS_POOLER, async (t) => {
  const postgres = await startOwnedPostgres(t);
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
