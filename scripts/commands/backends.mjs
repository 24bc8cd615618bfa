import { rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { startEveryBackend } from "../databases/backends.mjs";
import { onExit, untilInterrupted } from "../lib/exit.mjs";

/**
 * Keeps the test databases running, for `cargo test` or `npm test` in another shell.
 * @param {string[]} args An optional file that holds the `export` lines while they are true.
 */
export default async function backends([file]) {
  const { urls } = await startEveryBackend();
  const exports = Object.entries(urls)
    .map(([name, url]) => `export ${name}='${url.replaceAll("'", "%27")}'\n`)
    .join("");
  if (file) {
    // npm runs scripts in the checkout, and notes here where it was called from.
    const path = resolve(process.env.INIT_CWD ?? "", file);
    writeFileSync(path, exports, { mode: 0o600 });
    onExit(() => rmSync(path, { force: true }));
  }
  process.stdout.write(exports);
  console.error("Ready. Ctrl-C stops them.");
  await untilInterrupted();
}
