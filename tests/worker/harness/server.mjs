// The built Worker in workerd, and a plain JSON-RPC client for it.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { TOOL_PREFIX } from "../../../scripts/lib/identity.mjs";
import { startWorker } from "../../../scripts/local/worker.mjs";

export { SERVER_NAME } from "../../../scripts/lib/identity.mjs";

export const toolName = (name) => `${TOOL_PREFIX}${name}`;

/**
 * Serves `databaseUrl`, if there is one, until the test ends. `via` is "hyperdrive" or "direct";
 * the other options are those of startWorker.
 */
export async function startServer(t, databaseUrl, { via = "hyperdrive", vars, ...options } = {}) {
  const token = randomUUID();
  const logs = [];
  const direct = via === "direct" && { DATABASE_URL: databaseUrl };
  const allVars = { MCP_AUTH_TOKEN: token, ...direct, ...vars };
  const worker = await startWorker({
    hyperdrive: via === "hyperdrive" ? databaseUrl : undefined,
    vars: allVars,
    clock: !options.build,
    onLog: (line) => logs.push(line),
    ...options,
  });
  t.after(() => worker.stop());
  const events = (name) =>
    logs.filter((line) => line.startsWith(`{"event":"${name}"`)).map((line) => JSON.parse(line));
  return { ...clientOf(worker.url, token), vars: allVars, logs, events, worker };
}

/** Tool names are given without the prefix. */
export function clientOf(url, token) {
  const post = (body, headers) =>
    fetch(url, {
      method: "POST",
      headers: {
        Authorization: `Bearer ${token}`,
        "Content-Type": "application/json",
        Accept: "application/json, text/event-stream",
        ...headers,
      },
      body: typeof body === "string" ? body : JSON.stringify(body),
    });

  async function rpc(method, params) {
    const response = await post({ jsonrpc: "2.0", id: 1, method, params });
    const text = await response.text();
    assert.equal(response.status, 200, text);
    const { result, error } = JSON.parse(text);
    assert.equal(error, undefined);
    return result;
  }

  async function call(name, args = {}) {
    const result = await rpc("tools/call", { name: toolName(name), arguments: args });
    return { ...result, text: result.content.map((block) => block.text).join("\n") };
  }

  /** The structured result of a call that must succeed. */
  async function json(name, args) {
    const result = await call(name, { ...args, response_format: "json" });
    assert.ok(!result.isError, result.text);
    return result.structuredContent;
  }

  const rows = async (query, params) => (await json("execute_sql", { query, params })).rows;

  /** The text of a query that must fail. */
  async function failure(query, params) {
    const result = await call("execute_sql", { query, params });
    assert.equal(result.isError, true, result.text);
    return result.text;
  }

  return { url, token, post, rpc, call, json, rows, failure };
}

/** Waits for what happens after a reply, such as a log line or a rollback. */
export async function eventually(check, timeoutMs = 20_000) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(50);
    }
  }
}
