// What the edge adds around the core: requests, responses and log lines in workerd.
import assert from "node:assert/strict";
import { connect } from "node:net";
import { test } from "node:test";
import { startBareWorker } from "../../benches/lib/workerd.mjs";
import { createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { assertNoTrap } from "./harness/pooled.mjs";
import { eventually, SERVER_NAME, startServer, toolName } from "./harness/server.mjs";

const PING = { jsonrpc: "2.0", id: 1, method: "ping" };

test("HTTP", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES);
  const server = await startServer(t, database.url);

  await t.test("health needs no token", async () => {
    const response = await fetch(new URL("/health", server.url));
    assert.deepEqual(await response.json(), { status: "ok", server: SERVER_NAME });
  });

  await t.test("a wrong token is challenged", async () => {
    const response = await server.post(PING, { Authorization: "Bearer wrong" });
    assert.equal(response.status, 401);
    assert.match(response.headers.get("WWW-Authenticate"), /^Bearer/);
  });

  await t.test("a foreign origin is refused", async () => {
    assert.equal((await server.post(PING, { Origin: "https://other.invalid" })).status, 403);
  });

  await t.test("a preflight and a notification get no body", async () => {
    assert.equal((await fetch(server.url, { method: "OPTIONS" })).status, 204);
    const response = await server.post({ jsonrpc: "2.0", method: "notifications/initialized" });
    assert.deepEqual([response.status, await response.text()], [202, ""]);
  });

  await t.test("every kind of response has the CORS headers", async () => {
    const responses = [
      await fetch(new URL("/health", server.url)),
      await fetch(server.url, { method: "OPTIONS" }),
      await server.post(PING),
      await server.post({ jsonrpc: "2.0", method: "notifications/initialized" }),
      await server.post("{"),
      await server.post(PING, { Authorization: "Bearer wrong" }),
      await server.post(PING, { Origin: "https://other.invalid" }),
      await server.post(PING, { Accept: "text/html" }),
    ];
    assert.deepEqual(
      responses.map(({ status }) => status),
      [200, 204, 200, 202, 400, 401, 403, 406],
    );
    for (const { headers } of responses) {
      const cors = (name) => headers.get(`Access-Control-${name}`);
      assert.equal(cors("Allow-Origin"), "*");
      assert.equal(cors("Allow-Methods"), "POST, GET, OPTIONS");
      assert.match(cors("Allow-Headers"), /^Content-Type, Authorization, Mcp-Session-Id\b/);
      assert.equal(cors("Max-Age"), "86400");
    }
  });

  await t.test("deep JSON is refused without a trap", async () => {
    assert.equal((await server.post("[".repeat(100_000))).status, 400);
    assert.deepEqual(await server.rpc("ping"), {});
  });

  await t.test("an oversized body is refused", async () => {
    // Only just over: with more left to send, the client may see the connection close first.
    const limit = 640 * 1024;
    assert.equal((await server.post(JSON.stringify(PING).padEnd(limit))).status, 200);
    assert.equal((await server.post(JSON.stringify(PING).padEnd(limit + 1))).status, 413);
  });
});

test("an odd method, URL or header is answered, and traps nothing", async (t) => {
  const logs = [];
  const vars = { DATABASE_URL: "postgres://nobody@127.0.0.1:0/nothing" };
  // Miniflare's entry Worker would tidy or refuse these.
  const worker = await startBareWorker({ vars, onLog: (line) => logs.push(line) });
  t.after(() => worker.stop());
  const { hostname, port } = new URL(worker.url);
  const body = JSON.stringify(PING);
  const many = Array.from({ length: 2000 }, (_, n) => `x-${n}: ${n}`).join("\r\n");

  for (const [start, header, status] of [
    ["POST /mcp", "X-Bytes: \xff\xfe\x01\x7f", 200],
    ["POST /mcp", many, 200],
    ["POST /mcp", "Origin: http://localhost\x01", 403],
    ["POST /mcp", "Origin: \xff", 403],
    ["PURGE /mcp", "X: 1", 405],
    ["MSEARCH /mcp", "X: 1", 405],
    ["POST /%ff%/|^{}?%=%", "X: 1", 404],
  ]) {
    const lines = [
      `${start} HTTP/1.1`,
      `Host: ${hostname}`,
      "Connection: close",
      `Authorization: Bearer ${worker.token}`,
      "Content-Type: application/json",
      `Content-Length: ${body.length}`,
      header,
    ];
    const socket = connect(port, hostname);
    socket.write(`${lines.join("\r\n")}\r\n\r\n${body}`, "latin1");
    const reply = await new Promise((resolve) => socket.once("data", resolve));
    socket.destroy();
    assert.match(String(reply), RegExp(`^HTTP/1.1 ${status}.*x-request-id`, "is"), start);
  }
  assertNoTrap(logs);
});

test("a missing token is a 500 whose id leads to the cause", needs(POSTGRES), async (t) => {
  const server = await startServer(t, POSTGRES, { vars: { MCP_AUTH_TOKEN: "" } });
  const response = await server.post(PING);
  const { error, requestId } = await response.json();
  assert.deepEqual([response.status, error], [500, "server_misconfigured"]);
  await eventually(() => {
    assert.match(
      server.logs.find((line) => line.includes(requestId)),
      /MCP_AUTH_TOKEN/,
    );
  });
});

test("a call logs one JSON line, without parameters or secrets", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES);
  const server = await startServer(t, database.url);
  const parameter = "4111-private-1111";
  await server.rows("SELECT $1::text FROM generate_series(1, 3)", [parameter]);
  // Postgres quotes the parameter in this error.
  assert.match(await server.failure("SELECT $1::int", [parameter]), RegExp(parameter));

  await eventually(() => assert.equal(server.logs.length, 2));
  const [success, failure] = server.logs.map((line) => JSON.parse(line));
  assert.deepEqual([success.tool, success.rows], [toolName("execute_sql"), 3]);
  assert.notEqual(success.outcome, failure.outcome);
  for (const secret of [parameter, server.token, database.password]) {
    assert.ok(!server.logs.join("\n").includes(secret));
  }
});

test("the rate-limit binding turns excess calls away", needs(POSTGRES), async (t) => {
  const database = await createDatabase(t, POSTGRES);
  const server = await startServer(t, database.url, { rateLimit: { limit: 2, period: 60 } });
  const params = { name: toolName("execute_sql"), arguments: { query: "SELECT 1" } };
  const responses = [];
  // Five, so that one window holds three even if a minute ends among them.
  for (let id = 0; id < 5; id++) {
    responses.push(await server.post({ jsonrpc: "2.0", id, method: "tools/call", params }));
  }
  assert.equal(responses[0].status, 200);
  const refused = responses.find(({ status }) => status === 429);
  assert.equal(refused?.headers.get("Retry-After"), "60");
});
