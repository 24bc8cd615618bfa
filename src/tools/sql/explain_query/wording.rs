//! Puts each warning about a plan into words.

use std::{borrow::Cow, collections::HashSet};

use serde::Serialize;

use crate::{
    analysis::plans::{Cause, Discarded, Problem, Spill, Unwrapping, Walked, Warning, Wrapped},
    db::plan::{Node, Plan},
    output::shorten,
};

/// A warning as the reply has it. In JSON, it goes with the message at the same place in `warnings`.
#[derive(Serialize)]
pub struct Finding {
    kind: &'static str,
    pub node_id: usize,
    node: String,
    sql: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rewrite: Option<String>,
    #[serde(skip)]
    text: String,
}

/// `index_tool` is the tool that suggests indexes, if the caller has it. Warnings that would read
/// the same, as those of a table's partitions may, are given once.
pub fn findings(plan: &Plan, warnings: Vec<Warning>, index_tool: Option<String>) -> Vec<Finding> {
    let index_advice = index_tool.map(|tool| format!(" {tool} says whether an index would help."));
    let index_advice = index_advice.unwrap_or_default();
    let findings = warnings.into_iter().map(|warning| {
        let (kind, text) = describe(plan, &warning, &index_advice);
        let Warning { node, sql, rewrite, .. } = warning;
        Finding { kind, node_id: node.id(), node: node.label(), sql, rewrite, text }
    });
    let mut seen = HashSet::new();
    findings.filter(|finding| seen.insert(finding.text.clone())).collect()
}

impl Finding {
    pub fn message(&self) -> String {
        let mut message = self.text.clone();
        message.extend(self.rewrite.iter().map(|condition| format!(" Write it as: {condition}")));
        if self.sql.iter().any(|sql| sql.starts_with("CREATE INDEX ON")) {
            message.push_str(" On a partitioned table, building an index blocks writes.");
        }
        if !self.sql.is_empty() {
            message.extend([" Try: ", &self.sql.join(" ")]);
        }
        message
    }
}

