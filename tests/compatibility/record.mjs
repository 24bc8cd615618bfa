// Pins a release. In its checkout: npm run build && node tests/compatibility/record.mjs [COMMIT]
// A commit names a release that shares its version with an earlier one.
import assert from "node:assert/strict";
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { findPostgres } from "../../scripts/databases/postgres.mjs";
import { ROOT } from "../../scripts/lib/paths.mjs";
import { sql } from "../worker/harness/database.mjs";
import { DATABASE, LOGINS, restore, startCluster } from "./cluster.mjs";
import { deploy } from "./deployments.mjs";
import { observeRows, storedRows } from "./observe/rows.mjs";
import { saveSignIn } from "./observe/sign-ins.mjs";
import { observeSurface } from "./observe/surface.mjs";
import { fixturePath, LATER_MIGRATIONS, releasePath } from "./releases.mjs";

/** Not every Postgres can compile, and a row's own columns may be null. */
const MAY_BE_UNSEEN = / > (jit_ms|(before|after)\[\]\.\w+)$/;

const read = (path) => readFileSync(path, "utf8");
const { version } = JSON.parse(read(join(ROOT, "package.json")));
const release = [version, ...process.argv.slice(2)].join("+");
const save = (file, text) => writeFileSync(releasePath(release, file), text);
const saveJson = (file, value) => save(file, `${JSON.stringify(value, null, 1)}\n`);

async function setUpDatabase(t, cluster) {
  for (const statement of [
    ...Object.values(LOGINS).map((login) => `CREATE ROLE ${login} LOGIN`),
    `ALTER ROLE ${LOGINS.owner} CREATEROLE`,
    `CREATE DATABASE ${DATABASE} OWNER ${LOGINS.owner}`,
  ]) {
    await sql(cluster.maintenanceUrl, statement);
  }
  await cluster.allowLogins();
  const admin = await deploy(t, cluster, "admin");
  const { serverInfo } = await admin.rpc("initialize", { protocolVersion: "2025-11-25" });
  assert.equal(serverInfo.version, version, "build/ holds another version");

  const migrate = (name) =>
    admin.json("apply_migration", { name, sql: read(fixturePath(`${name}.sql`)) });
  await admin.json("init_schema", { confirm: true });
  await migrate("shop");
  await admin.json("execute_sql", { query: read(fixturePath("node.sql")) });
  cluster.runScopeScript();
  await migrate("access");
  for (const args of LATER_MIGRATIONS) await admin.json("apply_migration", args);
}

function dump({ run, urls }) {
  const source = `--dbname=${urls.superuser}`;
  const roles = run("pg_dumpall", source, "--roles-only", "--no-role-passwords")
    .replace(/^(CREATE|ALTER) ROLE postgres\b.*\n/gm, "")
    // From PostgreSQL 16 on, a grantor needs an admin option that 15 does not record.
    .replace(/ GRANTED BY \w+/g, "");
  return (roles + run("pg_dump", source, "--create"))
    .replace(/^(--( .*)?|\\(un)?restrict .*)\n/gm, "")
    .replace(/\n{3,}/g, "\n\n")
    .trim();
}

/** The tools that were never called, and the fields that no call gave a value or an item. */
function unseenIn({ deployments }) {
  const [all, seen] = [new Set(), new Set()];
  const tools = Object.values(deployments).flatMap((each) => Object.entries(each.tools));
  for (const [name, { result }] of tools) {
    all.add(name);
    for (const [path, types] of Object.entries(result)) {
      all.add(`${name} > ${path}`);
      const isEmpty = types === "null" || (types.includes("array") && !result[`${path}[]`]);
      if (!isEmpty) seen.add(name).add(`${name} > ${path}`);
    }
  }
  return [...all].filter((each) => !seen.has(each) && !MAY_BE_UNSEEN.test(each));
}

test(`record ${release}`, async (t) => {
  // The oldest that is supported, since a dump loads into newer versions only.
  const programs = findPostgres(15);
  assert.ok(programs, "Recording needs PostgreSQL 15 with hypopg.");
  assert.ok(!existsSync(releasePath(release)), `${release} is pinned already.`);

  const original = await startCluster(t, programs);
  await setUpDatabase(t, original);
  const tables = Object.keys(await storedRows(original.urls.owner));
  const reader = await deploy(t, original, "read-only");
  const rows = await observeRows(reader, await deploy(t, original, "scoped"), tables);

  mkdirSync(releasePath(release));
  saveJson("sign-in.json", await saveSignIn(t, original));
  saveJson("rows.json", rows);
  save("database.sql", `-- Set up by ${release}, and dumped by record.mjs.\n\n${dump(original)}\n`);
  copyFileSync(join(ROOT, "sql", "scope.sql"), releasePath(release, "scope.sql"));
  save("example_tool.rs", read(join(ROOT, "docs", "template.md")).match(/```rust\n([^`]+)```/)[1]);

  const surface = await observeSurface(t, await restore(t, programs, release));
  assert.deepEqual(unseenIn(surface), [], "No call in observe/tools.mjs shows what these hold.");
  saveJson("surface.json", surface);
});
