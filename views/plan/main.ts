// The view of explain_query.
import { button, choice, counted, html, setChildren } from "../shared/dom.ts";
import type { Arguments } from "../shared/host.ts";
import { moreSign } from "../shared/scroll.ts";
import { header, noteList, showState, start } from "../shared/view.ts";
import "./style.css";
import { type Data, duration, type Measure, rounded, stepsOf, weightOf } from "./model.ts";
import { Tree } from "./tree.ts";

function draw(data: Data, root: HTMLElement): void {
  const steps = stepsOf(data);
  const tree = new Tree(steps);
  const weightTitle = html("span");
  let measure: Measure = data.analyzed ? "time" : "cost";
  const show = (chosen: Measure): void => {
    measure = chosen;
    weightTitle.textContent = `Own ${measure}`;
    tree.draw(measure);
  };

  const warned = steps.filter(({ warnings }) => warnings.length > 0);
  let visits = 0;
  const goToHeaviest = (): void =>
    tree.pointOut(
      steps.reduce((a, b) => (weightOf(b, measure).own > weightOf(a, measure).own ? b : a)),
    );
  const jumps = html(
    "div",
    { class: "jumps" },
    warned.length > 0 &&
      button(
        counted(data.warnings.length, "warning"),
        () => tree.pointOut(warned[visits++ % warned.length]),
        {
          class: "warned",
          title: "Go to the next",
        },
      ),
    steps.length > 1 && button("Heaviest node", goToHeaviest),
  );
  const facts = data.analyzed
    ? [
        `Ran in ${duration(data.execution_ms ?? 0)}`,
        data.planning_ms != null && `planned in ${duration(data.planning_ms)}`,
        counted(data.actual_rows ?? 0, "row"),
      ]
    : [
        data.timed_out ? "Stopped before it finished" : "Not run",
        `cost ${rounded(data.total_cost)}`,
        `about ${counted(data.estimated_rows, "row")}`,
      ];
  const indexes = (data.hypothetical_indexes ?? []).map(
    ({ sql, used }) => `Hypothetical, and ${used ? "used" : "not used"}: \`${sql}\``,
  );
  // The note that is dropped is about the plan's text. Here each node says what is left out below
  // it.
  const notes = (data.notes ?? []).filter((note) => !note.startsWith("The plan shows"));
  const titles = [html("span", {}, "Node"), weightTitle, html("span", {}, "Rows")];
  const scroller = html("div", { class: "plan" }, html("div", { class: "line titles" }, ...titles));
  scroller.append(tree.element, moreSign(scroller));

  setChildren(
    root,
    header(data.analyzed ? "Measured plan" : "Estimated plan", facts, data),
    html(
      "div",
      { class: "toolbar" },
      jumps,
      data.analyzed && choice("Bars", { time: "Time", cost: "Cost" }, measure, show),
    ),
    scroller,
    noteList([...indexes, ...notes]),
  );
  show(measure);
}

/** Whether the call had `analyze`, in any spelling that the tool takes. If in doubt, assume so. */
function asksForRun(input: Arguments): boolean {
  return Object.entries(input).some(
    ([name, value]) =>
      /analy[sz]e/i.test(name.replace(/[_ -]/g, "")) &&
      !/^\s*(false|null|)\s*$/i.test(String(value)),
  );
}

start<Data>({
  tool: "explain_query",
  list: "nodes",
  loading: "Planning the query…",
  isCostly: asksForRun,
  draw(data, root) {
    if (data.nodes.length > 0) draw(data, root);
    else showState("empty", "The plan has no nodes.", noteList(data.notes));
  },
});
