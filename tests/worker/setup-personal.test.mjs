// `setup --hide-personal`. The judge is psql as the reader, which reads all that it can.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { BACKENDS, needs, POSTGRES, sql } from "./harness/database.mjs";
import { PROGRAMS } from "./harness/own-postgres.mjs";
import { outcome, workshop } from "./harness/setup.mjs";

const DENIED = "42501";
const PLANTED = /planted|5550199/i;
const PEOPLE = `
  CREATE TABLE people AS
  SELECT 1 AS id, 'planted@a.example' AS kontakt, 'planted' AS remarks, 'desk@shop.example' AS support_email, 'plain' AS plan;
  CREATE VIEW summary AS SELECT upper(remarks) AS a, plan AS b FROM people`;

const fixture = (name) =>
  readFileSync(new URL(`../core/data/personal_data/${name}.sql`, import.meta.url), "utf8");

/** One line for each column, function and statistic that can be read, with its values. */
function readAll(url) {
  const args = [url, "-XAtq", "-vON_ERROR_STOP=1"];
  return execFileSync(join(PROGRAMS, "psql"), args, {
    input: fixture("read_all"),
    encoding: "utf8",
  })
    .trim()
    .split("\n");
}
const leaks = (url) =>
  readAll(url)
    .filter((line) => PLANTED.test(line))
    .map((line) => line.split("=")[0]);
const readable = (url) =>
  readAll(url)
    .map((line) => line.split("=")[0])
    .filter((place) => place !== "pg_stats");

for (const name of ["PostgreSQL 15", "PostgreSQL 18"]) {
  const server = BACKENDS[name];

  test(`no planted value can be read by any route, on ${name}`, needs(server), async (t) => {
    const db = await workshop(t, server).database("db", fixture("routes"));
    const { url } = await db.setup(["--yes"]);
    assert.ok(leaks(url).length > 30);

    const open = await db.setup(["--yes", "--hide-personal"]);
    assert.equal(open.code, 1);
    assert.match(open.log, /still within its reach.*PUBLIC.*public\.everyone\(\)/s);
    assert.doesNotMatch(open.log, PLANTED);
    assert.deepEqual(
      leaks(url).filter((place) => !place.endsWith("()")),
      [],
    );

    await db.sql("REVOKE EXECUTE ON ALL FUNCTIONS IN SCHEMA public FROM PUBLIC");
    const closed = await db.setup([]);
    assert.deepEqual([closed.code, leaks(url)], [0, []], closed.log);
    assert.match(closed.log, /up to date.*no route to the personal data/s);
    assert.deepEqual(
      await sql(
        url,
        "SELECT DISTINCT plan, pg_has_role('pg_read_all_stats', 'MEMBER') AS monitors FROM people",
      ),
      [{ plan: "plain", monitors: false }],
    );
  });

  test(`a master login hides what it can search, on ${name}`, needs(server), async (t) => {
    const shop = workshop(t, server);
    const [master, stranger] = [
      await shop.role("master", "CREATEROLE"),
      await shop.role("stranger"),
    ];
    const db = await shop.database(
      "db",
      `CREATE TABLE theirs AS SELECT 1 AS id; ALTER TABLE theirs OWNER TO ${stranger}`,
      `OWNER ${master}`,
    );
    await sql(db.as(master), PEOPLE);
    const setup = () => db.setup(["--yes", "--hide-personal"], db.as(master));
    const { code, url, log } = await setup();
    assert.deepEqual([code, await outcome(url, "TABLE theirs")], [1, DENIED]);
    assert.deepEqual(readable(url), [
      "people.id",
      "people.plan",
      "people.remarks",
      "summary.a",
      "summary.b",
    ]);

    await db.sql(log.match(/cannot read the tables of.*\n(GRANT.*)/)[1]);
    assert.deepEqual([(await setup()).code, await outcome(url, "TABLE theirs")], [0, "ok"]);
  });
}

