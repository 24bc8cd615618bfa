// Tools installed outside the checkout, one directory each.
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { findProgram } from "../lib/paths.mjs";
import { run } from "../lib/processes.mjs";
import { step } from "../lib/progress.mjs";

// Written last, so a directory without it is an interrupted install.
const MARKER = ".installed";

/** @param {string} directory */
export function isInstalled(directory) {
  return existsSync(join(directory, MARKER));
}

/**
 * Fills `directory` unless that has been done, and returns its bin directory.
 * @param {string} directory
 * @param {string} title
 * @param {() => Promise<void>} install
 */
export async function installOnce(directory, title, install) {
  if (!isInstalled(directory)) {
    rmSync(directory, { recursive: true, force: true });
    mkdirSync(dirname(directory), { recursive: true });
    await step(`Installing ${title} in ${directory}, once`, install);
    writeFileSync(join(directory, MARKER), "");
  }
  return join(directory, "bin");
}

export function findMicromamba() {
  // Its shell set-up makes micromamba a function, and leaves the program's path here.
  return findProgram("micromamba") ?? process.env.MAMBA_EXE;
}

/**
 * The bin directory of these packages, or undefined if they are absent and so is micromamba.
 * @param {string} directory
 * @param {string[]} packages
 */
export async function fromCondaForge(directory, packages) {
  const micromamba = findMicromamba();
  if (!micromamba) return isInstalled(directory) ? join(directory, "bin") : undefined;
  const create = ["create", "--yes", "--quiet", "--prefix", directory];
  const channel = ["--override-channels", "--channel", "conda-forge"];
  return installOnce(directory, packages.join(" and "), () =>
    run(micromamba, [...create, ...channel, ...packages]),
  );
}
