import { Failure, readFlags } from "../lib/failure.mjs";
import { findProgram, PACKAGE_BIN, prependPath } from "../lib/paths.mjs";
import { outputOf, run } from "../lib/processes.mjs";
import { step } from "../lib/progress.mjs";
import { setUpRust, WASM_TARGET } from "../toolchain/rust.mjs";

/**
 * Runs every check, then names those that failed.
 * @param {string[]} args `--fix` applies the formatters.
 */
export default async function lint(args) {
  const fix = readFlags(args, ["fix"]).includes("fix");
  await setUpRust();
  if (!["clippy", "fmt"].every((tool) => outputOf("cargo", [tool, "--version"]))) {
    throw new Failure("Linting needs clippy and rustfmt: rustup component add clippy rustfmt");
  }
  prependPath(PACKAGE_BIN);

  const checks = [
    fix ? "cargo fmt --all" : "cargo fmt --all --check",
    "cargo clippy --workspace --all-targets -- -D warnings",
    `cargo clippy --all-targets --target ${WASM_TARGET} -- -D warnings`,
    `biome check --error-on-warnings${fix ? " --write" : ""}`,
    "tsc",
    "tsc --project views",
  ];
  if (findProgram("shellcheck") || process.env.CI === "true") checks.push("shellcheck .ci/run");
  else console.error("Skipped: shellcheck is not installed");

  /** @type {string[]} */
  const failures = [];
  for (const check of checks) {
    const [program = "", ...words] = check.split(" ");
    await step(check, () => run(program, words)).catch((error) => failures.push(error.message));
  }
  if (failures.length > 0) throw new Failure(failures.join("\n"));
}
