// The plan view of the built Worker, in Chromium.
import assert from "node:assert/strict";
import { test } from "node:test";
import { NEEDS_BROWSER, screenshot, startBrowser } from "./harness/browser.mjs";
import { createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { openPreview } from "./harness/preview.mjs";
import { startServer } from "./harness/server.mjs";

const PLAN = "Explain a query";
const SETUP = `
  CREATE TABLE big WITH (autovacuum_enabled = off) AS SELECT n, n % 100 AS a, n % 100 AS b FROM generate_series(1, 60000) n;
  ANALYZE big`;
const SLOW = "SELECT n FROM big WHERE a = 1 AND b = 1 ORDER BY 1";

test("the plan view", { skip: NEEDS_BROWSER.skip || needs(POSTGRES).skip }, async (t) => {
  const database = await createDatabase(t, POSTGRES, { setup: SETUP });
  const server = await startServer(t, database.url, { vars: { STATEMENT_TIMEOUT_MS: "3000" } });
  const { page, view, run, resize } = await openPreview(t, await startBrowser(t), server);
  const textOf = (selector) => view.locator(selector).allTextContents();
  const press = (key) => page.keyboard.press(key);

  await t.test("a plan has bars, rows and warnings on its nodes, and folds by key", async () => {
    await run(PLAN, { query: SLOW, analyze: true });
    const scan = view
      .getByRole("treeitem")
      .filter({ has: view.locator(".name", { hasText: /Seq Scan on (public\.)?big/ }) });
    assert.match(await scan.locator(".count").textContent(), /^600 · est\. \d+ \d+× more/);
    assert.ok((await scan.locator(".warning").count()) > 0);
    assert.match(await scan.locator(".weight").textContent(), / m?s/);
    const shares = await view
      .locator(".own")
      .evaluateAll((bars) => bars.map(({ style }) => parseFloat(style.width)));
    assert.ok(Math.abs(shares.reduce((sum, share) => sum + share) - 100) < 1, String(shares));

    const all = await view.getByRole("treeitem").count();
    await view.getByRole("treeitem").first().press("ArrowLeft");
    assert.equal(await view.getByRole("treeitem").count(), 1);
    for (const key of ["ArrowRight", "ArrowDown", "Enter"]) await press(key);
    assert.equal(await view.getByRole("treeitem").count(), all);
    assert.ok(await view.locator(":focus .details").isVisible());

    await run(PLAN, { query: SLOW });
    assert.deepEqual(await textOf("h1"), ["Estimated plan"]);
    assert.doesNotMatch((await textOf(".weight")).join(), / ms/);
  });

  for (const width of [320, 1280]) {
    await t.test(
      `at ${width} pixels, a mouse is shown the heaviest node and its details`,
      async () => {
        await resize(width);
        const query = `WITH t AS (SELECT n, pg_sleep(0.05) FROM big WHERE a = 1 AND n < 500)
        SELECT n FROM t WHERE n > (SELECT avg(n) FROM t) ORDER BY n`;
        await run(PLAN, { query, analyze: true });
        await view.getByRole("button", { name: "Heaviest node" }).click();
        assert.match(await view.locator("[aria-current] .name").innerText(), /Seq Scan on big/);
        const details = await view.locator("[aria-current] dl").innerText();
        assert.match(details, /Rows Removed by Filter\s+59,995/);
        assert.match((await textOf("dl")).join(), /Sort Methodquicksort/);
        await screenshot(page.locator("iframe"), `plan-${width}`);
      },
    );
  }

  await t.test("a scan that a LIMIT stopped is no misestimate, and a timeout is said", async () => {
    await run(PLAN, { query: "SELECT * FROM big LIMIT 1", analyze: true });
    assert.match((await textOf(".count")).at(-1), /^1 · est\. 60,000 may stop early$/);
    await run(PLAN, { query: "SELECT pg_sleep(60)", analyze: true });
    assert.match((await textOf(".facts"))[0], /^Stopped before it finished/);
  });
});
