// The rows, sorted by any column, a page at a time.
import { button, html, iconButton, setChildren } from "../shared/dom.ts";
import { type Data, holdsAmounts, type Row, shown } from "./data.ts";
import { longestGapIn, periodName, timeOf } from "./times.ts";

const PAGE = 100;
const collator = new Intl.Collator(undefined, { numeric: true });

export function tableOf(data: Data, rows: Row[], onSort: (sorted: Row[]) => void): HTMLElement {
  let sorted = rows;
  let start = 0;
  const body = html("tbody");
  const range = html("span", { class: "muted", role: "status" });
  const back = iconButton("Previous rows", "M10 3L5 8l5 5", () => showFrom(start - PAGE));
  const next = iconButton("Next rows", "M6 3l5 5-5 5", () => showFrom(start + PAGE));
  const alignment = (column: number): string => (holdsAmounts(data, column) ? "number" : "");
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
    const { x } = data.layout.plot ?? {};
    // Of a date in several columns, the last one sorts by the whole date.
    const isDate = x?.period && x.columns.at(-1) === column;
    const cell = isDate ? x.cell : (data.layout.cells[column] ?? column);
    const compare = cell === column ? comparisonFor(data, column) : comparePositions;
    sorted = sorted.toSorted(({ [cell]: one }, { [cell]: other }) =>
      one == null || other == null
        ? Number(one == null) - Number(other == null)
        : sign * compare(one, other),
    );
    showFrom(0);
    onSort(sorted);
  }

  function cellOf(row: Row, column: number): HTMLElement {
    const value = row[column] ?? null;
    const period = periodIn(data, row, column);
    const style = `${alignment(column)} ${value === null ? "null" : ""}`;
    return html("td", { class: style, title: period && shown(value) }, period ?? shown(value));
  }

  function showFrom(first: number): void {
    start = first;
    const page = sorted.slice(start, start + PAGE);
    const cells = (row: Row): HTMLElement[] => data.columns.map((_, column) => cellOf(row, column));
    setChildren(body, ...page.map((row) => html("tr", {}, ...cells(row))));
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

/** Names the month or the day that a timestamp only starts, as the chart does. */
function periodIn({ layout, column_types }: Data, row: Row, column: number): string | undefined {
  const type = column_types[column] ?? "";
  const period = layout.periods[column];
  const start = timeOf(row[layout.cells[column] ?? column]);
  if (!period || !start || !longestGapIn(period)) return undefined;
  const isStart = type.startsWith("timestamp") || (type === "date" && period !== "day");
  return isStart ? periodName(start, period) : undefined;
}

/** A cell that the server added holds a date or a number. */
function comparePositions(one: string, other: string): number {
  return timeOf(one) ? compareTimes(one, other) : compareNumbers(one, other);
}

function comparisonFor(data: Data, column: number): (one: string, other: string) => number {
  if (holdsAmounts(data, column)) return compareNumbers;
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
