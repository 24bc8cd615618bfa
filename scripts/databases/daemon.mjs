// What running PostgreSQL and PgBouncer have in common.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, closeSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { onExit } from "../lib/exit.mjs";
import { Failure } from "../lib/failure.mjs";
import { temporaryDirectory } from "../lib/paths.mjs";
import { LOOPBACK } from "../lib/ports.mjs";

const NOBODY = 65534;
const START_TIMEOUT_MS = 60_000;

/** Both servers refuse to run as root. */
export const IS_ROOT = process.getuid?.() === 0;

/**
 * @param {number} port
 * @param {string} password
 */
export function superuserUrl(port, password) {
  return `postgres://postgres:${password}@${LOOPBACK}:${port}/postgres?sslmode=disable`;
}

/**
 * A temporary directory holding `files`, all private to the user that servers run as.
 * @param {string} purpose
 * @param {Record<string, string>} files
 */
export function serverDirectory(purpose, files) {
  const directory = temporaryDirectory(purpose);
  if (IS_ROOT) chownSync(directory, NOBODY, NOBODY);
  for (const [name, text] of Object.entries(files)) {
    writeFileSync(join(directory, name), text, { mode: 0o600 });
    if (IS_ROOT) chownSync(join(directory, name), NOBODY, NOBODY);
  }
  return directory;
}

/** @param {string} directory */
export function unprivilegedIn(directory) {
  return { cwd: directory, ...(IS_ROOT && { uid: NOBODY, gid: NOBODY }) };
}

/**
 * Starts a server and waits until `url` answers a query. Returns the function that stops it.
 * @param {{program: string, args: string[], directory: string, url: string,
 *   stopSignal: NodeJS.Signals}} server
 */
export async function startDaemon({ program, args, directory, url, stopSignal }) {
  const logFile = join(directory, "server.log");
  const log = openSync(logFile, "a");
  const child = spawn(program, args, { ...unprivilegedIn(directory), stdio: ["ignore", log, log] });
  closeSync(log);
  const exited = once(child, "exit").then(onExit(() => child.kill(stopSignal)));

  const deadline = Date.now() + START_TIMEOUT_MS;
  while (!(await answers(url))) {
    if (child.exitCode !== null || Date.now() > deadline) {
      // A server that is left running would keep this process from ending.
      child.kill(stopSignal);
      throw new Failure(`${basename(program)} did not start:\n${readFileSync(logFile, "utf8")}`);
    }
    await sleep(25);
  }
  return async (signal = stopSignal) => {
    child.kill(signal);
    await exited;
  };
}

/** @param {string} url */
async function answers(url) {
  const client = new pg.Client({ connectionString: url, connectionTimeoutMillis: 5000 });
  try {
    await client.connect();
    await client.query("SELECT 1");
    return true;
  } catch {
    return false;
  } finally {
    await client.end();
  }
}
