//! The notes that keep rows which row-level security hides from passing for no rows.

use std::collections::BTreeSet;

use super::markdown;
use crate::db::Circumstances;

const MOST_TABLES_NAMED: usize = 10;

pub fn notes(circumstances: &Circumstances) -> Vec<String> {
    let sure = tables(&circumstances.filtered).map(|tables| {
        format!(
            "Row-level security policies filter {tables} for this login, so there may be rows that it does \
             not see, count or change."
        )
    });
    let unsure = tables(&circumstances.perhaps_filtered).map(|tables| {
        format!(
            "Row-level security policies filter {tables} for this login. Going by its text, code that this \
             SQL runs may miss rows there."
        )
    });
    sure.into_iter().chain(unsure).collect()
}

fn tables(names: &BTreeSet<String>) -> Option<String> {
    let first = names.iter().take(MOST_TABLES_NAMED).map(|name| markdown::code(name));
    let first = first.collect::<Vec<_>>().join(", ");
    match names.len() {
        0 => None,
        1..=MOST_TABLES_NAMED => Some(first),
        all => Some(format!("{first} and {} more", all - MOST_TABLES_NAMED)),
    }
}
