// The nodes as a tree that folds. It is a flat list, so that every bar starts at the same place.
import { html, setChildren } from "../shared/dom.ts";
import { type Measure, type Step, weightOf } from "./model.ts";
import { rowOf } from "./row.ts";

export class Tree {
  readonly element = html("div", {
    role: "tree",
    "aria-label": "Plan. Enter shows a node's details.",
  });
  #items: Map<Step, HTMLElement>;
  #folded = new Set<Step>();

  constructor(steps: Step[]) {
    this.#items = new Map(steps.map((step) => [step, this.#itemFor(step)]));
    this.element.style.setProperty(
      "--deepest",
      String(Math.max(1, ...steps.map(({ depth }) => depth))),
    );
    setChildren(this.element, ...this.#items.values());
  }

  draw(measure: Measure): void {
    const whole = [...this.#items.keys()].reduce(
      (sum, step) => sum + weightOf(step, measure).own,
      0,
    );
    const [top] = this.#items.keys();
    for (const [step, item] of this.#items) {
      setChildren(
        item,
        ...rowOf(step, measure, Math.max(whole, top ? weightOf(top, measure).total : 0)),
      );
    }
  }

  goTo(step: Step | undefined): void {
    if (!step) return;
    for (let above = step.above; above; above = above.above) this.#fold(above, false);
    for (const [other, item] of this.#items) item.tabIndex = other === step ? 0 : -1;
    this.#items.get(step)?.focus();
  }

  /** A browser shows the focus only to those who use keys, so the node is marked and opened too. */
  pointOut(step: Step | undefined): void {
    for (const [other, item] of this.#items) item.ariaCurrent = other === step ? "true" : null;
    const item = step && this.#items.get(step);
    item?.classList.add("open");
    this.goTo(step);
    item?.scrollIntoView({ block: "nearest" });
  }

  #itemFor(step: Step): HTMLElement {
    const item = html("div", {
      role: "treeitem",
      tabindex: step.above ? -1 : 0,
      "aria-level": step.depth + 1,
      "aria-expanded": step.below.length > 0 && "true",
    });
    item.style.setProperty("--depth", String(step.depth));
    item.addEventListener("click", ({ target }) => {
      const isOn = (selector: string): boolean => (target as Element).closest(selector) !== null;
      if (isOn(".twisty") && step.below.length > 0) this.#fold(step, !this.#folded.has(step));
      else if (isOn(".line")) item.classList.toggle("open");
      this.goTo(step);
    });
    item.addEventListener("keydown", (event) => {
      const visible = [...this.#items].filter(([, { hidden }]) => !hidden).map(([other]) => other);
      const isUnfolded = step.below.length > 0 && !this.#folded.has(step);
      const actions: Record<string, () => void> = {
        ArrowDown: () => this.goTo(visible[visible.indexOf(step) + 1]),
        ArrowUp: () => this.goTo(visible[visible.indexOf(step) - 1]),
        ArrowLeft: () => (isUnfolded ? this.#fold(step, true) : this.goTo(step.above)),
        ArrowRight: () => (isUnfolded ? this.goTo(step.below[0]) : this.#fold(step, false)),
        Home: () => this.goTo(visible[0]),
        End: () => this.goTo(visible.at(-1)),
        Enter: () => item.classList.toggle("open"),
        " ": () => item.classList.toggle("open"),
      };
      if (actions[event.key]) event.preventDefault();
      actions[event.key]?.();
    });
    return item;
  }

  #fold(step: Step, folds: boolean): void {
    if (step.below.length === 0 || folds === this.#folded.has(step)) return;
    if (folds) this.#folded.add(step);
    else this.#folded.delete(step);
    this.#items.get(step)?.setAttribute("aria-expanded", String(!folds));
    for (const [{ above }, item] of this.#items) {
      item.hidden =
        above !== undefined && (this.#folded.has(above) || Boolean(this.#items.get(above)?.hidden));
    }
  }
}
