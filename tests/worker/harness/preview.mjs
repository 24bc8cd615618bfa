// The preview page in Chromium, as a person uses it.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { startPreview } from "../../../scripts/local/preview.mjs";
import { eventually } from "./server.mjs";

/**
 * Fails the test if a page throws, breaks its content policy or leaves the preview's origin.
 * `options` are those of a new page, such as `hasTouch`.
 */
export async function openPreview(t, browser, server, options) {
  const preview = await startPreview(server.url, server.token, false);
  t.after(preview.stop);
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, ...options });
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

  /** Makes the view exactly this wide. */
  async function resize(width) {
    await page.setViewportSize({ width: Math.max(1280, width + 480), height: 900 });
    const setWidth = (holder, pixels) => holder.style.setProperty("--width", `${pixels}px`);
    await page.locator(".holder").evaluate(setWidth, width);
    const widthNow = () => view.locator("main").evaluate(() => innerWidth);
    await eventually(async () => assert.equal(await widthNow(), width));
    await settled();
  }

  /** Gives the name and the text of the file that `action` makes the view save. */
  async function saved(action) {
    const [download] = await Promise.all([page.waitForEvent("download"), action()]);
    const text = await readFile(await download.path(), "utf8");
    return { name: download.suggestedFilename(), text };
  }

  await page.goto(preview.url);
  await settled();
  return { url: preview.url, page, view, calls, choose, run, resize, saved };
}
