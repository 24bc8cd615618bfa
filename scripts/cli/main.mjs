#!/usr/bin/env node
// The package's command. It needs only Node 20, the built module and the run-time dependencies.
import { Failure } from "../lib/failure.mjs";
import { exitOnSignals } from "../lib/processes.mjs";
import { INIT_USAGE, MANIFEST, readOptions, SETUP_USAGE, USAGE } from "./options.mjs";

/** @param {string[]} args */
async function main(args) {
  const [command, ...rest] = args;
  if (args.includes("--help") || args.includes("-h") || command === "help") {
    return console.log(command === "init" ? INIT_USAGE : command === "setup" ? SETUP_USAGE : USAGE);
  }
  if (args.includes("--version") || args.includes("-v")) return console.log(MANIFEST.version);
  if (command === "check") return (await import("../commands/check.mjs")).default(rest);
  if (command === "token") return (await import("../commands/token.mjs")).default(rest);
  if (command === "setup") return (await import("./setup/index.mjs")).setup(rest);
  if (command === "init") return (await import("./init.mjs")).init(rest);
  const options = readOptions(args);
  await (await import("./serve.mjs")).serve(options);
}

/** @param {number} code */
function exitOnceFlushed(code) {
  process.stdout.write("", () => process.stderr.write("", () => process.exit(code)));
}

exitOnSignals();
// A client that has closed our output is gone, and one that has closed the log may not be.
process.stdout.on("error", () => process.exit(0));
process.stderr.on("error", () => {});
try {
  await main(process.argv.slice(2));
  exitOnceFlushed(0);
} catch (error) {
  if (!(error instanceof Failure)) throw error;
  if (error.message) console.error(error.message);
  exitOnceFlushed(error.exitCode);
}
