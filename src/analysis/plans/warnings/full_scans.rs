//! Tables that are read whole, or have no statistics.

use std::collections::{BTreeMap, HashSet};

use super::{
    scan::Scan,
    thresholds::{MANY_ROWS, ROWS_WORTH_SAVING},
    warning::{Cause, Problem, Warning},
};
use crate::db::plan::{Actual, Node, Plan, ScannedTables};

/// After a run, a table gets these warnings only if no `specific` one has said more about it.
pub fn beside<'p>(
    specific: &[Warning],
    plan: &'p Plan,
    tables: &ScannedTables,
    scans: &[Scan],
) -> Vec<Warning<'p>> {
    let table_of = |warning: &Warning| Some(tables.of(warning.node)?.table_oid);
    let is_covered = |warning: &Warning, says_more: fn(&Problem) -> bool| {
        let mut alike = specific.iter().filter(|other| says_more(&other.problem));
        plan.was_run() && alike.any(|other| table_of(other) == table_of(warning))
    };
    let mut large = large_scans(plan, tables, scans);
    large.retain(|scan| !is_covered(scan, explains_a_scan));
    let mut unknown = missing_statistics(plan, tables);
    unknown.retain(|table| !is_covered(table, blames_old_statistics));
    large.into_iter().chain(unknown).collect()
}

fn explains_a_scan(problem: &Problem) -> bool {
    matches!(problem, Problem::ScanDiscards { .. } | Problem::HiddenIndex { .. })
}

fn blames_old_statistics(problem: &Problem) -> bool {
    matches!(
        problem,
        Problem::Misestimate { cause: Cause::NeverAnalysed { .. } | Cause::Stale { .. }, .. }
    )
}

/// A scan is judged by the rows that it reads, not by those that pass its filter. Partitions add up.
fn large_scans<'p>(plan: &'p Plan, tables: &ScannedTables, scans: &[Scan]) -> Vec<Warning<'p>> {
    let pruned_later = scans.iter().filter(|scan| is_pruned_by_the_run(scan));
    let pruned_later: HashSet<usize> =
        pruned_later.flat_map(|scan| &scan.nodes).map(|node| node.id()).collect();
    let mut by_table: BTreeMap<&str, (f64, &Node)> = BTreeMap::new();
    let mut counted = HashSet::new();
    for (node, share) in plan.nodes.iter().zip(shares_read(plan)) {
        let Some(scanned) = tables.of(node).filter(|_| node.kind == "Seq Scan") else {
            continue;
        };
        let (rows, shown) = by_table.entry(&scanned.table).or_insert((0.0, node));
        let once = |actual: &Actual| {
            actual.rows_read() / if node.is_parallel { 1.0 } else { actual.loops.max(1.0) }
        };
        let read = node.actual.as_deref().map_or(scanned.rows * share, once);
        if read > *rows || shown.conditions.is_empty() && !node.conditions.is_empty() {
            *shown = node;
        }
        if !scanned.is_partition || pruned_later.contains(&node.id()) {
            *rows = rows.max(read);
        } else if counted.insert(scanned.oid) {
            *rows += read;
        }
    }
    let mut large: Vec<_> =
        by_table.into_iter().filter(|(_, (rows, _))| *rows >= MANY_ROWS).collect();
    large.sort_by(|(_, (one, _)), (_, (other, _))| other.total_cmp(one));
    let describe = |(table, (rows, node)): (&str, (f64, &'p Node))| {
        Warning::new(node, Problem::FullScan { table: table.into(), rows })
    };
    large.into_iter().map(describe).collect()
}

/// Whether the plan lists every partition, though a run would read only one.
fn is_pruned_by_the_run(scan: &Scan) -> bool {
    let Some(facts) = scan.facts.filter(|_| scan.lead.actual.is_none()) else { return false };
    let equal = scan.tests().filter(|test| test.fixes_key() && test.has_unknown_operand());
    let mut columns = equal.filter_map(|test| facts.bare_column(&test.key));
    columns.any(|column| facts.partition_key == [column.name.as_str()])
}

/// Gives, for each node, the share of its rows that is asked for. It is below 1 under a LIMIT or an
/// EXISTS.
fn shares_read(plan: &Plan) -> Vec<f64> {
    let mut shares: Vec<f64> = Vec::with_capacity(plan.nodes.len());
    for node in &plan.nodes {
        let share = plan.parent(node).map_or(1.0, |parent| {
            let streams = match node.relationship.as_str() {
                "InitPlan" | "SubPlan" => false,
                "Outer" if parent.join_type.is_some() => true,
                // A sort or a hash has paid for all of its input before its first row.
                _ => parent.is_gather() || parent.startup_cost < node.total_cost,
            };
            let asked = shares.get(parent.subtree.start).copied().filter(|_| streams);
            // A parent that costs less than its child cannot be running it to the end.
            let paid_for = (parent.total_cost - node.startup_cost)
                / (node.total_cost - node.startup_cost).max(f64::MIN_POSITIVE);
            let is_shared_out = parent.is_parallel && node.relationship == "Member";
            let stops_early = parent.total_cost < node.total_cost && !is_shared_out;
            asked.unwrap_or(1.0) * if stops_early { paid_for.max(0.0) } else { 1.0 }
        });
        shares.push(share);
    }
    shares
}

fn missing_statistics<'p>(plan: &'p Plan, tables: &ScannedTables) -> Vec<Warning<'p>> {
    let scanned = plan.nodes.iter().filter_map(|node| Some((node, tables.of(node)?)));
    let unknown = scanned.filter(|(_, one)| !one.is_analysed && one.rows >= ROWS_WORTH_SAVING);
    let by_table: BTreeMap<&String, &Node> =
        unknown.map(|(node, one)| (&one.table, node)).collect();
    let describe = |(table, node): (&String, &'p Node)| {
        Warning::new(node, Problem::NoStatistics { table: table.clone() })
            .trying([format!("ANALYZE {table};")])
    };
    by_table.into_iter().map(describe).collect()
}
