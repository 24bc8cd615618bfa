// Pins a release. In its checkout: npm run build && node tests/compatibility/record.mjs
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
import { observeSurface } from "./observe/surface.mjs";
import { fixturePath, releasePath } from "./releases.mjs";

const read = (path) => readFileSync(path, "utf8");
const { version } = JSON.parse(read(join(ROOT, "package.json")));
const save = (file, text) => writeFileSync(releasePath(version, file), text);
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

test(`record ${version}`, async (t) => {
  // The oldest that is supported, since a dump loads into newer versions only.
  const programs = findPostgres(15);
  assert.ok(programs, "Recording needs PostgreSQL 15 with hypopg.");
  assert.ok(!existsSync(releasePath(version)), `${version} is pinned already.`);

  const original = await startCluster(t, programs);
  await setUpDatabase(t, original);
  const tables = Object.keys(await storedRows(original.urls.owner));
  const reader = await deploy(t, original, "read-only");
  const rows = await observeRows(reader, await deploy(t, original, "scoped"), tables);

  mkdirSync(releasePath(version));
  saveJson("rows.json", rows);
  save("database.sql", `-- Set up by ${version}, and dumped by record.mjs.\n\n${dump(original)}\n`);
  copyFileSync(join(ROOT, "sql", "scope.sql"), releasePath(version, "scope.sql"));
  save("example_tool.rs", read(join(ROOT, "docs", "template.md")).match(/```rust\n([^`]+)```/)[1]);

  const surface = await observeSurface(t, await restore(t, programs, version));
  for (const { tools } of Object.values(surface.deployments)) {
    for (const [name, { result }] of Object.entries(tools)) {
      assert.notDeepEqual(result, {}, `observe/tools.mjs has no call of ${name}.`);
      const isEmptyList = (path) => result[path].includes("array") && !result[`${path}[]`];
      const unseen = Object.keys(result).filter((p) => result[p] === "null" || isEmptyList(p));
      assert.deepEqual(unseen, [], `No call of ${name} shows what these fields hold.`);
    }
  }
  saveJson("surface.json", surface);
});
