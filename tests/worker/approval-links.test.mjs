// Approval in clients that can show no form: by a link in Chromium, 150 ms away, and over stdio.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { startRelay } from "../../benches/lib/relay.mjs";
import { NEEDS_BROWSER, screenshot, startBrowser } from "./harness/browser.mjs";
import { startCommand } from "./harness/command.mjs";
import { createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { newToken } from "./harness/oauth.mjs";
import { clientOf, eventually, startServer } from "./harness/server.mjs";

const setup = "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0)";
const [ANA, BO, CY] = [newToken(), newToken(), newToken()];
const vars = {
  ALLOW_WRITES: "true",
  REQUIRE_APPROVAL: "true",
  SIGNING_SECRET: newToken(),
  MCP_TOKEN_ANA: ANA,
  MCP_TOKEN_BO: BO,
  MCP_TOKEN_CY: CY,
};
const BOTH = { skip: NEEDS_BROWSER.skip || needs(POSTGRES).skip };
const linkIn = (text) => text.match(/^http\S+\/approve\?\S+$/m)[0];
const says = (page, name) => page.getByRole("heading", { name }).waitFor();
const value = async (database) => (await database.sql("SELECT n FROM t"))[0].n;

async function typeToken(page, token) {
  await page.getByLabel(/token/).fill(token);
  await page.getByRole("button", { name: "Show the write" }).click();
}

async function approve(page, link, token) {
  await page.goto(link);
  await typeToken(page, token);
  await page.getByRole("button", { name: "Approve" }).click();
  await says(page, "This write is approved");
}

test("a write that is approved by its link", BOTH, async (t) => {
  const database = await createDatabase(t, POSTGRES, { setup });
  const server = await startServer(t, database.url, { vars });
  const relay = await startRelay(server.url, { roundTripMs: 150 });
  t.after(relay.stop);
  const [ana, browser] = [clientOf(relay.url, ANA), await startBrowser(t)];
  let asked = 0;
  async function ask(t, options, comment = "") {
    const args = { query: `UPDATE t SET n = n + $1 -- ${++asked}${comment}`, params: [1] };
    const call = () => ana.call("execute_sql", args);
    const context = await browser.newContext({ viewport: { width: 390, height: 700 }, ...options });
    t.after(() => context.close());
    const [link, page] = [linkIn((await call()).text), await context.newPage()];
    await page.goto(link);
    return { call, context, link, page };
  }

  await t.test("shows no SQL without a fit token, and then all of it", async (t) => {
    const long = `\n-- <b>x</b>\u202e${"long ".repeat(9_000)}\n-- the end`;
    const { call, link, page } = await ask(t, {}, long);
    assert.equal(linkIn((await call()).text), link);
    for (const [token, advice] of [
      ["wrong", /is wrong/],
      [BO, /may not approve/],
    ]) {
      await typeToken(page, token);
      await eventually(async () => assert.match(await page.getByRole("alert").innerText(), advice));
      assert.doesNotMatch(await page.content(), /UPDATE/);
    }
    await screenshot(page, "approve-token");
    const handle = await page.locator("[name=handle]").inputValue();
    await page.request.post(link, { form: { handle, decision: "approve" } });
    assert.match((await call()).text, /still waiting/);

    await typeToken(page, ANA);
    assert.match(
      await page.locator("pre").innerText(),
      /<b>x<\/b>\\u202e(long ){8999}long\n-- the end/,
    );
    assert.equal(await value(database), 0);
  });

  for (const [width, colorScheme] of [
    [320, "dark"],
    [1280, "light"],
  ]) {
    await t.test(`runs once after a double click, at ${width} pixels`, async (t) => {
      const before = await value(database);
      const { call, context, link, page } = await ask(t, {
        viewport: { width, height: 800 },
        colorScheme,
      });
      await typeToken(page, ANA);
      await says(page, "Approve this write?");
      await screenshot(page, `approve-${width}`);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
      const stale = await context.newPage();
      await stale.goto(link);

      // Playwright would wait for the first press's page, so these go straight to the browser.
      const button = page.getByRole("button", { name: "Approve" });
      await button.scrollIntoViewIfNeeded();
      const { x, y } = await button.boundingBox();
      const input = await context.newCDPSession(page);
      for (const clickCount of [1, 2]) {
        for (const type of ["mousePressed", "mouseReleased"]) {
          const press = { type, x: x + 9, y: y + 9, button: "left", clickCount };
          input.send("Input.dispatchMouseEvent", press).catch(() => {});
        }
        await sleep(110);
      }
      await eventually(async () => assert.match(await page.title(), /is approved/));
      await stale.getByRole("button", { name: "Decline" }).click();
      await says(stale, "This write is approved");
      assert.equal(await value(database), before);

      const results = await Promise.all([call(), call(), call()]);
      assert.equal(results.filter(({ isError }) => !isError).length, 1);
      assert.equal(await value(database), before + 1);
      await page.reload();
      await says(page, "This write was approved");
    });
  }

  await t.test("is not run if it is declined, or approved by anyone but the page", async (t) => {
    const before = await value(database);
    const { call, link, page } = await ask(t);
    await typeToken(page, server.token);
    const foreign = await page.request.post(link, { headers: { Origin: "https://evil.example" } });
    assert.equal(foreign.status(), 400);
    assert.equal(foreign.headers()["x-frame-options"], "DENY");
    await page.getByRole("button", { name: "Decline" }).click();
    await says(page, "This write was declined");
    assert.match((await call()).text, /Not approved/);

    assert.notEqual(linkIn((await call()).text), link);
    await database.sql(`UPDATE ntl.mcp_approvals SET answer = 'approved', answered_by = 'token:ana'
      WHERE answer = 'waiting'`);
    assert.match((await call()).text, /waiting for approval/);
    assert.equal(await value(database), before);
    assert.equal((await page.goto(link.slice(0, -3))).status(), 404);
  });

  await t.test("stops guesses at a token", async (t) => {
    const { link, page } = await ask(t);
    const handle = await page.locator("[name=handle]").inputValue();
    const guess = (token) => page.request.post(link, { form: { handle, token } });
    await Promise.all(Array.from({ length: 10 }, (_, n) => guess(`guess${n}`)));
    assert.equal((await guess(ANA)).status(), 429);
  });
});

test("with APPROVERS, only another of them approves, and only by link", BOTH, async (t) => {
  const database = await createDatabase(t, POSTGRES, { setup });
  const server = await startServer(t, database.url, { vars: { ...vars, APPROVERS: "ana, bo" } });
  const [ana, page] = [clientOf(server.url, ANA), await (await startBrowser(t)).newPage()];
  const args = { query: "UPDATE t SET n = 5" };
  const call = { jsonrpc: "2.0", id: 1, method: "tools/call" };
  const params = { name: "ntl_execute_sql", arguments: args };
  const withForm = await ana.post({ ...call, params }, { "Mcp-Approval-Form": "ask" });
  const link = linkIn((await withForm.json()).result.content[0].text);
  for (const [token, advice] of [
    [ANA, /another approver/],
    [CY, /may not approve/],
    [server.token, /may not approve/],
  ]) {
    await page.goto(link);
    await typeToken(page, token);
    assert.match(await page.getByRole("alert").innerText(), advice);
  }
  await approve(page, link, BO);
  assert.match((await clientOf(server.url, CY).call("execute_sql", args)).text, /waiting/);
  const id = (await ana.call("execute_sql", args)).text.match(/the id (\w+)/)[1];
  await eventually(() => {
    const { caller, approved_by } = server.events("tool_call").at(-1);
    assert.deepEqual([caller, approved_by], ["token:ana", "token:bo"]);
  });

  assert.equal((await ana.json("undo_write")).writes.length, 1);
  await approve(page, linkIn((await ana.call("undo_write", { id })).text), BO);
  assert.equal(await value(database), 5);
  await ana.call("undo_write", { id });
  assert.equal(await value(database), 0);
  assert.ok(![ANA, BO, CY].some((token) => server.logs.join().includes(token)));
});

test("the command asks an earlier client's user, or gives a link", BOTH, async (t) => {
  const database = await createDatabase(t, POSTGRES, { setup });
  const command = startCommand(t, [database.url, "--admin"], { REQUIRE_APPROVAL: "true" });
  const params = { protocolVersion: "2025-06-18", capabilities: { elicitation: {} } };
  command.send({ id: "hello", method: "initialize", params });
  await command.replyTo("hello");
  const query = "UPDATE t SET n = n + 1";
  const messages = (method) =>
    command.output.map((line) => JSON.parse(line)).filter((message) => message.method === method);
  async function start() {
    const [seen, id] = [messages("elicitation/create").length, command.start(query)];
    await eventually(() => assert.ok(messages("elicitation/create")[seen]));
    return { id, form: messages("elicitation/create")[seen] };
  }
  async function answerWith(answer) {
    const { id, form } = await start();
    assert.ok(form.params.message.includes(query) && form.params.mode === undefined);
    command.send({ id: form.id, ...answer });
    return (await command.replyTo(id)).result.content[0].text;
  }
  const yes = { result: { action: "accept", content: { approve: true } } };

  assert.match(await answerWith({ result: { action: "cancel" } }), /Not approved/);
  assert.match(await answerWith(yes), /"affected_rows":1/);
  const { id, form } = await start();
  command.send({ method: "notifications/cancelled", params: { requestId: id } });
  await eventually(() => assert.equal(messages("notifications/cancelled").length, 1));
  command.send({ id: form.id, ...yes });

  const failure = { error: { code: -32601, message: "Method not found" } };
  const token = command.log.join("\n").match(/this token: (\w+)/)[1];
  await approve(await (await startBrowser(t)).newPage(), linkIn(await answerWith(failure)), token);
  assert.equal(await value(database), 1);
  assert.match(await answerWith(failure), /"affected_rows":1/);
  assert.equal(await value(database), 2);
});
