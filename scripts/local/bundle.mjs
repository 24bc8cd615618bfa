// From cargo's module to the two files that are deployed.
//
// worker-build does the same, but its entry point builds a class instance and several proxies for
// each request, which is a tenth of a small call.
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { BUILD, temporaryDirectory } from "../lib/paths.mjs";
import { run } from "../lib/processes.mjs";

const ENTRY = 'import { fetch } from "./index.js"; export default { fetch };';

// With these, the first call after a trap gets a new instance.
const RECOVERY = ["--experimental-reset-state-function", "--force-enable-abort-handler"];

/**
 * @param {string} wasmBindgen
 * @param {string} module
 */
export async function bundle(wasmBindgen, module) {
  const bindings = temporaryDirectory("bindings");
  const options = ["--target=module", "--no-typescript", "--out-name=index", ...RECOVERY];
  await run(wasmBindgen, [module, `--out-dir=${bindings}`, ...options]);
  const { outputFiles } = await build({
    stdin: { contents: ENTRY, resolveDir: bindings },
    absWorkingDir: bindings,
    bundle: true,
    format: "esm",
    external: ["./index_bg.wasm", "cloudflare:*"],
    // Otherwise `wrangler deploy`, which bundles again, would show the warning to every user.
    logOverride: { "duplicate-object-key": "error" },
    write: false,
  });
  mkdirSync(BUILD, { recursive: true });
  // In Workers, a plain import of a .wasm file gives its module.
  const script = outputFiles.map(({ text }) => text.replace("import source ", "import ")).join("");
  writeFileSync(join(BUILD, "index.js"), script);
  copyFileSync(join(bindings, "index_bg.wasm"), join(BUILD, "index_bg.wasm"));
}
