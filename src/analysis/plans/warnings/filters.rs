//! Rows that a run read only to throw them away.

use super::{
    resources,
    scan::Scan,
    thresholds::is_wasteful,
    warning::{Discarded, Problem, Warning},
};
use crate::db::plan::{Actual, Node};

/// A bitmap needs this much for each page whose rows it is to tell apart, with room to spare.
const BITMAP_BYTES_PER_PAGE: f64 = 128.0;

pub fn in_scan<'p>(scan: &Scan<'p, '_>) -> Option<Warning<'p>> {
    let (read, given) = (scan.measured(Actual::rows_read), scan.rows_given());
    if !is_wasteful(read - given, given) {
        return None;
    }
    let actual = scan.lead.ran()?;
    let is_recheck = actual.removed_by_recheck > actual.removed_by_filter;
    let filter = match is_recheck {
        true => scan.lead.condition("Recheck Cond").or(scan.lead.condition("Index Cond")),
        false => scan.lead.condition("Filter"),
    };
    let (why, sql) = match is_recheck {
        true if actual.lossy_blocks > 0.0 => {
            let needed_kb = actual.lossy_blocks * 2.0 * BITMAP_BYTES_PER_PAGE / 1024.0;
            (Discarded::LossyBitmap, vec![resources::work_mem(needed_kb)])
        }
        true => (Discarded::InexactIndex, Vec::new()),
        false => (Discarded::NoIndex, scan.index_for_tests()),
    };
    let problem =
        Problem::ScanDiscards { table: scan.table_name(), read, given, filter: filter?, why };
    Some(Warning::new(scan.lead, problem).trying(sql))
}

/// Looks at the filter of a join, or one on the rows of a CTE, subquery or function.
pub fn above_scans(node: &Node) -> Option<Warning<'_>> {
    let is_other = node.relation.is_none() && node.group_keys.is_empty();
    let actual = node.ran().filter(|_| is_other)?;
    let (name, removed) = match actual.removed_by_join_filter > actual.removed_by_filter {
        true => ("Join Filter", actual.removed_by_join_filter * actual.loops),
        false => ("Filter", actual.removed_by_filter * actual.loops),
    };
    let given = actual.rows * actual.loops;
    let filter = node.condition(name).filter(|_| is_wasteful(removed, given))?;
    Some(Warning::new(node, Problem::LateFilter { removed, given, filter }))
}
