// The layout for a wide screen: the drawing, and a side panel over it.
import { button, type Child, choice, html, iconButton, setChildren } from "../shared/dom.ts";
import { moreSign } from "../shared/scroll.ts";
import { host } from "../shared/view.ts";
import { type Position, READABLE } from "./camera.ts";
import { Canvas } from "./canvas.ts";
import { type Area, type Layout, layoutOf } from "./layout.ts";
import type { Presentation, State } from "./main.ts";
import { type Detail, type Table, withNeighbours } from "./model.ts";
import { detailsOf, headingOf, listOf, revealMark } from "./panel.ts";
import { starOf } from "./star.ts";

const DETAILS: Record<Detail, string> = { names: "Names", keys: "Keys", all: "All columns" };

export class Diagram implements Presentation {
  #state: State;
  #detail: Detail = "names";
  /** Each layout of all the tables is kept, so that going back to it moves nothing. */
  #layouts = new Map<Detail, Layout>();
  /** The table that is shown with only its neighbours, and how the whole was shown before. */
  #isolated: { table: Table; detail: Detail; position: Position } | undefined;
  #panel = html("aside", { hidden: true, "aria-label": "Chosen table" });
  #sign = moreSign(this.#panel);
  #detailSwitch = html("div");
  #showAll = button("Show all tables", () => this.#endIsolation(), { class: "all", hidden: true });
  #canvas = new Canvas(
    (table) => this.choose(table),
    () => this.#freeView(),
  );
  readonly element = this.#canvas.element;
  readonly controls = [this.#canvas.controls, this.#detailSwitch];

  constructor(state: State) {
    this.#state = state;
    this.element.append(this.#showAll, this.#panel);
    let wasFullscreen = host.isFullscreen;
    host.addEventListener("change", () => {
      // The canvas then starts anew, once it has its new size.
      if (host.isFullscreen !== wasFullscreen) this.#canvas.camera.hasMoved = false;
      wasFullscreen = host.isFullscreen;
    });
  }

  get layout(): Layout {
    return this.#canvas.layout;
  }

  show(): void {
    const { chosen, found } = this.#state;
    if (this.#layouts.size === 0) this.#drawMostReadable();
    if (found && !chosen) this.#endIsolation();
    this.choose(chosen);
    const [best] = found?.keys() ?? [];
    if (chosen) return;
    if (best) this.#canvas.reveal(best);
    else this.#canvas.fit();
  }

  choose(table: Table | undefined): void {
    this.#state.chosen = table;
    this.#fillPanel();
    if (table && this.#isolated && !this.layout.boxes.has(table)) this.#isolate(table);
    this.#canvas.highlight(table, this.#state.found);
    if (table && this.#isolated) this.#canvas.keepInView(table);
    else if (table) this.#canvas.revealRelations(table);
  }

  goBack(): boolean {
    const table = this.#state.chosen ?? this.#isolated?.table;
    if (this.#state.chosen) this.choose(undefined);
    else this.#endIsolation();
    if (table) this.#canvas.focus(table);
    return table !== undefined;
  }

  #fillPanel(): void {
    const { chosen, found } = this.#state;
    // The panel's buttons are replaced, so the focus moves to the table.
    const goTo = (table: Table): void => {
      this.choose(table);
      this.#canvas.focus(table);
    };
    const close = iconButton("Close", "M4 4l8 8M12 4l-8 8", () => this.goBack());
    const content = chosen
      ? [
          headingOf(chosen, close),
          this.#isolateButton(chosen),
          ...detailsOf(chosen, found?.get(chosen) ?? [], goTo),
        ]
      : [found && listOf(found, goTo)];
    setChildren(this.#panel, ...content, this.#sign);
    this.#panel.hidden = !chosen && !found?.size;
    revealMark(this.#panel);
  }

  #isolateButton(table: Table): Child {
    if (withNeighbours(table).size === 1 || table === this.#isolated?.table) return null;
    const isolate = (): void => {
      this.#isolate(table);
      this.#fillPanel();
      this.#canvas.focus(table);
    };
    return button("Show only its neighbours", isolate, { class: "isolate" });
  }

  #isolate(table: Table): void {
    const before = this.#isolated ?? {
      detail: this.#detail,
      position: this.#canvas.camera.position,
    };
    this.#isolated = { ...before, table };
    this.#drawMostReadable();
  }

  #endIsolation(): void {
    const before = this.#isolated;
    if (!before) return;
    this.#isolated = undefined;
    this.#draw(before.detail);
    this.#canvas.camera.position = before.position;
    this.choose(undefined);
    this.#canvas.focus(before.table);
  }

  /** Draws the most detailed layout at which all of it can be read at once. */
  #drawMostReadable(): void {
    const isReadable = (detail: Detail): boolean =>
      this.#scaleOf(this.#layoutAt(detail)) >= READABLE;
    const hasKeys = isReadable("names") && isReadable("keys");
    this.#draw(hasKeys ? (isReadable("all") ? "all" : "keys") : "names");
  }

  #draw(detail: Detail): void {
    const hadFocus = this.#detailSwitch.contains(document.activeElement);
    this.#detail = detail;
    this.#showAll.hidden = !this.#isolated;
    this.#canvas.draw(this.#layoutAt(detail), Boolean(this.#isolated));
    this.#canvas.highlight(this.#state.chosen, this.#state.found);
    const onChange = (chosen: Detail): void => {
      this.#draw(chosen);
      this.choose(this.#state.chosen);
    };
    setChildren(this.#detailSwitch, choice("Detail", DETAILS, detail, onChange));
    if (hadFocus) this.#detailSwitch.querySelector<HTMLElement>(":checked")?.focus();
  }

  #layoutAt(detail: Detail): Layout {
    const table = this.#isolated?.table;
    const { w, h } = table ? this.#freeView() : this.#canvas.camera.view;
    if (table) {
      const usual = layoutOf([...withNeighbours(table)], detail, w / h);
      const isEnough = usual.frames.length === 0 && this.#scaleOf(usual) >= READABLE;
      return isEnough ? usual : starOf(table, detail, w / h);
    }
    const whole = this.#layouts.get(detail) ?? layoutOf(this.#state.tables, detail, w / h);
    this.#layouts.set(detail, whole);
    return whole;
  }

  #scaleOf(layout: Layout): number {
    return this.#canvas.camera.scaleToFit(layout, this.#freeView());
  }

  #freeView(): Area {
    const { view } = this.#canvas.camera;
    const top = this.#isolated ? this.#showAll.offsetTop + 22 : 0;
    const w = this.#panel.hidden ? view.w : this.#panel.offsetLeft;
    return { x: 0, y: top, w, h: view.h - top };
  }
}
