// From worker-build's output to the two files that are deployed.
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { BUILD } from "../lib/paths.mjs";

// worker-build also exports every class of the `worker` crate, and each would be an entry point.
const ENTRY = 'export { default } from "./index.js";';

/** @param {string} built The directory that worker-build wrote. */
export async function bundle(built) {
  await build({
    stdin: { contents: ENTRY, resolveDir: built },
    absWorkingDir: built,
    bundle: true,
    format: "esm",
    external: ["./index_bg.wasm", "cloudflare:*"],
    // Otherwise `wrangler deploy`, which bundles again, would show the warning to every user.
    logOverride: { "duplicate-object-key": "error" },
    outfile: join(BUILD, "index.js"),
  });
  copyFileSync(join(built, "index_bg.wasm"), join(BUILD, "index_bg.wasm"));
}
