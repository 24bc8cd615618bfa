// compare_schemas, between two servers where there are two.
import assert from "node:assert/strict";
import { test } from "node:test";
import pg from "pg";
import { BACKENDS, createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { assertNoTrap } from "./harness/pooled.mjs";
import { startServer } from "./harness/server.mjs";

const SHOP = `
  CREATE TABLE orders (id int PRIMARY KEY, total numeric(8, 2) NOT NULL CHECK (total > 0));
  CREATE VIEW large AS SELECT id FROM orders WHERE total > 100;
  CREATE FUNCTION tax(numeric) RETURNS numeric LANGUAGE sql AS 'SELECT $1 / 4'`;

test("two databases are compared", needs(POSTGRES), async (t) => {
  const live = await createDatabase(t, BACKENDS["PostgreSQL 15"] ?? POSTGRES, { setup: SHOP });
  const staging = await createDatabase(t, POSTGRES, { setup: SHOP });
  const DATABASES = ["live", "staging", "root"].map((name) => ({
    name,
    connection: name.toUpperCase(),
  }));
  const server = await startServer(t, undefined, {
    hyperdrives: { LIVE: live.url },
    vars: { DATABASES, STAGING: staging.url, ROOT: POSTGRES },
  });
  const sides = { from: "live", to: "staging" };
  const compare = (more) => server.json("compare_schemas", { ...sides, ...more });
  const named = ({ differences }) => differences.map(({ name, aspect }) => `${name} ${aspect}`);
  const owners = ["public.orders owner", "public.large owner", "public.tax(numeric) owner"];

  await t.test("the same statements differ only in who ran them", async () => {
    assert.deepEqual(named(await compare()), owners);
    assert.equal((await compare({ to: "live" })).equal, true);
  });

  await t.test("a difference has both definitions, and an offset skips it", async () => {
    await staging.sql("ALTER TABLE orders ALTER id SET DEFAULT 1; CREATE TABLE refunds (id int)");
    const [column, table] = (await compare()).differences;
    assert.deepEqual([column.from, column.to], ["integer NOT NULL", "integer NOT NULL DEFAULT 1"]);
    assert.match(table.to, /^CREATE TABLE public\.refunds/);
    assert.deepEqual(named(await compare({ offset: 2, schema: "public" })), owners);
    const { text } = await server.call("compare_schemas", sides);
    assert.match(text, /table `public\.refunds`: only in staging/);
  });

  await t.test("what a lock or a lack of rights hides is stated", async () => {
    await staging.sql("REVOKE SELECT ON refunds FROM CURRENT_USER");
    const other = new pg.Client(live.url);
    await other.connect();
    await other.query("BEGIN; LOCK large");
    const { complete, not_compared } = await compare().finally(() => other.end());
    assert.equal(complete, false);
    const gaps = not_compared.map(({ name, database }) => `${name} ${database}`);
    assert.deepEqual(gaps, ["public.orders live", "public.large live"]);
    assert.match((await compare()).notes.join(), /1 object that this login cannot read in staging/);
  });

  await t.test("a privileged login is refused", async () => {
    const { text } = await server.call("compare_schemas", { from: "live", to: "root" });
    assert.match(text, /Database: root.*login is privileged/s);
    assertNoTrap(server.logs);
  });
});
