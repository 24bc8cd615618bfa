// Asks, and runs a plan as one transaction.
import { createInterface } from "node:readline/promises";
import pg from "pg";
import { Failure } from "../../lib/failure.mjs";
import { scramSecret } from "../../lib/scram.mjs";
import { visible } from "./text.mjs";

/** Postgres's own default. */
const SCRAM_ROUNDS = 4096;
const PROLOGUE =
  "BEGIN READ WRITE; SET LOCAL search_path = pg_catalog; SET LOCAL lock_timeout = '5s';";

/** @type {Record<string, string>} */
const ADVICE = {
  42501: "Use the URL of a superuser, or of the login that made this role.",
  42939: "Choose another name with --role.",
  "2BP01": "Have the owners of those revoke them, and run this again.",
  53200: "PostgreSQL 18 locks each table that a GRANT names. Raise max_locks_per_transaction.",
  "55P03": "Another session holds a lock. Try again shortly.",
};

/** @typedef {{role: string, password: string}} NewPassword `role` is quoted. */

/** @param {string[]} statements */
export function script(statements) {
  return ["BEGIN;", ...statements, "COMMIT;"].join("\n");
}

/**
 * Returns once the transaction is committed.
 * @param {import("./index.mjs").Run} run
 * @param {string[]} statements They have been shown.
 * @param {string} [password] The role's new one.
 */
export async function apply({ client, options, survey }, statements, password) {
  if (!options.yes) await confirm();
  const secret = password ? { role: survey.role, password } : undefined;
  try {
    await transact(client, statements, secret, sendHash).catch(async (error) => {
      // Neon keeps passwords outside Postgres, and refuses a hash.
      if (!/only supports being given plaintext/.test(error.message)) throw error;
      console.error("This server takes no hash, so it is sent the password itself.");
      await client.query("ROLLBACK");
      await transact(client, statements, secret, sendPassword);
    });
  } catch (error) {
    const failure = failureOf(/** @type {Error} */ (error));
    if (secret) failure.message = failure.message.replaceAll(secret.password, "(the password)");
    throw failure;
  }
}

async function confirm() {
  if (!process.stdin.isTTY) {
    throw new Failure(
      "Nothing was changed, since there is no terminal to ask in. To run this SQL, add --yes.",
      2,
    );
  }
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D close the terminal, and leave the question unanswered.
  const closed = new Promise((resolve) => terminal.once("close", () => resolve("")));
  const answer = await Promise.race([terminal.question("Run this? [y/N] "), closed]).catch(
    () => "",
  );
  terminal.close();
  if (!/^\s*y(es)?\s*$/i.test(answer)) throw new Failure("Nothing was changed.");
}

/**
 * @param {pg.Client} client
 * @param {string[]} statements
 * @param {NewPassword | undefined} secret
 * @param {typeof sendHash} send
 */
async function transact(client, statements, secret, send) {
  await client.query([PROLOGUE, ...statements].join("\n"));
  if (secret) await send(client, secret);
  await client.query("COMMIT").catch((error) => {
    if (error.severity === "ERROR") throw error;
    const again = secret ? "with --new-password" : "to be sure";
    throw new Failure(
      `The connection broke during COMMIT, which may have succeeded. Run this again ${again}.`,
    );
  });
}

/**
 * @param {string} role
 * @param {string} text
 */
function passwordStatement(role, text) {
  return `ALTER ROLE ${visible(role)} LOGIN PASSWORD '${text}';`;
}

/**
 * The server's log may hold any statement, and the hash of so long a password is of no use there.
 * @param {pg.Client} client
 * @param {NewPassword} secret
 */
async function sendHash(client, { role, password }) {
  await client.query(passwordStatement(role, scramSecret(password, SCRAM_ROUNDS)));
}

/**
 * As a parameter, it stays out of a log of DDL.
 * @param {pg.Client} client
 * @param {NewPassword} secret
 */
async function sendPassword(client, { role, password }) {
  await client.query("SELECT set_config('setup.statement', $1, true)", [
    passwordStatement(role, password),
  ]);
  await client.query("DO $$ BEGIN EXECUTE current_setting('setup.statement'); END $$");
}

/** @param {Error} error */
function failureOf(error) {
  if (error instanceof Failure) return error;
  const { code = "", detail } = error instanceof pg.DatabaseError ? error : {};
  const parts = [
    `Nothing was changed: ${error.message}.`,
    detail,
    ADVICE[code] ?? "Run this again.",
  ];
  return new Failure(visible(parts.filter(Boolean).join("\n")));
}
