// Tables as text: a list of them, and all that is known about one. These fill the side panel, and
// the whole of a narrow screen.
import { button, type Child, counted, html } from "../shared/dom.ts";
import { type Column, type Relation, type Table, undrawnRelations } from "./model.ts";
import type { Found } from "./search.ts";

/** The list names at most this many of the columns that were found in a table. */
const MOST_NAMED = 4;

type GoTo = (table: Table) => void;

export function listOf(tables: Found, goTo: GoTo): HTMLElement {
  const entry = ([table, columns]: [Table, Column[]]): HTMLElement => {
    const relations = table.relations.length + undrawnRelations(table);
    const names = columns.slice(0, MOST_NAMED).map(({ name }) => html("mark", {}, name));
    const rest = columns.length - names.length;
    const control = button(html("b", {}, table.label), () => goTo(table), { "data-id": table.id });
    const facts = [table.isView && "view", relations > 0 && counted(relations, "relation")];
    control.append(
      html("span", { class: "muted" }, facts.filter(Boolean).join(", ")),
      html("span", { class: "hits" }, ...names, rest > 0 && `and ${rest} more`),
    );
    return html("li", {}, control);
  };
  return html("ul", { class: "tables" }, ...[...tables].map(entry));
}

export function headingOf(table: Table, control: Child): HTMLElement {
  const rows = table.estimated_rows && `about ${counted(Number(table.estimated_rows), "row")}`;
  const facts = [table.schema, table.kind, rows].map((fact) => fact && html("span", {}, fact));
  const name = html("h2", { tabindex: -1 }, table.name);
  const text = html("div", {}, name, html("p", { class: "facts" }, ...facts));
  return html("div", { class: "heading" }, text, control);
}

/** `found` holds the columns to mark. */
export function detailsOf(table: Table, found: Column[], goTo: GoTo): Child[] {
  const link = (other: Table, { on, inferred, same_row }: Relation): HTMLElement =>
    html(
      "li",
      {},
      button(other.label, () => goTo(other), { class: "link" }),
      html(
        "span",
        { class: inferred ? "guess" : "muted" },
        `${on.map(([from]) => from).join(", ")} → ${on.map(([, to]) => to).join(", ")}`,
        inferred && " (inferred)",
        same_row && " (same row)",
      ),
    );
  const parents = table.relations.filter(({ child }) => child === table);
  const children = table.relations.filter(({ parent }) => parent === table);
  const columns = table.columns.map((column) => {
    const marks = column.marks.map((mark) => html("b", { class: `mark ${mark}` }, mark));
    const name = html(found.includes(column) ? "mark" : "span", {}, column.name, ...marks);
    return html("li", {}, name, html("span", { class: "muted" }, column.type));
  });
  const [up, down] = [
    parents.map((key) => link(key.parent, key)),
    children.map((key) => link(key.child, key)),
  ];
  return [
    ...section("Refers to", up, table.more_parents),
    ...section("Referred to by", down, table.more_children),
    ...section("Columns", columns, table.more_columns),
  ];
}

function section(title: string, items: HTMLElement[], more = 0): Child[] {
  const count = items.length > 0 ? `and ${more} more,` : more;
  const rest = more > 0 && html("li", { class: "partial" }, `${count} not in this diagram`);
  if (items.length === 0 && !rest) return [];
  return [html("h3", {}, title), html("ul", { class: "details" }, ...items, rest)];
}

/** Scrolls `scroller` alone, and not the page around it, to the first column that is marked. */
export function revealMark(scroller: HTMLElement): void {
  scroller.scrollTop = 0;
  const mark = scroller.querySelector(".details mark")?.getBoundingClientRect();
  const { top, height } = scroller.getBoundingClientRect();
  if (mark && mark.bottom > top + height - 40) scroller.scrollTop = mark.top - top - height / 2;
}
