//! Writes a table's constraints, indexes, triggers, rules, policies, statistics and places in
//! publications.

use std::collections::BTreeSet;

use super::script::{Script, alter, rereadable, with_options};
use crate::db::catalogue::{
    Constraint, ConstraintKind, Firing, Index, Part, Reaction, Relation, RelationKind,
};

/// Makes an index, or the constraint that it belongs to, without building one on any partition.
pub(super) fn index_alone(relation: &Relation, index: &Part<Index>, script: &mut Script) {
    match relation.parts.constraint_of(index) {
        Some(key) if relation.kind == RelationKind::PartitionedTable => {
            script.add(format_args!(
                "ALTER TABLE ONLY {} ADD {}",
                relation.name,
                constraint(relation, key)
            ));
        }
        Some(key) => add_constraint(relation, key, script),
        None => create_index(index, script),
    }
    relation
        .parts
        .constraint_of(index)
        .inspect(|key| comment_on(relation, "CONSTRAINT", key, script));
    complete_index(relation, index, script);
}

/// Makes an index and one on each partition. Postgres chooses the names of those.
pub fn index_on_all(relation: &Relation, index: &Part<Index>) -> String {
    let mut script = Script::default();
    index_alone(relation, index, &mut script);
    script.finish().replacen(
        &format!(" ONLY {} ", relation.name),
        &format!(" {} ", relation.name),
        1,
    )
}

pub(super) fn is_late(relation: &Relation, key: &Part<Constraint>, late: &BTreeSet<u32>) -> bool {
    relation.parts.index_of(key).is_some_and(|index| late.contains(&index.oid))
}

pub fn trigger(relation: &Relation, trigger: &Part<Reaction>) -> String {
    let mut script = Script::default();
    script.add(rereadable(&trigger.definition));
    complete_reaction(relation, "TRIGGER", trigger, Firing::Enabled, &mut script);
    script.finish()
}

pub(super) fn constraint(relation: &Relation, constraint: &Part<Constraint>) -> String {
    let mut definition = rereadable(&constraint.definition);
    // Postgres prints the options of a key's index only for an exclusion constraint.
    let is_key =
        matches!(constraint.details.kind, ConstraintKind::PrimaryKey | ConstraintKind::Unique);
    let index = relation.parts.index_of(constraint).filter(|_| is_key);
    if let Some(options) = index.and_then(|index| with_options(&index.details.options))
        && let Some(end_of_columns) = definition.rfind(')')
    {
        definition.insert_str(end_of_columns + 1, &format!(" {options}"));
    }
    format!("CONSTRAINT {} {definition}", constraint.name)
}

pub(super) fn add_constraint(relation: &Relation, added: &Part<Constraint>, script: &mut Script) {
    script.add(format_args!("{} ADD {}", alter(relation), constraint(relation, added)));
}

pub(super) fn create_index(index: &Part<Index>, script: &mut Script) {
    script.add(rereadable(&index.definition));
}

/// Adds all that has to wait until the constraints and indexes exist.
pub(super) fn complete(relation: &Relation, late: &BTreeSet<u32>, script: &mut Script) {
    let (table, parts) = (&relation.name, &relation.parts);
    for constraint in parts.constraints.iter().filter(|key| !is_late(relation, key, late)) {
        comment_on(relation, "CONSTRAINT", constraint, script);
    }
    for index in
        parts.indexes.iter().filter(|index| relation.is_in_use(index) && !late.contains(&index.oid))
    {
        complete_index(relation, index, script);
    }
    for statistics in &parts.statistics {
        let name = format!("STATISTICS {}.{}", statistics.details.schema, statistics.name);
        script.add(rereadable(&statistics.definition));
        if let Some(target) = statistics.details.target {
            script.add(format_args!("ALTER {name} SET STATISTICS {target}"));
        }
        script.comment(name, &statistics.comment);
    }
    for (keyword, reactions) in [("TRIGGER", &parts.triggers), ("RULE", &parts.rules)] {
        for reaction in reactions {
            let parent_firing = reaction.details.parent_firing;
            if parent_firing.is_none() {
                script.add(rereadable(&reaction.definition));
            }
            let at_first = parent_firing.unwrap_or(Firing::Enabled);
            complete_reaction(relation, keyword, reaction, at_first, script);
        }
    }
    for policy in &parts.policies {
        let definition = rereadable(&policy.definition);
        script.add(format_args!("CREATE POLICY {} ON {table} {definition}", policy.name));
        comment_on(relation, "POLICY", policy, script);
    }
    for Part { name, definition, .. } in &parts.publications {
        let filter = rereadable(definition);
        script.add(format_args!("ALTER PUBLICATION {name} ADD TABLE ONLY {table}{filter}"));
    }
}

fn complete_index(relation: &Relation, index: &Part<Index>, script: &mut Script) {
    let Part { name, details, .. } = index;
    let object = format!("INDEX {}.{name}", relation.name.schema);
    if let Some(tablespace) = &details.tablespace {
        script.add(format_args!("ALTER {object} SET TABLESPACE {tablespace}"));
    }
    for (column, target) in &details.statistics_targets {
        script.add(format_args!("ALTER {object} ALTER COLUMN {column} SET STATISTICS {target}"));
    }
    if details.is_clustered {
        script.add(format_args!("{} CLUSTER ON {name}", alter(relation)));
    }
    if details.is_replica_identity {
        script.add(format_args!("{} REPLICA IDENTITY USING INDEX {name}", alter(relation)));
    }
    script.comment(object, &index.comment);
}

fn complete_reaction(
    relation: &Relation,
    keyword: &str,
    reaction: &Part<Reaction>,
    at_first: Firing,
    script: &mut Script,
) {
    let switch = match reaction.details.firing {
        Firing::Enabled => "ENABLE",
        Firing::Disabled => "DISABLE",
        Firing::OnReplica => "ENABLE REPLICA",
        Firing::Always => "ENABLE ALWAYS",
    };
    if reaction.details.firing != at_first {
        script.add(format_args!("{} {switch} {keyword} {}", alter(relation), reaction.name));
    }
    comment_on(relation, keyword, reaction, script);
}

fn comment_on<T>(relation: &Relation, keyword: &str, part: &Part<T>, script: &mut Script) {
    script.comment(format_args!("{keyword} {} ON {}", part.name, relation.name), &part.comment);
}
