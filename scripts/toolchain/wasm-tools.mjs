// wasm-bindgen, which writes the JavaScript side of the module and runs its tests.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../lib/failure.mjs";
import { CACHE, ROOT, temporaryDirectory } from "../lib/paths.mjs";
import { run } from "../lib/processes.mjs";
import { installOnce } from "./cache.mjs";
import { setUpRust } from "./rust.mjs";

/** Installs what is missing. `env` belongs on every cargo command for wasm32. */
export async function setUpWasmTools() {
  await setUpRust();
  const bin = await installBindgen(lockedBindgenVersion());
  return {
    wasmBindgen: join(bin, "wasm-bindgen"),
    env: {
      CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUNNER: join(bin, "wasm-bindgen-test-runner"),
      // Puts the `worker` crate's async bindings on js-sys's executor, as worker-build does.
      WASM_BINDGEN_USE_JS_SYS: "1",
    },
  };
}

/** The command-line tool only accepts modules built with the same version of the library. */
function lockedBindgenVersion() {
  const lock = readFileSync(join(ROOT, "Cargo.lock"), "utf8");
  const version = lock.match(/name = "wasm-bindgen"\s+version = "(.+)"/)?.[1];
  if (!version) throw new Failure("Cargo.lock does not list wasm-bindgen.");
  return version;
}

/** @param {string} version */
function installBindgen(version) {
  const directory = join(CACHE, `wasm-bindgen-${version}`);
  return installOnce(directory, `wasm-bindgen-cli ${version}`, async () => {
    // Unoptimised, because compiling the tool takes far longer than running it.
    const args = ["install", "--debug", "--root", directory, `wasm-bindgen-cli@${version}`];
    const env = { CARGO_PROFILE_DEV_DEBUG: "0", CARGO_TARGET_DIR: temporaryDirectory("tools") };
    await run("cargo", [...args, "--locked"], { env }).catch(() => {
      console.error("Trying again without its lock file, which a registry mirror may not satisfy.");
      return run("cargo", args, { env });
    });
  });
}
