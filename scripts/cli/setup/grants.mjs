// The statements that take a role from the grants that it has to those that it should have.
import { groupBy, sqlList, visible } from "./text.mjs";

/**
 * @typedef {import("./catalogue.mjs").Survey} Survey
 * @typedef {import("./catalogue.mjs").DatabaseObject} DatabaseObject
 * @typedef {import("./catalogue.mjs").DefaultPrivilege} DefaultPrivilege
 * @typedef {import("./catalogue.mjs").Owner} Owner
 * @typedef {import("./catalogue.mjs").Kind} Kind
 * @typedef {import("./personal.mjs").Column} Column
 *
 * @typedef {object} Goal
 * @property {(object: DatabaseObject) => "whole" | "nothing" | "as it is" | Column[]} of
 * @property {boolean} readsLaterTables
 *
 * @typedef {{owner: Owner, statements: string[]}} Share What only that owner can grant or revoke.
 */

const PRIVILEGE = { DATABASE: "CONNECT", SCHEMA: "USAGE", TABLE: "SELECT", SEQUENCE: "SELECT" };
const GRANT = { verb: "GRANT", towards: "TO" };
const REVOKE = { verb: "REVOKE", towards: "FROM" };

/**
 * What the operator has granted outside the application's schemas stays.
 * @type {Goal}
 */
export const EVERYTHING = {
  of: ({ isWanted, isPrivate }) => (isWanted ? "whole" : isPrivate ? "nothing" : "as it is"),
  readsLaterTables: true,
};

/** @type {Goal} */
export const NOTHING = { of: () => "nothing", readsLaterTables: false };

/**
 * @param {import("./personal.mjs").Hiding} hiding
 * @returns {Goal}
 */
export function onlyCleared({ cleared, closedSchemas }) {
  return {
    of(object) {
      if (object.kind === "TABLE") return cleared.get(object.oid) ?? "nothing";
      const isClosed = object.kind === "SCHEMA" && closedSchemas.includes(object.name);
      return isClosed ? "nothing" : EVERYTHING.of(object);
    },
    readsLaterTables: false,
  };
}

/**
 * @param {Survey} survey
 * @param {Goal} goal
 * @returns {Share[]}
 */
export function sharesOf(survey, goal) {
  const owned = groupBy(survey.objects, ({ owner }) => owner);
  const families = groupBy(survey.objects, familyOf);
  return survey.owners
    .map((owner) => {
      const objects = owned.get(owner.name) ?? [];
      const statements = [
        ...objectStatements(visible(survey.role), owner, objects, families, goal),
        ...defaultStatements(survey, owner, goal),
      ];
      return { owner, statements };
    })
    .filter(({ statements }) => statements.length > 0);
}

/**
 * @param {string} role
 * @param {Owner} owner
 * @param {DatabaseObject[]} objects The owner's.
 * @param {Map<string, DatabaseObject[]>} families
 * @param {Goal} goal
 */
function objectStatements(role, owner, objects, families, goal) {
  const [revoked, granted, byColumn] =
    /** @type {[DatabaseObject[], DatabaseObject[], string[]]} */ ([[], [], []]);
  for (const object of objects) {
    const { isGranted, grantedColumns, isNeeded } = object;
    const wanted = goal.of(object);
    if (wanted === "as it is") continue;
    if (wanted === "whole") {
      if (!isGranted && (isNeeded || owner.reach !== "none")) granted.push(object);
      continue;
    }
    const columns = wanted === "nothing" ? [] : wanted;
    const names = new Set(columns.map(({ name }) => name));
    // Revoking a table takes the grants on its columns too.
    const hasTooMuch = isGranted || grantedColumns.some((name) => !names.has(name));
    if (hasTooMuch) revoked.push(object);
    const missing = columns.filter(({ name }) => hasTooMuch || !grantedColumns.includes(name));
    if (missing.length === 0) continue;
    const list = sqlList(missing.map(({ quoted }) => quoted));
    byColumn.push(`GRANT SELECT (${list}) ON ${visible(object.name)} TO ${role};`);
  }
  return [
    ...inBulk(REVOKE, revoked, families, role),
    ...inBulk(GRANT, granted, families, role),
    ...byColumn,
  ];
}

/**
 * The objects that one `ALL TABLES IN SCHEMA` or `ALL SEQUENCES IN SCHEMA` stands for.
 * @param {DatabaseObject | DefaultPrivilege} object
 */
function familyOf({ kind, schema }) {
  return `${kind} ${schema}`;
}

/**
 * @param {typeof GRANT} action
 * @param {DatabaseObject[]} objects
 * @param {Map<string, DatabaseObject[]>} families
 * @param {string} role
 */
function inBulk({ verb, towards }, objects, families, role) {
  const chosen = groupBy(objects, familyOf);
  const isWithAll = (/** @type {DatabaseObject} */ object) =>
    object.schema &&
    chosen.get(familyOf(object))?.length === families.get(familyOf(object))?.length;
  const clauses = groupBy(objects, (object) => {
    const target = isWithAll(object) ? `ALL ${object.kind}S IN SCHEMA` : object.kind;
    return `${PRIVILEGE[object.kind]} ON ${target}`;
  });
  return [...clauses].map(([clause, members]) => {
    const names = members.map((object) => (isWithAll(object) && object.schema) || object.name);
    return `${verb} ${clause} ${sqlList([...new Set(names)])} ${towards} ${role};`;
  });
}

/**
 * @param {Survey} survey
 * @param {Owner} owner
 * @param {Goal} goal
 */
function defaultStatements(survey, owner, goal) {
  const present = survey.defaults.filter((one) => one.owner === owner.name);
  const presentKeys = new Set(present.map(familyOf));
  const [{ verb, towards }, changed] = goal.readsLaterTables
    ? [GRANT, wantedDefaults(survey, owner).filter((one) => !presentKeys.has(familyOf(one)))]
    : [REVOKE, present];
  const groups = groupBy(changed, ({ kind, schema }) => `${kind} ${Boolean(schema)}`);
  return [...groups.values()].map((group) => {
    const [{ kind }] = /** @type {[DefaultPrivilege]} */ (group);
    const schemas = group.flatMap(({ schema }) => schema ?? []);
    const where = schemas.length > 0 ? ` IN SCHEMA ${sqlList(schemas)}` : "";
    const action = `${verb} ${PRIVILEGE[kind]} ON ${kind}S ${towards} ${visible(survey.role)}`;
    return `ALTER DEFAULT PRIVILEGES FOR ROLE ${visible(owner.name)}${where} ${action};`;
  });
}

/**
 * A superuser also installs extensions, whose schemas can hold secrets. So only another owner's
 * later schemas are opened in advance.
 * @param {Survey} survey
 * @param {Owner} owner
 * @returns {DefaultPrivilege[]}
 */
function wantedDefaults({ objects }, { name: owner, isSuperuser, makesTables, reach }) {
  if (makesTables === "no" || (makesTables === "perhaps" && reach === "none")) return [];
  /** @type {Kind[]} */
  const kinds = ["TABLE", "SEQUENCE"];
  if (!isSuperuser)
    return [...kinds, /** @type {Kind} */ ("SCHEMA")].map((kind) => ({
      owner,
      schema: null,
      kind,
    }));
  const schemas = objects.filter(({ kind, isWanted }) => kind === "SCHEMA" && isWanted);
  return kinds.flatMap((kind) => schemas.map(({ name }) => ({ owner, schema: name, kind })));
}
