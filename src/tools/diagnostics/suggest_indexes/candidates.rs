//! The indexes worth considering for a query: equality keys first, then a range or the sort keys.

use std::slice;

use super::{
    keys::{Comparison, Key, Test, bare, direction},
    tables::Table,
    usage::Usage,
};

/// A table with fewer rows is scanned in well under a millisecond.
const LEAST_ROWS: f64 = 2_000.0;
const MAX_KEYS: usize = 4;
const MAX_EQUALITY_KEYS: usize = 3;
const MAX_PER_TABLE: usize = 10;
const MAX_PER_QUERY: usize = 24;
/// A B-tree refuses a value of over about 2,700 bytes, which such a column is likely to hold.
const MAX_AVERAGE_WIDTH: f64 = 1_000.0;
/// Without hypopg, a filter must pass no more than this share of the rows.
const SELECTIVE: f64 = 0.05;

#[derive(Clone)]
pub struct Index {
    pub table_oid: u32,
    pub keys: Vec<Key>,
    /// The statement's end, from ON.
    pub target: String,
    /// How many of the first keys are tested for equality, and so could be in any order.
    equalities: usize,
}

/// Everything plausible, for the planner to choose from. Larger tables come first.
pub fn to_try(usages: &[Usage]) -> Vec<Index> {
    let mut large: Vec<&Usage> =
        usages.iter().filter(|usage| usage.table.rows() >= LEAST_ROWS).collect();
    large.sort_by(|one, other| other.table.rows().total_cmp(&one.table.rows()));
    let for_table = |usage: &Usage| {
        let Filter { equal, constant, ranges } = Filter::of(usage, None);
        let mut all: Vec<Option<Index>> = Vec::new();
        all.extend(usage.orders.iter().map(|order| Index::new(usage, &constant, &order.keys)));
        all.extend(ranges.chunks(1).take(2).map(|range| Index::new(usage, &equal, range)));
        all.push(Index::new(usage, &equal, &[]));
        for (_, keys) in joins(usage) {
            all.push(Index::new(usage, &keys, &[]));
            all.push(Index::new(usage, &[keys, equal.clone()].concat(), &[]));
        }
        all.extend(alternatives(usage));
        all.push(Index::new(usage, equal.get(..1).unwrap_or_default(), &[]));
        all.extend(usage.orders.iter().map(|order| Index::new(usage, &[], &order.keys)));
        distinct(all.into_iter().flatten(), MAX_PER_TABLE)
    };
    distinct(large.into_iter().flat_map(for_table), MAX_PER_QUERY)
}

