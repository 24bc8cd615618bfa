// Clean-up for when this process is killed outright, and so runs none of its own.
import { spawn } from "node:child_process";
import { onExit } from "./exit.mjs";

/**
 * A shell waits for the end of a pipe that only we hold, and then runs the command. It has a
 * process group of its own, since a client may kill all of ours. Windows has no such shell.
 * @param {string[]} command
 */
export function ifKilled(...command) {
  if (process.platform === "win32") return () => {};
  const watcher = spawn("/bin/sh", ["-c", 'read _; command -p "$@"', "sh", ...command], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  watcher.on("error", () => {}).unref();
  const withdraw = onExit(callOff);
  function callOff() {
    watcher.kill("SIGKILL");
    withdraw();
  }
  return callOff;
}
