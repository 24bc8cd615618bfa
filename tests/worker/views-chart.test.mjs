// The chart's view in Chromium, through the preview page and the official bridge.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { NEEDS_BROWSER, screenshot, startBrowser } from "./harness/browser.mjs";
import { createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { openPreview } from "./harness/preview.mjs";
import { eventually, startServer } from "./harness/server.mjs";

const SALES = readFileSync(new URL("analysts/rows.sql", import.meta.url), "utf8");
const CHART = "Chart a query";
const SETUP = `
  CREATE TABLE days ("<b>day" date PRIMARY KEY, "<i>n" numeric);
  INSERT INTO days VALUES ('2030-01-01', 9007199254740993.10), ('2030-01-02', NULL),
    ('2030-01-03', 9007199254740993.09), ('2030-01-04', 80);
  CREATE TABLE big AS SELECT n, n % 100 AS a FROM generate_series(1, 6000) n`;
const DAYS = { query: "TABLE days" };

/** This runs in the view. */
function faultsOfGeometry() {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const box = (element) => element.getBoundingClientRect();
  const isOnScreen = ({ left, top, right, bottom }) =>
    left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight;
  const tip = box(document.querySelector(".tooltip"));
  const isCovered = ({ left, top, right, bottom }) =>
    left < tip.right && tip.left < right && top < tip.bottom && tip.top < bottom;
  return [
    ...all(".tooltip b, .legend button, .marks .swatch")
      .filter((one) => !isOnScreen(box(one)))
      .map((one) => `clipped: ${one.outerHTML}`),
    ...all(".tooltip b")
      .filter((value) => box(value).height > 20)
      .map((value) => `broken: ${value.textContent}`),
    ...all(".marks .swatch")
      .filter((dot) => isCovered(box(dot)))
      .map(() => "a point is covered"),
  ];
}

test("the chart", { skip: NEEDS_BROWSER.skip || needs(POSTGRES).skip }, async (t) => {
  const database = await createDatabase(t, POSTGRES, { setup: SALES + SETUP });
  const server = await startServer(t, database.url);
  const preview = await openPreview(t, await startBrowser(t), server, { hasTouch: true });
  const { page, view, run, choose, resize, saved, calls } = preview;
  const form = (name) => view.getByRole("radio", { name }).check();
  const textOf = (selector) => view.locator(selector).allTextContents();
  const press = (key) => page.keyboard.press(key);

  /** Whether the first series' colour is on the canvas where the tooltip's rule stands. */
  const hasLineAtRule = (shift = 0) =>
    view.locator("canvas").evaluate((canvas, shift) => {
      const x = document.querySelector(".rule").offsetLeft + shift;
      const { data } = canvas.getContext("2d").getImageData(x, 0, 1, canvas.height);
      return data.some(
        (blue, at) => at % 4 === 2 && data[at + 1] > 200 && blue - data[at - 2] > 100,
      );
    }, shift);
  /** Gives the texts that `action` has the canvas draw. */
  async function drawnTexts(action) {
    await view.locator("main").evaluate(() => {
      window.drawn = [];
      const { prototype } = CanvasRenderingContext2D;
      window.fillText ??= prototype.fillText;
      prototype.fillText = function (...given) {
        drawn.push(given[0]);
        fillText.apply(this, given);
      };
    });
    await action();
    return view.locator("main").evaluate(() => [...new Set(drawn)]);
  }
  const redraw = (name) => form("Table").then(() => form(name));

  await t.test("a chart gives exact values by pointer and by key, and NULL is a gap", async () => {
    await run(CHART, DAYS);
    assert.ok(await view.getByRole("radio", { name: "Line" }).isChecked());
    await view.locator(".frame").press("Home");
    assert.deepEqual(await textOf(".tooltip > *"), ["Jan 1, 2030", "<i>n 9007199254740993.10"]);
    await press("ArrowRight");
    assert.deepEqual(await textOf(".tooltip > *"), ["Jan 2, 2030", "<i>n NULL"]);

    assert.equal(await hasLineAtRule(), false);
    const { width } = await view.locator(".frame").boundingBox();
    await view.locator(".frame").hover({ position: { x: width * 0.7, y: 100 } });
    await eventually(async () =>
      assert.deepEqual(await textOf(".tooltip b"), ["9007199254740993.09"]),
    );
    assert.equal(await hasLineAtRule(), true);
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
    assert.deepEqual(await textOf(".tooltip > *"), ["Mar 2031", "n 1"]);
    assert.deepEqual((await drawnTexts(() => redraw("Line"))).slice(2, 5), ["Mar", "2031", "Apr"]);
    await form("Table");
    assert.equal((await textOf("td"))[0], "Mar 2031");
    await form("Line");
    await screenshot(page, "chart-months-in-oslo");

    // The clocks go back, so two o'clock comes twice.
    await run(CHART, series("2031-10-26 01:00", "2031-10-26 03:00", "1 hour"));
    await view.locator(".frame").press("End");
    await press("ArrowLeft");
    assert.deepEqual(await textOf(".tooltip > *"), ["Oct 26, 2031, 02:00 UTC+01:00", "n 3"]);
    await screenshot(page, "chart-hours-in-oslo");
    await view.getByRole("radio", { name: "Table" }).check();
    await view.getByRole("button", { name: "at", exact: true }).press("Enter");
    assert.deepEqual(await textOf("td:last-child"), ["1", "2", "3", "4"]);
  });

  await t.test("a line breaks at a month with no rows", async () => {
    const query =
      "SELECT to_char(sold_at, 'YYYYMM')::int AS month, sum(amount) FROM sales GROUP BY 1";
    await run(CHART, { query });
    await view.locator(".frame").press("Home");
    for (const key of ["PageDown", ...Array(5).fill("ArrowRight")]) await press(key);
    assert.deepEqual(await textOf(".tooltip h2"), ["Apr 2031"]);
    assert.deepEqual([await hasLineAtRule(-12), await hasLineAtRule(24)], [true, false]);
    assert.deepEqual(await textOf(".hint"), ["A line breaks at each month with no row."]);
  });

  await t.test("no bar hides another, and all share one scale", async () => {
    const query = "VALUES (date '2031-01-01', 42000, 1800), ('2031-01-01', 21000, 900)";
    await run(CHART, { query, kind: "bar", x: "column1", y: ["column2", "column3"] });
    const dots = [];
    for (const key of ["Home", "End"]) {
      await view.locator(".frame").press(key);
      const places = (all) => all.map((dot) => [dot.offsetLeft, dot.offsetTop]);
      dots.push(...(await view.locator(".marks .swatch").evaluateAll(places)));
    }
    assert.equal(new Set(dots.map(([x]) => x)).size, 4);
    const [[, top], [, refunds], [, half]] = dots;
    assert.ok(Math.abs((refunds - top) / (half - top) - 40_200 / 21_000) < 0.05, String(dots));
  });

  await t.test("money and intervals sort by size, and the bars keep that order", async () => {
    const query = `SELECT name, cost::money, wait::interval FROM (VALUES
      ('a', 1000, '2 days'), ('b', -5, '30 hours'), ('c', 99, '10 days')) v (name, cost, wait)`;
    await run(CHART, { query });
    for (const [name, order] of [
      ["cost", ["b", "c", "a"]],
      ["wait", ["b", "a", "c"]],
    ]) {
      await form("Table");
      await view.getByRole("button", { name, exact: true }).click();
      const labels = (await drawnTexts(() => form("Bar"))).filter((text) => /^[abc]$/.test(text));
      await form("Table");
      assert.deepEqual([await textOf("td:first-child"), labels], [order, order]);
    }
  });

  for (const [width, theme] of [
    [320, "Dark"],
    [390, "Light"],
    [1280, "Light"],
  ]) {
    await t.test(`at ${width} pixels, every label and value can be read`, async () => {
      await choose(theme);
      await resize(width);
      await run(CHART, { query: "SELECT plan, sum(amount) FROM sales GROUP BY 1" });
      const labels = (await drawnTexts(() => redraw("Bar"))).filter((text) => /tier|…/.test(text));
      assert.equal(labels.length, 20);

      for (const [series, count] of [
        ["staff_id", 2],
        ["plan", 20],
      ]) {
        const query = `SELECT date_trunc('month', sold_at) AS month, ${series}, sum(amount) FROM sales GROUP BY 1, 2`;
        await run(CHART, { query });
        assert.equal(new Set(await textOf(".legend button")).size, count);
        for (const share of [0.2, 0.55, 0.95]) {
          const box = await view.locator(".frame").boundingBox();
          await view.locator(".frame").tap({ position: { x: box.width * share, y: 100 } });
          assert.equal(new Set(await textOf(".tooltip span")).size, count);
          assert.deepEqual(await view.locator("main").evaluate(faultsOfGeometry), []);
          if (share === 0.55) await screenshot(page.locator("iframe"), `chart-${width}-${series}`);
        }
      }
      await view.locator(".legend button").first().tap();
      await view.locator(".frame").press("Home");
      assert.equal((await textOf(".tooltip b")).length, 19);
    });
  }

  await t.test("the rows are saved as an export would write them", async () => {
    const save = () => saved(() => view.getByRole("button", { name: "Save CSV" }).dblclick());
    const query = "SELECT * FROM (VALUES ('=1+1', 1.50), ('é, \"b\"', -2)) v (name, total)";
    await run(CHART, { query, title: "../Totals: 2031" });
    const text = `\ufeffname,total\r\n"'=1+1",1.50\r\n"é, ""b""",-2\r\n`;
    assert.deepEqual(await save(), { name: "Totals-2031.csv", text });
    assert.equal(calls.length, 1);

    await run(CHART, { query: "SELECT n, n * 1000.5 AS total FROM big ORDER BY n LIMIT 5000" });
    assert.equal((await save()).text.split("\r\n").length, 5002);
    assert.equal(calls.at(-1).arguments.for_view, "file");
    await page.getByLabel("Let views save files").uncheck();
    await run(CHART, { query });
    assert.equal(await view.getByRole("button", { name: "Save CSV" }).count(), 0);
  });

  await t.test("a result that is loading, cut, empty or no chart says so", async () => {
    await run(CHART, { query: "SELECT n, a FROM big" });
    assert.match((await textOf(".banner"))[0], /only the first 5,000 rows, and there are more/);
    await run(CHART, { query: "SELECT n, a FROM big WHERE false" });
    assert.deepEqual(await textOf(".empty"), ["The query gave no rows."]);

    const held = Promise.withResolvers();
    await page.route("**/rpc", (route) => held.promise.then(() => route.continue()), { times: 1 });
    await page.getByLabel("Query", { exact: true }).fill("SELECT nothing");
    await page.getByRole("button", { name: "Run" }).click();
    await view.getByText("Running the query").waitFor();
    held.resolve();
    assert.match(await view.getByRole("alert").textContent(), /does not exist/);
  });
});
