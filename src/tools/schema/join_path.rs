//! A path along foreign keys, written as a FROM clause.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::resolve::TableName;
use crate::sql::Identifier;

/// Leaves room for a suffix within the 63 bytes of a name.
const LONGEST_ALIAS_STEM: usize = 56;

#[derive(Serialize)]
pub struct Path<'a> {
    tables: Vec<TableName>,
    pub sql: String,
    steps: &'a [Step],
}

/// One join.
#[derive(Deserialize, Serialize)]
pub struct Step {
    table: TableName,
    constraint: String,
    /// No unique index of the joined table lies within the join's columns.
    multiplies_rows: bool,
    /// The key can be NULL, and an inner join drops such rows.
    nullable: bool,
    on_partitions_only: bool,
    #[serde(skip_serializing)]
    on: Vec<Condition>,
}

#[derive(Deserialize)]
struct Condition {
    joined: Identifier,
    previous: Identifier,
    overlaps: bool,
    collation: Option<(Identifier, Identifier)>,
}

impl<'a> Path<'a> {
    pub fn new(from: &TableName, steps: &'a [Step]) -> Self {
        let tables: Vec<TableName> =
            [from].into_iter().chain(steps.iter().map(|step| &step.table)).cloned().collect();
        let mut taken: HashSet<String> = tables.iter().map(|table| table.name.plain()).collect();
        let mut seen = HashSet::from([&from.name]);
        let mut previous = from.name.to_string();
        let mut sql = format!("FROM {from}");
        for step in steps {
            let name = &step.table.name;
            let alias = (!seen.insert(name)).then(|| new_alias(name, &mut taken));
            let naming = alias.as_ref().map(|alias| format!(" AS {alias}")).unwrap_or_default();
            let joined = alias.unwrap_or_else(|| name.to_string());
            let on: Vec<String> = step.on.iter().map(|pair| pair.sql(&joined, &previous)).collect();
            sql +=
                &format!("\nJOIN {}{naming} ON {}{}", step.table, on.join(" AND "), step.remark());
            previous = joined;
        }
        Self { tables, sql, steps }
    }
}

impl Step {
    /// A block comment, so that text added to the clause's last line still counts.
    fn remark(&self) -> String {
        let remarks = [
            (self.multiplies_rows, "multiplies rows"),
            (self.nullable, "drops rows whose key is NULL"),
            (self.on_partitions_only, "key declared on partitions only"),
        ];
        let due: Vec<&str> =
            remarks.iter().filter(|(is_due, _)| *is_due).map(|(_, text)| *text).collect();
        if due.is_empty() { String::new() } else { format!(" /* {} */", due.join("; ")) }
    }
}

impl Condition {
    fn sql(&self, joined: &str, previous: &str) -> String {
        let operator = if self.overlaps { "&&" } else { "=" };
        let collate =
            self.collation.as_ref().map(|(schema, name)| format!(" COLLATE {schema}.{name}"));
        format!(
            "{joined}.{} {operator} {previous}.{}{}",
            self.joined,
            self.previous,
            collate.unwrap_or_default()
        )
    }
}

/// One that needs no quotes, and is no other table's name.
fn new_alias(table: &Identifier, taken: &mut HashSet<String>) -> String {
    let name = table.plain();
    let stem = if table.is_quoted() || name.len() > LONGEST_ALIAS_STEM { "t" } else { &name };
    let mut aliases = (2..).map(|number| format!("{stem}_{number}"));
    aliases.find(|alias| taken.insert(alias.clone())).unwrap_or_default()
}
