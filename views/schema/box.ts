// One table's box: its size, and its drawing.
import { svg } from "../shared/dom.ts";
import { shortened, widthOf } from "../shared/shorten.ts";
import { type Column, type Detail, type Table, undrawnRelations } from "./model.ts";

export interface Box {
  table: Table;
  /** A name that stands alone is larger, to be read from afar. */
  heading: "title" | "label";
  /** The table's label as it is drawn. Long ones are cut, and the side panel shows them whole. */
  label: string;
  columns: (Column & { cutName: string; cutType: string })[];
  /** How many columns the result left out. */
  more: number;
  /** The room for the marks of keys, before the columns' names. */
  indent: number;
  /** `x` and `y` give the top left corner. */
  x: number;
  y: number;
  w: number;
  h: number;
}

type Role = keyof typeof FONTS;

const HEAD = 30;
const ROW = 20;
const PADDING = 10;
const MARK = 17;
const GAP = 14;
const WIDEST = { label: 300, title: 250, name: 170, type: 110 };
const FONTS = { label: "600 16px", title: "600 13px", name: "12px", type: "11px" };

/** Cuts the labels of `all` the tables, so that no two of any layout read the same. */
export function cutLabels(all: Table[]): void {
  const labels = all.map(({ label }) => label);
  const [large, small] = [cut(labels, "label"), cut(labels, "title")];
  for (const table of all) {
    table.cutLabel = { label: large(table.label), title: small(table.label) };
  }
}

export function boxesOf(tables: Table[], detail: Detail): Box[] {
  const heading = detail === "names" ? "label" : "title";
  return tables.map((table) => {
    const shown = table.columns.filter(
      ({ isKey }) => detail === "all" || (detail === "keys" && isKey),
    );
    const [names, types] = [shown.map(({ name }) => name), shown.map(({ type }) => type)];
    const [nameOf, typeOf] = [cut(names, "name"), cut(types, "type")];
    const columns = shown.map((one) => ({
      ...one,
      cutName: nameOf(one.name),
      cutType: typeOf(one.type),
    }));
    const label = table.cutLabel?.[heading] ?? table.label;
    const more = detail === "all" ? (table.more_columns ?? 0) : 0;
    const indent = 5 + MARK * Math.max(1, ...columns.map(({ marks }) => marks.length));
    const widths = columns.map(
      ({ cutName, cutType }) =>
        indent + pixelsIn(cutName, "name") + GAP + pixelsIn(cutType, "type"),
    );
    const sign = signOf(table);
    const head = pixelsIn(label, heading) + (sign ? GAP + pixelsIn(sign, "type") : 0);
    const w = Math.ceil(Math.max(more ? 110 : 50, head, ...widths)) + 2 * PADDING;
    const rows = columns.length + Math.sign(more);
    const h = HEAD + rows * ROW + Math.sign(rows) * 6;
    return { table, heading, label, columns, more, indent, x: 0, y: 0, w, h };
  });
}

/** Gives the height at which a line meets the box: at that column, or else at the title. */
export function heightOf(box: Box, column: string | undefined): number {
  const row = box.columns.findIndex(({ name }) => name === column);
  return box.y + (row < 0 ? HEAD / 2 : middleOf(row));
}

export function drawBox(box: Box): SVGGElement {
  const { table, heading, label, columns, more, indent, x, y, w, h } = box;
  const text = (style: string, left: number, middle: number, content: string): SVGTextElement =>
    svg("text", { class: style, x: left, y: middle + 4 }, content);
  const rows = columns.flatMap(({ cutName, cutType, marks }, row) => [
    ...marks.map((mark, n) => text(`mark ${mark}`, PADDING + n * MARK, middleOf(row) - 0.5, mark)),
    text("name", PADDING + indent, middleOf(row), cutName),
    text("type", w - PADDING, middleOf(row), cutType),
  ]);
  const kind = table.isView ? "view" : "";
  const head = `M0 ${HEAD}V7a7 7 0 0 1 7-7H${w - 7}a7 7 0 0 1 7 7V${HEAD}z`;
  const undrawn = undrawnRelations(table);
  const remark = undrawn > 0 ? `\nRelations that are not drawn: ${undrawn}` : "";
  return svg(
    "g",
    {
      class: `table ${kind} ${table.named ? "named" : ""}`,
      transform: `translate(${x} ${y})`,
      role: "button",
      tabindex: -1,
      "aria-label": `${table.label}, ${table.kind}`,
    },
    svg("title", {}, `${table.schema}.${table.name}${remark}`),
    svg("rect", { class: h > HEAD ? "body" : "head", width: w, height: h, rx: 7 }),
    h > HEAD && svg("path", { class: "head", d: head }),
    svg("rect", { class: "frame", width: w, height: h, rx: 7 }),
    text(heading, PADDING, HEAD / 2 + 1, label),
    undrawn > 0 && text("type undrawn", w - PADDING, HEAD / 2, signOf(table)),
    ...rows,
    more > 0 && text("type", w - PADDING, middleOf(columns.length), `and ${more} more`),
  );
}

function signOf(table: Table): string {
  return undrawnRelations(table) > 0 ? `+${undrawnRelations(table)}` : "";
}

function middleOf(row: number): number {
  return HEAD + 3 + (row + 0.5) * ROW;
}

let family: string | undefined;

function pixelsIn(text: string, role: Role): number {
  family ??= getComputedStyle(document.body).fontFamily;
  return widthOf(text, `${FONTS[role]} ${family}`);
}

function cut(texts: string[], role: Role): (text: string) => string {
  const all = shortened(texts, (text) => pixelsIn(text, role) <= WIDEST[role]);
  return (text) => all.get(text) ?? text;
}
