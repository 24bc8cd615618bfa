import { createHash } from "node:crypto";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BUILD, ROOT } from "../lib/paths.mjs";
import { outputOf, run } from "../lib/processes.mjs";
import { step } from "../lib/progress.mjs";
import { setUpRust, WASM_TARGET } from "../toolchain/rust.mjs";
import { installWasmBindgen, WASM_ENV } from "../toolchain/wasm-tools.mjs";
import { bundleDev, bundleRelease } from "./bundle.mjs";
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
  await setUpRust();
  const env = { ...WASM_ENV, BUILT_VIEWS: await buildViews() };
  // Cargo knows every input, included files too, so its output tells whether anything changed.
  const compiling = step(`Compiling the Worker (${profile})`, () =>
    run("cargo", ["build", "--lib", "--target", WASM_TARGET, "--profile", profile], { env }),
  );
  // Side by side, since the last crates of each keep only one core busy.
  await Promise.all([compiling, installWasmBindgen()]);
  const hash = createHash("sha256").update(readFileSync(compiledModule(profile)));
  for (const file of RECIPE) hash.update(readFileSync(join(ROOT, file)));
  const stamp = `${profile} ${hash.digest("hex")}`;
  if ([STAMP, ...OUTPUTS].every(existsSync) && readFileSync(STAMP, "utf8") === stamp) return;

  rmSync(STAMP, { force: true });
  await step("Bundling the Worker", () =>
    profile === "dev" ? bundleDev(compiledModule(profile)) : bundleRelease(env),
  );
  writeFileSync(STAMP, stamp);
}

/** The profile of what is in build/ or, if nothing is, the quicker one. */
export function lastProfile() {
  return existsSync(STAMP) && readFileSync(STAMP, "utf8").startsWith("release") ? "release" : "dev";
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
