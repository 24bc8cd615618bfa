// Which columns a role that hides personal data may read. ntl_find_personal_data decides that.
import { Failure } from "../../lib/failure.mjs";
import { ask } from "./catalogue.mjs";
import { choicesIn } from "./record.mjs";
import { counted, groupBy, listed, visible } from "./text.mjs";

/** The most that the tool allows. It returns as soon as it is done. */
const SECONDS = 300;

/**
 * @typedef {import("./catalogue.mjs").Survey} Survey
 * @typedef {import("./server.mjs").CallTool} CallTool
 * @typedef {{oid: number, place: string, name: string, quoted: string}} Column `oid` is its table's.
 * @typedef {{hide: string[], keep: string[]}} Corrections
 *
 * @typedef {object} Search
 * @property {{oid: number, table: string, readable: string[], withheld: string[]}[] | null} relations
 * @property {{table: string, column: string, kind: string}[]} findings
 * @property {{name: string, reason: string}[]} not_searched
 *
 * @typedef {object} Hiding
 * @property {Map<number, Column[]>} cleared By the table's oid.
 * @property {import("./record.mjs").Choices} choices What the role is to remember.
 * @property {Corrections} asked What the tool was last given.
 * @property {string[]} notes
 */

/**
 * @param {import("pg").Client} client
 * @param {CallTool} call
 * @param {Survey} survey
 * @param {import("./record.mjs").Record} record
 * @param {Corrections} given
 * @returns {Promise<Hiding>}
 */
export async function chooseColumns(client, call, survey, record, given) {
  const tables = new Map(
    survey.objects
      .filter(({ kind, isWanted }) => kind === "TABLE" && isWanted)
      .map((table) => [table.oid, table]),
  );
  /** @type {{columns: Column[]}} */
  const { columns } = await ask(client, "columns", [[...tables.keys()]]);
  const nameOf = (/** @type {Column} */ { oid, quoted }) => `${tables.get(oid)?.name}.${quoted}`;
  const earlier = choicesIn(record, survey.database);

  console.error("Looking for personal data…");
  const { corrections, search: first } = await searchWith(call, given, earlier);
  let [search, asked] = [first, corrections];
  // A column stays hidden when it is renamed, and when today's sample happens to miss what it holds.
  const places = new Set(earlier?.oid === survey.database.oid ? earlier.found : []);
  const wasHidden = (/** @type {Column} */ { oid, place, name }) => {
    const granted = tables.get(oid)?.grantedColumns ?? [];
    return record.hides ? places.has(place) : granted.length > 0 && !granted.includes(name);
  };
  const slipping = clearedBy(search, columns).filter(wasHidden);
  if (slipping.length > 0) {
    asked = { ...corrections, hide: [...corrections.hide, ...slipping.map(nameOf)] };
    search = await find(call, asked);
  }

  const found = new Set(search.findings.map(({ table, column }) => `${table} ${column}`));
  const cleared = new Set(clearedBy(search, columns));
  const hidden = columns.filter((column) => !cleared.has(column));
  const sources = hidden.filter(
    ({ oid, name, place }) => places.has(place) || found.has(`${tables.get(oid)?.name} ${name}`),
  );
  return {
    cleared: groupBy([...cleared], ({ oid }) => oid),
    choices: { ...survey.database, ...corrections, found: sources.map(({ place }) => place) },
    asked,
    notes: [
      hidden.length > 0
        ? `${counted(hidden.length, "column")} will be hidden. Correct that with --hide and --keep.`
        : "No personal data was found. Name any that was missed with --hide.",
      ...[...groupBy(hidden, ({ oid }) => oid)].map(
        ([oid, own]) =>
          `  ${visible(tables.get(oid)?.name ?? "")}: ${listed(own.map(({ quoted }) => quoted))}`,
      ),
      ...[...groupBy(search.not_searched, ({ reason }) => reason)].map(
        ([reason, all]) =>
          `Not searched, and so hidden (${reason}): ${listed(all.map(({ name }) => name))}.`,
      ),
      "Free text can hold anything, and only a sample of each table was read.",
    ],
  };
}

/**
 * Asks the tool what the role can still reach.
 * @param {CallTool} call
 * @param {string} role
 * @param {Hiding} hiding
 * @returns {Promise<import("./proof.mjs").Verdict>}
 */
export async function proveHidden(call, role, { asked }) {
  const later = "New tables and columns stay unreadable until you run setup again.";
  const left = await call("find_personal_data", { ...asked, role, seconds: SECONDS });
  if (left.open_routes === 0) {
    return { notes: [`It has no route to the personal data that was found. ${later}`], faults: [] };
  }
  /** @type {{objects: string[], advice: string}[]} */
  const obstacles = left.obstacles;
  const remedies = obstacles.map(({ objects, advice }) => `${listed(objects)}: ${visible(advice)}`);
  const heading = `Personal data is still within its reach, by ${counted(left.open_routes, "route")}.`;
  return {
    notes: [later],
    faults: [[heading, ...remedies, visible(left.sql)].filter(Boolean).join("\n")],
  };
}

/**
 * Adds the corrections of earlier runs to those given, and forgets any whose table or column has gone.
 * @param {CallTool} call
 * @param {Corrections} given
 * @param {Corrections} earlier
 * @returns {Promise<{corrections: Corrections, search: Search}>}
 */
async function searchWith(call, given, earlier = { hide: [], keep: [] }) {
  const isOld = (/** @type {string} */ entry) => ![...given.hide, ...given.keep].includes(entry);
  const corrections = {
    hide: [...earlier.hide.filter(isOld), ...given.hide],
    keep: [...earlier.keep.filter(isOld), ...given.keep],
  };
  return { corrections, search: await find(call, corrections) };
}

/**
 * @param {CallTool} call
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
  const readable = new Map(relations?.map(({ oid, readable }) => [oid, new Set(readable)]));
  return columns.filter(({ oid, name }) => readable.get(oid)?.has(name));
}
