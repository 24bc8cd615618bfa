import { startEveryBackend, startOneBackend } from "../databases/backends.mjs";
import { Failure } from "../lib/failure.mjs";
import { buildWorker } from "../local/build.mjs";
import { collectSkippedTests, nativeTests, wasmTests } from "../testing/cargo.mjs";
import { mainJobTests, projectTests, workerFiles, workerTests } from "../testing/node.mjs";
import { Parts } from "../testing/parts.mjs";
import { setUpRust } from "../toolchain/rust.mjs";

const USAGE = `Usage: npm test
       npm test -- all [--without-repeats]
       npm test -- native|wasm [ARGUMENTS OF CARGO TEST]
       npm test -- worker [--dev] [PART OF A FILE NAME]...
       npm test -- project [PART OF A FILE NAME]...`;

/**
 * Each suite takes the rest of the command line, and returns what it has to say at the end.
 * @type {Record<string, (parts: Parts, args: string[]) => Promise<string[]>>}
 */
const SUITES = {
  async all(parts, args) {
    if (args.some((word) => word !== "--without-repeats")) throw new Failure(USAGE);
    const skipped = await startBackends();
    // `npm test` has just run the native tests on this back end.
    if (args.length > 0) process.env.TEST_ALREADY_RUN_ON = "TEST_PG18_URL";
    // The release build keeps only one core busy.
    const [isBuilt] = await Promise.all([
      parts.run("release build", () => buildWorker("release")),
      parts.run("native", () => nativeTests([])).then(() => parts.run("wasm", () => wasmTests([]))),
    ]);
    if (isBuilt) await parts.run("worker", () => workerTests(workerFiles([])));
    return skipped;
  },

  async native(parts, args) {
    const skipped = await startBackends();
    await parts.run("native", () => nativeTests(args));
    return skipped;
  },

  async wasm(parts, args) {
    await parts.run("wasm", () => wasmTests(args));
    return [];
  },

  async worker(parts, args) {
    const files = workerFiles(args.filter((word) => word !== "--dev"));
    const skipped = await startBackends();
    await buildWorker(args.includes("--dev") ? "dev" : "release");
    await parts.run("worker", () => workerTests(files));
    return skipped;
  },

  async project(parts, args) {
    await parts.run("project", () => projectTests(args));
    return [];
  },
};

/** @param {string[]} args Nothing for the everyday suite, or a suite and then its arguments. */
export default async function test([name, ...args]) {
  const suite = name ? Object.hasOwn(SUITES, name) && SUITES[name] : everyday;
  if (!suite) throw new Failure(USAGE);
  await setUpRust();
  const parts = new Parts();
  const remarks = await suite(parts, args);
  console.error(["", ...parts.summary(), ...remarks].join("\n"));
  if (!parts.allPassed()) throw new Failure("\nFailed.");
  console.error("\nPassed.");
}

/**
 * Every native test once, and the main job in workerd on the build that `npm start` makes.
 * @param {Parts} parts
 */
async function everyday(parts) {
  // In CI a test fails if it lacks a back end, but this suite is meant to have only one.
  delete process.env.CI;
  const backend = await startOneBackend();
  const skippedTests = collectSkippedTests();
  const [, isBuilt] = await Promise.all([
    parts.run("native", () => nativeTests([])),
    parts.run("unoptimised build", () => buildWorker("dev")),
  ]);
  if (isBuilt) await parts.run("main job in workerd", mainJobTests);

  const remarks = [
    "",
    "Left for `npm test -- all`:",
    ...skippedTests().map((line) => `  ${line}`),
    "  the other back ends, wasm, the rest of the Worker's tests, the release build and the browser",
  ];
  if (backend === "TEST_PGLITE_URL") {
    remarks.push(
      "",
      "No PostgreSQL was found, so the tests ran on PGlite, and most of them were left out.",
      "Install micromamba, and PostgreSQL is fetched for you.",
    );
  }
  return remarks;
}

/** Returns a line for each back end that this machine cannot run. */
async function startBackends() {
  const { missing } = await startEveryBackend();
  return missing.map((backend) => `Skipped: ${backend}`);
}
