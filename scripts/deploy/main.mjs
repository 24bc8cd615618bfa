#!/usr/bin/env node
// Deploys a team's project, and can be run again after any change or failure. `init` copies this
// script into the project with all that it imports. The steps are in steps.mjs.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../lib/failure.mjs";
import { PACKAGE_BIN } from "../lib/paths.mjs";
import { exitOnSignals, run } from "../lib/processes.mjs";

exitOnSignals();
try {
  if (!existsSync(join(PACKAGE_BIN, "wrangler"))) await run("npm", ["install", "--include=dev"]);
  // The steps need those packages.
  await (await import("./steps.mjs")).deploy(process.argv.slice(2));
  process.exit(0);
} catch (error) {
  if (!(error instanceof Failure)) throw error;
  if (error.message) console.error(error.message);
  process.exit(error.exitCode);
}
