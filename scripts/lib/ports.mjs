import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";

export const LOOPBACK = "127.0.0.1";

/**
 * Listens on loopback and returns the port. Port 0 asks for any free one.
 * @param {import("node:net").Server} server
 */
export async function listen(server, port = 0) {
  await once(server.listen(port, LOOPBACK), "listening");
  return /** @type {import("node:net").AddressInfo} */ (server.address()).port;
}

/** Returns `port`, or any free port for 0. Rejects if it cannot be bound. */
export async function freePort(port = 0) {
  const server = createServer();
  const bound = await listen(server, port);
  await once(server.close(), "close");
  return bound;
}

/**
 * A free port that stays free until it is asked for by number, because it is below the range from
 * which the system hands out ports.
 * @returns {Promise<number>}
 */
export function quietPort() {
  return freePort(randomInt(10_000, 32_000)).catch((error) => {
    if (error.code === "EADDRINUSE") return quietPort();
    throw error;
  });
}
