// Loads a schema file into the embedded PostgreSQL. The server's own tool applies it, so that a file
// means here what it would mean to a real database.
import { randomUUID } from "node:crypto";
import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import pg from "pg";
import { startPGlite } from "../../databases/pglite/server.mjs";
import { Failure } from "../../lib/failure.mjs";
import { callTool } from "../call-tool.mjs";
import { startWorkerd } from "../workerd.mjs";
import { filesAt, piecesOf } from "./scripts.mjs";

// The server knows these two names. What the first one owns has no owner as far as the file says.
const LOADER = "mcp_schema_file";
const READER = "mcp_schema_file_reader";
const TIMEOUT_MS = 120_000;

const BEFORE = `
  CREATE ROLE ${LOADER} LOGIN SUPERUSER;
  CREATE ROLE ${READER} LOGIN IN ROLE pg_read_all_data`;
// The schema public starts with an owner and a grant, which the file has not stated.
const AFTER = `
  DROP SCHEMA IF EXISTS ${LOADER} CASCADE;
  UPDATE pg_namespace SET nspacl = NULL
  WHERE oid = 2200 AND nspacl = ARRAY[makeaclitem(nspowner, nspowner, 'USAGE, CREATE', false), makeaclitem(0, nspowner, 'USAGE', false)];
  DO $$ BEGIN
    IF EXISTS (SELECT FROM pg_namespace WHERE oid = 2200 AND nspowner = 'pg_database_owner'::regrole) THEN
      ALTER SCHEMA public OWNER TO ${LOADER};
    END IF;
  END $$`;

/**
 * Gives the URL of a login that can only read the result.
 * @param {string} path
 * @param {string} password
 */
export async function load(path, password) {
  const scripts = filesAt(path).flatMap((file) => piecesOf(file).map((sql) => ({ file, sql })));
  const extensions = extensionsFor(scripts.map(({ sql }) => sql));
  const database = await startPGlite({ statementTimeoutMs: TIMEOUT_MS }, password, extensions);
  const as = (/** @type {string} */ username) =>
    Object.assign(new URL(database.url), { username }).href;
  await run(database.url, BEFORE);
  const token = randomUUID();
  const settings = {
    DATABASE_URL: as(LOADER),
    MCP_AUTH_TOKEN: token,
    ALLOW_WRITES: "true",
    ALLOW_PRIVILEGED_LOGIN: "true",
    NTL_SCHEMA: LOADER,
    STATEMENT_TIMEOUT_MS: String(TIMEOUT_MS),
  };
  const worker = await startWorkerd(settings, undefined, () => {});
  try {
    /** @type {string[]} */
    const roles = [];
    for (const [number, { file, sql }] of scripts.entries()) {
      const error = await apply(
        { url: worker.url, token },
        database.url,
        { name: `file_${number}`, sql },
        roles,
      );
      if (error) throw new Failure(explain(file, error));
    }
    worker.stop();
    await run(database.url, AFTER);
    if (roles.length > 0) {
      console.error(
        `${path} names roles that it does not create, so stand-ins were made: ${roles.join(", ")}.`,
      );
    }
    return { url: as(READER), stop: database.stop };
  } catch (error) {
    worker.stop();
    await database.stop();
    throw error;
  }
}

/**
 * Gives the error, if there is one. A missing role is made, and added to `roles`.
 * @param {import("../post.mjs").Target} target
 * @param {string} superuserUrl
 * @param {{name: string, sql: string, transaction?: boolean}} migration
 * @param {string[]} roles
 * @returns {Promise<string | undefined>}
 */
async function apply(target, superuserUrl, migration, roles) {
  const { text } = await callTool(target, "apply_migration", migration);
  const { result } = JSON.parse(text);
  if (result && !result.isError) return undefined;

  /** @type {string} */
  const error = result?.content[0].text ?? text;
  const [, role] = error.match(/role "(.+)" does not exist/) ?? [];
  if (role && !roles.includes(role)) {
    roles.push(role);
    await run(superuserUrl, `CREATE ROLE ${pg.escapeIdentifier(role)}`);
    return apply(target, superuserUrl, migration, roles);
  }
  // One transaction has room for only so many locks.
  const needsParts =
    migration.transaction === undefined && /transaction: false|SQLSTATE: 53200/.test(error);
  return needsParts
    ? apply(target, superuserUrl, { ...migration, transaction: false }, roles)
    : error;
}

/**
 * @param {string} file
 * @param {string} error
 */
function explain(file, error) {
  const [, extension] = error.match(/extension "(.+)" is not available/) ?? [];
  const advice = extension
    ? `\nThe embedded PostgreSQL lacks the extension ${extension}. Load the file into a server that has it, and give that one's URL.`
    : "";
  // The first line is about a migration, which the user did not ask for.
  return `${file} does not load.\n${error.slice(Math.max(error.indexOf("Error: "), 0)).trim()}${advice}`;
}

/**
 * Each extension takes time to unpack, so this picks those that the scripts may name.
 * @param {string[]} scripts
 */
function extensionsFor(scripts) {
  const folder = dirname(
    createRequire(import.meta.url).resolve("@electric-sql/pglite/contrib/cube"),
  );
  const all = readdirSync(folder).flatMap((name) => name.match(/^(\w+)\.js$/)?.[1] ?? []);
  const words = new Set(
    scripts.flatMap(
      (sql) => sql.toLowerCase().replaceAll("uuid-ossp", "uuid_ossp").match(/\w+/g) ?? [],
    ),
  );
  return all.filter((name) => words.has(name) || (name === "cube" && words.has("earthdistance")));
}

/**
 * @param {string} url
 * @param {string} sql
 */
async function run(url, sql) {
  const client = new pg.Client(url);
  await client.connect();
  await client.query(sql).finally(() => client.end());
}
