// The load view of the built Worker, in Chromium.
import assert from "node:assert/strict";
import { test } from "node:test";
import { NEEDS_BROWSER, screenshot, startBrowser } from "./harness/browser.mjs";
import { BY_CUSTOMER, BY_ID, NAP, startHistory, startShop } from "./harness/history.mjs";
import { openPreview } from "./harness/preview.mjs";

const ACTIVITY = "Get activity";
const MARKUP = "<img src=x onerror=alert(1)>";

test("the load view", NEEDS_BROWSER, async (t) => {
  const shop = await startShop(t);
  const server = await startHistory(t, shop.url, { vars: { TIME_ZONE: "Europe/Berlin" } });
  for (let sample = 0; sample < 14; sample++) {
    if (sample === 3) await shop.run(`CREATE TABLE "${MARKUP}" (id int)`);
    if (sample === 9)
      await shop.run("DROP INDEX orders_customer; ALTER TABLE orders ADD paid bool");
    await shop.repeat(20, BY_CUSTOMER);
    await shop.repeat(100, BY_ID);
    await shop.repeat(2, NAP, 0.03);
    await server.sampleAfter(sample === 5 ? 20 : 5);
  }
  const { page, view, run, resize, choose } = await openPreview(t, await startBrowser(t), server);
  const textOf = (selector) => view.locator(selector).allTextContents();

  await t.test("a window has a line for each statement, and its changes marked", async () => {
    await run(ACTIVITY, { since: "90m" });
    assert.match((await textOf(".verdict"))[0], /is slower since .* when index/);
    const names = await view
      .locator(".legend button")
      .evaluateAll((all) => all.map((one) => one.ariaLabel));
    assert.deepEqual([names[0], names.at(-1)], [BY_CUSTOMER, "all others"]);
    const changes = await textOf(".changes li");
    assert.match(changes[0], /orders_customer was dropped/);
    assert.ok(changes.at(-1).includes(MARKUP), String(changes));
    assert.deepEqual(await textOf(".change-number"), ["3", "1 +1"]);

    // The first sample in which the statement is slow is the one at which the mark ends.
    const band = await view.locator(".change").last().boundingBox();
    const figureAt = async (x) => {
      await page.mouse.move(x, band.y + band.height / 2);
      return Number(await view.locator(".tooltip b").first().textContent());
    };
    const [before, after] = [await figureAt(band.x), await figureAt(band.x + band.width - 1)];
    assert.ok(after > 10 * before && after > 0, `${before} and ${after}`);
    await screenshot(page, "load-tooltip");
    await page.getByRole("heading").first().hover();

    for (const [width, theme] of [
      [760, "Light"],
      [360, "Dark"],
    ]) {
      await choose(theme);
      await resize(width);
      assert.ok(await view.locator("main").evaluate((main) => main.scrollWidth <= innerWidth));
      await screenshot(page, `load-${width}`);
    }
    await resize(760);
  });

  await t.test("without a window there is a bar for each statement", async () => {
    await run(ACTIVITY);
    assert.deepEqual(await textOf("h1"), ["Time by statement"]);
    await view.locator(".frame").press("Home");
    assert.match((await textOf(".tooltip"))[0], /SELECT.*total ms \d/);
    await screenshot(page, "load-bars");
  });

  await t.test("a window with no samples has only the verdict", async () => {
    await run(ACTIVITY, { since: "3d", until: "2d" });
    assert.match((await textOf(".verdict"))[0], /no samples/);
    assert.equal(await view.locator("canvas").count(), 0);
  });
});
