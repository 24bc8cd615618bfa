// A password from the user's command. Nothing that the command prints reaches a message or a log.
import { once } from "node:events";
import { Failure } from "../lib/failure.mjs";
import { startUnattended } from "./unattended.mjs";

// Postgres takes no longer one.
const MOST_BYTES = 65_000;
const TIMEOUT_S = 8;
const NOT_FOUND = 127;

/** @typedef {import("./connection-string.mjs").Connection} Connection */

/** @type {Map<Connection, Promise<string>>} */
const running = new Map();

/**
 * Connections that open at the same moment share one run, since a provider's program is slow to start.
 * @param {string} command
 * @param {Connection} connection
 */
export function passwordFrom(command, connection) {
  const password =
    running.get(connection) ?? run(command, connection).finally(() => running.delete(connection));
  running.set(connection, password);
  return password;
}

/**
 * @param {string} command
 * @param {Connection} connection
 */
async function run(command, { host, port, user, database }) {
  const env = { PGHOST: host, PGPORT: String(port), PGUSER: user, PGDATABASE: database };
  const { child, stop } = startUnattended(command, [], {
    env,
    shell: true,
    stdio: ["ignore", "pipe", "ignore"],
  });
  let output = Buffer.alloc(0);
  child.stdout?.on("data", (chunk) => {
    if (output.length > MOST_BYTES) stop();
    else output = Buffer.concat([output, chunk]);
  });

  const signal = AbortSignal.timeout(TIMEOUT_S * 1000);
  const [code, ending] = await once(child, "close", { signal }).catch((error) => {
    stop();
    throw failure(
      signal.aborted
        ? `did not end within ${TIMEOUT_S} s. If it waits for a sign-in, do that in a terminal first`
        : `could not be started (${error.code})`,
    );
  });
  if (output.length > MOST_BYTES) throw failure("printed far more than a password");
  if (code === NOT_FOUND) {
    throw failure("was not found. Give its whole path, since a client may have another PATH");
  }
  if (code !== 0) {
    throw failure(`failed (${ending ?? `exit code ${code}`}). Run it in a terminal to see why`);
  }
  const password = String(output).replace(/^\uFEFF?[\r\n]*|[\r\n]+$/g, "");
  if (!password.trim()) throw failure("printed nothing. It must print the password on stdout");
  if (/[\r\n\0]/.test(password)) {
    throw failure("printed more than one line. It must print the password alone");
  }
  return password;
}

/** @param {string} problem */
function failure(problem) {
  return new Failure(`The password command ${problem}.`);
}
