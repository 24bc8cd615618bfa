// Opens a channel to a database, directly or through ssh, as far as the point where the login begins.
import { once } from "node:events";
import { connect } from "node:net";
import { join } from "node:path";
import { Failure } from "../lib/failure.mjs";
import { passwordFrom } from "./password-command.mjs";
import { dialThroughSsh } from "./ssh.mjs";
import { secure } from "./tls.mjs";

// This ends before the Worker gives up, since the Worker cannot say why.
const CONNECT_TIMEOUT_MS = 9_000;

/** @typedef {import("./connection-string.mjs").Connection} Connection */

/** @type {Set<string>} */
const warned = new Set();

/**
 * `password` is there if a command gave it. Every failure is a Failure of one line.
 * @param {Connection} connection
 * @param {Buffer} [startup] A message to send first. The server's answer is awaited, and left unread.
 * @returns {Promise<import("./tls.mjs").Channel & {password?: string}>}
 */
export async function reach(connection, startup) {
  const patience = { signal: AbortSignal.timeout(CONNECT_TIMEOUT_MS) };
  const { passwordCommand, ssh, isLocal } = connection;
  /** @type {import("node:stream").Duplex | undefined} */
  let plain;
  async function open() {
    plain = await (ssh ? dialThroughSsh(ssh, connection, patience) : dial(connection, patience));
    const channel = await secure(plain, connection, patience);
    if (!startup) return channel;
    channel.socket.write(startup);
    // Without TLS, this is the first sign that ssh has got through.
    await once(channel.socket, "readable", patience);
    return channel;
  }

  const opening = open();
  try {
    const asking = passwordCommand && passwordFrom(passwordCommand, connection);
    const [channel, password] = await Promise.all([opening, asking]);
    const { warning } = channel;
    if (warning && !isLocal && !warned.has(warning)) {
      warned.add(warning);
      console.error(warning);
    }
    return { ...channel, password };
  } catch (error) {
    opening.catch(() => {}).then(() => plain?.destroy());
    if (error instanceof Failure) throw error;
    throw new Failure(explain(/** @type {Error} */ (error), connection));
  }
}

/**
 * @param {Connection} connection
 * @param {{signal: AbortSignal}} patience
 */
async function dial({ host, port }, patience) {
  const address = host.startsWith("/") ? { path: join(host, `.s.PGSQL.${port}`) } : { host, port };
  // Node's default gives each address 250 ms, which a database on another continent needs.
  const socket = connect({ ...address, noDelay: true, autoSelectFamilyAttemptTimeout: 2_000 });
  socket.on("error", () => {});
  await once(socket, "connect", patience).catch((error) => {
    socket.destroy();
    throw error;
  });
  return socket;
}

/**
 * @param {NodeJS.ErrnoException} error
 * @param {Connection} connection
 */
function explain({ name, code = "", message }, { host, port, ssh }) {
  if (ssh && /^(Abort|Timeout)Error$/.test(name)) {
    return `ssh to ${ssh}: no answer in time. Check that \`ssh ${ssh}\` works in a terminal, and that it can reach ${host}:${port}.`;
  }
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
