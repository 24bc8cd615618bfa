//! Each node's share of the planner's cost.

use super::shares::{ByNode, Share, divided};
use crate::db::plan::{Node, Plan};

const MOST_LOOPS: f64 = 1e100;

/// Below a LIMIT, only the part that is expected to run counts.
pub fn shares(plan: &Plan) -> ByNode<Share> {
    let mut loops = ByNode::of(plan, |_| 1.0);
    for node in &plan.nodes {
        // The rows are made once, however often they are read.
        let is_stored = node.kind == "Materialize" && node.relationship == "SubPlan";
        let own = plan.parent(node).filter(|_| is_stored).map_or(loops[node], |one| loops[one]);
        for (child, calls) in calls_by(plan, node) {
            loops[child] = (own * calls).min(MOST_LOOPS);
        }
    }
    divided(plan, &ByNode::of(plan, |node| node.total_cost * loops[node]), |_| true)
}

/// Gives how often each child is expected to run, for each run of `node`.
fn calls_by<'p>(plan: &'p Plan, node: &Node) -> Vec<(&'p Node, f64)> {
    let outer_rows = plan.side(node, "Outer").map(|outer| outer.rows);
    let (subplans, inputs): (Vec<&Node>, Vec<&Node>) =
        plan.children(node).partition(|child| node.repeats_subplan(child));
    let calls_of = |input: &Node| {
        let is_inner = node.kind == "Nested Loop" && input.relationship == "Inner";
        outer_rows.filter(|_| is_inner && input.kind != "Materialize").unwrap_or(1.0)
    };
    let mut calls: Vec<_> = inputs.into_iter().map(|input| (input, calls_of(input))).collect();
    let paid: f64 = calls.iter().map(|(input, calls)| input.total_cost * calls).sum();
    let mut room = (node.total_cost - paid).max(0.0);

    // A subquery in the select list runs for each row. The plan does not say how many rows a
    // filter tests, but next to a subquery in it, the rest of the node costs next to nothing.
    let (tested, selected): (Vec<&Node>, Vec<&Node>) =
        subplans.into_iter().partition(|subplan| node.filters_by(subplan));
    let rows = outer_rows.filter(|_| node.kind == "Aggregate").unwrap_or(node.rows);
    for (group, most) in [(selected, rows), (tested, MOST_LOOPS)] {
        let each: f64 = group.iter().map(|subplan| subplan.total_cost).sum();
        let times = if each > 0.0 { (room / each).min(most) } else { 1.0 };
        room = (room - each * times).max(0.0);
        calls.extend(group.into_iter().map(|subplan| (subplan, times)));
    }
    calls
}
