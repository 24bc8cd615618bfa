// The chart that each of an analyst's queries gets by default. With ALL_SCREENSHOTS set, each is
// photographed in both zones.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { NEEDS_BROWSER, screenshot, startBrowser } from "./harness/browser.mjs";
import { createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { openPreview } from "./harness/preview.mjs";
import { startServer } from "./harness/server.mjs";

const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");
const SETUP = ["../../sql/demo/shop.sql", "../../sql/demo/tracking.sql", "analysts/rows.sql"];
const CASES = [...read("analysts/queries.sql").matchAll(/^-- (.+): (.+)\n(SELECT .+);$/gm)];

function written({ kind, x_columns, x_period, y, series_columns }) {
  const x = [kind, x_columns.join(", "), x_period && `(${x_period})`].filter(Boolean).join(" ");
  return [x, y.join(", "), series_columns.join(", ")].filter(Boolean).join(" / ");
}

for (const [zone, width, theme] of [
  ["Asia/Tokyo", 760, "Light"],
  ["America/New_York", 390, "Dark"],
]) {
  test(`charts in ${zone}`, { skip: NEEDS_BROWSER.skip || needs(POSTGRES).skip }, async (t) => {
    const database = await createDatabase(t, POSTGRES, { setup: SETUP.map(read).join(";") });
    const server = await startServer(t, database.url, { vars: { TIME_ZONE: zone } });
    const browser = await startBrowser(t);
    const preview = await openPreview(t, browser, server, { timezoneId: "Pacific/Honolulu" });
    await preview.choose(theme);
    await preview.resize(width);
    assert.equal(CASES.length, 50);

    for (const [, name, expected, query] of CASES) {
      await t.test(name, async () => {
        const { chart, notes = [] } = await server.json("chart_query", { query });
        await preview.run("Chart a query", { query, title: name });
        if (process.env.ALL_SCREENSHOTS) {
          const file = `default-${width}-${name.replaceAll(" ", "-")}`;
          await screenshot(preview.page.locator("iframe"), file);
        }
        assert.equal(written(chart), expected);
        const drawn = { table: "table", number: ".figures" }[chart.kind] ?? "canvas";
        assert.ok(await preview.view.locator(drawn).isVisible());
        if (chart.kind === "table") assert.match(notes.join(), /GROUP BY|pass series/);
      });
    }
  });
}
