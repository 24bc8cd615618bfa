// The chart itself, drawn by Chart.js.
import {
  BarController,
  BarElement,
  CategoryScale,
  Chart,
  type ChartDataset,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
} from "chart.js";
import { html } from "../shared/dom.ts";
import { shortened, widthOf } from "../shared/shorten.ts";
import { type Axis, barMargins, numberAxis, timeAxis } from "./axes.ts";
import { type Data, type Layout, nameOf } from "./data.ts";
import type { Plotted, Point, Series } from "./model.ts";

Chart.register(
  BarController,
  BarElement,
  CategoryScale,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
);

const COLOURS = 10;
const FONT_PIXELS = 11;
/** The server draws no more bars than this unasked. */
const MOST_LYING_BARS = 300;
const ROOM_FOR_Y_AXIS = 70;
const SLANTED_LABEL_PIXELS = 110;

/** A place on the canvas. A bar reaches from `base` to its place. */
export interface Spot {
  x: number;
  y: number;
  base?: number;
}

export interface Plot {
  chart: Chart;
  /** Whether x runs downwards, which gives long labels room. */
  isLying: boolean;
  /** Gives the pixel at which a value of x lies along its axis. */
  pixelAt(x: number): number;
  spotOf(point: Point): Spot | undefined;
}

/** Gives a series' colour as CSS. After ten series the colours repeat, with dashed lines. */
export function colourOf({ place }: Series): string {
  return `var(--series-${place % COLOURS})`;
}

export function isDashed({ place }: Series): boolean {
  return place >= COLOURS;
}

/** Fills `frame` with a canvas, and gives the frame the height that lying bars or panels need. */
export function drawPlot(frame: HTMLElement, data: Data, layout: Layout, plotted: Plotted): Plot {
  const { kind, labels, points } = plotted;
  const { fontFamily } = getComputedStyle(document.body);
  const pixelsIn = (text: string): number => widthOf(text, `${FONT_PIXELS}px ${fontFamily}`);
  const width = frame.clientWidth;
  const roomForEach = (width - ROOM_FOR_Y_AXIS) / labels.length - 8;
  const isCrowded = labels.some((label) => pixelsIn(label) > roomForEach);
  const isLying = kind === "bar" && isCrowded && labels.length <= MOST_LYING_BARS;
  const [along, across] = isLying ? (["y", "x"] as const) : (["x", "y"] as const);
  const isStacked = kind === "bar" && layout.is_stacked;
  // The length of a bar is its value, so all bars share one scale.
  const panels = (kind === "bar" ? [layout.y] : layout.panels).filter((columns) =>
    [...points.keys()].some(({ column }) => columns.includes(column)),
  );
  const rowPixels = Math.max(20, isStacked ? 0 : 6 * points.size + 8);
  const needed = isLying ? labels.length * rowPixels : panels.length * 130;
  frame.style.setProperty("--needed", `${needed + 60}px`);
  frame.classList.toggle("tall", needed > 300);

  function labelAxis(): Axis {
    const room = isLying ? Math.min(0.38 * width, 280) : SLANTED_LABEL_PIXELS;
    const cut = shortened(labels, (text) => !isCrowded || pixelsIn(text) <= room);
    const ticks = { autoSkip: !isLying && isCrowded };
    const texts = labels.map((label) => cut.get(label) ?? label);
    return { type: "category", labels: texts, offset: true, ticks };
  }

  function valueAxis(columns: number[], place: number): Axis {
    const own = [...points].flatMap(([{ column }, all]) => (columns.includes(column) ? all : []));
    const axis = numberAxis(
      own.map(({ y }) => y ?? 0),
      false,
    );
    const isNamed = columns.length === 1 || panels.length > 1;
    const isTimed = columns.some((column) => data.column_types[column] === "interval");
    const names = isNamed ? columns.map((column) => data.columns[column]).join(", ") : "";
    const title = `${names} ${isTimed ? `(${data.layout.duration_unit})` : ""}`.trim();
    const room = isLying ? width / 2 : panels.length > 1 ? 120 : 200;
    const cut = shortened([title], (text) => pixelsIn(text) <= room).get(title) ?? title;
    const stack = panels.length > 1 && {
      stack: "panels",
      offset: true,
      weight: -place,
      beginAtZero: true,
    };
    // Rounded shares can add up to a little over the whole.
    const bounds = isStacked ? "data" : "ticks";
    const position = isLying ? "top" : "left";
    return { ...styled(axis, cut, true), ...stack, position, bounds, stacked: isStacked } as Axis;
  }

  const zone = plotted.zone ? ` (${plotted.zone})` : "";
  const xAxis = plotted.scale === "label" ? labelAxis() : scaleAxis(plotted, layout);
  const xTitle = isLying ? "" : nameOf(data, layout.x) + zone;
  const scales = {
    [along]: { ...styled(xAxis, xTitle, kind === "scatter"), stacked: isStacked },
    ...Object.fromEntries(panels.map((one, place) => [across + place, valueAxis(one, place)])),
  };

  const places = new Map<Point, [dataset: number, index: number]>();
  const datasets = [...points].map(([series, own], dataset) => {
    const drawn = kind === "line" ? withBreaks(own, plotted.longestGap) : own;
    for (const [index, point] of drawn.entries()) places.set(point, [dataset, index]);
    return {
      ...styleOf(series, drawn, plotted),
      [`${across}AxisID`]: across + panels.findIndex((one) => one.includes(series.column)),
      data: drawn.map((point) => ({ [along]: point.x, [across]: point.y })),
    };
  });
  Chart.defaults.color = resolved("var(--muted)");
  Chart.defaults.font.family = fontFamily;
  Chart.defaults.font.size = FONT_PIXELS;
  const chart = new Chart(frame.appendChild(html("canvas", { "aria-hidden": "true" })), {
    type: kind === "bar" ? "bar" : "line",
    data: { labels, datasets: datasets as unknown as ChartDataset<"bar" | "line">[] },
    plugins: [{ id: "dividers", afterDraw: drawDividers }],
    options: {
      indexAxis: along,
      animation: false,
      parsing: false,
      events: [],
      maintainAspectRatio: false,
      scales: scales as never,
    },
  }) as Chart;

  return {
    chart,
    isLying,
    pixelAt: (x) => chart.scales[along]?.getPixelForValue(x) ?? 0,
    spotOf(point) {
      const [dataset = 0, index = 0] = places.get(point) ?? [];
      return point.y === null ? undefined : chart.getDatasetMeta(dataset).data[index];
    },
  };
}

