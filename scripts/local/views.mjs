// From a folder of views/ to one HTML page that needs nothing else.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { Failure } from "../lib/failure.mjs";
import { SERVER_NAME, TOOL_PREFIX } from "../lib/identity.mjs";
import { BUILD, ROOT } from "../lib/paths.mjs";

const SOURCES = join(ROOT, "views");
const PAGES = join(BUILD, "views");
const NOT_VIEWS = ["shared", "preview"];
const MOST_BYTES = 300_000;

/** Brings the pages that the Worker includes up to date, and gives their folder. */
export async function buildViews() {
  const names = readdirSync(SOURCES).filter(
    (name) => !NOT_VIEWS.includes(name) && existsSync(join(SOURCES, name, "main.ts")),
  );
  mkdirSync(PAGES, { recursive: true });
  for (const file of readdirSync(PAGES)) {
    if (!names.some((name) => file === `${name}.html`)) rmSync(join(PAGES, file));
  }
  for (const name of names) {
    const [page, path] = [await pageOf(name), join(PAGES, `${name}.html`)];
    if (Buffer.byteLength(page) > MOST_BYTES) {
      throw new Failure(`The view ${name} is over ${MOST_BYTES} bytes.`);
    }
    // Cargo goes by file times.
    if (!existsSync(path) || readFileSync(path, "utf8") !== page) writeFileSync(path, page);
  }
  return PAGES;
}

/** @param {string} name A folder of views/. */
export async function pageOf(name) {
  const { outputFiles } = await build({
    entryPoints: [join(SOURCES, name, "main.ts")],
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2023",
    define: { SERVER_NAME: JSON.stringify(SERVER_NAME), TOOL_PREFIX: JSON.stringify(TOOL_PREFIX) },
    outdir: PAGES,
    write: false,
  }).catch(() => {
    throw new Failure(`views/${name} could not be built.`);
  });
  /** @param {string} ending */
  const output = (ending) => outputFiles.find(({ path }) => path.endsWith(ending))?.text ?? "";
  return [
    '<!doctype html><html lang="en"><meta charset="utf-8">',
    '<meta name="viewport" content="width=device-width, initial-scale=1">',
    `<title>${name}</title><style>${output(".css")}</style>`,
    `<body><script type="module">${output(".js")}</script></body></html>`,
  ].join("\n");
}
