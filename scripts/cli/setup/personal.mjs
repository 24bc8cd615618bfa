// Which columns a role that hides personal data may read. ntl_find_personal_data decides that.
import { Failure } from "../../lib/failure.mjs";
import { ask } from "./catalogue.mjs";
import { means, merged, without } from "./corrections.mjs";
import { choicesIn } from "./record.mjs";
import { counted, groupBy, listed, visible } from "./text.mjs";

/** The most that the tool allows. It returns as soon as it is done. */
const SECONDS = 300;

/**
 * @typedef {import("./index.mjs").Run} Run
 * @typedef {import("./catalogue.mjs").DatabaseObject} Table
 * @typedef {import("./corrections.mjs").Corrections} Corrections
 *
 * @typedef {object} Column
 * @property {number} oid Its table's.
 * @property {string} table
 * @property {string} place
 * @property {string} name
 * @property {string} quoted
 * @property {boolean} isDenied Whether the role has been granted other columns of the table, and not this.
 *
 * @typedef {object} Search
 * @property {{oid: number, readable: string[]}[]} relations
 * @property {{routine: string}[]} routines Those that run with their owner's rights, and may return personal data.
 * @property {{table: string, column: string}[]} findings
 * @property {{name: string, reason: string}[]} not_searched
 *
 * @typedef {object} Hiding
 * @property {Map<number, Column[]>} cleared By the table's oid.
 * @property {string[]} closedSchemas They have nothing to read, and such a routine that PUBLIC may be free to call.
 * @property {import("./record.mjs").Choices} choices What the role is to remember.
 * @property {Corrections} asked What the tool was last given.
 * @property {string[]} notes
 * @property {string[]} faults
 */

/**
 * @param {Run} run
 * @returns {Promise<Hiding>}
 */
export async function chooseColumns({ options, client, call, survey, record }) {
  const tables = survey.objects.filter(({ kind, isWanted }) => kind === "TABLE" && isWanted);
  /** @type {{columns: Column[]}} */
  const { columns } = await ask(client, "columns", [options.role, tables.map(({ oid }) => oid)]);
  const earlier = choicesIn(record, survey.database);
  console.error("Looking for personal data…");
  const { corrections, search: first } = await searchWith(call, merged(options, earlier), options);

  // A column stays hidden when it is renamed, and when today's sample happens to miss what it holds.
  // Where no places are on record, as in a copy of the database, the role's grants tell which were hidden.
  const places = earlier?.oid === survey.database.oid ? new Set(earlier.found) : undefined;
  const slipping = clearedBy(first, columns)
    .filter(({ place, isDenied }) => places?.has(place) ?? isDenied)
    .filter((column) => !isKept(column, corrections));
  const asked = { ...corrections, hide: [...corrections.hide, ...slipping.map(nameOf)] };
  const search = slipping.length > 0 ? await find(call, asked) : first;

  const open = new Set(clearedBy(search, columns));
  const hidden = columns.filter((column) => !open.has(column));
  const findings = new Set(search.findings.map(({ table, column }) => `${table} ${column}`));
  const found = hidden
    .filter(({ table, name, place }) => places?.has(place) || findings.has(`${table} ${name}`))
    .map(({ place }) => place);
  const cleared = groupBy([...open], ({ oid }) => oid);
  const readable = tables.filter(({ oid }) => cleared.has(oid));
  return {
    cleared,
    closedSchemas: schemasToClose(survey, readable, search),
    choices: { ...survey.database, ...corrections, found },
    asked,
    notes: describe(hidden, search),
    faults: unsearchedOwners(survey, tables, readable),
  };
}

/**
 * Asks the tool what the role can still reach.
 * @param {Run} run
 * @param {Hiding} hiding
 * @returns {Promise<import("./index.mjs").Verdict>}
 */
