// Runs the cases in benches/hostile/: inputs that could take an isolate past its memory, or keep its
// other callers waiting. Each file there exports a list of cases as its default.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { TOOL_PREFIX } from "../../scripts/lib/identity.mjs";
import { createDatabase, run, withServers } from "./stack.mjs";
import { startProbedWorker } from "./workerd.mjs";

const FOLDER = new URL("../hostile/", import.meta.url);
const PAUSE_MS = 10;

/**
 * @typedef {Awaited<ReturnType<typeof startProbedWorker>>} Worker
 *
 * @typedef {(times: number) => Input} Case `times` is 1 for the usual size, and then 10.
 *
 * @typedef {object} Input
 * @property {string} work Says what is sent, and how large it is.
 * @property {string[]} [setup] Each is one transaction, in a new database that the login owns.
 * @property {Record<string, string>} [vars]
 * @property {number} [calls] How many are sent at once.
 * @property {(worker: Worker) => Promise<Reply>} send
 * @property {RegExp} answer What each reply must match, whether it is an answer or a refusal.
 *
 * @typedef {{text: string, isError: boolean}} Reply
 */

/**
 * A `send` that calls one tool.
 * @param {string} tool The tool's name, without its prefix.
 * @param {object} args
 * @returns {Input["send"]}
 */
export const calling = (tool, args) => (worker) => worker.call(`${TOOL_PREFIX}${tool}`, args);

/**
 * The same input, sent several times together.
 * @param {number} calls
 * @param {Input} input
 * @returns {Input}
 */
export const atOnce = (calls, input) => ({
  ...input,
  work: calls > 1 ? `${input.work}, ${calls} at once` : input.work,
  calls,
});

/** Every case, at its usual size and at ten times that. */
export async function hostileInputs() {
  /** @type {Case[]} */
  const cases = [];
  for (const file of readdirSync(FOLDER).sort()) {
    cases.push(...(await import(new URL(file, FOLDER).href)).default);
  }
  return cases.flatMap((each) => [each(1), each(10)]);
}

/**
 * Sends an input to a new isolate, while another caller keeps asking for one row.
 * @param {{url: string, superuserUrl: string}} server
 * @param {Input} input
 */
export function measureInput(server, { work, setup = [], vars, calls = 1, send, answer }) {
  return withServers(async (keep) => {
    const { url } = await keep(createDatabase(server));
    for (const sql of setup) await run(url, sql);
    const patient = { STATEMENT_TIMEOUT_MS: "300000", ...vars };
    const worker = await keep(startProbedWorker({ hyperdrive: url, vars: patient }));
    // The first call of an isolate compiles code and derives the login's key, which is no wait.
    await askForOneRow(worker);

    const started = performance.now();
    const sending = Promise.all(Array.from({ length: calls }, () => send(worker)));
    const [ms, longestWaitMs, peak] = await Promise.all([
      sending.then(() => performance.now() - started),
      longestWait(worker, sending),
      worker.peakMemory(() => sending),
    ]);
    const replies = await sending;
    for (const { text } of replies) assert.ok(answer.test(text), `${work}: ${text.slice(0, 500)}`);
    assert.equal(peak.instances, 1, `${work}: the module trapped`);
    return { peak, ms, longestWaitMs, refused: replies.filter(({ isError }) => isError).length };
  });
}

/** @param {Worker} worker */
async function askForOneRow(worker) {
  const { ms, text, isError } = await worker.call(`${TOOL_PREFIX}execute_sql`, {
    query: "SELECT 1",
  });
  assert.ok(!isError, `The other caller was refused: ${text}`);
  return ms;
}

/**
 * @param {Worker} worker
 * @param {Promise<unknown>} work
 */
async function longestWait(worker, work) {
  const done = work.then(() => true);
  let longest = 0;
  do longest = Math.max(longest, await askForOneRow(worker));
  while (!(await Promise.race([done, sleep(PAUSE_MS, false)])));
  return longest;
}
