// The view of show_schema.
import { choice, counted, html, setChildren } from "../shared/dom.ts";
import { header, host, noteList, showState, start } from "../shared/view.ts";
import "./style.css";
import { READABLE } from "./camera.ts";
import { Canvas } from "./canvas.ts";
import { type Area, type Layout, layoutOf } from "./layout.ts";
import { type Data, type Detail, matching, type Table, tablesOf, withNeighbours } from "./model.ts";
import { panelOf } from "./panel.ts";

const DETAILS: Record<Detail, string> = { names: "Names", keys: "Keys", all: "All columns" };

class Diagram {
  #tables: Table[];
  #detail: Detail = "names";
  #chosen: Table | undefined;
  /** The table that is shown with only its neighbours. */
  #isolated: Table | undefined;
  #found: Table[] | undefined;
  #panel = html("aside", { hidden: true, "aria-label": "Chosen table" });
  #search = html("input", {
    type: "search",
    placeholder: "Find a table or column",
    "aria-label": "Find a table or column",
  });
  #matches = html("span", { class: "muted", role: "status" });
  #canvas = new Canvas(
    (table) => this.#choose(table),
    () => this.#freeView(),
  );

  constructor(data: Data, root: HTMLElement) {
    this.#tables = tablesOf(data);
    const inferred = data.relations.filter((relation) => relation.inferred).length;
    const schemas = new Set(data.tables.map(({ schema }) => schema));
    const views = this.#tables.filter(({ isView }) => isView).length;
    const facts = [
      counted(this.#tables.length - views, "table"),
      views > 0 && counted(views, "view"),
      data.table_total > data.tables.length && `${data.table_total - data.tables.length} left out`,
      counted(data.relations.length, "relation"),
      inferred > 0 && html("span", { class: "guess legend" }, `${inferred} inferred from names`),
    ];
    const title =
      schemas.size === 1 ? `Schema ${[...schemas][0]}` : counted(schemas.size, "schema");
    const toolbar = html(
      "div",
      { class: "toolbar" },
      html("div", { class: "search" }, this.#search, this.#matches),
    );
    this.#canvas.element.append(this.#panel);
    setChildren(
      root,
      header(title, facts, data),
      toolbar,
      this.#canvas.element,
      noteList(data.notes),
    );

    this.#canvas.draw(this.#mostReadableLayout());
    toolbar.append(
      this.#canvas.controls,
      choice("Detail", DETAILS, this.#detail, (detail) => {
        this.#detail = detail;
        this.#canvas.draw(this.#layout(detail));
        this.#choose(this.#chosen);
      }),
    );
    this.#listen(root);
  }

  #listen(root: HTMLElement): void {
    this.#search.addEventListener("input", () => this.#find());
    this.#search.addEventListener("keydown", ({ key, shiftKey }) => {
      const found = this.#found;
      if (key !== "Enter" || !found?.length) return;
      const place = found.indexOf(this.#chosen as Table) + (shiftKey ? -1 : 1);
      this.#choose(found.at(place % found.length));
    });
    root.onkeydown = (event) => {
      if (event.key === "Escape") this.#close();
      if (event.key === "/" && event.target !== this.#search) {
        event.preventDefault();
        this.#search.focus();
      }
    };
    let wasFullscreen = host.isFullscreen;
    host.addEventListener("change", () => {
      // The canvas then starts anew, once it has its new size.
      if (host.isFullscreen !== wasFullscreen) this.#canvas.camera.hasMoved = false;
      wasFullscreen = host.isFullscreen;
    });
  }

  #layout(detail: Detail): Layout {
    const { w, h } = this.#freeView();
    return layoutOf(
      this.#isolated ? [...withNeighbours(this.#isolated)] : this.#tables,
      detail,
      w / h,
    );
  }

  /** Gives the most detailed layout at which the whole diagram can be read at once. */
  #mostReadableLayout(): Layout {
    const isReadable = (layout: Layout): boolean =>
      this.#canvas.camera.scaleToFit(layout) >= READABLE;
    let best = this.#layout("names");
    for (const detail of ["keys", "all"] as const) {
      const richer = isReadable(best) && this.#layout(detail);
      if (!richer || !isReadable(richer)) break;
      [best, this.#detail] = [richer, detail];
    }
    return best;
  }

  #find(): void {
    const text = this.#search.value.trim().toLowerCase();
    this.#found = text ? matching(this.#tables, text) : undefined;
    this.#matches.textContent = this.#found ? `${this.#found.length || "None"} found` : "";
    this.#choose(undefined);
    const best = this.#found?.[0];
    if (best) this.#canvas.reveal(best);
    else this.#canvas.fit();
  }

  #choose(table: Table | undefined, isolates = Boolean(this.#isolated)): void {
    const isolated = isolates ? table : undefined;
    const needsLayout = isolated !== this.#isolated;
    [this.#chosen, this.#isolated] = [table, isolated];
    const content =
      table &&
      panelOf(table, Boolean(isolated), {
        goTo: (other) => this.#chooseAndFocus(other, Boolean(isolated)),
        toggleIsolation: () => this.#chooseAndFocus(table, !isolated),
        close: () => this.#close(),
      });
    setChildren(this.#panel, ...(content ?? []));
    this.#panel.hidden = !table;
    this.#panel.scrollTop = 0;
    if (needsLayout) this.#canvas.draw(this.#layout(this.#detail));
    this.#canvas.highlight(table, this.#found);
    if (table) this.#canvas.revealRelations(table);
  }

  /** Moves the focus to the table, since it would be lost when the panel's button is removed. */
  #chooseAndFocus(table: Table, isolates: boolean): void {
    this.#choose(table, isolates);
    this.#canvas.focus(table);
  }

  #close(): void {
    const table = this.#chosen;
    this.#choose(undefined);
    if (table) this.#canvas.focus(table);
  }

  #freeView(): Area {
    const view = this.#canvas.camera.view;
    if (this.#panel.hidden) return view;
    const { offsetLeft, offsetTop } = this.#panel;
    return offsetLeft > offsetTop ? { ...view, w: offsetLeft } : { ...view, h: offsetTop };
  }
}

start<Data>({
  tool: "show_schema",
  list: "tables",
  loading: "Reading the schema…",
  draw(data, root) {
    if (data.tables.length > 0) new Diagram(data, root);
    else showState("empty", "There are no tables to show.", noteList(data.notes));
  },
});
