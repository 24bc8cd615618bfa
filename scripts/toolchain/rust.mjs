import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { Failure } from "../lib/failure.mjs";
import { CACHE, findProgram, prependPath } from "../lib/paths.mjs";
import { outputOf, run } from "../lib/processes.mjs";
import { step } from "../lib/progress.mjs";
import { readToml } from "../lib/toml.mjs";
import { findMicromamba, fromCondaForge, isInstalled } from "./cache.mjs";
import { isAtLeast } from "./version.mjs";

export const WASM_TARGET = "wasm32-unknown-unknown";

const CACHED_RUST = join(CACHE, "rust");
const CONDA_PACKAGES = ["rust=1.96.0", `rust-std-${WASM_TARGET}=1.96.0`];
// rustup hangs when its server is out of reach. Give up early if there is another source.
const RUSTUP_TIMEOUT_MS = { withFallback: 30_000, alone: 300_000 };

/** Puts on PATH a Rust that is new enough for the crate and can build for wasm32. */
export async function setUpRust() {
  const minimum = readToml("Cargo.toml").package["rust-version"] ?? "1.0";
  const rustc = findProgram("rustc", [join(homedir(), ".cargo", "bin")]);
  // Once there is a cached toolchain it stays in use: a switch would recompile everything.
  if (!isInstalled(CACHED_RUST) && rustc && isAtLeast(outputOf(rustc, ["--version"]), minimum)) {
    if (!findProgram("rustc")) prependPath(dirname(rustc));
    if (hasWasmTarget() || (await addWasmTarget())) return;
  }
  const bin = await fromCondaForge(CACHED_RUST, CONDA_PACKAGES);
  if (!bin) {
    throw new Failure(
      `Rust ${minimum} or later is needed, with the ${WASM_TARGET} target.\n` +
        `With rustup (https://rustup.rs): rustup update stable && rustup target add ${WASM_TARGET}\n` +
        "Or install micromamba and it is fetched for you.",
    );
  }
  prependPath(bin);
}

function hasWasmTarget() {
  const libraries = outputOf("rustc", ["--print", "target-libdir", "--target", WASM_TARGET]);
  return libraries !== undefined && existsSync(libraries);
}

async function addWasmTarget() {
  const timeout = findMicromamba() ? RUSTUP_TIMEOUT_MS.withFallback : RUSTUP_TIMEOUT_MS.alone;
  if (!findProgram("rustup")) return false;
  await step(`Adding the ${WASM_TARGET} target`, () =>
    run("rustup", ["target", "add", WASM_TARGET], { timeout }),
  ).catch(() => console.error("rustup could not add the target."));
  return hasWasmTarget();
}
