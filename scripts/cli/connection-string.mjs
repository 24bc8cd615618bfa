// A connection string, as a provider's console hands it out. No message repeats any of it.
import { readFileSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { unescape as percentDecode } from "node:querystring";
import { Failure } from "../lib/failure.mjs";

const SHAPE =
  "The database URL must look like postgres://user:password@host:5432/database. " +
  "Write any of @ / ? # % in the password as %40 %2F %3F %23 %25.";

const SCHEME = /^(?:jdbc:)?postgres(?:ql)?(?:\+\w+)?:\/\//i;
const AFTER_SCHEME =
  /^(?:(?<user>[^:/?]*)(?::(?<password>[^/?]*))?@)?(?:\[(?<ipv6>[\da-f:.]+)\]|(?<host>[^:/?@,\s]*))(?::(?<port>\d*))?(?:\/(?<dbname>[^?@]*))?(?:\?(?<query>.*))?$/i;
const KEYWORD = /\s*(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|((?:[^\s'\\]|\\.)*))(?=\s|$)/gy;

/** Other drivers' words for libpq's. */
const MODES = {
  true: "require",
  1: "require",
  "no-verify": "require",
  false: "disable",
  0: "disable",
  allow: "prefer",
};

/**
 * @typedef {object} Connection
 * @property {string} host A name, an address, or the folder of a Unix socket.
 * @property {number} port
 * @property {string} user
 * @property {string} password
 * @property {string} database
 * @property {string} options
 * @property {Tls} tls
 *
 * @typedef {object} Tls
 * @property {"disable" | "prefer" | "require" | "verify-ca" | "verify-full"} mode As in libpq.
 * @property {{ca?: Buffer, cert?: Buffer, key?: Buffer, passphrase?: string}} files
 */

/**
 * What it leaves out comes from libpq's environment variables, as in psql.
 * @param {string} pasted
 * @returns {Connection}
 */
export function readConnectionString(pasted) {
  const text = pasted
    .trim()
    .replace(/^(?:psql\s+|(?:export\s+)?\w*URL=)/, "")
    .replace(/^(["'])(.*)\1$/s, "$2");
  const given = SCHEME.test(text) ? ofUrl(text.replace(SCHEME, "")) : ofKeywords(text);
  /** @param {string} name */
  const value = (name, variable = `PG${name.toUpperCase()}`) =>
    given[name] || process.env[variable] || "";
  const [host, port] = [value("host") || "localhost", Number(value("port") || 5432)];
  if (!Number.isInteger(port) || port < 1 || port > 65535) throw new Failure(SHAPE, 2);
  const user = value("user") || userInfo().username;
  return {
    host,
    port,
    user,
    password: value("password"),
    database: value("dbname", "PGDATABASE") || user,
    options: value("options"),
    tls: tlsOf(host, (name) => value(name) || (name === "sslmode" && given.ssl) || ""),
  };
}

/** @param {string} host */
export function isLocal(host) {
  return /^(localhost$|127(\.\d+){3}$|::1$|\/)/i.test(host);
}

/**
 * @param {string} text
 * @returns {Record<string, string | undefined>}
 */
function ofUrl(text) {
  const { query = "", ipv6, ...parts } = text.match(AFTER_SCHEME)?.groups ?? {};
  const pairs = query.split("&").map((pair) => pair.split(/=(.*)/s));
  // An @ anywhere else means that the password ended early, and that the host is a piece of it.
  const isMisread = pairs.some(
    (pair) => pair.join().includes("@") && !/^(user|password)$/.test(pair[0] ?? ""),
  );
  if (!("host" in parts) || isMisread) throw new Failure(SHAPE, 2);
  const entries = [...Object.entries({ ...parts, host: ipv6 ?? parts.host }), ...pairs];
  return Object.fromEntries(
    entries.map(([name = "", value = ""]) => {
      const spaced = name === "options" ? value.replaceAll("+", " ") : value;
      return [name.toLowerCase(), percentDecode(spaced)];
    }),
  );
}

/**
 * As in `host=db user=me password='a b'`.
 * @param {string} text
 * @returns {Record<string, string | undefined>}
 */
function ofKeywords(text) {
  const pairs = [...text.matchAll(KEYWORD)];
  const given = Object.fromEntries(
    pairs.map(([, name, quoted, bare]) => [name, (quoted ?? bare ?? "").replace(/\\(.)/g, "$1")]),
  );
  const isWhole = pairs.map(([pair]) => pair).join("") === text;
  if (!isWhole || !(given.host || given.dbname) || given.host?.includes(";"))
    throw new Failure(SHAPE, 2);
  return given;
}

/**
 * @param {string} host
 * @param {(name: string) => string} value
 * @returns {Tls}
 */
function tlsOf(host, value) {
  const root = value("sslrootcert");
  const usual = root ? "verify-full" : isLocal(host) ? "prefer" : "require";
  const asked = value("sslmode").toLowerCase() || usual;
  let mode = new Map(Object.entries(MODES)).get(asked) ?? asked;
  if (mode === "require" || mode === "prefer") {
    // The Worker cannot bind the channel, and a checked certificate protects the password as well.
    if (root === "system" || value("channel_binding") === "require") mode = "verify-full";
    else if (root) mode = "verify-ca";
  }
  if (!/^(disable|prefer|require|verify-ca|verify-full)$/.test(mode)) {
    throw new Failure(
      "The URL's sslmode must be disable, prefer, require, verify-ca or verify-full.",
      2,
    );
  }
  // Any public authority's customer could pass a check that leaves out the name.
  if (mode === "verify-ca" && (!root || root === "system")) mode = "verify-full";

  /** @param {string} name */
  function file(name) {
    const path = value(name).replace(/^~(?=\/)/, homedir());
    try {
      return path && path !== "system" && mode !== "disable" ? readFileSync(path) : undefined;
    } catch (error) {
      const { code } = /** @type {NodeJS.ErrnoException} */ (error);
      throw new Failure(`The file in ${name} cannot be read (${code}). Give its whole path.`, 2);
    }
  }
  const files = {
    ca: file("sslrootcert"),
    cert: file("sslcert"),
    key: file("sslkey"),
    passphrase: value("sslpassword"),
  };
  return { mode: /** @type {Tls["mode"]} */ (host.startsWith("/") ? "disable" : mode), files };
}