export async function proveHidden({ options: { role }, call, survey, record }, { asked }) {
  const notes = [
    "New tables and columns stay unreadable until you run setup again.",
    "It gets no monitoring, since other logins' queries hold personal data too.",
  ];
  const elsewhere = (survey.existing?.otherDatabases ?? [])
    .filter(({ oid }) => !record.hides?.some((choices) => choices.oid === oid))
    .map(({ name }) => name);
  if (elsewhere.length > 0) {
    notes.push(`Nothing is hidden from it in ${listed(elsewhere)} until you run setup there too.`);
  }
  /** @type {{open_routes: number, sql: string, obstacles: {objects: string[], advice: string}[]}} */
  const left = await call("find_personal_data", { ...asked, role, seconds: SECONDS });
  if (left.open_routes === 0) {
    return {
      notes: ["It has no route to the personal data that was found.", ...notes],
      faults: [],
    };
  }
  const lines = [
    `Personal data is still within its reach, by ${counted(left.open_routes, "route")}.`,
    ...left.obstacles.flatMap(({ objects, advice }) => [
      visible(advice),
      objects.length > 0 && `  ${listed(objects)}`,
    ]),
    left.sql && `This closes what was granted to the role itself:\n${visible(left.sql)}`,
  ];
  return { notes, faults: [lines.filter(Boolean).join("\n")] };
}

/**
 * Forgets each name from an earlier run whose table or column has gone.
 * @param {Run["call"]} call
 * @param {Corrections} corrections
 * @param {Corrections} given Those of this run, which must be right.
 * @returns {Promise<{corrections: Corrections, search: Search}>}
 */
async function searchWith(call, corrections, given) {
  try {
    return { corrections, search: await find(call, corrections) };
  } catch (error) {
    const { message } = /** @type {Error} */ (error);
    const gone = [...corrections.hide, ...corrections.keep].find((name) =>
      message.includes(`${JSON.stringify(name)} names no `),
    );
    if (!gone || [...given.hide, ...given.keep].includes(gone)) throw error;
    console.error(`${visible(gone)} is no longer there, so its correction is forgotten.`);
    return searchWith(
      call,
      without(corrections, (name) => name === gone),
      given,
    );
  }
}

/**
 * @param {Run["call"]} call
 * @param {Corrections} corrections
 * @returns {Promise<Search>}
 */
async function find(call, corrections) {
  const search = await call("find_personal_data", { ...corrections, seconds: SECONDS });
  if (search.relations) return search;
  throw new Failure("Nothing was changed: this database has too many columns to search at once.");
}

/**
 * @param {Search} search
 * @param {Column[]} columns
 */
function clearedBy({ relations }, columns) {
  const readable = new Map(relations.map(({ oid, readable }) => [oid, new Set(readable)]));
  return columns.filter(({ oid, name }) => readable.get(oid)?.has(name));
}

/**
 * @param {Column} column
 * @param {Corrections} corrections
 */
function isKept(column, { keep }) {
  return keep.some((name) => means(name, column.table) || means(name, nameOf(column)));
}

/** @param {Column} column */
function nameOf({ table, quoted }) {
  return `${table}.${quoted}`;
}

/**
 * @param {Column[]} hidden
 * @param {Search} search
 */
function describe(hidden, { not_searched: gaps }) {
  return [
    hidden.length > 0
      ? `This hides ${counted(hidden.length, "column")}:`
      : "No personal data was found.",
    ...[...groupBy(hidden, ({ table }) => table)].map(
      ([table, own]) => `  ${visible(table)}: ${listed(own.map(({ quoted }) => quoted))}`,
    ),
    ...[...groupBy(gaps, ({ reason }) => reason)].map(
      ([reason, all]) => `Not searched (${reason}): ${listed(all.map(({ name }) => name))}.`,
    ),
    "That is a guess from names and a sample, and free text can hold anything. --hide and --keep correct it.",
  ];
}

/**
 * @param {Run["survey"]} survey
 * @param {Table[]} readable
 * @param {Search} search
 */
function schemasToClose({ objects }, readable, { routines }) {
  const inUse = new Set(readable.map(({ schema }) => schema));
  return objects
    .filter(({ kind, name }) => kind === "SCHEMA" && !inUse.has(name))
    .map(({ name }) => name)
    .filter((name) => routines.some(({ routine }) => routine.startsWith(`${name}.`)));
}

/**
 * @param {Run["survey"]} survey
 * @param {Table[]} tables
 * @param {Table[]} readable
 */
function unsearchedOwners({ owners, quotedLogin }, tables, readable) {
  const unsearched = new Set(tables.map(({ owner }) => owner));
  for (const { owner } of readable) unsearched.delete(owner);
  return owners
    .filter(({ name, reach }) => reach !== "held" && unsearched.has(name))
    .map(({ name }) =>
      visible(
        `This login cannot read the tables of ${name}, so they were not searched, and stay unreadable. ` +
          `Run setup with the URL of a superuser, or again once this has been run:\nGRANT ${name} TO ${quotedLogin};`,
      ),
    );
}
