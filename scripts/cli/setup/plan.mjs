// The whole of one run's SQL: the role itself, and each owner's share of the grants.
import pg from "pg";
import { Failure } from "../../lib/failure.mjs";
import { NOTHING, sharesOf } from "./grants.mjs";
import { commentOf } from "./record.mjs";
import { listed, visible } from "./text.mjs";

/**
 * @typedef {import("./catalogue.mjs").Survey} Survey
 * @typedef {import("./grants.mjs").Share} Share
 * @typedef {import("./record.mjs").Record} Record
 *
 * @typedef {object} Plan
 * @property {string[]} statements Those that the login can run. A password is no part of them.
 * @property {Share[]} pending The shares of the owners that it cannot act for.
 */

/**
 * @param {Survey} survey
 * @param {import("./grants.mjs").Goal} goal
 * @param {Record} record As it is to be.
 * @returns {Plan}
 */
export function planReader(survey, goal, record) {
  const shares = sharesOf(survey, goal);
  const statements = [
    ...(survey.existing ? [] : [`CREATE ROLE ${visible(survey.role)} LOGIN;`]),
    ...commenting(survey, record),
    ...(record.hides ? withoutMonitoring(survey) : withMonitoring(survey)),
    ...shares.flatMap(asLogin),
  ];
  return { statements, pending: shares.filter(isPending) };
}

/**
 * The role itself goes with its last grant in the cluster.
 * @param {Survey} survey
 * @param {import("./catalogue.mjs").ExistingRole} existing
 * @param {Record} record As it is to be, if the role stays.
 * @returns {Plan}
 */
export function planRemoval(survey, { owns, isHeld, otherDatabases }, record) {
  const [role, login] = [visible(survey.role), visible(survey.quotedLogin)];
  if (owns.length > 0) {
    throw new Failure(
      `Nothing was removed, since that would drop what ${role} owns: ${listed(owns)}. Drop those or give them another owner, and run this again.`,
    );
  }
  const shares = sharesOf(survey, NOTHING);
  const pending = shares.filter(isPending);
  const isLast = otherDatabases.length === 0;
  if (pending.length > 0) {
    const shutOut = isLast ? [`ALTER ROLE ${role} NOLOGIN;`] : [];
    return { statements: [...shares.flatMap(asLogin), ...shutOut], pending };
  }
  const staying = [
    // DROP OWNED reaches that far.
    ...otherDatabases
      .filter(({ hasConnect }) => hasConnect)
      .map(({ name }) => `GRANT CONNECT ON DATABASE ${visible(name)} TO ${role};`),
    ...(isHeld ? [] : [`REVOKE ${role} FROM ${login};`]),
    ...commenting(survey, record),
  ];
  const statements = [
    ...shares.filter(({ owner }) => owner.reach !== "held").flatMap(asLogin),
    // Only a member of a role may drop what it was granted.
    ...(isHeld ? [] : [`GRANT ${role} TO ${login};`]),
    `DROP OWNED BY ${role};`,
    ...(isLast ? [`DROP ROLE ${role};`] : staying),
  ];
  return { statements, pending };
}

/**
 * The best monitoring role that the reader has or can be granted.
 * @param {Survey} survey
 */
export function monitoringFor({ monitoring }) {
  return monitoring.find(({ mayGrant, grantors }) => mayGrant || grantors.length > 0);
}

/** @param {Share} share */
export function handOver({ owner, statements }) {
  const name = visible(owner.name);
  const heading = `This login cannot act for ${name}. Have ${name} run the following, and then run setup again:`;
  return [heading, ...statements].join("\n");
}

/** @param {Share} share */
function isPending({ owner }) {
  return owner.reach === "none";
}

/** @param {Share} share */
function asLogin({ owner, statements }) {
  if (owner.reach === "none") return [];
  if (owner.reach === "held") return statements;
  return [`SET LOCAL ROLE ${visible(owner.name)};`, ...statements, "RESET ROLE;"];
}

/**
 * @param {Survey} survey
 * @param {Record} record
 */
function commenting({ role, existing }, record) {
  const comment = commentOf(record);
  if (comment === existing?.comment) return [];
  return [`COMMENT ON ROLE ${visible(role)} IS ${pg.escapeLiteral(comment).trim()};`];
}

/** @param {Survey} survey */
function withMonitoring(survey) {
  const best = monitoringFor(survey);
  return best?.grantors.length === 0 ? [`GRANT ${best.name} TO ${visible(survey.role)};`] : [];
}

/** @param {Survey} survey */
function withoutMonitoring({ role, monitoring }) {
  return monitoring.flatMap(({ name, grantors }) =>
    grantors.map((grantor) => {
      const by = grantor ? ` GRANTED BY ${visible(grantor)}` : "";
      return `REVOKE ${name} FROM ${visible(role)}${by};`;
    }),
  );
}
