// The entry point of every npm script: `node scripts/run.mjs COMMAND [ARGS]`.
// It must load on Node 20 with no node_modules, so commands are imported late.
import { Failure } from "./lib/failure.mjs";
import { exitOnSignals, run } from "./lib/processes.mjs";
import { findNewerNode, installPackages } from "./toolchain/node.mjs";

const COMMANDS = [
  "backends",
  "bench",
  "build",
  "check",
  "dev",
  "lint",
  "start",
  "test",
  "token",
  "wrangler",
];

async function main() {
  const [command = "", ...args] = process.argv.slice(2);
  if (!COMMANDS.includes(command)) {
    throw new Failure(`Usage: node scripts/run.mjs ${COMMANDS.join("|")}`);
  }
  // Operators run the check where nothing but Node is installed.
  const needsTools = command !== "check";
  const newerNode = needsTools && (await findNewerNode());
  if (newerNode) {
    await run(newerNode, process.argv.slice(1), { explainsItself: true });
    return;
  }
  if (needsTools) await installPackages();
  const module = await import(`./commands/${command}.mjs`);
  await module.default(args);
}

process.env.WRANGLER_SEND_METRICS = "false";
process.env.WRANGLER_SEND_ERROR_REPORTS = "false";
process.env.CLOUDFLARE_CF_FETCH_ENABLED = "false";
exitOnSignals();

try {
  await main();
  process.exit(0);
} catch (error) {
  if (!(error instanceof Failure)) throw error;
  if (error.message) console.error(`\n${error.message}`);
  process.exit(error.exitCode);
}
