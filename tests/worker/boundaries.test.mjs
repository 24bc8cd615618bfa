// The connection is cut, stalled and split at every message of a read and of a migration.
//
//   Worker -> relay -> PgBouncer (one connection a database) -> Postgres
//
// A stall lasts seconds and a migration holds its ledger's lock, so cases run side by side in
// lanes. Each lane is a database, to which the relay sends a call by editing its startup message.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startRelay } from "../../benches/lib/relay.mjs";
import { changeUrl, sql } from "./harness/database.mjs";
import { startPostgresWithOwner } from "./harness/own-postgres.mjs";
import {
  assertNoTrap,
  assertPristine,
  connect,
  LITTER,
  NEEDS_POOLER,
  startPooler,
  untilQuiet,
} from "./harness/pooled.mjs";
import { startServer } from "./harness/server.mjs";

const LANES = 32;
const SCHEMA = "ledger";
const SETTINGS = { STATEMENT_TIMEOUT_MS: "1000", NTL_SCHEMA: SCHEMA };
const SAYS = {
  cut: /Could not connect to the database|connection to the database was lost/,
  stall: /no answer within 10 s|did not answer within \d+ ms/,
};

const isCommit = ({ type, bytes }) => type === "Q" && bytes.indexOf("COMMIT") === 5;
// PgBouncer refuses a client's login message that comes in pieces.
const split = ({ type }) => !["", "p"].includes(type) && "split";

const READ = {
  vars: {},
  request: (id) => [
    "execute_sql",
    { query: `SELECT n FROM generate_series(${id}, ${id + 1}) n, ${LITTER}` },
  ],
  async check({ id, result }) {
    if (!result.isError)
      assert.deepEqual(result.structuredContent.rows, [{ n: id }, { n: id + 1 }]);
  },
};

const MIGRATION = {
  vars: { ALLOW_WRITES: "true" },
  request: (id) => [
    "apply_migration",
    {
      name: `step_${id}`,
      sql: `CREATE TABLE step_${id} (); INSERT INTO steps SELECT ${id} FROM ${LITTER};
            CREATE TEMP TABLE scratch ()`,
    },
  ],
  async check({ id, result, link, lane }) {
    const { rows } = await lane.direct.query(`
      SELECT to_regclass('step_${id}') IS NOT NULL AS has_table,
             EXISTS (SELECT FROM steps WHERE id = ${id}) AS has_row,
             EXISTS (SELECT FROM ${SCHEMA}.migrations WHERE name = 'step_${id}') AS in_ledger`);
    let applied = !result.isError;
    if (result.isError && link.commitSent) {
      assert.match(result.text, /outcome of this write is unknown/);
      assert.doesNotMatch(result.text, /rolled back|Nothing was committed/);
      const [advised] = result.text.match(/SELECT pg_xact_status\('\d+'\)/);
      applied = (await lane.direct.query(advised)).rows[0].pg_xact_status === "committed";
    } else {
      assert.doesNotMatch(result.text, /unknown/);
    }
    assert.deepEqual(rows, [{ has_table: applied, has_row: applied, in_ledger: applied }]);
  },
};

test("faults at every message boundary", NEEDS_POOLER, async (t) => {
  const postgres = await startPostgresWithOwner(t);
  const pooledUrl = await startPooler(t, postgres.url, 1);
  const relay = await startRelay(pooledUrl);
  t.after(() => relay.stop());
  const send = sender(relay);
  const lanes = [];
  for (let index = 0; index < LANES; index++) {
    // As long as "postgres", which it replaces.
    const name = `lane_${String(index).padStart(3, "0")}`;
    await sql(postgres.url, `CREATE DATABASE ${name}`);
    const open = (url) => connect(t, changeUrl(url, { pathname: name }));
    lanes.push({ name, direct: await open(postgres.url), pooled: await open(pooledUrl) });
  }

  let lastId = 0;
  /** One call, and every check of what it answered and what it left behind. */
  async function attempt(server, work, lane, fault) {
    const id = ++lastId;
    const { result, link } = await send(server, lane, work.request(id), fault);
    await link.closed;
    await untilQuiet(lane.direct);
    await assertPristine(lane.pooled);
    await work.check({ id, result, link, lane });
    return { result, link };
  }

  async function succeed(server, work, lane, fault) {
    const { result, link } = await attempt(server, work, lane, fault);
    assert.ok(!result.isError, result.text);
    return link.messages;
  }

  const first = await startServer(t, relay.url, { vars: { ...SETTINGS, ...MIGRATION.vars } });
  for (const lane of lanes) {
    const request = ["apply_migration", { name: "first", sql: "CREATE TABLE steps (id int)" }];
    const { result } = await send(first, lane, request);
    assert.ok(!result.isError, result.text);
  }

  const cases = [];
  const servers = [];
  for (const [kind, work] of Object.entries({ read: READ, migration: MIGRATION })) {
    for (const PG_PIPELINE of ["false", "true"]) {
      const vars = { ...SETTINGS, ...work.vars, PG_PIPELINE };
      const server = await startServer(t, relay.url, { vars });
      const title = `${kind}, PG_PIPELINE=${PG_PIPELINE}`;
      const messages = await succeed(server, work, lanes[0]);
      await t.test(`${title}: split`, () => succeed(server, work, lanes[0], split));
      // Every call logs in alike, and a stall there lasts ten seconds.
      const start = servers.length === 0 ? 0 : messages.findIndex(({ type }) => type === "Z") + 1;
      cases.push(...messages.slice(start).map((at) => ({ title, server, work, at })));
      servers.push(server);
    }
  }

  async function breakAt({ server, work, at }, action, lane) {
    let struck = false;
    const { result } = await attempt(server, work, lane, ({ from, index }) => {
      const isHere = from === at.from && index === at.index;
      struck ||= isHere;
      return isHere && action;
    });
    assert.ok(struck, `The call did not get that far: ${result.text}`);
    // A fault in the clean-up comes after the answer.
    if (result.isError) assert.match(result.text, SAYS[action]);
    await succeed(server, work, lane);
  }

  for (const action of ["cut", "stall"]) {
    await t.test(`${action} at each of ${cases.length} messages`, async () => {
      const queue = cases.values();
      const failures = [];
      // Cuts never wait, so more of them at once would only make statements time out.
      const working = lanes.slice(0, action === "cut" ? 4 : LANES).map(async (lane) => {
        for (const each of queue) {
          const place = `${each.title}, ${each.at.from} message ${each.at.index} (${each.at.type})`;
          await breakAt(each, action, lane).catch((error) => failures.push(`${place}: ${error}`));
        }
      });
      await Promise.all(working);
      assert.deepEqual(failures, []);
    });
  }
  assertNoTrap(servers.flatMap(({ logs }) => logs));
});

/** Calls connect one at a time, so that each gets the lane and the fault that are meant for it. */
function sender(relay) {
  let connecting = Promise.resolve();
  return async (server, lane, [tool, args], fault = () => undefined) => {
    let reply;
    let commitSent = false;
    connecting = connecting.then(() => {
      reply = server.call(tool, { ...args, response_format: "json" });
      return relay.next((message) => {
        if (message.type === "") message.bytes.write(lane.name, message.bytes.indexOf("postgres"));
        commitSent ||= isCommit(message);
        return fault(message);
      });
    });
    const link = await connecting;
    return { result: await reply, link: { ...link, commitSent } };
  };
}
