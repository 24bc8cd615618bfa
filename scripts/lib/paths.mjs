import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { onExit } from "./exit.mjs";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const BUILD = join(ROOT, "build");
export const PACKAGE_BIN = join(ROOT, "node_modules", ".bin");
export const CACHE_NAME = "ntl-postgres-mcp-server";
export const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), CACHE_NAME);

/** @param {string} directory */
export function prependPath(directory) {
  process.env.PATH = `${directory}${delimiter}${process.env.PATH}`;
}

/**
 * Looks on PATH and then in `alsoIn`.
 * @param {string} name
 * @param {string[]} alsoIn
 */
export function findProgram(name, alsoIn = []) {
  return [...(process.env.PATH ?? "").split(delimiter), ...alsoIn]
    .map((directory) => join(directory, name))
    .find(existsSync);
}

/**
 * A directory that is removed when this process exits.
 * @param {string} purpose
 */
export function temporaryDirectory(purpose) {
  const directory = mkdtempSync(join(tmpdir(), `mcp-${purpose}-`));
  onExit(() => rmSync(directory, { recursive: true, force: true, maxRetries: 10 }));
  return directory;
}
