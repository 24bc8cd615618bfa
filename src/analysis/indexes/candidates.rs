//! The indexes worth considering for a query: equality keys first, then a range or the sort keys.

use super::{distinct::distinct, index::Index, predicate::Predicate, tables::Table, usage::Usage};
use crate::analysis::conditions::{Comparison, Key, Test};

const MAX_PER_TABLE: usize = 12;
const MAX_PER_QUERY: usize = 24;
/// If the planner cannot be asked, a filter must pass no more than this share of the rows.
pub const SELECTIVE: f64 = 0.05;
/// If a filter passes fewer of the rows, a walk in another order may go far to meet one.
pub const SCARCE: f64 = 0.25;

/// Lists every plausible index, for the planner to choose from. Larger tables come first.
pub fn to_try(usages: &[Usage]) -> Vec<Index> {
    let mut large: Vec<&Usage> = usages.iter().filter(|usage| usage.is_large()).collect();
    large.sort_by(|one, other| other.table.rows().total_cmp(&one.table.rows()));
    let for_table = |usage: &Usage| {
        let FilterKeys { mut equal, mut constant, ranges } = FilterKeys::of(usage, None);
        // A flag is better off in the predicate than in front of the sort keys.
        if let Some(predicate) =
            usage.predicate.as_ref().filter(|_| usage.limited_order().is_some())
        {
            equal.retain(|key| !predicate.keys.contains(key));
            constant.retain(|key| !predicate.keys.contains(key));
        }
        let mut all: Vec<Option<Index>> = Vec::new();
        let ordered = usage.orders.iter().filter(|_| !constant.is_empty());
        all.extend(ordered.map(|order| Index::new(usage, &constant, &order.keys)));
        all.extend(partial(usage));
        all.extend(ranges.chunks(1).take(2).map(|range| Index::new(usage, &equal, range)));
        all.push(Index::new(usage, &equal, &[]));
        for (_, keys) in joins(usage) {
            all.push(Index::new(usage, &keys, &[]));
            // This one gives the first few rows for each partner, as a LATERAL subquery wants.
            let fixed = [keys.clone(), constant.clone()].concat();
            all.extend(usage.limited_order().map(|order| Index::new(usage, &fixed, order)));
            all.push(Index::new(usage, &[keys, equal.clone()].concat(), &[]));
        }
        all.extend(alternatives(usage));
        all.push(Index::new(usage, equal.get(..1).unwrap_or_default(), &[]));
        // The planner would think well of a walk that looks for scarce rows.
        let has_better = !constant.is_empty() || usage.predicate.is_some();
        if !(has_better && usage.selectivity <= SCARCE && usage.limited_order().is_some()) {
            all.extend(usage.orders.iter().map(|order| Index::new(usage, &[], &order.keys)));
        }
        distinct(all.into_iter().flatten(), MAX_PER_TABLE)
    };
    distinct(large.into_iter().flat_map(for_table), MAX_PER_QUERY)
}

/// Guesses the likeliest index for each large table that is scanned in full, where hypopg is
/// missing.
pub fn to_guess(usages: &[Usage]) -> Vec<Index> {
    let for_table = |usage: &Usage| -> Vec<Option<Index>> {
        let FilterKeys { equal, constant, ranges } = FilterKeys::of(usage, None);
        let is_selective = usage.selectivity <= SELECTIVE;
        let has_selective_list = is_selective && equal.len() > constant.len();
        let is_predicate_enough = usage.predicate.as_ref().is_some_and(|predicate| {
            let FilterKeys { equal, .. } = FilterKeys::beside(usage, predicate);
            equal.is_empty() && (predicate.share <= SELECTIVE || usage.limited_order().is_some())
        });
        if is_predicate_enough {
            return partial(usage).into_iter().take(1).collect();
        }
        if let Some(order) = usage.limited_order().filter(|_| !has_selective_list) {
            return vec![Index::new(usage, &constant, order)];
        }
        if is_selective && !(equal.is_empty() && ranges.is_empty()) {
            return vec![Index::new(usage, &equal, ranges.get(..1).unwrap_or_default())];
        }
        // Look-ups pay if the other side of the join is cut down to a few rows.
        let is_few = |partner: &str| {
            let other = usages.iter().find(|other| other.aliases.contains(&partner));
            other.is_some_and(|other| {
                other.selectivity <= SELECTIVE
                    && other.rows_passed <= usage.table.rows() * SELECTIVE
            })
        };
        match joins(usage).into_iter().find(|(partner, _)| is_selective || is_few(partner)) {
            Some((_, keys)) => vec![Index::new(usage, &keys, &[])],
            None if is_selective => alternatives(usage),
            None => Vec::new(),
        }
    };
    let scanned = usages.iter().filter(|usage| usage.is_scanned_in_full && usage.is_large());
    // The planner keeps to a scan that it expects LIMIT to end soon. `walks.rs` deals with those.
    let scanned = scanned.filter(|usage| usage.walk.is_none_or(|walk| walk.expected > SCARCE));
    distinct(scanned.flat_map(for_table).flatten(), MAX_PER_QUERY)
}

