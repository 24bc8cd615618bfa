// Copies of the project, as a new user would get them.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { CACHE, ROOT, temporaryDirectory } from "../../scripts/lib/paths.mjs";
import { WASM_TARGET } from "../../scripts/toolchain/rust.mjs";

/**
 * The variables for a copy that builds with `profile`, which is "debug" or "release". Such copies
 * start from the checkout's compiled dependencies, and write nothing among them.
 */
export function environmentOfCopies(profile) {
  const target = join(CACHE, `copies-${profile}`);
  if (!existsSync(target)) {
    const [ours, partial] = [
      process.env.CARGO_TARGET_DIR ?? join(ROOT, "target"),
      `${target}.partial`,
    ];
    mkdirSync(partial, { recursive: true });
    for (const folder of [profile, join(WASM_TARGET, profile)]) {
      if (!existsSync(join(ours, folder))) continue;
      cpSync(join(ours, folder), join(partial, folder), {
        recursive: true,
        preserveTimestamps: true,
      });
    }
    renameSync(partial, target);
  }
  // Each copy is built once, so cargo need keep nothing for a next time.
  return { CARGO_TARGET_DIR: target, CARGO_INCREMENTAL: "0" };
}

export const GIT_URL = pathToFileURL(ROOT).href;

/** A new clone, which holds only what is committed. */
export function cloned() {
  const directory = temporaryDirectory("clone");
  execFileSync("git", ["clone", "--quiet", GIT_URL, directory]);
  return directory;
}
