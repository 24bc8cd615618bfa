// The programs that turn cargo's output into a Worker. All come from crates.io
// or npm, so worker-build downloads nothing itself.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../lib/failure.mjs";
import { CACHE, PACKAGE_BIN, ROOT, temporaryDirectory } from "../lib/paths.mjs";
import { run } from "../lib/processes.mjs";
import { installOnce } from "./cache.mjs";
import { setUpRust } from "./rust.mjs";

const WORKER_BUILD_VERSION = "0.8.7";

/** @type {string | undefined} */
let sharedTargetDirectory;

/** Installs what is missing. `env` belongs on every cargo or worker-build command for wasm32. */
export async function setUpWasmTools() {
  await setUpRust();
  const bindgen = await cargoInstall("wasm-bindgen", "wasm-bindgen-cli", lockedBindgenVersion());
  const builder = await cargoInstall("worker-build", "worker-build", WORKER_BUILD_VERSION);
  return {
    workerBuild: join(builder, "worker-build"),
    env: {
      WASM_BINDGEN_BIN: join(bindgen, "wasm-bindgen"),
      ESBUILD_BIN: join(PACKAGE_BIN, "esbuild"),
      CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUNNER: join(bindgen, "wasm-bindgen-test-runner"),
      // worker-build sets this, and cargo recompiles whenever it differs.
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

/**
 * @param {string} name
 * @param {string} crate
 * @param {string} version
 */
function cargoInstall(name, crate, version) {
  const directory = join(CACHE, `${name}-${version}`);
  return installOnce(directory, `${crate} ${version}`, async () => {
    sharedTargetDirectory ??= temporaryDirectory("tools");
    // Unoptimised, because compiling these tools takes far longer than running them.
    const args = ["install", "--debug", "--root", directory, `${crate}@${version}`];
    const env = { CARGO_PROFILE_DEV_DEBUG: "0", CARGO_TARGET_DIR: sharedTargetDirectory };
    await run("cargo", [...args, "--locked"], { env }).catch(() => {
      console.error("Trying again without its lock file, which a registry mirror may not satisfy.");
      return run("cargo", args, { env });
    });
  });
}
