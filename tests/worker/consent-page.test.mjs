// The built-in sign-in's page, in Chromium. Screenshots go to target/screenshots.
import assert from "node:assert/strict";
import { test } from "node:test";
import { NEEDS_BROWSER, screenshot, startBrowser } from "./harness/browser.mjs";
import { createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { beginSignIn, newToken, serve } from "./harness/oauth.mjs";
import { startServer } from "./harness/server.mjs";

const ANA = newToken();

test("the consent page", { skip: NEEDS_BROWSER.skip || needs(POSTGRES).skip }, async (t) => {
  const database = await createDatabase(t, POSTGRES);
  const vars = { MCP_TOKEN_ANA: ANA };
  const server = await startServer(t, database.url, { signIn: true, vars });
  const browser = await startBrowser(t);
  const app = await serve(t, (_request, response) => response.end("The app"));
  const redirect = `${app}/callback`;

  async function open(t, { name, colorScheme, url = server.url } = {}) {
    const attempt = await beginSignIn(t, url, { redirect, name });
    const page = await browser.newPage({ viewport: { width: 320, height: 568 }, colorScheme });
    t.after(() => page.close());
    await page.goto(attempt.page);
    async function landing() {
      await page.waitForURL(`${redirect}?*`);
      return new URL(page.url());
    }
    return { attempt, page, landing, text: () => page.locator("main").innerText() };
  }
  const width = (page) => page.evaluate("document.documentElement.scrollWidth");

  await t.test("takes a person to a query by keyboard, after a wrong token", async (t) => {
    const { attempt, page, landing, text } = await open(t);
    assert.match(await text(), /Test app[\s\S]*not verified[\s\S]*127\.0\.0\.1[\s\S]*Read data/);
    assert.equal(await width(page), 320);
    await screenshot(page, "consent");

    async function type(token) {
      await page.locator("input:focus").waitFor();
      await page.keyboard.type(token);
      await page.keyboard.press("Enter");
    }
    await type("not the token");
    assert.match(await page.getByRole("alert").innerText(), /token is wrong/);
    assert.equal(await page.getByLabel("Your token").inputValue(), "");
    await screenshot(page, "consent-wrong-token");
    await type(ANA);
    const { rows } = await attempt.finish(await landing());
    assert.deepEqual(await rows("SELECT current_user AS login"), [{ login: database.name }]);
  });

  await t.test("tells the app of a Deny, which needs no token", async (t) => {
    const { attempt, page, landing } = await open(t);
    await page.locator("input:focus").waitFor();
    for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
    assert.deepEqual(Object.fromEntries((await landing()).searchParams), {
      error: "access_denied",
      state: attempt.kept.state,
      iss: new URL(server.url).origin,
    });
  });

  await t.test("shows a hostile name as text, and says that it could write", async (t) => {
    const options = { signIn: true, vars: { ALLOW_WRITES: "true" } };
    const { url } = await startServer(t, database.url, options);
    const name = `</bdi><img src=x onerror=alert(1)>"&amp;\u202e\ud800${"W".repeat(500)}`;
    const { page, text } = await open(t, { name, url, colorScheme: "dark" });
    assert.ok((await text()).includes('</bdi><img src=x onerror=alert(1)>"&amp;\ufffdW'));
    assert.match(await text(), /W…[\s\S]*Read, change and delete data/);
    assert.deepEqual([await page.locator("img").count(), await width(page)], [0, 320]);
    await screenshot(page, "consent-hostile-name");
  });

  await t.test("asks again if its cookie is gone", async (t) => {
    const { attempt, page, landing } = await open(t);
    await page.context().clearCookies();
    for (const step of [() => page.getByText("cookie was missing").waitFor(), landing]) {
      await page.getByLabel("Your token").fill(ANA);
      await page.getByRole("button", { name: "Allow" }).click();
      await step();
    }
    await attempt.finish(await landing());
  });

  await t.test("cannot be framed", async (t) => {
    const { attempt, page } = await open(t);
    const framer = await serve(t, (_request, response) => {
      response
        .setHeader("Content-Type", "text/html")
        .end(`<iframe src="${attempt.page}"></iframe>`);
    });
    const blocked = page.waitForEvent("requestfailed");
    await page.goto(framer);
    assert.equal((await blocked).failure().errorText, "net::ERR_BLOCKED_BY_RESPONSE");
  });
});
