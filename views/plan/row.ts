// One node of the plan: its line, its warnings, and its details.
import { type Child, counted, html, icon } from "../shared/dom.ts";
import { duration, exact, type Measure, rounded, type Step, surprise, weightOf } from "./model.ts";

/** A node with this share of the whole is where to look first. */
const HEAVY = 0.3;
const WARNING = "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.6v.1";

/** `whole` is the time or cost of the whole plan. */
export function rowOf(step: Step, measure: Measure, whole: number): Child[] {
  const [, operation, subject] = step.label.match(/^(.*?)( (?:using|on) .*)?$/s) ?? [];
  const name = html(
    "div",
    { class: "name" },
    html(
      "span",
      { class: "twisty" },
      icon(step.below.length > 0 ? "M4 6l4 4 4-4" : "M7 8a1 1 0 1 0 2 0a1 1 0 1 0-2 0"),
    ),
    html(
      "div",
      {},
      step.subplan && html("span", { class: "tag" }, step.subplan),
      html("b", {}, operation),
      subject,
      step.left_out > 0 &&
        html("span", { class: "muted" }, ` and ${counted(step.left_out, "node")} not shown`),
      step.conditions[0] && html("code", { class: "first" }, step.conditions[0]),
    ),
  );
  return [
    html("div", { class: "line" }, name, weightCell(step, measure, whole), rowsCell(step)),
    ...step.warnings.map((text) =>
      html("p", { class: "warning" }, icon(WARNING), html("span", {}, text)),
    ),
    details(step),
  ];
}

function weightCell(step: Step, measure: Measure, whole: number): HTMLElement {
  const { own, total } = weightOf(step, measure);
  const share = (weight: number): number => (whole > 0 ? Math.min(1, weight / whole) : 0);
  const bar = (kind: string, weight: number): HTMLElement => {
    const element = html("i", { class: kind });
    element.style.width = `${share(weight) * 100}%`;
    return element;
  };
  const percent = share(own) * 100;
  return html(
    "div",
    { class: `weight ${share(own) >= HEAVY ? "heavy" : ""}` },
    html("span", {}, measure === "time" ? duration(own) : rounded(own)),
    html(
      "span",
      { class: "muted" },
      percent > 0 && percent < 1 ? "<1%" : `${Math.round(percent)}%`,
    ),
    html("div", { class: "track" }, bar("total", total), bar("own", own)),
  );
}

function rowsCell(step: Step): HTMLElement {
  const { actual_rows, estimated_rows, loops } = step;
  const estimate = html(
    "span",
    { class: actual_rows !== undefined && "muted" },
    `est. ${rounded(estimated_rows)}`,
  );
  const off = surprise(step);
  return html(
    "div",
    { class: "count" },
    html(
      "div",
      {},
      actual_rows !== undefined &&
        html("span", {}, loops ? `${rounded(actual_rows)} · ` : "never ran · "),
      estimate,
    ),
    " ",
    off && html("span", { class: "tag off" }, off),
    step.may_stop_early && html("span", { class: "muted" }, "may stop early"),
    loops !== undefined &&
      loops > 1 &&
      html("span", { class: "muted" }, ` ${rounded(loops)} loops`),
  );
}

function details(step: Step): HTMLElement {
  const ofEach = (step.loops ?? 0) > 1 ? ", for each loop" : "";
  const buffers = Object.entries(step.buffers ?? {}).filter(([, blocks]) => blocks > 0);
  const ownAndTotal = (measure: Measure, unit: string): string => {
    const { own, total } = weightOf(step, measure);
    return (
      exact(own) + unit + (own === total ? "" : `, and ${exact(total)}${unit} with the nodes below`)
    );
  };
  const facts = {
    Table: step.relation,
    Time: step.loops ? ownAndTotal("time", " ms") : undefined,
    Cost: ownAndTotal("cost", ""),
    Rows: `${step.loops ? `${exact(step.actual_rows ?? 0)} actual, ` : ""}${exact(step.estimated_rows)} estimated${ofEach}`,
    Loops: ofEach && exact(step.loops ?? 0),
    ...Object.fromEntries((step.details ?? []).map((line) => fact(line, ofEach))),
    Buffers: buffers
      .map(([name, blocks]) => `${exact(blocks)} ${name.replaceAll("_", " ")}`)
      .join(", "),
  };
  const entries = Object.entries(facts).flatMap(([name, text]) =>
    text ? [html("dt", {}, name), html("dd", {}, text)] : [],
  );
  return html(
    "div",
    { class: "details" },
    ...step.conditions.map((text) => html("code", {}, text)),
    html("dl", {}, ...entries),
  );
}

/** Splits a line such as `Rows Removed by Filter: 90`. Postgres counts those rows for one loop. */
function fact(line: string, ofEach: string): [string, string] {
  const [name = "", value = ""] = line.split(": ");
  const grouped = value.replace(/^[\d.]+/, (digits) => exact(Number(digits)));
  return [name, grouped + (name.startsWith("Rows") ? ofEach : "")];
}
