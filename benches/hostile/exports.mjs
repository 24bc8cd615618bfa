// Downloads whose values grow when they are written to a file.
import { randomBytes } from "node:crypto";
import { TOOL_PREFIX } from "../../scripts/lib/identity.mjs";
import { count } from "../lib/figures.mjs";
import { atOnce } from "../lib/hostile.mjs";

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

/**
 * @param {string} work
 * @param {string} query
 * @param {string} format
 * @param {number} bytes The length of the file.
 * @returns {import("../lib/hostile.mjs").Input}
 */
const download = (work, query, format, bytes) => ({
  work: `Export as ${format === "csv" ? "CSV" : "JSON Lines"}: ${work}`,
  vars,
  send: downloading(query, format),
  answer: new RegExp(`^${bytes} bytes$`),
});

/** @param {number} length */
const controls = (length) =>
  download(
    `values of ${count(length)} control characters`,
    fiveRowsOf(`repeat(chr(1), ${length})`),
    "jsonl",
    5 * (6 * length + 9),
  );

/** @param {number} length */
const quotes = (length) =>
  download(
    `values of ${count(length)} quotes`,
    fiveRowsOf(`repeat('"', ${length})`),
    "csv",
    6 + 5 * (2 * length + 4),
  );

const ARRAYS = download(
  "arrays of 2,000,000 control characters",
  fiveRowsOf("ARRAY[repeat(chr(1), 2000000)]"),
  "jsonl",
  5 * (12e6 + 11),
);

/** @type {import("../lib/hostile.mjs").Case[]} */
export default [
  (times) => controls(2e6 * times),
  (times) => quotes(2e6 * times),
  (times) => atOnce(3 * times, controls(2e6)),
  (times) => atOnce(3 * times, quotes(2e6)),
  (times) => atOnce(times, ARRAYS),
  (times) =>
    download(
      `${count(5e4 * times)} NULLs under a name of control characters`,
      `SELECT NULL AS "${"\x01".repeat(63)}" FROM generate_series(1, ${5e4 * times})`,
      "jsonl",
      5e4 * times * 388,
    ),
];
