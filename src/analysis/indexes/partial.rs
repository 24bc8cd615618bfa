//! Partial indexes. A predicate takes only tests that a statement makes in the same way on every
//! run, such as `done_at IS NULL`, and that few rows pass.

use std::slice;

use super::{
    comparisons::{Comparison, Operand, Test},
    keys::{Key, bare},
    tables::Table,
    usage::Usage,
};
use crate::db::{Error, Query, Reader, plan::ExplainMode};

/// Just over the third that the planner assumes for `a < b`.
const MAX_SHARE: f64 = 0.35;
/// Each costs a plan.
pub const MAX_TESTS: usize = 4;
/// A column with no more values than this is taken for a state or a kind.
const FEW_VALUES: f64 = 50.0;

#[derive(Clone)]
pub struct Predicate {
    tests: Vec<String>,
    /// What they test.
    pub keys: Vec<Key>,
    /// Of the table's rows.
    pub share: f64,
}

impl Predicate {
    /// Of the tests that never change.
    pub async fn of(reader: &mut Reader<'_>, usage: &Usage<'_>) -> Result<Option<Self>, Error> {
        let is_fixed = |found: &Comparison| match found.test {
            Test::Other => true,
            // An index of the whole table cannot give a list's rows in order.
            Test::Among if found.operator == "=" => {
                let mut columns = found.key.columns.iter().filter_map(|it| usage.table.column(it));
                usage.limited_order().is_some()
                    && columns.all(|column| usage.table.distinct_values(column) <= FEW_VALUES)
            }
            Test::Among | Test::Equal => found.operator != "=",
            _ => false,
        };
        Self::of_those(reader, usage, is_fixed).await
    }

    /// Also of those like `store = 7`, which tie the index to one value.
    pub async fn with_values(
        reader: &mut Reader<'_>,
        usage: &Usage<'_>,
    ) -> Result<Option<Self>, Error> {
        let is_exact = |it: &Comparison| matches!(it.test, Test::Equal | Test::Among | Test::Other);
        Self::of_those(reader, usage, is_exact).await
    }

    async fn of_those(
        reader: &mut Reader<'_>,
        usage: &Usage<'_>,
        is_wanted: impl Fn(&Comparison) -> bool,
    ) -> Result<Option<Self>, Error> {
        let mut all = Self { tests: Vec::new(), keys: Vec::new(), share: 1.0 };
        let usable = usage.comparisons.iter().filter(|found| {
            // A test of two columns is there once for each.
            let is_again = found.is_swapped && found.operand == Operand::Column;
            found.is_filter
                && found.alternative.is_none()
                && !is_again
                && is_wanted(found)
                && is_immutable(found, usage.table)
        });
        for found in usable.take(MAX_TESTS) {
            let share = share_passing(reader, usage, found).await?;
            if let Some((whole, share)) =
                found.whole.as_ref().zip(share.filter(|it| *it <= MAX_SHARE))
            {
                all.tests.push(bare(&whole.sql));
                all.keys.push(found.key.clone());
                all.share *= share;
            }
        }
        Ok((!all.tests.is_empty()).then_some(all))
    }

    pub fn sql(&self) -> String {
        self.tests.join(" AND ")
    }

    pub fn holds(&self, comparison: &Comparison) -> bool {
        comparison.whole.as_ref().is_some_and(|whole| self.tests.contains(&bare(&whole.sql)))
    }

    /// For an index that is there only for its predicate.
    pub fn any_key(&self, table: &Table) -> &[Key] {
        let valid = self.keys.iter().find(|key| key.is_surely_valid(table));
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

/// The planner's estimate for this test alone, if it can be had.
pub async fn share_passing(
    reader: &mut Reader<'_>,
    usage: &Usage<'_>,
    test: &Comparison,
) -> Result<Option<f64>, Error> {
    let Some(whole) = &test.whole else { return Ok(None) };
    let text = format!("SELECT FROM {} WHERE {}", usage.name, whole.sql);
    match reader.explain(Query { text: &text, params: &[] }, None, ExplainMode::Tree).await {
        Ok(explained) => {
            Ok(explained.plan.nodes.first().map(|top| top.rows / usage.table.rows().max(1.0)))
        }
        // The login may see the table only through a view. The scan's own estimate is the next best.
        Err(Error::Rejected(_)) => {
            let others = usage
                .comparisons
                .iter()
                .filter(|other| other.is_filter && other.whole != test.whole);
            Ok((others.count() == 0).then_some(usage.selectivity))
        }
        Err(error) => Err(error),
    }
}

/// As a predicate must be. Times of different types are compared by way of the time zone.
fn is_immutable(test: &Comparison, table: &Table) -> bool {
    let Some(whole) = &test.whole else { return false };
    let columns = whole.columns.iter().filter_map(|name| table.column(name));
    let types: Vec<&str> = columns.map(|column| column.type_name.as_str()).collect();
    let has_times = types.iter().any(|name| name.starts_with("time") || *name == "date");
    let is_plain = test.key.is_column || test.key.is_surely_valid(table);
    is_plain
        && match test.operand {
            Operand::Constant => !has_times || test.operator.ends_with("NULL"),
            Operand::Column => {
                test.key.is_column
                    && !whole.sql.contains("::")
                    && types.iter().all(|name| Some(name) == types.first())
            }
            Operand::Placeholder | Operand::Other => false,
        }
}
