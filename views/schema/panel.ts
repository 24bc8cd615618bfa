// The side panel, which shows all that is known about the chosen table.
import { button, type Child, counted, html, iconButton } from "../shared/dom.ts";
import { describe } from "./line.ts";
import { type Relation, type Table, withNeighbours } from "./model.ts";

export interface PanelActions {
  goTo(table: Table): void;
  close(): void;
  toggleIsolation(): void;
}

export function panelOf(table: Table, isIsolated: boolean, actions: PanelActions): Child[] {
  const rows = table.estimated_rows && `about ${counted(Number(table.estimated_rows), "row")}`;
  const facts = [table.schema, table.kind, rows].map((fact) => fact && html("span", {}, fact));
  const link = (other: Table, relation: Relation): HTMLElement =>
    html(
      "li",
      { title: describe(relation) },
      button(other.label, () => actions.goTo(other), { class: "link" }),
      html(
        "span",
        { class: relation.inferred ? "guess" : "muted" },
        relation.on.map(([column]) => column).join(", "),
        relation.inferred && " (inferred)",
        relation.same_row && " (same row)",
      ),
    );
  const parents = table.relations.filter(({ child }) => child === table);
  const children = table.relations.filter(({ parent }) => parent === table);
  const columns = table.columns.map(({ name, type, marks }) =>
    html(
      "li",
      {},
      html("span", {}, name, ...marks.map((mark) => html("b", { class: `mark ${mark}` }, mark))),
      html("span", { class: "muted" }, type),
    ),
  );
  if (table.more_columns)
    columns.push(html("li", { class: "muted" }, `and ${table.more_columns} more`));
  return [
    html(
      "div",
      { class: "heading" },
      html("div", {}, html("h2", {}, table.name), html("p", { class: "facts" }, ...facts)),
      iconButton("Close", "M4 4l8 8M12 4l-8 8", actions.close),
    ),
    withNeighbours(table).size > 1 &&
      button(isIsolated ? "Show all tables" : "Show only its neighbours", actions.toggleIsolation, {
        class: "isolate",
      }),
    ...section(
      "Refers to",
      parents.map((relation) => link(relation.parent, relation)),
    ),
    ...section(
      "Referred to by",
      children.map((relation) => link(relation.child, relation)),
    ),
    ...section("Columns", columns),
  ];
}

function section(title: string, items: HTMLElement[]): Child[] {
  return items.length > 0 ? [html("h3", {}, title), html("ul", {}, ...items)] : [];
}
