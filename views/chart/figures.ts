// A single row, whose values are shown in large type.
import { html } from "../shared/dom.ts";
import { type Data, holdsAmounts, type Row, shown } from "./data.ts";

export function figuresOf(data: Data, row: Row): HTMLElement {
  const figures = data.columns.map((name, column) => {
    const value = row[column] ?? null;
    const style = value === null ? "null" : holdsAmounts(data, column) && "amount";
    const figure = html("dd", { class: style }, shown(value));
    // The type shrinks for a long number, so that it stays on one line.
    figure.style.setProperty("--characters", String(shown(value).length));
    return html("div", {}, html("dt", { class: "muted" }, name), figure);
  });
  return html("dl", { class: "figures" }, ...figures);
}
