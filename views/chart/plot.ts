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
import { type Axis, barMargins, labelAxis, numberAxis, timeAxis } from "./axes.ts";
import type { Data, Kind, Plotted, Point, Series } from "./model.ts";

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
const MOST_LYING_BARS = 30;
/** From this ratio on, the smaller of two measures would lie flat on a shared axis. */
const OWN_AXIS_RATIO = 20;

export interface Plot {
  chart: Chart;
  /** Whether x runs downwards, which gives long labels room. */
  isLying: boolean;
  pixelsOf(point: Point): { x: number; y: number };
}

/** Gives a series' colour as CSS. After ten series the colours repeat, with dashed lines. */
export function colourOf({ place }: Series): string {
  return `var(--series-${place % COLOURS})`;
}

export function isDashed({ place }: Series): boolean {
  return place >= COLOURS;
}

export function drawPlot(
  canvas: HTMLCanvasElement,
  data: Data,
  plotted: Plotted,
  kind: Kind,
): Plot {
  const { x, x_scale, y, series: split } = data.chart;
  const { labels } = plotted;
  const series = plotted.series.filter(({ isHidden }) => !isHidden);
  const width = canvas.parentElement?.clientWidth ?? 0;
  const isCrowded = labels.some((label) => label.length * 7 > (width - 70) / labels.length);
  const isLying = kind === "bar" && isCrowded && labels.length <= MOST_LYING_BARS;
  const [along, across] = isLying ? (["y", "x"] as const) : (["x", "y"] as const);
  const second = split === null && y.length === 2 ? needingOwnAxis(series) : undefined;
  const axisOf = (one: Series): string => (one === second ? `${across}2` : across);

  const styled = (axis: Axis, text: string, hasGrid: boolean): Axis =>
    ({
      ...axis,
      title: { display: text !== "", text },
      grid: { display: hasGrid, color: resolved("var(--grid)"), tickLength: 6 },
      border: { display: !hasGrid, color: resolved("var(--line)") },
    }) as Axis;
  const xs = [...new Set(series.flatMap(({ points }) => points.map((point) => point.x)))];
  xs.sort((one, other) => one - other);
  const margins = kind === "bar" ? barMargins(xs) : {};
  const xAxes = {
    label: () => ({ ...labelAxis(labels, width < 480 ? 14 : undefined), offset: true }),
    time: () => ({ ...timeAxis(xs), ...margins }),
    number: () => ({
      ...numberAxis(kind === "scatter" ? [] : xs),
      ...margins,
      bounds: kind === "scatter" ? "ticks" : "data",
    }),
  };
  const zone = plotted.zone ? ` (${plotted.zone})` : "";
  const yTitle = second ? (series[0]?.name ?? "") : y.length === 1 ? (y[0] ?? "") : "";
  const scales = {
    [along]: styled(xAxes[x_scale]() as Axis, x + zone, kind === "scatter"),
    [across]: styled(numberAxis(), yTitle, true),
    ...(second && {
      [axisOf(second)]: {
        ...styled(numberAxis(), second.name, false),
        position: isLying ? "top" : "right",
      },
    }),
  };

  const datasets = series.map((one) => ({
    ...styleOf(one, kind),
    [`${across}AxisID`]: axisOf(one),
    data: one.points.map((point) => ({ [along]: point.x, [across]: point.y })),
  }));
  Chart.defaults.color = resolved("var(--muted)");
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  Chart.defaults.font.size = 11;
  const chart = new Chart(canvas, {
    type: kind === "bar" ? "bar" : "line",
    data: { labels, datasets: datasets as unknown as ChartDataset<"bar" | "line">[] },
    options: {
      indexAxis: along,
      animation: false,
      parsing: false,
      events: [],
      maintainAspectRatio: false,
      scales: scales as never,
    },
  }) as Chart;

  function pixelsOf(point: Point): { x: number; y: number } {
    const position = chart.scales[along]?.getPixelForValue(point.x) ?? 0;
    const value = chart.scales[axisOf(point.series)]?.getPixelForValue(point.y ?? Number.NaN) ?? 0;
    return isLying ? { x: value, y: position } : { x: position, y: value };
  }
  return { chart, isLying, pixelsOf };
}

function styleOf(series: Series, kind: Kind): Partial<ChartDataset<"bar"> | ChartDataset<"line">> {
  const { points } = series;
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
    pointRadius: points.map((_, place) => (points.length <= 40 || isAlone(place) ? 3 : 0)),
  };
}

function needingOwnAxis(series: Series[]): Series | undefined {
  const [one = 0, other = 0] = series.map(({ points }) =>
    Math.max(0, ...points.map(({ y }) => y ?? 0)),
  );
  // With negative values, the zeros of two axes would be at different heights.
  if (series.some(({ points }) => points.some(({ y }) => (y ?? 0) < 0))) return undefined;
  const least = Math.min(one, other);
  return least > 0 && Math.max(one, other) / least >= OWN_AXIS_RATIO ? series[1] : undefined;
}

/** Resolves a colour's CSS variables, which a canvas cannot do. */
function resolved(colour: string): string {
  const probe = document.body.appendChild(html("i"));
  probe.style.color = colour;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}
