import { existsSync, watch } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../lib/failure.mjs";
import { ROOT } from "../lib/paths.mjs";
import { buildWorker } from "../local/build.mjs";
import { serve } from "../local/serve.mjs";

const SOURCE_FOLDERS = ["src", "sql", "docs-index", "views"];
const SOURCE_FILES = ["Cargo.toml", "build.rs"];
// An editor's save is often several events.
const SETTLE_MS = 200;

/**
 * Like `npm start`, unoptimised, and rebuilt when a source changes. URL, token and data stay.
 * @param {string[]} args
 */
export default async function dev(args) {
  const worker = await serve(args, "dev");
  let changed = false;
  for (const folder of SOURCE_FOLDERS.map((name) => join(ROOT, name)).filter(existsSync)) {
    watch(folder, { recursive: true }, () => {
      changed = true;
    });
  }
  // Watching the files themselves would lose one that an editor replaces.
  watch(ROOT, (_event, name) => {
    changed ||= SOURCE_FILES.includes(name ?? "");
  });

  for (;;) {
    await sleep(SETTLE_MS);
    if (!changed) continue;
    changed = false;
    try {
      await buildWorker("dev");
      await worker.reload();
      console.log("Reloaded.");
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      console.error("The build failed, so the previous one is still being served.");
    }
  }
}
