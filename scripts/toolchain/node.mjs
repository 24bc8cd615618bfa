import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../lib/failure.mjs";
import { CACHE, prependPath, ROOT } from "../lib/paths.mjs";
import { run } from "../lib/processes.mjs";
import { step } from "../lib/progress.mjs";
import { fromCondaForge } from "./cache.mjs";
import { isAtLeast } from "./version.mjs";

// What wrangler and Miniflare need.
const MINIMUM_NODE = "22.19";

/** The Node to start again with, put first on PATH, or undefined if this one will do. */
export async function findNewerNode() {
  if (isAtLeast(process.version, MINIMUM_NODE)) return undefined;
  const bin = await fromCondaForge(join(CACHE, "node"), ["nodejs=24"]);
  if (!bin) {
    throw new Failure(
      `Node ${MINIMUM_NODE} or later is needed, and this is ${process.version}.\n` +
        "Install it from https://nodejs.org, or install micromamba and it is fetched for you.",
    );
  }
  prependPath(bin);
  return join(bin, "node");
}

/** Brings node_modules in step with the lock file. */
export async function installPackages() {
  // An archive made by `npm pack` has no lock file.
  const locked = lockedPackages("package-lock.json");
  // npm writes this one last, so an interrupted install lacks it.
  const installed = lockedPackages("node_modules/.package-lock.json");
  const isCurrent =
    installed &&
    Object.entries(locked ?? {}).every(
      ([path, { version, optional }]) => !path || optional || installed[path]?.version === version,
    );
  if (isCurrent) return;
  await step("Installing npm packages", () =>
    run("npm", [locked ? "ci" : "install", "--include=dev", "--no-audit", "--no-fund"]),
  );
}

/**
 * @param {string} file
 * @returns {Record<string, {version?: string, optional?: boolean}> | undefined}
 */
function lockedPackages(file) {
  const path = join(ROOT, file);
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")).packages : undefined;
}
