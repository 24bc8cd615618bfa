// Scoped mode in the built Worker, set up with the commands in docs/tenants.md.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { findPgBouncer, startPgBouncer } from "../../scripts/databases/pgbouncer.mjs";
import { ROOT } from "../../scripts/lib/paths.mjs";
import { tenantToken } from "../../scripts/lib/tenant-token.mjs";
import { BACKENDS, changeUrl, createDatabase, needs, POSTGRES, sql } from "./harness/database.mjs";
import { connect } from "./harness/pooled.mjs";
import { assertThrottled, RATE_LIMIT } from "./harness/rate-limit.mjs";
import { clientOf, eventually, startServer, toolName } from "./harness/server.mjs";

const KEY = randomBytes(32).toString("hex");
const SECRET = randomBytes(32).toString("hex");

/** `via` is the URL of a pooler in front of the server. */
async function startScoped(t, superuserUrl, { via = superuserUrl, vars, ...options } = {}) {
  const database = await createDatabase(t, superuserUrl);
  const [login, reader] = ["login", "reader"].map((role) => `${database.name}_${role}`);
  await sql(superuserUrl, `ALTER ROLE ${database.name} CREATEROLE`);
  await sql(superuserUrl, `CREATE ROLE ${login} LOGIN PASSWORD '${database.password}'`);
  const variables = [`login=${login}`, `key=${KEY}`, `reader=${reader}`];
  execFileSync("psql", [database.url, ...variables.flatMap((v) => ["-v", v]), "-Xfsql/scope.sql"], {
    cwd: ROOT,
  });
  // The owner made these grants, and could not be dropped while they last.
  await sql(superuserUrl, `REVOKE ${reader} FROM ${login} GRANTED BY ${database.name}`);
  await sql(superuserUrl, `GRANT ${reader} TO ${login}`);
  t.after(() => sql(superuserUrl, `DROP ROLE ${login}, ${reader}`));
  await database.sql(readFileSync(join(ROOT, "tests/core/scoped/fixture.sql"), "utf8"));

  const url = changeUrl(database.url, { username: login, port: new URL(via).port });
  const server = await startServer(t, url, {
    vars: {
      SCOPE_SCHEMA: "agent_api",
      SCOPE_ROLE: reader,
      SCOPE_TOKEN_SECRET: SECRET,
      SCOPE_SIGNING_KEY: KEY,
      ...vars,
    },
    ...options,
  });
  const as = (tenant, subject = "ana") =>
    clientOf(server.url, tenantToken(SECRET, { subject, tenant: String(tenant), hours: 1 }));
  return { ...server, database, as, loginUrl: url };
}

const callOf = (query) => ({
  jsonrpc: "2.0",
  id: 1,
  method: "tools/call",
  params: { name: toolName("query_data"), arguments: { query } },
});

test("the token command opens one tenant's rows, and is logged", needs(POSTGRES), async (t) => {
  const server = await startScoped(t, POSTGRES);
  const token = execFileSync("npm", ["run", "-s", "token", "--", "ana@example.com", "1"], {
    cwd: ROOT,
    env: { ...process.env, SCOPE_TOKEN_SECRET: `${SECRET}\n` },
    encoding: "utf8",
  }).trim();
  const query = "SELECT body FROM notes ORDER BY id";
  const result = await clientOf(server.url, token).json("query_data", { query });
  assert.deepEqual(result.preview_rows, [{ body: "first" }, { body: "second" }]);

  await eventually(() => assert.equal(server.logs.length, 1));
  const { subject, tenant, query_hash } = JSON.parse(server.logs[0]);
  const hash = createHash("sha256").update(query).digest("hex");
  assert.deepEqual([subject, tenant, query_hash], ["ana@example.com", "1", hash]);

  const expired = tenantToken(SECRET, { subject: "ana", tenant: "1", hours: -0.01 });
  for (const refused of [expired, server.token]) {
    assert.equal((await clientOf(server.url, refused).post(callOf(query))).status, 401);
  }
});

for (const [name, pipeline] of [
  ["PostgreSQL 15", "true"],
  ["PostgreSQL 18", "false"],
]) {
  const ready = needs(findPgBouncer() && BACKENDS[name]);
  test(`1,000 calls of 20 tenants share two connections to ${name}`, ready, async (t) => {
    const pool = await startPgBouncer(findPgBouncer(), BACKENDS[name], 2);
    t.after(() => pool.stop());
    const vars = { PG_PIPELINE: pipeline };
    const server = await startScoped(t, BACKENDS[name], { via: pool.url, vars });
    await server.database.sql(`INSERT INTO private.base_notes
      SELECT 1000 + n, 't' || n % 20, 'of t' || n % 20 FROM generate_series(1, 60) n`);

    const backends = new Set();
    const tenants = Array.from({ length: 20 }, async (_, n) => {
      const client = server.as(`t${n}`);
      for (let round = 0; round < 50; round++) {
        if ((round + n) % 5 === 0) {
          // It fails with a neighbour's id set for the whole session.
          const result = await client.call("query_data", {
            query: `SELECT set_config('app.current_organization_id', $1, false),
                           (SELECT min(body) FROM notes)`,
            params: [`t${(n + 1) % 20}`],
          });
          assert.match(result.text, /no valid signature/);
          continue;
        }
        const query = "SELECT body, pg_backend_pid() AS pid FROM notes";
        const rows = (await client.json("query_data", { query })).preview_rows;
        assert.deepEqual(
          rows.map(({ body }) => body),
          Array(3).fill(`of t${n}`),
        );
        backends.add(rows[0].pid);
      }
    });
    await Promise.all(tenants);
    assert.equal(backends.size, 2);
  });
}

