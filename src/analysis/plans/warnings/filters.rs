//! Rows that a run read only to throw them away.

use super::{FAR, ROWS_WORTH_SAVING, Warning, brief, resources, scan::Scan};
use crate::db::plan::{Actual, Node};

/// What a bitmap needs for each page whose rows it is to tell apart, with room to spare.
const BITMAP_BYTES_PER_PAGE: f64 = 128.0;

pub fn in_scan(scan: &Scan, index_advice: &str) -> Option<Warning> {
    let (read, given) = (scan.measured(Actual::rows_read), scan.rows_given());
    if !is_wasteful(read - given, given) {
        return None;
    }
    let (table, actual) = (&scan.table.table, scan.lead.ran()?);
    let is_recheck = actual.removed_by_recheck > actual.removed_by_filter;
    let filter = match is_recheck {
        true => scan.lead.condition("Recheck Cond").or(scan.lead.condition("Index Cond")),
        false => scan.lead.condition("Filter"),
    };
    let kind = if scan.lead.kind == "Seq Scan" { "Full" } else { "Index" };
    let waste = format!(
        "{kind} scan of {table}: read {read:.0} rows and threw away {:.0} that fail {}.",
        read - given,
        brief(filter?)
    );
    let (cause, sql) = match is_recheck {
        true if actual.lossy_blocks > 0.0 => (
            " Its bitmap named whole pages, as when it outgrows work_mem or the index is BRIN."
                .into(),
            vec![resources::work_mem(actual.lossy_blocks * 2.0 * BITMAP_BYTES_PER_PAGE / 1024.0)],
        ),
        true => (format!(" Its index only narrows the search.{index_advice}"), Vec::new()),
        false => {
            (format!(" No index was used for that filter.{index_advice}"), scan.index_for_tests())
        }
    };
    Some(Warning::new("rows_discarded", scan.lead, waste + &cause).trying(sql))
}

/// In a join, or on the rows of a CTE, subquery or function.
pub fn above_scans(node: &Node) -> Option<Warning> {
    let is_other = node.relation.is_none() && node.group_keys.is_empty();
    let actual = node.ran().filter(|_| is_other)?;
    let (name, removed) = match actual.removed_by_join_filter > actual.removed_by_filter {
        true => ("Join Filter", actual.removed_by_join_filter * actual.loops),
        false => ("Filter", actual.removed_by_filter * actual.loops),
    };
    let given = actual.rows * actual.loops;
    let filter = node.condition(name).filter(|_| is_wasteful(removed, given))?;
    let advice = match node.kind.as_str() {
        "CTE Scan" => {
            "The CTE is worked out whole first. Move the condition into it, or write AS NOT MATERIALIZED."
        }
        _ if node.join_type.is_some() => {
            "Each pair is formed before it is tested. Join on an equality or an indexed column, and split an OR into a UNION."
        }
        _ => {
            "Each row is made before it is tested. Move the condition to where the rows come from."
        }
    };
    let text = format!(
        "{} threw away {removed:.0} rows that fail {}, and kept {given:.0}. {advice}",
        node.label(),
        brief(filter)
    );
    Some(Warning::new("rows_discarded", node, text))
}

pub fn is_wasteful(wasted: f64, used: f64) -> bool {
    wasted >= ROWS_WORTH_SAVING && wasted + used >= used * FAR
}
