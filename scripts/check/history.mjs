// Whether a history is kept. The call that asks also starts the sampling, if it is on.
import { Problem } from "./endpoint.mjs";

/**
 * @param {import("./endpoint.mjs").Endpoint} endpoint
 * @param {import("./database.mjs").Tool} tool The one that gives the activity.
 * @param {string | undefined} database
 * @returns {Promise<import("./database.mjs").Verdict>}
 */
export async function history(endpoint, { name }, database) {
  const params = { name, arguments: { since: "1s", database, response_format: "json" } };
  const {
    isError,
    content,
    structuredContent: result,
  } = await endpoint.request("tools/call", params);
  if (isError || !result) throw new Problem(content?.[0]?.text ?? "");
  if (result.history) return `It is on, and has samples since ${result.history.since}.`;
  if (result.verdict.includes("CLOCK")) {
    throw new Problem(
      "HISTORY_INTERVAL_S is set, but there is no Durable Object binding CLOCK. Add it, and deploy again.",
    );
  }
  return "It is off. HISTORY_INTERVAL_S=300 turns it on.";
}
