// A connection of the command's own, for work that is no tool's.
import pg from "pg";
import { Failure } from "../lib/failure.mjs";
import { MANIFEST } from "./options.mjs";
import { reach } from "./reach.mjs";

const LOGIN_TIMEOUT_MS = 10_000;
const HOW_TO_VERIFY =
  "Add sslmode=verify-full&sslrootcert=FILE to the URL, with the provider's CA file. On a network that you trust, sslmode=disable also works";

/**
 * Logs in on the terms that src/pg/startup.rs sets for the Worker. Every failure is a Failure of one line.
 * @param {import("./connection-string.mjs").Connection} connection
 */
export async function connectClient(connection) {
  const { host, user, database, options } = connection;
  const { socket, peer, hash, password = connection.password } = await reach(connection);
  // pg expects to open the socket itself.
  const connect = () => process.nextTick(() => socket.emit("connect"));
  const stream = Object.assign(socket, { connect, setNoDelay() {} });
  let mechanisms = /** @type {string[] | undefined} */ (undefined);
  /** @param {string} problem */
  const unproven = (problem) =>
    Error(`its identity is not verified, and ${problem}. ${HOW_TO_VERIFY}`);

  const client = new pg.Client({
    user,
    database,
    options,
    application_name: MANIFEST.name,
    stream: () => stream,
    ssl: false,
    enableChannelBinding: Boolean(hash),
    connectionTimeoutMillis: LOGIN_TIMEOUT_MS,
    password() {
      if (peer !== "trusted" && !mechanisms) throw unproven("it asks for the password itself");
      if (peer === "unproven" && !(hash && mechanisms?.includes("SCRAM-SHA-256-PLUS"))) {
        throw unproven("it cannot prove that it knows the password");
      }
      if (!password) throw Error("it asks for a password, and the URL has none");
      return password;
    },
  });
  // A broken connection already rejects the query.
  client.on("error", () => {});
  let hasProved = false;
  client.connection.on("authenticationSASL", (offer) => {
    mechanisms = offer.mechanisms;
    // After an offer of SCRAM, pg would still answer a request for the bare password.
    client.connection.removeAllListeners("authenticationCleartextPassword");
    client.connection.removeAllListeners("authenticationMD5Password");
  });
  // pg fails the login if the proof in this message is wrong.
  client.connection.on("authenticationSASLFinal", () => {
    hasProved = true;
  });
  try {
    await client.connect();
    if (peer === "unproven" && !hasProved) throw unproven("it asks for no password");
    return client;
  } catch (error) {
    socket.destroy();
    if (error instanceof Failure) throw error;
    throw new Failure(`${host}: ${/** @type {Error} */ (error).message}.`);
  }
}
