// Turns rows into points. A value becomes a double only to find its position. Whatever a person
// reads is the value's exact text.
import type { Result } from "../shared/view.ts";
import { clockFor } from "./times.ts";

export type Kind = "line" | "bar" | "scatter";

export interface Data extends Result {
  chart: {
    kind: Kind;
    x: string;
    x_scale: "time" | "number" | "label";
    y: string[];
    series: string | null;
    title: string | null;
  };
  /** A row is an array in a view's data, and an object in the tool's JSON result. */
  rows: (unknown[] | Record<string, unknown>)[];
  total_rows: number | null;
  columns: string[];
  column_types: string[];
}

/** A row's values as text. */
export type Row = (string | null)[];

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
  /** The position in a row of the column that gives this series its y. */
  column: number;
  points: Point[];
  isHidden: boolean;
}

export interface Plotted {
  series: Series[];
  /** On an axis of labels, the label at each x. */
  labels: string[];
  /** How many rows have an x that cannot be placed on the axis. */
  unplaced: number;
  /** The offset that an axis of instants is read in, such as `UTC+01:00`, if it has just one. */
  zone: string | null;
}

/** The tool has the same limit, and adds a note when there are more series. */
const MOST_SERIES = 20;
const NUMBER_TYPES = ["int2", "int4", "int8", "float4", "float8", "numeric"];

export function rowsOf({ rows, columns }: Data): Row[] {
  const text = (value: unknown): string | null =>
    value === null || typeof value === "string" ? value : JSON.stringify(value);
  return rows.map((row) => (Array.isArray(row) ? row : columns.map((name) => row[name])).map(text));
}

export function shown(value: string | null | undefined): string {
  return value === "" ? '""' : (value ?? "NULL");
}

export function holdsNumbers({ column_types }: Data, column: number): boolean {
  return NUMBER_TYPES.includes(column_types[column] ?? "");
}

export function plotted({ chart, columns }: Data, rows: Row[], kind: Kind): Plotted {
  const xColumn = columns.indexOf(chart.x);
  const seriesColumn = chart.series === null ? -1 : columns.indexOf(chart.series);
  const clock = clockFor(chart.x_scale === "time" ? rows.map((row) => row[xColumn]) : []);
  const result: Plotted = { series: [], labels: [], unplaced: 0, zone: clock.zone };
  const groups = new Map<string | null | undefined, Series[]>();
  const slots = new Map<string, number>();
  const repeats = new Map<string, number>();

  // A label that one series has twice gets two places, or one bar would hide the other.
  function slotOf(row: Row): number {
    const pair = JSON.stringify([row[xColumn], row[seriesColumn]]);
    const nth = kind === "scatter" ? 0 : (repeats.get(pair) ?? 0);
    repeats.set(pair, nth + 1);
    const key = JSON.stringify([row[xColumn], nth]);
    if (!slots.has(key)) slots.set(key, result.labels.push(shown(row[xColumn])) - 1);
    return slots.get(key) ?? 0;
  }

  function newSeries(group: string | null | undefined): Series[] {
    return chart.y.slice(0, MOST_SERIES - result.series.length).map((y) => {
      const names = [
        seriesColumn >= 0 && shown(group),
        (seriesColumn < 0 || chart.y.length > 1) && y,
      ];
      const name = names.filter(Boolean).join(" · ");
      const series = {
        place: result.series.length,
        name,
        column: columns.indexOf(y),
        points: [],
        isHidden: false,
      };
      result.series.push(series);
      return series;
    });
  }

  const place = {
    label: slotOf,
    time: (row: Row) => clock.placeOf(row[xColumn]),
    number: (row: Row) => numberOf(row[xColumn]),
  };
  for (const row of rows) {
    const group = row[seriesColumn];
    const own = groups.get(group) ?? newSeries(group);
    groups.set(group, own);
    if (own.length === 0) continue;
    const x = place[chart.x_scale](row);
    if (x === null) result.unplaced++;
    else
      for (const series of own)
        series.points.push({ x, y: numberOf(row[series.column]), row, series });
  }
  for (const { points } of result.series) points.sort((one, other) => one.x - other.x);
  return result;
}

function numberOf(text: string | null | undefined): number | null {
  return text && Number.isFinite(Number(text)) ? Number(text) : null;
}
