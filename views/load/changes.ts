// The changes, as numbered marks on the chart and as a list under it.
import type { Plot } from "../chart/plot.ts";
import { clockFor } from "../chart/times.ts";
import { type Child, html } from "../shared/dom.ts";
import type { Activity, Change } from "./data.ts";

/** Marks that are nearer than this share one label. */
const LABEL_PIXELS = 44;

export function changeList(changes: Change[]): Child {
  const items = changes.map(({ at, description }) =>
    html(
      "li",
      {},
      html("time", { class: "muted" }, at.slice(0, 19).replace("T", " ")),
      " ",
      description,
    ),
  );
  return (
    items.length > 0 &&
    html("ol", { class: "changes", tabindex: 0, "aria-label": "Changes" }, ...items)
  );
}

/** Each mark is a band between the two samples around its change. */
export function markChanges(
  frame: HTMLElement,
  plot: Plot,
  { load, changes = [] }: Activity,
): void {
  const { left, right, top, height } = plot.chart.chartArea;
  const clock = clockFor(load.map(({ at }) => at));
  const pixelOf = (time: string): number =>
    Math.min(Math.max(plot.pixelAt(clock.placeOf(time) ?? 0), left), right);
  const marks = changes
    .map((change, place) => ({
      number: place + 1,
      from: pixelOf(change.after),
      to: pixelOf(change.at),
    }))
    .sort((one, other) => one.to - other.to);
  const groups: (typeof marks)[] = [];
  for (const mark of marks) {
    const last = groups.at(-1);
    if (last?.[0] && mark.to - last[0].to < LABEL_PIXELS) last.push(mark);
    else groups.push([mark]);
  }
  const bands = new Map(marks.map((mark) => [`${mark.from} ${mark.to}`, mark]));
  for (const { from, to } of bands.values()) {
    const band = frame.appendChild(html("i", { class: "change" }));
    band.style.cssText = `left:${from}px;width:${to - from}px;top:${top}px;height:${height}px`;
  }
  for (const group of groups) {
    const first = Math.min(...group.map(({ number }) => number));
    const text = group.length > 1 ? `${first} +${group.length - 1}` : String(first);
    const label = frame.appendChild(html("b", { class: "change-number" }, text));
    const x = Math.min((group[0]?.to ?? 0) - label.offsetWidth / 2, right - label.offsetWidth);
    label.style.cssText = `left:${x}px;top:${top}px`;
  }
}
