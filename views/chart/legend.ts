// The names of the series. Each is a button that hides or shows its series.
import { button, html } from "../shared/dom.ts";
import { shortened, widthOf } from "../shared/shorten.ts";
import type { Series } from "./model.ts";
import { swatch } from "./tooltip.ts";

/** An entry's padding and swatch take this many pixels. */
const SPACING = 30;
const WIDEST_NAME = 220;
/** Up to this many names may each take a line of a narrow screen. */
const FEW = 4;

/** Every series is listed, so the names are cut to fit `legend`, which must be on the page. */
export function legendEntries(legend: HTMLElement, all: Series[], onChange: () => void): Node[] {
  const inEachLine = all.length > FEW ? 2 : 1;
  const room = Math.min(legend.clientWidth / inEachLine - SPACING, WIDEST_NAME);
  const { font } = getComputedStyle(legend);
  const names = shortened(
    all.map(({ name }) => name),
    (text) => widthOf(text, font) <= room,
  );
  return all.map((series) => {
    const toggle = (): void => {
      series.isHidden = !series.isHidden;
      entry.ariaPressed = String(!series.isHidden);
      onChange();
    };
    const { name, isHidden } = series;
    const attributes = { "aria-pressed": String(!isHidden), "aria-label": name, title: name };
    const entry = button(swatch(series), toggle, attributes);
    entry.append(html("span", {}, names.get(name)));
    return entry;
  });
}
