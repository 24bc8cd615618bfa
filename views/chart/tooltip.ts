// The exact values at the pointer, or at the place that the arrow keys have reached.
import { html, setChildren } from "../shared/dom.ts";
import { type Data, type Kind, type Plotted, type Point, type Series, shown } from "./model.ts";
import { colourOf, isDashed, type Plot } from "./plot.ts";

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
const OFFSET = 14;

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
  { series }: Plotted,
  kind: Kind,
): void {
  const points = series.flatMap(({ points, isHidden }) => (isHidden ? [] : points));
  points.sort((one, other) => one.x - other.x);
  const isScatter = kind === "scatter";
  const stops = isScatter
    ? points.filter(({ y }) => y !== null).map((point) => [point])
    : [...Map.groupBy(points, ({ x }) => x).values()];
  const along = plot.isLying ? "y" : "x";
  const marks = html("div", { class: "marks" });
  const tip = html("div", { class: "tooltip", role: "status" });
  frame.append(marks, tip);
  let current = -1;

  function show(place: number): void {
    current = place;
    const stop = stops[place] ?? [];
    const [first] = stop;
    setChildren(tip, ...(first ? linesOf(stop, first, data, isScatter) : []));
    setChildren(marks);
    if (!first) return;

    const { left, top, width, height } = plot.chart.chartArea;
    const at = plot.pixelsOf(first);
    if (!isScatter) {
      const rule = plot.isLying
        ? { left, top: at.y, width, height: 1 }
        : { left: at.x, top, width: 1, height };
      marks.append(placed(html("i", { class: "rule" }), rule));
    }
    for (const point of stop.slice(0, MOST_LINES).filter(({ y }) => y !== null && kind !== "bar")) {
      const { x, y } = plot.pixelsOf(point);
      marks.append(placed(swatch(point.series), { left: x - 5, top: y - 5 }));
    }
    const beside = (position: number, size: number, room: number): number =>
      Math.max(0, position + OFFSET + size > room ? position - OFFSET - size : position + OFFSET);
    placed(tip, { left: 0, top: 0 });
    placed(tip, {
      left: beside(plot.isLying ? left + width : at.x, tip.offsetWidth, frame.clientWidth),
      top: beside(isScatter || plot.isLying ? at.y : top, tip.offsetHeight, frame.clientHeight),
    });
  }

  function showNearest({ clientX, clientY }: PointerEvent): void {
    const { left, top } = frame.getBoundingClientRect();
    const pointer = { x: clientX - left, y: clientY - top };
    const distances = stops.map(([point]) => {
      const at = plot.pixelsOf(point as Point);
      return isScatter
        ? Math.hypot(at.x - pointer.x, at.y - pointer.y)
        : Math.abs(at[along] - pointer[along]);
    });
    const least = distances.reduce((one, other) => Math.min(one, other), Infinity);
    if (distances.indexOf(least) !== current) show(distances.indexOf(least));
  }

  frame.onpointermove = showNearest;
  frame.onpointerdown = showNearest;
  frame.onpointerleave = ({ pointerType }) => pointerType === "touch" || show(-1);
  frame.onblur = () => show(-1);
  frame.onkeydown = (event) => {
    const step = STEPS[event.key];
    if (event.key === "Escape") show(-1);
    if (!step) return;
    event.preventDefault();
    show(Math.max(0, Math.min(stops.length - 1, current + step)));
  };
}

function linesOf(
  stop: Point[],
  { row }: Point,
  { chart, columns }: Data,
  isScatter: boolean,
): HTMLElement[] {
  const line = (name: string, value: string | null | undefined, series?: Series): HTMLElement =>
    html(
      "p",
      {},
      html("span", {}, series && swatch(series), name),
      " ",
      html("b", { class: value === null && "null" }, shown(value)),
    );
  // In a scatter chart each point is one row, so its other columns are shown to identify it.
  if (isScatter) return columns.slice(0, MOST_LINES).map((name, column) => line(name, row[column]));
  const lines = stop
    .slice(0, MOST_LINES)
    .map(({ series, row }) => line(series.name, row[series.column], series));
  const rest = stop.length - lines.length;
  return [
    html("h2", {}, shown(row[columns.indexOf(chart.x)])),
    ...lines,
    ...(rest > 0 ? [html("p", { class: "muted" }, `and ${rest} more`)] : []),
  ];
}

function placed(element: HTMLElement, pixels: Record<string, number>): HTMLElement {
  for (const [name, value] of Object.entries(pixels)) element.style.setProperty(name, `${value}px`);
  return element;
}
