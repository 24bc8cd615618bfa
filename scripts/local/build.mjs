import { createHash } from "node:crypto";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BUILD, ROOT } from "../lib/paths.mjs";
import { outputOf, run } from "../lib/processes.mjs";
import { step } from "../lib/progress.mjs";
import { WASM_TARGET } from "../toolchain/rust.mjs";
import { setUpWasmTools } from "../toolchain/wasm-tools.mjs";
import { bundle } from "./bundle.mjs";

const STAMP = join(BUILD, ".stamp");
const WASM = join(BUILD, "index_bg.wasm");
const OUTPUTS = [join(BUILD, "index.js"), WASM];
const WASM_OPT = join(ROOT, "node_modules", "binaryen", "bin", "wasm-opt");
const WASM_OPT_OPTIONS = [
  "-O2",
  "--enable-exception-handling",
  // Keeps function names, for profiles and for the stack of a trap.
  "--debuginfo",
  // V8 compiles a function on its first use, so merging large ones slows an isolate's first call.
  "--one-caller-inline-max-function-size=40",
];

/**
 * Writes build/index.js and build/index_bg.wasm, unless they are current.
 * @param {"release" | "dev"} profile
 */
export async function buildWorker(profile) {
  const { wasmBindgen, env } = await setUpWasmTools();
  // Cargo knows every input, included files too, so its output tells whether anything changed.
  await step(`Compiling the Worker (${profile})`, () =>
    run("cargo", ["build", "--lib", "--target", WASM_TARGET, "--profile", profile], { env }),
  );
  const module = compiledModule(profile);
  const stamp = createHash("sha256")
    .update(readFileSync(module))
    .update(readFileSync(join(ROOT, "package.json")))
    .update(readFileSync(new URL(import.meta.url)))
    .update(readFileSync(new URL("bundle.mjs", import.meta.url)))
    .digest("hex");
  if ([STAMP, ...OUTPUTS].every(existsSync) && readFileSync(STAMP, "utf8") === stamp) return;

  rmSync(STAMP, { force: true });
  await step("Bundling the Worker", () => bundle(wasmBindgen, module));
  if (profile === "release") {
    const args = [WASM_OPT, ...WASM_OPT_OPTIONS, WASM, "--output", WASM];
    await step("Optimising the Worker", () => run(process.execPath, args));
  }
  writeFileSync(STAMP, stamp);
}

/** @param {"release" | "dev"} profile */
function compiledModule(profile) {
  /** @type {{target_directory: string, packages: {targets: {name: string, kind: string[]}[]}[]}} */
  const metadata = JSON.parse(
    outputOf("cargo", ["metadata", "--no-deps", "--format-version=1"]) ?? "",
  );
  const library = metadata.packages
    .flatMap(({ targets }) => targets)
    .find(({ kind }) => kind.includes("cdylib"));
  const folder = profile === "dev" ? "debug" : "release";
  return join(metadata.target_directory, WASM_TARGET, folder, `${library?.name}.wasm`);
}
