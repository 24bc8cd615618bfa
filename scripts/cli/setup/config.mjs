// What a client needs in order to start the server as the new login.
import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { findProgram } from "../../lib/paths.mjs";
import { MANIFEST } from "../options.mjs";

export const PLACEHOLDER = "PASSWORD";

const MAIN = fileURLToPath(new URL("../main.mjs", import.meta.url));
/** The reader could not become the role that the privileged login starts as. */
const ROLE_OPTION = /(?:^|\s)(?:-c\s*|--)(?:role|session[_-]authorization)=(?:\\.|\S)*/gi;

/**
 * Has the privileged URL's way to the database, and none of its credentials, client certificate included.
 * @param {import("./options.mjs").SetupOptions} given
 * @param {string} login What Postgres calls the URL's user.
 * @param {string} password
 */
export function readerUrl({ connection, role }, login, password) {
  const { host, port, user, database, options, others, tls } = connection;
  // A provider's pooler tells its customers apart by an ending, as in postgres.PROJECT.
  const ending = user.startsWith(login) ? user.slice(login.length).match(/^[.@|].+/)?.[0] : "";
  const root = tls.given.sslrootcert.replace(/^~(?=\/)/, homedir());
  const parameters = Object.entries({
    ...tls.given,
    // A client starts the command in a folder of its own choice.
    sslrootcert: root && root !== "system" ? resolve(root) : root,
    options: options.replace(ROLE_OPTION, "").trim(),
    ...others,
  }).filter(([, value]) => value);
  const query = parameters.map((pair) => pair.map(encodeURIComponent).join("=")).join("&");
  const credentials = `${encodeURIComponent(role + (ending ?? ""))}:${password}`;
  const place = /^[\da-f.]*:/i.test(host) ? `[${host}]` : encodeURIComponent(host);
  const path = encodeURIComponent(database) + (query && `?${query.replaceAll("%2F", "/")}`);
  return `postgres://${credentials}@${place}:${port}/${path}`;
}

/**
 * @param {string} DATABASE_URL
 * @param {string} [ssh]
 */
export function clientConfig(DATABASE_URL, ssh) {
  const [command, ...args] = [...thisCommand(), ...(ssh ? ["--ssh", ssh] : [])];
  const postgres = { command, ...(args.length > 0 && { args }), env: { DATABASE_URL } };
  return JSON.stringify({ mcpServers: { postgres } }, null, 2);
}

/** Its name alone would not do for a clone, nor for a copy that is on PATH only while npm runs it. */
function thisCommand() {
  const found = findProgram(MANIFEST.name);
  const isInstalled = found && !found.includes("node_modules") && realpathSync(found) === MAIN;
  return isInstalled ? [MANIFEST.name] : [process.execPath, MAIN];
}
