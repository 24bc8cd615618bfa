// `setup` makes a reader, keeps it up to date, and takes it away. Postgres judges each outcome.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { describe, test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { COMMAND, startCommand } from "./harness/command.mjs";
import { BACKENDS, changeUrl, needs, POSTGRES, sql } from "./harness/database.mjs";
import { toolName } from "./harness/server.mjs";
import { outcome, quoted, runSetup, workshop } from "./harness/setup.mjs";

const DENIED = "42501";
const NOTES = "CREATE TABLE notes AS SELECT 1 AS id";
const GRANTS = `
  SELECT ARRAY(SELECT relname || (SELECT string_agg(item::text, '') FROM unnest(coalesce(relacl, acldefault((CASE relkind WHEN 'S' THEN 's' ELSE 'r' END)::"char", relowner))) item)
               FROM pg_class WHERE oid >= 16384 ORDER BY oid) AS relations,
         ARRAY(SELECT defaclacl::text FROM pg_default_acl) AS defaults`;

const monitors = async (url) =>
  (await sql(url, "SELECT pg_has_role('pg_monitor', 'USAGE') AS has"))[0].has;

for (const [name, server] of Object.entries(BACKENDS)) {
  describe(name, needs(server), () => {
    test("a superuser's URL gives a reader of today's tables and tomorrow's", async (t) => {
      const shop = workshop(t, server);
      const [app, billing] = [await shop.role("app"), await shop.role("billing")];
      const db = await shop.database(
        "db",
        `CREATE SCHEMA auth AUTHORIZATION ${app}; CREATE SCHEMA bills AUTHORIZATION ${billing};
         CREATE TABLE auth.users (id serial); ALTER TABLE auth.users OWNER TO ${app};
         CREATE MATERIALIZED VIEW totals AS SELECT 1 AS n; ${NOTES};
         GRANT CREATE, USAGE ON SCHEMA bills TO ${app}`,
        `OWNER ${app}`,
      );
      await db.sql(
        `REVOKE CONNECT ON DATABASE ${db.name} FROM PUBLIC; GRANT CONNECT ON DATABASE ${db.name} TO ${billing}`,
      );
      const before = await db.sql(GRANTS);
      const { code, url, log, output } = await db.setup(["--yes"]);
      assert.equal(code, 0, log);
      assert.match(log, /CREATE ROLE.*logged in and read.*refused it a DELETE.*cannot write/s);
      assert.ok(!log.includes(new URL(url).password));
      assert.ok(!(log + output).includes(new URL(server).password));
      assert.equal(await monitors(url), true);

      await sql(
        db.as(app),
        "CREATE TABLE bills.a (); CREATE SCHEMA later; CREATE TABLE later.b ()",
      );
      await sql(db.as(billing), "CREATE TABLE bills.c ()");
      await db.sql("CREATE TABLE auth.d ()");
      for (const table of [
        "notes",
        "totals",
        "auth.users",
        "auth.users_id_seq",
        "bills.a",
        "later.b",
        "bills.c",
        "auth.d",
      ]) {
        assert.equal(await outcome(url, `TABLE ${table}`), "ok", table);
      }
      for (const write of [
        "INSERT INTO notes VALUES (2)",
        "TRUNCATE bills.a",
        "SELECT nextval('auth.users_id_seq')",
        "CREATE TABLE bills.e ()",
      ]) {
        assert.equal(await outcome(url, write), DENIED, write);
      }

      await db.sql("DROP TABLE bills.a, bills.c, auth.d, later.b");
      await db.sql(`CREATE POLICY open ON notes TO ${shop.reader} USING (true)`);
      assert.equal((await db.setup(["--remove", "--yes"])).code, 0);
      assert.deepEqual([await shop.hasReader(), await db.sql(GRANTS)], [false, before]);
      assert.match((await db.setup(["--remove", "--yes"])).log, /nothing to remove/);
    });

    if (name === "PgBouncer") return;

    test("a master login grants what it can, and hands over the rest", async (t) => {
      const shop = workshop(t, server);
      const [held, switched, stranger] = [
        await shop.role("held"),
        await shop.role("switched"),
        await shop.role("stranger"),
      ];
      const between = await shop.role("between", `NOINHERIT IN ROLE ${switched}`);
      const master = await shop.role("master", `CREATEROLE IN ROLE ${held}, ${between}`);
      const owners = Object.entries({ held, switched, stranger });
      const db = await shop.database(
        "db",
        owners
          .map(
            ([schema, owner]) =>
              `CREATE SCHEMA ${schema} AUTHORIZATION ${owner} CREATE TABLE t (id serial);`,
          )
          .join(""),
        `OWNER ${master}`,
      );
      const setup = (flags) => db.setup(flags, db.as(master));
      const handedOver = (log) =>
        log.split(`Have ${stranger} run the following`)[1].replace(/^.*\n/, "");

      const { code, url, log } = await setup(["--yes"]);
      assert.deepEqual(
        [code, log.match(/cannot act for \w+/g)],
        [1, [`cannot act for ${stranger}`]],
        log,
      );
      const reads = (table) =>
        Promise.all(owners.map(([schema]) => outcome(url, `TABLE ${schema}.${table}`)));
      assert.deepEqual(await reads("t"), ["ok", "ok", DENIED]);
      const [{ old }] = await db.sql(
        "SELECT current_setting('server_version_num')::int < 160000 AS old",
      );
      assert.deepEqual([await monitors(url), /may not grant pg_monitor/.test(log)], [old, !old]);

      await sql(db.as(stranger), handedOver(log));
      await db.sql(`GRANT pg_monitor TO ${master} WITH ADMIN OPTION`);
      assert.equal((await setup(["--yes"])).code, 0);
      assert.equal(await monitors(url), true);
      for (const [schema, owner] of owners)
        await sql(db.as(owner), `CREATE TABLE ${schema}.later ()`);
      assert.deepEqual([await reads("t"), await reads("later")].flat(), Array(6).fill("ok"));

      const partly = await setup(["--remove", "--yes"]);
      assert.deepEqual([partly.code, await outcome(url, "SELECT")], [1, "28000"], partly.log);
      await sql(db.as(stranger), handedOver(partly.log));
      const wholly = await setup(["--remove", "--yes"]);
      assert.deepEqual([wholly.code, await shop.hasReader()], [0, false], wholly.log);
    });

    test("one role serves two databases, and goes with the last", async (t) => {
      const shop = workshop(t, server);
      const master = await shop.role("master", "CREATEROLE");
      const script = `CREATE SCHEMA s AUTHORIZATION ${master} CREATE TABLE t ()`;
      const [one, two] = [
        await shop.database("one", script, `OWNER ${master}`),
        await shop.database("two", script, `OWNER ${master}`),
      ];
      await two.sql(`REVOKE CONNECT ON DATABASE ${two.name} FROM PUBLIC`);
      const setup = (db, ...flags) => db.setup([...flags, "--yes"], db.as(master));
      const { url } = await setup(one);
      const second = await setup(two);
      const urlOfTwo = second.url.replace("PASSWORD", new URL(url).password);
      const reads = async () => [
        await outcome(url, "TABLE s.t"),
        await outcome(urlOfTwo, "TABLE s.t"),
      ];
      assert.deepEqual(await reads(), ["ok", "ok"]);

      assert.match((await setup(one, "--remove")).log, RegExp(`It stays.*${two.name}`));
      assert.deepEqual(await reads(), [DENIED, "ok"]);
      assert.equal((await setup(two, "--remove")).code, 0);
      assert.equal(await shop.hasReader(), false);
    });
  });
}

