// Signing in at the operator's issuer.
import assert from "node:assert/strict";
import { test } from "node:test";
import { UnsecuredJWT } from "jose";
import { createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { newKey, startIssuer } from "./harness/issuer.mjs";
import { beginSignIn } from "./harness/oauth.mjs";
import { clientOf, eventually, startServer } from "./harness/server.mjs";

const WHO = "SELECT current_setting('application_name') AS who";
const BEN = [{ who: "mcp:ben@example.com" }];
const LIST = { jsonrpc: "2.0", id: 1, method: "tools/list" };

async function start(t, options, vars) {
  const issuer = await startIssuer(t, { claims: { email: "Ben@example.com" }, ...options });
  const database = await createDatabase(t, POSTGRES);
  const ACCESS = [{ who: ["*@example.com"] }];
  const server = await startServer(t, database.url, { vars: { ...issuer.vars, ACCESS, ...vars } });
  const statusOf = async (token) => (await clientOf(server.url, await token).post(LIST)).status;
  return { issuer, server, statusOf };
}

for (const [alg, redirect] of [
  ["RS256", "https://claude.ai/api/mcp/auth_callback"],
  ["ES256", "http://127.0.0.1:33418/"],
  ["EdDSA", "http://localhost:8787/callback"],
]) {
  test(`a client goes from a bare URL to a query with ${alg}`, needs(POSTGRES), async (t) => {
    const { issuer, server, statusOf } = await start(t, { alg });
    const attempt = await beginSignIn(t, server.url, { redirect });
    const { rows, kept } = await attempt.finish(await issuer.visit(attempt.page));
    assert.deepEqual(await rows(WHO), BEN);
    assert.equal(JSON.parse(atob(kept.tokens.access_token.split(".")[0])).alg, alg);

    const expired = await issuer.sign({ exp: 1 });
    kept.tokens.access_token = expired;
    assert.deepEqual(await rows(WHO), BEN);
    assert.notEqual(kept.tokens.access_token, expired);
    assert.equal(issuer.state.keyFetches, 1);

    const impostor = await newKey(alg);
    assert.equal(await statusOf(issuer.sign()), 200);
    assert.equal(await statusOf(issuer.sign({}, impostor)), 401);

    const body = new URLSearchParams({
      token: kept.tokens.refresh_token,
      client_id: kept.client.client_id,
    });
    assert.ok((await fetch(`${issuer.url}/token/revocation`, { method: "POST", body })).ok);
    kept.tokens.access_token = expired;
    await assert.rejects(rows(WHO), { name: "UnauthorizedError" });
  });
}

test("a client with an id that was typed in signs in too", needs(POSTGRES), async (t) => {
  const redirect = "https://chatgpt.com/connector_platform_oauth_redirect";
  const known = { client_id: "typed", client_secret: "its secret" };
  const grant_types = ["authorization_code", "refresh_token"];
  const clients = [{ ...known, redirect_uris: [redirect], grant_types }];
  const { issuer, server } = await start(t, { clients });
  const attempt = await beginSignIn(t, server.url, { redirect, known });
  const { rows } = await attempt.finish(await issuer.visit(attempt.page));
  assert.deepEqual(await rows(WHO), BEN);
});

test("forged, expired and misdirected tokens are refused", needs(POSTGRES), async (t) => {
  const { issuer, server, statusOf } = await start(t);
  const good = await issuer.sign();
  const [header, payload, signature] = good.split(".");
  const claims = JSON.parse(Buffer.from(payload, "base64url"));
  const altered = Buffer.from(JSON.stringify({ ...claims, email: "boss@example.com" }));
  const publicKeyAsSecret = {
    alg: "HS256",
    kid: "RS256",
    privateKey: Buffer.from(issuer.key.jwk.n),
  };
  const tokens = {
    altered: [header, altered.toString("base64url"), signature].join("."),
    unsigned: new UnsecuredJWT(claims).encode(),
    symmetric: await issuer.sign({}, publicKeyAsSecret),
    expired: await issuer.sign({ exp: claims.exp - 3600 }),
    endless: await issuer.sign({ exp: undefined }),
    early: await issuer.sign({ nbf: claims.exp }),
    "for another audience": await issuer.sign({ aud: "another" }),
    "for no audience": await issuer.sign({ aud: undefined }),
    "of another issuer": await issuer.sign({ iss: `${issuer.url}/` }),
  };
  for (const [kind, token] of Object.entries(tokens))
    assert.equal(await statusOf(token), 401, kind);
  assert.equal(await statusOf(good), 200);
  assert.equal(await statusOf(issuer.sign({ email: "ben@example.org" })), 403);
  assert.equal(await statusOf(issuer.sign({ email_verified: false })), 403);

  await eventually(() => assert.equal(server.events("refused").length, 11));
  assert.ok(!server.logs.join().includes(signature));
});

test("a burst of made-up key ids has the keys fetched once more", needs(POSTGRES), async (t) => {
  const { issuer, statusOf } = await start(t, { alg: "EdDSA" });
  assert.equal(await statusOf(issuer.sign()), 200);
  const madeUp = (_, n) => issuer.sign({}, { ...issuer.key, kid: `made-up-${n}` });
  const statuses = await Promise.all(Array.from({ length: 50 }, madeUp).map(statusOf));
  assert.deepEqual(statuses, Array(50).fill(401));
  assert.equal(await statusOf(issuer.sign()), 200);
  assert.equal(issuer.state.keyFetches, 2);
});

test("a new key is taken up, and tokens of the withdrawn one end", needs(POSTGRES), async (t) => {
  const { issuer, statusOf } = await start(t);
  const old = await issuer.sign();
  assert.equal(await statusOf(old), 200);
  issuer.state.newerKey = await newKey("ES256", "newer");
  assert.equal(await statusOf(issuer.sign({}, issuer.state.newerKey)), 200);
  assert.equal(await statusOf(old), 401);
  assert.equal(issuer.state.keyFetches, 2);
});

test("a group's rule chooses its databases", needs(POSTGRES), async (t) => {
  const staging = await createDatabase(t, POSTGRES);
  const { issuer, server } = await start(t, undefined, {
    STAGING: staging.url,
    DATABASES: [
      { name: "production", connection: "HYPERDRIVE" },
      { name: "staging", connection: "STAGING" },
    ],
    ACCESS: [{ who: ["group:interns"], databases: ["staging"] }, { who: ["*@example.com"] }],
  });
  const query = "SELECT current_database() AS name";
  const intern = clientOf(server.url, await issuer.sign({ groups: ["interns"] }));
  assert.deepEqual(await intern.rows(query), [{ name: staging.name }]);
  assert.doesNotMatch(JSON.stringify(await intern.rpc("tools/list")), /production|compare_schemas/);
  assert.ok((await intern.call("execute_sql", { query, database: "production" })).isError);
  const other = clientOf(server.url, await issuer.sign());
  assert.deepEqual(await other.rows(query), await server.rows(query));
  assert.notDeepEqual(await other.rows(query), [{ name: staging.name }]);
});

test("an issuer that is down lets in none of its people", needs(POSTGRES), async (t) => {
  const { issuer, server, statusOf } = await start(t);
  issuer.state.isDown = true;
  assert.equal(await statusOf(issuer.sign()), 503);
  assert.equal(await statusOf(server.token), 200);
  issuer.state.isDown = false;
  await eventually(async () => assert.equal(await statusOf(issuer.sign()), 200));
});

test("a proxy can pass the token in a header of its own", needs(POSTGRES), async (t) => {
  const OAUTH_TOKEN_HEADER = "Cf-Access-Jwt-Assertion";
  const { issuer, server, statusOf } = await start(t, {}, { OAUTH_TOKEN_HEADER });
  const token = await issuer.sign();
  const viaProxy = await clientOf(server.url, "opaque").post(LIST, { [OAUTH_TOKEN_HEADER]: token });
  assert.deepEqual([viaProxy.status, await statusOf(token)], [200, 401]);
});
