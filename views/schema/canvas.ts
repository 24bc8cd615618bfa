// Draws the diagram, and handles its keyboard controls.
import { html, iconButton, setChildren, svg } from "../shared/dom.ts";
import type { Box } from "./box.ts";
import { Camera, READABLE } from "./camera.ts";
import { type Area, FEW_GROUPS, type Layout } from "./layout.ts";
import { type Relation, type Table, withNeighbours } from "./model.ts";
import { sceneOf } from "./scene.ts";
import type { Found } from "./search.ts";

const ARROWS: Record<string, [x: number, y: number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
const TINY = 0.36;
const HELP =
  "Schema diagram. Arrow keys pan, plus and minus zoom, and 0 shows all. " +
  "On a table, arrow keys go to the next, and Enter chooses it.";

export class Canvas {
  readonly element: HTMLElement;
  readonly controls: HTMLElement;
  readonly camera: Camera;
  #scene = svg("g");
  #surface = svg(
    "svg",
    { class: "canvas", tabindex: 0, role: "application", "aria-label": HELP },
    this.#scene,
  );
  layout: Layout = { boxes: new Map(), frames: [], lanes: new Map(), w: 1, h: 1 };
  #tables = new Map<Table, SVGGElement>();
  #lines = new Map<Relation, SVGGElement>();
  #freeView: () => Area;
  #opensWhole = false;

  /** `freeView` is the part of the canvas that nothing covers. */
  constructor(onChoose: (table: Table | undefined) => void, freeView: () => Area) {
    this.#freeView = freeView;
    this.camera = new Camera(this.#surface, this.#scene);
    this.controls = html(
      "div",
      { class: "zoom" },
      iconButton("Zoom in", "M3 8h10M8 3v10", () => this.camera.zoomBy(1.4)),
      iconButton("Zoom out", "M3 8h10", () => this.camera.zoomBy(1 / 1.4)),
      iconButton("Show all", "M2 3h12v10H2zM5.5 6h5v4h-5z", () => this.fit()),
    );
    this.element = html("div", { class: "stage" }, this.#surface);
    const choose = (table: Table | undefined): void => {
      onChoose(table);
      // The table may have been redrawn, so it gets the focus again.
      if (table) this.focus(table);
    };
    this.#surface.addEventListener("click", (event) => choose(this.#tableAt(event)));
    this.#surface.addEventListener("keydown", (event) => {
      const [table, arrow] = [this.#tableAt(event), ARROWS[event.key]];
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (arrow && table && !event.shiftKey) this.#moveTo(this.#nextTo(table, arrow));
      else if (arrow) this.camera.panBy(-60 * arrow[0], -60 * arrow[1]);
      else if (event.key === "+" || event.key === "=") this.camera.zoomBy(1.4);
      else if (event.key === "-") this.camera.zoomBy(1 / 1.4);
      else if (event.key === "0") this.fit();
      else if (table && (event.key === "Enter" || event.key === " ")) choose(table);
      else return;
      event.preventDefault();
    });
    new ResizeObserver(() => this.camera.hasMoved || this.#open()).observe(this.element);
  }

  /** With `opensWhole`, all of the layout is shown at first, however small that makes it. */
  draw(layout: Layout, opensWhole: boolean): void {
    const { tables, lines, all } = sceneOf(layout);
    [this.layout, this.#tables, this.#lines] = [layout, tables, lines];
    this.#opensWhole = opensWhole;
    setChildren(this.#scene, ...all);
    this.#makeTabStop(tables.keys().next().value);
    this.#open();
  }

  /** Dims all but the chosen table's relations, or else all but the tables that were `found`. */
  highlight(chosen: Table | undefined, found: Found | undefined): void {
    const lit = chosen ? withNeighbours(chosen) : found;
    for (const [table, element] of this.#tables) {
      element.setAttribute("aria-pressed", String(table === chosen));
      element.classList.toggle("found", !chosen && Boolean(found?.has(table)));
      const hits = found?.get(table)?.map(({ name }) => name) ?? [];
      for (const [row, text] of element.querySelectorAll(".name").entries()) {
        const name = this.layout.boxes.get(table)?.columns[row]?.name ?? "";
        text.classList.toggle("hit", hits.includes(name));
      }
      element.classList.toggle("dim", lit?.has(table) === false);
    }
    for (const [{ child, parent }, element] of this.#lines) {
      const isLit = child === chosen || parent === chosen;
      element.classList.toggle("lit", isLit);
      element.classList.toggle("dim", Boolean(lit) && !isLit);
    }
  }

  fit(): void {
    this.camera.fit({ x: 0, y: 0, w: this.layout.w, h: this.layout.h }, this.#freeView());
  }

  reveal(table: Table): void {
    const box = this.layout.boxes.get(table);
    if (box) this.camera.reveal(box, this.#freeView());
    this.#makeTabStop(table);
  }

  /** Moves only if the table is hidden, and then shows all. */
  keepInView(table: Table): void {
    const box = this.layout.boxes.get(table);
    if (box && !this.camera.shows(box, this.#freeView())) this.fit();
  }

  /** Brings a table into view, with its neighbours if they can all be read at once. */
  revealRelations(table: Table): void {
    const boxes = [...withNeighbours(table)].flatMap((one) => this.layout.boxes.get(one) ?? []);
    const [x, y] = [Math.min(...boxes.map((box) => box.x)), Math.min(...boxes.map((box) => box.y))];
    const w = Math.max(...boxes.map((box) => box.x + box.w)) - x;
    const h = Math.max(...boxes.map((box) => box.y + box.h)) - y;
    if (this.camera.scaleToFit({ w, h }, this.#freeView()) < READABLE) this.reveal(table);
    else this.camera.reveal({ x, y, w, h }, this.#freeView());
  }

  focus(table: Table): void {
    this.#makeTabStop(table);
    this.#tables.get(table)?.focus({ preventScroll: true });
  }

  /** Shows the whole diagram, unless it would then be too small to read even the groups' titles. */
  #open(): void {
    const [first] = this.layout.boxes.keys();
    const isTiny =
      !this.#opensWhole && this.camera.scaleToFit(this.layout, this.#freeView()) < TINY;
    this.fit();
    const chosen = [...this.#tables].find(([, { ariaPressed }]) => ariaPressed === "true")?.[0];
    if (chosen && !this.#opensWhole) this.revealRelations(chosen);
    else if (first && isTiny && this.layout.frames.length <= FEW_GROUPS)
      this.revealRelations(first);
    this.camera.hasMoved = false;
  }

  #moveTo(table: Table): void {
    this.reveal(table);
    this.focus(table);
  }

  #makeTabStop(stop: Table | undefined): void {
    for (const [table, element] of this.#tables) element.tabIndex = table === stop ? 0 : -1;
  }

  #tableAt({ target }: Event): Table | undefined {
    return [...this.#tables].find(([, element]) => element.contains(target as Node))?.[0];
  }

  #nextTo(table: Table, [dx, dy]: [number, number]): Table {
    const from = this.layout.boxes.get(table) as Box;
    const distance = (box: Box): number => {
      const x = box.x + box.w / 2 - from.x - from.w / 2;
      const y = box.y + box.h / 2 - from.y - from.h / 2;
      const ahead = x * dx + y * dy;
      return ahead > 1 ? ahead + 3 * Math.abs(x * dy + y * dx) : Infinity;
    };
    const boxes = [...this.layout.boxes.values()];
    return boxes.reduce((best, box) => (distance(box) < distance(best) ? box : best), from).table;
  }
}
