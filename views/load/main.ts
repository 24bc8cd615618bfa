// The view of get_activity: the time that statements took, drawn by the chart's code.
import "../chart/style.css";
import { legendEntries } from "../chart/legend.ts";
import { plotted, seriesOf } from "../chart/model.ts";
import { drawPlot, type Plot } from "../chart/plot.ts";
import { addTooltip } from "../chart/tooltip.ts";
import { html, setChildren } from "../shared/dom.ts";
import { header, noteList, onNewLook, start } from "../shared/view.ts";
import "./style.css";
import { changeList, markChanges } from "./changes.ts";
import { type Activity, chartOf } from "./data.ts";

function draw(activity: Activity, root: HTMLElement): void {
  const { kind, title, data, layout, rows } = chartOf(activity);
  const series = seriesOf(data, layout, rows);
  const legend = html("div", { class: "legend", role: "group", "aria-label": "Statements" });
  const frame = html("div", {
    class: "frame",
    tabindex: 0,
    role: "application",
    "aria-label": `${title}. Arrow keys read its values.`,
  });
  const changes = changeList(activity.changes ?? []);
  const verdict = html("p", { class: "verdict" }, activity.verdict);
  const chart = rows.length > 0 ? [legend, html("div", { class: "plot" }, frame)] : [];
  const content = html("div", { class: "content" }, verdict, ...chart, changes);
  const { period } = activity;
  const facts = [period ? `${period.since} to ${period.until}` : rows.length > 0 && "all time"];
  setChildren(root, header(title, facts, activity), content, noteList(activity.notes));
  if (rows.length === 0) return;

  let plot: Plot | undefined;
  function redrawPlot(): void {
    const points = plotted(data, layout, series, rows, kind);
    plot?.chart.destroy();
    setChildren(frame);
    plot = drawPlot(frame, data, layout, points);
    if (kind === "line") markChanges(frame, plot, activity);
    addTooltip(frame, plot, data, layout, points);
  }
  function redraw(): void {
    if (kind === "line") setChildren(legend, ...legendEntries(legend, series, redrawPlot));
    redrawPlot();
  }
  redraw();
  onNewLook(redraw);
}

start<Activity>({
  tool: "get_activity",
  list: "load",
  loading: "Looking at the database…",
  isCostly: (input) => Boolean(input.sample_seconds),
  draw,
});
