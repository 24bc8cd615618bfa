//! Work that a run did for want of memory, a vacuum or a setting.

use super::{Warning, scan::Scan};
use crate::db::plan::{Actual, Node, Plan};

/// What memory holds for each row beside the row itself, with room to spare.
const SORT_BYTES_PER_ROW: f64 = 80.0;
const GROUP_BYTES_PER_ROW: f64 = 300.0;
/// A server may not have more to spare for one node of one query.
const MOST_MEGABYTES: f64 = 1024.0;
const LEAST_HEAP_FETCHES: f64 = 1_000.0;
/// The share of an index-only scan's rows.
const MANY_HEAP_FETCHES: f64 = 0.2;
const LEAST_JIT_MS: f64 = 10.0;

pub fn spill(plan: &Plan, node: &Node) -> Option<Warning> {
    let actual = node.ran()?;
    let Actual { disk_kb, memory_kb, batches, .. } = *actual;
    // With more memory, one process may do it all.
    let is_shared_out = plan.ancestors(node).any(Node::is_gather);
    let processes = if is_shared_out { actual.loops.min(8.0) } else { 1.0 };
    let written = format!("wrote {:.1} MB to disk", disk_kb / 1024.0);
    let (kind, what, needed_kb) = match node.kind.as_str() {
        "Sort" | "Incremental Sort" if disk_kb > 0.0 => {
            let rows = plan.side(node, "Outer")?.ran()?.rows;
            let each = disk_kb * 2.0 + rows * SORT_BYTES_PER_ROW / 1024.0;
            ("sort_spill", written, each * processes)
        }
        "Hash" if batches > 1.0 => (
            "hash_spill",
            format!("was split into {batches} batches on disk"),
            memory_kb * batches * 1.5,
        ),
        "Aggregate" if disk_kb > 0.0 => {
            let groups_kb = actual.rows * (node.width + GROUP_BYTES_PER_ROW) / 1024.0;
            ("hash_spill", written, groups_kb.max(disk_kb).max(memory_kb * 2.0))
        }
        _ => return None,
    };
    let keys = [node.sort_keys.as_slice(), &node.group_keys].concat().join(", ");
    let by = if keys.is_empty() { keys } else { format!(" by {}", super::brief(&keys)) };
    let advice = match needed_kb / 1024.0 > MOST_MEGABYTES {
        true => {
            "It is too large for memory, which can only lessen that. Give it fewer or narrower rows, or an index in its order."
        }
        false => {
            "Give it fewer or narrower rows, or more memory in the query's transaction; the size is an estimate."
        }
    };
    let text = format!("{}{by} outgrew work_mem and {what}. {advice}", node.label());
    Some(Warning::new(kind, node, text).trying([work_mem(needed_kb)]))
}

pub fn work_mem(needed_kb: f64) -> String {
    let megabytes = (needed_kb / 1024.0).clamp(1.0, MOST_MEGABYTES).ceil() as u32;
    format!("SET LOCAL work_mem = '{}MB';", megabytes.next_power_of_two())
}

pub fn heap_fetches(scan: &Scan) -> Option<Warning> {
    let fetches = scan.measured(|actual| actual.heap_fetches);
    let read = scan.measured(Actual::rows_read);
    let table = &scan.table.table;
    let text = format!(
        "An index-only scan of {table} went to the table {fetches:.0} times for {read:.0} rows, \
         since their pages have changed since the last vacuum."
    );
    let is_many = fetches >= LEAST_HEAP_FETCHES && fetches >= read * MANY_HEAP_FETCHES;
    is_many
        .then(|| Warning::new("heap_fetches", scan.lead, text).trying([format!("VACUUM {table};")]))
}

pub fn compiling(plan: &Plan) -> Option<Warning> {
    let (jit_ms, execution_ms) = plan.jit_ms.zip(plan.execution_ms)?;
    // Each worker compiles for itself, side by side with the others.
    let workers = plan.nodes.iter().filter_map(Node::ran).map(|actual| actual.workers_launched);
    let jit_ms = (jit_ms / (1.0 + workers.fold(0.0, f64::max))).min(execution_ms);
    let text = format!(
        "JIT compiling took about {jit_ms:.0} of the {execution_ms:.0} ms, more than the work that it was to \
         speed up. The estimated cost, {:.0}, passed jit_above_cost.",
        plan.total_cost()
    );
    // The top node's time leaves out that of loading the compiler, which is no work either.
    let outweighs = |top: &&Node| top.ran().is_some_and(|actual| jit_ms * 2.0 > actual.total_ms);
    let top = plan.nodes.first().filter(outweighs).filter(|_| jit_ms >= LEAST_JIT_MS)?;
    Some(Warning::new("jit", top, text).trying(["SET LOCAL jit = off;".into()]))
}