/// Gives the warning's `kind`, as the manual lists them, and its text.
fn describe(plan: &Plan, warning: &Warning, index_advice: &str) -> (&'static str, String) {
    let node = warning.node;
    let loops = loops_averaged(plan, node);
    let rounded = |rows: &f64| without_false_digits(*rows, loops);
    let counted =
        |rows: &f64| format!("{}{}", if loops > 1.0 { "about " } else { "" }, rounded(rows));
    match &warning.problem {
        Problem::JoinWithoutCondition { outer, inner } => {
            let [outer, inner] = [outer, inner].map(|side| side.as_deref().unwrap_or("a subquery"));
            let text = format!(
                "Join with no condition between {outer} and {inner}: every row is paired with every other, about \
                 {:.0} in all. Add a join condition, unless a cross join is meant.",
                node.rows
            );
            ("join_without_condition", text)
        }
        Problem::RepeatedScan { table, calls } => {
            let text = format!(
                "A subquery scans {table} again for each outer row, about {calls:.0} times. Rewrite it as a join, \
                 or index the column that it matches on."
            );
            ("repeated_scan", text)
        }
        Problem::FullScan { table, rows } => {
            let scan = format!("Full scan of {table}: reads about {} rows", rounded(rows));
            let text = match node.conditions.first() {
                Some(filter) => format!("{scan} to test {}.{index_advice}", brief(filter)),
                None => format!("{scan}, with no filter."),
            };
            ("full_scan", text)
        }
        Problem::NoStatistics { table } => {
            ("no_statistics", format!("{table} has no statistics, so the estimates are guesses."))
        }
        Problem::HiddenIndex { table, index, rows, wrapped, can_be_indexed } => {
            let Wrapped { column, expression, .. } = wrapped;
            let text = format!(
                "The index {index} cannot be used, since the query tests {expression} and not {column} itself, so \
                 up to {} rows of {table} are read. {}{}",
                rounded(rows),
                how_to_unwrap(wrapped),
                if *can_be_indexed { " Or index the expression." } else { "" },
            );
            ("hidden_index", text)
        }
        Problem::PartitionKeyWrapped { table, partitions, wrapped } => {
            let Wrapped { column, expression, .. } = wrapped;
            let text = format!(
                "All {partitions} partitions of {table} are read, since the query tests {expression} and not the \
                 partition key {column} itself. {}",
                how_to_unwrap(wrapped)
            );
            ("partitions_not_pruned", text)
        }
        Problem::PartitionKeyUntested { table, partitions, condition, key } => {
            let text = format!(
                "All {partitions} partitions of {table} are read, since {} says nothing of the partition key. \
                 Add a condition on {}.",
                brief(condition),
                key.join(", ")
            );
            ("partitions_not_pruned", text)
        }
        Problem::IndexWalk { table, index, walked } => {
            let start = format!("The index {index} on {table} is walked in order under a LIMIT");
            ("index_walk", format!("{start}, and {}", walk(walked, counted)))
        }
        Problem::ScanDiscards { table, read, given, filter, why } => {
            let why = match why {
                Discarded::NoIndex => format!("No index was used for that filter.{index_advice}"),
                Discarded::InexactIndex => format!("Its index only narrows the search.{index_advice}"),
                Discarded::LossyBitmap => {
                    "Its bitmap named whole pages, as when it outgrows work_mem or the index is BRIN.".into()
                }
            };
            let text = format!(
                "{} scan of {table}: read {} rows and threw away {} that fail {}. {why}",
                if node.kind == "Seq Scan" { "Full" } else { "Index" },
                counted(read),
                counted(&(read - given)),
                brief(filter)
            );
            ("rows_discarded", text)
        }
        Problem::LateFilter { removed, given, filter } => {
            let text = format!(
                "{} threw away {} rows that fail {}, and kept {}. {}",
                node.label(),
                counted(removed),
                brief(filter),
                counted(given),
                how_to_filter_sooner(node)
            );
            ("rows_discarded", text)
        }
        Problem::NestedLoop { outer, outer_rows, inner, loops, source } => {
            let advice = match source {
                Some(source) => {
                    format!("The error begins at {}, so mend that estimate.", source.label())
                }
                None => format!(
                    "Nothing tells the planner how many rows {} gives. See whether another kind of join is faster.",
                    outer.label()
                ),
            };
            let text = format!(
                "A nested loop was chosen for {:.0} outer rows and got {outer_rows:.0}, so {} ran {loops:.0} times. {advice}",
                outer.rows,
                inner.label()
            );
            ("nested_loop", text)
        }
        Problem::Misestimate { table, expected, actual, cause } => {
            let (kind, why) = likely_cause(cause, !warning.sql.is_empty());
            let what = what_was_estimated(node, table);
            (
                kind,
                format!(
                    "The planner expected {expected:.0} {what}, and there were {}. {why}",
                    counted(actual)
                ),
            )
        }
        Problem::LargeOffset { skipped } => {
            let text = format!(
                "OFFSET makes about {skipped:.0} rows only to skip them, and each later page makes more. \
                 Page by key instead: WHERE (the ORDER BY columns) > (their values in the last row), with < for DESC."
            );
            ("large_offset", text)
        }
        Problem::Spill { spill, could_fit } => outgrown(node, spill, *could_fit),
        Problem::HeapFetches { table, fetches, read } => {
            let text = format!(
                "An index-only scan of {table} went to the table {fetches:.0} times for {} rows, \
                 since their pages have changed since the last vacuum.",
                counted(read)
            );
            ("heap_fetches", text)
        }
        Problem::Compiling { jit_ms, execution_ms } => {
            let text = format!(
                "JIT compiling took about {jit_ms:.0} of the {execution_ms:.0} ms, more than the work that it was to \
                 speed up. The estimated cost, {:.0}, passed jit_above_cost.",
                node.total_cost
            );
            ("jit", text)
        }
    }
}

/// Postgres gives a count as the rounded average of this many loops, or of the parallel processes.
fn loops_averaged(plan: &Plan, node: &Node) -> f64 {
    let workers =
        plan.ancestors(node).filter_map(Node::ran).map(|above| above.workers_launched + 1.0);
    workers.fold(node.ran().map_or(1.0, |actual| actual.loops), f64::max)
}

/// Drops the last digits of a count, as far as multiplying an average by `loops` has made them up.
fn without_false_digits(rows: f64, loops: f64) -> String {
    let unsure = if loops > 1.0 { (2.0 * loops).log10().ceil() } else { 0.0 };
    let unit = 10_f64.powf(unsure.min(rows.log10().floor() - 2.0).max(0.0));
    format!("{:.0}", (rows / unit).round() * unit)
}

fn how_to_unwrap(Wrapped { column, unwrapping, .. }: &Wrapped) -> String {
    match unwrapping {
        Unwrapping::RangeOfDay => format!("Test {column} against a range."),
        Unwrapping::RangeOfTimes => {
            format!("Test {column} against a range, from its start to before its end.")
        }
        Unwrapping::RetypeValue { value_type, column_type } => format!(
            "A value of type {value_type} forces that cast. Give the value, or its parameter, the type {column_type}."
        ),
        Unwrapping::CastValue { column_type } => {
            format!("Cast the value to {column_type} instead.")
        }
        Unwrapping::ConvertValue => format!("Leave {column} bare, and convert the value instead."),
    }
}

