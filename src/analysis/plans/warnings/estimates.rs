//! Row counts that the planner got far wrong, and the joins that it chose because of them.

use super::{FAR, ROWS_WORTH_SAVING, Warning, brief, causes::Miss, scan::Scan};
use crate::db::plan::{Node, Plan};

/// A smaller count changes no plan, however wrong it is.
const LEAST_ROWS: f64 = 100.0;
/// Expecting too many does less harm.
const LEAST_ROWS_EXPECTED: f64 = 1_000.0;
const MANY_LOOPS: f64 = 1_000.0;

/// Only where the error begins: at a scan, or at the groups that are made from one.
pub fn of_rows(plan: &Plan, scans: &[Scan]) -> Vec<Warning> {
    scans.iter().filter_map(|scan| of_scan(plan, scan).or_else(|| of_groups(plan, scan))).collect()
}

fn of_scan(plan: &Plan, scan: &Scan) -> Option<Warning> {
    let (expected, actual) = far_apart(plan, &scan.nodes)?;
    let conditions = scan.lead.conditions.join(" AND ");
    let passing =
        if conditions.is_empty() { conditions } else { format!(" to pass {}", brief(&conditions)) };
    let table = &scan.table.table;
    let finding = format!(
        "The planner expected {expected:.0} rows of {table}{passing}, and there were {actual:.0}."
    );
    let subjects = scan.tests().map(|test| &test.subject).collect();
    Some(
        Miss { scan, node: scan.lead, subjects, rows: (expected - actual).abs() }
            .explained(&finding),
    )
}

fn of_groups(plan: &Plan, scan: &Scan) -> Option<Warning> {
    // HAVING is always guessed at.
    let (node, keys) = scan.grouping.as_ref().filter(|(node, _)| node.conditions.is_empty())?;
    let (expected, actual) = far_apart(plan, &[node])?;
    let finding = format!(
        "The planner expected {expected:.0} groups of {} by {}, and there were {actual:.0}.",
        scan.table.table,
        brief(&node.group_keys.join(", "))
    );
    let subjects = keys.iter().collect();
    Some(Miss { scan, node, subjects, rows: (expected - actual).abs() }.explained(&finding))
}

pub fn nested_loop(plan: &Plan, join: &Node, misestimates: &[Warning]) -> Option<Warning> {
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
    let finding = format!(
        "A nested loop was chosen for {:.0} outer rows and got {:.0}, so {} ran {loops:.0} times.",
        outer.rows,
        driving.rows,
        inner.label()
    );
    let is_source = |miss: &&Warning| outer.subtree.contains(&miss.node_id) && !miss.sql.is_empty();
    let (advice, sql) = match misestimates.iter().find(is_source) {
        Some(miss) => {
            (format!("The error begins at {}, so mend that estimate.", miss.node), miss.sql.clone())
        }
        None => (
            format!(
                "Nothing tells the planner how many rows {} gives. See whether another kind of join is faster.",
                outer.label()
            ),
            vec!["SET LOCAL enable_nestloop = off;".into()],
        ),
    };
    Some(Warning::new("nested_loop", join, format!("{finding} {advice}")).trying(sql))
}

/// For one run of it, by all processes together.
pub fn expected_rows(plan: &Plan, node: &Node) -> f64 {
    let workers = gather_of(plan, node).map_or(0.0, |gather| gather.workers_planned);
    // The planner's own rule for how much the leader helps.
    node.rows * (workers + (1.0 - 0.3 * workers).max(0.0))
}

/// The rows that the nodes were expected to give and gave, in one run.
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
    (is_under || is_over && runs_to_its_end(plan, nodes.first()?)).then_some((expected, actual))
}

/// The one among whose processes its rows are shared out.
fn gather_of<'p>(plan: &'p Plan, node: &Node) -> Option<&'p Node> {
    node.is_parallel.then(|| plan.ancestors(node).find(|above| above.is_gather()))?
}

/// False if something above may have stopped asking it for rows.
fn runs_to_its_end<'p>(plan: &'p Plan, mut below: &'p Node) -> bool {
    for node in plan.ancestors(below) {
        let is_side = matches!(below.relationship.as_str(), "Outer" | "Member" | "Subquery");
        match node.kind.as_str() {
            _ if !is_side => return false,
            "Sort" | "Hash" => return true,
            "Aggregate" if node.strategy.as_deref() != Some("Sorted") => return true,
            "Limit" | "Merge Join" | "WindowAgg" => return false,
            "Hash Join" if node.ran().is_none_or(|actual| actual.rows == 0.0) => return false,
            _ => below = node,
        }
    }
    true
}
