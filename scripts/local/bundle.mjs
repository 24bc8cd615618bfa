// From cargo's module to the two files that are deployed.
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { BUILD, ROOT, temporaryDirectory } from "../lib/paths.mjs";
import { run } from "../lib/processes.mjs";
import { installWasmBindgen, installWorkerBuild } from "../toolchain/wasm-tools.mjs";

const NODE_PATH = join(ROOT, "node_modules");

// worker-build also exports every class of the `worker` crate, and each would be an entry point.
const RELEASE_ENTRY = 'export { default, Clock } from "./index.js";';
const DEV_ENTRY = `
  import { WorkerEntrypoint } from "cloudflare:workers";
  import module from "./index_bg.wasm";
  import { fetch, initSync } from "./index.js";
  export { Clock } from "./index.js";
  initSync({ module });
  export default class extends WorkerEntrypoint {
    fetch(request) {
      return fetch(request, this.env, this.ctx);
    }
  }`;

/** @param {Record<string, string>} cargoEnv That of the build, which worker-build repeats. */
export async function bundleRelease(cargoEnv) {
  const { program, env } = await installWorkerBuild();
  const built = temporaryDirectory("worker");
  // Names are kept, for profiles and for the stack of a trap.
  await run(program, ["--out-dir", built, "--release"], {
    env: { ...cargoEnv, ...env, NO_MINIFY: "1", NODE_PATH },
  });
  await bundle(built, RELEASE_ENTRY);
}

/**
 * Without worker-build, which takes longer to compile than the Worker. So it lacks that tool's
 * recovery from a trap.
 * @param {string} module
 */
export async function bundleDev(module) {
  const built = temporaryDirectory("worker");
  const args = ["--target=web", "--no-typescript", "--out-name=index", "--out-dir", built, module];
  await run(join(await installWasmBindgen(), "wasm-bindgen"), args);
  await bundle(built, DEV_ENTRY);
}

/**
 * @param {string} built
 * @param {string} entry
 */
async function bundle(built, entry) {
  await build({
    stdin: { contents: entry, resolveDir: built },
    absWorkingDir: built,
    nodePaths: [NODE_PATH],
    bundle: true,
    format: "esm",
    external: ["./index_bg.wasm", "cloudflare:*"],
    // Otherwise `wrangler deploy`, which bundles again, would show the warning to every user.
    logOverride: { "duplicate-object-key": "error" },
    outfile: join(BUILD, "index.js"),
  });
  copyFileSync(join(built, "index_bg.wasm"), join(BUILD, "index_bg.wasm"));
}
