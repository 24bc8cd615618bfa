// The package's command, in a process group of its own.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { ROOT, temporaryDirectory } from "../../../scripts/lib/paths.mjs";
import { eventually, toolName } from "./server.mjs";

export const COMMAND = join(ROOT, "scripts", "cli", "main.mjs");
const STATE = temporaryDirectory("state");

/** The processes of a group that are still running, by name. */
export function runningIn(group) {
  return execFileSync("ps", ["-A", "-o", "pgid=,stat=,comm="], { encoding: "utf8" })
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter(([id, state]) => Number(id) === group && !state.startsWith("Z"))
    .map(([, , name]) => name);
}

export function startCommand(t, args, env = {}, program = COMMAND) {
  const scratch = temporaryDirectory("command");
  const child = spawn(program, args, {
    detached: true,
    env: { PATH: process.env.PATH, TMPDIR: scratch, XDG_STATE_HOME: STATE, ...env },
  });
  const running = () => runningIn(child.pid);
  t.after(() => running().length > 0 && process.kill(-child.pid, "SIGKILL"));
  child.stdin.on("error", () => {});
  const [output, log] = [child.stdout, child.stderr].map((input) => {
    const lines = [];
    createInterface({ input }).on("line", (line) => lines.push(line));
    return lines;
  });
  const closed = once(child, "close").then(([code]) => code);

  const send = (message) =>
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const replyTo = (id) =>
    eventually(() => {
      const reply = output.map((line) => JSON.parse(line)).find((reply) => reply.id === id);
      if (!reply) throw new Error(`No reply to ${id}:\n${log.join("\n")}`);
      return reply;
    }, 120_000);
  let calls = 0;
  /** Returns the call's id. */
  function startCall(tool, args) {
    send({ id: ++calls, method: "tools/call", params: { name: toolName(tool), arguments: args } });
    return calls;
  }
  const call = async (tool, args) => (await replyTo(startCall(tool, args))).result;
  const start = (query, extras) =>
    startCall("execute_sql", { query, response_format: "json", ...extras });
  async function rows(query, extras) {
    const { result } = await replyTo(start(query, extras));
    return result.structuredContent?.rows ?? result.content[0].text;
  }
  function finish() {
    child.stdin.end();
    return closed;
  }
  return { child, output, log, scratch, running, closed, send, replyTo, call, start, rows, finish };
}
