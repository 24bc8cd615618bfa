// Tools installed outside the checkout, one directory each.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { findProgram } from "../lib/paths.mjs";
import { run } from "../lib/processes.mjs";
import { step } from "../lib/progress.mjs";

// Says what was installed. It is written last, so an interrupted install lacks it.
const MARKER = ".installed";

/** @param {string} directory */
export function isInstalled(directory) {
  return existsSync(join(directory, MARKER));
}

/** @type {Map<string, Promise<void>>} */
const installs = new Map();

/**
 * Fills `directory` unless that has been done, and returns its bin directory. Callers that ask at
 * the same time share one install.
 * @param {string} directory
 * @param {string} title Names and versions. When it changes, the install is done again.
 * @param {() => Promise<void>} install
 */
export async function installOnce(directory, title, install) {
  async function fill() {
    if (isInstalled(directory) && readFileSync(join(directory, MARKER), "utf8") === title) return;
    rmSync(directory, { recursive: true, force: true });
    mkdirSync(dirname(directory), { recursive: true });
    await step(`Installing ${title} in ${directory}, once`, install);
    writeFileSync(join(directory, MARKER), title);
  }
  if (!installs.has(directory)) {
    installs.set(
      directory,
      fill().finally(() => installs.delete(directory)),
    );
  }
  await installs.get(directory);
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
