// An MCP server as a child process, and a client over its stdio that adds little to a timing.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { onExit } from "../../scripts/lib/exit.mjs";
import { Failure } from "../../scripts/lib/failure.mjs";
import { ROOT, temporaryDirectory } from "../../scripts/lib/paths.mjs";
import { toolCaller } from "./client.mjs";

const GREETING = {
  protocolVersion: "2025-11-25",
  capabilities: {},
  clientInfo: { name: "bench", version: "1" },
};

/**
 * Starts this package's command.
 * @param {string[]} args
 * @param {Record<string, string>} [settings]
 */
export function startCommand(args, settings) {
  const env = { PATH: process.env.PATH, XDG_STATE_HOME: temporaryDirectory("state"), ...settings };
  return startOverStdio(process.execPath, [`${ROOT}/scripts/cli/main.mjs`, ...args], { env });
}

/**
 * Returns once the server has answered `initialize`. It takes one call at a time.
 * @param {string} program
 * @param {string[]} args
 * @param {{cwd?: string, env?: NodeJS.ProcessEnv}} options
 */
export async function startOverStdio(program, args, options = {}) {
  const cwd = options.cwd ?? temporaryDirectory("run");
  const child = spawn(program, args, { ...options, cwd, stdio: ["pipe", "pipe", "ignore"] });
  const closed = once(child, "close").then(onExit(() => child.kill()));
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const send = (/** @type {object} */ message) =>
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  let lastId = 0;

  /**
   * @param {string} method
   * @param {object} [params]
   * @returns {Promise<{ms: number, result: any}>}
   */
  async function rpc(method, params) {
    const started = performance.now();
    send({ id: ++lastId, method, params });
    const { value: line = "{}" } = await lines.next();
    const ms = performance.now() - started;
    const { id, result } = JSON.parse(line);
    if (id !== lastId || !result) throw new Failure(`${method} gave: ${line.slice(0, 500)}`);
    return { ms, result };
  }

  await rpc("initialize", GREETING);
  send({ method: "notifications/initialized" });
  return {
    rpc,
    call: toolCaller(rpc),
    /** Gives the resident memory of the workerd that the server has started. */
    childBytes() {
      const lines = String(execFileSync("ps", ["-o", "rss=,comm=", "--ppid", String(child.pid)]));
      return Number(lines.match(/(\d+) workerd/)?.[1]) * 1024;
    },
    async stop() {
      child.kill();
      await closed;
    },
  };
}
