// `setup` on servers that are set up as providers' are. None of the providers themselves has been tried.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join, relative } from "node:path";
import { test } from "node:test";
import { certificate, certifiedBy } from "../../scripts/databases/certificates.mjs";
import { frame, startupParameters } from "../../scripts/databases/pglite/wire.mjs";
import { findOrInstallPostgres } from "../../scripts/databases/postgres.mjs";
import { listen } from "../../scripts/lib/ports.mjs";
import { startCommand } from "./harness/command.mjs";
import { changeUrl, needs, POSTGRES, sql } from "./harness/database.mjs";
import { PROGRAMS, startOwnPostgres } from "./harness/own-postgres.mjs";
import { eventually } from "./harness/server.mjs";
import { outcome, runSetup, workshop } from "./harness/setup.mjs";
import { SSHD, startSshd } from "./harness/sshd.mjs";

const REMOTE = { NODE_OPTIONS: `--import=${new URL("harness/remote-name.mjs", import.meta.url)}` };
const OLDEST = await findOrInstallPostgres(13);

test("a provider's schemas stay closed, on the oldest PostgreSQL", needs(OLDEST), async (t) => {
  const postgres = await startOwnPostgres(t, { programs: OLDEST });
  await sql(
    postgres.url,
    `CREATE ROLE supabase_admin SUPERUSER; CREATE ROLE supabase_auth_admin; CREATE ROLE rdsadmin;
     CREATE ROLE master LOGIN CREATEROLE PASSWORD '${new URL(postgres.url).password}' IN ROLE supabase_auth_admin;
     CREATE SCHEMA auth AUTHORIZATION supabase_auth_admin CREATE TABLE t ();
     CREATE SCHEMA vault AUTHORIZATION master CREATE TABLE t ();
     CREATE SCHEMA upkeep AUTHORIZATION rdsadmin CREATE TABLE t ();
     CREATE SCHEMA _timescaledb_catalog CREATE TABLE t ();
     CREATE SCHEMA agent_guard AUTHORIZATION master CREATE TABLE t ();
     CREATE EXTENSION pg_stat_statements; CREATE SCHEMA cron CREATE TABLE t (); ALTER EXTENSION pg_stat_statements ADD SCHEMA cron;
     CREATE TABLE t (); ALTER TABLE t OWNER TO master`,
  );
  const { code, url, log } = await runSetup(t, [
    changeUrl(postgres.url, { username: "master" }),
    "--yes",
  ]);
  assert.deepEqual(
    [code, new URL(url).username, await outcome(url, "TABLE t")],
    [0, "mcp_reader", "ok"],
    log,
  );
  const closed = ["_timescaledb_catalog", "agent_guard", "auth", "cron", "upkeep", "vault"];
  for (const schema of closed)
    assert.equal(await outcome(url, `TABLE ${schema}.t`), "42501", schema);
  assert.ok(log.includes(`left out: ${closed.join(", ")}.`), log);
  assert.match(log, /REVOKE CREATE ON SCHEMA public FROM PUBLIC/);
});

test(
  "the config keeps the way to the server, and its log gets no password",
  needs(PROGRAMS),
  async (t) => {
    const authority = certificate("authority");
    const { settings, files } = certifiedBy("authority", "db.test");
    const logging = {
      log_statement: "all",
      logging_collector: "on",
      log_directory: ".",
      log_filename: "log",
    };
    const postgres = await startOwnPostgres(t, { files, settings: { ...settings, ...logging } });
    await sql(postgres.url, "CREATE TABLE t ()");
    const env = {
      ...REMOTE,
      PGHOST: "db.test",
      PGPASSWORD: new URL(postgres.url).password,
      PGSSLROOTCERT: relative(".", authority),
    };
    const { port } = new URL(postgres.url);
    const { code, url, log } = await runSetup(
      t,
      [`dbname=postgres user=postgres port=${port}`, "--yes"],
      env,
    );
    assert.equal(code, 0, log);
    const { password, host, searchParams } = new URL(url);
    assert.deepEqual([host, [...searchParams]], [`db.test:${port}`, [["sslrootcert", authority]]]);

    const logged = () => readFileSync(join(postgres.data, "log"), "utf8");
    await eventually(() => assert.match(logged(), /PASSWORD 'SCRAM-SHA-256.*DELETE FROM/s));
    assert.ok(!logged().includes(password));
  },
);

test(
  "behind a pooler that wants an ending on each user, and takes no hash",
  needs(PROGRAMS),
  async (t) => {
    const postgres = await startOwnPostgres(t);
    const { hostname, port } = new URL(postgres.url);
    const refusal =
      "DO $$ BEGIN RAISE 'Neon only supports being given plaintext passwords'; END $$\0";
    const pooler = createServer((client) => {
      const server = connect(Number(port), hostname);
      for (const socket of [client, server]) socket.on("error", () => {});
      server.pipe(client.on("close", () => server.destroy()));
      client.once("data", (startup) => {
        const { user, ...others } = startupParameters(startup);
        const pairs = Object.entries({
          ...others,
          user: user.match(/^(.*)\.project$/)?.[1] ?? "unknown",
        });
        server.write(frame("", `\0\x03\0\0${pairs.flat().join("\0")}\0\0`));
        client.on("data", (bytes) =>
          server.write(bytes.includes("PASSWORD 'SCRAM") ? frame("Q", refusal) : bytes),
        );
      });
    });
    t.after(() => pooler.close());
    const pooled = changeUrl(postgres.url, {
      username: "postgres.project",
      port: await listen(pooler),
    });
    const { code, url, log } = await runSetup(t, [pooled, "--yes"]);
    assert.deepEqual(
      [code, new URL(url).username, await outcome(url, "SELECT")],
      [0, "mcp_reader.project", "ok"],
      log,
    );
    assert.match(log, /takes no hash/);
  },
);

test("a login that the server keeps out still gets its config", needs(PROGRAMS), async (t) => {
  const files = { "pg_hba.conf": "host all postgres 127.0.0.1/32 scram-sha-256\n" };
  const postgres = await startOwnPostgres(t, { files });
  const { code, url, log } = await runSetup(t, [postgres.url, "--yes"]);
  assert.deepEqual([code, new URL(url).password.length], [1, 48]);
  assert.match(log, /could not log in: .*no pg_hba\.conf entry/);
});

test("through ssh, with a password from a command", needs(SSHD && POSTGRES), async (t) => {
  const shop = workshop(t, POSTGRES);
  const db = await shop.database("db", "CREATE TABLE t AS SELECT 1 AS id, 'a@b.example' AS email");
  const sshd = await startSshd(t);
  const route = ["--ssh", "bastion", "--password-command", "echo $SECRET"];
  const { code, config, output, log } = await runSetup(
    t,
    [
      changeUrl(db.url, { password: "", search: "sslmode=disable" }),
      ...route,
      "--role",
      shop.reader,
      "--hide-personal",
      "--yes",
    ],
    { ...sshd.env, SECRET: new URL(db.url).password },
  );
  assert.deepEqual([code, output.includes("SECRET")], [0, false], log);

  const logins = sshd.logins();
  const reader = startCommand(t, config.args, { ...sshd.env, ...config.env }, config.command);
  assert.deepEqual(await reader.rows("SELECT id FROM t"), [{ id: 1 }]);
  assert.match(await reader.rows("TABLE t"), /42501/);
  assert.ok(sshd.logins() > logins);
});
