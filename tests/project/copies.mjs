// Copies of the project, as a new user would get them.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { CACHE, ROOT, temporaryDirectory } from "../../scripts/lib/paths.mjs";

const TARGET = join(CACHE, "copies-target");
const ours = process.env.CARGO_TARGET_DIR ?? join(ROOT, "target");
if (!existsSync(TARGET) && existsSync(ours)) {
  cpSync(ours, `${TARGET}.partial`, { recursive: true, preserveTimestamps: true });
  renameSync(`${TARGET}.partial`, TARGET);
}

/** The copies start from the checkout's compiled dependencies, and write nothing among them. */
export const COPY_ENV = { CARGO_TARGET_DIR: TARGET };

export const GIT_URL = pathToFileURL(ROOT).href;

/** Of what is committed. */
export function cloned() {
  const directory = temporaryDirectory("clone");
  execFileSync("git", ["clone", "--quiet", GIT_URL, directory]);
  return directory;
}
