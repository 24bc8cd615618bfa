import { globSync } from "node:fs";
import { delimiter, join } from "node:path";
import { startBackends } from "../databases/backends.mjs";
import { Failure } from "../lib/failure.mjs";
import { PACKAGE_BIN, prependPath, ROOT } from "../lib/paths.mjs";
import { run } from "../lib/processes.mjs";
import { buildWorker } from "../local/build.mjs";
import { setUpRust, WASM_TARGET } from "../toolchain/rust.mjs";
import { installWasmBindgen, WASM_ENV } from "../toolchain/wasm-tools.mjs";

const WORKER_TESTS = [
  "tests/worker/*.test.mjs",
  "tests/compatibility/*.test.mjs",
  "src/tools/*/*.test.mjs",
];

/** @type {Record<string, (args: string[]) => Promise<void>>} */
const PARTS = {
  async native(args) {
    await setUpRust();
    await run("cargo", ["test", "--no-fail-fast", ...args]);
  },

  async wasm(args) {
    await setUpRust();
    const runner = join(await installWasmBindgen(), "wasm-bindgen-test-runner");
    const NODE_OPTIONS = `--import=${import.meta.resolve("../toolchain/without-sockets.mjs")}`;
    await run("cargo", ["test", "--target", WASM_TARGET, "--lib", ...args], {
      env: { ...WASM_ENV, CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUNNER: runner, NODE_OPTIONS },
    });
  },

  async worker(words) {
    const files = testFiles(WORKER_TESTS, words);
    await buildWorker("release");
    await nodeTest(["--test-timeout=300000", ...files]);
  },

  async project(words) {
    await nodeTest(["--test-concurrency=1", ...testFiles(["tests/project/*.test.mjs"], words)]);
  },
};

// It builds whole copies of the project, which takes long. CI asks for it.
const ONLY_ON_REQUEST = "project";

/**
 * @param {string[]} patterns
 * @param {string[]} words
 */
function testFiles(patterns, words) {
  const files = globSync(patterns, { cwd: ROOT })
    .filter((file) => words.length === 0 || words.some((word) => file.includes(word)))
    .sort();
  if (files.length === 0) throw new Failure(`No test file matches ${words.join(" or ")}.`);
  return files;
}

/** @param {string[]} args */
function nodeTest(args) {
  return run(process.execPath, ["--test", "--test-reporter=spec", ...args], {
    explainsItself: true,
  });
}

/** @param {string[]} args Nothing for the usual parts, or one part and then its filters. */
export default async function test([only, ...filters]) {
  if (only && !Object.hasOwn(PARTS, only)) {
    throw new Failure(`Usage: npm test -- [${Object.keys(PARTS).join("|")} [FILTER...]]`);
  }
  const backends = only === "wasm" ? undefined : await startBackends();
  // The Rust tests call psql and tsc.
  if (backends?.postgresBin) process.env.PATH += `${delimiter}${backends.postgresBin}`;
  prependPath(PACKAGE_BIN);

  for (const [name, part] of Object.entries(PARTS)) {
    if (only ? name !== only : name === ONLY_ON_REQUEST) continue;
    console.error(`==> Tests: ${name}`);
    await part(filters);
  }
  console.error("\nPassed.");
  for (const backend of backends?.missing ?? []) console.error(`Skipped: ${backend}`);
}
