// One query to each database at start-up, so that a wrong URL or setting shows at once.
import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../lib/failure.mjs";
import { entriesOf } from "../local/settings.mjs";
import { callTool } from "./call-tool.mjs";
import { UNREACHED } from "./tunnel.mjs";

const LOG_WAIT_MS = 2_000;

/** @param {Record<string, string>} settings */
export function keepsHistory({ HISTORY_INTERVAL_S = "" }) {
  return HISTORY_INTERVAL_S.trim() !== "";
}

/** Passes on the Worker's log, but for the lines of the first calls. */
export class Log {
  /** @type {string[] | undefined} Until the first calls are over. */
  #held = [];

  /** @param {string} line */
  write = (line) => void (this.#held ? this.#held.push(line) : console.error(line));

  /**
   * Takes out the last line of a request, which may come after its reply.
   * @param {string} id
   * @returns {Promise<{message?: string}>}
   */
  async take(id) {
    const isIt = (/** @type {string} */ line) => line.includes(id) && !line.includes("weak_token");
    for (let waited = 0; waited < LOG_WAIT_MS; waited += 5) {
      const index = this.#held?.findIndex(isIt) ?? -1;
      if (index >= 0) return JSON.parse(this.#held?.splice(index, 1)[0] ?? "{}");
      await sleep(5);
    }
    return {};
  }

  release() {
    for (const line of this.#held ?? []) console.error(line);
    this.#held = undefined;
  }
}

/**
 * Returns once a database has answered, and fails if none does.
 * @param {import("./post.mjs").Target} target
 * @param {Record<string, string>} settings
 * @param {Log} log
 */
export async function makeFirstCalls(target, settings, log) {
  const listed = entriesOf(settings.DATABASES ?? "").map((entry) => entry?.name);
  const said = new Set();
  const databases = listed.length > 0 ? listed : [undefined];
  const calls = databases.map(async (database) => {
    const { problem, kind } = await firstCall(target, database, log);
    if (problem && !said.has(problem)) console.error(problem);
    said.add(problem);
    if (problem && kind !== "privileged") throw new Error(problem);
  });
  // The first look at a database's activity is what starts its samples.
  const looks = (keepsHistory(settings) ? calls : []).map((call, index) =>
    call
      .catch(() => {})
      .then(() => quietCall(target, "get_activity", { database: databases[index] }, log)),
  );
  Promise.allSettled([...calls, ...looks]).then(() => log.release());
  await Promise.any(calls).catch(() => {
    throw new Failure("");
  });
}

/**
 * @param {import("./post.mjs").Target} target
 * @param {string | undefined} database
 * @param {Log} log
 * @returns {Promise<{problem?: string, kind?: "privileged" | "unreached" | "refused"}>}
 */
export async function firstCall(target, database, log) {
  const args = { query: "SELECT 1", database };
  const { status, text, message } = await quietCall(target, "execute_sql", args, log);
  if (status === 500) return { problem: `Bad setting: ${message}.`, kind: "refused" };
  // Without the group `sql` there is no result, and nothing to try.
  const { result } = JSON.parse(text);
  if (!result?.isError) return {};

  /** @type {string} */
  const error = result.content[0].text;
  // The schema can still be read, and the model can pass this on to a user who sees no log.
  if (error.includes("ALLOW_PRIVILEGED_LOGIN")) {
    return {
      problem: `${error.trim()}\nThe flag for that is --allow-privileged-login.`,
      kind: "privileged",
    };
  }
  const [cause = "", advice = ""] = error.split(/\nSQLSTATE: \w+/);
  const isUnreached = error.includes(`SQLSTATE: ${UNREACHED}`);
  const sentences = (isUnreached ? cause : cause + advice).split("\n");
  return {
    problem: sentences.map((line) => line.trim().replace(/(?<![.:])$/, ".")).join(" "),
    kind: isUnreached ? "unreached" : "refused",
  };
}

/**
 * Calls a tool, and keeps that out of the log. `message` is from the line that was kept out.
 * @param {import("./post.mjs").Target} target
 * @param {string} tool
 * @param {object} args
 * @param {Log} log
 */
async function quietCall(target, tool, args, log) {
  const { status, headers, text } = await callTool(target, tool, args);
  const { message } = await log.take(String(headers["x-request-id"]));
  return { status, text, message };
}
