// The chart's view in Chromium, through the preview page and the official bridge.
import assert from "node:assert/strict";
import { test } from "node:test";
import { NEEDS_BROWSER, screenshot, startBrowser } from "./harness/browser.mjs";
import { createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { openPreview } from "./harness/preview.mjs";
import { eventually, startServer } from "./harness/server.mjs";

const CHART = "Chart a query";
const SETUP = `
  CREATE TABLE days ("<b>day" date PRIMARY KEY, "<i>n" numeric);
  INSERT INTO days VALUES ('2030-01-01', 9007199254740993.10), ('2030-01-02', NULL),
    ('2030-01-03', 9007199254740993.09), ('2030-01-04', 80);
  CREATE TABLE big AS SELECT n, n % 100 AS a FROM generate_series(1, 6000) n`;
const DAYS = { query: "TABLE days" };

test("the chart", { skip: NEEDS_BROWSER.skip || needs(POSTGRES).skip }, async (t) => {
  const database = await createDatabase(t, POSTGRES, { setup: SETUP });
  const server = await startServer(t, database.url);
  const { page, view, run } = await openPreview(t, await startBrowser(t), server);
  const textOf = (selector) => view.locator(selector).allTextContents();
  const press = (key) => page.keyboard.press(key);

  await t.test("a chart gives exact values by pointer and by key, and NULL is a gap", async () => {
    await run(CHART, DAYS);
    assert.ok(await view.getByRole("radio", { name: "Line" }).isChecked());
    await view.locator(".frame").press("Home");
    assert.deepEqual(await textOf(".tooltip > *"), ["2030-01-01", "<i>n 9007199254740993.10"]);
    await press("ArrowRight");
    assert.deepEqual(await textOf(".tooltip > *"), ["2030-01-02", "<i>n NULL"]);

    const hasLineAtRule = () =>
      view.locator("canvas").evaluate((canvas) => {
        const x = document.querySelector(".rule").offsetLeft;
        const { data } = canvas.getContext("2d").getImageData(x, 0, 1, canvas.height);
        return data.some(
          (blue, at) => at % 4 === 2 && data[at + 1] > 200 && blue - data[at - 2] > 100,
        );
      });
    assert.equal(await hasLineAtRule(), false);
    const { width } = await view.locator(".frame").boundingBox();
    await view.locator(".frame").hover({ position: { x: width * 0.7, y: 100 } });
    await eventually(async () =>
      assert.deepEqual(await textOf(".tooltip b"), ["9007199254740993.09"]),
    );
    assert.equal(await hasLineAtRule(), true);
    await view.getByRole("button", { name: "<i>n" }).click();
    await view.locator(".frame").press("Home");
    assert.deepEqual(await textOf(".tooltip"), [""]);
  });

  await t.test("its table sorts by exact value, with NULL last", async () => {
    await view.getByRole("radio", { name: "Table" }).check();
    const ascending = ["80", "9007199254740993.09", "9007199254740993.10"];
    for (const expected of [ascending, ascending.toReversed()]) {
      await view.getByRole("button", { name: "<i>n" }).press("Enter");
      assert.deepEqual(await textOf("td:last-child"), [...expected, "NULL"]);
    }
  });

  await t.test("instants with an offset are drawn, and sort by when they were", async (t) => {
    await database.sql(`ALTER DATABASE ${database.name} SET timezone = 'Europe/Oslo'`);
    t.after(() => database.sql(`ALTER DATABASE ${database.name} RESET timezone`));
    const series = (from, to, step) => ({
      query: `SELECT at, n FROM generate_series(timestamptz '${from}', '${to}', '${step}') WITH ORDINALITY s (at, n)`,
    });
    await run(CHART, series("2031-03-01", "2031-06-01", "1 month"));
    await view.locator(".frame").press("Home");
    assert.deepEqual(await textOf(".tooltip > *"), ["2031-03-01T00:00:00.000+01:00", "n 1"]);
    await screenshot(page, "chart-months-in-oslo");

    // The clocks go back, so two o'clock comes twice.
    await run(CHART, series("2031-10-26 01:00", "2031-10-26 03:00", "1 hour"));
    await view.locator(".frame").press("End");
    await press("ArrowLeft");
    assert.deepEqual(await textOf(".tooltip > *"), ["2031-10-26T02:00:00.000+01:00", "n 3"]);
    await screenshot(page, "chart-hours-in-oslo");
    await view.getByRole("radio", { name: "Table" }).check();
    await view.getByRole("button", { name: "at", exact: true }).press("Enter");
    assert.deepEqual(await textOf("td:last-child"), ["1", "2", "3", "4"]);
  });

  await t.test("a result that is loading, cut, empty or no chart says so", async () => {
    await run(CHART, { query: "SELECT n, a FROM big" });
    assert.match((await textOf(".banner"))[0], /only the first 5,000 rows, and there are more/);
    await run(CHART, { query: "SELECT n, a FROM big WHERE false" });
    assert.deepEqual(await textOf(".empty"), ["The query gave no rows."]);

    const held = Promise.withResolvers();
    await page.route("**/rpc", (route) => held.promise.then(() => route.continue()), { times: 1 });
    await page.getByLabel("Query", { exact: true }).fill("SELECT 'a', 'b'");
    await page.getByRole("button", { name: "Run" }).click();
    await view.getByText("Running the query").waitFor();
    held.resolve();
    assert.match(await view.getByRole("alert").textContent(), /a number for y/);
  });
});
