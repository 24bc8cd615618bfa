// The command's arguments.
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { Failure } from "../lib/failure.mjs";
import { ROOT } from "../lib/paths.mjs";
import { ROUTE_OPTIONS, takeRoute } from "./route.mjs";

/** @type {{name: string, version: string} & Record<"dependencies" | "devDependencies", Record<string, string>>} */
export const MANIFEST = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));

export const USAGE = `An MCP server for PostgreSQL.

Usage: ${MANIFEST.name} [OPTIONS] [URL | NAME=URL... | NAME=FILE...]
       ${MANIFEST.name} setup URL [--role NAME] [--yes | --print] [--hide-personal ...]
       ${MANIFEST.name} check URL [--admin]
       ${MANIFEST.name} init DIR [--url URL --people NAMES ...]
       ${MANIFEST.name} token SUBJECT TENANT [HOURS]

  URL          The database, as postgres://user:password@host/database. Default: DATABASE_URL
  NAME=URL     One of several databases
  NAME=FILE    A schema.sql or a folder of migrations, served as one more database
  setup URL    Makes a login that can only read, from a privileged one, and prints a client's config. See setup --help
  check URL    Tries a deployment from outside, with the token in MCP_AUTH_TOKEN
  init DIR     Writes a wrangler project, to deploy on Cloudflare without Rust. See init --help
  token        Prints a tenant's token, signed with SCOPE_TOKEN_SECRET

Options:
  --demo                    Serves a demo database, which goes when you stop
  --http                    Serves on a loopback port (PORT, or 8787) in place of stdio
  --admin                   Allows writes
  --allow-privileged-login  Runs SQL even as a superuser or a provider's master login
  --ssh DESTINATION         Reaches the database through ssh, as user@host or a Host of your config
  --password-command LINE   Runs this for the password of each new connection, as for RDS's IAM
  --help, --version

Other settings come from the environment: see ${join(ROOT, "docs", "configuration.md")}`;

export const SETUP_USAGE = `Usage: ${MANIFEST.name} setup URL [OPTIONS]

Makes a login that can only read, from the URL of one that can create roles, and prints a client's config.
Run it again to bring the grants up to date.

  --role NAME      The new login. Default: mcp_reader
  --yes            Runs the SQL without asking
  --print          Only prints the SQL
  --new-password   Replaces the password of a login that setup made
  --hide-personal  Keeps the login from the columns in which personal data is found
  --hide NAME      Hides this table or table.column too
  --keep NAME      Leaves this one readable
  --remove         Takes the login and its grants away
  --ssh DESTINATION, --password-command LINE`;

export const INIT_USAGE = `Usage: ${MANIFEST.name} init DIR [OPTIONS]

Writes a project that \`npm run deploy\` puts on Cloudflare. In a terminal and without options, it asks.

  --url URL          The reader's login, as \`setup\` makes it. Default: DATABASE_URL
  --people NAMES     Who may read, as in ana,ben. Each gets a token
  --writers NAMES    Who may also write, through a second Worker. They approve each of their writes
  --writer-url URL   That Worker's login. Default: WRITER_DATABASE_URL
  --approvers NAMES  Only they approve a write, and never their own
  --no-approval      Writes run without approval
  --sign-in          Adds a sign-in page, for claude.ai and ChatGPT
  --history          Keeps a history of the database's activity`;

const FLAGS = ["--demo", "--http", "--admin", "--allow-privileged-login"];

/**
 * @typedef {object} Options
 * @property {{name?: string, text: string, isFile?: boolean}[]} databases
 * @property {import("./route.mjs").Route} route
 * @property {boolean} demo
 * @property {boolean} http
 * @property {Record<string, string>} settings Those that flags stand for.
 */

/**
 * No message repeats an argument, which may hold a password.
 * @param {string[]} args
 * @returns {Options}
 */
export function readOptions(args) {
  const { route, rest } = takeRoute(args);
  const words = rest.map((word) => word.trim()).filter((word) => word && word !== "--");
  const flags = words.filter((word) => word.startsWith("-"));
  if (!flags.every((flag) => FLAGS.includes(flag))) {
    const known = [...FLAGS, ...ROUTE_OPTIONS].join(", ");
    throw new Failure(`Unknown option. The options are ${known} and --help.`, 2);
  }
  const databases = words.filter((word) => !flags.includes(word)).map(database);
  if (databases.length > 1 && databases.some(({ name }) => !name)) {
    const example = "as in shop=postgres://... staging=postgres://...";
    throw new Failure(`Give one URL, in quotes, or name each of several, ${example}`, 2);
  }
  const demo = flags.includes("--demo");
  if (demo && databases.length > 0) throw new Failure("Give --demo or a URL, and not both.", 2);
  if (demo && (route.ssh || route.passwordCommand)) {
    throw new Failure(`--demo takes neither ${ROUTE_OPTIONS.join(" nor ")}.`, 2);
  }
  const settings = {
    ...(flags.includes("--admin") && { ALLOW_WRITES: "true" }),
    ...(flags.includes("--allow-privileged-login") && { ALLOW_PRIVILEGED_LOGIN: "true" }),
  };
  return { databases, route, demo, http: flags.includes("--http"), settings };
}

/** @param {string} word */
function database(word) {
  const [, label, path = ""] = word.match(/^([\w.-]+)\s*=\s*["']?([^=]+?)["']?$/) ?? [];
  // In a connection string, `host` can be a folder too.
  if (
    label &&
    label !== "host" &&
    !path.includes("://") &&
    (/\.sql$|[/\\]/i.test(path) || existsSync(path))
  ) {
    return { name: label, text: path.replace(/^~(?=[/\\])/, homedir()), isFile: true };
  }
  const [, name, text = word] = word.match(/^([^=:/]+)=(\s*["']?[\w+:]+:\/\/.*)$/s) ?? [];
  return { name, text };
}
