// The schema tools on 2,000 and on 20,000 tables: round trips, time and the Worker's memory.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { findOrInstallPostgres, startPostgres } from "../scripts/databases/postgres.mjs";
import { Failure } from "../scripts/lib/failure.mjs";
import { TOOL_PREFIX } from "../scripts/lib/identity.mjs";
import { count, interleave, median, megabytes, milliseconds, table } from "./lib/figures.mjs";
import { startRelay } from "./lib/relay.mjs";
import { startBareWorker, startProbedWorker } from "./lib/workerd.mjs";

const [SMALL, LARGE] = [2_000, 20_000];
// Long enough for the clean-up that follows a reply to pass the relay.
const SETTLE_MS = 200;

/** @typedef {[label: string, tool: string, args: object, expected: RegExp]} Case */

/** @type {Case[]} */
const CASES = [
  ["`SELECT 1`, for comparison", "execute_sql", { query: "SELECT 1 AS one" }, /one/],
  ["Search, one column matches", "list_tables", { search: "LOYALTY" }, /column loyalty_tier/],
  ["Search, every table matches", "list_tables", { search: "column" }, /of 20+ tables/],
  ["Describe a table", "describe_table", { table: "chain_50" }, /public\.chain_51/],
  ["Describe the hub", "describe_table", { table: "hub" }, /public\.spoke_1 /],
  ["Define a table", "get_definition", { name: "chain_50" }, /CREATE TABLE public\.chain_50/],
  ["Joins through the hub", "find_joins", { from: "spoke_1", to: "spoke_2" }, /JOIN public\.hub/],
  ["Joins in the dense part", "find_joins", { from: "dense_1", to: "dense_2" }, /JOIN/],
  ["Joins, 50 along the chain", "find_joins", { from: "chain_1", to: "chain_51" }, /chain_50/],
  ["No path, whole chain searched", "find_joins", { from: "hub", to: "chain_1" }, /No foreign/],
  ["Mistyped table", "execute_sql", { query: "TABLE chian_1234" }, /mean public\.chain_1234\b/],
  ["Unknown column", "execute_sql", { query: "SELECT loyalty_tier FROM chain_1" }, /public\.hub/],
];

export default async function catalogue() {
  const programs = await findOrInstallPostgres(18);
  if (!programs) throw new Failure("This benchmark needs PostgreSQL 18, or micromamba to get it.");
  const postgres = await startPostgres(programs);
  try {
    const small = await createCatalogue(postgres.url, SMALL);
    const large = await createCatalogue(postgres.url, LARGE);
    const [inSmall, inLarge] = [await countAndWeigh(small), await countAndWeigh(large)];
    const times = await time(small, large);
    const header = ["Call", "Round trips (small, large)", `Time, ${count(SMALL)} tables`];
    const rows = CASES.map(([label], index) => {
      const [before = 0, after = 0] = times[index] ?? [];
      const trips = `${inSmall.roundTrips[index]}, ${inLarge.roundTrips[index]}`;
      return [label, trips, milliseconds(before), `${(after / before).toFixed(1)}×`];
    });
    const memory = [inSmall, inLarge].map(({ idle, peak, retained }, index) => [
      count(index === 0 ? SMALL : LARGE),
      ...[idle.wasm, peak.wasm, peak.total, retained.total].map(megabytes),
    ]);
    const memoryHeader = ["Wasm at first", "Wasm at peak", "Wasm and heap at peak", "Retained"];
    return [
      table([...header, `Times as long with ${count(LARGE)}`], rows),
      table(["Tables", ...memoryHeader], memory),
    ].join("\n\n");
  } finally {
    await postgres.stop();
  }
}

/**
 * Returns the URL of a login that can only read.
 * @param {string} superuserUrl
 * @param {number} tables
 */
export async function createCatalogue(superuserUrl, tables) {
  const [name, password] = [`tables_${tables}`, randomUUID()];
  await execute(superuserUrl, [
    `CREATE DATABASE ${name}`,
    `CREATE ROLE ${name} LOGIN PASSWORD '${password}' IN ROLE pg_read_all_data`,
  ]);
  const url = Object.assign(new URL(superuserUrl), { pathname: name });
  await execute(url.href, [
    readFileSync(new URL("lib/catalogue.sql", import.meta.url), "utf8"),
    `CALL build_catalogue(${tables})`,
    "ANALYZE pg_class, pg_attribute, pg_constraint, pg_index, pg_depend",
  ]);
  return Object.assign(url, { username: name, password }).href;
}

/**
 * @param {string} url
 * @param {string[]} statements
 */
async function execute(url, statements) {
  const client = new pg.Client(url);
  await client.connect();
  for (const statement of statements) await client.query(statement);
  await client.end();
}

/**
 * Returns the time, once the reply has proved to be the right one.
 * @param {Pick<Awaited<ReturnType<typeof startBareWorker>>, "call">} worker
 * @param {Case} testCase
 */
async function run(worker, [label, tool, args, expected]) {
  const { ms, text } = await worker.call(TOOL_PREFIX + tool, args);
  assert.match(text, expected, `${label} gave: ${text.slice(0, 500)}`);
  return ms;
}

/** @param {string} url */
async function countAndWeigh(url) {
  const relay = await startRelay(url);
  const worker = await startProbedWorker({ vars: { DATABASE_URL: relay.url } });
  try {
    await worker.rpc("tools/list");
    const idle = await worker.memory();
    /** @type {number[]} */
    const roundTrips = [];
    const sampled = await worker.peakMemory(async () => {
      for (const testCase of CASES) {
        const before = relay.roundTrips();
        await run(worker, testCase);
        await sleep(SETTLE_MS);
        roundTrips.push(relay.roundTrips() - before);
      }
    });
    const retained = await worker.retainedMemory();
    return { roundTrips, idle, peak: { ...sampled, wasm: retained.wasm }, retained };
  } finally {
    await worker.stop();
    await relay.stop();
  }
}

/**
 * Each case's median on the two databases, which take turns.
 * @param {string} smallUrl
 * @param {string} largeUrl
 */
async function time(smallUrl, largeUrl) {
  const small = await startBareWorker({ vars: { DATABASE_URL: smallUrl } });
  const large = await startBareWorker({ vars: { DATABASE_URL: largeUrl } });
  try {
    const medians = [];
    for (const testCase of CASES) {
      const contenders = { small: () => run(small, testCase), large: () => run(large, testCase) };
      const samples = await interleave(contenders, { warmUp: 1, rounds: 5 });
      medians.push([median(samples.small), median(samples.large)]);
    }
    return medians;
  } finally {
    await Promise.all([small.stop(), large.stop()]);
  }
}
