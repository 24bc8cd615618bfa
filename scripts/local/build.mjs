import { createHash } from "node:crypto";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BUILD, ROOT, temporaryDirectory } from "../lib/paths.mjs";
import { outputOf, run } from "../lib/processes.mjs";
import { step } from "../lib/progress.mjs";
import { WASM_TARGET } from "../toolchain/rust.mjs";
import { installWorkerBuild, setUpWasmTools } from "../toolchain/wasm-tools.mjs";
import { bundle } from "./bundle.mjs";
import { buildViews } from "./views.mjs";

const STAMP = join(BUILD, ".stamp");
const OUTPUTS = ["index.js", "index_bg.wasm"].map((name) => join(BUILD, name));
// What decides the outputs, besides cargo's module.
const RECIPE = [
  "Cargo.toml",
  "package.json",
  "scripts/local/build.mjs",
  "scripts/local/bundle.mjs",
];

/**
 * Writes build/index.js and build/index_bg.wasm, unless they are current.
 * @param {"release" | "dev"} profile
 */
export async function buildWorker(profile) {
  const env = { ...(await setUpWasmTools()).env, BUILT_VIEWS: await buildViews() };
  // Cargo knows every input, included files too, so its output tells whether anything changed.
  await step(`Compiling the Worker (${profile})`, () =>
    run("cargo", ["build", "--lib", "--target", WASM_TARGET, "--profile", profile], { env }),
  );
  const hash = createHash("sha256").update(readFileSync(compiledModule(profile)));
  for (const file of RECIPE) hash.update(readFileSync(join(ROOT, file)));
  const stamp = hash.digest("hex");
  if ([STAMP, ...OUTPUTS].every(existsSync) && readFileSync(STAMP, "utf8") === stamp) return;

  rmSync(STAMP, { force: true });
  const workerBuild = await installWorkerBuild();
  const built = temporaryDirectory("worker");
  const args = ["--out-dir", built, ...(profile === "dev" ? ["--dev", "--no-opt"] : ["--release"])];
  await step("Bundling the Worker", async () => {
    // Names are kept, for profiles and for the stack of a trap.
    const NODE_PATH = join(ROOT, "node_modules");
    await run(workerBuild, args, { env: { ...env, NO_MINIFY: "1", NODE_PATH } });
    await bundle(built);
  });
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
