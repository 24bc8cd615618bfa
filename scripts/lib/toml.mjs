import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { ROOT } from "./paths.mjs";

/**
 * @param {string} file In the checkout.
 * @returns {Record<string, any>}
 */
export function readToml(file) {
  return parse(readFileSync(join(ROOT, file), "utf8"));
}
