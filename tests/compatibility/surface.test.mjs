// The current build offers all that each release did.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { findPostgres } from "../../scripts/databases/postgres.mjs";
import { sql } from "../worker/harness/database.mjs";
import { restore } from "./cluster.mjs";
import { surfaceBreaks } from "./compare.mjs";
import { observeSurface } from "./observe/surface.mjs";
import { RELEASES, recording } from "./releases.mjs";

const programs = findPostgres(15);
const isRequired = process.env.CI === "true";

for (const version of RELEASES) {
  const skip = !programs && !isRequired && "PostgreSQL 15 is not installed";
  test(`nothing that ${version} offered is lost or changed`, { skip }, async (t) => {
    const cluster = await restore(t, programs, version);
    const query = "SELECT FROM pg_available_extensions WHERE name = 'hypopg'";
    const [hypopg] = await sql(cluster.urls.superuser, query);
    if (!hypopg && !isRequired) return t.skip("hypopg is not available");

    const current = await observeSurface(t, cluster);
    assert.deepEqual(surfaceBreaks(recording(version, "surface.json"), current), []);
  });

  test(`main.rs compiles the example tool of ${version}`, () => {
    const source = readFileSync(new URL("main.rs", import.meta.url), "utf8");
    assert.ok(source.includes(`#[path = "${version}/example_tool.rs"]`));
  });
}
