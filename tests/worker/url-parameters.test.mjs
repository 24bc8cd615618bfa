// One table of URLs, for the command and for a Worker. psql says what those mean that it knows.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { startCommand } from "./harness/command.mjs";
import { createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { PROGRAMS } from "./harness/own-postgres.mjs";
import { eventually, startServer } from "./harness/server.mjs";

const setup = ["public", "shop", '"Shop"', '"my ""odd"", \\ shöp"']
  .map(
    (schema, number) => `CREATE SCHEMA IF NOT EXISTS ${schema};
                         CREATE TABLE ${schema}.item AS SELECT 'item ${number}' AS name;`,
  )
  .join("");
const WHERE = `SELECT concat_ws(' ', current_database(), session_user, (TABLE item), current_setting('TimeZone')) AS place`;

/** A URL, and what it chooses. Without that it is psql's to say, and a pattern is a refusal. */
function table({ url, name }) {
  const { host, hostname, port } = new URL(url);
  const base = `postgres://${name}:pa%2Bx%23@${host}/${name}`;
  const at = (item, zone = "UTC") => `${name} ${name} item ${item} ${zone}`;
  return [
    [`postgresql://${name}:pa+x#@${host}/${name}`],
    [`postgres://${name}@${host}/${name}?password=pa+x#`],
    [`postgres://${name}:pa+x#@${hostname}:0/${name}?port=${port}`],
    [`postgres:///?host=${hostname}&port=${port}&user=${name}&password=pa%2Bx%23`],
    [`postgres://${name}:pa+x#@/gone?dbname=lost&host=${hostname}&port=${port}&dbname=${name}`],
    [`${base}?options=-c%20search_path%3Dshop%20-c%20timezone%3DEtc/GMT+3`],
    [`${base}?target_session_attrs=read-write&application_name=x&connect_timeout=9`],
    [`${base}?options=-c+search_path%3Dshop`, at(1)],
    [`${base}?schema=shop&pgbouncer=true&connection_limit=1`, at(1)],
    [`${base}?schema=Shop&options=-c%20timezone%3DAsia/Tokyo`, at(2, "Asia/Tokyo")],
    [`${base}?schema=${encodeURIComponent('my "odd", \\ shöp')}`, at(3)],
    [`jdbc:${base}?currentSchema=absent,%20SHOP,public&readOnly=true`, at(1)],
    [`${base}?search_path=%22Shop%22,shop`, at(2)],
    [`${base}?schema_search_path=$user,shop&TimeZone=Europe/Oslo`, at(1, "Europe/Oslo")],
    [`${base}?schema=shop&search_path=public`, /`schema` and `search_path`/],
    [`${base}?database=other`, /`database`/],
    [`${base}?username=other`, /`username`/],
    [`${base}?role=other`, /`role`.*options=/],
    [`${base}?service=other`, /`service`/],
    [`${base}?hostaddr=${hostname}`, /`hostaddr`/],
    [`${base}?app.tenant=7`, /`app.tenant`/],
    [`${base}?options[search_path]=shop`, /`options`/],
    [`${base}?target_session_attrs=standby`, /`target_session_attrs`/],
    [`${base}?timezone=UTC%2B9`, /`timezone`/],
    [`postgres://${name}:pa+x#@${host},${host}/${name}`, /list of hosts/],
    [`${base}?schema=a%00b`, /must look like/],
  ];
}

test("a URL means the same to the command, a Worker and psql", needs(PROGRAMS), async (t) => {
  const database = await createDatabase(t, POSTGRES, { setup, password: "pa+x#" });
  const worker = await startServer(t, database.url, { via: "direct" });
  for (const [url, stated] of table(database)) {
    const command = startCommand(t, [url]);
    await worker.worker.reload({ vars: { ...worker.vars, DATABASE_URL: url } });
    if (stated instanceof RegExp) {
      assert.notEqual(await command.finish(), 0, url);
      assert.equal(command.log.length, 1, url);
      assert.match(command.log[0], stated);
      assert.equal((await worker.post({})).status, 500, url);
      await eventually(() => assert.match(worker.events("misconfigured").at(-1).message, stated));
      assert.doesNotMatch(command.log[0] + worker.logs, /pa(\+|%2B)x/);
      continue;
    }
    const psql = () => spawnSync(join(PROGRAMS, "psql"), [url, "-XAtc", WHERE], { env: {} });
    const place = stated ?? String(psql().stdout).trim();
    assert.deepEqual(await command.rows(WHERE), [{ place }], url);
    assert.deepEqual(await worker.rows(WHERE), [{ place }], url);
    await command.finish();
  }
});

test("libpq's variables and a wish to only read are not dropped", needs(POSTGRES), async (t) => {
  const { url } = await createDatabase(t, POSTGRES);
  const zoned = startCommand(t, [url], { PGTZ: "Asia/Tokyo", PGDATESTYLE: "ISO, DMY" });
  assert.deepEqual(await zoned.rows("SELECT '01/02/2031'::date AS day"), [{ day: "2031-02-01" }]);
  assert.deepEqual(await zoned.rows("SHOW TimeZone"), [{ TimeZone: "Asia/Tokyo" }]);
  for (const [args, env, named] of [
    [[url], { PGSERVICE: "other" }, /PGSERVICE/],
    [[`${url}&readOnly=true`, "--admin"], {}, /`readOnly`.*Writes are on/],
  ]) {
    const refused = startCommand(t, args, env);
    assert.notEqual(await refused.finish(), 0);
    assert.match(refused.log.join(), named);
  }
});
