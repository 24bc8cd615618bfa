// Copies of the project, as a new user would get them.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { CACHE, ROOT, temporaryDirectory } from "../../scripts/lib/paths.mjs";

/** The copies share compiled dependencies with each other, and nothing with the checkout. */
export const COPY_ENV = { CARGO_TARGET_DIR: join(CACHE, "copies-target") };

/** Of what is committed. */
export function cloned() {
  const directory = temporaryDirectory("clone");
  execFileSync("git", ["clone", "--quiet", pathToFileURL(ROOT).href, directory]);
  return directory;
}

export function unpacked() {
  const directory = temporaryDirectory("pack");
  const packed = execFileSync("npm", ["pack", "--json", "--pack-destination", directory], {
    cwd: ROOT,
  });
  // With new file times, or cargo would take an earlier build for current.
  execFileSync("tar", ["-xmzf", JSON.parse(packed)[0].filename], { cwd: directory });
  return join(directory, "package");
}
