//! Tables that are read whole, or have no statistics.

use std::collections::{BTreeMap, HashSet};

use super::{MANY_ROWS, ROWS_WORTH_SAVING, Warning, brief, conditions::Value, scan::Scan};
use crate::db::plan::{Actual, Node, Plan, ScannedTables};

/// Those that add something to the `specific` warnings of a run.
pub fn beside(
    specific: &[Warning],
    plan: &Plan,
    tables: &ScannedTables,
    scans: &[Scan],
    index_advice: &str,
) -> Vec<Warning> {
    let table_of = |warning: &Warning| Some(tables.of(plan.nodes.get(warning.node_id)?)?.table_oid);
    let is_covered = |warning: &Warning, kinds: &[&str]| {
        let mut alike = specific.iter().filter(|other| kinds.contains(&other.kind));
        plan.was_run() && alike.any(|other| table_of(other) == table_of(warning))
    };
    let mut large = large_scans(plan, tables, scans, index_advice);
    large.retain(|scan| !is_covered(scan, &["rows_discarded", "hidden_index"]));
    let mut unknown = missing_statistics(plan, tables);
    unknown.retain(|table| !is_covered(table, &["stale_statistics"]));
    large.into_iter().chain(unknown).collect()
}

/// Judged by the rows that are read, not by those that pass the filter. Partitions add up.
fn large_scans(
    plan: &Plan,
    tables: &ScannedTables,
    scans: &[Scan],
    index_advice: &str,
) -> Vec<Warning> {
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
    let describe = |(table, (rows, node)): (&str, (f64, &Node))| {
        let scan = format!("Full scan of {table}: reads about {rows:.0} rows");
        let text = match node.conditions.first() {
            Some(filter) => format!("{scan} to test {}.{index_advice}", brief(filter)),
            None => format!("{scan}, with no filter."),
        };
        Warning::new("full_scan", node, text)
    };
    large.into_iter().map(describe).collect()
}

/// The plan lists every partition, and a run would read one.
fn is_pruned_by_the_run(scan: &Scan) -> bool {
    let Some(facts) = scan.facts.filter(|_| scan.lead.actual.is_none()) else { return false };
    let equal = scan.tests().filter(|test| test.operator == "=" && test.value == Value::Unknown);
    let mut columns = equal.filter_map(|test| test.subject.column(facts));
    columns.any(|column| facts.partition_key == [column.name.as_str()])
}

/// For each node, the share of its rows that is asked for: below 1 under a LIMIT or an EXISTS.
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

fn missing_statistics(plan: &Plan, tables: &ScannedTables) -> Vec<Warning> {
    let scanned = plan.nodes.iter().filter_map(|node| Some((node, tables.of(node)?)));
    let unknown = scanned.filter(|(_, one)| !one.is_analysed && one.rows >= ROWS_WORTH_SAVING);
    let by_table: BTreeMap<&String, &Node> =
        unknown.map(|(node, one)| (&one.table, node)).collect();
    let describe = |(table, node)| {
        let text = format!("{table} has no statistics, so the estimates are guesses.");
        Warning::new("no_statistics", node, text).trying([format!("ANALYZE {table};")])
    };
    by_table.into_iter().map(describe).collect()
}
