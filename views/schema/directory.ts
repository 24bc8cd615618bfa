// The layout for a narrow screen: a list of the tables, which leads to one table and its neighbours.
import { button, html, setChildren } from "../shared/dom.ts";
import { moreSign } from "../shared/scroll.ts";
import type { Presentation, State } from "./main.ts";
import type { Table } from "./model.ts";
import { detailsOf, headingOf, listOf, revealMark } from "./panel.ts";

export class Directory implements Presentation {
  readonly element = html("div", { class: "directory" });
  readonly controls = [];
  #sign = moreSign(this.element);
  #state: State;
  /** The tables that were visited before the chosen one. */
  #trail: Table[] = [];
  #listScroll = 0;

  constructor(state: State) {
    this.#state = state;
  }

  show(): void {
    const { tables, found, chosen } = this.#state;
    const goTo = (table: Table): void => this.choose(table);
    if (chosen) {
      const back = button("Back", () => this.goBack());
      const details = detailsOf(chosen, found?.get(chosen) ?? [], goTo);
      setChildren(this.element, headingOf(chosen, back), ...details, this.#sign);
    } else {
      const sorted = tables.toSorted(
        (a, b) => Number(b.named ?? 0) - Number(a.named ?? 0) || a.label.localeCompare(b.label),
      );
      const all = found ?? new Map(sorted.map((table) => [table, []]));
      this.#trail = [];
      setChildren(this.element, listOf(all, goTo), this.#sign);
    }
    revealMark(this.element);
  }

  choose(table: Table): void {
    const { chosen } = this.#state;
    if (chosen) this.#trail.push(chosen);
    else this.#listScroll = this.element.scrollTop;
    this.#turnTo(table);
  }

  goBack(): boolean {
    const { chosen } = this.#state;
    if (!chosen) return false;
    this.#turnTo(this.#trail.pop());
    const entry = this.element.querySelector<HTMLElement>(`[data-id="${chosen.id}"]`);
    if (entry) this.element.scrollTop = this.#listScroll;
    entry?.focus({ preventScroll: true });
    return true;
  }

  #turnTo(table: Table | undefined): void {
    const hadFocus = this.element.contains(document.activeElement);
    this.#state.chosen = table;
    this.show();
    if (hadFocus) this.element.querySelector("h2")?.focus({ preventScroll: true });
  }
}
