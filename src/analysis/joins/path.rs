//! A path along keys, written as a FROM clause.

use std::collections::HashSet;

use serde::Serialize;

use super::step::{Join, Step, Turn};
use crate::sql::{Identifier, QualifiedName};

/// Leaves room for a suffix within the 63 bytes of a name.
const LONGEST_ALIAS_STEM: usize = 56;

#[derive(Serialize)]
pub struct Path {
    tables: Vec<QualifiedName>,
    pub sql: String,
    steps: Vec<Join>,
    pub inferred: bool,
    /// It climbs to a parent and descends again.
    through_shared_parent: bool,
    #[serde(skip)]
    worst_turn: Option<Turn>,
}

impl Path {
    pub fn new(from: &QualifiedName, steps: &[&Step]) -> Self {
        let joins = joins_of(steps);
        let tables: Vec<QualifiedName> =
            [from].into_iter().chain(joins.iter().map(|join| &join.table)).cloned().collect();
        let mut taken: HashSet<String> = tables.iter().map(|table| table.name.plain()).collect();
        let mut seen = HashSet::from([&from.name]);
        let mut previous = from.name.to_string();
        let mut sql = format!("FROM {from}");
        for join in &joins {
            let name = &join.table.name;
            let alias = (!seen.insert(name)).then(|| new_alias(name, &mut taken));
            let naming = alias.as_ref().map(|alias| format!(" AS {alias}")).unwrap_or_default();
            let joined = alias.unwrap_or_else(|| name.to_string());
            let on = join.condition(&joined, &previous);
            sql += &format!("\nJOIN {}{naming} ON {on}", join.table);
            previous = joined;
        }
        let worst_turn = joins.iter().filter_map(|join| join.turn).max();
        Self {
            tables,
            sql,
            inferred: joins.iter().any(|join| join.inferred),
            through_shared_parent: worst_turn.is_some(),
            worst_turn,
            steps: joins,
        }
    }

    pub fn joins(&self) -> usize {
        self.steps.len()
    }

    pub fn ties_with(&self, other: &Self) -> bool {
        let rank = |path: &Self| (path.worst_turn, path.inferred, path.joins());
        rank(self) == rank(other)
    }
}

fn joins_of(steps: &[&Step]) -> Vec<Join> {
    let mut joins = Vec::new();
    let mut previous = None;
    for &step in steps {
        match previous.and_then(|climb| step.join_past(climb)) {
            Some(shortcut) => {
                joins.pop();
                joins.push(shortcut);
            }
            None => joins.push(step.join_after(previous)),
        }
        previous = Some(step);
    }
    joins
}

/// One that needs no quotes, and is no other table's name.
fn new_alias(table: &Identifier, taken: &mut HashSet<String>) -> String {
    let name = table.plain();
    let stem = if table.is_quoted() || name.len() > LONGEST_ALIAS_STEM { "t" } else { &name };
    let mut aliases = (2..).map(|number| format!("{stem}_{number}"));
    aliases.find(|alias| taken.insert(alias.clone())).unwrap_or_default()
}
