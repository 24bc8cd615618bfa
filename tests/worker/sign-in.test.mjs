// The built-in sign-in, as clients meet it. Its page is in consent-page.test.mjs.
import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BUILD, temporaryDirectory } from "../../scripts/lib/paths.mjs";
import { createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { beginSignIn, newToken, openForm, signIn } from "./harness/oauth.mjs";
import { clientOf, eventually, startServer } from "./harness/server.mjs";

const WHO = "SELECT current_setting('application_name') AS who";
const AS_ANA = [{ who: "mcp:token:ana" }];
const LIST = { jsonrpc: "2.0", id: 1, method: "tools/list" };
const CLAUDE = "https://claude.ai/api/mcp/auth_callback";
const LOCAL = "http://localhost:1/back";
const [ANA, BEN] = [newToken(), newToken()];

/** `documents` stands in for the clients' own sites, so nothing is fetched from them. */
async function start(t, vars, options) {
  const documents = new Map();
  const outbound = ({ url }) =>
    documents.has(url) ? Response.json(documents.get(url)) : new Response("", { status: 404 });
  const database = await createDatabase(t, POSTGRES);
  const server = await startServer(t, database.url, {
    signIn: true,
    outbound,
    vars: { MCP_TOKEN_ANA: ANA, MCP_TOKEN_BEN: BEN, ...vars },
    ...options,
  });
  const post = (path, body) => fetch(new URL(path, server.url), { method: "POST", body });
  const register = (client) => post("/oauth/register", JSON.stringify(client));
  const atTokenEndpoint = (fields) => post("/oauth/token", new URLSearchParams(fields));
  const statusOf = async (token) => (await clientOf(server.url, token).post(LIST)).status;
  const refresh = ({ client, tokens }) =>
    atTokenEndpoint({
      grant_type: "refresh_token",
      refresh_token: tokens.refresh_token,
      client_id: client.client_id,
    });
  return { ...server, documents, register, atTokenEndpoint, statusOf, refresh };
}

test("each client's way to register, and its redirect", needs(POSTGRES), async (t) => {
  const server = await start(t);
  async function works(options) {
    const { rows, landing, kept } = await signIn(t, server.url, ANA, options);
    assert.ok(landing.startsWith(`${options.redirect}?`), landing);
    assert.equal(new URL(landing).searchParams.get("iss"), new URL(server.url).origin);
    assert.deepEqual(await rows(WHO), AS_ANA);
    return kept.client.client_id;
  }

  const cursor = "https://www.cursor.com/agents/mcp/oauth/callback";
  for (const [redirect, ...alsoRegistered] of [
    [CLAUDE],
    ["https://claude.com/api/mcp/auth_callback"],
    ["https://insiders.vscode.dev/redirect"],
    ["https://chatgpt.com/connector_platform_oauth_redirect"],
    ["https://chatgpt.com/connector/oauth/aB3_x-9"],
    ["https://vscode.dev/redirect", "http://127.0.0.1:33418/"],
    ["http://localhost:8787/callback", cursor, "cursor://anysphere.cursor-mcp/oauth/callback"],
    [cursor],
  ]) {
    const metadata = { redirect_uris: [...alsoRegistered, redirect] };
    await t.test(`registered: ${redirect}`, () => works({ redirect, metadata }));
  }

  for (const [redirect, listed] of [
    [CLAUDE, CLAUDE],
    ["http://localhost:50123/callback", "http://localhost/callback"],
    ["http://127.0.0.1:50124/callback", "http://127.0.0.1/callback"],
    ["http://127.0.0.1:50125/", "http://127.0.0.1:33418/"],
  ]) {
    await t.test(`by a metadata document: ${redirect}`, async () => {
      const document = `https://app.example/${server.documents.size}.json`;
      server.documents.set(document, {
        client_id: document,
        client_name: "Published app",
        redirect_uris: [listed],
        grant_types: ["authorization_code", "refresh_token"],
        token_endpoint_auth_method: "none",
      });
      assert.equal(await works({ redirect, document }), document);
      const { page } = await beginSignIn(t, server.url, { redirect, document });
      assert.match((await openForm(page)).html, /Published by app\.example/);
    });
  }

  await t.test("by an id and a secret that were typed in", async () => {
    const made = await server.register({ client_name: "Typed", redirect_uris: [CLAUDE] });
    const { client_id, client_secret } = await made.json();
    const known = { client_id, client_secret };
    assert.equal(await works({ redirect: CLAUDE, known }), client_id);
  });

  for (const path of ["", "/", "/mcp/"]) {
    await t.test(`at the address that ends in "${path}"`, async () => {
      const { rows } = await signIn(t, new URL(server.url).origin + path, ANA);
      assert.deepEqual(await rows(WHO), AS_ANA);
    });
  }

  await t.test("with ?groups= in its URL", async () => {
    const { rows } = await signIn(t, `${server.url}?groups=sql`, ANA);
    assert.deepEqual(await rows(WHO), AS_ANA);
  });
});

test("a sign-in is refreshed, and can be revoked", needs(POSTGRES), async (t) => {
  const server = await start(t);
  const { rows, kept } = await signIn(t, server.url, ` "Bearer ${ANA}"\n`);
  const first = { ...kept.tokens };
  kept.tokens.access_token = "lost";
  assert.deepEqual(await rows(WHO), AS_ANA);
  assert.notEqual(kept.tokens.refresh_token, first.refresh_token);

  const { access_token, refresh_token } = kept.tokens;
  for (const forged of [refresh_token, `${access_token}x`, `a:b:${"c".repeat(5000)}`, "a:b:c"]) {
    assert.equal(await server.statusOf(forged), 401);
  }
  const overlong = { ...kept, tokens: { refresh_token: `${"é".repeat(300)}:b:c` } };
  assert.equal((await server.refresh(overlong)).status, 400);
  const elsewhere = server.url.replace("127.0.0.1", "localhost");
  assert.equal((await clientOf(elsewhere, access_token).post(LIST)).status, 401);

  await server.atTokenEndpoint({ token: refresh_token, client_id: kept.client.client_id });
  assert.equal(await server.statusOf(access_token), 401);
  assert.equal((await (await server.refresh(kept)).json()).error, "invalid_grant");

  await eventually(() => assert.match(server.logs.at(-1), /invalid_grant/));
  const { caller, client, redirect } = server.events("signed_in")[0];
  assert.deepEqual([caller, client, redirect], ["token:ana", "Test app", "localhost"]);
  for (const secret of [ANA, access_token, refresh_token]) {
    assert.ok(!server.logs.join().includes(secret));
  }
});

test("removing or changing a token ends its sign-ins alone", needs(POSTGRES), async (t) => {
  const server = await start(t);
  const [ana, ben, operator] = await Promise.all(
    [ANA, BEN, server.token].map(async (token) => (await signIn(t, server.url, token)).kept),
  );
  await server.worker.reload({ vars: { MCP_AUTH_TOKEN: newToken(), MCP_TOKEN_BEN: BEN } });
  for (const ended of [ana, operator]) {
    assert.equal(await server.statusOf(ended.tokens.access_token), 401);
    assert.equal((await (await server.refresh(ended)).json()).error, "invalid_grant");
  }
  assert.equal(await server.statusOf(ben.tokens.access_token), 200);
  assert.equal((await server.refresh(ben)).status, 200);

  // A token that comes back brings none of its sign-ins with it.
  await server.worker.reload();
  assert.equal(await server.statusOf(ana.tokens.access_token), 401);
  assert.equal((await (await server.refresh(ana)).json()).error, "invalid_grant");
  assert.equal(await server.statusOf(ben.tokens.access_token), 200);
  assert.deepEqual(await (await signIn(t, server.url, ANA)).rows(WHO), AS_ANA);
});

test("a sign-in has the rights of its token", needs(POSTGRES), async (t) => {
  const server = await start(t, { ACCESS: [{ who: ["token:ana"], tool_groups: ["schema"] }] });
  const { rows } = await signIn(t, server.url, ANA);
  await assert.rejects(rows("SELECT 1"), { code: -32602 });

  const { page } = await beginSignIn(t, server.url, { redirect: LOCAL });
  const answer = await (await openForm(page)).send({ token: BEN });
  assert.equal(answer.status, 403);
  assert.match(await answer.text(), /no rule gives it access/);
});

test("nobody is sent to a redirect that is not allowed", needs(POSTGRES), async (t) => {
  const server = await start(t, { OAUTH_REDIRECTS: [LOCAL, "https://app.example/back"] });
  const refused = await server.register({ redirect_uris: [CLAUDE] });
  assert.deepEqual([refused.status, (await refused.json()).error], [400, "invalid_redirect_uri"]);

  const other = "https://other.example/back";
  const metadata = { redirect_uris: [other, LOCAL] };
  const { page } = await beginSignIn(t, server.url, { redirect: LOCAL, metadata });
  async function open(changes) {
    const url = new URL(page);
    for (const [name, value] of Object.entries(changes)) {
      if (value) url.searchParams.set(name, value);
      else url.searchParams.delete(name);
    }
    const response = await fetch(url, { redirect: "manual" });
    const location = response.headers.get("location");
    return [response.status, location && new URL(location).searchParams.get("error")];
  }
  assert.deepEqual(await open({}), [200, null]);
  assert.deepEqual(await open({ response_type: "token" }), [303, "unsupported_response_type"]);
  assert.deepEqual(await open({ resource: "https://a.example/mcp" }), [303, "invalid_target"]);
  for (const changes of [
    { redirect_uri: other },
    { redirect_uri: other, response_type: "token" },
    { redirect_uri: "" },
    { redirect_uri: "https://app.example/back" },
    { client_id: "unknown" },
    { client_id: "x".repeat(2000) },
    { client_id: "https://app.example/missing.json" },
  ]) {
    assert.deepEqual(await open(changes), [400, null], JSON.stringify(changes));
  }
});

test("a form gives one code, which works once for its own holder", needs(POSTGRES), async (t) => {
  const server = await start(t);
  const { page, kept } = await beginSignIn(t, server.url, { redirect: LOCAL });
  const { send } = await openForm(page);
  assert.equal((await send({ token: ANA }, { Origin: "https://other.example" })).status, 400);
  assert.equal((await send({ token: ANA }, { Cookie: "" })).status, 400);
  assert.equal((await send({ token: "x".repeat(70_000) })).status, 413);
  const code = new URL((await send({ token: ANA })).headers.get("location")).searchParams.get(
    "code",
  );
  assert.ok(
    (await send({ token: ANA })).headers.get("location").includes(encodeURIComponent(code)),
  );
  assert.match(await (await send({ token: BEN })).text(), /already allowed/);

  const fields = { grant_type: "authorization_code", code, redirect_uri: LOCAL };
  const redeem = async (code_verifier) =>
    (await server.atTokenEndpoint({ ...fields, client_id: kept.client.client_id, code_verifier }))
      .status;
  const tries = [
    await redeem(newToken()),
    await redeem(kept.verifier),
    await redeem(kept.verifier),
  ];
  assert.deepEqual(tries, [400, 200, 400]);
});

test("guesses are limited for each network, in a burst too", needs(POSTGRES), async (t) => {
  const server = await start(t);
  const { page } = await beginSignIn(t, server.url, { redirect: LOCAL });
  async function attempt(address, token) {
    const { send } = await openForm(page, { "CF-Connecting-IP": address });
    return (await send({ token })).status;
  }
  const burst = Array.from({ length: 25 }, (_, n) => attempt(`2001:db8::${n}`, `guess ${n}`));
  const statuses = (await Promise.all(burst)).sort();
  assert.deepEqual(statuses, [...Array(10).fill(403), ...Array(15).fill(429)]);
  assert.equal(await attempt("2001:db8::1", ANA), 429);

  for (let n = 0; n < 12; n++) assert.equal(await attempt("192.0.2.1", ANA), 303);
  for (let n = 0; n < 10; n++) assert.equal(await attempt("192.0.2.1", "guess"), 403);
  await server.worker.reload();
  assert.equal(await attempt("192.0.2.1", ANA), 429);
  assert.equal(await attempt("192.0.2.2", ANA), 303);
});

test("a program's own scheme works once it is listed", needs(POSTGRES), async (t) => {
  const redirect = "cursor://anysphere.cursor-mcp/oauth/callback";
  const usual = await start(t);
  assert.equal((await usual.register({ redirect_uris: [redirect] })).status, 400);
  const metadata = { redirect_uris: [redirect, LOCAL] };
  const unlisted = await beginSignIn(t, usual.url, { redirect, metadata });
  assert.match(await (await fetch(unlisted.page)).text(), /This app is not allowed/);

  const server = await start(t, { OAUTH_REDIRECTS: redirect });
  const { page } = await beginSignIn(t, server.url, { redirect });
  assert.match((await openForm(page)).html, /cursor:\/\/anysphere.cursor-mcp<br>This is a program/);
  const { rows, landing } = await signIn(t, server.url, ANA, { redirect });
  assert.ok(landing.startsWith(`${redirect}?`));
  assert.deepEqual(await rows(WHO), AS_ANA);
});

/** A build whose KV refuses a key's second write in a second as Cloudflare's does. */
function withStrictStore() {
  const build = temporaryDirectory("strict-store");
  cpSync(BUILD, build, { recursive: true });
  const strictness = `
    import { env as strictEnv } from "cloudflare:workers";
    const [strictStore, lastWrites] = [Object.getPrototypeOf(strictEnv.OAUTH_KV), new Map()];
    for (const method of ["put", "delete"]) {
      const write = strictStore[method];
      strictStore[method] = async function (key, ...rest) {
        const isEarly = Date.now() - lastWrites.get(key) < 1000;
        if (isEarly) console.log(JSON.stringify({ event: "kv_refused", key }));
        if (isEarly) throw new Error("KV PUT failed: 429 Too Many Requests");
        lastWrites.set(key, Date.now());
        return write.call(this, key, ...rest);
      };
    }`;
  const file = join(build, "index.js");
  writeFileSync(file, readFileSync(file, "utf8") + strictness);
  return { build };
}

test("a sign-in gets past KV's one write a second for a key", needs(POSTGRES), async (t) => {
  const server = await start(t, {}, withStrictStore());
  // On a busy machine a second can pass by itself.
  await eventually(async () => {
    const { rows, kept } = await signIn(t, server.url, ANA);
    assert.deepEqual(await rows(WHO), AS_ANA);
    assert.equal((await server.refresh(kept)).status, 200);
    assert.ok(server.events("kv_refused").some(({ key }) => key.startsWith("grant:")));
  });
  assert.deepEqual(
    server.events("refused").filter(({ status }) => status !== 401),
    [],
  );
});

test("one network cannot use up KV's daily writes", needs(POSTGRES), async (t) => {
  const server = await start(t);
  const { page } = await beginSignIn(t, server.url, { redirect: LOCAL });
  const from = (address) => ({ "CF-Connecting-IP": address });
  const client = JSON.stringify({ redirect_uris: [LOCAL] });
  async function statuses(address, count) {
    const [headers, seen] = [from(address), []];
    for (let n = 0; n < count; n++) {
      const response = await (n % 2
        ? fetch(page, { headers })
        : fetch(new URL("/oauth/register", page), { method: "POST", headers, body: client }));
      await response.text();
      seen.push(response.status);
    }
    return seen;
  }
  const flood = await statuses("192.0.2.1", 130);
  assert.deepEqual([flood.indexOf(429), flood.slice(100)], [100, Array(30).fill(429)]);
  assert.ok((await (await server.worker.signInStore()).list()).keys.length <= 104);

  await statuses("192.0.2.2", 97);
  assert.equal((await (await openForm(page, from("192.0.2.2"))).send({ token: ANA })).status, 303);
  await server.worker.reload();
  assert.deepEqual(await statuses("192.0.2.1", 2), [429, 429]);
  assert.ok(!(await statuses("192.0.2.2", 4)).includes(429));
});

test("without OAUTH_KV there is no sign-in", needs(POSTGRES), async (t) => {
  const server = await startServer(t, POSTGRES);
  for (const path of ["/authorize", "/oauth/token", "/.well-known/oauth-authorization-server"]) {
    const { status, headers } = await fetch(new URL(path, server.url));
    assert.deepEqual([status, headers.get("www-authenticate")], [401, "Bearer"]);
  }
});
