//! A scan under LIMIT is costed as if the rows that pass its filter were spread evenly, so that it
//! could stop early. If they are all at the far end, it reads the whole table, and neither the
//! statistics nor the cost show that. So such a walk is judged by whether an index can end it.

use super::{
    candidates::{Filter, SCARCE},
    comparisons::Test,
    index::Index,
    keys::Key,
    partial::{MAX_TESTS, Predicate, share_passing},
    tables::Table,
    usage::Usage,
};
use crate::db::{
    Error, Reader,
    plan::{Node, Plan},
};

/// Of a walk to the end: about a millisecond.
const LEAST_COST: f64 = 200.0;
/// The planner's defaults for an index entry, its row and a comparison.
const COST_PER_ROW: f64 = 0.0175;
const ENTRIES_PER_PAGE: f64 = 260.0;

#[derive(Clone, Copy)]
pub struct Walk {
    /// The share of the scan that the planner expects to be read.
    pub expected: f64,
    pub is_by_index: bool,
}

impl Walk {
    pub fn of(plan: &Plan, scan: &Node) -> Option<Self> {
        let is_by_index = matches!(&*scan.kind, "Index Scan" | "Index Only Scan");
        // An index that is read by distance has that as its input.
        if !(is_by_index || scan.kind == "Seq Scan") || !scan.inputs.is_empty() {
            return None;
        }
        scan.condition("Filter")?;
        let mut below = scan;
        for node in plan.ancestors(scan) {
            let is_driven = matches!(&*below.relationship, "Outer" | "Member" | "Subquery");
            if !is_driven || matches!(&*node.kind, "Sort" | "Aggregate" | "Hash" | "SetOp") {
                return None;
            }
            if node.kind == "Limit" {
                let expected = node.total_cost / below.total_cost.max(1.0);
                return (expected < 0.9).then_some(Self { expected, is_by_index });
            }
            below = node;
        }
        None
    }
}

/// Whether the walk is long at worst, and few rows pass its filter.
pub async fn is_risky(reader: &mut Reader<'_>, usage: &Usage<'_>) -> Result<bool, Error> {
    if usage.walk.is_none() || !usage.is_large() || usage.cost < LEAST_COST {
        return Ok(false);
    }
    let mut share = usage.predicate.as_ref().map_or(1.0, |predicate| predicate.share);
    let is_in_predicate = |found| usage.predicate.as_ref().is_some_and(|it| it.holds(found));
    let tests = usage.comparisons.iter().filter(|found| {
        let narrows = found.operator == "=" || matches!(found.test, Test::Range | Test::Search);
        found.is_filter && found.alternative.is_none() && narrows && !is_in_predicate(found)
    });
    for found in tests.take(MAX_TESTS) {
        let column = found.key.columns.first().and_then(|name| usage.table.column(name));
        let equal = column.filter(|_| found.operator == "=");
        let typical = equal.map_or(1.0, |column| 1.0 / usage.table.distinct_values(column));
        share *= share_passing(reader, usage, found).await?.unwrap_or(typical);
    }
    Ok(share <= SCARCE)
}

/// The index that gives just the wanted rows, in the wanted order, for any value.
pub fn cure(usage: &Usage) -> Option<Index> {
    let index = match &usage.predicate {
        Some(predicate) => partial(usage, predicate),
        None => {
            let constant = Filter::of(usage, None).constant;
            let is_tested =
                usage.comparisons.iter().any(|it| it.is_filter && constant.contains(&it.key));
            Index::new(usage, &constant, order(usage)).filter(|_| is_tested)
        }
    };
    Some(index?.because(format!("{} This index leads straight to them.", risk(usage))))
}

/// The same for only the values in the statement. The planner takes it where it would pass over the other.
pub async fn cure_for_values(
    reader: &mut Reader<'_>,
    usage: &Usage<'_>,
) -> Result<Option<Index>, Error> {
    let index = Predicate::with_values(reader, usage).await?.and_then(|it| partial(usage, &it));
    Ok(index.map(|index| {
        index.because(format!(
            "{} The planner would pass over an index for all values, so this one is partial, and serves only these.",
            risk(usage)
        ))
    }))
}

/// Without hypopg: an index for a range or a list, if all its rows cost less than the walk's first few.
pub fn cure_by_sorting(usage: &Usage) -> Option<Index> {
    let Filter { equal, ranges, .. } = Filter::of(usage, None);
    let index = Index::new(usage, &equal, ranges.get(..1).unwrap_or_default())?;
    let is_cheaper = guessed_cost(usage, &index) * 2.0 < usage.cost * usage.walk?.expected;
    is_cheaper.then(|| index.because(risk(usage)))
}

pub fn risk(usage: &Usage) -> String {
    format!(
        "The cost today is misleading. It assumes that the wanted rows are spread evenly, so that LIMIT ends the scan \
         early. If they are not, as when they are all old, up to {:.0} rows are read, at a cost of {:.0}.",
        usage.table.rows(),
        usage.cost
    )
}

/// Without hypopg: what the planner would make it cost to read all the wanted rows by this index.
pub fn guessed_cost(usage: &Usage, index: &Index) -> f64 {
    let Table { pages, random_page_cost, seq_page_cost, .. } = *usage.table;
    let first = index.keys.first().filter(|key| key.is_column).and_then(|key| key.columns.first());
    let correlation =
        first.and_then(|name| usage.table.column(name)).map_or(0.0, |it| it.correlation);
    let in_order = (correlation * if index.keys.len() > 1 { 0.75 } else { 1.0 }).powi(2);
    let rows = usage.rows_passed;
    // Mackert and Lohman's count of the pages that so many scattered rows lie on.
    let scattered = (2.0 * pages * rows / (2.0 * pages + rows)).min(pages) * random_page_cost;
    let together = pages * usage.selectivity * seq_page_cost;
    let of_index = rows * (COST_PER_ROW + random_page_cost / ENTRIES_PER_PAGE);
    scattered + in_order * (together - scattered) + of_index
}

fn partial(usage: &Usage, predicate: &Predicate) -> Option<Index> {
    let constant = Filter::beside(usage, predicate).constant;
    let then = match order(usage) {
        [] if constant.is_empty() => predicate.any_key(usage.table),
        keys => keys,
    };
    Index::partial(usage, &constant, then, Some(predicate))
}

fn order<'u>(usage: &'u Usage) -> &'u [Key] {
    let any = usage.orders.first().map(|order| order.keys.as_slice());
    usage.limited_order().or(any).unwrap_or_default()
}
