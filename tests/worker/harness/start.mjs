// `npm start` in a process group of its own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { ROOT, temporaryDirectory } from "../../../scripts/lib/paths.mjs";
import { runningIn } from "./command.mjs";
import { clientOf } from "./server.mjs";

/** Resolves when the server is ready or the command has ended. */
export async function npmStart(t, env = {}, flags = [], cwd = ROOT) {
  const scratch = temporaryDirectory("start");
  const unset = { DATABASE_URL: "", DATABASES: "", MCP_AUTH_TOKEN: "", ALLOW_WRITES: "" };
  // In a process group of its own, which is what a terminal sends Ctrl-C to.
  const child = spawn("npm", ["start", "--", ...flags], {
    cwd,
    detached: true,
    env: { ...process.env, ...unset, PORT: "0", TMPDIR: scratch, ...env },
  });
  const closed = once(child, "close");
  const running = () => runningIn(child.pid);
  async function interrupt() {
    if (running().length > 0) process.kill(-child.pid, "SIGINT");
    await closed;
  }
  t.after(interrupt);

  let output = "";
  const ready = new Promise((resolve) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (chunk) => {
        output += chunk;
        if (output.includes("Ctrl-C")) resolve();
      });
    }
  });
  await Promise.race([ready, closed]);
  const labelled = (label) => output.match(RegExp(`^${label}: (.+)`, "m"))?.[1];
  const client = clientOf(labelled("URL"), labelled("Token"));
  const printed = () => output;
  return { ...client, output, printed, exitCode: child.exitCode, scratch, running, interrupt };
}
