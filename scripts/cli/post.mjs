// One message to the Worker. `fetch` cannot reset a connection, which is how a call is cancelled.
import { request as httpRequest } from "node:http";
import { request as httpsRequest } from "node:https";

/**
 * @typedef {{url: string, token: string}} Target
 * @typedef {{status?: number, headers: import("node:http").IncomingHttpHeaders, text: string}} Reply
 */

/**
 * @param {Target} target
 * @param {string | Buffer} body
 * @param {{headers?: Record<string, string>, agent?: import("node:http").Agent}} options
 */
export function post({ url, token }, body, { headers, agent } = {}) {
  const isPlain = url.startsWith("http:");
  const request = (isPlain ? httpRequest : httpsRequest)(url, {
    method: "POST",
    agent: agent ?? false,
    headers: { ...headers, Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
  });
  /** @type {Promise<Reply>} */
  const reply = new Promise((resolve, reject) => {
    request.on("error", reject).on("response", (response) => {
      const { statusCode: status, headers } = response;
      response
        .toArray()
        .then(
          (chunks) => resolve({ status, headers, text: String(Buffer.concat(chunks)) }),
          reject,
        );
    });
  });
  request.end(body);
  return {
    reply,
    /** Local workerd does not report a plain close. A TLS socket has no other. */
    cancel() {
      if (isPlain && request.socket && !request.socket.connecting) request.socket.resetAndDestroy();
      request.destroy();
    },
  };
}
