// Scripts that give the review far more to follow than their length suggests.
import { randomBytes } from "node:crypto";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { TOOL_PREFIX } from "../../scripts/lib/identity.mjs";
import { count } from "../lib/figures.mjs";
import { calling } from "../lib/hostile.mjs";

const PARTITIONS = 2_000;
const PARTITIONS_AT_ONCE = 500;
const REFUSAL = /the review has passed its limit of/;

/**
 * @param {number} length
 * @param {(n: number) => string} statement Is given each number from 1.
 */
const repeated = (length, statement) =>
  Array.from({ length }, (_, n) => statement(n + 1)).join(";\n");

/** @param {number} partitions */
const wideTable = (partitions) => [
  "CREATE TABLE wide (id int PRIMARY KEY, at timestamptz, n int) PARTITION BY LIST (id)",
  ...Array.from({ length: partitions / PARTITIONS_AT_ONCE }, (_, batch) =>
    repeated(PARTITIONS_AT_ONCE, (n) => {
      const id = batch * PARTITIONS_AT_ONCE + n;
      return `CREATE TABLE wide_${id} PARTITION OF wide FOR VALUES IN (${id})`;
    }),
  ),
];

/**
 * In two levels, since Postgres takes minutes to give one table 10,000 partitions.
 * @param {number} partitions
 */
const deepTable = (partitions) => [
  "CREATE TABLE wide (id int, at timestamptz, n int) PARTITION BY LIST (id)",
  ...Array.from({ length: partitions / PARTITIONS_AT_ONCE }, (_, id) => {
    const leaf = (/** @type {number} */ n) =>
      `CREATE TABLE wide_${id}_${n} PARTITION OF wide_${id} FOR VALUES IN (${n})`;
    return `CREATE TABLE wide_${id} PARTITION OF wide FOR VALUES IN (${id}) PARTITION BY LIST (n);
      ${repeated(PARTITIONS_AT_ONCE, leaf)}`;
  }),
];

/** @param {number} tables */
const doubling = (tables) =>
  `CREATE TABLE t0 (); CREATE INDEX ON t0 ((1)); ${repeated(tables, (n) => {
    const copy = `LIKE t${n - 1} INCLUDING INDEXES`;
    return `CREATE TABLE t${n} (${copy}, ${copy})`;
  })}`;

/** @param {number} length */
const indexes = (length) => repeated(length, (n) => `CREATE INDEX i${n} ON wide (n, at)`);

/** @param {string} sql */
const reviewing = (sql) => calling("review_migration", { sql });

/**
 * Declines the form, and gives its text as the reply.
 * @param {string} sql
 * @returns {import("../lib/hostile.mjs").Input["send"]}
 */
const askingToApply = (sql) => async (worker) => {
  const client = new Client(
    { name: "bench", version: "1.0.0" },
    { versionNegotiation: { mode: "auto" }, capabilities: { elicitation: { form: {} } } },
  );
  let text = "No form was shown.";
  client.setRequestHandler("elicitation/create", ({ params }) => {
    text = params.message;
    return { action: "decline" };
  });
  const requestInit = { headers: { Authorization: `Bearer ${worker.token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(worker.url), { requestInit }));
  await client.callTool({ name: `${TOOL_PREFIX}apply_migration`, arguments: { name: "m", sql } });
  await client.close();
  return { text, isError: false };
};

/** @type {import("../lib/hostile.mjs").Case[]} */
export default [
  (times) => ({
    work: `Review: ${16 * times} tables, each with the last one's indexes twice`,
    send: reviewing(doubling(16 * times)),
    answer: REFUSAL,
  }),
  (times) => ({
    work: `Approval form: the same ${16 * times} tables`,
    vars: {
      ALLOW_WRITES: "true",
      REQUIRE_APPROVAL: "true",
      SIGNING_SECRET: randomBytes(32).toString("hex"),
    },
    send: askingToApply(doubling(16 * times)),
    answer: /Verdict: unknown/,
  }),
  (times) => ({
    work: `Review: ${count(100 * times)} indexes on ${count(PARTITIONS)} partitions`,
    setup: wideTable(PARTITIONS),
    send: reviewing(indexes(100 * times)),
    answer: times === 1 ? /^## Verdict: blocking/ : REFUSAL,
  }),
  (times) => ({
    work: `Review: ${count(300 * times)} new columns on ${count(PARTITIONS)} partitions`,
    setup: wideTable(PARTITIONS),
    send: reviewing(repeated(300 * times, (n) => `ALTER TABLE wide ADD c${n} int DEFAULT 0`)),
    answer: times === 1 ? /^## Verdict: caution/ : REFUSAL,
  }),
  (times) => ({
    work: `Review: 100 indexes on ${count(1_000 * times)} partitions, in two levels`,
    setup: deepTable(1_000 * times),
    send: reviewing(indexes(100)),
    answer: times === 1 ? /^## Verdict: blocking/ : /^## Verdict: blocking|its limit of/,
  }),
];
