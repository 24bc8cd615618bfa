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

  await t.test("each is one small page, whose address holds a hash", async () => {
    const { tools } = await server.rpc("tools/list");
    const uris = tools.flatMap((tool) => tool._meta?.ui?.resourceUri ?? []);
    assert.equal(uris.length, 4);
    for (const uri of uris) {
      assert.match(uri, /^ui:\/\/.+-[0-9a-f]{8}\.html$/);
      const [{ text }] = (await server.rpc("resources/read", { uri })).contents;
      assert.ok(text.includes("ui/initialize") && Buffer.byteLength(text) < 300_000, uri);
    }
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
        calls.map((call) => call.arguments.for_view),
        [undefined, "data"],
      );
    }
    await run(SCHEMA, { response_format: "json" });
    await view.locator(".table").first().waitFor();
    assert.equal(calls.length, 1);

    await run(PLAN, { query: SLOW, Analyze: "true" });
    assert.match(await view.locator(".text pre").textContent(), /Ran in/);
    assert.equal(calls.length, 1);
    await view.getByRole("button", { name: "Run it again" }).click();
    await view.getByText("Measured plan").waitFor();
  });

  await t.test("the preview shows the latest call alone, and says what went wrong", async () => {
    await page.getByLabel("Drop _meta").uncheck();
    await run(CHART, DAYS);
    const runButton = page.getByRole("button", { name: "Run" });
    const [asked, held] = [Promise.withResolvers(), Promise.withResolvers()];
    const hold = (route) => {
      asked.resolve();
      return held.promise.then(() => route.continue());
    };
    await page.route("**/rpc", hold, { times: 1 });
    await runButton.click();
    await asked.promise;
    await page.getByLabel("Query", { exact: true }).fill("SELECT 'later' AS which");
    await runButton.click();
    await view.getByText("later").waitFor();
    held.resolve();
    await (await page.waitForResponse("**/rpc")).finished();

    for (const focused of [view.getByRole("button", { name: "Full screen" }), runButton]) {
      await view.getByRole("button", { name: "Full screen" }).click();
      await page.locator(".fullscreen").waitFor();
      await focused.press("Escape");
      await page.locator(".fullscreen").waitFor({ state: "detached" });
    }
    assert.match(await page.locator("details pre").textContent(), /later/);

    await page.route(/\/view\?/, (route) => route.abort(), { times: 1 });
    await runButton.click();
    await page.getByText("The view could not be loaded").waitFor();
    await page.getByLabel("Arguments").fill("[]");
    await runButton.click();
    await page.getByText("must be a JSON object").waitFor();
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
