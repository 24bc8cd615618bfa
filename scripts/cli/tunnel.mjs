// Carries the Worker's connections to a database. workerd has one way to check a certificate and no
// Unix sockets, while providers count on libpq's `sslmode`. The Worker still does the login itself.
import { randomBytes, timingSafeEqual } from "node:crypto";
import { createServer } from "node:net";
import { finished } from "node:stream";
import { fatalError, frame, startupParameters } from "../databases/pglite/wire.mjs";
import { LOOPBACK, listen } from "../lib/ports.mjs";
import { reach } from "./reach.mjs";

/** The SQLSTATE of the tunnel's own errors, which say all there is to say. */
export const UNREACHED = "08001";

const MOST_STARTUP_BYTES = 10_000;

/**
 * @typedef {import("node:net").Socket} Socket
 * @typedef {import("./connection-string.mjs").Connection} Connection
 */

/**
 * Returns the URL to give the Worker. Its `options` begin with a token, without which nothing is carried.
 * @param {Connection} connection
 */
export async function openTunnel(connection) {
  const token = randomBytes(24).toString("hex");

  /** @param {Socket} client */
  async function carry(client) {
    const { options = "", ...parameters } = startupParameters(await firstMessage(client));
    const given = Buffer.from(options.slice(0, token.length));
    if (!timingSafeEqual(given, Buffer.from(token))) throw new Error("No token");
    const allOptions = (connection.options + options.slice(token.length)).trimStart();
    const pairs = Object.entries({
      ...parameters,
      datestyle: process.env.PGDATESTYLE,
      options: allOptions,
    });
    const texts = pairs.flatMap((pair) => (pair[1] ? pair : []));
    const startup = frame("", `\0\x03\0\0${texts.join("\0")}\0\0`);
    const channel = await reach(connection, startup).catch((error) => {
      client.end(fatalError(UNREACHED, error.message));
    });
    if (!channel) return;

    const { socket: server, peer, hash = "", password } = channel;
    const close = () => server.end(() => server.destroy());
    if (client.destroyed) return close();
    client.on("close", close);
    finished(server, (error) => error && client.destroySoon());
    // This comes before any byte of the server's, so the server cannot forge it.
    client.write(frame("!", [peer, hash, ...(password ? [password] : [])].join(" ")));
    client.pipe(server).pipe(client);
  }

  const tunnel = createServer({ noDelay: true }, (client) => {
    client.on("error", () => {});
    carry(client).catch(() => client.destroy());
  });
  const port = await listen(tunnel.unref());
  const { user, password, database, others } = connection;
  const ours = { user, password, dbname: database, options: token, sslmode: "tunnel" };
  // As in psql, the Worker reads + as a plus.
  const query = String(new URLSearchParams({ ...others, ...ours })).replaceAll("+", "%20");
  return `postgres://${LOOPBACK}:${port}/?${query}`;
}

/**
 * @param {Socket} client
 * @returns {Promise<Buffer>}
 */
function firstMessage(client) {
  return new Promise((resolve, reject) => {
    let bytes = Buffer.alloc(0);
    client.on("close", reject).on("data", function gather(/** @type {Buffer} */ chunk) {
      bytes = Buffer.concat([bytes, chunk]);
      const length = bytes.length < 4 ? MOST_STARTUP_BYTES : bytes.readUInt32BE();
      if (length > MOST_STARTUP_BYTES) return reject(new Error("No startup message"));
      if (bytes.length < length) return;
      client.off("data", gather);
      resolve(bytes);
    });
  });
}
