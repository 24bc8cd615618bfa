// The view of show_schema.
import { counted, html, setChildren } from "../shared/dom.ts";
import { downloadButton } from "../shared/download.ts";
import { header, noteList, showState, start } from "../shared/view.ts";
import "./style.css";
import { cutLabels } from "./box.ts";
import { Diagram } from "./diagram.ts";
import { Directory } from "./directory.ts";
import { layoutOf } from "./layout.ts";
import { type Data, type Table, tablesOf, undrawnRelations } from "./model.ts";
import { pictureOf } from "./picture.ts";
import { type Found, search, summaryOf } from "./search.ts";

/** What stays the same when the width changes the presentation. */
export interface State {
  tables: Table[];
  found: Found | undefined;
  chosen: Table | undefined;
}

export interface Presentation {
  element: HTMLElement;
  controls: HTMLElement[];
  /** Shows the state anew. The element must be on the page. */
  show(): void;
  choose(table: Table): void;
  /** Undoes the last step, and gives whether there was one. */
  goBack(): boolean;
}

const NARROW = matchMedia("(max-width: 560px)");
const FIND = "Find a table or column";

function draw(data: Data, root: HTMLElement): void {
  const state: State = { tables: tablesOf(data), found: undefined, chosen: undefined };
  cutLabels(state.tables);
  const [diagram, directory] = [new Diagram(state), new Directory(state)];
  const current = (): Presentation => (NARROW.matches ? directory : diagram);
  const schemas = new Set(data.tables.map(({ schema }) => schema));
  const title = schemas.size === 1 ? `Schema ${[...schemas][0]}` : counted(schemas.size, "schema");
  const facts = factsOf(data, state.tables);
  const field = html("input", { type: "search", placeholder: FIND, "aria-label": FIND });
  const summary = html("p", { class: "summary muted", role: "status" });
  const toolbar = html("div", { class: "toolbar" });
  const notes = noteList(data.notes);
  const save = downloadButton("Save SVG", () => {
    const layout = NARROW.matches ? layoutOf(state.tables, "keys", 1.5) : diagram.layout;
    const part = `Drawn: ${layout.boxes.size} of these, which are one table and its neighbours.`;
    const caption = [
      `${title}: ${facts.map(({ textContent }) => textContent).join(", ")}.`,
      ...(layout.boxes.size < state.tables.length ? [part] : []),
      ...(data.notes ?? []),
    ];
    return { title, extension: "svg", mimeType: "image/svg+xml", text: pictureOf(layout, caption) };
  });

  function present(): void {
    setChildren(toolbar, field, ...current().controls, save);
    setChildren(root, header(title, facts, data), toolbar, summary, current().element, notes);
    current().show();
  }

  field.addEventListener("input", () => {
    [state.found, state.chosen] = [search(state.tables, field.value), undefined];
    summary.textContent = summaryOf(state.found, data);
    current().show();
    field.focus();
  });
  field.addEventListener("keydown", ({ key, shiftKey }) => {
    const found = [...(state.found?.keys() ?? [])];
    const place = found.indexOf(state.chosen as Table) + (shiftKey ? -1 : 1);
    const next = found.at(place % found.length);
    if (key === "Enter" && next) current().choose(next);
  });
  root.onkeydown = (event) => {
    const isInField = event.target === field;
    if (event.key === "/" && !isInField) field.focus();
    else if (event.key !== "Escape") return;
    else if (!current().goBack()) {
      if (!field.value) return;
      field.value = "";
      field.dispatchEvent(new Event("input"));
    }
    event.preventDefault();
  };
  // The first click of two has already changed what lies under the pointer.
  for (const element of [diagram.element, directory.element] as HTMLElement[]) {
    element.addEventListener("click", (click) => click.detail > 1 && click.stopPropagation(), true);
  }
  NARROW.onchange = present;
  present();
}

function factsOf(data: Data, tables: Table[]): HTMLElement[] {
  const inferred = data.relations.filter((relation) => relation.inferred).length;
  const views = tables.filter(({ isView }) => isView).length;
  const undrawn = tables.some((table) => undrawnRelations(table) > 0);
  const facts = [
    ["", counted(tables.length - views, "table")],
    ["", views > 0 && counted(views, "view")],
    ["partial", data.table_total > tables.length && `${data.table_total - tables.length} left out`],
    ["", counted(data.relations.length, "relation")],
    ["guess legend", inferred > 0 && `${inferred} inferred from names`],
    ["partial", undrawn && "more relations lead outside (+)"],
  ] as const;
  return facts.flatMap(([style, text]) => (text ? [html("span", { class: style }, text)] : []));
}

start<Data>({
  tool: "show_schema",
  list: "tables",
  loading: "Reading the schema…",
  draw(data, root) {
    if (data.tables.length > 0) draw(data, root);
    else showState("empty", "There are no tables to show.", noteList(data.notes));
  },
});
