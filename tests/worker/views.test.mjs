// The views of the built Worker, in Chromium, through the preview page and the official bridge.
import assert from "node:assert/strict";
import { request } from "node:http";
import { test } from "node:test";
import { NEEDS_BROWSER, screenshot, startBrowser } from "./harness/browser.mjs";
import { createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { openPreview } from "./harness/preview.mjs";
import { eventually, startServer, toolName } from "./harness/server.mjs";

const [CHART, PLAN, SCHEMA] = ["Chart a query", "Explain a query", "Show the schema"];
const MARKUP = "<img src=x onerror=alert(1)></script>";
const SETUP = `
  CREATE TABLE "${MARKUP}" ("<b>day" date PRIMARY KEY, "<i>n" numeric);
  INSERT INTO "${MARKUP}" VALUES ('2030-01-01', 9007199254740993.10), ('2030-01-02', NULL),
    ('2030-01-03', 9007199254740993.09), ('2030-01-04', 80);
  CREATE TABLE big WITH (autovacuum_enabled = off) AS SELECT n, n % 100 AS a, n % 100 AS b FROM generate_series(1, 60000) n;
  ANALYZE big`;
const DAYS = { query: `TABLE "${MARKUP}"`, title: MARKUP };
const SLOW = `SELECT n FROM big, "${MARKUP}" WHERE a = 1 AND b = 1 ORDER BY 1`;

test("views", { skip: NEEDS_BROWSER.skip || needs(POSTGRES).skip }, async (t) => {
  const database = await createDatabase(t, POSTGRES, { setup: SETUP });
  const server = await startServer(t, database.url, { vars: { ALLOW_WRITES: "true" } });
  const preview = await openPreview(t, await startBrowser(t), server);
  const { page, view, calls, choose, run } = preview;
  const textOf = (selector) => view.locator(selector).allTextContents();
  const press = (key) => page.keyboard.press(key);

  await t.test("each is one small page, whose address holds a hash", async () => {
    const { tools } = await server.rpc("tools/list");
    const uris = tools.flatMap((tool) => tool._meta?.ui?.resourceUri ?? []);
    assert.equal(uris.length, 3);
    for (const uri of uris) {
      assert.match(uri, /^ui:\/\/.+-[0-9a-f]{8}\.html$/);
      const [{ text }] = (await server.rpc("resources/read", { uri })).contents;
      assert.ok(text.includes("ui/initialize") && Buffer.byteLength(text) < 300_000, uri);
    }
  });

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

  await t.test("each keeps markup as text, and follows the host's theme and size", async () => {
    const inputs = { [SCHEMA]: {}, [CHART]: DAYS, [PLAN]: { query: SLOW, analyze: true } };
    const measure = () =>
      view.locator("main").evaluate((main) => ({
        width: innerWidth,
        isDark: parseInt(getComputedStyle(document.body).backgroundColor.slice(4), 10) < 100,
        fits: main.scrollWidth <= innerWidth && Math.abs(main.offsetHeight - innerHeight) <= 1,
      }));
    const becomes = (width, isDark) =>
      eventually(async () => assert.deepEqual(await measure(), { width, isDark, fits: true }));
    for (const [title, input] of Object.entries(inputs)) {
      await run(title, input);
      assert.ok((await textOf("main"))[0].includes(MARKUP), title);
      assert.equal(await view.locator("img").count(), 0);
      for (const label of ["Phone", "Dark"]) await choose(label);
      await becomes(320, true);
      await screenshot(page, `view-${title.split(" ")[0].toLowerCase()}`);
      for (const label of ["Chat", "Light"]) await choose(label);
      for (const width of [1280, 760]) {
        await view.getByRole("button", { name: "Full screen" }).press("Enter");
        await becomes(width, false);
      }
    }
  });

  await t.test("without _meta a view asks again, but not for an analyze run", async () => {
    await page.getByLabel("Drop _meta").check();
    for (const [title, input, drawn] of [
      [SCHEMA, {}, ".table"],
      [CHART, DAYS, "canvas"],
      [PLAN, { query: SLOW }, ".weight"],
    ]) {
      await run(title, input);
      await view.locator(drawn).first().waitFor();
      assert.deepEqual(
        calls.map((call) => call.arguments.response_format),
        [undefined, "json"],
      );
    }
    await run(CHART, { ...DAYS, response_format: "json" });
    await view.locator("canvas").waitFor();
    assert.equal(calls.length, 1);

    await run(PLAN, { query: SLOW, Analyze: "true" });
    assert.match(await view.locator(".text pre").textContent(), /Ran in/);
    assert.equal(calls.length, 1);
    await view.getByRole("button", { name: "Run it again" }).click();
    await view.getByText("Measured plan").waitFor();
  });

  await t.test(
    "the preview serves its own page alone, and only the tools with a view",
    async () => {
      const { origin, hash, port } = new URL(preview.url);
      const statusOf = (changes, name = "chart_query", query = DAYS.query) =>
        new Promise((resolve, reject) => {
          const headers = { Origin: origin, "Preview-Key": hash.slice(1), ...changes };
          request(`${origin}/rpc`, { method: "POST", headers }, (reply) =>
            resolve(reply.resume().statusCode),
          )
            .on("error", reject)
            .end(
              JSON.stringify({
                method: "tools/call",
                params: { name: toolName(name), arguments: { query } },
              }),
            );
        });
      assert.equal(await statusOf({}), 200);
      for (const changes of [
        { "Preview-Key": "" },
        { Origin: "null" },
        { Origin: "https://example.com" },
        { Origin: `http://example.com:${port}`, Host: `example.com:${port}` },
      ]) {
        assert.equal(await statusOf(changes), 403, JSON.stringify(changes));
      }
      assert.equal(await statusOf({}, "execute_sql", "DROP TABLE big"), 403);
      assert.deepEqual(await database.sql("SELECT count(*)::int FROM big"), [{ count: 60000 }]);
      assert.ok(!(await page.content()).includes(server.token));
    },
  );
});
