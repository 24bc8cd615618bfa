// The built Worker in workerd, with nothing in front of it and with instruments attached.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Miniflare } from "miniflare";
import { freePort, LOOPBACK } from "../../scripts/lib/ports.mjs";
import { configure } from "../../scripts/local/worker.mjs";
import { timedClient } from "./client.mjs";
import { openInspector } from "./inspector.mjs";

const SAMPLE_EVERY_MS = 20;

// The bundle keeps its instance private, so this module is loaded first and sees it being made.
const WATCHER = `
export const memories = [];
WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
  construct(target, args) {
    const instance = new target(...args);
    memories.push(instance.exports.memory);
    return instance;
  },
});`;

const WRAPPER = `
import { memories } from "./watcher.js";
export { default } from "./index.js";
export const probe = {
  fetch: () =>
    Response.json({ wasm: memories.at(-1)?.buffer.byteLength ?? 0, instances: memories.length }),
};`;

/**
 * @typedef {Partial<import("../../scripts/local/worker.mjs").WorkerOptions>} WorkerOptions
 *
 * @typedef {object} Memory In bytes.
 * @property {number} wasm The linear memory. It never shrinks, so it is its own peak.
 * @property {number} heap The JavaScript heap and its array buffers, garbage included.
 * @property {number} total
 * @property {number} instances More than one means that the module trapped and was made anew.
 */

/**
 * Serves on a socket of workerd's own, where Miniflare's entry Worker is not in the way.
 * MCP_AUTH_TOKEN is made up unless `vars` has one. The client's methods are on the result.
 * @param {WorkerOptions & {script?: string}} options `script` is served in place of the build.
 */
export async function startBareWorker({ script, ...options }) {
  return launch(options, script ? { "index.js": script } : {});
}

/**
 * The same with an inspector, which slows it: use it for memory and profiles, not for timings.
 * @param {WorkerOptions} options
 */
export async function startProbedWorker(options) {
  const inspectorPort = await freePort();
  const modules = { "wrapper.js": WRAPPER, "watcher.js": WATCHER };
  const worker = await launch(options, modules, inspectorPort);
  const inspector = await openInspector(`ws://${LOOPBACK}:${inspectorPort}/core:user:local`);
  const probe = await worker.miniflare.unsafeGetDirectURL("local", "probe");

  /** @returns {Promise<Memory>} */
  async function memory() {
    const { wasm, instances } = /** @type {Memory} */ (await (await fetch(probe)).json());
    const usage = await inspector.send("Runtime.getHeapUsage");
    const heap = usage.usedSize + usage.embedderHeapUsedSize + usage.backingStorageSize;
    return { wasm, heap, total: wasm + heap, instances };
  }

  return {
    ...worker,
    inspector,
    memory,
    /** What is left after a garbage collection, which taking a snapshot forces. */
    async retainedMemory() {
      await inspector.send("HeapProfiler.takeHeapSnapshot");
      return memory();
    },
    /**
     * The largest sample taken while `work` ran.
     * @param {() => Promise<unknown>} work
     */
    async peakMemory(work) {
      let peak = await memory();
      const done = work().then(() => true);
      for (let finished = false; !finished; ) {
        finished = await Promise.race([done, sleep(SAMPLE_EVERY_MS, false)]);
        const sample = await memory();
        if (sample.total > peak.total) peak = sample;
      }
      return peak;
    },
    stop() {
      inspector.close();
      return worker.stop();
    },
  };
}

/**
 * @param {WorkerOptions} options
 * @param {Record<string, string>} modules Added to the build's. The first is the main one.
 * @param {number} [inspectorPort]
 */
export async function launch({ vars, onLog = () => {}, ...options }, modules, inspectorPort) {
  const token = vars?.MCP_AUTH_TOKEN ?? randomUUID();
  const settings = configure({ ...options, vars: { MCP_AUTH_TOKEN: token, ...vars }, onLog });
  const [worker] = settings.workers;
  const manifest = worker?.config.manifest;
  if (!manifest) throw new Error("The Worker's configuration has no modules");
  for (const [name, contents] of Object.entries(modules)) {
    manifest.modules[name] = { type: "esm", contents };
  }
  manifest.mainModule = Object.keys(modules)[0] ?? manifest.mainModule;
  const entrypoints = inspectorPort ? ["default", "probe"] : ["default"];
  worker.dev = {
    ...worker.dev,
    unsafeDirectSockets: entrypoints.map((entrypoint) => ({ host: LOOPBACK, entrypoint })),
  };

  const miniflare = new Miniflare({ ...settings, inspectorPort, inspectorHost: LOOPBACK });
  const url = `${(await miniflare.unsafeGetDirectURL("local")).origin}/mcp`;
  const client = timedClient(url, token);
  return {
    ...client,
    url,
    token,
    miniflare,
    stop() {
      client.close();
      return miniflare.dispose();
    },
  };
}
