// The current build offers all that each release did.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { findPostgres } from "../../scripts/databases/postgres.mjs";
import { ROOT } from "../../scripts/lib/paths.mjs";
import { sql } from "../worker/harness/database.mjs";
import { restore } from "./cluster.mjs";
import { surfaceBreaks, unexcused } from "./compare.mjs";
import { EXCEPTIONS } from "./exceptions.mjs";
import { observeSurface } from "./observe/surface.mjs";
import { RELEASES, recording } from "./releases.mjs";

const programs = findPostgres(15);
const isRequired = process.env.CI === "true";
const skip = !programs && !isRequired && "PostgreSQL 15 is not installed";

test("nothing that a release offered is lost or changed, but for the exceptions", {
  skip,
}, async (t) => {
  const cluster = await restore(t, programs, RELEASES.at(-1));
  const query = "SELECT FROM pg_available_extensions WHERE name = 'hypopg'";
  const [hypopg] = await sql(cluster.urls.superuser, query);
  if (!hypopg && !isRequired) return t.skip("hypopg is not available");

  const current = await observeSurface(t, cluster);
  const breaks = RELEASES.flatMap((each) =>
    surfaceBreaks(recording(each, "surface.json"), current),
  );
  const manual = readFileSync(join(ROOT, "docs", "upgrading.md"), "utf8");
  assert.deepEqual(unexcused([...new Set(breaks)], EXCEPTIONS, manual), []);
});

for (const version of RELEASES) {
  test(`main.rs compiles the example tool of ${version}`, () => {
    const source = readFileSync(new URL("main.rs", import.meta.url), "utf8");
    assert.ok(source.includes(`#[path = "${version}/example_tool.rs"]`));
  });
}
