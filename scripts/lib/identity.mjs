// The names that src/identity.rs gives the server, so that a copy renames it in one place.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./paths.mjs";

/** @param {string} name */
function constant(name) {
  const source = readFileSync(join(ROOT, "src", "identity.rs"), "utf8");
  const value = source.match(new RegExp(`const ${name}: &str =\\s*"([^"]*)"`))?.[1];
  if (value === undefined) throw new Error(`src/identity.rs does not define ${name}`);
  return value;
}

export const SERVER_NAME = constant("SERVER_NAME");
export const TOOL_PREFIX = constant("TOOL_PREFIX");
