//! The WHERE clause of a partial index.

use std::slice;

use super::tables::Table;
use crate::analysis::conditions::{Comparison, Key};

#[derive(Clone)]
pub struct Predicate {
    /// Each is SQL, and a row must pass them all.
    pub tests: Vec<String>,
    /// These are the keys that the tests are about.
    pub keys: Vec<Key>,
    /// The planner expects this share of the table's rows to pass.
    pub share: f64,
}

impl Predicate {
    pub fn sql(&self) -> String {
        self.tests.join(" AND ")
    }

    pub fn holds(&self, comparison: &Comparison) -> bool {
        comparison.whole.as_ref().is_some_and(|whole| self.tests.contains(&whole.expression))
    }

    /// An index that is there only for its predicate still needs some key.
    pub fn any_key(&self, table: &Table) -> &[Key] {
        // Postgres has already accepted each expression as a key.
        let valid = self.keys.iter().find(|key| !key.is_column || table.is_plain_key(key));
        valid.map(slice::from_ref).unwrap_or_default()
    }

    /// Whether Postgres prints the same tests as `printed`, in any order.
    pub fn is_spelled_as(&self, printed: &str) -> bool {
        let tests = |text: &str| {
            let mut tests: Vec<String> =
                text.split(" AND ").map(|test| test.replace(['(', ')'], "")).collect();
            tests.sort_unstable();
            tests
        };
        tests(&self.sql()) == tests(printed)
    }
}
