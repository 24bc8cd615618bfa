// Generated migrations through the command: the manual's walk, a file as the goal, and a backfill that outlasts its call.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { ROOT, temporaryDirectory } from "../../scripts/lib/paths.mjs";
import { startCommand } from "./harness/command.mjs";
import { createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { eventually, startServer } from "./harness/server.mjs";

/** Writes the files into a new folder, and gives that. */
function folderOf(files) {
  const folder = temporaryDirectory("schema");
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

async function json(command, tool, args) {
  const result = await command.call(tool, { ...args, response_format: "json" });
  assert.ok(!result.isError, result.content[0].text);
  return result.structuredContent;
}

const TO_GOAL = { from: "prod", to: "goal", migration: true };

test("the manual's walk ends at equal schemas", needs(POSTGRES), async (t) => {
  const manual = readFileSync(join(ROOT, "docs", "migrations.md"), "utf8");
  const walk = manual.split("\n## ").find((section) => section.startsWith("From two schemas"));
  const [setup, goal] = [...walk.matchAll(/```sql\n(.*?)```/gs)].map(([, sql]) => sql);
  const prod = await createDatabase(t, POSTGRES, { setup });
  const file = join(folderOf({ "schema.sql": goal }), "schema.sql");
  const command = startCommand(t, ["--admin", `prod=${prod.url}`, `goal=${file}`]);

  const calls = [...walk.matchAll(/^ntl_(\w+) +(\{.*\})\n((?: {2}.*\n)*)/gm)];
  assert.equal(calls.length, 4);
  let script;
  for (const [, tool, written, shown] of calls) {
    const args = JSON.parse(written);
    const { isError, content } = await command.call(tool, {
      ...args,
      ...(args.sql && { sql: script }),
    });
    const [{ text }] = content;
    assert.ok(!isError, text);
    let rest = text;
    for (const line of shown.split("\n").map((one) => one.trim())) {
      assert.ok(rest.includes(line), `${line}\n${text}`);
      rest = rest.slice(rest.indexOf(line));
    }
    script = text.match(/```sql\n(.*?)```/s)?.[1];
  }
  assert.deepEqual(await prod.sql("TABLE customers"), [
    { id: 1, email: "ana@example.com", credit: "20" },
  ]);
});

test("a folder is the goal, with rights only as it states them", needs(POSTGRES), async (t) => {
  const setup = `CREATE TABLE t (id int); CREATE TABLE stated (id int); CREATE VIEW v AS SELECT id FROM t;
    GRANT SELECT ON t, v, stated TO pg_monitor, pg_read_all_stats; ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO pg_signal_backend`;
  const prod = await createDatabase(t, POSTGRES, { setup });
  const folder = folderOf({
    "2_first/up.sql": "\uFEFFCREATE TABLE t (id int);\r\nCREATE TABLE stated (id int);\r\n",
    "2_first/down.sql": "DROP TABLE t",
    "9_empty.sql": "",
    "10_later.sql": `-- +goose Up
      CREATE EXTENSION IF NOT EXISTS "uuid-ossp"; DROP EXTENSION "uuid-ossp";
      ALTER TABLE t ALTER id TYPE bigint; CREATE VIEW v AS SELECT id FROM t; CREATE INDEX CONCURRENTLY ON t (id);
      GRANT INSERT ON stated TO pg_monitor, absent_role;
      -- +goose Down
      DROP VIEW v;`,
  });
  const command = startCommand(t, ["--admin", `prod=${prod.url}`, `goal=${folder}`]);
  const { migration, cannot } = await json(command, "compare_schemas", TO_GOAL);
  assert.match(command.log.join("\n"), /stand-ins were made: absent_role/);
  assert.deepEqual(
    cannot.map(({ name }) => name),
    ["absent_role"],
  );
  await json(command, "apply_migration", { database: "prod", name: "one", sql: migration });
  const grants =
    await prod.sql(`SELECT concat_ws(' ', relname, grantee::regrole, privilege_type) AS line
    FROM pg_class, aclexplode(relacl) WHERE relnamespace = 2200 AND grantee <> relowner ORDER BY 1`);
  assert.deepEqual(
    grants.map(({ line }) => line),
    [
      "stated pg_monitor INSERT",
      "stated pg_read_all_stats SELECT",
      "t pg_monitor SELECT",
      "t pg_read_all_stats SELECT",
      "v pg_monitor SELECT",
      "v pg_read_all_stats SELECT",
    ],
  );
  const refused = await command.call("execute_sql", { database: "goal", query: "DROP VIEW v" });
  assert.ok(refused.isError);

  writeFileSync(
    join(folder, "11_edit.sql"),
    "REVOKE ALL ON stated FROM absent_role; COMMENT ON TABLE t IS 'edited'",
  );
  await eventually(async () => {
    const { differences } = await json(command, "compare_schemas", { from: "prod", to: "goal" });
    assert.deepEqual(
      differences.map(({ to }) => to),
      ["edited"],
    );
  }, 90_000);
});

test("a file that does not load gives its line and the cause", async (t) => {
  const filler = "COMMENT ON SCHEMA public IS 'filler';\n\n".padStart(1_000, " ").repeat(1_100);
  const causes = [
    [`${filler}CREATE TABLE t (a nothing);`, /type "nothing" does not exist.*line 2201/s],
    ["SELECT 1;\nCREATE EXTENSION postgis;", /line 2.*lacks the extension postgis/s],
    [Buffer.from("\uFEFFSELECT 1", "utf16le"), /not in UTF-8/],
  ];
  for (const [text, cause] of causes) {
    const command = startCommand(t, [`goal=${join(folderOf({ "a.sql": text }), "a.sql")}`]);
    assert.equal(await command.closed, 1);
    assert.match(command.log.join("\n"), cause);
  }
});

test(
  "a change of type whose backfill outlasts the call goes on as a job",
  needs(POSTGRES),
  async (t) => {
    const setup = `CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT n, n FROM generate_series(1, 60000) n; ANALYZE t;
    CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN IF NEW.id % 100 = 0 THEN PERFORM pg_sleep(0.015); END IF; RETURN NEW; END';
    CREATE TRIGGER slow BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION slow()`;
    const database = await createDatabase(t, POSTGRES, { setup });
    const reader = await startServer(t, database.url);
    const { statements } = await reader.json("review_migration", {
      sql: "ALTER TABLE t ALTER id TYPE bigint",
    });
    const writer = await startServer(t, database.url, {
      vars: { ALLOW_WRITES: "true", STATEMENT_TIMEOUT_MS: "1500" },
    });
    const { job } = await writer.json("apply_migration", {
      name: "widen",
      sql: statements[0].safer,
      transaction: false,
    });
    await eventually(async () => {
      const { jobs } = await writer.json("manage_jobs", { id: job.id });
      assert.equal(jobs[0].state, "done", jobs[0].message);
    }, 60_000);
    const [row] = await database.sql(
      "SELECT count(*)::int, pg_typeof(max(id))::text AS type FROM t WHERE id = n",
    );
    assert.deepEqual(row, { count: 60_000, type: "bigint" });
  },
);
