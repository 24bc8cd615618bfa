//! Writes a table or view, in an order in which each statement finds what it needs.

use std::collections::BTreeSet;

use super::{
    column,
    layout::Layout,
    parts,
    script::{Script, alter, clause, clauses, foreign_options, lines, rereadable, with_options},
    sequence,
};
use crate::{
    db::catalogue::{Constraint, ConstraintKind, Part, Relation, RelationKind, ReplicaIdentity},
    sql::Identifier,
};

pub fn relation(relation: &Relation) -> String {
    without_late_indexes(relation, &BTreeSet::new())
}

/// Leaves out the indexes in `late`, and makes those that belong beneath them as if they were free.
pub(super) fn without_late_indexes(relation: &Relation, late: &BTreeSet<u32>) -> String {
    let (layout, mut script) = (Layout::of(relation), Script::default());
    let name = &relation.name;
    script.comment(format_args!("{} {name}", relation.kind.keyword()), &relation.comment);
    for own in relation.sequences.iter().filter(|own| own.identity_column().is_none()) {
        sequence::create(own, &mut script);
    }
    let (inline, later) = layout.constraints(late);
    script.add(match &relation.query {
        Some(query) => create_view(relation, query),
        None => create_table(&layout, &inline),
    });
    relation.columns.iter().for_each(|each| column::complete(&layout, each, &mut script));
    relation.sequences.iter().for_each(|own| sequence::complete(own, &mut script));

    // A parent takes over the constraints and indexes that match its own, under the names they have.
    let (own, shared): (Vec<_>, Vec<_>) = later.into_iter().partition(|constraint| {
        constraint.details.is_local && constraint.details.kind != ConstraintKind::Check
    });
    let indexes = relation.parts.indexes.iter().filter(|index| !late.contains(&index.oid));
    let (attached, unattached): (Vec<_>, Vec<_>) = indexes
        .filter(|index| index.details.constraint.is_none() && relation.is_in_use(index))
        .partition(|index| index.details.parent.is_some_and(|parent| !late.contains(&parent)));
    shared.iter().for_each(|constraint| parts::add_constraint(relation, constraint, &mut script));
    attached.iter().for_each(|index| parts::create_index(index, &mut script));
    join_parents(&layout, &mut script);
    // A foreign key to the table itself needs its unique index.
    unattached.iter().for_each(|index| parts::create_index(index, &mut script));
    let (foreign_keys, keys): (Vec<_>, Vec<_>) =
        own.into_iter().partition(|key| key.details.kind == ConstraintKind::ForeignKey);
    for constraint in keys.into_iter().chain(foreign_keys) {
        parts::add_constraint(relation, constraint, &mut script);
    }
    parts::complete(relation, late, &mut script);
    switches(relation, &mut script);
    script.finish()
}

fn create_table(layout: &Layout, constraints: &[&Part<Constraint>]) -> String {
    let relation = layout.relation;
    let columns = relation.columns.iter().filter_map(|each| column::declaration(layout, each));
    let constraints = constraints.iter().map(|each| parts::constraint(relation, each));
    let items: Vec<String> = columns.chain(constraints).collect();
    let parents: Vec<String> = relation.parents.iter().map(ToString::to_string).collect();
    let unlogged = if relation.is_unlogged { "UNLOGGED " } else { "" };
    let head = [
        Some(format!("CREATE {unlogged}{} {}", relation.kind.keyword(), relation.name)),
        clause("OF", &relation.of_type),
        (!items.is_empty() || !layout.is_typed()).then(|| lines(&items)),
        layout.inherits_at_creation.then(|| format!("INHERITS ({})", parents.join(", "))),
        clause("PARTITION BY", &relation.partition_key),
        clause("SERVER", &relation.server),
        foreign_options(&relation.foreign_options),
    ];
    clauses(head.into_iter().chain(storage(relation)))
}

fn create_view(relation: &Relation, query: &str) -> String {
    let create = Some(format!("CREATE {} {}", relation.kind.keyword(), relation.name));
    let head = clauses([create].into_iter().chain(storage(relation)));
    let data = if relation.is_populated { "" } else { "\n  WITH NO DATA" };
    format!("{head} AS\n{}{data}", rereadable(query.strip_suffix(';').unwrap_or(query)))
}

fn storage(relation: &Relation) -> [Option<String>; 3] {
    let is_unusual = |method: &&Identifier| {
        relation.kind == RelationKind::PartitionedTable || method.plain() != "heap"
    };
    [
        clause("USING", &relation.access_method.as_ref().filter(is_unusual)),
        with_options(&relation.options),
        clause("TABLESPACE", &relation.tablespace),
    ]
}

fn join_parents(layout: &Layout, script: &mut Script) {
    let Relation { name, parents, partition_bound, .. } = layout.relation;
    for parent in parents.iter().filter(|_| !layout.inherits_at_creation) {
        script.add(match partition_bound {
            Some(bound) => format!("ALTER TABLE {parent} ATTACH PARTITION {name} {bound}"),
            None => format!("{} INHERIT {parent}", alter(layout.relation)),
        });
    }
}

fn switches(relation: &Relation, script: &mut Script) {
    let is_table = matches!(relation.kind, RelationKind::Table | RelationKind::PartitionedTable);
    let switches = [
        (relation.has_row_security, "ENABLE ROW LEVEL SECURITY"),
        (relation.forces_row_security, "FORCE ROW LEVEL SECURITY"),
        (relation.replica_identity == ReplicaIdentity::Full, "REPLICA IDENTITY FULL"),
        (
            relation.replica_identity == ReplicaIdentity::Nothing && is_table,
            "REPLICA IDENTITY NOTHING",
        ),
    ];
    for (_, switch) in switches.into_iter().filter(|(is_on, _)| *is_on) {
        script.add(format_args!("{} {switch}", alter(relation)));
    }
}