test("no depth or length of query traps the Worker", needs(POSTGRES), async (t) => {
  const server = await startScoped(t, POSTGRES);
  const client = server.as(1);
  const refusal = async (query) =>
    (await client.call("query_data", { query })).text.match(/^Refused.*too (deep|long).*/)?.[0];

  assert.ok(await refusal(`SELECT ${"(".repeat(20_000)}1${")".repeat(20_000)} FROM notes`));
  assert.ok(await refusal(`SELECT 1${"+1".repeat(45_000)} FROM notes`));

  const shapes = [
    ["SELECT ", "(", "1", ")"],
    ["SELECT ", "f(", "1", ")"],
    ["SELECT ", "ARRAY[", "1", "]"],
    ["SELECT ", "(SELECT ", "1", ")"],
    ["SELECT ", "NOT ", "true", ""],
    ["SELECT ", "- ", "1", ""],
    ["SELECT ", "~", "1", ""],
    ["SELECT ", "CASE ", "1", ""],
    ["SELECT ", "CASE WHEN true THEN ", "1", " END"],
    ["SELECT ", "true = NOT ", "true", ""],
    ["SELECT ", "1 BETWEEN ", "1", ""],
    ["SELECT ", "", "1", "+1"],
    ["SELECT ", "", "1", " ISNULL"],
    ["SELECT ", "", "1", "::int"],
    ["SELECT ", "", "a", ".a"],
    ["SELECT ", "", "a", "[1]"],
    ["SELECT ", "", "1", ",1"],
    ["SELECT ", "", "1", " UNION SELECT"],
    ["SELECT FROM ", "a JOIN ", "a", ""],
    ["SELECT 1 ", "EXPLAIN ", "SELECT", ""],
    ["", "WITH a AS (", "SELECT", ") SELECT"],
  ];
  for (const [start, opening, middle, closing] of shapes) {
    const query = (n) => `${start}${opening.repeat(n)}${middle}${closing.repeat(n)} FROM absent`;
    // Each step of the search for the limit must get an answer, the last ones from both sides.
    let [passes, refused] = [1, Math.floor(99_000 / (opening + closing).length)];
    assert.ok(await refusal(query(refused)), query(2));
    while (refused - passes > 1) {
      const n = Math.ceil(Math.sqrt(passes * refused) - 0.5);
      const next = Math.min(Math.max(n, passes + 1), refused - 1);
      if (await refusal(query(next))) refused = next;
      else passes = next;
    }
    assert.ok(passes >= 60, `${query(2)} is refused at ${refused}`);
  }

  const ids = Array.from({ length: 10_000 }, (_, id) => id);
  const query = `SELECT id FROM notes WHERE id IN (${ids})`;
  assert.equal((await client.json("query_data", { query })).row_count, 2);
  assert.deepEqual(
    server.logs.filter((line) => !line.includes('"tool_call"')),
    [],
  );
});

test("the rate limit is each tenant's own, across its tokens", needs(POSTGRES), async (t) => {
  const server = await startScoped(t, POSTGRES, RATE_LIMIT);
  await assertThrottled((n) => server.as(1, `user ${n}`), server.as(2), callOf("TABLE notes"));
});

test("in other deployments it is each token's own", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES);
  const vars = { MCP_AUTH_TOKEN: "one,two" };
  const { url } = await startServer(t, database.url, { vars, ...RATE_LIMIT });
  const call = callOf("SELECT 1");
  call.params.name = toolName("execute_sql");
  await assertThrottled(() => clientOf(url, "one"), clientOf(url, "two"), call);
});

test("a tenant cannot go back to the shared login", needs(POSTGRES), async (t) => {
  const server = await startScoped(t, POSTGRES);
  const query = `SELECT set_config('role', 'none', true),
    query_to_xml('SELECT query, pg_terminate_backend(pid) FROM pg_stat_activity', true, false, '') FROM notes`;
  const result = await server.as(1).call("query_data", { query });
  assert.ok(result.isError);
  assert.match(result.text, /SQLSTATE: 42501/);
});

test(
  "a tenant who waits for a full pool is told that the server is busy",
  needs(POSTGRES && findPgBouncer()),
  async (t) => {
    const pooler = await startPgBouncer(findPgBouncer(), POSTGRES, 1);
    t.after(() => pooler.stop());
    const vars = { STATEMENT_TIMEOUT_MS: "500" };
    const server = await startScoped(t, POSTGRES, { via: pooler.url, vars });
    const holder = await connect(t, server.loginUrl);
    await holder.query("BEGIN");
    const { text } = await server.as(1).call("query_data", { query: "TABLE notes" });
    assert.match(text, /The server is busy/);
    assert.doesNotMatch(text, /Do less/);
  },
);
