// Keeps the scripts' own statements out of the slowest ones, as the server does with its own.

/** This is the `OWN_MARK` of src/sql/own.rs. */
const MARK = "/*mcp:internal*/";

/**
 * Postgres keeps one text for each role and form of statement. Without the mark on it, a `ROLLBACK` of a script's
 * would make each later one of the server's pass for the application's.
 * @param {string[]} statements
 */
export function marked(...statements) {
  return statements.map((statement) => `${statement} ${MARK}`).join("; ");
}
