import { readdirSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../lib/failure.mjs";
import { ROOT } from "../lib/paths.mjs";
import { step } from "../lib/progress.mjs";
import { buildWorker } from "../local/build.mjs";

// A tool for tuning rather than a measurement, so it runs only by name.
const ON_REQUEST = ["profile"];

/**
 * Each file in benches/ is a part. Its default export measures, and returns Markdown.
 * @param {string[]} args The parts to run, or nothing for all.
 */
export default async function bench(args) {
  const parts = readdirSync(join(ROOT, "benches"))
    .filter((file) => file.endsWith(".mjs"))
    .map((file) => file.slice(0, -".mjs".length));
  if (!args.every((name) => parts.includes(name))) {
    throw new Failure(`Usage: npm run bench -- [${parts.join("|")}]...`);
  }
  await buildWorker("release");
  for (const name of args.length > 0 ? args : parts.filter((name) => !ON_REQUEST.includes(name))) {
    const part = await import(`../../benches/${name}.mjs`);
    console.log(`\n${await step(`Measuring: ${name}`, part.default)}\n`);
  }
}
