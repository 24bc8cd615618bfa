// What the server sends, and the same in the form that the chart's code draws.
import type { Data, Kind, Layout, Row } from "../chart/data.ts";
import type { Result } from "../shared/view.ts";

interface Statement {
  query_id: string;
  query: string | null;
}

export interface Change {
  /** It happened after this time, and by `at`. */
  after: string;
  at: string;
  description: string;
}

export interface Activity extends Result {
  verdict: string;
  period?: { since: string; until: string } | null;
  series?: Statement[];
  /** Each step has a figure for each of `series` and then one for the rest, or none in a gap. */
  load: { at: string; ms_per_second: string[] | null }[];
  changes?: Change[];
  slowest_statements: (Statement & { total_ms: string })[];
}

interface Drawing {
  kind: Kind;
  title: string;
  data: Data;
  layout: Layout;
  rows: Row[];
}

const MOST_BARS = 10;

/** Draws lines over time where there is a history, and otherwise a bar for each statement. */
export function chartOf({ load, series = [], slowest_statements: slowest }: Activity): Drawing {
  if (load.length < 2) {
    const rows = slowest.slice(0, MOST_BARS).map((one) => [nameOf(one), one.total_ms]);
    return drawing("bar", "Time by statement", ["statement", "total ms"], rows);
  }
  const columns = ["time", ...series.map(nameOf), "all others"];
  const rows = load.map(({ at, ms_per_second: figures }) => [at, ...(figures ?? [])]);
  return drawing("line", "Load by statement, in ms for each second", columns, rows);
}

function nameOf({ query, query_id }: Statement): string {
  return query?.replace(/\s+/g, " ") ?? `statement ${query_id}`;
}

/** The first column is x, and each other one is a series. */
function drawing(kind: Kind, title: string, columns: string[], rows: Row[]): Drawing {
  const cells = columns.map((_, place) => place);
  const layout = {
    x: { columns: [0], cell: 0, period: null, is_utc: false },
    series: null,
    y: cells.slice(1),
    panels: [cells.slice(1)],
    first_rows: [0],
    is_stacked: false,
    sorts_labels: false,
  };
  const data: Data = {
    chart: { kind, x_scale: kind === "line" ? "time" : "label", title },
    layout: { cells, periods: [], duration_unit: "seconds", plot: layout },
    omissions: [],
    rows,
    total_rows: rows.length,
    columns,
    column_types: [],
  };
  return { kind, title, data, layout, rows };
}
