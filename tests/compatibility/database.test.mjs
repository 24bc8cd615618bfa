// The current build opens the database that each release set up.
import assert from "node:assert/strict";
import { test } from "node:test";
import { findOrInstallPostgres, findPostgres } from "../../scripts/databases/postgres.mjs";
import { BACKENDS, needs, sql } from "../worker/harness/database.mjs";
import { restore } from "./cluster.mjs";
import { tableBreaks, valueBreaks } from "./compare.mjs";
import { deploy } from "./deployments.mjs";
import { observeRows, storedRows } from "./observe/rows.mjs";
import { LATER_MIGRATIONS, RELEASES, recording } from "./releases.mjs";

const PROGRAMS = {
  "PostgreSQL 15": findPostgres(15),
  "PostgreSQL 18": BACKENDS["PostgreSQL 18"] && (await findOrInstallPostgres(18)),
};

async function assertOpensWhole(t, programs, version, prepare) {
  const recorded = recording(version, "rows.json");
  const cluster = await restore(t, programs, version);
  const stored = await storedRows(cluster.urls.superuser);
  prepare?.(cluster);
  const reader = await deploy(t, cluster, "read-only");
  const admin = await deploy(t, cluster, "admin");
  const scoped = await deploy(t, cluster, "scoped");
  const rowsFrom = (server) => observeRows(server, scoped, Object.keys(recorded.tables));

  assert.deepEqual(valueBreaks(recorded, await rowsFrom(reader)), []);
  await admin.json("init_schema", { confirm: true });
  assert.deepEqual(valueBreaks(recorded, await rowsFrom(admin)), []);

  const script = "ALTER TABLE public.orders ADD note text DEFAULT 'none'";
  await admin.json("apply_migration", { name: "add_note", sql: script });
  const notes = await sql(cluster.urls.superuser, "SELECT DISTINCT note FROM public.orders");
  assert.deepEqual(notes, [{ note: "none" }]);
  assert.deepEqual(tableBreaks(stored, await storedRows(cluster.urls.superuser)), []);

  const hasChecksums = recorded.ledger.migrations[0].checksum !== undefined;
  for (const repeated of hasChecksums ? LATER_MIGRATIONS : []) {
    assert.equal((await admin.json("apply_migration", repeated)).already_applied, true);
  }

  const { ledger, tenants } = await rowsFrom(reader);
  const [newest, ...older] = ledger.migrations;
  assert.equal(newest.name, "add_note");
  assert.deepEqual(valueBreaks(recorded.ledger.migrations, older, "ledger"), []);
  assert.deepEqual(valueBreaks(recorded.tenants, tenants, "tenants"), []);
}

for (const version of RELEASES) {
  for (const [name, programs] of Object.entries(PROGRAMS)) {
    const title = `the database of ${version} opens whole on ${name}`;
    test(title, needs(programs), (t) => assertOpensWhole(t, programs, version));
    test(`${title}, after the current sql/scope.sql`, needs(programs), (t) =>
      assertOpensWhole(t, programs, version, (cluster) => cluster.runScopeScript()),
    );
  }
}

const programs = Object.values(PROGRAMS).find(Boolean);

test("a row that is lost or changed in the database is reported", needs(programs), async (t) => {
  const recorded = recording("0.3.0", "rows.json");
  const cluster = await restore(t, programs, "0.3.0");
  const { superuser } = cluster.urls;
  const stored = await storedRows(superuser);
  await sql(superuser, "DELETE FROM ntl.influence; UPDATE customers SET name = '' WHERE id = 2");

  const reader = await deploy(t, cluster, "read-only");
  const scoped = await deploy(t, cluster, "scoped");
  const current = await observeRows(reader, scoped, Object.keys(recorded.tables));
  assert.deepEqual(valueBreaks(recorded, current), [
    "tables > ntl.influence: had 1 items, has 0",
    `tables > public.customers[1] > name: was "O'Neill", is ""`,
  ]);
  const lost = tableBreaks(stored, await storedRows(superuser));
  assert.deepEqual(
    lost.map((line) => line.split(": lost")[0]),
    ["ntl.influence", "public.customers"],
  );
});
