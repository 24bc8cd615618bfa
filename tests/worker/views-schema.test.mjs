// The schema diagram: its text in Mermaid's own parser, and its view at 150 tables.
import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import pg from "pg";
import { LARGE_SCHEMA_TABLES, largeSchema } from "../../benches/lib/large-schema.mjs";
import { NEEDS_BROWSER, screenshot, startBrowser } from "./harness/browser.mjs";
import { createDatabase, needs, POSTGRES } from "./harness/database.mjs";
import { openPreview } from "./harness/preview.mjs";
import { eventually, startServer } from "./harness/server.mjs";

const WORDS = [
  "end",
  "style",
  "class",
  "to",
  "one",
  "u",
  "PK",
  "fk",
  "pké",
  "uk-1",
  "erDiagram",
  "1",
  "1.5",
];
const PHRASES = [
  "direction LR",
  "accTitle: x",
  "%%{init: {}}%%",
  "a~b~",
  "#35;",
  'style:#a";',
  "```",
  "$$x$$",
];
const SCRIPTS = [
  "注文 明細",
  "😀",
  "a\nb",
  "a\u2028b",
  "\u00a0",
  "ª",
  "ﬂ°°¶ß",
  "__proto__",
  "<b>x</b>",
  " x ",
];
const PUNCTUATION = [..." !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~\t\r"].map((mark) => `${mark}a${mark}`);
const NAMES = [...WORDS, ...PHRASES, ...SCRIPTS, ...PUNCTUATION];

/** Each name is a table, its key, a column of the next table, and a type. */
function oddSchema() {
  const tables = NAMES.map(pg.escapeIdentifier).map((name, place, all) => {
    const parent = all[place - 1];
    return `CREATE DOMAIN types.${name} AS int;
      CREATE TABLE odd.${name} (${name} types.${name} PRIMARY KEY
        ${parent ? `, ${parent} int UNIQUE REFERENCES odd.${parent}` : ""});`;
  });
  return `CREATE SCHEMA odd; CREATE SCHEMA types; ${tables.join("")}`;
}

test("the schema diagram", { skip: NEEDS_BROWSER.skip || needs(POSTGRES).skip }, async (t) => {
  const database = await createDatabase(t, POSTGRES, { setup: oddSchema() + largeSchema() });
  const server = await startServer(t, database.url);
  const browser = await startBrowser(t);

  await t.test("is valid Mermaid for any name, and loses none", async () => {
    const page = await browser.newPage();
    await page.addScriptTag({
      path: fileURLToPath(import.meta.resolve("@mermaid-js/tiny/dist/mermaid.tiny.js")),
    });
    async function parsed(input) {
      const { text } = await server.call("show_schema", input);
      return page.evaluate(
        async (source) => {
          await mermaid.parse(source);
          const { db } = await mermaid.mermaidAPI.getDiagramFromText(source);
          // This is how Mermaid holds a character's code until it draws.
          const plain = (text) =>
            text.replace(/ﬂ°°(\d+)¶ß/g, (_, code) => String.fromCodePoint(code));
          const columnsOf = ({ attributes }) =>
            attributes.map(({ name, comment }) => plain(comment || name));
          return {
            tables: [...db.getEntities()].map(([name, entity]) => [plain(name), columnsOf(entity)]),
            labels: db.getRelationships().map(({ roleA }) => plain(roleA)),
          };
        },
        text.match(/^```mermaid\n(.*)\n```$/ms)[1],
      );
    }
    const odd = await parsed({ schema: "odd" });
    const expected = NAMES.map((name, place) => [name, place ? [name, NAMES[place - 1]] : [name]]);
    assert.deepEqual(new Map(odd.tables), new Map(expected));
    assert.deepEqual(odd.labels.sort(), NAMES.slice(0, -1).sort());
    assert.ok((await parsed({})).tables.some(([name]) => name === "public.tenant"));
  });

  const { page, view, run } = await openPreview(t, browser, server);
  const table = (name) => view.getByRole("button", { name: `${name}, table`, exact: true });
  const count = (selector) => view.locator(selector).count();
  const camera = () =>
    view.locator(".canvas > g").evaluate((scene) => {
      const { a: scale, e: x } = scene.transform.baseVal.consolidate().matrix;
      return { scale, x };
    });

  await t.test("draws every table and key at each level, and no box covers another", async () => {
    await run("Show the schema", { schema: "public" });
    const [{ keys, columns }] = await database.sql(`
      SELECT (SELECT count(*)::int FROM pg_constraint WHERE contype = 'f' AND connamespace = 'public'::regnamespace) AS keys,
             (SELECT count(*)::int FROM information_schema.columns WHERE table_schema = 'public') AS columns`);
    const drawn = [];
    for (const name of ["All columns", "Keys", "Names"]) {
      await view.getByRole("radio", { name }).check();
      const boxes = await view
        .locator(".table .frame")
        .evaluateAll((all) => all.map((box) => box.getBoundingClientRect().toJSON()));
      const meet = (a, b) =>
        a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
      assert.equal(boxes.length, LARGE_SCHEMA_TABLES);
      assert.ok(!boxes.some((a) => boxes.some((b) => meet(a, b))), name);
      assert.equal(await count(".relation:not(.inferred)"), keys);
      drawn.push(await count(".table .name"));
    }
    assert.deepEqual(drawn, [columns, LARGE_SCHEMA_TABLES + (await count(".relation")), 0]);
    const dashes = (selector) =>
      view
        .locator(`${selector} .course`)
        .first()
        .evaluate((line) => getComputedStyle(line).strokeDasharray);
    assert.notEqual(await dashes(".inferred"), await dashes(".relation:not(.inferred)"));
    await screenshot(page, "view-large-schema");
  });

  await t.test("finds a table, and highlights or isolates its relations", async () => {
    await view.locator(".canvas").press("/");
    await page.keyboard.type("Invoice");
    await page.keyboard.press("Enter");
    assert.equal(await table("invoice").getAttribute("aria-pressed"), "true");
    assert.ok((await camera()).scale > 0.59);
    const { tables, relations } = await server.json("show_schema", { tables: ["invoice"] });
    assert.equal(await count(".table:not(.dim)"), tables.length);
    assert.equal(
      await count(".relation.lit"),
      relations.filter((key) => key.child * key.parent === 0).length,
    );

    await view.getByRole("button", { name: "Show only its neighbours" }).press("Enter");
    assert.equal(await count(".table"), tables.length);
    await page.keyboard.press("ArrowRight");
    await page.keyboard.press("Enter");
    assert.notEqual(await view.locator("aside h2").textContent(), "invoice");
    for (let step = 0; step < 3; step++) await page.keyboard.press("Escape");
    assert.deepEqual(
      [await count(".table"), await count("aside:visible")],
      [LARGE_SCHEMA_TABLES, 0],
    );
  });

  await t.test("pans and zooms by key and by pointer", async () => {
    const canvas = view.locator(".canvas");
    await canvas.press("0");
    const whole = await camera();
    await canvas.press("+");
    const near = await camera();
    assert.ok(near.scale > whole.scale);
    await canvas.press("ArrowLeft");
    assert.equal(Math.round((await camera()).x - near.x), 60);

    const { x, y } = await canvas.boundingBox();
    await page.mouse.move(x + 300, y + 200);
    await page.mouse.down();
    await page.mouse.move(x + 240, y + 200);
    await page.mouse.up();
    await eventually(async () => assert.ok(Math.abs((await camera()).x - near.x) < 1));
    await page.keyboard.down("Control");
    await page.mouse.wheel(0, -100);
    await eventually(async () => assert.ok((await camera()).scale > near.scale));
  });
});
