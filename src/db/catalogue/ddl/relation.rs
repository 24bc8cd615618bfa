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
    sql::{Identifier, QualifiedName},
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
    script.add_all(switches(None, relation));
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

pub fn create_view(relation: &Relation, query: &str) -> String {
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
    let parents = &layout.relation.parents;
    for parent in parents.iter().filter(|_| !layout.inherits_at_creation) {
        script.add(join(layout.relation, parent));
    }
}

/// Gives the statement that makes a table a partition or a child of `parent`.
pub fn join(relation: &Relation, parent: &QualifiedName) -> String {
    match &relation.partition_bound {
        Some(bound) => format!("ALTER TABLE {parent} ATTACH PARTITION {} {bound}", relation.name),
        None => format!("{} INHERIT {parent}", alter(relation)),
    }
}

/// Gives the statements that turn a table's row-level security and replica identity from those that
/// it had, or that a new one has, into its own. An index sets itself as the identity.
pub fn switches(was: Option<&Relation>, now: &Relation) -> Vec<String> {
    let is_table = matches!(now.kind, RelationKind::Table | RelationKind::PartitionedTable);
    let identity = match now.replica_identity {
        _ if !is_table => None,
        same if same == was.map_or(ReplicaIdentity::PrimaryKey, |was| was.replica_identity) => None,
        ReplicaIdentity::PrimaryKey => Some("REPLICA IDENTITY DEFAULT"),
        ReplicaIdentity::Full => Some("REPLICA IDENTITY FULL"),
        ReplicaIdentity::Nothing => Some("REPLICA IDENTITY NOTHING"),
        ReplicaIdentity::Index => None,
    };
    let toggle = |of: fn(&Relation) -> bool, on, off| {
        (of(now) != was.is_some_and(of)).then_some(if of(now) { on } else { off })
    };
    let switches = [
        toggle(|it| it.has_row_security, "ENABLE ROW LEVEL SECURITY", "DISABLE ROW LEVEL SECURITY"),
        toggle(
            |it| it.forces_row_security,
            "FORCE ROW LEVEL SECURITY",
            "NO FORCE ROW LEVEL SECURITY",
        ),
        identity,
    ];
    switches.into_iter().flatten().map(|switch| format!("{} {switch}", alter(now))).collect()
}
