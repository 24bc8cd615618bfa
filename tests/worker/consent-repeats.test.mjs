// Double clicks, Back, reloads and second tabs on the consent page, in Chromium, 150 ms away.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { startRelay } from "../../benches/lib/relay.mjs";
import { NEEDS_BROWSER, screenshot, startBrowser } from "./harness/browser.mjs";
import { createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { beginSignIn, newToken, serve } from "./harness/oauth.mjs";
import { eventually, startServer } from "./harness/server.mjs";

const ANA = newToken();
const BETWEEN_CLICKS_MS = 110;

test("a consent page far away", { skip: NEEDS_BROWSER.skip || needs(POSTGRES).skip }, async (t) => {
  const database = await createDatabase(t, POSTGRES);
  const server = await startServer(t, database.url, { signIn: true, vars: { MCP_TOKEN_ANA: ANA } });
  const relay = await startRelay(server.url, { roundTripMs: 150 });
  t.after(relay.stop);
  const browser = await startBrowser(t);
  const redirect = `${await serve(t, (_request, response) => response.end("The app"))}/callback`;
  const grants = async () =>
    (await (await server.worker.signInStore()).list({ prefix: "grant:" })).keys.length;

  /** `newGrants` counts those that were made since. */
  async function open(t, options) {
    const before = await grants();
    const attempt = await beginSignIn(t, relay.url, { redirect });
    const viewport = { width: 390, height: 700 };
    const context = await browser.newContext({ viewport, hasTouch: true, ...options });
    t.after(() => context.close());
    const tab = async () => {
      const page = await context.newPage();
      await page.goto(attempt.page);
      return page;
    };
    const newGrants = async () => (await grants()) - before;
    return { attempt, context, tab, page: await tab(), newGrants };
  }
  async function landing(page) {
    // Playwright's own wait would fail when a second press aborts the first one's navigation.
    await eventually(async () => assert.equal(await page.locator("body").innerText(), "The app"));
    return new URL(page.url());
  }
  async function answer(page, name, token = ANA) {
    await page.getByLabel("Your token").fill(token);
    await page.getByRole("button", { name }).click();
  }
  const says = (page, name) => page.getByRole("heading", { name }).waitFor();
  async function isConnected(attempt, address) {
    const { rows } = await attempt.finish(address);
    assert.deepEqual(await rows("SELECT 1 AS one"), [{ one: 1 }]);
  }

  // Playwright would wait for the first press's page, so these go straight to the browser.
  const PRESSES = {
    click: ({ x, y }, clickCount) =>
      ["mousePressed", "mouseReleased"].map((type) => [
        "Input.dispatchMouseEvent",
        { type, x, y, button: "left", clickCount },
      ]),
    tap: (point) => [
      ["Input.dispatchTouchEvent", { type: "touchStart", touchPoints: [point] }],
      ["Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] }],
    ],
    Enter: () =>
      ["keyDown", "keyUp"].map((type) => [
        "Input.dispatchKeyEvent",
        { type, key: "Enter", text: "\r", windowsVirtualKeyCode: 13 },
      ]),
  };
  for (const [how, eventsOf] of Object.entries(PRESSES)) {
    for (const name of ["Allow", "Deny"]) {
      await t.test(`a double ${how} on ${name} gives the app one answer`, async (t) => {
        const { attempt, context, page, newGrants } = await open(t);
        await page.getByLabel("Your token").fill(ANA);
        const button = page.getByRole("button", { name });
        await button.focus();
        const { x, y } = await button.boundingBox();
        const input = await context.newCDPSession(page);
        for (const count of [1, 2]) {
          for (const event of eventsOf({ x: x + 20, y: y + 15 }, count))
            input.send(...event).catch(() => {});
          await sleep(BETWEEN_CLICKS_MS);
        }
        const address = await landing(page);
        if (name === "Allow") await isConnected(attempt, address);
        else assert.equal(address.searchParams.get("error"), "access_denied");
        assert.equal(await newGrants(), name === "Allow" ? 1 : 0);
      });
    }
  }

  await t.test("Back and a second tab say how the request was answered", async (t) => {
    const { attempt, page, tab, newGrants } = await open(t, { colorScheme: "dark" });
    const second = await tab();
    await answer(page, "Allow");
    const address = await landing(page);
    await page.goBack();
    await says(page, "already allowed");
    await screenshot(page, "consent-already-allowed");
    await isConnected(attempt, address);
    await answer(second, "Deny");
    await says(second, "already allowed");
    assert.match(await second.locator("main").innerText(), /has signed in with it/);
    assert.equal(await newGrants(), 1);
  });

  await t.test("a Deny stands, whatever is sent after it", async (t) => {
    const { page, tab, newGrants } = await open(t);
    const second = await tab();
    await answer(page, "Deny");
    await landing(page);
    await page.goBack();
    await says(page, "already denied");
    await answer(second, "Allow");
    await says(second, "already denied");
    assert.equal(await newGrants(), 0);
  });

  await t.test("a typo survives a reload, and Back past it tells the truth", async (t) => {
    const { attempt, page, newGrants } = await open(t);
    await answer(page, "Allow", "a typo");
    await page.getByRole("alert").waitFor();
    await page.reload();
    assert.match(await page.getByRole("alert").innerText(), /token is wrong/);
    await answer(page, "Allow");
    await isConnected(attempt, await landing(page));
    for (const move of ["goBack", "reload", "goBack"]) {
      await page[move]();
      await says(page, "already allowed");
    }
    assert.equal(await newGrants(), 1);
  });

  await t.test("an answer that never reached the app can be sent again", async (t) => {
    const { attempt, page, newGrants } = await open(t);
    await answer(page, "Allow");
    await landing(page);
    await page.goBack();
    await page.getByRole("button", { name: "Send the answer again" }).click();
    await isConnected(attempt, await landing(page));
    assert.equal(await newGrants(), 1);
  });

  await t.test("cookies do not pile up", async (t) => {
    const { context, page } = await open(t);
    for (let count = 0; count < 4; count++) {
      await page.goto((await beginSignIn(t, relay.url, { redirect })).page);
      if (count % 2 === 0) continue;
      await answer(page, "Deny");
      await landing(page);
    }
    assert.equal((await context.cookies()).length, 2);
  });
});
