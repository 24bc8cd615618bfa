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
 * @property {{table: string, column: string}[]} findings
 * @property {{name: string, reason: string}[]} not_searched
 *
 * @typedef {object} Hiding
 * @property {Map<number, Column[]>} cleared By the table's oid.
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
  let { corrections, search } = await searchWith(call, merged(options, earlier), options);

  // A column stays hidden when it is renamed, and when today's sample happens to miss what it holds.
  const places = new Set(earlier?.oid === survey.database.oid ? earlier.found : []);
  const slipping = clearedBy(search, columns)
    .filter(({ place, isDenied }) => (record.hides ? places.has(place) : isDenied))
    .filter(
      (column) =>
        !corrections.keep.some((name) => means(name, column.table) || means(name, nameOf(column))),
    );
  const asked = { ...corrections, hide: [...corrections.hide, ...slipping.map(nameOf)] };
  if (slipping.length > 0) search = await find(call, asked);

  const open = new Set(clearedBy(search, columns));
  const hidden = columns.filter((column) => !open.has(column));
  const findings = new Set(search.findings.map(({ table, column }) => `${table} ${column}`));
  const found = hidden
    .filter(({ table, name, place }) => places.has(place) || findings.has(`${table} ${name}`))
    .map(({ place }) => place);
  const cleared = groupBy([...open], ({ oid }) => oid);
  const owners = new Set(tables.map(({ owner }) => owner));
  for (const { oid, owner } of tables) if (cleared.has(oid)) owners.delete(owner);
  return {
    cleared,
    choices: { ...survey.database, ...corrections, found },
    asked,
    notes: describe(hidden, search),
    faults: survey.owners
      .filter(({ name, reach }) => reach !== "held" && owners.has(name))
      .map(({ name }) => unsearched(visible(name), visible(survey.quotedLogin))),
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
 * @param {string} owner
 * @param {string} login
 */
function unsearched(owner, login) {
  return (
    `This login cannot read the tables of ${owner}, so they were not searched, and stay unreadable. ` +
    `Run setup with the URL of a superuser, or again once this has been run:\nGRANT ${owner} TO ${login};`
  );
}
