// Finds out what the role can really do, once its grants are committed.
import { Failure } from "../../lib/failure.mjs";
import { marked } from "../../lib/own-sql.mjs";
import { connectClient } from "../client.mjs";
import { ask } from "./catalogue.mjs";
import { counted, groupBy, listed, sqlList, visible } from "./text.mjs";

const NO_PRIVILEGE = "42501";

/**
 * @typedef {{oid: number, name: string, schema: string, isPlain: boolean, rows: "all" | "some" | "none"}} Readable
 * @typedef {{name: string, through: string, isSequence?: boolean}} Right `through` is PUBLIC, or the role that holds it.
 *
 * @typedef {object} Rights
 * @property {boolean} mayLogIn
 * @property {boolean} mayConnect
 * @property {string[]} mightyRoles
 * @property {Readable[]} readable
 * @property {Right[]} writable
 * @property {Right[]} createsIn
 * @property {string[]} definers
 */

/**
 * @param {import("pg").Client} client The privileged login's.
 * @param {{name: string, quoted: string}} role
 * @param {import("./catalogue.mjs").DatabaseObject[]} tables Those that it is meant to read.
 * @param {import("../connection-string.mjs").Connection} [reader] Its own login, if the password is known.
 * @returns {Promise<import("./index.mjs").Verdict>}
 */
export async function prove(client, { name, quoted }, tables, reader) {
  const role = visible(quoted);
  /** @type {Rights} */
  const rights = await ask(client, "proof", [name]);
  const [meant, open] = [tables, rights.readable].map(
    (list) => new Set(list.map(({ oid }) => oid)),
  );
  const readable = rights.readable.filter(({ oid }) => meant?.has(oid));
  const unreadable = tables.filter(({ oid }) => !open?.has(oid)).map(({ name }) => name);

  const faults = faultsOf(role, rights, unreadable);
  const schemas = [...new Set(readable.map(({ schema }) => schema))];
  const notes = [
    schemas.length > 0
      ? `${role} can read ${readable.length.toLocaleString("en")} of the tables and views, in ${listed(schemas)}.`
      : `${role} has no table to read yet. If you meant another database, put its name in the URL.`,
  ];
  if (reader) {
    await tryOut(reader, readable, rights.writable).then(
      (outcome) => notes.push(outcome),
      (error) => faults.push(failedTrial(role, error)),
    );
  }
  if (rights.writable.length + rights.mightyRoles.length === 0) {
    notes.push("The catalogue shows that it cannot write to any table or sequence.");
  }
  return { notes: [...notes, ...policyNotes(role, readable), ...cautions(rights)], faults };
}

/**
 * @param {string} role
 * @param {Rights} rights
 * @param {string[]} unreadable
 */
function faultsOf(role, { mayLogIn, mayConnect, mightyRoles, writable }, unreadable) {
  return [
    !mayLogIn && `${role} may not log in. --new-password lets it in again.`,
    !mayConnect && `${role} may not connect to this database.`,
    unreadable.length > 0 && `${role} cannot read ${listed(unreadable)}.`,
    mightyRoles.length > 0 &&
      `${role} is more than a reader: it can act as ${listed(mightyRoles)}, with power over the whole server. Take that away, or choose another name with --role.`,
    ...[...groupBy(writable, ({ through }) => visible(through))].map(([through, objects]) => {
      const names = listed(objects.map(({ name }) => name));
      const remedy = [role, "PUBLIC"].includes(through)
        ? revokingWrites(objects, through)
        : [`REVOKE ${through} FROM ${role};`];
      const heading = `${role} can write to ${names}, by the rights of ${through}. Grant those rights to whoever needs them, and then run:`;
      return [heading, ...remedy].join("\n  ");
    }),
  ].filter((fault) => fault !== false);
}

/**
 * @param {Right[]} objects
 * @param {string} holder
 */
function revokingWrites(objects, holder) {
  const clauses = groupBy(objects, ({ isSequence }) =>
    isSequence ? "USAGE, UPDATE ON SEQUENCE" : "INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER ON",
  );
  return [...clauses].map(
    ([clause, all]) => `REVOKE ${clause} ${sqlList(all.map(({ name }) => name))} FROM ${holder};`,
  );
}

/**
 * Logs in, reads a table, and tries to delete from it. No value is fetched, and no row would be deleted.
 * @param {import("../connection-string.mjs").Connection} reader
 * @param {Readable[]} readable
 * @param {Right[]} writable
 */
async function tryOut(reader, readable, writable) {
  const client = await connectClient(reader);
  const known = new Set(writable.map(({ name }) => name));
  const table = readable.find(({ isPlain, name }) => isPlain && !known.has(name));
  const run = (/** @type {string[]} */ ...statements) => client.query(marked(...statements));
  try {
    if (!table) return "It has logged in. There is no table without a policy to try it on.";
    await run("BEGIN READ WRITE", "SET LOCAL lock_timeout = '5s'");
    await run(`SELECT FROM ONLY ${table.name} LIMIT 1`);
    const refusal = await run(`DELETE FROM ONLY ${table.name} WHERE false`).catch((error) => error);
    await run("ROLLBACK");
    if (refusal.code !== NO_PRIVILEGE)
      throw new Error(`a DELETE from ${table.name} was not refused`);
    return `It has logged in and read ${visible(table.name)}, and Postgres refused it a DELETE there.`;
  } finally {
    await client.end();
  }
}

/**
 * @param {string} role
 * @param {Error} error
 */
function failedTrial(role, error) {
  if (!(error instanceof Failure)) return `The trial as ${role} failed: ${visible(error.message)}.`;
  return (
    `${role} could not log in: ${error.message} The role is made, and the config has its password. ` +
    "Check that pg_hba.conf and any pooler let it in. If the server wants a client certificate, add sslcert and sslkey to the URL."
  );
}

/**
 * @param {string} role
 * @param {Readable[]} readable
 */
function policyNotes(role, readable) {
  const [empty = [], filtered = []] = ["none", "some"].map((rows) =>
    readable.filter((table) => table.rows === rows).map(({ name }) => name),
  );
  return [
    empty.length > 0 &&
      `Row-level security will show ${counted(empty.length, "table")} empty: ${listed(empty)}. To show a table's rows:\n` +
        `  CREATE POLICY ${role} ON ${visible(empty[0] ?? "")} FOR SELECT TO ${role} USING (true);`,
    filtered.length > 0 &&
      `Row-level security will show only the rows that a policy allows, which may be none, in ${listed(filtered)}.`,
  ].filter((note) => note !== false);
}

/**
 * These let the login itself change something, though not inside the server's read-only transaction.
 * @param {Rights} rights
 */
function cautions({ createsIn, definers }) {
  return [
    ...[...groupBy(createsIn, ({ through }) => visible(through))].map(([through, schemas]) => {
      const names = schemas.map(({ name }) => name);
      return (
        `Outside this server, it could create tables of its own in ${listed(names)}, by the rights of ${through}. ` +
        `If nothing depends on that:\n  REVOKE CREATE ON SCHEMA ${sqlList(names)} FROM ${through};`
      );
    }),
    ...(definers.length > 0
      ? [
          `It can call ${listed(definers)}. Such a function runs with its owner's rights, and could write outside this server.`,
        ]
      : []),
  ];
}