/// Without the planner's word: the likeliest index for each large table that is scanned in full.
pub fn to_guess(usages: &[Usage]) -> Vec<Index> {
    let for_table = |usage: &Usage| -> Vec<Option<Index>> {
        let Filter { equal, constant, ranges } = Filter::of(usage, None);
        let is_selective = usage.selectivity <= SELECTIVE;
        let has_selective_list = is_selective && equal.len() > constant.len();
        if let Some(order) =
            usage.orders.iter().find(|order| order.is_limited && !has_selective_list)
        {
            return vec![Index::new(usage, &constant, &order.keys)];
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
    let scanned =
        usages.iter().filter(|usage| usage.is_scanned_in_full && usage.table.rows() >= LEAST_ROWS);
    distinct(scanned.flat_map(for_table).flatten(), MAX_PER_QUERY)
}

/// The end of a statement for each key that CREATE INDEX might refuse.
pub fn doubtful_keys(usages: &[Usage]) -> Vec<String> {
    let large = usages.iter().filter(|usage| usage.table.rows() >= LEAST_ROWS);
    let targets = large.flat_map(|usage| {
        let compared = usage
            .comparisons
            .iter()
            .filter(|found| !matches!(found.test, Test::Search | Test::Unknowable));
        let keys = compared
            .map(|found| &found.key)
            .chain(usage.orders.iter().flat_map(|order| &order.keys));
        keys.filter(|key| !key.is_surely_valid(usage.table))
            .map(|key| target(usage.name, slice::from_ref(key)))
    });
    distinct(targets, MAX_PER_TABLE)
}

/// Leaves out the doubtful keys that are not `accepted`, each of which would spoil a whole index.
pub fn keep_valid_keys(usages: &mut [Usage], accepted: &[String]) {
    for Usage { name, table, comparisons, orders, .. } in usages {
        let is_valid = |key: &Key| {
            key.is_surely_valid(table) || accepted.contains(&target(name, slice::from_ref(key)))
        };
        comparisons.retain(|comparison| is_valid(&comparison.key));
        orders.retain(|order| order.keys.iter().all(is_valid));
    }
}

/// Whether a large table that is scanned in full has such a test.
pub fn any_scan_has(usages: &[Usage], test: Test) -> bool {
    let mut scanned =
        usages.iter().filter(|usage| usage.is_scanned_in_full && usage.table.rows() >= LEAST_ROWS);
    scanned.any(|usage| usage.comparisons.iter().any(|comparison| comparison.test == test))
}

struct Filter {
    /// The one with most distinct values first.
    equal: Vec<Key>,
    /// Those of `equal` that have one value and not a list, so that later keys stay in order.
    constant: Vec<Key>,
    ranges: Vec<Key>,
}

impl Filter {
    fn of(usage: &Usage, alternative: Option<usize>) -> Self {
        let keys = |tests: &[Test]| {
            let found = usage.comparisons.iter().filter(|comparison| {
                let is_join = comparison.partner.is_some() && comparison.test != Test::Range;
                tests.contains(&comparison.test)
                    && comparison.alternative == alternative
                    && !is_join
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

/// For each alias that the table is joined to, the keys on this side.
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
    let numbers =
        distinct(usage.comparisons.iter().filter_map(|found| found.alternative), MAX_PER_TABLE);
    let index = |number| {
        let Filter { equal, ranges, .. } = Filter::of(usage, Some(number));
        Index::new(usage, &equal, ranges.get(..1).unwrap_or_default())
    };
    numbers.into_iter().map(index).collect()
}

fn by_variety<'c>(table: &Table, comparisons: impl Iterator<Item = &'c Comparison>) -> Vec<Key> {
    let variety = |key: &Key| {
        let columns = key.columns.iter().filter_map(|name| table.column(name));
        columns.map(|column| table.distinct_values(column)).fold(0.0, f64::max)
    };
    let mut keys: Vec<Key> = comparisons.map(|comparison| comparison.key.clone()).collect();
    keys.sort_by(|one, other| variety(other).total_cmp(&variety(one)));
    keys
}

fn distinct<T: PartialEq>(items: impl Iterator<Item = T>, most: usize) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if kept.len() == most {
            break;
        }
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}

impl PartialEq for Index {
    fn eq(&self, other: &Self) -> bool {
        self.target == other.target
    }
}

impl Index {
    /// `None` if it has no key, or an existing index already starts with its keys.
    fn new(usage: &Usage, equal: &[Key], then: &[Key]) -> Option<Self> {
        let fits = |key: &&Key| {
            let mut columns = key.columns.iter().filter_map(|name| usage.table.column(name));
            !key.is_column || columns.all(|column| column.width <= MAX_AVERAGE_WIDTH)
        };
        let mut keys: Vec<Key> = distinct(equal.iter().filter(fits).cloned(), MAX_EQUALITY_KEYS);
        let equalities = keys.len();
        let is_descending = then.first().is_some_and(|first| first.modifiers.starts_with(" DESC"));
        for key in then.iter().take_while(fits) {
            if keys.len() < MAX_KEYS && keys.iter().all(|kept| kept.sql != key.sql) {
                let modifiers = if is_descending { reversed(key.modifiers) } else { key.modifiers };
                keys.push(Key { modifiers, ..key.clone() });
            }
        }
        let target = target(usage.name, &keys);
        let index = Self { table_oid: usage.oid, keys, target, equalities };
        let is_repeat = usage.table.indexes.iter().any(|existing| index.is_start_of(existing));
        (!index.keys.is_empty() && !is_repeat).then_some(index)
    }

    pub fn is_served_by(&self, other: &Self) -> bool {
        self.table_oid == other.table_oid && self.is_start_of(&spelled(&other.keys))
    }

    fn is_start_of(&self, other: &[String]) -> bool {
        // Equality is served in either direction, and an index can be read backwards.
        let comparable = |keys: &[String]| {
            let first_ordered = keys.get(self.equalities).map(|key| direction(key).1);
            let is_descending =
                first_ordered.is_some_and(|modifiers| modifiers.starts_with(" DESC"));
            let parts = keys.iter().enumerate().take(self.keys.len()).map(|(at, key)| {
                let (key, modifiers) = direction(key);
                let key = key
                    .strip_suffix(" text_pattern_ops")
                    .filter(|_| at < self.equalities)
                    .unwrap_or(key);
                let modifiers = match at < self.equalities {
                    true => "",
                    false if is_descending => reversed(modifiers),
                    false => modifiers,
                };
                bare(key) + modifiers
            });
            let mut parts: Vec<String> = parts.collect();
            parts.get_mut(..self.equalities).unwrap_or_default().sort();
            parts
        };
        comparable(&spelled(&self.keys)) == comparable(other)
    }
}

fn target(table: &str, keys: &[Key]) -> String {
    format!("ON {table} ({})", spelled(keys).join(", "))
}

fn spelled(keys: &[Key]) -> Vec<String> {
    keys.iter().map(|key| format!("{}{}", key.sql, key.modifiers)).collect()
}

/// The same order, read from the other end.
fn reversed(modifiers: &'static str) -> &'static str {
    match modifiers {
        "" => " DESC",
        " DESC" => "",
        " NULLS FIRST" => " DESC NULLS LAST",
        " DESC NULLS LAST" => " NULLS FIRST",
        other => other,
    }
}
