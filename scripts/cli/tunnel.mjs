// Carries the Worker's connections to a database. workerd has one way to check a certificate and no
// Unix sockets, while providers count on libpq's `sslmode`. The Worker still does the login itself.
import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { fatalError, frame, startupParameters } from "../databases/pglite/wire.mjs";
import { LOOPBACK, listen } from "../lib/ports.mjs";
import { isLocal } from "./connection-string.mjs";
import { secure } from "./tls.mjs";

/** The SQLSTATE of the tunnel's own errors, which say all there is to say. */
export const UNREACHED = "08001";

const MOST_STARTUP_BYTES = 10_000;
// Before the Worker gives up, since it cannot say why.
const CONNECT_TIMEOUT_MS = 9_000;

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
  const warned = new Set();
  /** @param {string} warning */
  const warn = (warning) => {
    if (!isLocal(connection.host) && !warned.has(warning)) console.error(warning);
    warned.add(warning);
  };

  /** @param {Socket} client */
  async function carry(client) {
    const { options = "", ...parameters } = startupParameters(await firstMessage(client));
    const given = Buffer.from(options.slice(0, token.length));
    if (!timingSafeEqual(given, Buffer.from(token))) throw new Error("No token");
    const plain = dial(connection);
    let server = plain;
    client.on("close", () => (plain.connecting ? plain.destroy() : server.destroySoon()));
    try {
      const patience = { signal: AbortSignal.timeout(CONNECT_TIMEOUT_MS) };
      await once(plain, "connect", patience);
      const { socket, peer, hash = "", warning } = await secure(plain, connection, patience);
      server = socket;
      if (warning) warn(warning);
      // This comes before any byte of the server's, so the server cannot forge it.
      client.write(frame("!", `${peer} ${hash}`));
    } catch (error) {
      plain.destroy();
      return void client.end(
        fatalError(UNREACHED, explain(/** @type {Error} */ (error), connection)),
      );
    }
    const allOptions = (connection.options + options.slice(token.length)).trimStart();
    const pairs = Object.entries({
      ...parameters,
      datestyle: process.env.PGDATESTYLE,
      options: allOptions,
    });
    const texts = pairs.flatMap((pair) => (pair[1] ? pair : []));
    server.write(frame("", `\0\x03\0\0${texts.join("\0")}\0\0`));
    server.on("error", () => client.destroySoon());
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

/** @param {Connection} connection */
function dial({ host, port }) {
  const address = host.startsWith("/") ? { path: join(host, `.s.PGSQL.${port}`) } : { host, port };
  // Node's default gives each address 250 ms, which a database on another continent needs.
  const socket = connect({ ...address, noDelay: true, autoSelectFamilyAttemptTimeout: 2_000 });
  return socket.on("error", () => {});
}

/**
 * @param {NodeJS.ErrnoException} error
 * @param {Connection} connection
 */
function explain({ code = "", message }, { host }) {
  /** @type {[RegExp, string][]} */
  const causes = [
    [/^(ENOTFOUND|EAI_)/, "no such host is known. Check its spelling"],
    [
      /^(ECONNREFUSED|ENOENT)/,
      "the connection was refused. Check the host and port, and that PostgreSQL is running",
    ],
    [
      /^(ABORT_ERR|ETIMEDOUT|E\w+UNREACH)/,
      "it does not answer. Check the host and port, and that its firewall lets this machine in",
    ],
    [
      /ALTNAME/,
      "its certificate is for another name. Use that name, or sslmode=verify-ca with sslrootcert",
    ],
    [
      /SELF_SIGNED|UNABLE_TO_(GET|VERIFY)|SIGNATURE/,
      "its certificate is from an unknown authority. Add sslrootcert=FILE to the URL, with the provider's CA file",
    ],
  ];
  const cause = causes.find(([pattern]) => pattern.test(code))?.[1] ?? message.split("\n")[0];
  return `${host}: ${cause}.`;
}
