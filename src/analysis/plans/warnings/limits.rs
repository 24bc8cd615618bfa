//! A LIMIT that saves less than it seems to.

use super::{
    estimates::expected_rows,
    scan::Scan,
    thresholds::{FAR, MANY_ROWS, ROWS_WORTH_SAVING, is_wasteful},
    warning::{Problem, Walked, Warning},
};
use crate::{
    db::plan::{Actual, Node, Plan},
    sql::quote_identifier,
};

/// These nodes give a row as soon as they have one.
#[rustfmt::skip]
const STREAMING: [&str; 12] = [
    "Result", "Subquery Scan", "ProjectSet", "LockRows", "Unique", "Incremental Sort",
    "Append", "Merge Append", "Gather", "Gather Merge", "Nested Loop", "Merge Join",
];

/// The planner counts on the rows that pass being spread evenly along the index. No statistic says
/// whether they are, so without a run this can only name the risk.
pub fn index_walk<'p>(plan: &Plan, scan: &Scan<'p, '_>) -> Option<Warning<'p>> {
    let index = scan.lead.index.as_ref()?;
    let limit = limit_above(plan, scan.lead)?;
    let warning = |walked| {
        let (table, index) = (scan.table_name(), quote_identifier(index));
        Warning::new(scan.lead, Problem::IndexWalk { table, index, walked })
    };
    let Some(filter) = scan.lead.condition("Filter") else {
        return walk_into_a_join(plan, scan, limit).map(warning);
    };
    let walked = if plan.was_run() {
        let (read, given) = (scan.measured(Actual::rows_read), scan.rows_given());
        is_wasteful(read - given, given).then_some(Walked::Measured { read, given, filter })?
    } else {
        let passing: f64 = scan.nodes.iter().map(|node| expected_rows(plan, node)).sum();
        let length = match scan.lead.condition("Index Cond") {
            Some(_) => scan.table_rows.min(passing / share_passing(scan)?),
            None => scan.table_rows,
        };
        let is_risky = length >= MANY_ROWS && passing * FAR <= length;
        is_risky.then_some(Walked::Estimated { passing, length, filter })?
    };
    let known = scan.facts.and_then(|facts| facts.indexes.iter().find(|one| one.name == *index));
    let sql = match (scan.equal_keys(), known) {
        // An index on a locked table has an empty text for each expression.
        (equal, Some(known)) if !equal.is_empty() && !known.keys.contains(&String::new()) => {
            let order =
                known.keys.iter().zip(&known.orders).map(|(key, order)| format!("{key}{order}"));
            scan.index_on(equal.into_iter().chain(order))
        }
        _ => scan.index_for_tests(),
    };
    Some(warning(walked).trying(sql))
}

fn walk_into_a_join<'p>(plan: &Plan, scan: &Scan, limit: &Node) -> Option<Walked<'p>> {
    let mut between = plan.ancestors(scan.lead).take_while(|node| node.id() != limit.id());
    between.find(|node| node.kind == "Nested Loop")?;
    let joined = plan.side(limit, "Outer")?.ran()?;
    let (read, given) = (scan.rows_given(), joined.rows * joined.loops);
    is_wasteful(read - given, given).then_some(Walked::IntoJoin { read, given })
}

/// A plan does not show its OFFSET, but the rows or the cost before the first row do.
pub fn large_offset<'p>(plan: &Plan, limit: &'p Node) -> Option<Warning<'p>> {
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
    // Costs are rounded, so a count that is worked out from them can fall just short.
    (skipped >= ROWS_WORTH_SAVING * 0.99)
        .then(|| Warning::new(limit, Problem::LargeOffset { skipped }))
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

/// Estimates the share of rows that pass the filter, from the columns that it requires to equal
/// something.
fn share_passing(scan: &Scan) -> Option<f64> {
    let shares = scan.filtered.iter().filter(|test| test.fixes_key()).filter_map(|test| {
        let statistics = scan.facts?.bare_column(&test.key)?.statistics.as_ref()?;
        let listed = match test.has_unknown_operand() {
            true => Some(statistics.commonest_share).filter(|share| *share > 0.0),
            false => statistics.shares.get(test.constant.as_ref()?).copied(),
        };
        Some(listed.unwrap_or(statistics.typical_share).max(1.0 / scan.table_rows))
    });
    shares.reduce(|one, other| one * other)
}
