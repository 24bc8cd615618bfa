// What the server sends. It has chosen the chart, and has worked out each position that a value's
// text does not give.
import type { Result } from "../shared/view.ts";
import { type Period, periodName, timeOf } from "./times.ts";

export type Kind = "line" | "bar" | "scatter";

/** One column, or several that make one date or one name. */
export interface Field {
  columns: number[];
  /** The cell of a row that holds the field's position. */
  cell: number;
  period: Period | null;
  /** Whether the periods start in UTC, and not in the zone that the values show. */
  is_utc: boolean;
}

export interface Layout {
  x: Field;
  series: Field | null;
  y: number[];
  /** The columns of `y`, in groups that can share a scale. */
  panels: number[][];
  /** The first row of each series that is drawn, in the order of the legend. */
  first_rows: number[];
  is_stacked: boolean;
  sorts_labels: boolean;
}

export interface Data extends Result {
  chart: {
    kind: Kind | "number" | "table";
    x_scale: "time" | "number" | "label" | null;
    title: string | null;
  };
  layout: {
    /** For each column, the cell of a row that holds its position. */
    cells: number[];
    /** For each column, the period that all its values start or spell. */
    periods: (Period | null)[];
    /** The unit in which those cells count an interval. */
    duration_unit: string;
    plot: Layout | null;
  };
  /** Sentences that say what is not drawn. */
  omissions: string[];
  /** The columns of a row are followed by the cells that the server added. */
  rows: unknown[][];
  total_rows: number | null;
  columns: string[];
  column_types: string[];
  csv?: string;
}

/** A row's cells as text. */
export type Row = (string | null)[];

const AMOUNTS = ["int2", "int4", "int8", "float4", "float8", "numeric", "money", "interval"];

export function rowsOf({ rows }: Data): Row[] {
  const text = (value: unknown): string | null =>
    value === null || typeof value === "string" ? value : JSON.stringify(value);
  return rows.map((row) => row.map(text));
}

export function shown(value: string | null | undefined): string {
  return value === "" ? '""' : (value ?? "NULL");
}

export function holdsAmounts({ column_types }: Data, column: number): boolean {
  return AMOUNTS.includes(column_types[column] ?? "");
}

export function nameOf({ columns }: Data, field: Field): string {
  return field.columns.map((column) => columns[column]).join(", ");
}

/** Rows have the same key if they have the same values in the field. */
export function keyIn(row: Row, field: Field | null): string {
  return JSON.stringify(field?.columns.map((column) => row[column]) ?? []);
}

/** Names a period as people do, such as "Mar 2031". Any other value is given as it is. */
export function labelIn(row: Row, { columns, cell, period }: Field): string {
  const start = period && timeOf(row[cell]);
  if (period && start) return periodName(start, period);
  return columns.map((column) => shown(row[column])).join(" · ");
}