describe("on any version", needs(POSTGRES), () => {
  test("the printed config works in an MCP client", async (t) => {
    const db = await workshop(t, POSTGRES).database(
      "db",
      'CREATE SCHEMA "Shop" CREATE VIEW one AS SELECT 1 AS n',
    );
    const { config } = await db.setup(
      ["--yes"],
      `${db.url}&schema=Shop&options=-c%20role%3Dpostgres`,
    );
    const client = new Client({ name: "test", version: "1" });
    await client.connect(new StdioClientTransport({ ...config, cwd: "/", stderr: "ignore" }));
    t.after(() => client.close());
    const result = await client.callTool({
      name: toolName("execute_sql"),
      arguments: { query: "TABLE one", response_format: "json" },
    });
    assert.deepEqual(result.structuredContent?.rows, [{ n: 1 }], result.content[0].text);
  });

  test("a rerun keeps the password unless told, and adds only what is new", async (t) => {
    const db = await workshop(t, POSTGRES).database("db", NOTES);
    const { url } = await db.setup(["--yes"]);
    const unchanged = await db.setup([]);
    assert.deepEqual(
      [unchanged.code, unchanged.url],
      [0, changeUrl(url, { password: "PASSWORD" })],
    );
    assert.match(
      unchanged.log,
      /^The grants are up to date.*catalogue shows that it cannot write/s,
    );

    await db.sql("CREATE SCHEMA later CREATE TABLE t ()");
    assert.equal(await outcome(url, "TABLE later.t"), DENIED);
    assert.doesNotMatch((await db.setup(["--yes"])).log, /GRANT.*public/);
    assert.equal(await outcome(url, "TABLE later.t"), "ok");

    const renewed = await db.setup(["--yes", "--new-password"]);
    assert.deepEqual(
      [await outcome(url, "SELECT"), await outcome(renewed.url, "TABLE notes")],
      ["28P01", "ok"],
    );
  });

  test("nothing runs without a yes, and what is printed can be run by hand", async (t) => {
    const shop = workshop(t, POSTGRES);
    const db = await shop.database("db", NOTES);
    const unasked = await db.setup([]);
    assert.deepEqual([unasked.code, unasked.output], [2, ""]);
    assert.match(unasked.log, /CREATE ROLE.*--yes/s);
    const printed = await db.setup(["--print", "--yes"]);
    assert.deepEqual([printed.code, await shop.hasReader()], [0, false]);

    await db.sql(printed.output);
    const { url } = await db.setup(["--new-password", "--yes"]);
    assert.equal(await outcome(url, "TABLE notes"), "ok");
  });

  test("in a terminal, it asks", {
    skip: process.platform !== "linux" && "it needs Linux's `script`",
  }, async (t) => {
    const shop = workshop(t, POSTGRES);
    const db = await shop.database("db", NOTES);
    for (const [answer, isMade] of [
      ["\r", false],
      ["\x03", false],
      ["\x04", false],
      ["y\r", true],
    ]) {
      const line = `"${process.execPath}" "${COMMAND}" setup --role ${shop.reader}`;
      const terminal = spawn("script", ["-qec", line, "/dev/null"], {
        env: { ...process.env, DATABASE_URL: db.url },
      });
      let shown = "";
      terminal.stdout.on("data", function answerOnce(chunk) {
        shown += chunk;
        if (shown.includes("[y/N]"))
          terminal.stdout.off("data", answerOnce) && terminal.stdin.write(answer);
      });
      const [code] = await once(terminal, "close");
      assert.deepEqual([code, await shop.hasReader()], [isMade ? 0 : 1, isMade], shown);
    }
  });

  test("a role that it did not make is neither changed nor removed", async (t) => {
    const shop = workshop(t, POSTGRES);
    const db = await shop.database("db", NOTES);
    await shop.role("reader");
    for (const flags of [[], ["--new-password"], ["--remove"], ["--print"]]) {
      const { code, output, log } = await db.setup([...flags, "--yes"]);
      assert.deepEqual([code, output, /did not make it/.test(log)], [1, "", true]);
    }
    assert.equal(await outcome(db.as(shop.reader), "TABLE notes"), DENIED);
  });

  test("a failure half way leaves nothing behind", async (t) => {
    const shop = workshop(t, POSTGRES);
    const db = await shop.database(
      "db",
      `${NOTES}; CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''not today''; END';
       CREATE EVENT TRIGGER refuse ON ddl_command_end WHEN TAG IN ('ALTER DEFAULT PRIVILEGES') EXECUTE FUNCTION refuse()`,
    );
    const { code, output, log } = await db.setup(["--yes"]);
    assert.deepEqual([code, output, await shop.hasReader()], [1, "", false]);
    assert.match(log, /Nothing was changed: not today/);
  });

  test("removal drops no data", async (t) => {
    const shop = workshop(t, POSTGRES);
    const db = await shop.database("db", NOTES);
    await db.setup(["--yes"]);
    await db.sql(`ALTER TABLE notes OWNER TO ${shop.reader}`);
    const { code, log } = await db.setup(["--remove", "--yes"]);
    assert.deepEqual([code, await db.sql("TABLE notes")], [1, [{ id: 1 }]]);
    assert.match(log, /table public\.notes/);
  });

  test("it names what policies hide, and fails where PUBLIC or a membership can write", async (t) => {
    const shop = workshop(t, POSTGRES);
    const writers = await shop.role("writers");
    const db = await shop.database(
      "db",
      `${NOTES}; CREATE TABLE inbox (id serial); GRANT INSERT (id) ON inbox TO PUBLIC; GRANT USAGE ON inbox_id_seq TO PUBLIC;
       GRANT CREATE ON SCHEMA public TO PUBLIC; GRANT DELETE ON notes TO ${writers};
       CREATE TABLE closed AS SELECT 1; ALTER TABLE closed ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON closed TO ${writers} USING (true);
       CREATE TABLE narrowed AS SELECT 1 AS n; ALTER TABLE narrowed ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON narrowed USING (n > 1)`,
    );
    const { code, url, log } = await db.setup(["--yes"]);
    assert.deepEqual([code, await sql(url, "TABLE closed")], [1, []]);
    assert.match(log, /1 table empty: public\.closed\..*may be none, in public\.narrowed\./s);
    assert.match(log, /can write to public\.inbox, public\.inbox_id_seq, by the rights of PUBLIC/);
    assert.doesNotMatch(log, /cannot write/);

    await db.sql(log.match(/^ {2}(CREATE POLICY|REVOKE).*;$/gm).join("\n"));
    const mended = await db.setup([]);
    assert.deepEqual([mended.code, (await sql(url, "TABLE closed")).length], [0, 1], mended.log);
    assert.deepEqual(
      [
        await outcome(url, "INSERT INTO inbox VALUES (1)"),
        await outcome(url, "CREATE TABLE mine ()"),
      ],
      [DENIED, DENIED],
    );

    await db.sql(`ALTER ROLE ${shop.reader} NOINHERIT; GRANT ${writers} TO ${shop.reader}`);
    const member = await db.setup([]);
    assert.equal(member.code, 1);
    assert.match(member.log, RegExp(`can write to public.notes, by the rights of ${writers}`));
  });

  test("the rows that the server keeps for an undo stay private", async (t) => {
    const shop = workshop(t, POSTGRES);
    const [early, late] = [await shop.role("early"), await shop.role("late")];
    const db = await shop.database(
      "db",
      `CREATE SCHEMA ntl; GRANT ALL ON SCHEMA ntl, public TO ${early}, ${late}; CREATE TABLE ntl.synapses ();
       CREATE TABLE notes (id int PRIMARY KEY); GRANT ALL ON notes TO ${early}, ${late}`,
    );
    const write = (login, id) =>
      startCommand(t, [db.as(login), "--admin"]).rows(`INSERT INTO notes VALUES (${id})`);
    await write(early, 1);
    const { url } = await db.setup(["--yes"]);
    await write(late, 2);
    const tables = ["synapses", `mcp_undo$${early}`, `mcp_undo$${late}`];
    assert.deepEqual(await Promise.all(tables.map((table) => outcome(url, `TABLE ntl.${table}`))), [
      "ok",
      DENIED,
      DENIED,
    ]);
  });

  test("odd names stay names", async (t) => {
    const shop = workshop(t, POSTGRES);
    const odd = `O'd "d"; \\ $$ é\n\x1b[2J@:/`;
    const [role, owner] = [shop.prefix + odd, await shop.role(`o${odd}`)];
    const db = await shop.database(
      "db",
      `CREATE SCHEMA ${quoted(odd)} AUTHORIZATION ${quoted(owner)} CREATE TABLE ${quoted(odd)} () CREATE TABLE mcp_approvals ()`,
    );
    const { code, url, log } = await runSetup(t, [db.url, "--role", role, "--yes"]);
    assert.deepEqual([code, log.includes("\x1b")], [0, false], log);
    await sql(db.as(owner), `CREATE TABLE ${quoted(odd)}.select ()`);
    assert.equal(
      await outcome(url, `TABLE ${quoted(odd)}.${quoted(odd)}; TABLE ${quoted(odd)}.select`),
      "ok",
    );
    assert.match((await runSetup(t, [db.url, "--role", role])).log, /up to date/);
    assert.match(
      (await runSetup(t, [db.url, "--role", role, "--remove", "--yes"])).log,
      /is removed/,
    );
  });

  test("a wrong command line, login or URL gets one line, without the password", async (t) => {
    const shop = workshop(t, POSTGRES);
    const db = await shop.database("db", NOTES);
    const ordinary = db.as(await shop.role("ordinary"));
    for (const [args, expected, message] of [
      [[], 2, /needs one URL/],
      [["--role", db.url], 2, /--role needs a name/],
      [[db.url, "--role", "r".repeat(64)], 2, /63 bytes/],
      [[db.url, "--dry-run"], 2, /--print/],
      [[db.url, "--remove", "--new-password"], 2, /cannot go with/],
      [[db.url, "--role", shop.reader, "--keep", "notes.id"], 2, /--hide-personal/],
      [[ordinary, "--role", shop.reader], 1, /may not create roles/],
      [[`${db.url}&database=another`, "--role", shop.reader], 1, /database/],
      [[changeUrl(db.url, { password: "mistaken" })], 1, /password authentication failed/],
    ]) {
      const { code, output, log } = await runSetup(t, ["--yes", ...args]);
      assert.deepEqual([code, output, log.split("\n").length], [expected, "", 1], log);
      assert.match(log, message);
      assert.ok(!log.includes(new URL(db.url).password));
    }
    assert.equal(await shop.hasReader(), false);
  });
});
