// Queries whose text, result or messages are as large as a read-only caller can make them.
import { TOOL_PREFIX } from "../../scripts/lib/identity.mjs";
import { count } from "../lib/figures.mjs";
import { atOnce, calling } from "../lib/hostile.mjs";

/**
 * A refusal by HTTP status is a reply too.
 * @param {object[]} calls The arguments of each query in the batch.
 * @returns {import("../lib/hostile.mjs").Input["send"]}
 */
const posting = (calls) => {
  const body = JSON.stringify(
    calls.map((args, id) => {
      const params = { name: `${TOOL_PREFIX}execute_sql`, arguments: args };
      return { jsonrpc: "2.0", id, method: "tools/call", params };
    }),
  );
  return async ({ url, token }) => {
    const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
    const response = await fetch(url, { method: "POST", headers, body });
    return { text: await response.text(), isError: !response.ok };
  };
};

/** @type {import("../lib/hostile.mjs").Case[]} */
export default [
  (times) =>
    atOnce(9 * times, {
      work: "Query: the largest request",
      send: posting([{ query: "SELECT length($1), pg_sleep(3)", params: ["x".repeat(655_000)] }]),
      answer: /655000|"busy"/,
    }),
  (times) =>
    atOnce(2 * times, {
      work: "Query: the largest request with writes on",
      vars: { ALLOW_WRITES: "true" },
      send: (worker) =>
        posting([{ query: "SELECT length($1), pg_sleep(3)", params: ["x".repeat(8e6)] }])(worker)
          // The refusal comes before the body is read, so the upload can break first.
          .catch((error) => ({ text: error.cause?.code, isError: true })),
      answer: /8000000|"busy"|^(EPIPE|ECONNRESET)$/,
    }),
  (times) =>
    atOnce(5 * times, {
      work: "Query: a batch of 20 full replies",
      send: posting(
        Array(20).fill({
          query: "SELECT repeat('€', 99) AS v FROM generate_series(1, 1000)",
          response_format: "json",
        }),
      ),
      answer: /truncated/,
    }),
  (times) => ({
    work: `Query: an error that quotes ${10 * times} MB`,
    send: calling("execute_sql", {
      query: `SELECT repeat(repeat('x', 1000), ${1e4 * times})::int`,
    }),
    answer: /22P02/,
  }),
  (times) => ({
    work: `Query: ${count(1e5 * times)} notices`,
    send: calling("execute_sql", {
      query: `SELECT count(to_tsquery('english', 'the' || left('', g))) FROM generate_series(1, ${1e5 * times}) g`,
    }),
    answer: /count/,
  }),
  (times) => ({
    work: `Query: ${count(990 * times)} nested lists of names`,
    send: calling("execute_sql", { query: `SELECT ${"f(a.b, [1,".repeat(990 * times)}` }),
    answer: /42601/,
  }),
  (times) =>
    atOnce(5 * times, {
      work: "Chart: 1,600 columns",
      send: calling("chart_query", {
        query: `SELECT g, ${Array.from({ length: 1600 }, (_, n) => `g + ${n} AS c${n}`)} FROM generate_series(1, 5000) g`,
      }),
      answer: /./,
    }),
];
