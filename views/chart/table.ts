// The rows, sorted by any column, a page at a time.
import { button, html, iconButton, setChildren } from "../shared/dom.ts";
import { type Data, holdsNumbers, type Row, shown } from "./model.ts";
import { timeOf } from "./times.ts";

const PAGE = 100;
const collator = new Intl.Collator(undefined, { numeric: true });

export function tableOf(data: Data, rows: Row[]): HTMLElement {
  let sorted = rows;
  let start = 0;
  const body = html("tbody");
  const range = html("span", { class: "muted", role: "status" });
  const back = iconButton("Previous rows", "M10 3L5 8l5 5", () => showFrom(start - PAGE));
  const next = iconButton("Next rows", "M6 3l5 5-5 5", () => showFrom(start + PAGE));
  const alignment = (column: number): string => (holdsNumbers(data, column) ? "number" : "");
  const heads = data.columns.map((name, column) =>
    html(
      "th",
      { class: alignment(column), scope: "col" },
      button(name, () => sortBy(column), { title: data.column_types[column] }),
    ),
  );
  const scroller = html(
    "div",
    { class: "scroller", tabindex: 0 },
    html("table", {}, html("thead", {}, html("tr", {}, ...heads)), body),
  );

  function sortBy(column: number): void {
    const sign = heads[column]?.ariaSort === "ascending" ? -1 : 1;
    for (const [place, head] of heads.entries()) {
      head.ariaSort = place !== column ? null : sign > 0 ? "ascending" : "descending";
    }
    const compare = comparisonFor(data, column);
    sorted = rows.toSorted(({ [column]: one }, { [column]: other }) =>
      one == null || other == null
        ? Number(one == null) - Number(other == null)
        : sign * compare(one, other),
    );
    showFrom(0);
  }

  function showFrom(first: number): void {
    start = first;
    const page = sorted.slice(start, start + PAGE);
    const cell = (value: string | null, column: number): HTMLElement =>
      html("td", { class: `${alignment(column)} ${value === null ? "null" : ""}` }, shown(value));
    setChildren(body, ...page.map((row) => html("tr", {}, ...row.map(cell))));
    range.textContent = `${start + 1} to ${start + page.length} of ${rows.length}`;
    back.disabled = start === 0;
    next.disabled = start + PAGE >= rows.length;
    scroller.scrollTop = 0;
  }

  showFrom(0);
  return html(
    "div",
    { class: "rows" },
    scroller,
    rows.length > PAGE && html("div", { class: "pages" }, range, back, next),
  );
}

function comparisonFor(data: Data, column: number): (one: string, other: string) => number {
  if (holdsNumbers(data, column)) return compareNumbers;
  return /^(time|date)/.test(data.column_types[column] ?? "") ? compareTimes : collator.compare;
}

/** Compares instants by when they happened, since an hour comes twice when the clocks go back. */
function compareTimes(one: string, other: string): number {
  const [first, second] = [timeOf(one), timeOf(other)];
  if (!first || !second) return order(one, other);
  return (
    order(first.clock - first.offset, second.clock - second.offset) ||
    order(first.fraction, second.fraction)
  );
}

/**
 * Compares exactly, even two values that are the same double. NaN is the greatest, as in Postgres.
 */
function compareNumbers(one: string, other: string): number {
  if (one === "NaN" || other === "NaN") return Number(one === "NaN") - Number(other === "NaN");
  const rough = order(Number(one), Number(other));
  if (rough || ![one, other].every((text) => /^-?\d+(\.\d+)?$/.test(text))) return rough;
  const scaled = (text: string): bigint => {
    const [whole = "", fraction = ""] = text.split(".");
    return BigInt(whole + fraction.padEnd(Math.max(one.length, other.length), "0"));
  };
  return order(scaled(one), scaled(other));
}

function order<T>(one: T, other: T): number {
  return Number(one > other) - Number(one < other);
}
