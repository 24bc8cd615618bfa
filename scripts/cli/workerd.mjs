// The built module in workerd itself. Miniflare would need a newer Node, and take longer to install and start.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { onExit } from "../lib/exit.mjs";
import { Failure } from "../lib/failure.mjs";
import { ifKilled } from "../lib/if-killed.mjs";
import { BUILD, temporaryDirectory } from "../lib/paths.mjs";
import { LOOPBACK } from "../lib/ports.mjs";
import { readToml } from "../lib/toml.mjs";
import { CLOCK, LOCAL_ENTRY, OBJECT_CLASS } from "../local/entry.mjs";

export const MODULES = ["index.js", "index_bg.wasm"];

export function assertBuilt() {
  if (MODULES.every((name) => existsSync(join(BUILD, name)))) return;
  throw new Failure("This copy has not been built. Run `npm run build` in it.");
}

/**
 * `ended` rejects if workerd stops by itself.
 * @param {Record<string, string>} settings They reach it by its environment, and never touch the disk.
 * @param {string | undefined} state The Durable Object's folder. Without one, there is no such object.
 * @param {(line: string) => void} onLog
 * @param {string} entry The text of the module that takes the requests.
 */
export async function startWorkerd(settings, state, onLog, entry = LOCAL_ENTRY) {
  assertBuilt();
  const folder = temporaryDirectory("workerd");
  const callOffRemoval = ifKilled("rm", "-rf", folder);
  const file = join(folder, "config.capnp");
  writeFileSync(file, configuration(Object.keys(settings), state, entry));
  const program = createRequire(import.meta.url)("workerd").default;
  const child = spawn(program, ["serve", file, "--import-path", BUILD, "--control-fd=3"], {
    env: { ...process.env, ...settings, TZ: "UTC" },
    stdio: ["ignore", "pipe", "pipe", "pipe"],
  });
  // SIGTERM would wait for the calls under way.
  onExit(() => child.kill("SIGKILL"));
  // Windows ends a process's children by itself.
  const callOffKill = ifKilled("kill", "-9", String(child.pid));
  const [, output, errors, control] = /** @type {import("node:stream").Readable[]} */ (child.stdio);
  for (const input of [output, errors]) if (input) createInterface({ input }).on("line", onLog);

  const ended = once(child, "close").then(([code, signal]) => {
    throw new Failure(`workerd stopped (${signal ?? `exit code ${code}`}).`);
  });
  const listening = once(createInterface({ input: control ?? process.stdin }), "line");
  const [event] = await Promise.race([listening, ended]);
  // It has read the file, and from here on no way of ending can leave that behind.
  rmSync(folder, { recursive: true, force: true });
  callOffRemoval();
  const stop = () => {
    ended.catch(() => {});
    child.kill("SIGKILL");
    callOffKill();
  };
  return { url: `http://${LOOPBACK}:${JSON.parse(event).port}/mcp`, ended, stop };
}

/**
 * @param {string[]} names
 * @param {string | undefined} state
 * @param {string} entry
 */
function configuration(names, state, entry) {
  const { compatibility_date: date, compatibility_flags: flags } = readToml("wrangler.toml");
  const quoted = names.map((name) => JSON.stringify(name));
  const bindings = quoted.map((name) => `(name = ${name}, fromEnvironment = ${name})`);
  const objects = [`(className = "${OBJECT_CLASS}", uniqueKey = "local", preventEviction = true)`];
  if (state) {
    bindings.push(`(name = "${CLOCK.binding}", durableObjectNamespace = "${CLOCK.className}")`);
    objects.push(`(className = "${CLOCK.className}", uniqueKey = "clock", enableSql = true)`);
  }
  const disk = `(name = "state", disk = (path = ${JSON.stringify(state)}, writable = true)),`;
  return `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  sockets = [(name = "http", address = "${LOOPBACK}:0", http = (), service = "main")],
  services = [
    (name = "internet", network = (allow = ["public", "local"], tlsOptions = (trustBrowserCas = true))),
    ${state ? disk : ""}
    (name = "main", worker = (
      modules = [
        (name = "local.js", esModule = ${JSON.stringify(entry)}),
        (name = "index.js", esModule = embed "/index.js"),
        (name = "index_bg.wasm", wasm = embed "/index_bg.wasm"),
      ],
      durableObjectNamespaces = [${objects.join(", ")}],
      durableObjectStorage = (${state ? 'localDisk = "state"' : "inMemory = void"}),
      compatibilityDate = "${date}",
      compatibilityFlags = ${JSON.stringify(flags)},
      bindings = [${bindings.join(", ")}],
    )),
  ],
);
`;
}
