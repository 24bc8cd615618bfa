//! A cast or function around a column, which hides it from an index or from partition pruning.

use super::{
    FAR, ROWS_WORTH_SAVING, Warning, brief,
    conditions::Test,
    filters::is_wasteful,
    scan::{Scan, is_same_key, nearest_join},
};
use crate::{
    db::plan::{Actual, ColumnFacts, Plan},
    sql::{self, deparsed},
};

const NUMBERS: [&str; 6] = ["smallint", "integer", "bigint", "numeric", "real", "double precision"];
/// With fewer, reading them all is no great loss.
const LEAST_PARTITIONS: usize = 3;
/// From this many, it is costly even to probe the index of each.
const MANY_PARTITIONS: usize = 20;

pub fn index(plan: &Plan, scan: &Scan) -> Option<Warning> {
    let facts = scan.facts.filter(|_| scan.table_rows >= ROWS_WORTH_SAVING)?;
    let (read, given) = (scan.measured(Actual::rows_read), scan.rows_given());
    let is_whole = scan.indexed.is_empty() && (!plan.was_run() || read >= ROWS_WORTH_SAVING);
    let filters_much = if plan.was_run() { is_wasteful(read - given, given) } else { is_whole };
    let filtered = scan.filtered.iter().filter(|_| filters_much);
    let joined = scan.joined.iter().filter(|_| is_whole && meets_few_rows(plan, scan));

    filtered.chain(joined).filter(|test| test.is_indexable()).find_map(|test| {
        let column = wrapped_column(scan, test)?;
        let leading = |key: &str| {
            let leads = |first: &String| is_same_key(first, key);
            facts.indexes.iter().find(|index| !index.is_partial && index.keys.first().is_some_and(leads))
        };
        let index = leading(&column.sql).filter(|_| leading(&test.subject.sql).is_none())?;
        let (advice, rewrite) = unwrapping(plan, test, column);
        // An index is no cure for a value of the wrong type.
        let is_mistyped = test.subject.cast.is_some() && !is_time(column);
        let key = test.subject.key(facts).filter(|_| rewrite.is_none() && !is_mistyped);
        let text = format!(
            "The index {} cannot be used, since the query tests {} and not {} itself, so up to {:.0} rows of {} are read. {advice}{}",
            sql::quote_identifier(&index.name),
            test.subject.sql,
            column.sql,
            if plan.was_run() { read } else { scan.table_rows },
            scan.table.table,
            if key.is_some() { " Or index the expression." } else { "" },
        );
        Some(Warning::new("hidden_index", scan.lead, text).trying(scan.index_on(key)).rewriting(rewrite))
    })
}

pub fn unpruned_partitions(plan: &Plan, scan: &Scan) -> Option<Warning> {
    let facts = scan.facts.filter(|facts| !facts.partition_key.is_empty())?;
    let count = scan.nodes.len();
    let is_costly = scan.table_rows >= ROWS_WORTH_SAVING && scan.lead.kind == "Seq Scan";
    if count < facts.partition_count.max(LEAST_PARTITIONS) || !is_costly && count < MANY_PARTITIONS
    {
        return None;
    }
    let is_key = |name: &String| facts.partition_key.contains(name);
    let on_key: Vec<&Test> =
        scan.tests().filter(|test| test.subject.columns.iter().any(is_key)).collect();
    // Then the condition spans all partitions, or prunes only when it runs.
    if on_key.iter().any(|test| test.subject.column(facts).is_some()) {
        return None;
    }
    let all = format!("All {count} partitions of {} are read", scan.table.table);
    let wrapped = on_key.into_iter().find_map(|test| Some((test, wrapped_column(scan, test)?)));
    if let Some((test, column)) = wrapped {
        let (advice, rewrite) = unwrapping(plan, test, column);
        let text = format!(
            "{all}, since the query tests {} and not the partition key {} itself. {advice}",
            test.subject.sql, column.sql
        );
        return Some(Warning::new("partitions_not_pruned", scan.lead, text).rewriting(rewrite));
    }
    let condition = scan.lead.conditions.first()?;
    let tokens = scan.lead.conditions.iter().flat_map(|text| sql::tokens(text));
    let tokens: Vec<_> = tokens.take(deparsed::MAX_TOKENS).collect();
    let has_key = deparsed::column_references(&tokens).iter().any(|found| is_key(&found.column));
    let key: Vec<String> =
        facts.partition_key.iter().map(|name| sql::quote_identifier(name)).collect();
    let text = format!(
        "{all}, since {} says nothing of the partition key. Add a condition on {}.",
        brief(condition),
        key.join(", ")
    );
    (!has_key).then(|| Warning::new("partitions_not_pruned", scan.lead, text))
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

fn wrapped_column<'a>(scan: &Scan<'a>, test: &Test) -> Option<&'a ColumnFacts> {
    let facts = scan.facts?;
    test.subject.source(facts).filter(|_| test.subject.column(facts).is_none())
}

/// Advice, and the same test on the bare column where that is sure to mean the same.
fn unwrapping(plan: &Plan, test: &Test, column: &ColumnFacts) -> (String, Option<String>) {
    let ColumnFacts { sql: name, type_name, .. } = column;
    let (value, operator) = (&test.value_sql, test.operator.as_str());
    match test.subject.cast.as_deref() {
        Some("date") if is_time(column) => {
            let (from, to) = (format!("({value})::date"), format!("({value})::date + 1"));
            let rewrite = match operator {
                _ if value.len() > 100 || value == "NULL" => None,
                "=" => Some(format!("{name} >= {from} AND {name} < {to}")),
                ">=" => Some(format!("{name} >= {from}")),
                ">" => Some(format!("{name} >= {to}")),
                "<" => Some(format!("{name} < {from}")),
                "<=" => Some(format!("{name} < {to}")),
                _ => None,
            };
            // A date that is compared with a time of day does not stand for a whole day.
            let is_placeholder =
                value.strip_prefix('$').is_some_and(|number| number.parse::<u16>().is_ok())
                    && plan.nodes.iter().all(|node| node.is_placeholder || !node.is_init_plan());
            let is_date = value.ends_with("::date") || value == "CURRENT_DATE" || is_placeholder;
            (format!("Test {name} against a range."), rewrite.filter(|_| is_date))
        }
        _ if is_time(column) => {
            (format!("Test {name} against a range, from its start to before its end."), None)
        }
        Some(to) if NUMBERS.contains(&to) && NUMBERS.contains(&type_name.as_str()) => (
            format!(
                "A value of type {to} forces that cast. Give the value, or its parameter, the type {type_name}."
            ),
            None,
        ),
        Some(_) => (format!("Cast the value to {type_name} instead."), None),
        None => (format!("Leave {name} bare, and convert the value instead."), None),
    }
}

fn is_time(column: &ColumnFacts) -> bool {
    column.type_name.starts_with("timestamp") || column.type_name == "date"
}
