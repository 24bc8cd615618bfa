//! A scan under LIMIT is costed as if the rows that pass its filter were spread evenly, so that it
//! could stop early. If they are all at the far end, it reads the whole table, and neither the
//! statistics nor the cost show that. So such a walk is judged by whether an index can end it.

use super::{
    candidates::{FilterKeys, SCARCE},
    index::Index,
    partial::{self, MAX_TESTS, share_passing},
    predicate::Predicate,
    reasons::{Reason, Risk},
    tables::Table,
    usage::Usage,
};
use crate::{
    analysis::conditions::{Key, Test},
    db::{Error, Reader},
};

/// A walk that costs less than this, read to its end, takes about a millisecond.
const LEAST_COST: f64 = 200.0;
/// This adds up the planner's default costs for an index entry, its row and a comparison.
const COST_PER_ROW: f64 = 0.0175;
const ENTRIES_PER_PAGE: f64 = 260.0;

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

/// Finds the index that gives just the wanted rows, in the wanted order, for any value.
pub fn cure(usage: &Usage) -> Option<Index> {
    let index = match &usage.predicate {
        Some(predicate) => partial_cure(usage, predicate),
        None => {
            let constant = FilterKeys::of(usage, None).constant;
            let is_tested =
                usage.comparisons.iter().any(|it| it.is_filter && constant.contains(&it.key));
            Index::new(usage, &constant, order(usage)).filter(|_| is_tested)
        }
    };
    Some(index?.because(Reason::EndsWalk(risk(usage))))
}

/// Finds such an index for only the values in the statement. The planner may take it where it would
/// pass over the general one.
pub async fn cure_for_values(
    reader: &mut Reader<'_>,
    usage: &Usage<'_>,
) -> Result<Option<Index>, Error> {
    let index = partial::with_values(reader, usage).await?.and_then(|it| partial_cure(usage, &it));
    Ok(index.map(|index| index.because(Reason::EndsWalkForValues(risk(usage)))))
}

/// Without hypopg, guesses an index for a range or a list, if reading all of its rows costs less
/// than the walk's first few.
pub fn cure_by_sorting(usage: &Usage) -> Option<Index> {
    let FilterKeys { equal, ranges, .. } = FilterKeys::of(usage, None);
    let index = Index::new(usage, &equal, ranges.get(..1).unwrap_or_default())?;
    let is_cheaper = guessed_cost(usage, &index) * 2.0 < usage.cost * usage.walk?.expected;
    is_cheaper.then(|| index.because(Reason::ReplacesWalk(risk(usage))))
}

pub fn risk(usage: &Usage) -> Risk {
    Risk { rows: usage.table.rows(), cost: usage.cost }
}

/// Without hypopg, works out what the planner would charge for reading the wanted rows by this
/// index.
pub fn guessed_cost(usage: &Usage, index: &Index) -> f64 {
    let Table { pages, random_page_cost, seq_page_cost, .. } = *usage.table;
    let first = index.keys.first().filter(|key| key.is_column).and_then(|key| key.columns.first());
    let correlation =
        first.and_then(|name| usage.table.column(name)).map_or(0.0, |it| it.correlation);
    let in_order = (correlation * if index.keys.len() > 1 { 0.75 } else { 1.0 }).powi(2);
    let rows = usage.rows_passed;
    // Mackert and Lohman's formula gives the number of pages that so many scattered rows lie on.
    let scattered = (2.0 * pages * rows / (2.0 * pages + rows)).min(pages) * random_page_cost;
    let together = pages * usage.selectivity * seq_page_cost;
    let of_index = rows * (COST_PER_ROW + random_page_cost / ENTRIES_PER_PAGE);
    scattered + in_order * (together - scattered) + of_index
}

fn partial_cure(usage: &Usage, predicate: &Predicate) -> Option<Index> {
    let constant = FilterKeys::beside(usage, predicate).constant;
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
