// Runs one of the user's own programs while an MCP client has our input, and perhaps our terminal.
import { spawn } from "node:child_process";
import { onExit } from "../lib/exit.mjs";
import { ifKilled } from "../lib/if-killed.mjs";

/**
 * The program gets a session of its own. So it has no terminal at which to wait for an answer that
 * nobody can give, and `stop` reaches whatever it has started. It does not outlive this process.
 * @param {string} program
 * @param {string[]} args
 * @param {import("node:child_process").SpawnOptions} options
 */
export function startUnattended(program, args, { env, ...options }) {
  const detached = process.platform !== "win32";
  const child = spawn(program, args, { env: { ...process.env, ...env }, detached, ...options });
  const { pid } = child;
  if (!pid) return { child, stop() {} };

  const group = detached ? -pid : pid;
  let isOver = false;
  function stop() {
    try {
      if (!isOver) process.kill(group, "SIGKILL");
    } catch {
      // It has just ended by itself.
    }
  }
  const cleanUps = [onExit(stop), ifKilled("kill", "-9", String(group))];
  child.on("close", () => {
    isOver = true;
    for (const callOff of cleanUps) callOff();
  });
  return { child, stop };
}
