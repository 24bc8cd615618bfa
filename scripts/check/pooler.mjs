// The checks of what a pooler may get wrong although plain queries work.
import { randomInt } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { call, callParams, rows } from "./calls.mjs";
import { Problem } from "./endpoint.mjs";

// The faults that users report of Hyperdrive show on only some calls.
const ROUNDS = 5;
const SLEEP_SECONDS = 10;
const PATIENCE_MS = 4_000;
const LIKE_A_DATE = "01/02/2031";
const WAY_OUT = "Set PG_PIPELINE=false and turn the pooler's cache off, or connect directly.";

/**
 * @typedef {import("./database.mjs").Database} Database
 * @typedef {import("./database.mjs").Verdict} Verdict
 */

/**
 * A plan begins with a Parse that no Bind follows.
 * @param {Database} database
 */
export async function parseAlone(database) {
  const tool = { name: database.tool.name.replace(/execute_sql$/, "explain_query") };
  for (let round = 0; round < ROUNDS; round++) {
    const { isError, text } = await call({ ...database, tool }, `SELECT ${round}`);
    if (isError) throw new Problem(`A plan could not be made. ${WAY_OUT}\n${text}`);
  }
  return "A statement is checked without being run.";
}

/**
 * For a value that could be a date, the server has the statement described. Only if that fails does
 * it say that this text may have been read as one.
 * @param {Database} database
 */
export async function describeAlone(database) {
  for (let round = 0; round < ROUNDS; round++) {
    const query = `SELECT pg_catalog.length($1) + ${round} AS n`;
    const { text, rows } = await call(database, query, { params: [LIKE_A_DATE] });
    if (rows?.[0]?.n !== LIKE_A_DATE.length + round || text.includes(LIKE_A_DATE)) {
      throw new Problem(`The type of a parameter could not be asked for. ${WAY_OUT}\n${text}`);
    }
  }
  return "Postgres says what it takes a parameter for.";
}

/**
 * A type that is not built in takes a second transaction, to look it up.
 * @param {Database} database
 */
export async function customTypes(database) {
  const [found] = await rows(
    database,
    `SELECT t.oid::pg_catalog.regtype::pg_catalog.text AS type, enumlabel AS label
     FROM pg_catalog.pg_enum JOIN pg_catalog.pg_type t ON t.oid = enumtypid
     WHERE pg_catalog.has_schema_privilege(typnamespace, 'USAGE') LIMIT 1`,
  );
  const { type, label } = found ?? { type: "information_schema.sql_identifier", label: "any" };
  const query = `SELECT value AS one, ARRAY[value] AS list FROM (SELECT $1::${type}) AS given (value)`;
  const result = await call(database, query, { params: [label] });
  const { one, list } = result.rows?.[0] ?? {};
  if (one !== label || !Array.isArray(list) || list[0] !== label) {
    throw new Problem(`A value of type ${type} did not come back. ${WAY_OUT}\n${result.text}`);
  }
  return found
    ? `A value of ${type} comes back, alone and in an array.`
    : "There is no enum here. A type that is looked up in the same way comes back.";
}

/**
 * @param {Database} database
 * @returns {Promise<Verdict>}
 */
export async function hangUp(database) {
  const mark = randomInt(2 ** 31);
  // The mark is in two pieces here, so that this query does not find itself.
  const look = `SELECT FROM pg_catalog.pg_stat_activity
                WHERE state = 'active' AND query LIKE '%hang_up_' || '${mark}%'`;
  /** @param {boolean} isRunning */
  async function becomes(isRunning) {
    for (const end = Date.now() + PATIENCE_MS; Date.now() < end; await sleep(250)) {
      if ((await rows(database, look)).length > 0 === isRunning) return true;
    }
    return false;
  }

  const query = `SELECT pg_catalog.pg_sleep(${SLEEP_SECONDS}) AS hang_up_${mark}`;
  const leave = database.endpoint.startCall(callParams(database, query));
  if (!(await becomes(true).finally(leave))) {
    const text = "No second call saw the first one run, as with a pool of one connection.";
    return { status: "skip", text };
  }
  if (await becomes(false)) return "A query ends when its client hangs up.";
  return {
    status: "note",
    text:
      "A query ran on after its client hung up, so only STATEMENT_TIMEOUT_MS ends one, and a cancelled " +
      "write may commit. PostgreSQL 13 does that, as does a proxy or pooler that hides the hang-up.",
  };
}
