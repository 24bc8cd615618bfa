// Links to files, as curl, fetch and a browser meet them. The cases of values and rights are native.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { get } from "node:http";
import { test } from "node:test";
import { readToml } from "../../scripts/lib/toml.mjs";
import { NEEDS_BROWSER, startBrowser } from "./harness/browser.mjs";
import { createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { newToken, signIn } from "./harness/oauth.mjs";
import { startPostgresWithOwner } from "./harness/own-postgres.mjs";
import {
  assertNoTrap,
  assertPristine,
  connect,
  LITTER,
  NEEDS_POOLER,
  startPooler,
  untilAsleep,
  untilQuiet,
} from "./harness/pooled.mjs";
import { clientOf, eventually, startServer } from "./harness/server.mjs";

const EXPORTS = { SIGNING_SECRET: newToken() };
const rows = (count, column) =>
  `SELECT g, repeat('x', 200) AS padding, ${column} AS c FROM generate_series(1, ${count}) g`;
const FAILS_LATE = rows(3000, "1 / (g - 2001)");

const link = async (client, query, more) =>
  (await client.json("export_query", { query, ...more })).url;

const curl = (url) =>
  new Promise((resolve) => {
    execFile("curl", ["-s", "--noproxy", "*", url], { maxBuffer: 1e8 }, (error, text) =>
      resolve({ code: error?.code ?? 0, text }),
    );
  });

async function start(t, { vars, ...options } = {}) {
  const database = await createDatabase(t, POSTGRES);
  return startServer(t, database.url, { vars: { ...EXPORTS, ...vars }, ...options });
}

test("a link gives the whole file, or one that is plainly cut", needs(POSTGRES), async (t) => {
  const server = await start(t, { vars: { EXPORT_MAX_ROWS: "2500" } });
  const query = `SELECT -9007199254740993 AS n, $1::text AS "=a", NULL AS b, '' AS c`;
  const url = await link(server, query, { params: ["=é"] });
  assert.deepEqual(await curl(url), {
    code: 0,
    text: `\ufeffn,"'=a",b,c\r\n-9007199254740993,"'=é",,""\r\n`,
  });
  const lines = await fetch(url.replace("=csv", "=jsonl"));
  assert.deepEqual(await lines.json(), { n: "-9007199254740993", "=a": "=é", b: null, c: "" });
  assert.equal(lines.headers.get("cache-control"), "no-store");
  assert.equal((await fetch(url, { method: "HEAD" })).status, 200);
  const altered = await fetch(url.replace("link=", "link=A"));
  assert.equal(altered.status, 400);
  assert.match(await altered.text(), /export again/);
  assert.equal((await fetch(await link(server, rows(9, "1 / (g - 1)")))).status, 422);

  const huge = await link(server, `SELECT repeat('é"', 800000) AS v`, { format: "jsonl" });
  assert.ok((await (await fetch(huge)).json()).v === 'é"'.repeat(800_000));
  assertNoTrap(server.logs);

  for (const [cut, lastLine] of [
    [FAILS_LATE, /\n"INCOMPLETE EXPORT, cut after 2000 rows.*division by zero.*\n$/],
    [rows(2501, "1"), /\n"INCOMPLETE EXPORT, cut after 2500 rows.*EXPORT_MAX_ROWS.*\n$/],
  ]) {
    const address = await link(server, cut);
    const { code, text } = await curl(address);
    assert.notEqual(code, 0);
    assert.match(text.slice(-500), lastLine);
    await assert.rejects((await fetch(address)).text(), /terminated/);
  }
  const outcomes = [
    "ok",
    "ok",
    "sql_error",
    "ok",
    "sql_error",
    "sql_error",
    "row_limit",
    "row_limit",
  ];
  await eventually(() =>
    assert.deepEqual(
      server.events("export").map(({ outcome }) => outcome),
      outcomes,
    ),
  );
  assert.ok(!server.logs.join().includes(new URL(url).searchParams.get("link")));
  assert.equal(readToml("wrangler.toml").observability.redact_query_string, true);
  assert.match((await server.call("execute_sql", { query: rows(2000, "1") })).text, /export_query/);
});

test("a browser saves a whole file, and fails a cut one", {
  skip: NEEDS_BROWSER.skip || needs(POSTGRES).skip,
}, async (t) => {
  const server = await start(t);
  const page = await (await startBrowser(t)).newPage();
  async function download(query) {
    await page.setContent(`<a href="${await link(server, query)}">file</a>`);
    const [started] = await Promise.all([page.waitForEvent("download"), page.click("a")]);
    return started;
  }
  const whole = await download("SELECT 'é' AS a");
  assert.match(whole.suggestedFilename(), /^export-\d{8}T\d{6}Z\.csv$/);
  assert.equal(readFileSync(await whole.path(), "utf8"), "\ufeffa\r\né\r\n");
  assert.notEqual(await (await download(FAILS_LATE)).failure(), null);
});

test(
  "a link ends with the token behind a sign-in, and is rate-limited",
  needs(POSTGRES),
  async (t) => {
    const ana = newToken();
    const options = { signIn: true, rateLimit: { limit: 8, period: 60 } };
    const server = await start(t, { vars: { MCP_TOKEN_ANA: ana }, ...options });
    const { kept } = await signIn(t, server.url, ana);
    const url = await link(clientOf(server.url, kept.tokens.access_token), "SELECT 1 AS a");
    const status = async () => (await fetch(url)).status;
    assert.equal(await status(), 200);
    await eventually(async () => assert.equal(await status(), 429));
    const port = Number(new URL(url).port);
    await server.worker.reload({ port, vars: { ...server.vars, MCP_TOKEN_ANA: newToken() } });
    await eventually(async () => assert.equal(await status(), 403));
  },
);

test("a reader that waits or leaves, behind a pool of one", NEEDS_POOLER, async (t) => {
  const { url } = await startPostgresWithOwner(t);
  const pooledUrl = await startPooler(t, url, 1);
  const server = await startServer(t, pooledUrl, { vars: EXPORTS });
  const [direct, pooled] = [await connect(t, url), await connect(t, pooledUrl)];
  const open = async (query) => {
    const address = await link(server, query);
    return new Promise((resolve, reject) => get(address, resolve).on("error", reject));
  };
  async function untilClean() {
    await untilQuiet(direct);
    await assertPristine(pooled);
  }

  assert.equal((await curl(await link(server, `SELECT ${LITTER}`))).code, 0);
  await untilClean();

  const unread = await open(
    `SELECT generate_series(1, 1e12::int8), repeat('x', 9000) FROM ${LITTER}`,
  );
  const blocked = "SELECT FROM pg_stat_activity WHERE wait_event = 'ClientWrite'";
  await eventually(async () => assert.equal((await direct.query(blocked)).rowCount, 1));
  unread.destroy();
  await untilClean();

  // It has read all there is, so its leaving is a plain close, which only a write can find.
  const waiting = await open(rows(100, "pg_sleep(600 * (g / 100))"));
  await untilAsleep(url, 1);
  await new Promise((resolve) => waiting.on("data", (chunk) => chunk.length === 1 && resolve()));
  waiting.destroy();
  await eventually(() => assert.equal(server.events("export").length, 3));
  await untilClean();
  const [whole, left, slept] = server.events("export");
  assert.deepEqual([whole.outcome, left.outcome, slept.outcome], ["ok", "cancelled", "cancelled"]);
  assert.ok(left.bytes < 100e6, `${left.bytes} bytes were read ahead`);
});
