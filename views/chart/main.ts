// The view of chart_query.
import { type Child, choice, counted, html, setChildren } from "../shared/dom.ts";
import { downloadButton } from "../shared/download.ts";
import {
  canRepeat,
  header,
  noteList,
  onNewLook,
  repeatFor,
  showState,
  start,
  withCode,
} from "../shared/view.ts";
import "./style.css";
import { type Data, type Kind, type Layout, nameOf, type Row, rowsOf } from "./data.ts";
import { figuresOf } from "./figures.ts";
import { legendEntries } from "./legend.ts";
import { type Plotted, plotted, seriesOf } from "./model.ts";
import { drawPlot, type Plot } from "./plot.ts";
import { tableOf } from "./table.ts";
import { addTooltip } from "./tooltip.ts";

const FORMS = { line: "Line", bar: "Bar", scatter: "Scatter", table: "Table" };

function draw(data: Data, root: HTMLElement): void {
  const { plot: layout } = data.layout;
  const rows = rowsOf(data);
  const title = data.chart.title ?? titleOf(data);
  const toolbar = html("div", { class: "toolbar" }, csvButton(data, title));
  const content = html("div", { class: "content" });
  // The banner says that the rows were cut.
  const notes = data.notes?.filter((note) => !note.startsWith("Output truncated"));
  const facts = [counted(rows.length, "row"), data.chart.kind === "table" && "no chart suits them"];
  setChildren(root, header(title, facts, data), toolbar, cutBanner(data), content, noteList(notes));

  if (layout) offerForms(data, layout, rows, { title, toolbar, content });
  else if (data.chart.kind === "number") content.append(figuresOf(data, rows[0] ?? []));
  else content.append(tableOf(data, rows, () => {}));
}

function offerForms(
  data: Data,
  layout: Layout,
  rows: Row[],
  { title, toolbar, content }: { title: string; toolbar: HTMLElement; content: HTMLElement },
): void {
  const series = seriesOf(data, layout, rows);
  const legend = html("div", { class: "legend", role: "group", "aria-label": "Series" });
  const legendTitle =
    layout.series && html("span", { class: "muted" }, nameOf(data, layout.series));
  const frame = html("div", {
    class: "frame",
    tabindex: 0,
    role: "application",
    "aria-label": `Chart of ${title}. Arrow keys read its values.`,
  });
  const hint = html("p", { class: "hint muted" });
  const banners = data.omissions.map(banner);
  let form = data.chart.kind as Kind | "table";
  let [sorted, sortedLayout] = [rows, layout];
  let plot: Plot | undefined;
  // One table serves throughout, so it keeps its order and its page. Labels follow that order.
  const table = tableOf(data, rows, (ordered) => {
    [sorted, sortedLayout] = [ordered, { ...layout, sorts_labels: false }];
  });

  function redrawPlot(): void {
    if (form === "table") return;
    const points = plotted(data, sortedLayout, series, sorted, form);
    plot?.chart.destroy();
    setChildren(frame);
    plot = drawPlot(frame, data, layout, points);
    addTooltip(frame, plot, data, layout, points);
    const isScrolled = frame.offsetHeight > (frame.parentElement?.clientHeight ?? 0) + 20;
    hint.textContent = plot.isLying && isScrolled ? scrollHint(points) : breakHint(layout, points);
  }

  function redraw(): void {
    if (form === "table") return;
    const isNamedOnAxis = series.length === 1 && !layout.series;
    if (!isNamedOnAxis)
      setChildren(legend, legendTitle, ...legendEntries(legend, series, redrawPlot));
    redrawPlot();
  }

  function show(chosen: Kind | "table"): void {
    form = chosen;
    const chart = [...banners, legend, html("div", { class: "plot" }, frame), hint];
    setChildren(content, ...(form === "table" ? [table] : chart));
    redraw();
  }

  toolbar.prepend(choice("Form", FORMS, form, show));
  show(form);
  onNewLook(redraw);
}

function titleOf(data: Data): string {
  const { plot } = data.layout;
  if (!plot) return "Query result";
  const measures = plot.y.map((column) => data.columns[column]).join(", ");
  const keys = [plot.x, plot.series].flatMap((field) => (field ? [nameOf(data, field)] : []));
  return `${measures} by ${keys.join(" and ")}`;
}

/** The server writes the file, by the rules of an export. A long one is fetched when it is wanted. */
function csvButton(data: Data, title: string): Child {
  if (data.csv === undefined && !canRepeat()) return null;
  return downloadButton("Save CSV", async () => {
    const text = data.csv ?? ((await repeatFor("file")) as { csv: string }).csv;
    return { title, extension: "csv", mimeType: "text/csv", text };
  });
}

function scrollHint({ labels }: Plotted): string {
  return `Scroll the chart to see all ${counted(labels.length, "label")}.`;
}

function breakHint({ x }: Layout, { kind, points, longestGap }: Plotted): string {
  const isBroken = [...points.values()].some((own) =>
    own.some((point, place) => point.x - (own[place - 1] ?? point).x > longestGap),
  );
  return kind === "line" && isBroken
    ? `A line breaks at each ${x.period ?? "step"} with no row.`
    : "";
}

function cutBanner({ rows, total_rows }: Data): Child {
  if (rows.length === total_rows) return null;
  const all =
    total_rows === null ? ", and there are more" : ` of ${total_rows.toLocaleString("en")}`;
  return banner(`Cut: this is only the first ${counted(rows.length, "row")}${all}.`);
}

function banner(text: string): HTMLElement {
  return html("p", { class: "banner" }, ...withCode(text));
}

start<Data>({
  tool: "chart_query",
  list: "omissions",
  loading: "Running the query…",
  draw(data, root) {
    const message = data.total_rows === 0 ? "The query gave no rows." : "Not even one row fits.";
    if (data.rows.length > 0) draw(data, root);
    else showState("empty", message, noteList(data.notes));
  },
});