/// The keys that a table's own conditions test, without those of its joins.
pub struct FilterKeys {
    /// The key with the most distinct values comes first.
    pub equal: Vec<Key>,
    /// These keys of `equal` have one value and not a list, so later keys stay in order.
    pub constant: Vec<Key>,
    pub ranges: Vec<Key>,
}

impl FilterKeys {
    pub fn of(usage: &Usage, alternative: Option<usize>) -> Self {
        Self::among(usage, |found| found.alternative.map(|or| or.number) == alternative)
    }

    /// Gives what is left to test in the rows of a partial index.
    pub fn beside(usage: &Usage, predicate: &Predicate) -> Self {
        Self::among(usage, |found| found.alternative.is_none() && !predicate.holds(found))
    }

    fn among(usage: &Usage, is_wanted: impl Fn(&Comparison) -> bool) -> Self {
        // Beside a real equality, a flag or NULL test that most rows pass is not worth a key.
        let has_equality = usage.comparisons.iter().any(|it| it.operator == "=" && is_wanted(it));
        let is_idle = |found: &Comparison| {
            let is_flag = found.test != Test::Range && found.operator != "=";
            let is_rare = usage.predicate.as_ref().is_some_and(|it| it.holds(found));
            has_equality && is_flag && !is_rare && found.is_filter
        };
        let keys = |tests: &[Test]| {
            let found = usage.comparisons.iter().filter(|found| {
                // In a scan's own filter, the partner has one value at a time.
                let is_join =
                    found.partner.is_some() && found.test != Test::Range && !found.is_filter;
                tests.contains(&found.test) && is_wanted(found) && !is_join && !is_idle(found)
            });
            by_variety(usage.table, found)
        };
        Self {
            equal: keys(&[Test::Equal, Test::Among]),
            constant: keys(&[Test::Equal]),
            ranges: keys(&[Test::Range]),
        }
    }
}

/// Lists indexes over only the rows that pass the table's predicate, the likeliest first.
fn partial(usage: &Usage) -> Vec<Option<Index>> {
    let Some(predicate) = &usage.predicate else { return Vec::new() };
    let FilterKeys { equal, constant, ranges } = FilterKeys::beside(usage, predicate);
    let index = |equal, then| Index::partial(usage, equal, then, Some(predicate));
    let mut all: Vec<_> =
        usage.limited_order().map(|order| index(&constant, order)).into_iter().collect();
    all.push(match equal.is_empty() && ranges.is_empty() {
        true if all.is_empty() => index(&[], predicate.any_key(usage.table)),
        true => None,
        false => index(&equal, ranges.get(..1).unwrap_or_default()),
    });
    all
}

/// Gives each alias that the table is joined to, with the keys on this side of that join.
fn joins<'u>(usage: &'u Usage) -> Vec<(&'u str, Vec<Key>)> {
    let equal =
        usage.comparisons.iter().filter(|found| matches!(found.test, Test::Equal | Test::Among));
    let partners =
        distinct(equal.clone().filter_map(|found| found.partner.as_deref()), MAX_PER_TABLE);
    let keys = |partner| {
        by_variety(
            usage.table,
            equal.clone().filter(|found| found.partner.as_deref() == Some(partner)),
        )
    };
    partners.into_iter().map(|partner| (partner, keys(partner))).collect()
}

/// An OR needs an index for each of its alternatives.
fn alternatives(usage: &Usage) -> Vec<Option<Index>> {
    let numbers = distinct(
        usage.comparisons.iter().filter_map(|found| Some(found.alternative?.number)),
        MAX_PER_TABLE,
    );
    let can_be_served = |number: &usize| {
        let mut own = usage
            .comparisons
            .iter()
            .filter(|it| it.alternative.is_some_and(|or| or.number == *number));
        own.any(|found| found.test.suits_btree())
    };
    if !numbers.iter().all(can_be_served) {
        return Vec::new();
    }
    let index = |number| {
        let FilterKeys { equal, ranges, .. } = FilterKeys::of(usage, Some(number));
        Index::new(usage, &equal, ranges.get(..1).unwrap_or_default())
    };
    numbers.into_iter().map(index).collect()
}

fn by_variety<'c>(table: &Table, comparisons: impl Iterator<Item = &'c Comparison>) -> Vec<Key> {
    let variety = |key: &Key| {
        table.columns_of(key).map(|column| table.distinct_values(column)).fold(0.0, f64::max)
    };
    let mut keys: Vec<Key> = comparisons.map(|comparison| comparison.key.clone()).collect();
    keys.sort_by(|one, other| variety(other).total_cmp(&variety(one)));
    keys
}
