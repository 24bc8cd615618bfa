// wasm-bindgen, which writes the JavaScript side of the module and runs its tests, and worker-build.
import { join } from "node:path";
import { Failure } from "../lib/failure.mjs";
import { CACHE, PACKAGE_BIN, temporaryDirectory } from "../lib/paths.mjs";
import { run } from "../lib/processes.mjs";
import { readToml } from "../lib/toml.mjs";
import { installOnce } from "./cache.mjs";
import { setUpRust } from "./rust.mjs";

/** Installs what is missing. `env` belongs on every cargo command for wasm32. */
export async function setUpWasmTools() {
  await setUpRust();
  const bin = await installToolOf("wasm-bindgen", "wasm-bindgen-cli");
  return {
    env: {
      CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUNNER: join(bin, "wasm-bindgen-test-runner"),
      // worker-build sets it, and a build without it would compile everything again.
      WASM_BINDGEN_USE_JS_SYS: "1",
      // Without these, worker-build downloads programs that no lock file pins.
      WASM_BINDGEN_BIN: join(bin, "wasm-bindgen"),
      WASM_OPT_BIN: join(PACKAGE_BIN, "wasm-opt"),
      ESBUILD_BIN: join(PACKAGE_BIN, "esbuild"),
    },
  };
}

/** The program's path. */
export async function installWorkerBuild() {
  return join(await installToolOf("worker", "worker-build"), "worker-build");
}

/**
 * Each tool is released with its library, and must be of the version that Cargo.lock has for that.
 * @param {string} library
 * @param {string} tool
 */
function installToolOf(library, tool) {
  /** @type {{name: string, version: string}[]} */
  const locked = readToml("Cargo.lock").package;
  const version = locked.find(({ name }) => name === library)?.version;
  if (!version) throw new Failure(`Cargo.lock does not list ${library}.`);

  const directory = join(CACHE, `${library}-${version}`);
  return installOnce(directory, `${tool} ${version}`, async () => {
    // Unoptimised, because compiling the tool takes far longer than running it.
    const args = ["install", "--debug", "--root", directory, `${tool}@${version}`];
    const env = { CARGO_PROFILE_DEV_DEBUG: "0", CARGO_TARGET_DIR: temporaryDirectory("tools") };
    await run("cargo", [...args, "--locked"], { env }).catch(() => {
      console.error("Trying again without its lock file, which a registry mirror may not satisfy.");
      return run("cargo", args, { env });
    });
  });
}
