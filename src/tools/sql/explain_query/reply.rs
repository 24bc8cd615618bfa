//! What the tool says of a plan, with the plan's text in the room that the rest leaves.

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    outline::{Outline, rounded},
    text::{self, Text},
    wording::Finding,
};
use crate::{
    analysis::plans::{Planned, Ranking},
    db::plan::Node,
    output::{List, Outcome, ReplyFormat, Report, markdown, shorten},
    toolbox::Call,
};

/// Any further warnings are only counted, which leaves room for the plan.
const MAX_WARNINGS: usize = 10;
/// Warnings take at most the budget divided by this.
const WARNINGS_DIVISOR: usize = 2;
/// A recorded statement takes at most the budget divided by this.
const STATEMENT_DIVISOR: usize = 10;
/// The view gets the first of these numbers of nodes that fits.
const MAX_NODES: [usize; 4] = [300, 100, 30, 10];
const MAX_SLOWEST: usize = 5;
/// A node with less of the time is not worth a look.
const LEAST_PERCENT: f64 = 1.0;
/// This is kept for the plan's heading, and a note on what it leaves out.
const FRAME_CHARS: usize = 300;

#[derive(Serialize)]
pub struct TriedIndex<'a> {
    pub sql: &'a str,
    /// The plan calls the index by this name.
    pub name: &'a str,
    pub used: bool,
}

#[derive(Serialize)]
struct SlowNode {
    node_id: usize,
    node: String,
    own_ms: f64,
    percent: f64,
    loops: u64,
    actual_rows: Value,
    estimated_rows: Value,
}

pub struct Reply<'a> {
    pub planned: &'a Planned,
    pub ranking: &'a Ranking<'a>,
    pub warnings: &'a [Finding],
    pub tried: &'a [TriedIndex<'a>],
    /// The statement is shown if the caller gave only its id.
    pub recorded: Option<&'a str>,
}

