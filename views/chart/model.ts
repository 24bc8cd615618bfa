// Turns rows into points. A value becomes a double only to find its position. Whatever a person
// reads is the value's exact text.
import { type Data, type Kind, keyIn, type Layout, labelIn, type Row } from "./data.ts";
import { clockFor, longestGapIn } from "./times.ts";

export interface Point {
  x: number;
  /** A null is drawn as a gap. */
  y: number | null;
  row: Row;
  series: Series;
}

export interface Series {
  place: number;
  name: string;
  /** The key that this series' rows share. */
  group: string;
  /** The column that gives this series its y. */
  column: number;
  isHidden: boolean;
}

export interface Plotted {
  kind: Kind;
  scale: "time" | "number" | "label";
  /** The points of each series that is not hidden, in the order of x. */
  points: Map<Series, Point[]>;
  /** The distinct values of x, in ascending order. */
  xs: number[];
  /** On an axis of labels, the label at each x. */
  labels: string[];
  /** Two points that are further apart than this have a missing period or step between them. */
  longestGap: number;
  /** The offset that an axis of instants is read in, such as `UTC+01:00`, if it has just one. */
  zone: string | null;
}

type Placed = [row: Row, x: number];

/** With more places than this along a scale, a bar would be too thin to see. */
const MOST_BAR_PLACES = 400;

export function seriesOf({ columns }: Data, layout: Layout, rows: Row[]): Series[] {
  const { series: split, y, first_rows } = layout;
  const all = first_rows.flatMap((first) => {
    const row = rows[first] ?? [];
    return y.map((column) => {
      const names = [split && labelIn(row, split), (!split || y.length > 1) && columns[column]];
      return { name: names.filter(Boolean).join(" · "), group: keyIn(row, split), column };
    });
  });
  return all.map((one, place) => ({ ...one, place, isHidden: false }));
}

export function plotted(
  data: Data,
  layout: Layout,
  series: Series[],
  rows: Row[],
  kind: Kind,
): Plotted {
  const { cell, period, is_utc } = layout.x;
  let scale = data.chart.x_scale ?? "label";
  const groups = Map.groupBy(series, ({ group }) => group);
  const drawn = rows.filter((row) => groups.has(keyIn(row, layout.series)));
  const clock = clockFor(scale === "time" ? drawn.map((row) => row[cell]) : []);
  const placeOf = scale === "time" ? clock.placeOf : numberOf;
  let placed = drawn.flatMap((row, order): Placed[] => {
    const x = scale === "label" && !layout.sorts_labels ? order : placeOf(row[cell]);
    return x === null ? [] : [[row, x]];
  });
  placed.sort(([, one], [, other]) => one - other);

  const labels: string[] = [];
  if (scale === "label" || (kind === "bar" && !suitsBars(placed, layout))) {
    scale = "label";
    placed = inSlots(placed, layout, kind, labels);
  }
  const points = new Map(series.filter((one) => !one.isHidden).map((one) => [one, [] as Point[]]));
  for (const [row, x] of placed) {
    for (const one of groups.get(keyIn(row, layout.series)) ?? []) {
      const y = numberOf(row[data.layout.cells[one.column] ?? one.column]);
      points.get(one)?.push({ x, y, row, series: one });
    }
  }
  for (const own of points.values()) own.sort((one, other) => one.x - other.x);
  const xs = [...new Set(placed.map(([, x]) => x))].sort((one, other) => one - other);
  const isMoments = scale === "time" && period === null;
  const longestGap =
    (scale === "time" && period && longestGapIn(period)) || (isMoments ? Infinity : 1.5 * step(xs));
  const zone = is_utc ? "UTC" : clock.zone;
  return { kind, scale, points, xs, labels, longestGap, zone };
}

export function leastGap(sorted: number[]): number {
  return sorted.reduce(
    (least, value, place) => Math.min(least, value - (sorted[place - 1] ?? -Infinity)),
    Infinity,
  );
}

/** Gives the size of the grid that the values lie on, or infinity if they lie on none. */
function step(sorted: number[]): number {
  const [first = 0, gap] = [sorted[0], leastGap(sorted)];
  const isOnGrid = (x: number): boolean =>
    Math.abs((x - first) / gap - Math.round((x - first) / gap)) < 1e-6;
  return sorted.every(isOnGrid) ? gap : Infinity;
}

/** Bars can stand along a scale only if none hides another and each is wide enough to see. */
function suitsBars(placed: Placed[], { series }: Layout): boolean {
  const xs = [...new Set(placed.map(([, x]) => x))];
  const places = ((xs.at(-1) ?? 0) - (xs[0] ?? 0)) / leastGap(xs);
  const spots = new Set(placed.map(([row, x]) => `${x} ${keyIn(row, series)}`));
  return spots.size === placed.length && places <= Math.max(MOST_BAR_PLACES, 2 * xs.length);
}

/** A label that one series has twice gets two slots, or one bar would hide the other. */
function inSlots(placed: Placed[], { x, series }: Layout, kind: Kind, labels: string[]): Placed[] {
  const slots = new Map<string, number>();
  const repeats = new Map<string, number>();
  return placed.map(([row]) => {
    const pair = keyIn(row, x) + keyIn(row, series);
    const nth = kind === "scatter" ? 0 : (repeats.get(pair) ?? 0);
    repeats.set(pair, nth + 1);
    const key = keyIn(row, x) + nth;
    const slot = slots.get(key) ?? labels.push(labelIn(row, x)) - 1;
    slots.set(key, slot);
    return [row, slot];
  });
}

function numberOf(text: string | null | undefined): number | null {
  return text && Number.isFinite(Number(text)) ? Number(text) : null;
}
