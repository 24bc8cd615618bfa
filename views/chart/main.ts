// The view of chart_query.
import { button, type Child, choice, counted, html, setChildren } from "../shared/dom.ts";
import { header, host, noteList, showState, start } from "../shared/view.ts";
import "./style.css";
import { type Data, type Kind, type Plotted, plotted, rowsOf, type Series } from "./model.ts";
import { drawPlot, type Plot } from "./plot.ts";
import { tableOf } from "./table.ts";
import { addTooltip, swatch } from "./tooltip.ts";

const FORMS = { line: "Line", bar: "Bar", scatter: "Scatter", table: "Table" };

function draw(data: Data, root: HTMLElement): void {
  const { chart } = data;
  const rows = rowsOf(data);
  const title =
    chart.title ??
    `${chart.y.join(", ")} by ${chart.x}${chart.series === null ? "" : ` and ${chart.series}`}`;
  const content = html("div", { class: "content" });
  const legend = html("div", { class: "legend", role: "group", "aria-label": "Series" });
  const frame = html("div", {
    class: "frame",
    tabindex: 0,
    role: "application",
    "aria-label": `Chart of ${title}. Arrow keys read its values.`,
  });
  let plot: Plot | undefined;
  let redraw = (): void => {};

  function show(form: Kind | "table"): void {
    if (form === "table") {
      redraw = () => {};
      setChildren(legend);
      setChildren(content, tableOf(data, rows));
      return;
    }
    const points = plotted(data, rows, form);
    redraw = () => {
      plot?.chart.destroy();
      const canvas = html("canvas", { "aria-hidden": "true" });
      setChildren(frame, canvas);
      plot = drawPlot(canvas, data, points, form);
      frame.style.setProperty(
        "--rows",
        String(plot.isLying ? points.labels.length * Math.sqrt(points.series.length) : 0),
      );
      addTooltip(frame, plot, data, points, form);
    };
    setChildren(legend, ...points.series.map((series) => legendEntry(series, redraw)));
    setChildren(content, ...omissions(data, points), frame);
    redraw();
  }

  // The banner says that the rows were cut.
  const notes = data.notes?.filter((note) => !note.startsWith("Output truncated"));
  const toolbar = html(
    "div",
    { class: "toolbar" },
    legend,
    choice("Form", FORMS, chart.kind, show),
  );
  setChildren(
    root,
    header(title, [counted(rows.length, "row")], data),
    toolbar,
    cutBanner(data),
    content,
    noteList(notes),
  );
  show(chart.kind);
  // A canvas keeps the colours that it was drawn with, and the width decides how bars lie.
  host.addEventListener("change", () => redraw());
  let width = innerWidth;
  window.onresize = () => {
    if (innerWidth !== width) redraw();
    width = innerWidth;
  };
}

function legendEntry(series: Series, onChange: () => void): HTMLElement {
  const toggle = (): void => {
    series.isHidden = !series.isHidden;
    entry.ariaPressed = String(!series.isHidden);
    onChange();
  };
  const entry = button(swatch(series), toggle, { "aria-pressed": "true", title: series.name });
  entry.append(html("span", {}, series.name));
  return entry;
}

function cutBanner({ rows, total_rows }: Data): Child {
  if (rows.length === total_rows) return null;
  const all =
    total_rows === null ? ", and there are more" : ` of ${total_rows.toLocaleString("en")}`;
  return banner(`Cut: this is only the first ${counted(rows.length, "row")}${all}.`);
}

function omissions({ chart }: Data, { series, unplaced }: Plotted): Child[] {
  const points = series.flatMap((one) => one.points);
  const endless = points.filter(
    ({ y, row, series }) => y === null && row[series.column] !== null,
  ).length;
  return [
    unplaced > 0 &&
      banner(
        `Not drawn: ${counted(unplaced, "row")} whose ${chart.x} is NULL or has no place on the axis.`,
      ),
    endless > 0 && banner(`Shown as gaps: ${counted(endless, "value")} of NaN or infinity.`),
    points.length > 0 &&
      points.every(({ y }) => y === null) &&
      banner("No value can be drawn. The table has them."),
  ];
}

function banner(text: string): HTMLElement {
  return html("p", { class: "banner" }, text);
}

start<Data>({
  tool: "chart_query",
  list: "rows",
  loading: "Running the query…",
  draw(data, root) {
    const message = data.total_rows === 0 ? "The query gave no rows." : "Not even one row fits.";
    if (data.rows.length > 0) draw(data, root);
    else showState("empty", message, noteList(data.notes));
  },
});
