// The comment on a role, which marks it as made by setup and holds what a later run must know.
import { Failure } from "../../lib/failure.mjs";
import { visible } from "./text.mjs";

// This text is stored in databases, so it stays the same in a renamed copy of the server.
const MARK = "Made by ntl-postgres-mcp-server setup.";

/**
 * @typedef {object} Choices What is hidden in one database.
 * @property {number} oid The database's.
 * @property {string} name
 * @property {string[]} hide
 * @property {string[]} keep
 * @property {string[]} found The places of the columns in which personal data has ever been found.
 *
 * @typedef {{hides?: Choices[]}} Record A role that hides does so in every database, since monitoring spans them all.
 */

/**
 * Refuses a role that setup did not make.
 * @param {import("./catalogue.mjs").Survey} survey
 * @returns {Record}
 */
export function recordOf({ existing, role }) {
  if (!existing) return {};
  if (!existing.comment?.startsWith(MARK)) {
    throw new Failure(
      `The role ${visible(role)} exists, and setup did not make it, so it is left alone. Choose another name with --role.`,
    );
  }
  try {
    return JSON.parse(existing.comment.slice(MARK.length) || "{}");
  } catch {
    throw new Failure(
      `The comment on ${visible(role)} has been edited, so setup cannot tell what the role must not read. Restore the comment, or choose another name with --role.`,
    );
  }
}

/**
 * A restored database has its old name and a new oid, and a renamed one the reverse.
 * @param {Record} record
 * @param {{oid: number, name: string}} database
 */
export function choicesIn({ hides = [] }, { oid, name }) {
  return hides.find((one) => one.name === name) ?? hides.find((one) => one.oid === oid);
}

/**
 * @param {Record} record
 * @param {{oid: number, name: string}} database
 * @param {Choices} [choices] Without these, that database's are forgotten.
 * @returns {Record}
 */
export function withChoices(record, database, choices) {
  if (!record.hides && !choices) return record;
  const earlier = choicesIn(record, database);
  const all = [
    ...(record.hides ?? []).filter((one) => one !== earlier),
    ...(choices ? [choices] : []),
  ];
  return { hides: all.sort((one, other) => one.oid - other.oid) };
}

/** @param {Record} record */
export function commentOf(record) {
  if (!record.hides) return MARK;
  const spell = (/** @type {string} */ unit) =>
    `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  // Each database reads a role's comment in its own encoding, so it is kept to ASCII.
  return `${MARK} ${JSON.stringify(record).replace(/[^ -~]/g, spell)}`;
}
