//! A cast or function around a column, which hides it from an index or from partition pruning.

use super::{
    facts::ColumnFacts,
    scan::{Scan, nearest_join, suits_plain_index},
    thresholds::{FAR, ROWS_WORTH_SAVING, is_wasteful},
    warning::{Problem, Unwrapping, Warning, Wrapped},
};
use crate::{
    analysis::conditions::{Comparison, is_same_key},
    db::plan::{Actual, Plan},
    sql::{self, deparsed},
};

const NUMBERS: [&str; 6] = ["smallint", "integer", "bigint", "numeric", "real", "double precision"];
/// With fewer partitions, reading them all is no great loss.
const LEAST_PARTITIONS: usize = 3;
/// From this many partitions on, it is costly even to probe the index of each.
const MANY_PARTITIONS: usize = 20;

pub fn index<'p>(plan: &Plan, scan: &Scan<'p, '_>) -> Option<Warning<'p>> {
    let facts = scan.facts.filter(|_| scan.table_rows >= ROWS_WORTH_SAVING)?;
    let (read, given) = (scan.measured(Actual::rows_read), scan.rows_given());
    let is_whole = scan.indexed.is_empty() && (!plan.was_run() || read >= ROWS_WORTH_SAVING);
    let filters_much = if plan.was_run() { is_wasteful(read - given, given) } else { is_whole };
    let filtered = scan.filtered.iter().filter(|_| filters_much);
    let joined = scan.joined.iter().filter(|_| is_whole && meets_few_rows(plan, scan));

    filtered.chain(joined).filter(|test| suits_plain_index(test)).find_map(|test| {
        let column = facts.wrapped_column(&test.key)?;
        let leading = |key: &str| {
            let leads = |first: &String| is_same_key(first, key);
            facts
                .indexes
                .iter()
                .find(|index| !index.is_partial && index.keys.first().is_some_and(leads))
        };
        let index = leading(&column.sql).filter(|_| leading(&test.key.sql).is_none())?;
        let (wrapped, rewrite) = describe_wrapping(plan, test, column);
        // An index is no cure for a value of the wrong type.
        let is_mistyped = test.key.cast_to().is_some() && !is_time(column);
        let key = scan.index_key(&test.key).filter(|_| rewrite.is_none() && !is_mistyped);
        let problem = Problem::HiddenIndex {
            table: scan.table_name(),
            index: sql::quote_identifier(&index.name),
            rows: if plan.was_run() { read } else { scan.table_rows },
            wrapped,
            can_be_indexed: key.is_some(),
        };
        Some(Warning::new(scan.lead, problem).trying(scan.index_on(key)).rewriting(rewrite))
    })
}

pub fn unpruned_partitions<'p>(plan: &Plan, scan: &Scan<'p, '_>) -> Option<Warning<'p>> {
    let facts = scan.facts.filter(|facts| !facts.partition_key.is_empty())?;
    let count = scan.nodes.len();
    let is_costly = scan.table_rows >= ROWS_WORTH_SAVING && scan.lead.kind == "Seq Scan";
    if count < facts.partition_count.max(LEAST_PARTITIONS) || !is_costly && count < MANY_PARTITIONS
    {
        return None;
    }
    let is_key = |name: &String| facts.partition_key.contains(name);
    let on_key: Vec<&Comparison> =
        scan.tests().filter(|test| test.key.columns.iter().any(is_key)).collect();
    // A test of the bare key must span all partitions, or else it prunes only when it runs.
    if on_key.iter().any(|test| facts.bare_column(&test.key).is_some()) {
        return None;
    }
    let table = scan.table_name();
    let wrapped =
        on_key.into_iter().find_map(|test| Some((test, facts.wrapped_column(&test.key)?)));
    if let Some((test, column)) = wrapped {
        let (wrapped, rewrite) = describe_wrapping(plan, test, column);
        let problem = Problem::PartitionKeyWrapped { table, partitions: count, wrapped };
        return Some(Warning::new(scan.lead, problem).rewriting(rewrite));
    }
    let condition = scan.lead.conditions.first()?;
    let tokens = scan.lead.conditions.iter().flat_map(|text| sql::tokens(text));
    let tokens: Vec<_> = tokens.take(deparsed::MAX_TOKENS).collect();
    let has_key = deparsed::column_names(&tokens).iter().any(is_key);
    let key: Vec<String> =
        facts.partition_key.iter().map(|name| sql::quote_identifier(name)).collect();
    let problem = Problem::PartitionKeyUntested { table, partitions: count, condition, key };
    (!has_key).then(|| Warning::new(scan.lead, problem))
}

/// Whether the other side of its join is so small that an index would be probed instead.
fn meets_few_rows(plan: &Plan, scan: &Scan) -> bool {
    let mut sides = nearest_join(plan, scan.lead).into_iter().flat_map(|join| plan.children(join));
    let other = sides.find(|side| {
        matches!(side.relationship.as_str(), "Outer" | "Inner")
            && !side.subtree.contains(&scan.lead.id())
    });
    let rows = other.map(|side| side.ran().map_or(side.rows, |actual| actual.rows));
    rows.is_some_and(|rows| rows * FAR * FAR <= scan.table_rows)
}

/// Says how to test the bare column, and gives that test where it is sure to mean the same.
fn describe_wrapping(
    plan: &Plan,
    test: &Comparison,
    column: &ColumnFacts,
) -> (Wrapped, Option<String>) {
    let column_type = column.type_name.clone();
    let (unwrapping, rewrite) = match test.key.cast_to() {
        Some("date") if is_time(column) => {
            (Unwrapping::RangeOfDay, as_range(plan, test, &column.sql))
        }
        _ if is_time(column) => (Unwrapping::RangeOfTimes, None),
        Some(to) if NUMBERS.contains(&to) && NUMBERS.contains(&column_type.as_str()) => {
            (Unwrapping::RetypeValue { value_type: to.into(), column_type }, None)
        }
        Some(_) => (Unwrapping::CastValue { column_type }, None),
        None => (Unwrapping::ConvertValue, None),
    };
    let (column, expression) = (column.sql.clone(), test.key.expression.clone());
    (Wrapped { column, expression, unwrapping }, rewrite)
}

/// Turns a test of `column::date` into one of the column itself.
fn as_range(plan: &Plan, test: &Comparison, column: &str) -> Option<String> {
    let value = &test.operand_sql;
    // A date that is compared with a time of day does not stand for a whole day.
    let is_placeholder =
        value.strip_prefix('$').is_some_and(|number| number.parse::<u16>().is_ok())
            && plan.nodes.iter().all(|node| node.is_placeholder || !node.is_init_plan());
    let is_date = value.ends_with("::date") || value == "CURRENT_DATE" || is_placeholder;
    if !is_date || value.len() > 100 {
        return None;
    }
    let (from, to) = (format!("({value})::date"), format!("({value})::date + 1"));
    match test.operator_after_key() {
        "=" => Some(format!("{column} >= {from} AND {column} < {to}")),
        ">=" => Some(format!("{column} >= {from}")),
        ">" => Some(format!("{column} >= {to}")),
        "<" => Some(format!("{column} < {from}")),
        "<=" => Some(format!("{column} < {to}")),
        _ => None,
    }
}

fn is_time(column: &ColumnFacts) -> bool {
    column.type_name.starts_with("timestamp") || column.type_name == "date"
}
