import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { basename } from "node:path";
import { onExit } from "./exit.mjs";
import { Failure } from "./failure.mjs";
import { ROOT } from "./paths.mjs";

/** @type {Set<import("node:child_process").ChildProcess>} */
const foreground = new Set();

/** Makes a signal end the commands being run, wait for them, and run the exit clean-ups. */
export function exitOnSignals() {
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
    process.on(signal, async () => {
      const exit = () => process.exit(128 + constants.signals[signal]);
      setTimeout(exit, 5000);
      await Promise.all([...foreground].map((child) => child.kill(signal) && once(child, "exit")));
      exit();
    });
  }
}

/**
 * Runs a command in the checkout with its output shown, and fails if it does.
 * @param {string} program
 * @param {string[]} args
 * @param {import("node:child_process").SpawnOptions & {explainsItself?: boolean}} options
 */
export async function run(program, args, { explainsItself, env, ...options } = {}) {
  const child = spawn(program, args, {
    cwd: ROOT,
    stdio: "inherit",
    env: { ...process.env, ...env },
    ...options,
  });
  const withdraw = onExit(() => child.kill());
  foreground.add(child);
  const [code] = await once(child, "close")
    .catch((error) => {
      throw new Failure(`Could not run ${program}: ${error.message}`);
    })
    .finally(() => {
      foreground.delete(child);
      withdraw();
    });
  if (code !== 0) {
    const message = explainsItself ? "" : `Failed: ${basename(program)} ${args.join(" ")}`;
    throw new Failure(message, code ?? 1);
  }
}

/**
 * What a quick command prints, or undefined if it is missing or fails.
 * @param {string} program
 * @param {string[]} args
 */
export function outputOf(program, args) {
  const result = spawnSync(program, args, { cwd: ROOT, encoding: "utf8", maxBuffer: 2 ** 26 });
  return result.status === 0 ? result.stdout.trim() : undefined;
}
