// The isolate's peak memory under large results, large requests and hostile input, each in a new
// isolate. BENCH_WORK is a pattern that chooses among them, by the words in the first column.
import assert from "node:assert/strict";
import { TOOL_PREFIX } from "../scripts/lib/identity.mjs";
import { step } from "../scripts/lib/progress.mjs";
import { count, megabytes, table } from "./lib/figures.mjs";
import { hostileInputs, measureInput } from "./lib/hostile.mjs";
import { startDatabase, withServers } from "./lib/stack.mjs";
import { startProbedWorker } from "./lib/workerd.mjs";

const ISOLATE_BYTES = 128e6;
const CHOSEN = new RegExp(process.env.BENCH_WORK ?? "", "i");
const AT_ONCE = 50;
const WRITES = { ALLOW_WRITES: "true" };
// Keeps each call open, with all that it holds, until the others have caught up.
const WAIT = "pg_sleep(3)";

/**
 * @typedef {object} Case
 * @property {string} work
 * @property {object} args
 * @property {RegExp} answer
 * @property {number} [calls] How many are sent at once.
 * @property {Record<string, string>} [vars]
 */

/** @param {number} rows */
const series = (rows) => ({ query: `SELECT generate_series(1, ${rows}) AS n, 'some text' AS t` });

/**
 * The last row is late, and the padding before it makes Postgres send the earlier ones.
 * @param {string} columns
 */
const heldOpen = (columns) => ({
  query: `SELECT ${columns}, CASE g WHEN 2 THEN ${WAIT} END AS w, repeat(' ', 9000) AS padding
          FROM generate_series(1, 2) g`,
  response_format: "json",
});

/** @type {Case[]} */
const CASES = [
  { work: "One row", args: series(1), answer: /some text/ },
  ...[1e3, 20e6].map((rows) => ({
    work: `${count(rows)} source rows`,
    args: series(rows),
    answer: /\|1000\|some text/,
  })),
  ...[1e3, 1e6, 20e6].map((rows) => ({
    work: `${count(rows)} rows with writes on, where all are read`,
    args: { ...series(rows), response_format: "json" },
    answer: new RegExp(`"row_count":${rows}\\b`),
    vars: WRITES,
  })),
  {
    work: "One value of 200 MB",
    args: { query: "SELECT repeat(repeat('x', 1000), 200000) AS v" },
    answer: /cut: 200,?000,?000 bytes/,
  },
  ...[
    { work: "values of 5 MB", args: heldOpen("repeat(repeat('x', 1000), 5000) AS v") },
    { work: "500 columns of 10 KB", args: heldOpen(Array(500).fill("repeat('x', 10000)").join()) },
    { work: "arrays of 45,000 items", args: heldOpen("array_fill(1, ARRAY[45000]) AS v") },
    {
      work: "the largest request, of one parameter",
      args: { query: `SELECT length($1), ${WAIT}`, params: ["x".repeat(655_000)] },
    },
    {
      work: "the largest request, of 5,900 JSON values",
      args: {
        query: `SELECT length($1), ${WAIT}`,
        params: [{ list: Array(2950).fill({ a: "x".repeat(212) }) }],
      },
    },
    {
      work: "a query of 100,000 characters",
      args: { query: `SELECT ${WAIT}, 1 IN (${"1,".repeat(49_900)}1)` },
    },
  ].map(({ work, args }) => ({
    work: `${AT_ONCE} at once: ${work}`,
    args,
    answer: /rows/i,
    calls: AT_ONCE,
  })),
];

export default function memory() {
  return withServers(async (keep) => {
    // One transaction can then lock tens of thousands of partitions.
    const server = await keep(startDatabase("", { max_locks_per_transaction: "2048" }));
    const large = [];
    for (const each of CASES.filter(isChosen)) {
      const { wasm, heap, total } = await step(each.work, () => measure(server.url, each));
      large.push([each.work, megabytes(wasm), megabytes(heap), judged(total)]);
    }
    const hostile = [];
    for (const input of (await hostileInputs()).filter(isChosen)) {
      hostile.push(await step(input.work, () => hostileRow(server, input)));
    }
    return [
      table(["Work", "Wasm", "JavaScript", "Peak"], large),
      table(["Hostile input", "Outcome", "Takes", "Another caller waits", "Wasm", "Peak"], hostile),
    ].join("\n\n");
  });
}

/** @param {{work: string}} each */
const isChosen = ({ work }) => CHOSEN.test(work);

/** @param {number} bytes */
const judged = (bytes) =>
  `**${megabytes(bytes)}**${bytes > ISOLATE_BYTES ? ", over the limit" : ""}`;

/**
 * @param {{url: string, superuserUrl: string}} server
 * @param {import("./lib/hostile.mjs").Input} input
 */
async function hostileRow(server, input) {
  const { peak, ms, longestWaitMs, refused } = await measureInput(server, input);
  const { work, calls = 1 } = input;
  const refusals = refused === calls ? "Refused" : `${refused} of ${calls} refused`;
  return [
    work,
    refused === 0 ? "Answered" : refusals,
    `${(ms / 1000).toFixed(1)} s`,
    `${count(Math.round(longestWaitMs))} ms`,
    megabytes(peak.wasm),
    judged(peak.total),
  ];
}

/**
 * @param {string} hyperdrive
 * @param {Case} work
 */
function measure(hyperdrive, { work, args, answer, calls = 1, vars }) {
  return withServers(async (keep) => {
    const patient = { ...vars, STATEMENT_TIMEOUT_MS: "300000" };
    const worker = await keep(startProbedWorker({ hyperdrive, vars: patient }));
    const call = async () => {
      const { text, isError } = await worker.call(`${TOOL_PREFIX}execute_sql`, args);
      assert.ok(!isError && answer.test(text), `${work}: ${text.slice(0, 500)}`);
    };
    const peak = await worker.peakMemory(() => Promise.all(Array.from({ length: calls }, call)));
    assert.equal(peak.instances, 1, `${work}: the module trapped`);
    return peak;
  });
}
