// A minimal client of the DevTools protocol.
import { once } from "node:events";

/** @param {string} url */
export async function openInspector(url) {
  const socket = new WebSocket(url);
  /** @type {Map<number, (reply: {result?: unknown, error?: {message: string}}) => void>} */
  const waiting = new Map();
  let lastId = 0;
  socket.addEventListener("message", ({ data }) => {
    const reply = JSON.parse(data);
    waiting.get(reply.id)?.(reply);
    waiting.delete(reply.id);
  });
  await once(socket, "open", { signal: AbortSignal.timeout(30_000) });
  return {
    /**
     * @param {string} method
     * @param {object} [params]
     * @returns {Promise<any>}
     */
    send: (method, params) =>
      new Promise((resolve, reject) => {
        waiting.set(++lastId, ({ result, error }) =>
          error ? reject(new Error(`${method}: ${error.message}`)) : resolve(result),
        );
        socket.send(JSON.stringify({ id: lastId, method, params }));
      }),
    close: () => socket.close(),
  };
}
