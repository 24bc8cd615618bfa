//! A LIMIT that saves less than it seems to.

use super::{
    FAR, MANY_ROWS, ROWS_WORTH_SAVING, Warning, brief, conditions::Value, estimates::expected_rows,
    filters::is_wasteful, scan::Scan,
};
use crate::{
    db::plan::{Actual, Node, Plan},
    sql::quote_identifier,
};

/// These give a row as soon as they have one.
#[rustfmt::skip]
const STREAMING: [&str; 12] = [
    "Result", "Subquery Scan", "ProjectSet", "LockRows", "Unique", "Incremental Sort",
    "Append", "Merge Append", "Gather", "Gather Merge", "Nested Loop", "Merge Join",
];

/// The planner counts on the rows that pass being spread evenly along the index. No statistic says
/// whether they are, so without a run this can only name the risk.
pub fn index_walk(plan: &Plan, scan: &Scan) -> Option<Warning> {
    let index = scan.lead.index.as_ref()?;
    let limit = limit_above(plan, scan.lead)?;
    let walk = format!(
        "The index {} on {} is walked in order under a LIMIT",
        quote_identifier(index),
        scan.table.table
    );
    let Some(filter) = scan.lead.condition("Filter").map(brief) else {
        return walk_into_a_join(plan, scan, limit, &walk);
    };
    let text = if plan.was_run() {
        let (read, given) = (scan.measured(Actual::rows_read), scan.rows_given());
        is_wasteful(read - given, given).then(|| {
            format!(
                "{walk}, and {read:.0} rows were read to find {given:.0} that pass {filter}. \
                 The planner took such rows to be spread evenly along it, and they are rare or far along."
            )
        })?
    } else {
        let passing: f64 = scan.nodes.iter().map(|node| expected_rows(plan, node)).sum();
        let length = match scan.lead.condition("Index Cond") {
            Some(_) => scan.table_rows.min(passing / share_passing(scan)?),
            None => scan.table_rows,
        };
        (length >= MANY_ROWS && passing * FAR <= length).then(|| {
            format!(
                "{walk}, and only about {passing:.0} of its {length:.0} rows pass {filter}. The cost assumes that \
                 they are spread evenly along it. If they are far along, most of the table is read; analyze shows which."
            )
        })?
    };
    let walked = scan.facts.and_then(|facts| facts.indexes.iter().find(|one| one.name == *index));
    let sql = match (scan.equal_keys(), walked) {
        (equal, Some(walked)) if !equal.is_empty() && !walked.keys.contains(&String::new()) => {
            let order =
                walked.keys.iter().zip(&walked.orders).map(|(key, order)| format!("{key}{order}"));
            scan.index_on(equal.into_iter().chain(order))
        }
        _ => scan.index_for_tests(),
    };
    Some(Warning::new("index_walk", scan.lead, text).trying(sql))
}

/// Where it is a join, and no filter, that throws the rows away.
fn walk_into_a_join(plan: &Plan, scan: &Scan, limit: &Node, walk: &str) -> Option<Warning> {
    let mut between = plan.ancestors(scan.lead).take_while(|node| node.id() != limit.id());
    between.find(|node| node.kind == "Nested Loop")?;
    let joined = plan.side(limit, "Outer")?.ran()?;
    let (read, given) = (scan.rows_given(), joined.rows * joined.loops);
    let text = format!(
        "{walk}, and {read:.0} rows were read to find {given:.0} that its join keeps. \
         Find the matches first, in a WITH ... AS MATERIALIZED, and order and limit those."
    );
    is_wasteful(read - given, given).then(|| Warning::new("index_walk", scan.lead, text))
}

/// A plan does not show its OFFSET, but the rows or the cost before the first row do.
pub fn large_offset(plan: &Plan, limit: &Node) -> Option<Warning> {
    let input = plan.side(limit, "Outer").filter(|_| limit.kind == "Limit")?;
    let skipped = if plan.was_run() {
        input.ran()?.rows - limit.ran()?.rows
    } else {
        let init_plans = plan.children(limit).filter(|child| child.is_init_plan());
        let init_cost: f64 = init_plans.map(|init| init.total_cost).sum();
        let run_cost = Some(input.total_cost - input.startup_cost).filter(|cost| *cost >= 1.0)?;
        (input.rows * (limit.startup_cost - init_cost - input.startup_cost) / run_cost)
            .min(input.rows)
    };
    let text = format!(
        "OFFSET makes about {skipped:.0} rows only to skip them, and each later page makes more. \
         Page by key instead: WHERE (the ORDER BY columns) > (their values in the last row), with < for DESC."
    );
    // Costs are rounded.
    (skipped >= ROWS_WORTH_SAVING * 0.99).then(|| Warning::new("large_offset", limit, text))
}

fn limit_above<'p>(plan: &'p Plan, scan: &'p Node) -> Option<&'p Node> {
    let mut below = scan;
    for node in plan.ancestors(scan) {
        if !matches!(below.relationship.as_str(), "Outer" | "Member" | "Subquery") {
            return None;
        } else if !STREAMING.contains(&node.kind.as_str()) {
            return Some(node).filter(|node| node.kind == "Limit");
        }
        below = node;
    }
    None
}

/// By the statistics of the columns that its filter requires to equal something.
fn share_passing(scan: &Scan) -> Option<f64> {
    let shares = scan.filtered.iter().filter(|test| test.operator == "=").filter_map(|test| {
        let statistics = test.subject.column(scan.facts?)?.statistics.as_ref()?;
        let listed = match &test.value {
            Value::Constant(value) => statistics.shares.get(value).copied(),
            Value::Unknown => Some(statistics.commonest_share).filter(|share| *share > 0.0),
            Value::Other => return None,
        };
        Some(listed.unwrap_or(statistics.typical_share).max(1.0 / scan.table_rows))
    });
    shares.reduce(|one, other| one * other)
}
