// Short queries whose plans are huge, for the tools that read plans.
import { count } from "../lib/figures.mjs";
import { atOnce, calling } from "../lib/hostile.mjs";

const setup = [
  `CREATE TABLE t AS SELECT g AS id, g % 100 AS a, 'x' || g AS s FROM generate_series(1, 60000) g;
   ANALYZE t`,
];
const ANSWERED_OR_BUSY = /Estimated cost|## Queries|busy with other large/;

/**
 * @param {number} length
 * @param {(number: number) => string} item
 */
const list = (length, item) => Array.from({ length }, (_, number) => item(number));

/**
 * Views that each hold the last one ten times, so that `wide` has `10 ** depth` scans.
 * @param {number} depth
 * @param {string} scan
 */
const views = (depth, scan) => [
  `CREATE VIEW v0 AS ${scan}`,
  ...list(
    depth,
    (n) => `CREATE VIEW v${n + 1} AS ${list(10, () => `TABLE v${n}`).join(" UNION ALL ")}`,
  ),
  `CREATE VIEW wide AS TABLE v${depth}`,
];

/**
 * @param {string} tool
 * @param {string} work
 * @param {string} query
 * @param {string[]} more Statements that set it up.
 * @returns {import("../lib/hostile.mjs").Input}
 */
const planning = (tool, work, query, more = []) => ({
  work: `${tool === "explain_query" ? "Plan" : "Index advice"}: ${work}`,
  setup: [...setup, ...more],
  send: calling(tool, tool === "explain_query" ? { query } : { queries: [query] }),
  answer: ANSWERED_OR_BUSY,
});

/** @param {number} length */
const longConstant = (length) => `SELECT * FROM t WHERE s = repeat(chr(1), ${length}) OR a = 1`;

/** @type {((tool: string, times: number) => import("../lib/hostile.mjs").Input)[]} */
const FOR_EACH_TOOL = [
  (tool, times) => planning(tool, `a constant of ${times * 5} MB`, longConstant(5e6 * times)),
  (tool, times) => atOnce(5 * times, planning(tool, "a constant of 900 KB", longConstant(9e5))),
  (tool, times) =>
    planning(
      tool,
      `${count(300 * times)} scans, each filtered and sorted`,
      "TABLE wide UNION ALL TABLE wide UNION ALL TABLE wide",
      views(
        times === 1 ? 2 : 3,
        "(SELECT * FROM t WHERE a = 1 AND lower(s) > 'x' ORDER BY id LIMIT 5)",
      ),
    ),
  (tool, times) =>
    planning(
      tool,
      `${count(100 * times)} scans of 200 conditions`,
      `SELECT * FROM wide WHERE ${list(200, (n) => `id + a <> ${n}`).join(" AND ")}`,
      views(times === 1 ? 2 : 3, "TABLE t"),
    ),
  (tool, times) =>
    planning(
      tool,
      `${count(10 * times)} scans of an expression of 4,000 terms`,
      `SELECT * FROM wide WHERE a = 1 AND greatest(${list(4000, () => "id")}) = 5`,
      views(times === 1 ? 1 : 2, "TABLE t"),
    ),
];

/** @type {import("../lib/hostile.mjs").Case[]} */
export default [
  (times) => ({
    work: `Plan: \`analyze\` of ${count(1500 * times)} subplans`,
    setup: [
      ...setup,
      `CREATE VIEW many AS SELECT ${list(1500, (n) => `(SELECT count(*) FROM t u WHERE u.a = t.id + ${n}) AS c${n}`)} FROM t`,
    ],
    vars: { STATEMENT_TIMEOUT_MS: "15000" },
    send: calling("explain_query", {
      query: list(times, () => "TABLE many").join(" UNION ALL "),
      analyze: true,
    }),
    answer: /so this is its estimated plan|Planning alone took too long/,
  }),
  ...["explain_query", "suggest_indexes"].flatMap((tool) =>
    FOR_EACH_TOOL.map((input) => (/** @type {number} */ times) => input(tool, times)),
  ),
];