/** A rule across the canvas shows where one scale ends and the next begins. */
function drawDividers({ ctx, scales, width }: Chart): void {
  ctx.save();
  ctx.fillStyle = resolved("var(--edge)");
  for (const [name, { top }] of Object.entries(scales)) {
    if (/^y[1-9]/.test(name)) ctx.fillRect(0, Math.round(top), width, 1);
  }
  ctx.restore();
}

function scaleAxis({ kind, scale, xs }: Plotted, { x }: Layout): Axis {
  const margins = kind === "bar" ? barMargins(xs) : { offset: xs.length < 2 };
  if (scale === "time") return { ...timeAxis(xs, x.period), ...margins } as Axis;
  const bounds = kind === "scatter" ? "ticks" : "data";
  return { ...numberAxis(xs, kind !== "scatter"), ...margins, bounds } as Axis;
}

function styled(axis: Axis, text: string, hasGrid: boolean): Axis {
  return {
    ...axis,
    title: { display: text !== "", text },
    grid: { display: hasGrid, color: resolved("var(--grid)"), tickLength: 6 },
    border: { display: !hasGrid, color: resolved("var(--line)") },
  } as Axis;
}

/** Puts a gap wherever a period or a step has no row, since a line would claim a value for it. */
function withBreaks(points: Point[], longestGap: number): Point[] {
  return points.flatMap((point, place) => {
    const gap = point.x - (points[place - 1] ?? point).x;
    return gap > longestGap ? [{ ...point, x: point.x - gap / 2, y: null }, point] : [point];
  });
}

function styleOf(
  series: Series,
  points: Point[],
  { kind, points: all }: Plotted,
): Partial<ChartDataset<"bar"> | ChartDataset<"line">> {
  const colour = resolved(colourOf(series));
  const faint = resolved(
    `color-mix(in srgb, ${colourOf(series)} ${isDashed(series) ? 25 : 65}%, transparent)`,
  );
  if (kind === "bar") {
    const fill = isDashed(series)
      ? { backgroundColor: faint, borderWidth: 1 }
      : { backgroundColor: colour };
    return { ...fill, borderColor: colour, borderRadius: 2, maxBarThickness: 56 };
  }
  if (kind === "scatter") {
    const pointRadius = points.length > 300 ? 2.2 : 3.5;
    return {
      showLine: false,
      pointRadius,
      borderWidth: Number(isDashed(series)),
      borderColor: colour,
      backgroundColor: faint,
    };
  }
  const hasDots = points.length <= 40 && points.length * all.size <= 160;
  // A point between two gaps has no line to show it.
  const isAlone = (place: number): boolean =>
    (points[place - 1]?.y ?? points[place + 1]?.y ?? null) === null;
  return {
    borderColor: colour,
    backgroundColor: colour,
    borderWidth: points.length > 400 ? 1.25 : 2,
    borderJoinStyle: "round",
    borderDash: isDashed(series) ? [5, 4] : [],
    pointBorderWidth: 0,
    pointRadius: points.map((_, place) => (hasDots || isAlone(place) ? 3 : 0)),
  };
}

/** Resolves a colour's CSS variables, which a canvas cannot do. */
function resolved(colour: string): string {
  const probe = document.body.appendChild(html("i"));
  probe.style.color = colour;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}
