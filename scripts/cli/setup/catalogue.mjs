// Runs the SQL files of this folder, which read the catalogue.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../../lib/failure.mjs";
import { marked } from "../../lib/own-sql.mjs";
import { ROOT } from "../../lib/paths.mjs";
import { visible } from "./text.mjs";

/**
 * @typedef {"DATABASE" | "SCHEMA" | "TABLE" | "SEQUENCE"} Kind
 *
 * @typedef {object} DatabaseObject
 * @property {number} oid
 * @property {Kind} kind A view counts as a table.
 * @property {string} name
 * @property {string | null} schema
 * @property {string} owner
 * @property {boolean} isWanted Whether it is the application's, and so for the role to read.
 * @property {boolean} isNeeded Whether the role would lack something without a grant of its own.
 * @property {boolean} isPrivate Whether it is one of the server's own tables, which hold copies of rows.
 * @property {boolean} isGranted
 * @property {string[]} grantedColumns
 *
 * @typedef {object} Owner
 * @property {string} name
 * @property {boolean} isSuperuser
 * @property {"held" | "by SET ROLE" | "none"} reach How the login can act for it.
 * @property {"yes" | "perhaps" | "no"} makesTables
 *
 * @typedef {{owner: string, schema: string | null, kind: Kind}} DefaultPrivilege
 *
 * @typedef {object} ExistingRole
 * @property {string | null} comment
 * @property {boolean} isHeld Whether the login has its rights.
 * @property {string[]} owns
 * @property {{oid: number, name: string, hasConnect: boolean}[]} otherDatabases Those in which it has rights.
 *
 * @typedef {object} Survey
 * @property {string} role
 * @property {string} login
 * @property {string} quotedLogin
 * @property {{oid: number, name: string}} database
 * @property {boolean} isReplica
 * @property {boolean} mayMakeRoles
 * @property {ExistingRole | null} existing
 * @property {{name: string, mayGrant: boolean, grantors: (string | null)[]}[]} monitoring
 * @property {Owner[]} owners
 * @property {DatabaseObject[]} objects
 * @property {DefaultPrivilege[]} defaults
 */

const FRAGMENTS = join(ROOT, "src", "db", "catalogue", "fragments");

/**
 * Gives the one row of a file's statement.
 * @param {import("pg").Client} client
 * @param {"survey" | "proof" | "columns"} name
 * @param {unknown[]} params
 */
export async function ask(client, name, params) {
  const text = withFragments(readFileSync(new URL(`${name}.sql`, import.meta.url), "utf8"));
  try {
    // Nothing that another role has put on the search path may run with this login's rights.
    await client.query(
      marked("BEGIN READ ONLY", "SET LOCAL search_path = pg_catalog", "SET LOCAL jit = off"),
    );
    const { rows } = await client.query(marked(text), params);
    await client.query(marked("ROLLBACK"));
    return rows[0];
  } catch (error) {
    const { message } = /** @type {Error} */ (error);
    throw new Failure(`The catalogue could not be read: ${visible(message)}. Run this again.`);
  }
}

/**
 * Writes out the server's own fragments, so that both agree on which schemas and tables are whose.
 * @param {string} sql
 */
function withFragments(sql) {
  return sql.replace(/\{(\w+)\(([\w.]+)\)\}/g, (_, fragment, argument) =>
    readFileSync(join(FRAGMENTS, `${fragment}.sql`), "utf8").replaceAll("{name}", argument),
  );
}
