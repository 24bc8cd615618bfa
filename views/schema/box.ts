// One table's box: its size, and its drawing.
import { svg } from "../shared/dom.ts";
import type { Column, Detail, Table } from "./model.ts";

export interface Box {
  table: Table;
  /** A name that stands alone is larger, to be read from afar. */
  heading: "title" | "label";
  columns: Column[];
  /** How many columns the result left out. */
  more: number;
  /** `x` and `y` give the top left corner. */
  x: number;
  y: number;
  w: number;
  h: number;
}

const HEAD = 30;
const ROW = 20;
const PADDING = 10;
const MARK = 22;
const GAP = 14;
const WIDEST = { label: 300, title: 250, name: 170, type: 110 };
const FONTS = { label: "600 16px", title: "600 13px", name: "12px", type: "11px" };

const ruler = document.createElement("canvas").getContext("2d");
let family = "";

export function boxesOf(tables: Table[], detail: Detail): Box[] {
  family = getComputedStyle(document.body).fontFamily;
  return tables.map((table) => {
    const columns = table.columns.filter(
      ({ isKey }) => detail === "all" || (detail === "keys" && isKey),
    );
    const heading = detail === "names" ? "label" : "title";
    const more = detail === "all" ? (table.more_columns ?? 0) : 0;
    const widths = columns.map(
      ({ name, type }) => MARK + fitted(name, "name").width + GAP + fitted(type, "type").width,
    );
    const w =
      Math.ceil(Math.max(more ? 110 : 50, fitted(table.label, heading).width, ...widths)) +
      2 * PADDING;
    const rows = columns.length + Math.sign(more);
    return {
      table,
      heading,
      columns,
      more,
      x: 0,
      y: 0,
      w,
      h: HEAD + rows * ROW + Math.sign(rows) * 6,
    };
  });
}

/** Gives the height at which a line meets the box: at that column, or else at the title. */
export function heightOf(box: Box, column: string | undefined): number {
  const row = box.columns.findIndex(({ name }) => name === column);
  return box.y + (row < 0 ? HEAD / 2 : middleOf(row));
}

export function drawBox({ table, heading, columns, more, x, y, w, h }: Box): SVGGElement {
  const text = (
    role: keyof typeof FONTS,
    left: number,
    middle: number,
    content: string,
  ): SVGTextElement =>
    svg("text", { class: role, x: left, y: middle + 4 }, fitted(content, role).text);
  const rows = columns.flatMap(({ name, type, marks: [mark] }, row) => [
    mark && svg("text", { class: `mark ${mark}`, x: PADDING, y: middleOf(row) + 3.5 }, mark),
    text("name", PADDING + MARK, middleOf(row), name),
    text("type", w - PADDING, middleOf(row), type),
  ]);
  const kind = table.isView ? "view" : "";
  const head = `M0 ${HEAD}V7a7 7 0 0 1 7-7H${w - 7}a7 7 0 0 1 7 7V${HEAD}z`;
  return svg(
    "g",
    {
      class: `table ${kind} ${table.named ? "named" : ""}`,
      transform: `translate(${x} ${y})`,
      role: "button",
      tabindex: -1,
      "aria-label": `${table.label}, ${table.kind}`,
    },
    svg("title", {}, `${table.schema}.${table.name}`),
    svg("rect", { class: h > HEAD ? "body" : "head", width: w, height: h, rx: 7 }),
    h > HEAD && svg("path", { class: "head", d: head }),
    svg("rect", { class: "frame", width: w, height: h, rx: 7 }),
    text(heading, PADDING, HEAD / 2 + 1, table.label),
    ...rows,
    more > 0 && text("type", w - PADDING, middleOf(columns.length), `and ${more} more`),
  );
}

function middleOf(row: number): number {
  return HEAD + 3 + (row + 0.5) * ROW;
}

/** Cuts a text that is too wide, and adds an ellipsis. The side panel shows it whole. */
function fitted(whole: string, role: keyof typeof FONTS): { text: string; width: number } {
  if (ruler) ruler.font = `${FONTS[role]} ${family}`;
  const characters = [...whole];
  for (let text = whole; ; text = `${characters.join("")}…`) {
    const width = ruler?.measureText(text).width ?? text.length * 7;
    if (width <= WIDEST[role] || !characters.pop()) return { text, width };
  }
}
