//! Work that a run did for want of memory, a vacuum or a setting.

use super::{
    scan::Scan,
    warning::{Problem, Spill, Warning},
};
use crate::db::plan::{Actual, Node, Plan};

/// Memory holds this much for each row beside the row itself, with room to spare.
const SORT_BYTES_PER_ROW: f64 = 80.0;
const GROUP_BYTES_PER_ROW: f64 = 300.0;
/// A server may not have more to spare for one node of one query.
const MOST_MEGABYTES: f64 = 1024.0;
const LEAST_HEAP_FETCHES: f64 = 1_000.0;
/// An index-only scan should not go to the table for this share of its rows.
const MANY_HEAP_FETCHES: f64 = 0.2;
const LEAST_JIT_MS: f64 = 10.0;

pub fn spill<'p>(plan: &Plan, node: &'p Node) -> Option<Warning<'p>> {
    let actual = node.ran()?;
    let Actual { disk_kb, memory_kb, batches, .. } = *actual;
    // With more memory, one process may do it all.
    let is_shared_out = plan.ancestors(node).any(Node::is_gather);
    let processes = if is_shared_out { actual.loops.min(8.0) } else { 1.0 };
    let (spill, needed_kb) = match node.kind.as_str() {
        "Sort" | "Incremental Sort" if disk_kb > 0.0 => {
            let rows = plan.side(node, "Outer")?.ran()?.rows;
            let each = disk_kb * 2.0 + rows * SORT_BYTES_PER_ROW / 1024.0;
            (Spill::Sort { disk_kb }, each * processes)
        }
        "Hash" if batches > 1.0 => (Spill::HashJoin { batches }, memory_kb * batches * 1.5),
        "Aggregate" if disk_kb > 0.0 => {
            let groups_kb = actual.rows * (node.width + GROUP_BYTES_PER_ROW) / 1024.0;
            (Spill::HashAggregate { disk_kb }, groups_kb.max(disk_kb).max(memory_kb * 2.0))
        }
        _ => return None,
    };
    let could_fit = needed_kb / 1024.0 <= MOST_MEGABYTES;
    Some(Warning::new(node, Problem::Spill { spill, could_fit }).trying([work_mem(needed_kb)]))
}

pub fn work_mem(needed_kb: f64) -> String {
    let megabytes = (needed_kb / 1024.0).clamp(1.0, MOST_MEGABYTES).ceil() as u32;
    format!("SET LOCAL work_mem = '{}MB';", megabytes.next_power_of_two())
}

pub fn heap_fetches<'p>(scan: &Scan<'p, '_>) -> Option<Warning<'p>> {
    let fetches = scan.measured(|actual| actual.heap_fetches);
    let read = scan.measured(Actual::rows_read);
    let is_many = fetches >= LEAST_HEAP_FETCHES && fetches >= read * MANY_HEAP_FETCHES;
    is_many.then(|| {
        Warning::new(scan.lead, Problem::HeapFetches { table: scan.table_name(), fetches, read })
            .trying([format!("VACUUM {};", scan.table.table)])
    })
}

pub fn compiling(plan: &Plan) -> Option<Warning<'_>> {
    let (jit_ms, execution_ms) = plan.jit_ms.zip(plan.execution_ms)?;
    // Each worker compiles for itself, side by side with the others.
    let workers = plan.nodes.iter().filter_map(Node::ran).map(|actual| actual.workers_launched);
    let jit_ms = (jit_ms / (1.0 + workers.fold(0.0, f64::max))).min(execution_ms);
    // The top node's time leaves out that of loading the compiler, which is no work either.
    let outweighs = |top: &&Node| top.ran().is_some_and(|actual| jit_ms * 2.0 > actual.total_ms);
    let top = plan.nodes.first().filter(outweighs).filter(|_| jit_ms >= LEAST_JIT_MS)?;
    Some(
        Warning::new(top, Problem::Compiling { jit_ms, execution_ms })
            .trying(["SET LOCAL jit = off;".into()]),
    )
}
