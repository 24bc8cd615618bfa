// Whatever the diagram draws can be told apart, and whatever is partial says so.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { NEEDS_BROWSER, screenshot, startBrowser } from "./harness/browser.mjs";
import { createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { openPreview } from "./harness/preview.mjs";
import { eventually, startServer } from "./harness/server.mjs";

const SCHEMA = "Show the schema";
const LONG = "customer_relationship_management_reporting";
const HISTORY = "subscription_renewal_notification_delivery_history";
const each = (count, write) => Array.from({ length: count }, (_, n) => write(n)).join(";");
const SETUP = `
  ${readFileSync(new URL("../../sql/demo/shop.sql", import.meta.url), "utf8")};
  CREATE SCHEMA bank; CREATE SCHEMA hub; CREATE SCHEMA wide; CREATE SCHEMA ${LONG};
  CREATE TABLE bank.accounts (tenant_id int, id int, PRIMARY KEY (tenant_id, id));
  CREATE TABLE bank.transfers (tenant_id int, id int, from_account int, to_account int, PRIMARY KEY (tenant_id, id),
    FOREIGN KEY (tenant_id, from_account) REFERENCES bank.accounts, FOREIGN KEY (tenant_id, to_account) REFERENCES bank.accounts);
  ${["leads", "deals", `${HISTORY}_2023`, `${HISTORY}_2024`].map((name) => `CREATE TABLE ${LONG}.${name} (k int)`).join(";")};
  CREATE TABLE hub.users (id int PRIMARY KEY);
  CREATE TABLE hub.invoices (${Array.from({ length: 40 }, (_, n) => `c${n} int`)}, status text);
  ${each(20, (n) => `CREATE TABLE hub.activity_${n} (id int PRIMARY KEY, owner int REFERENCES hub.users)`)};
  ${each(20, (n) => `CREATE TABLE hub.detail_${n} (owner int REFERENCES hub.activity_${n})`)};
  ${each(172, (n) => `CREATE TABLE wide.some_table_${n} (key int PRIMARY KEY, ${Array.from({ length: 9 }, (_, c) => `column_number_${c} text`)})`)}`;

test("the diagram", { skip: NEEDS_BROWSER.skip || needs(POSTGRES).skip }, async (t) => {
  const database = await createDatabase(t, POSTGRES, { setup: SETUP });
  const server = await startServer(t, database.url);
  const browser = await startBrowser(t);
  const preview = await openPreview(t, browser, server, { hasTouch: true });
  const { page, view, run, choose, resize, saved } = preview;
  const textOf = (selector) => view.locator(selector).allTextContents();
  const table = (name) => view.getByRole("button", { name: `${name}, table`, exact: true });
  const find = (text) => view.getByRole("searchbox").fill(text);
  const photograph = (name) => screenshot(page.locator("iframe"), `diagram-${name}`);
  const boxesOf = (selector) =>
    view
      .locator(selector)
      .evaluateAll((all) => all.map((one) => one.getBoundingClientRect().toJSON()));
  /** Whether the middle of each element is what a finger there would touch. */
  const areInView = (selector) =>
    view.locator(selector).evaluateAll((all) =>
      all.map((one) => {
        const { x, y, width, height } = one.getBoundingClientRect();
        return one.contains(document.elementFromPoint(x + width / 2, y + height / 2));
      }),
    );
  // The host gives the frame its new height a moment after the view has changed.
  const comesIntoView = (selector) =>
    eventually(async () => assert.deepEqual(await areInView(selector), [true]));

  await t.test(
    "a neighbour says that it has more relations, and search what it skipped",
    async () => {
      await run(SCHEMA, { tables: ["payments"] });
      const [{ count }] = await database.sql(
        "SELECT count(*)::int FROM pg_constraint WHERE confrelid = 'orders'::regclass",
      );
      await table("orders").click();
      assert.ok(
        (await textOf("aside .partial")).includes(`and ${count - 1} more, not in this diagram`),
      );
      assert.match(await page.locator("details pre").textContent(), /not drawn: \d+ of `orders`/);
      await photograph("partial");
      await find("coupons");
      assert.match((await textOf(".summary"))[0], /^None found\. Not searched: tables outside/);
    },
  );

  await t.test("two keys between the same tables are two lines", async () => {
    await run(SCHEMA, { schema: "bank" });
    const ends = () =>
      view
        .locator(".course")
        .evaluateAll((lines) =>
          lines.map(
            (line) =>
              line.getPointAtLength(line.getTotalLength()).matrixTransform(line.getScreenCTM()).y,
          ),
        );
    const rows = await boxesOf(".name:text-matches('_account')");
    const isAt = (y, { top, bottom }) => top < y && y < bottom;
    assert.deepEqual(
      (await ends()).map((y, place) => isAt(y, rows[place])),
      [true, true],
    );
    assert.deepEqual((await table("transfers").locator(".mark").allTextContents()).slice(0, 2), [
      "PK",
      "FK",
    ]);
    await table("transfers").click();
    assert.ok((await textOf("aside li")).includes("accountstenant_id, to_account → tenant_id, id"));
    await photograph("two-keys");
    await view.getByRole("radio", { name: "Names" }).check();
    const [one, other] = await ends();
    assert.ok(Math.abs(one - other) > 8);
  });

  await t.test("no label is cut to equal another", async () => {
    await run(SCHEMA, {
      tables: ["leads", "deals", `${HISTORY}_2023`, `${HISTORY}_2024`, "coupons"].map((name, n) =>
        n < 4 ? `${LONG}.${name}` : name,
      ),
    });
    for (const name of ["Names", "Keys"]) {
      await view.getByRole("radio", { name }).check();
      const labels = await textOf(".table .label, .table .title");
      for (const end of [/leads$/, /deals$/, /2023$/, /2024$/])
        assert.ok(
          labels.some((label) => end.test(label)),
          String(labels),
        );
    }
    await photograph("long-names");
  });

  await t.test("neighbours are all in view, until the whole comes back as it was", async () => {
    await run(SCHEMA, { schema: "hub" });
    await table("users").dblclick();
    assert.equal(await table("users").getAttribute("aria-pressed"), "true");
    const before = await boxesOf(".table .frame");
    await view.getByRole("button", { name: "Show only its neighbours" }).click();
    assert.deepEqual(await areInView(".table"), Array(21).fill(true));
    assert.ok((await boxesOf(".table .frame"))[0].height >= 0.6 * 30);
    await photograph("neighbours");
    await view.getByRole("button", { name: "Close" }).click();
    assert.deepEqual(await areInView(".table"), Array(21).fill(true));
    await view.getByRole("button", { name: "Show all tables" }).click();
    assert.deepEqual(await boxesOf(".table .frame"), before);
  });

  for (const width of [1280, 390, 320]) {
    await t.test(`at ${width} pixels, a column that was found is shown`, async () => {
      await resize(width);
      await run(SCHEMA, { schema: "hub" });
      for (const text of ["invoices.status", ' Hub."Invoices".STATUS', "status"]) {
        await find(text);
        assert.deepEqual(
          [await textOf(".tables b"), await textOf(".hits")],
          [["invoices"], ["status"]],
        );
      }
      await page.keyboard.press("Enter");
      await comesIntoView(".details mark");
      await photograph(`found-${width}`);
    });
  }

  await t.test("a phone gets a list that leads to a table and its neighbours", async () => {
    await choose("Dark");
    await run(SCHEMA, { schema: "public" });
    const { tables } = await server.json("show_schema", { schema: "public" });
    assert.equal((await textOf(".tables b")).length, tables.length);
    assert.equal(await view.locator(".directory .more[data-shown]").count(), 1);
    await photograph("phone-list");
    await view.getByRole("button", { name: /^warehouses/ }).tap();
    await view.getByRole("button", { name: "shipments" }).tap();
    assert.deepEqual(await textOf("h2"), ["shipments"]);
    await photograph("phone-table");
    await view.getByRole("button", { name: "Back" }).tap();
    assert.deepEqual(await textOf("h2"), ["warehouses"]);
    await page.keyboard.press("Escape");
    await comesIntoView(".tables :focus");
    await choose("Light");
    await resize(760);
  });

  await t.test("is saved as SVG that stands alone", async () => {
    await run(SCHEMA, { tables: ["orders"] });
    const labels = await textOf(".table .title, .table .label");
    const { name, text } = await saved(() =>
      view.getByRole("button", { name: "Save SVG" }).click(),
    );
    assert.equal(name, "Schema-public.svg");
    assert.doesNotMatch(text, /var\(|color\(|<script|class=/);
    const viewer = await browser.newPage();
    await viewer.goto(`data:image/svg+xml;base64,${Buffer.from(text).toString("base64")}`);
    const texts = await viewer.locator("text").allTextContents();
    assert.ok(labels.length > 3 && labels.every((label) => texts.includes(label)));
    assert.match(texts.join(), /more relations lead outside/);
    await screenshot(viewer.locator("svg"), "diagram-file");
  });

  await t.test("without _meta it still has every table", async () => {
    await page.getByLabel("Drop _meta").check();
    await run(SCHEMA, { schema: "wide", response_format: "json" });
    await view.locator(".table").first().waitFor();
    assert.equal(await view.locator(".table").count(), 172);
  });
});
