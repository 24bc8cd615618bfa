import { join } from "node:path";
import { PACKAGE_BIN } from "../lib/paths.mjs";
import { run } from "../lib/processes.mjs";

/**
 * Runs the pinned wrangler on a Node that it supports.
 * @param {string[]} args
 */
export default async function wrangler(args) {
  await run(join(PACKAGE_BIN, "wrangler"), args, { explainsItself: true });
}
