// An MCP client that adds as little as it can to a timing: one kept-alive socket a call in flight.
import { Agent, request } from "node:http";

/**
 * @typedef {object} ToolResult
 * @property {number} ms From the request's first byte to the reply's last, without parsing.
 * @property {string} text
 * @property {boolean} isError
 * @property {any} structuredContent
 */

/**
 * @param {string} url
 * @param {string} token
 */
export function timedClient(url, token) {
  const agent = new Agent({ keepAlive: true, noDelay: true });
  const { hostname, port, pathname, search } = new URL(url);
  const headers = {
    Authorization: `Bearer ${token}`,
    "Content-Type": "application/json",
    Accept: "application/json, text/event-stream",
    "MCP-Protocol-Version": "2025-11-25",
  };
  const options = { agent, hostname, port, path: pathname + search, method: "POST", headers };
  let lastId = 0;

  /**
   * @param {string} body
   * @returns {Promise<{ms: number, status?: number, body: string}>}
   */
  const post = (body) =>
    new Promise((resolve, reject) => {
      const started = performance.now();
      const outgoing = request(options, (response) => {
        /** @type {Buffer[]} */
        const chunks = [];
        response.on("data", (chunk) => chunks.push(chunk)).on("error", reject);
        response.on("end", () => {
          const ms = performance.now() - started;
          resolve({ ms, status: response.statusCode, body: Buffer.concat(chunks).toString() });
        });
      });
      outgoing.on("error", reject).end(body);
    });

  /**
   * @param {string} method
   * @param {object} [params]
   * @returns {Promise<{ms: number, result: any}>}
   */
  async function rpc(method, params) {
    const id = ++lastId;
    const { ms, status, body } = await post(JSON.stringify({ jsonrpc: "2.0", id, method, params }));
    // A server may send its reply as one server-sent event.
    const json = body.startsWith("{") ? body : body.match(/^data: (.*)/m)?.[1];
    const reply = status === 200 && json && JSON.parse(json);
    if (!reply?.result || reply.id !== id) {
      throw new Error(`${method} gave HTTP ${status}: ${body.slice(0, 500)}`);
    }
    return { ms, result: reply.result };
  }

  /** Resets the connections of the calls under way. workerd does not notice a plain close. */
  function hangUp() {
    for (const socket of Object.values(agent.sockets).flat()) socket?.resetAndDestroy();
  }

  return { post, rpc, call: toolCaller(rpc), hangUp, close: () => agent.destroy() };
}

/** @param {(method: string, params: object) => Promise<{ms: number, result: any}>} rpc */
export function toolCaller(rpc) {
  /**
   * @param {string} name The tool's name, with its prefix.
   * @param {object} args
   * @returns {Promise<ToolResult>}
   */
  return async (name, args = {}) => {
    const { ms, result } = await rpc("tools/call", { name, arguments: args });
    const { content, isError = false, structuredContent } = result;
    return { ms, text: content[0]?.text ?? "", isError, structuredContent };
  };
}
