// A person in a browser gets a page for each refusal, and a program gets JSON.
import assert from "node:assert/strict";
import { test } from "node:test";
import { NEEDS_BROWSER, screenshot, startBrowser } from "./harness/browser.mjs";
import { createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { newToken } from "./harness/oauth.mjs";
import { startServer } from "./harness/server.mjs";

test("refusals", { skip: NEEDS_BROWSER.skip || needs(POSTGRES).skip }, async (t) => {
  const database = await createDatabase(t, POSTGRES);
  const vars = { SIGNING_SECRET: newToken() };
  const server = await startServer(t, database.url, { signIn: true, vars });
  const broken = await startServer(t, database.url, { vars: { MAX_OUTPUT_CHARS: "many" } });
  const rateLimit = { limit: 1, period: 60 };
  const limited = await startServer(t, database.url, { signIn: true, rateLimit });
  const page = await (await startBrowser(t)).newPage({ viewport: { width: 320, height: 568 } });
  const link = async (query) => (await server.json("export_query", { query })).url;
  const consent = new URL("/authorize", limited.url).href;
  const failing = await link("SELECT ('<b>' || random())::int");

  for (const [name, url, status, title] of [
    ["altered", (await link("SELECT 1")).replace(/=(.)/, "=$1A"), 400, /link does not work/],
    ["failing", failing, 422, /could not be made/],
    ["misconfigured", broken.url, 500, /not set up correctly/],
    ["endpoint", server.url, 401, /for an app/],
    ["token-endpoint", new URL("/oauth/token", server.url).href, 405, /for an app/],
    ["limited", consent, 429, /Too many requests/],
  ]) {
    await t.test(name, async () => {
      const forProgram = await fetch(url);
      let response = await page.goto(url);
      // The limit's minute may have begun anew in between.
      if (response.status() !== status) response = await page.reload();
      assert.equal(response.status(), status);
      assert.match(await page.getByRole("heading").innerText(), title);
      assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 320);
      assert.equal(await page.locator("b").count(), 0);
      await screenshot(page, `refusal-${name}`);
      if (name !== "limited") assert.ok((await forProgram.json()).error);
    });
  }
});