describe("over several runs", needs(POSTGRES), () => {
  test("what is new waits for a rerun, which keeps hiding", async (t) => {
    const db = await workshop(t, POSTGRES).database("db", PEOPLE);
    const { url, code, log } = await db.setup([
      "--yes",
      "--hide-personal",
      "--hide",
      "people.remarks",
      "--keep",
      "people.support_email",
    ]);
    assert.equal(code, 0, log);
    const first = ["people.id", "people.plan", "people.support_email", "summary.b"];
    assert.deepEqual(readable(url), first);

    await db.sql(`ALTER TABLE people ADD reach text DEFAULT 'planted@b.example', ADD tier int;
                  CREATE TABLE later AS SELECT 1 AS id, 'planted@c.example' AS sender`);
    assert.deepEqual(readable(url), first);
    assert.equal((await db.setup(["--yes"])).code, 0);
    assert.deepEqual(readable(url), [...first, "later.id", "people.tier"].sort());

    // Now neither a name nor a value gives these two away.
    await db.sql(
      "ALTER TABLE people RENAME remarks TO extra; UPDATE people SET kontakt = 'planted'",
    );
    const renamed = await db.setup(["--yes"]);
    assert.deepEqual([renamed.code, leaks(url)], [0, []], renamed.log);
    assert.match(renamed.log, /people\.remarks is no longer there/);
  });

  test("a later correction overrules an earlier one, and a misspelt one changes nothing", async (t) => {
    const shop = workshop(t, POSTGRES);
    const db = await shop.database("db", PEOPLE);
    const misspelt = await db.setup(["--yes", "--hide-personal", "--hide", "people.remark"]);
    assert.deepEqual([misspelt.code, await shop.hasReader()], [1, false]);
    assert.match(misspelt.log, /public\.people\.remarks/);

    const { url } = await db.setup([
      "--yes",
      "--hide-personal",
      "--hide",
      "public.people.remarks, people.plan",
    ]);
    assert.deepEqual(readable(url), ["people.id"]);
    await db.setup(["--yes", "--keep", "People.Remarks", "--keep", "people.kontakt"]);
    await db.setup(["--yes"]);
    assert.deepEqual(readable(url), ["people.id", "people.kontakt", "people.remarks", "summary.a"]);
  });

  test("columns that were hidden by hand are not opened", async (t) => {
    const shop = workshop(t, POSTGRES);
    const db = await shop.database("db", PEOPLE);
    const { url } = await db.setup(["--yes"]);
    await db.sql(
      `REVOKE SELECT ON people, summary FROM ${shop.reader}; GRANT SELECT (id, plan) ON people TO ${shop.reader}`,
    );
    const plain = await db.setup(["--yes"]);
    assert.deepEqual([plain.code, /--hide-personal/.test(plain.log), leaks(url)], [1, true, []]);
    for (const flags of [["--hide-personal"], []]) {
      assert.equal((await db.setup(["--yes", ...flags])).code, 0);
      assert.deepEqual(readable(url), ["people.id", "people.plan", "summary.b"]);
    }
  });

  test("a schema of functions that give personal data away is not opened", async (t) => {
    const db = await workshop(t, POSTGRES).database(
      "db",
      `${PEOPLE}; CREATE SCHEMA "In side";
       CREATE FUNCTION "In side".anyone() RETURNS text SECURITY DEFINER LANGUAGE sql AS 'SELECT kontakt FROM public.people'`,
    );
    const { code, url, log } = await db.setup(["--yes", "--hide-personal"]);
    assert.deepEqual([code, await outcome(url, 'SELECT "In side".anyone()')], [0, DENIED], log);
  });

  test("a second database is hidden too, without the first one's --keep", async (t) => {
    const shop = workshop(t, POSTGRES);
    const [staging, live] = [
      await shop.database("staging", PEOPLE),
      await shop.database("live", PEOPLE),
    ];
    const { url } = await staging.setup(["--yes", "--hide-personal", "--keep", "people.kontakt"]);
    assert.equal((await live.setup(["--yes"])).code, 0);
    const reads = (db) => outcome(url.replace(staging.name, db.name), "SELECT kontakt FROM people");
    assert.deepEqual([await reads(staging), await reads(live)], ["ok", DENIED]);
  });
});
