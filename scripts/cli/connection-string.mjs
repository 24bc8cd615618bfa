// A connection string, as a provider's console hands it out. No message repeats any of it.
import { readFileSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { unescape as percentDecode } from "node:querystring";
import { Failure } from "../lib/failure.mjs";

const SHAPE =
  "The database URL must look like postgres://user:password@host:5432/database. " +
  "Write any of @ / ? # % in the password as %40 %2F %3F %23 %25.";

const ONE_HOST = "A list of hosts is not supported. Give one `host`.";

const THIS_MACHINE = /^(localhost$|127(\.\d+){3}$|::1$|\/)/i;
const SCHEME = /^(?:jdbc:)?postgres(?:ql)?(?:\+\w+)?:\/\//i;
const AFTER_SCHEME =
  /^(?:(?<user>[^:/?]*)(?::(?<password>[^/?]*))?@)?(?:\[(?<ipv6>[\da-f:.]+)\]|(?<host>[^:/?@,\s]*))(?::(?<port>\d*))?(?:\/(?<dbname>[^?@]*))?(?:\?(?<query>.*))?$/i;
const KEYWORD = /\s*(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|((?:[^\s'\\]|\\.)*))(?=\s|$)/gy;

/** Other drivers' words for libpq's. */
const MODES = new Map([
  ["no-verify", "require"],
  ["false", "disable"],
  ["0", "disable"],
  ["allow", "prefer"],
]);

/** The command deals with these. The Worker gets all others, and honours, refuses or ignores each. */
const OURS = /^(host|port|user|password|dbname|options|channel_binding|ssl\w*)$/;

/** Variables of libpq that choose the data, by the parameter that each stands for. */
const FOR_THE_WORKER = { timezone: "PGTZ", target_session_attrs: "PGTARGETSESSIONATTRS" };
/** These could lead psql to another database than the one that we would reach. */
const UNSUPPORTED_VARIABLES = ["PGSERVICE", "PGHOSTADDR"];

/**
 * @typedef {object} Connection
 * @property {string} host A name, an address, or the folder of a Unix socket.
 * @property {number} port
 * @property {string} user
 * @property {string} password
 * @property {string} [passwordCommand] Gives the password, if the string has none.
 * @property {string} [ssh] The destination from which `host` is reached.
 * @property {boolean} isLocal Whether the server is on this machine.
 * @property {string} database
 * @property {string} options
 * @property {Tls} tls
 * @property {Record<string, string>} others Parameters for the Worker to judge.
 *
 * @typedef {object} Tls
 * @property {{sslmode: string, sslrootcert: string, channel_binding: string}} given As they were written.
 * @property {"disable" | "prefer" | "require" | "proven" | "verify-ca" | "verify-full"} mode As in
 *   libpq, but for `proven`: a verified certificate, or else SCRAM that is bound to the channel.
 * @property {boolean} mayBind Whether SCRAM may be bound to the channel.
 * @property {{ca?: Buffer, cert?: Buffer, key?: Buffer, passphrase?: string}} files
 */

/**
 * What it leaves out comes from libpq's environment variables, as in psql.
 * @param {string} pasted
 * @param {import("./route.mjs").Route} route
 * @returns {Connection}
 */
export function readConnectionString(pasted, { ssh, passwordCommand } = {}) {
  const text = pasted
    .trim()
    .replace(/^(?:psql\s+|(?:export\s+)?\w*URL=)/, "")
    .replace(/^(["'])(.*)\1$/s, "$2");
  const pairs = SCHEME.test(text) ? ofUrl(text.replace(SCHEME, "")) : ofKeywords(text);
  if (pairs.flat().join().includes("\0")) throw new Failure(SHAPE, 2);
  const given = Object.fromEntries(pairs.map(([name, value]) => [name.toLowerCase(), value]));
  /** @param {string} name */
  const value = (name, variable = `PG${name.toUpperCase().replace("_", "")}`) =>
    given[name] || process.env[variable] || "";
  const [host, port] = [value("host") || "localhost", Number(value("port") || 5432)];
  if (!Number.isInteger(port) || port < 1 || port > 65535) throw new Failure(SHAPE, 2);
  if (host.includes(",")) throw new Failure(ONE_HOST, 2);
  if (ssh && host.startsWith("/")) {
    throw new Failure("--ssh cannot reach a Unix socket. Give localhost as the host.", 2);
  }
  const isLocal = !ssh && THIS_MACHINE.test(host);
  const unsupported = UNSUPPORTED_VARIABLES.find((variable) => process.env[variable]);
  if (unsupported) {
    throw new Failure(`${unsupported} is not supported. Unset it, and put the host in the URL.`, 2);
  }
  const others = [
    ...Object.entries(FOR_THE_WORKER).map(([name, variable]) => [name, value(name, variable)]),
    ...pairs.filter(([name]) => !OURS.test(name.toLowerCase())),
  ];
  const user = value("user") || userInfo().username;
  return {
    host,
    port,
    user,
    password: passwordCommand ? (given.password ?? "") : value("password"),
    passwordCommand: given.password ? undefined : passwordCommand,
    ssh,
    isLocal,
    database: value("dbname", "PGDATABASE") || user,
    options: value("options"),
    tls: tlsOf(host, isLocal, (name) => value(name) || (name === "sslmode" && given.ssl) || ""),
    others: Object.fromEntries(others.filter(([, value]) => value)),
  };
}

/**
 * @param {string} text
 * @returns {[string, string][]}
 */
function ofUrl(text) {
  if (/^([^/?]*@)?[^/?@]*,[^/?@]*([/?][^@]*)?$/.test(text)) throw new Failure(ONE_HOST, 2);
  const { query = "", ipv6, ...parts } = text.match(AFTER_SCHEME)?.groups ?? {};
  const pairs = query.split("&").map((pair) => pair.split(/=(.*)/s));
  // An @ anywhere else means that the password ended early, and that the host is a piece of it.
  const isMisread = pairs.some(
    (pair) => pair.join().includes("@") && !/^(user|password)$/.test(pair[0] ?? ""),
  );
  if (!("host" in parts) || isMisread) throw new Failure(SHAPE, 2);
  const entries = [...Object.entries({ ...parts, host: ipv6 ?? parts.host }), ...pairs];
  return entries.map(([name = "", value = ""]) => {
    // Form encoding writes the spaces between options as +, and Postgres would refuse them.
    const spaced = name === "options" ? value.replace(/(?<=-c)\+|\+(?=-)/g, " ") : value;
    return [percentDecode(name), percentDecode(spaced)];
  });
}

/**
 * As in `host=db user=me password='a b'`.
 * @param {string} text
 * @returns {[string, string][]}
 */
function ofKeywords(text) {
  const matches = [...text.matchAll(KEYWORD)];
  /** @type {[string, string][]} */
  const pairs = matches.map(([, name = "", quoted, bare]) => [
    name,
    (quoted ?? bare ?? "").replace(/\\(.)/g, "$1"),
  ]);
  const { host, dbname, service } = Object.fromEntries(pairs);
  const isWhole = matches.map(([pair]) => pair).join("") === text;
  if (!isWhole || !(host || dbname || service) || host?.includes(";")) throw new Failure(SHAPE, 2);
  return pairs;
}

/**
 * @param {string} host
 * @param {boolean} isLocal
 * @param {(name: string) => string} value
 * @returns {Tls}
 */
function tlsOf(host, isLocal, value) {
  const root = value("sslrootcert");
  const asked = value("sslmode").toLowerCase();
  const binding = value("channel_binding").toLowerCase();
  if (!/^(|true|1|disable|prefer|require|verify-ca|verify-full)$/.test(MODES.get(asked) ?? asked)) {
    throw new Failure(
      "The URL's sslmode must be disable, prefer, require, verify-ca or verify-full.",
      2,
    );
  }
  let mode = MODES.get(asked) ?? asked;
  if (!mode) mode = root ? "verify-full" : isLocal ? "prefer" : "proven";
  // The drivers that have `ssl=true` take it to mean a verified server.
  if (mode === "true" || mode === "1") mode = root || isLocal ? "require" : "proven";
  if (mode === "require" || mode === "prefer") {
    if (root) mode = binding === "require" ? "verify-full" : "verify-ca";
    else if (binding === "require") mode = "proven";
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
  return {
    mode: /** @type {Tls["mode"]} */ (host.startsWith("/") ? "disable" : mode),
    given: { sslmode: asked, sslrootcert: root, channel_binding: binding },
    mayBind: binding !== "disable",
    files,
  };
}
