// The built Worker in workerd, on loopback.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Miniflare } from "miniflare";
import { BUILD } from "../lib/paths.mjs";
import { LOOPBACK } from "../lib/ports.mjs";
import { readToml } from "../lib/toml.mjs";
import { CLOCK, LOCAL_ENTRY, OBJECT_CLASS } from "./entry.mjs";

const OBJECT = /** @type {const} */ ({ type: "durable-object", storage: "sqlite" });

/**
 * @typedef {object} WorkerOptions
 * @property {Record<string, any>} vars Variables and secrets. What is no string arrives as it
 *   would from wrangler.toml.
 * @property {string} [hyperdrive] A database URL for the HYPERDRIVE binding.
 * @property {Record<string, string>} [hyperdrives] The same for other bindings, by name.
 * @property {string[]} [flags] Compatibility flags, besides those of wrangler.toml.
 * @property {{limit: number, period: 10 | 60}} [rateLimit] Without it, nothing is throttled.
 * @property {boolean} [signIn] Binds OAUTH_KV, which lasts until the Worker is stopped.
 * @property {(request: any) => any} [outbound] Answers the Worker's fetches, in place of the network.
 * @property {string} [build] The folder of another build.
 * @property {boolean} [keepsConnections] As the command does, and a deployment cannot.
 * @property {string} [entry] The source of a module that stands in front of the built one.
 * @property {boolean} [clock] Binds the Durable Object, as wrangler.toml does.
 * @property {string} [state] A folder for the Durable Object's files, in place of a temporary one.
 * @property {number} [port]
 * @property {string} [timeZone] The zone of the workerd process.
 * @property {(line: string) => void} onLog
 */

/** @param {WorkerOptions} options */
export async function startWorker(options) {
  const miniflare = new Miniflare(configure(options));
  const { origin } = await miniflare.ready;
  return {
    url: `${origin}/mcp`,
    /**
     * Serves whatever is in build/ now, in a new isolate.
     * @param {Partial<WorkerOptions>} [changes]
     */
    reload: (changes) => miniflare.setOptions(configure({ ...options, ...changes })),
    signInStore: () => miniflare.getKVNamespace("OAUTH_KV"),
    stop: () => miniflare.dispose(),
  };
}

/**
 * @param {WorkerOptions} options
 * @returns {import("miniflare").MiniflareOptions}
 */
export function configure(options) {
  const { vars, hyperdrive, hyperdrives, rateLimit, flags = [], onLog } = options;
  const { port = 0, timeZone = "UTC", signIn, outbound, build = BUILD, keepsConnections } = options;
  /** @type {import("miniflare").MiniflareOptions["workers"][number]["config"]["env"]} */
  const env = {};
  for (const [name, value] of Object.entries(vars)) {
    env[name] = typeof value === "string" ? { type: "text", value } : { type: "json", value };
  }
  for (const [name, url] of Object.entries({ HYPERDRIVE: hyperdrive, ...hyperdrives })) {
    if (url) env[name] = { type: "hyperdrive", id: name, dev: { connectionString: url } };
  }
  if (rateLimit) env.RATE_LIMITER = { type: "rate-limit", namespace: "1", simple: rateLimit };
  if (options.clock) {
    env[CLOCK.binding] = { type: "durable-object", worker: "local", exportName: CLOCK.className };
  }
  if (signIn) env.OAUTH_KV = { type: "kv", id: "sign-in" };

  /** @type {Record<string, {type: "esm", contents: string} | {type: "wasm", contents: Buffer<ArrayBuffer>}>} */
  const modules = {
    "index.js": { type: "esm", contents: readFileSync(join(build, "index.js"), "utf8") },
    "index_bg.wasm": { type: "wasm", contents: readFileSync(join(build, "index_bg.wasm")) },
  };
  const entry = keepsConnections ? LOCAL_ENTRY : options.entry;
  if (entry) modules["local.js"] = { type: "esm", contents: entry };
  const manifest = {
    mainModule: entry ? "local.js" : "index.js",
    modulesRoot: build,
    modules,
  };
  const exports = {
    ...(keepsConnections && { [OBJECT_CLASS]: { ...OBJECT, unsafePreventEviction: true } }),
    ...(options.clock && { [CLOCK.className]: OBJECT }),
  };
  return {
    host: LOOPBACK,
    port,
    cf: false,
    resourcePersistencePath: options.state,
    logRequests: false,
    telemetry: { enabled: false },
    unsafeRuntimeEnv: { TZ: timeZone },
    handleStructuredLogs: ({ message }) => onLog(message),
    workers: [
      {
        config: { name: "local", ...compatibility(flags), manifest, env, exports },
        dev: outbound && { outboundService: { type: "fetcher", handler: outbound } },
      },
    ],
  };
}

/**
 * Local runs behave as a deployment does only if they share its date and flags.
 * @param {string[]} flags
 */
function compatibility(flags) {
  const config = readToml("wrangler.toml");
  return {
    compatibilityDate: config.compatibility_date,
    compatibilityFlags: [...(config.compatibility_flags ?? []), ...flags],
  };
}
