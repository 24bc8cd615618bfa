//! Finds the predicate for a partial index. It takes only tests that a statement makes in the same
//! way on every run, such as `done_at IS NULL`, and that few rows pass.

use super::{predicate::Predicate, usage::Usage};
use crate::{
    analysis::conditions::{Comparison, Operand, Purpose, Question, Test, ask_postgres},
    db::{Error, Query, Reader, plan::ExplainMode},
};

/// This is just over the third of the rows that the planner expects to pass `a < b`.
const MAX_SHARE: f64 = 0.35;
/// Each test costs a plan, to learn how many rows pass it.
pub const MAX_TESTS: usize = 4;
/// A column with no more values than this is taken for a state or a kind.
const FEW_VALUES: f64 = 50.0;

/// Makes a predicate of the tests that never change from run to run.
pub async fn of_fixed_tests(
    reader: &mut Reader<'_>,
    usage: &Usage<'_>,
) -> Result<Option<Predicate>, Error> {
    let is_fixed = |found: &Comparison| match found.test {
        Test::OnlyPartial => true,
        // An index of the whole table cannot give a list's rows in order.
        Test::Among if found.operator == "=" => {
            let mut columns = usage.table.columns_of(&found.key);
            usage.limited_order().is_some()
                && columns.all(|column| usage.table.distinct_values(column) <= FEW_VALUES)
        }
        Test::Among | Test::Equal => found.operator != "=",
        _ => false,
    };
    of_those(reader, usage, is_fixed).await
}

/// Also takes tests like `store = 7`, which tie the index to one value.
pub async fn with_values(
    reader: &mut Reader<'_>,
    usage: &Usage<'_>,
) -> Result<Option<Predicate>, Error> {
    let is_exact =
        |it: &Comparison| matches!(it.test, Test::Equal | Test::Among | Test::OnlyPartial);
    of_those(reader, usage, is_exact).await
}

async fn of_those(
    reader: &mut Reader<'_>,
    usage: &Usage<'_>,
    is_wanted: impl Fn(&Comparison) -> bool,
) -> Result<Option<Predicate>, Error> {
    let wanted = usage.comparisons.iter().filter(|found| {
        let is_simple = match found.operand {
            Operand::Constant => true,
            // A test of two columns is listed once for each of them.
            Operand::Column => found.key.is_column && !found.is_swapped,
            Operand::Placeholder | Operand::Other => false,
        };
        found.is_filter && found.alternative.is_none() && is_simple && is_wanted(found)
    });
    // A predicate must be immutable, and a comparison of a date with a timestamptz, say, is not.
    let asked = wanted.filter_map(|found| {
        let whole = found.whole.as_ref()?;
        Some((found, whole, Question::about(whole, usage.table, Purpose::Other)?))
    });
    let asked: Vec<_> = asked.collect();
    let granted = ask_postgres(reader, asked.iter().map(|(.., question)| question.clone())).await?;

    let mut all = Predicate { tests: Vec::new(), keys: Vec::new(), share: 1.0 };
    let immutable = asked.iter().filter(|(.., question)| granted.contains(question));
    for (found, whole, _) in immutable.take(MAX_TESTS) {
        let share = share_passing(reader, usage, found).await?;
        if let Some(share) = share.filter(|share| *share <= MAX_SHARE) {
            all.tests.push(whole.expression.clone());
            all.keys.push(found.key.clone());
            all.share *= share;
        }
    }
    Ok((!all.tests.is_empty()).then_some(all))
}

/// Asks the planner what share of the rows pass this test alone.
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
