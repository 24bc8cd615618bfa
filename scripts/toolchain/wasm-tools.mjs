// wasm-bindgen, which writes the JavaScript side of the module and runs its tests, and worker-build.
import { dirname, join } from "node:path";
import { Failure } from "../lib/failure.mjs";
import { CACHE, findProgram, PACKAGE_BIN, temporaryDirectory } from "../lib/paths.mjs";
import { outputOf, run } from "../lib/processes.mjs";
import { readToml } from "../lib/toml.mjs";
import { installOnce } from "./cache.mjs";

/** Belongs on every cargo command for wasm32. worker-build sets it, and without it all would be compiled again. */
export const WASM_ENV = { WASM_BINDGEN_USE_JS_SYS: "1" };

/** Returns the folder of `wasm-bindgen` and `wasm-bindgen-test-runner`. */
export function installWasmBindgen() {
  // Its default feature is TLS, to reach a remote browser.
  return installToolOf("wasm-bindgen", "wasm-bindgen-cli", ["--no-default-features"]);
}

/** Returns the program, and the variables that keep it from downloading what no lock file pins. */
export async function installWorkerBuild() {
  const env = {
    WASM_BINDGEN_BIN: join(import.meta.dirname, "wasm-bindgen.mjs"),
    REAL_WASM_BINDGEN: join(await installWasmBindgen(), "wasm-bindgen"),
    WASM_OPT_BIN: join(PACKAGE_BIN, "wasm-opt"),
    ESBUILD_BIN: join(PACKAGE_BIN, "esbuild"),
  };
  return { program: join(await installToolOf("worker", "worker-build"), "worker-build"), env };
}

/**
 * Each tool is released with its library, and must be of the version that Cargo.lock has for that.
 * @param {string} library
 * @param {string} tool
 * @param {string[]} options
 */
async function installToolOf(library, tool, options = []) {
  /** @type {{name: string, version: string}[]} */
  const locked = readToml("Cargo.lock").package;
  const version = locked.find(({ name }) => name === library)?.version;
  if (!version) throw new Failure(`Cargo.lock does not list ${library}.`);

  // Such as its makers' own build, which `cargo binstall` fetches.
  const prebuilt = findProgram(tool.replace(/-cli$/, ""));
  if (prebuilt && outputOf(prebuilt, ["--version"])?.split(" ").includes(version))
    return dirname(prebuilt);

  const directory = join(CACHE, `${library}-${version}`);
  return installOnce(directory, `${tool} ${version}`, async () => {
    // Unoptimised, because compiling the tool takes far longer than running it.
    const args = ["install", "--debug", ...options, "--root", directory, `${tool}@${version}`];
    const env = { CARGO_PROFILE_DEV_DEBUG: "0", CARGO_TARGET_DIR: temporaryDirectory("tools") };
    await run("cargo", [...args, "--locked"], { env }).catch(() => {
      console.error("Trying again without its lock file, which a registry mirror may not satisfy.");
      return run("cargo", args, { env });
    });
  });
}
