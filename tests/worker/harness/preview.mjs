// The preview page in Chromium, as a person uses it.
import assert from "node:assert/strict";
import { startPreview } from "../../../scripts/local/preview.mjs";
import { eventually } from "./server.mjs";

/** Fails the test if a page throws, breaks its content policy or leaves the preview's origin. */
export async function openPreview(t, browser, server) {
  const preview = await startPreview(server.url, server.token, false);
  t.after(preview.stop);
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
  page.setDefaultTimeout(60_000);
  const problems = [];
  const calls = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (line) => /Content Security/.test(line.text()) && problems.push(line.text()));
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(preview.url).origin) problems.push(request.url());
    const { method, params } = request.postDataJSON() ?? {};
    if (method === "tools/call") calls.push(params);
  });
  t.after(() => assert.deepEqual(problems, []));

  const view = page.frameLocator("iframe");
  const choose = (label) => page.getByRole("radio", { name: label, exact: true }).check();
  async function settled() {
    await page.locator("details pre:not(:empty)").waitFor({ state: "attached" });
    await view.locator(".loading").waitFor({ state: "detached" });
    const hasItsHeight = (main) => Math.abs(main.offsetHeight - innerHeight) <= 1;
    await eventually(async () => assert.ok(await view.locator("main").evaluate(hasItsHeight)));
  }

  /** `title` is the tool's. */
  async function run(title, { query, ...others } = {}) {
    await choose(title);
    await settled();
    if (query) await page.getByLabel("Query", { exact: true }).fill(query);
    await page.getByLabel("Arguments").fill(JSON.stringify(others));
    calls.length = 0;
    await page.getByRole("button", { name: "Run" }).click();
    await settled();
  }

  await page.goto(preview.url);
  await settled();
  return { url: preview.url, page, view, calls, choose, run };
}
