//! Writes a path as a FROM clause that runs as printed, with a comment on each join that needs care.

use std::collections::HashSet;

use serde::Serialize;

use crate::{
    analysis::joins::{Condition, Evidence, Join, Path, Repetition, Turn},
    sql::{Identifier, QualifiedName},
};

/// This leaves room for a suffix within the 63 bytes of a name.
const LONGEST_ALIAS_STEM: usize = 56;

#[derive(Serialize)]
pub struct Clause<'a> {
    tables: Vec<&'a QualifiedName>,
    pub sql: String,
    steps: Vec<Step<'a>>,
    inferred: bool,
    through_shared_parent: bool,
}

#[derive(Serialize)]
struct Step<'a> {
    table: &'a QualifiedName,
    constraint: &'a str,
    multiplies_rows: bool,
    nullable: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    always_null: bool,
    on_partitions_only: bool,
    inferred: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    through_view: bool,
}

impl<'a> Clause<'a> {
    pub fn new(from: &'a QualifiedName, path: &'a Path) -> Self {
        let tables: Vec<_> =
            [from].into_iter().chain(path.joins.iter().map(|join| &join.table)).collect();
        let mut taken: HashSet<String> = tables.iter().map(|table| table.name.plain()).collect();
        let mut seen = HashSet::from([&from.name]);
        let mut previous = from.name.to_string();
        let mut sql = format!("FROM {from}");
        for join in &path.joins {
            let name = &join.table.name;
            let alias = (!seen.insert(name)).then(|| new_alias(name, &mut taken));
            let naming = alias.as_ref().map(|alias| format!(" AS {alias}")).unwrap_or_default();
            let joined = alias.unwrap_or_else(|| name.to_string());
            let on: Vec<_> = join.on.iter().map(|on| condition(on, &joined, &previous)).collect();
            sql +=
                &format!("\nJOIN {}{naming} ON {}{}", join.table, on.join(" AND "), remark(join));
            previous = joined;
        }
        Self {
            tables,
            sql,
            steps: path.joins.iter().map(Step::new).collect(),
            inferred: path.is_inferred(),
            through_shared_parent: path.worst_turn().is_some(),
        }
    }
}

impl<'a> Step<'a> {
    fn new(join: &'a Join) -> Self {
        Self {
            table: &join.table,
            constraint: &join.constraint,
            multiplies_rows: join.repetition != Repetition::Never,
            nullable: join.is_nullable,
            always_null: join.is_always_null,
            on_partitions_only: join.is_on_partitions_only,
            inferred: join.evidence.is_some(),
            reason: reason(join),
            through_view: join.is_through_view,
        }
    }
}

/// Gives an alias that needs no quotes, and is no other table's name.
fn new_alias(table: &Identifier, taken: &mut HashSet<String>) -> String {
    let name = table.plain();
    let stem = if table.is_quoted() || name.len() > LONGEST_ALIAS_STEM { "t" } else { &name };
    let mut aliases = (2..).map(|number| format!("{stem}_{number}"));
    aliases.find(|alias| taken.insert(alias.clone())).unwrap_or_default()
}

/// `joined` and `previous` are the names that the two tables go by in the clause.
fn condition(on: &Condition, joined: &str, previous: &str) -> String {
    let operator = if on.overlaps { "&&" } else { "=" };
    let collate = on.collation.as_ref().map(|(schema, name)| format!(" COLLATE {schema}.{name}"));
    let collate = collate.unwrap_or_default();
    format!("{joined}.{} {operator} {previous}.{}{collate}", on.joined, on.previous)
}

/// It is a block comment, so that text which is added to the clause's last line still counts.
fn remark(join: &Join) -> String {
    let inference = reason(join).map(|reason| format!("inferred: {reason}"));
    let remarks = [
        inference.as_deref(),
        match join.repetition {
            Repetition::Never => None,
            Repetition::Possible => Some("may multiply rows"),
            Repetition::Expected => Some("multiplies rows"),
        },
        join.turn.map(|turn| match turn {
            Turn::AtParent => "pairs rows that only share a parent",
            Turn::AtHub => "pairs rows that only share a parent, which most tables refer to",
        }),
        match join.is_always_null {
            true => Some("statistics show the key to be NULL in every row"),
            false => join.is_nullable.then_some("drops rows whose key is NULL"),
        },
        join.is_on_partitions_only.then_some("key declared on partitions only"),
        join.is_through_view.then_some("key followed through a view"),
    ];
    let due: Vec<&str> = remarks.into_iter().flatten().collect();
    if due.is_empty() { String::new() } else { format!(" /* {} */", due.join("; ")) }
}

/// Says why a join is inferred. It holds no name, since a name could end the comment that it is in.
fn reason(join: &Join) -> Option<String> {
    let reason = match join.evidence? {
        Evidence::Table => "the column is named after the other table, and the types match",
        Evidence::Role => "the column's name ends in the other table's, and the types match",
        Evidence::Column => {
            "the column is named like the other table's identifier, and the types match"
        }
        Evidence::Person => "the column names a person's role, and the types match",
        Evidence::Parent => "the column names a parent row, and the types match",
        Evidence::Unique => {
            "the column is named after a unique column of the other table, and the types match"
        }
        Evidence::Composite => "one table has all the columns of the other's primary key",
        Evidence::Values => "statistics show the column's values in the other table's identifier",
        Evidence::Sibling => "both columns refer to the same column of a third table",
    };
    let sample =
        if join.seems_unique { ", and statistics show the joined column to be unique" } else { "" };
    Some(format!("{reason}{sample}"))
}
