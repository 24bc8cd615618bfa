// The folder in which the Durable Object keeps its work and its history, from one run to the next.
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, renameSync, statSync } from "node:fs";
import { homedir, hostname } from "node:os";
import { join } from "node:path";
import { temporaryDirectory } from "../lib/paths.mjs";
import { MANIFEST } from "./options.mjs";

/**
 * Gives a folder that no other run is using, and that only runs on the same databases and logins ever get.
 * @param {unknown[] | undefined} places What tells those apart. Without it, nothing outlasts this run.
 * @param {boolean} mayWrite A run that may not would drop the jobs that wait in a writer's folder.
 */
export function stateFolder(places, mayWrite) {
  if (!places) return temporaryDirectory("state");
  const home = process.env.XDG_STATE_HOME || join(homedir(), ".local", "state");
  const parent = join(home, MANIFEST.name, digest(mayWrite ? places : { reading: places }));
  try {
    mkdirSync(parent, { recursive: true, mode: 0o700 });
    return claimIn(parent);
  } catch (error) {
    const { code } = /** @type {NodeJS.ErrnoException} */ (error);
    console.error(`${home} cannot be written (${code}), so jobs and history end with this run.`);
    return temporaryDirectory("state");
  }
}

/**
 * A folder is named after the process that has it. Only one of two runs can rename that of a dead one.
 * @param {string} parent
 */
function claimIn(parent) {
  const machine = `${digest(hostname())}-`;
  const own = join(parent, machine + process.pid);
  const names = readdirSync(parent).filter((name) => name.startsWith(machine));
  const born = (/** @type {string} */ name) =>
    statSync(join(parent, name), { throwIfNoEntry: false })?.birthtimeMs ?? 0;
  // The oldest comes first, so that runs which once overlapped do not take turns with two histories.
  for (const name of names.sort((one, other) => born(one) - born(other))) {
    if (isAlive(Number(name.slice(machine.length)))) continue;
    try {
      renameSync(join(parent, name), own);
      return own;
    } catch {
      // Another run was quicker.
    }
  }
  mkdirSync(own, { recursive: true });
  return own;
}

/** @param {number} id */
function isAlive(id) {
  try {
    return process.kill(id, 0);
  } catch (error) {
    return /** @type {NodeJS.ErrnoException} */ (error).code !== "ESRCH";
  }
}

/** @param {unknown} value */
function digest(value) {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 16);
}