impl Reply<'_> {
    pub fn answer(&self, call: &Call) -> Outcome {
        let shown = self.warnings_within(call.output.max_chars / WARNINGS_DIVISOR);
        let messages: Vec<String> = shown.iter().map(Finding::message).collect();
        let warned_of: Vec<usize> = shown.iter().map(|warning| warning.node_id).collect();

        let before_the_plan = || self.findings(self.statement(call), shown, &messages);
        let rest = call.answer(before_the_plan())?;
        let used = [rest.markdown, rest.json].iter().flatten().map(String::len).max();
        let room = call.output.max_chars.saturating_sub(used.unwrap_or(0) + FRAME_CHARS);
        let nodes = |most| Outline::of(self.ranking, most, &warned_of).nodes;
        MAX_NODES
            .iter()
            .find_map(|&most| call.show(|| before_the_plan().field("nodes", nodes(most))));
        let Text { pieces, left_out } = match self.postgres_text(room) {
            Some(lines) => Text { pieces: lines.to_vec(), left_out: 0 },
            None => text::within(room, self.ranking, &warned_of),
        };

        let mut report = before_the_plan().list(List::code("plan", "text", &pieces).titled("Plan"));
        if left_out > 0 {
            let kept = if self.ranking.plan.was_run() { "slowest" } else { "costliest" };
            report = report.cut_short(format!(
                "The plan shows {} of {} nodes: the {kept}, and those warned of. For the rest, explain a part of the query.",
                pieces.len(),
                pieces.len() + left_out
            ));
        }
        // In JSON, the nodes get the room that is left.
        if call.output.format == ReplyFormat::Json {
            let size = |json: Value| json.to_string().len();
            let room = room.saturating_sub(size(json!(pieces)));
            let fitting = MAX_NODES.into_iter().map(nodes).find(|nodes| size(json!(nodes)) <= room);
            report = fitting.into_iter().fold(report, |report, nodes| report.field("nodes", nodes));
        }
        call.answer(report)
    }

    /// Gives Postgres's own text, if it fits. That of a generic plan is never used, since it is
    /// full of the subqueries that stand for its placeholders.
    fn postgres_text(&self, room: usize) -> Option<&[String]> {
        let Planned { explanation, is_generic, .. } = self.planned;
        let lines = explanation.lines.as_slice();
        let is_whole = !lines.is_empty() && lines.len() == explanation.line_count;
        (is_whole && !is_generic && text::size(lines) <= room).then_some(lines)
    }

    fn warnings_within(&self, room: usize) -> &[Finding] {
        let sizes = self.warnings.iter().take(MAX_WARNINGS).scan(0, |size, warning| {
            *size += json!([warning.message(), warning]).to_string().len();
            Some(*size)
        });
        self.warnings.get(..sizes.take_while(|size| *size <= room).count()).unwrap_or_default()
    }

    fn statement<'r>(&self, call: &Call) -> Report<'r> {
        let Some(text) = self.recorded else { return Report::default() };
        let text = shorten(text, call.output.max_chars / STATEMENT_DIVISOR);
        Report::default().field("query", &text).markdown(markdown::code_block("sql", &text))
    }

    fn findings<'r>(
        &self,
        report: Report<'r>,
        shown: &[Finding],
        messages: &'r [String],
    ) -> Report<'r> {
        let plan = self.ranking.plan;
        let top = plan.nodes.first();
        let rows = top.map_or(0.0, |top| top.rows);
        let mut report = report
            .field("total_cost", plan.total_cost())
            .field("estimated_rows", rows)
            .field("analyzed", plan.was_run())
            .field("generic", self.planned.is_generic)
            .field("timed_out", self.planned.stopped.is_some())
            .markdown(format!("Estimated cost {:.2}, rows {rows}.", plan.total_cost()));
        if let Some(actual) = top.and_then(Node::ran) {
            let execution_ms = plan.execution_ms.unwrap_or(actual.total_ms);
            let planning = plan.planning_ms.map(|ms| format!(", after {ms} ms of planning"));
            report = report
                .field("execution_ms", execution_ms)
                .field("planning_ms", plan.planning_ms)
                .field("jit_ms", plan.jit_ms)
                .field("actual_rows", count(actual.rows))
                .field("buffers", actual.buffers)
                .markdown(format!(
                    "Ran in {execution_ms} ms{}, and gave {} rows.",
                    planning.unwrap_or_default(),
                    actual.rows
                ));
        }
        let warnings = List::strings("warnings", messages).titled("Warnings");
        let warnings = warnings.out_of(self.warnings.len());
        report = report
            .list(warnings.to_get_more(|_| "Deal with these, and explain it again.".into()))
            .field("findings", shown);
        if plan.was_run() {
            let slowest = List::table("slowest_nodes", &self.slowest());
            report = report.list(slowest.titled("Where the time went"));
        }
        if !self.tried.is_empty() {
            let tried = List::table("hypothetical_indexes", self.tried);
            report = report.list(tried.titled("Hypothetical indexes"));
        }
        report
    }

    fn slowest(&self) -> Vec<SlowNode> {
        let slow = self.ranking.percentages().take(MAX_SLOWEST).filter_map(|(node, percent)| {
            let (actual, percent) = (node.actual.as_ref()?, rounded(percent, 10.0));
            (percent >= LEAST_PERCENT).then(|| SlowNode {
                node_id: node.id(),
                node: node.label(),
                own_ms: rounded(self.ranking.time_ms(node).own, 1000.0),
                percent,
                loops: actual.loops as u64,
                actual_rows: count(actual.rows),
                estimated_rows: count(node.rows),
            })
        });
        slow.collect()
    }
}

/// An average for each loop may have a fraction. Other counts are shown without one.
fn count(rows: f64) -> Value {
    if rows.fract() == 0.0 && rows < 1e15 { (rows as u64).into() } else { rows.into() }
}
