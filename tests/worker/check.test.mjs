// `npm run check` against a good deployment, and against each kind of bad one.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text as readText } from "node:stream/consumers";
import { test } from "node:test";
import { startRelay } from "../../benches/lib/relay.mjs";
import { ROOT, temporaryDirectory } from "../../scripts/lib/paths.mjs";
import { LOOPBACK, listen, quietPort } from "../../scripts/lib/ports.mjs";
import { changeUrl, sql } from "./harness/database.mjs";
import { startIssuer } from "./harness/issuer.mjs";
import { serve } from "./harness/oauth.mjs";
import { startPostgresWithOwner } from "./harness/own-postgres.mjs";
import { NEEDS_POOLER, startPooler } from "./harness/pooled.mjs";
import { startServer, toolName } from "./harness/server.mjs";

// Nothing but the scripts and Node: no packages, no sources, no programs on PATH.
const copy = temporaryDirectory("check");
cpSync(join(ROOT, "scripts"), join(copy, "scripts"), { recursive: true });

function check({ url, token }, ...flags) {
  const args = [join(copy, "scripts", "run.mjs"), "check", url, ...flags];
  return new Promise((resolve) =>
    execFile(process.execPath, args, { env: { MCP_AUTH_TOKEN: token } }, (error, out, err) => {
      const failed = Array.from(out.matchAll(/^FAIL +(.+?) {2}/gm), ([, title]) => title);
      resolve({ code: error?.code ?? 0, failed, output: out + err });
    }),
  );
}

async function assertFails(server, titles, advice, ...flags) {
  const { code, failed, output } = await check(server, ...flags);
  assert.deepEqual({ code, failed }, { code: 1, failed: titles }, output);
  assert.match(output, advice);
  assert.ok(!output.includes(server.token));
}

async function assertPasses(server, says, ...flags) {
  const { code, output } = await check(server, ...flags);
  assert.equal(code, 0, output);
  assert.match(output, says);
  return output;
}

/** `handle` gets a request's body, and a function that passes it on with changed headers. */
async function behindProxy(t, server, handle) {
  const proxy = createServer(async (request, response) => {
    const body = await readText(request);
    if (request.headers.origin && server.refusesOrigins) return response.writeHead(403).end();
    const reply = await handle(body, async (changes) => {
      const { "content-length": _, ...headers } = { ...request.headers, ...changes };
      const onward = await fetch(server.url, { method: "POST", headers, body });
      return { status: onward.status, text: await onward.text() };
    });
    response.writeHead(reply.status).end(reply.text);
  });
  t.after(() => proxy.close());
  return { ...server, url: `http://${LOOPBACK}:${await listen(proxy)}/mcp` };
}