fn walk(walked: &Walked, counted: impl Fn(&f64) -> String) -> String {
    match walked {
        Walked::Measured { read, given, filter } => format!(
            "{} rows were read to find {} that pass {}. \
             The planner took such rows to be spread evenly along it, and they are rare or far along.",
            counted(read),
            counted(given),
            brief(filter)
        ),
        Walked::Estimated { passing, length, filter } => format!(
            "only about {passing:.0} of its {length:.0} rows pass {}. The cost assumes that they are spread evenly \
             along it. If they are far along, most of the table is read; analyze shows which.",
            brief(filter)
        ),
        Walked::IntoJoin { read, given } => format!(
            "{} rows were read to find {} that its join keeps. \
             Find the matches first, in a WITH ... AS MATERIALIZED, and order and limit those.",
            counted(read),
            counted(given)
        ),
    }
}

fn how_to_filter_sooner(node: &Node) -> &'static str {
    if node.kind == "CTE Scan" {
        "The CTE is worked out whole first. Move the condition into it, or write AS NOT MATERIALIZED."
    } else if node.join_type.is_some() {
        "Each pair is formed before it is tested. Join on an equality or an indexed column, and split an OR into a UNION."
    } else {
        "Each row is made before it is tested. Move the condition to where the rows come from."
    }
}

fn what_was_estimated(node: &Node, table: &str) -> String {
    if !node.group_keys.is_empty() {
        format!("groups of {table} by {}", brief(&node.group_keys.join(", ")))
    } else if node.conditions.is_empty() {
        format!("rows of {table}")
    } else {
        format!("rows of {table} to pass {}", brief(&node.conditions.join(" AND ")))
    }
}

fn likely_cause(cause: &Cause, has_cure: bool) -> (&'static str, String) {
    let (kind, why) = match cause {
        Cause::NeverAnalysed { relation } => {
            ("stale_statistics", format!("stale statistics: {relation} has no statistics."))
        }
        Cause::Stale { relation, changed_rows } => (
            "stale_statistics",
            format!(
                "stale statistics: about {changed_rows:.0} rows have changed since {relation} was analysed."
            ),
        ),
        Cause::Expression(expression) => (
            "expression_estimate",
            format!(
                "the expression {expression}, which the statistics of its columns do not describe.{}",
                if has_cure {
                    ""
                } else {
                    " Use the bare column, or a stored one that holds this value."
                }
            ),
        ),
        Cause::CorrelatedColumns(columns) => (
            "correlated_columns",
            format!("correlated columns: it takes {} to be independent.", columns.join(", ")),
        ),
        Cause::UnknownValue { column, commonest_share } => (
            "skew",
            format!(
                "skew: the value comes from a subquery or a join, so it was taken for an average one, while the \
                 commonest value of {column} has {:.1}% of the rows. Look the value up first, and send it as a constant.",
                commonest_share * 100.0
            ),
        ),
        Cause::TooFewCommonValues { column } => {
            ("skew", format!("skew: the statistics list too few of the common values of {column}."))
        }
        Cause::SampleTooSmall { column } => (
            "skew",
            format!(
                "skew: the statistics sample too little of {column} to show how its values are spread."
            ),
        ),
        Cause::Unknown => {
            let text =
                "No cause shows in the statistics that this login may see. Fresh ones may help.";
            return ("misestimate", text.into());
        }
    };
    (kind, format!("The likely cause is {why}"))
}

fn outgrown(node: &Node, spill: &Spill, could_fit: bool) -> (&'static str, String) {
    let written = |disk_kb: f64| format!("wrote {:.1} MB to disk", disk_kb / 1024.0);
    let (kind, what) = match *spill {
        Spill::Sort { disk_kb } => ("sort_spill", written(disk_kb)),
        Spill::HashJoin { batches } => {
            ("hash_spill", format!("was split into {batches} batches on disk"))
        }
        Spill::HashAggregate { disk_kb } => ("hash_spill", written(disk_kb)),
    };
    let keys = [node.sort_keys.as_slice(), &node.group_keys].concat().join(", ");
    let by = if keys.is_empty() { keys } else { format!(" by {}", brief(&keys)) };
    let advice = if could_fit {
        "Give it fewer or narrower rows, or more memory in the query's transaction; the size is an estimate."
    } else {
        "It is too large for memory, which can only lessen that. Give it fewer or narrower rows, or an index in its order."
    };
    (kind, format!("{}{by} outgrew work_mem and {what}. {advice}", node.label()))
}

fn brief(condition: &str) -> Cow<'_, str> {
    shorten(condition, 200)
}
