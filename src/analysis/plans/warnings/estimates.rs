//! Row counts that the planner got far wrong, and the joins that it chose because of them.

use super::{
    causes::Miss,
    scan::Scan,
    thresholds::{FAR, ROWS_WORTH_SAVING},
    warning::{Problem, Warning},
};
use crate::db::plan::{Node, Plan};

/// A smaller count changes no plan, however wrong it is.
const LEAST_ROWS: f64 = 100.0;
/// Expecting too many rows does less harm, so it takes more of them.
const LEAST_ROWS_EXPECTED: f64 = 1_000.0;
const MANY_LOOPS: f64 = 1_000.0;

/// An error is reported only where it begins: at a scan, or at the groups that are made from one.
pub fn of_rows<'p>(plan: &Plan, scans: &[Scan<'p, '_>]) -> Vec<Warning<'p>> {
    scans.iter().filter_map(|scan| of_scan(plan, scan).or_else(|| of_groups(plan, scan))).collect()
}

fn of_scan<'p>(plan: &Plan, scan: &Scan<'p, '_>) -> Option<Warning<'p>> {
    let (expected, actual) = far_apart(plan, &scan.nodes)?;
    let keys = scan.tests().map(|test| &test.key).collect();
    Some(Miss { scan, node: scan.lead, keys, expected, actual }.explained())
}

fn of_groups<'p>(plan: &Plan, scan: &Scan<'p, '_>) -> Option<Warning<'p>> {
    // The planner can only guess how many groups pass a HAVING, so those are not judged.
    let (node, keys) = scan.grouping.as_ref().filter(|(node, _)| node.conditions.is_empty())?;
    let (expected, actual) = far_apart(plan, &[node])?;
    Some(Miss { scan, node, keys: keys.iter().collect(), expected, actual }.explained())
}

pub fn nested_loop<'p>(
    plan: &'p Plan,
    join: &'p Node,
    misestimates: &[Warning<'p>],
) -> Option<Warning<'p>> {
    let outer = plan.side(join, "Outer").filter(|_| join.kind == "Nested Loop")?;
    let (driving, inner) = (outer.ran()?, plan.side(join, "Inner")?);
    let loops = inner.ran()?.loops;
    if driving.rows < outer.rows.max(1.0) * FAR || loops < LEAST_ROWS {
        return None;
    }
    let read = plan.subtree(inner).iter().filter_map(Node::ran).map(|actual| actual.rows_read());
    if loops < MANY_LOOPS && read.fold(0.0, f64::max) < ROWS_WORTH_SAVING {
        return None;
    }
    let mut mendable = misestimates.iter().filter(|miss| !miss.sql.is_empty());
    let miss = mendable.find(|miss| outer.subtree.contains(&miss.node.id()));
    let without_loops = || vec!["SET LOCAL enable_nestloop = off;".into()];
    let source = miss.map(|miss| miss.node);
    let problem = Problem::NestedLoop { outer, outer_rows: driving.rows, inner, loops, source };
    Some(
        Warning::new(join, problem)
            .trying(miss.map_or_else(without_loops, |miss| miss.sql.clone())),
    )
}

/// Gives the rows that one run of the node was expected to give, in all processes together.
pub fn expected_rows(plan: &Plan, node: &Node) -> f64 {
    let workers = gather_of(plan, node).map_or(0.0, |gather| gather.workers_planned);
    // This is the planner's own rule for how much the leader helps.
    node.rows * (workers + (1.0 - 0.3 * workers).max(0.0))
}

/// Gives the expected and the actual rows of one run of the nodes, if those are far apart.
fn far_apart(plan: &Plan, nodes: &[&Node]) -> Option<(f64, f64)> {
    let given = |node: &&Node| {
        let actual = node.ran()?;
        let runs = gather_of(plan, node).and_then(Node::ran).unwrap_or(actual).loops;
        Some(actual.rows * actual.loops / runs)
    };
    let actual = nodes.iter().map(given).sum::<Option<f64>>()?;
    let expected: f64 = nodes.iter().map(|node| expected_rows(plan, node)).sum();
    let is_under = actual >= LEAST_ROWS && actual >= expected * FAR;
    // No estimate is below one row, even for an empty partition.
    let beyond_least = expected
        - nodes
            .iter()
            .filter(|node| node.rows <= 1.0)
            .map(|node| expected_rows(plan, node))
            .sum::<f64>();
    let is_over = beyond_least >= LEAST_ROWS_EXPECTED.max(actual * FAR);
    (is_under || is_over && plan.runs_to_its_end(nodes.first()?)).then_some((expected, actual))
}

/// Finds the Gather among whose processes the rows of a parallel node are shared out.
fn gather_of<'p>(plan: &'p Plan, node: &Node) -> Option<&'p Node> {
    node.is_parallel.then(|| plan.ancestors(node).find(|above| above.is_gather()))?
}
