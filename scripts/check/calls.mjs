// SQL through a deployment's tools.
import { Problem } from "./endpoint.mjs";

/** @typedef {import("./database.mjs").Database} Database */

/**
 * @param {Database} database
 * @param {string} query
 * @param {object} [extras] More arguments.
 */
export function callParams({ tool, name }, query, extras) {
  return {
    name: tool.name,
    arguments: { query, database: name, response_format: "json", ...extras },
  };
}

/**
 * @param {Database} database
 * @param {string} query
 * @param {object} [extras]
 * @returns {Promise<{isError?: boolean, text: string, rows: any}>}
 */
export async function call(database, query, extras) {
  const { isError, content, structuredContent } = await database.endpoint.request(
    "tools/call",
    callParams(database, query, extras),
  );
  return { isError, text: content?.[0]?.text ?? "", rows: structuredContent?.rows };
}

/**
 * The server's own errors already say what to change.
 * @param {Database} database
 * @param {string} query
 * @returns {Promise<any[]>}
 */
export async function rows(database, query) {
  const result = await call(database, query);
  if (result.isError || !result.rows) throw new Problem(result.text);
  return result.rows;
}
