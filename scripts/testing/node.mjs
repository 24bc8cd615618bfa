// The tests that Node runs: those of the built Worker, and those of the whole project.
import { globSync } from "node:fs";
import { findOrInstallPostgres } from "../databases/postgres.mjs";
import { Failure } from "../lib/failure.mjs";
import { ROOT } from "../lib/paths.mjs";
import { run } from "../lib/processes.mjs";
import { TESTS_AT_ONCE } from "./concurrency.mjs";

const WORKER_TESTS = [
  "tests/worker/*.test.mjs",
  "tests/compatibility/*.test.mjs",
  "src/tools/*/*.test.mjs",
];

/**
 * A client connects, finds its way in a schema, queries, writes, migrates and mends a slow query.
 * These files must need no program but Node and one PostgreSQL, and no optimised build.
 */
const MAIN_JOB = ["clients", "schema", "queries", "admin", "slow-query"].map(
  (name) => `tests/worker/${name}.test.mjs`,
);

const WORKER_OPTIONS = ["--test-timeout=600000", `--test-concurrency=${TESTS_AT_ONCE}`];

export function mainJobTests() {
  return nodeTest([...WORKER_OPTIONS, ...MAIN_JOB]);
}

/** @param {string[]} words */
export function workerFiles(words) {
  return testFiles(WORKER_TESTS, words);
}

/** @param {string[]} files */
export async function workerTests(files) {
  // Several files start the oldest version, and must not all install it at once.
  await findOrInstallPostgres(13);
  await nodeTest([...WORKER_OPTIONS, ...files]);
}

/** @param {string[]} words */
export function projectTests(words) {
  // One file makes release builds and the other unoptimised ones, so neither waits for cargo's lock.
  return nodeTest(["--test-concurrency=2", ...testFiles(["tests/project/*.test.mjs"], words)]);
}

/**
 * The files whose path holds one of `words`, or all of them if there is none.
 * @param {string[]} patterns
 * @param {string[]} words
 */
function testFiles(patterns, words) {
  const files = globSync(patterns, { cwd: ROOT })
    .filter((file) => words.length === 0 || words.some((word) => file.includes(word)))
    .sort();
  if (files.length === 0) throw new Failure(`No test file matches ${words.join(" or ")}.`);
  return files;
}

/** @param {string[]} args */
function nodeTest(args) {
  return run(process.execPath, ["--test", "--test-reporter=spec", ...args], {
    explainsItself: true,
  });
}
