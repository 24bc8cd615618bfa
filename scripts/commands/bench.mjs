import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../lib/failure.mjs";
import { ROOT } from "../lib/paths.mjs";
import { step } from "../lib/progress.mjs";
import { buildWorker } from "../local/build.mjs";

/** @typedef {{attach: (name: string, contents: string) => void}} Page Saves a file in docs/. */

const DOCS = join(ROOT, "docs");
// These run only by name: one is a tool for tuning, and the others need data from elsewhere.
const ON_REQUEST = ["profile", "joins", "personal-data"];

/**
 * Each file in benches/ is a part. Its default export measures, and returns Markdown.
 * @param {string[]} args The parts to run, or none for all. `--write` puts the results in the docs.
 */
export default async function bench(args) {
  const parts = readdirSync(join(ROOT, "benches"))
    .filter((file) => file.endsWith(".mjs"))
    .map((file) => file.slice(0, -".mjs".length));
  const write = args.includes("--write");
  const named = args.filter((word) => word !== "--write");
  if (!named.every((name) => parts.includes(name))) {
    throw new Failure(`Usage: npm run bench -- [--write] [${parts.join("|")}]...`);
  }
  /** @type {Page} */
  const page = {
    attach: (name, contents) => write && writeFileSync(join(DOCS, name), contents),
  };

  await buildWorker("release");
  const chosen = named.length > 0 ? named : parts.filter((name) => !ON_REQUEST.includes(name));
  for (const name of chosen) {
    const part = await import(`../../benches/${name}.mjs`);
    const results = await step(`Measuring: ${name}`, () => part.default(page));
    console.log(`\n${results}\n`);
    if (write) replaceSection(name, results);
  }
}

/**
 * @param {string} name
 * @param {string} results
 */
function replaceSection(name, results) {
  const section = new RegExp(`(?<=<!-- ${name} -->\n).*(?=<!-- /${name} -->)`, "s");
  for (const page of readdirSync(DOCS).map((file) => join(DOCS, file))) {
    const text = readFileSync(page, "utf8");
    if (section.test(text))
      writeFileSync(
        page,
        text.replace(section, () => `\n${results}\n\n`),
      );
  }
}
