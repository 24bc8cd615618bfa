// Downloads whose values grow when they are written to a file.
import { randomBytes } from "node:crypto";
import { TOOL_PREFIX } from "../../scripts/lib/identity.mjs";
import { count } from "../lib/figures.mjs";

const vars = { SIGNING_SECRET: randomBytes(32).toString("hex") };

/**
 * @param {string} query
 * @param {string} format
 * @returns {import("../lib/hostile.mjs").Input["send"]}
 */
const downloading = (query, format) => async (worker) => {
  const args = { query, format, response_format: "json" };
  const link = await worker.call(`${TOOL_PREFIX}export_query`, args);
  if (link.isError) return link;
  const response = await fetch(link.structuredContent.url);
  if (!response.ok) return { text: await response.text(), isError: true };
  let bytes = 0;
  for await (const chunk of response.body ?? []) bytes += chunk.length;
  return { text: `${bytes} bytes`, isError: false };
};

/** @param {string} value */
const fiveRowsOf = (value) => `SELECT ${value} AS v FROM generate_series(1, 5)`;

/** @type {import("../lib/hostile.mjs").Case[]} */
export default [
  (times) => ({
    work: `Export as JSON Lines: values of ${count(2e6 * times)} control characters`,
    vars,
    send: downloading(fiveRowsOf(`repeat(chr(1), ${2e6 * times})`), "jsonl"),
    answer: new RegExp(`^${5 * (12e6 * times + 9)} bytes$`),
  }),
];