test("npm run check", { ...NEEDS_POOLER, concurrency: 3 }, async (t) => {
  // Without autovacuum, only a write takes a transaction id.
  const postgres = await startPostgresWithOwner(t, { autovacuum: "off" });
  const superuser = changeUrl(postgres.url, { username: "postgres" });
  const good = await startServer(t, postgres.url);
  const nextTransaction = () => sql(superuser, "SELECT pg_snapshot_xmax(pg_current_snapshot())");
  const before = await nextTransaction();

  const cases = {
    async "passes a good deployment, given as people paste it"(t) {
      const { url, token } = await startServer(t, await startPooler(t, postgres.url, 1));
      const pasted = { url: new URL(url).host, token: `Bearer ${token}\n` };
      const output = await assertPasses(pasted, /Isolation +A later call on the same connection/);
      assert.equal(output.match(/^(ok|note) /gm).length, 17, output);
      assert.deepEqual(readdirSync(copy), ["scripts"]);
    },

    "a wrong token": () =>
      assertFails({ ...good, token: "not-the-one" }, ["Token"], /wrangler secret put/),

    async "a weak token, after which the other checks still run"(t) {
      const weak = ["0123456789abcde", "wxyz".repeat(10), `${good.token},q7Zk`];
      for (const token of weak) {
        const server = await startServer(t, postgres.url, { vars: { MCP_AUTH_TOKEN: token } });
        await assertFails({ ...server, token }, ["Token strength"], /rand -hex 32.*Latency/s);
      }
    },

    async "the least token that is not weak"(t) {
      const token = "vwxyz".padEnd(16, "z");
      const server = await startServer(t, postgres.url, { vars: { MCP_AUTH_TOKEN: token } });
      await assertPasses({ ...server, token }, /^ok +Token strength/m);
    },

    async "a weak token with writes on, or without the SQL tool"(t) {
      const token = "hunter2";
      const vars = { MCP_AUTH_TOKEN: token, ALLOW_WRITES: "true" };
      const { url } = await startServer(t, postgres.url, { vars });
      await assertFails({ url, token }, ["Token strength"], /They are on/, "--admin");
      await assertFails({ url: `${url}?groups=schema`, token }, ["Token strength"], /sql group/);
    },

    async "a one-letter token is masked where it is echoed, and nowhere else"(t) {
      const server = await startServer(t, postgres.url, { vars: { MCP_AUTH_TOKEN: "a" } });
      const { failed, output } = await check({ ...server, token: "a" });
      assert.deepEqual(failed, ["Token strength"]);
      assert.doesNotMatch(output, /\[token\]/);

      const text = JSON.stringify({ error: { message: "Got Bearer a" } });
      const echo = await behindProxy(t, server, () => ({ status: 400, text }));
      assert.match((await check({ ...echo, token: "a" })).output, /Got Bearer \[token\]$/m);
    },

    async "nothing at the URL"() {
      const url = `http://${LOOPBACK}:${await quietPort()}`;
      await assertFails({ ...good, url }, ["Token"], /ECONNREFUSED/);
    },

    async "a bad setting"(t) {
      const server = await startServer(t, postgres.url, { vars: { PG_PIPELINE: "perhaps" } });
      await assertFails(server, ["Token"], /log names it under request id [\da-f-]{36}/);
    },

    async "writes on, unless --admin expects them"(t) {
      const server = await startServer(t, postgres.url, { vars: { ALLOW_WRITES: "true" } });
      await assertFails(server, ["Writes"], /Unset ALLOW_WRITES/);
      await assertPasses(server, /Writes +They are on/, "--admin");
      await assertFails(good, ["Writes"], /Set ALLOW_WRITES/, "--admin");
    },

    async "a privileged login, refused or allowed"(t) {
      await assertFails(await startServer(t, superuser), ["Database"], /CREATE ROLE/);
      const allowed = await startServer(t, superuser, { vars: { ALLOW_PRIVILEGED_LOGIN: "true" } });
      await assertFails(allowed, ["Login"], /unset ALLOW_PRIVILEGED_LOGIN/);
    },

    async "a cache that, like Hyperdrive's, passes over volatile functions"(t) {
      const cache = new Map();
      const server = await behindProxy(t, good, (body, pass) => {
        if (!body.includes("SELECT") || /now|timestamp|random|\w\(/i.test(body)) return pass();
        if (!cache.has(body)) cache.set(body, pass());
        return cache.get(body);
      });
      await assertFails(server, ["Fresh reads"], /--caching-disabled/);
    },

    async "a proxy that lets anyone in"(t) {
      const authorization = `Bearer ${good.token}`;
      const server = await behindProxy(t, good, (_, pass) => pass({ authorization }));
      await assertFails(server, ["Strangers"], /no token got HTTP 200/);
    },

    async "a proxy that spoils the newer era's headers"(t) {
      const server = await behindProxy(t, good, (_, pass) => pass({ "mcp-method": "" }));
      await assertFails(server, ["MCP 2026-07-28"], /pass the MCP-\* and Mcp-\* headers/);
    },

    async "a pool in which a call's state survives"(t) {
      const relay = await startRelay(await startPooler(t, postgres.url, 1));
      t.after(() => relay.stop());
      const commitInstead = ({ type, bytes }) => {
        if (type === "Q" && bytes.includes("ROLLBACK")) {
          bytes.write("COMMIT".padEnd(bytes.length - 6), 5);
        }
      };
      const tamper = () => relay.next(commitInstead).then(tamper);
      tamper();
      await assertFails(await startServer(t, relay.url), ["Isolation"], /setting and a lock/);
    },

    async "an Origin that the Worker or a proxy refuses"(t) {
      const url = `${good.url}?groups=schema`;
      await assertPasses({ ...good, url }, /^ok +Origin/m);
      const vars = { ALLOWED_ORIGINS: "loopback", TOOL_GROUPS: "schema" };
      await assertPasses(await startServer(t, postgres.url, { vars }), /^note +Origin/m);
      const proxy = await behindProxy(t, { ...good, url, refusesOrigins: true }, (_, pass) =>
        pass(),
      );
      await assertFails(proxy, ["Origin"], /claude.ai got HTTP 403/);
    },

    async "a hang-up, which a proxy can hide"(t) {
      await assertPasses(good, /^ok +Enum +There is no enum.*^ok +Hang-up/ms);
      await assertPasses(await behindProxy(t, good, (_, pass) => pass()), /^note +Hang-up/m);
    },

    async "a pooler that fails a Describe of a statement"(t) {
      const relay = await startRelay(postgres.url);
      t.after(() => relay.stop());
      const spoil = ({ type, bytes }) => {
        if (type === "D" && bytes.length === 7 && bytes.includes("S")) bytes.write("X", 5);
      };
      const tamper = () => relay.next(spoil).then(tamper);
      tamper();
      await assertFails(await startServer(t, relay.url), ["Describe"], /connect directly/);
    },

    async "a distant database"(t) {
      const relay = await startRelay(postgres.url, { roundTripMs: 20 });
      t.after(() => relay.stop());
      await assertPasses(await startServer(t, relay.url), /^note +Latency.*\[placement\]/m);
    },

    async "several databases, each in turn and past one that is down"(t) {
      const DATABASES = ["down", "shop", "root"].map((name) => ({ name, connection: name }));
      const down = changeUrl(postgres.url, { port: await quietPort() });
      const vars = { DATABASES, down, root: superuser, ALLOW_PRIVILEGED_LOGIN: "true" };
      const server = await startServer(t, undefined, { hyperdrives: { shop: postgres.url }, vars });
      const { code, failed, output } = await check(server);
      assert.deepEqual({ code, failed }, { code: 1, failed: ["Database", "Login"] }, output);
      assert.match(output, /^FAIL +Database +down: Could not connect/m);
      assert.match(output, /^FAIL +Login +root: It is privileged/m);
      assert.equal(output.match(/^(ok|note) .* shop: /gm).length, 12, output);
    },

    async "several databases with writes on"(t) {
      const DATABASES = ["one", "two"].map((name) => ({ name, connection: "HYPERDRIVE" }));
      const vars = { DATABASES, ALLOW_WRITES: "true" };
      const server = await startServer(t, postgres.url, { vars });
      await assertFails(server, ["Writes", "Writes"], /two: They are on/);
      await assertPasses(server, /one: They are on.*two: They are on/s, "--admin");
    },

    async "writes that wait for approval"(t) {
      const vars = { ALLOW_WRITES: "true", REQUIRE_APPROVAL: "true", SIGNING_SECRET: good.token };
      const server = await startServer(t, postgres.url, { vars });
      await assertPasses(server, /^ok +Writes.*must approve/m, "--admin");
    },

    "a deployment without the SQL tool": () =>
      assertPasses({ ...good, url: `${good.url}?groups=schema` }, /^skip +Database.*sql group/m),

    async "a scoped deployment"(t) {
      const tools = ["query_data", "get_schema"].map((name) => ({ name: toolName(name) }));
      const server = await behindProxy(t, good, async (body, pass) => {
        const reply = await pass();
        const isList = reply.status === 200 && body.includes("tools/list");
        return isList ? { ...reply, text: JSON.stringify({ result: { tools } }) } : reply;
      });
      await assertPasses(server, /^skip +Database.*scoped deployment/m);
    },

    async "a database URL or no token is refused, and no secret repeated"() {
      const mistaken = await check({ ...good, url: postgres.url });
      assert.equal(mistaken.code, 2);
      assert.ok(!mistaken.output.includes(new URL(postgres.url).password));
      assert.match((await check({ ...good, token: "" })).output, /MCP_AUTH_TOKEN is not set/);
    },
  };
  await Promise.all(Object.entries(cases).map(([name, run]) => t.test(name, run)));
  assert.deepEqual(await nextTransaction(), before, "something was written");
});

// On a server of its own, since these roles would be there for every other test too.
test("npm run check knows each privileged role", NEEDS_POOLER, async (t) => {
  const postgres = await startPostgresWithOwner(t);
  const asSuperuser = (text) => sql(changeUrl(postgres.url, { username: "postgres" }), text);
  const builtIn = [
    ...["pg_read_server_files", "pg_write_server_files", "pg_execute_server_program"],
    "pg_signal_backend",
  ];
  const managed = [
    ...["rds_superuser", "rds_replication", "cloudsqlsuperuser", "alloydbsuperuser"],
    ...["azure_pg_admin", "neon_superuser", "pscale_superuser", "supabase_admin"],
  ];
  await asSuperuser(`
    ${managed.map((role) => `CREATE ROLE ${role};`).join("")}
    CREATE ROLE chief SUPERUSER;
    CREATE ROLE copier REPLICATION;
    CREATE ROLE team NOINHERIT ROLE app`);
  const vars = { ALLOW_PRIVILEGED_LOGIN: "true" };
  const reader = await startServer(t, postgres.url, { vars });
  const admin = await startServer(t, postgres.url, { vars: { ...vars, ALLOW_WRITES: "true" } });
  await asSuperuser(`CREATE TYPE "Odd mood" AS ENUM ('so, "so"')`);
  await assertPasses(reader, /^ok +Login.*^ok +Enum +A value of "Odd mood"/ms);

  const roles = [...builtIn, ...managed, "chief", "copier"].sort().join(", ");
  await asSuperuser(`GRANT ${roles} TO team`);
  await assertFails(reader, ["Login"], RegExp(`can act as ${roles}, which`));
  await assertPasses(admin, RegExp(`^note +Login.*${roles}`, "m"), "--admin");
});

test("npm run check follows discovery as a client would", NEEDS_POOLER, async (t) => {
  const postgres = await startPostgresWithOwner(t);
  const start = (vars, signIn) =>
    startServer(t, postgres.url, { vars: { TOOL_GROUPS: "schema", ...vars }, signIn });
  const withIssuer = (OAUTH_ISSUER) =>
    start({ OAUTH_ISSUER, OAUTH_AUDIENCE: "any", ACCESS: [{ who: ["sub:any"] }] });

  await assertPasses(await start(), /^skip +Sign-in/m);
  const builtIn = await start({}, true);
  await assertPasses(builtIn, /^ok +Sign-in.*a metadata document or registering/m);
  await assertFails({ ...builtIn, token: "not the token" }, ["Token"], /^ok +Sign-in/m);

  const { url } = await startIssuer(t);
  await assertPasses(await withIssuer(url), /^ok +Sign-in.*by registering/m);
  await assertFails(await withIssuer(`${url}/`), ["Sign-in"], /Set OAUTH_ISSUER to just that/);
  await assertFails(await withIssuer(`${url}/realm`), ["Sign-in"], /publishes no metadata/);
  const bare = await serve(t, (_, response) => response.end(JSON.stringify({ issuer: bare })));
  await assertFails(await withIssuer(bare), ["Sign-in"], /does not offer PKCE/);
});
