// The exact values at the pointer, or at the place that the arrow keys have reached.
import { counted, html, setChildren } from "../shared/dom.ts";
import { shortened, widthOf } from "../shared/shorten.ts";
import { type Data, type Layout, labelIn, shown } from "./data.ts";
import type { Plotted, Point, Series } from "./model.ts";
import { placeBeside } from "./placement.ts";
import { colourOf, isDashed, type Plot } from "./plot.ts";

/** A name, a value, and the series that they belong to. */
type Line = [string, string | null, Series?];

const STEPS: Record<string, number> = {
  ArrowRight: 1,
  ArrowDown: 1,
  ArrowLeft: -1,
  ArrowUp: -1,
  PageDown: 10,
  PageUp: -10,
  End: Infinity,
  Home: -Infinity,
};
const MOST_LINES = 20;
const LONGEST_TEXT = 80;
const NAME_PIXELS = { least: 60, most: 240 };
/** The padding, the swatch and the space between a name and its value take this much of a line. */
const SPACING = 56;

export function swatch(series: Series): HTMLElement {
  const element = html("i", { class: `swatch ${isDashed(series) ? "hollow" : ""}` });
  element.style.color = colourOf(series);
  return element;
}

/** `frame` holds the plot's canvas, and has its size. */
export function addTooltip(
  frame: HTMLElement,
  plot: Plot,
  data: Data,
  layout: Layout,
  plotted: Plotted,
): void {
  const isScatter = plotted.kind === "scatter";
  const points = [...plotted.points.values()].flat().sort((one, other) => one.x - other.x);
  const drawn = isScatter ? points.filter(({ y }) => y !== null) : points;
  const stops = [...Map.groupBy(drawn, ({ x, y }) => (isScatter ? `${x} ${y}` : x)).values()];
  const marks = html("div", { class: "marks" });
  const tip = html("div", { class: "tooltip", role: "status" });
  frame.append(marks, tip);
  let current = -1;

  function fill(stop: Point[], { row }: Point, width: number): void {
    // In a scatter chart each point is one row, so its other columns are shown to identify it.
    const lines: Line[] = isScatter
      ? data.columns.map((name, column) => [name, cutText(row[column] ?? null)])
      : stop.map(({ series, row }) => [series.name, row[series.column] ?? null, series]);
    const others = new Set(stop.map((point) => point.row)).size - 1;
    const rest = [
      lines.length > MOST_LINES && `and ${lines.length - MOST_LINES} more`,
      isScatter && others > 0 && `This point is also ${counted(others, "other row")}.`,
    ];
    setChildren(
      tip,
      !isScatter && html("h2", {}, labelIn(row, layout.x)),
      ...written(lines.slice(0, MOST_LINES), width, getComputedStyle(tip).font),
      ...rest.map((text) => text && html("p", { class: "muted" }, text)),
    );
  }

  function show(place: number): void {
    current = place;
    const stop = stops[place] ?? [];
    const [first] = stop;
    setChildren(tip);
    setChildren(marks);
    if (!first) return;

    const { left, top, width, height } = plot.chart.chartArea;
    const at = plot.pixelAt(first.x);
    const rule = plot.isLying
      ? { left, top: at, width, height: 1 }
      : { left: at, top, width: 1, height };
    if (!isScatter) marks.append(placed(html("i", { class: "rule" }), rule));
    const dots = stop.slice(0, MOST_LINES).flatMap((point) => {
      const spot = plot.spotOf(point);
      return spot ? [placed(swatch(point.series), { left: spot.x - 5, top: spot.y - 5 })] : [];
    });
    marks.append(...dots);
    const covered = dots.length > 0 ? dots : [...marks.children];
    covered[0]?.scrollIntoView({ block: "nearest" });
    placeBeside(tip, covered, (room) => fill(stop, first, room));
  }

  function showNearest({ clientX, clientY }: PointerEvent): void {
    const { left, top } = frame.getBoundingClientRect();
    const [x, y] = [clientX - left, clientY - top];
    const distances = stops.map(([point]) => {
      const spot = isScatter && plot.spotOf(point as Point);
      if (spot) return Math.hypot(spot.x - x, spot.y - y);
      return Math.abs(plot.pixelAt(point?.x ?? 0) - (plot.isLying ? y : x));
    });
    const least = distances.reduce((one, other) => Math.min(one, other), Infinity);
    if (distances.indexOf(least) !== current) show(distances.indexOf(least));
  }

  frame.onpointermove = showNearest;
  frame.onpointerdown = showNearest;
  frame.onpointerleave = ({ pointerType }) => pointerType === "touch" || show(-1);
  frame.onpointercancel = () => show(-1);
  frame.onwheel = () => show(-1);
  frame.onblur = () => show(-1);
  frame.onkeydown = (event) => {
    const step = STEPS[event.key];
    if (step) show(Math.max(0, Math.min(stops.length - 1, current + step)));
    else if (event.key === "Escape" && current >= 0) show(-1);
    else return;
    event.preventDefault();
  };
}

/** The names give way to the values, which are never cut. */
function written(lines: Line[], width: number, font: string): HTMLElement[] {
  const widest = Math.max(...lines.map(([, value]) => widthOf(shown(value), `bold ${font}`)));
  const room = Math.min(Math.max(width - SPACING - widest, NAME_PIXELS.least), NAME_PIXELS.most);
  const names = shortened(
    lines.map(([name]) => name),
    (text) => widthOf(text, font) <= room,
  );
  return lines.map(([name, value, series]) =>
    html(
      "p",
      {},
      html("span", {}, series && swatch(series), names.get(name)),
      " ",
      html("b", { class: value === null && "null" }, shown(value)),
    ),
  );
}

function cutText(value: string | null): string | null {
  const characters = [...(value ?? "")];
  return characters.length > LONGEST_TEXT
    ? `${characters.slice(0, LONGEST_TEXT).join("")}…`
    : value;
}

function placed(element: HTMLElement, pixels: Record<string, number>): HTMLElement {
  for (const [name, value] of Object.entries(pixels)) element.style.setProperty(name, `${value}px`);
  return element;
}
