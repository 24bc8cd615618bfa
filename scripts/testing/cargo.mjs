// The tests that cargo runs.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { temporaryDirectory } from "../lib/paths.mjs";
import { run } from "../lib/processes.mjs";
import { WASM_TARGET } from "../toolchain/rust.mjs";
import { installWasmBindgen, WASM_ENV } from "../toolchain/wasm-tools.mjs";
import { TESTS_AT_ONCE } from "./concurrency.mjs";

/** @param {string[]} args */
export function nativeTests(args) {
  const RUST_TEST_THREADS = process.env.RUST_TEST_THREADS ?? String(TESTS_AT_ONCE);
  return run("cargo", ["test", "--no-fail-fast", ...args], { env: { RUST_TEST_THREADS } });
}

/** @param {string[]} args */
export async function wasmTests(args) {
  const runner = join(await installWasmBindgen(), "wasm-bindgen-test-runner");
  const NODE_OPTIONS = `--import=${import.meta.resolve("../toolchain/without-sockets.mjs")}`;
  await run("cargo", ["test", "--target", WASM_TARGET, "--lib", ...args], {
    env: { ...WASM_ENV, CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUNNER: runner, NODE_OPTIONS },
  });
}

/**
 * From now on, a native test that has nothing to run on says so in a file, where it is not lost
 * among the other output. Returns the function that reads those lines.
 */
export function collectSkippedTests() {
  const file = join(temporaryDirectory("skipped"), "tests");
  writeFileSync(file, "");
  process.env.TEST_SKIPPED_FILE = file;
  return () => [...new Set(readFileSync(file, "utf8").split("\n"))].filter(Boolean).sort();
}
