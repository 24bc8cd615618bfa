//! Writes a table's constraints, indexes, triggers, rules, policies, statistics and places in
//! publications.

use std::collections::BTreeSet;

use super::script::{Script, alter, option_changes, rereadable, with_options};
use crate::db::catalogue::{
    AnyPart, Constraint, ConstraintKind, Firing, Index, Part, Reaction, Relation, RelationKind,
};

/// Gives the statement that makes a part, without its settings and comment.
pub fn create(relation: &Relation, part: AnyPart) -> String {
    let (table, name, definition) = (&relation.name, part.name(), rereadable(part.definition()));
    match part {
        AnyPart::Constraint(own) => {
            format!("{} ADD {}", alter(relation), constraint(relation, own))
        }
        AnyPart::Policy(_) => format!("CREATE POLICY {name} ON {table} {definition}"),
        AnyPart::Publication(_) => {
            format!("ALTER PUBLICATION {name} ADD TABLE ONLY {table}{definition}")
        }
        _ => definition,
    }
}

/// Gives the statements that turn an index's settings from those that it had, or that a new one
/// has, into its own.
pub fn index_changes(relation: &Relation, index: &Part<Index>, was: Option<&Index>) -> Vec<String> {
    let Part { name, details: now, .. } = index;
    let mut changes = was.map(|was| option_changes(&was.options, &now.options)).unwrap_or_default();
    if now.tablespace.as_ref() != was.and_then(|was| was.tablespace.as_ref()) {
        let place = now.tablespace.as_ref().map_or("pg_default".into(), ToString::to_string);
        changes.push(format!("SET TABLESPACE {place}"));
    }
    let (old, new) = (was.map_or(&[][..], |was| &was.statistics_targets), &now.statistics_targets);
    let reset = old.iter().filter(|(column, _)| new.iter().all(|(other, _)| other != column));
    let targets = new.iter().filter(|target| !old.contains(target)).copied();
    for (column, target) in reset.map(|(column, _)| (*column, -1)).chain(targets) {
        changes.push(format!("ALTER COLUMN {column} SET STATISTICS {target}"));
    }
    let of_table = [
        (now.is_clustered && !was.is_some_and(|was| was.is_clustered)).then_some("CLUSTER ON"),
        (now.is_replica_identity && !was.is_some_and(|was| was.is_replica_identity))
            .then_some("REPLICA IDENTITY USING INDEX"),
    ];
    let of_table =
        of_table.into_iter().flatten().map(|it| format!("{} {it} {name}", alter(relation)));
    let schema = &relation.name.schema;
    changes.iter().map(|it| format!("ALTER INDEX {schema}.{name} {it}")).chain(of_table).collect()
}

/// Gives the words before `TRIGGER` or `RULE` in the `ALTER TABLE` that sets when one fires.
pub fn switch(firing: Firing) -> &'static str {
    match firing {
        Firing::Enabled => "ENABLE",
        Firing::Disabled => "DISABLE",
        Firing::OnReplica => "ENABLE REPLICA",
        Firing::Always => "ENABLE ALWAYS",
    }
}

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
    script.add(create(relation, AnyPart::Constraint(added)));
}

pub(super) fn create_index(index: &Part<Index>, script: &mut Script) {
    script.add(rereadable(&index.definition));
}

/// Adds all that has to wait until the constraints and indexes exist.
pub(super) fn complete(relation: &Relation, late: &BTreeSet<u32>, script: &mut Script) {
    let parts = &relation.parts;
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
        script.add(create(relation, AnyPart::Policy(policy)));
        comment_on(relation, "POLICY", policy, script);
    }
    for membership in &parts.publications {
        script.add(create(relation, AnyPart::Publication(membership)));
    }
}

fn complete_index(relation: &Relation, index: &Part<Index>, script: &mut Script) {
    script.add_all(index_changes(relation, index, None));
    script.comment(format_args!("INDEX {}.{}", relation.name.schema, index.name), &index.comment);
}

fn complete_reaction(
    relation: &Relation,
    keyword: &str,
    reaction: &Part<Reaction>,
    at_first: Firing,
    script: &mut Script,
) {
    let switch = switch(reaction.details.firing);
    if reaction.details.firing != at_first {
        script.add(format_args!("{} {switch} {keyword} {}", alter(relation), reaction.name));
    }
    comment_on(relation, keyword, reaction, script);
}

fn comment_on<T>(relation: &Relation, keyword: &str, part: &Part<T>, script: &mut Script) {
    script.comment(format_args!("{keyword} {} ON {}", part.name, relation.name), &part.comment);
}
