//! A table or view, in an order in which each statement finds what it needs.

use std::collections::BTreeSet;

use super::{
    column, parts,
    script::{Script, clause, clauses, foreign_options, lines, rereadable, with_options},
    sequence,
};
use crate::{
    db::catalogue::{
        Column, Constraint, ConstraintKind, Part, Relation, RelationKind, ReplicaIdentity,
    },
    sql::Identifier,
};

pub(super) struct Plan<'a> {
    pub relation: &'a Relation,
    /// Otherwise a child is made whole and then joins its parents, which keeps its order of columns.
    pub inherits_at_creation: bool,
}

pub fn relation(relation: &Relation) -> String {
    without_late_indexes(relation, &BTreeSet::new())
}

/// Leaves out the indexes in `late`, and makes those that belong beneath them as if they were free.
pub(super) fn without_late_indexes(relation: &Relation, late: &BTreeSet<u32>) -> String {
    let (plan, mut script) = (Plan::of(relation), Script::default());
    let name = &relation.name;
    script.comment(format_args!("{} {name}", relation.kind.keyword()), &relation.comment);
    for own in relation.sequences.iter().filter(|own| own.identity_column().is_none()) {
        sequence::create(own, &mut script);
    }
    let (inline, later) = plan.constraints(late);
    script.add(match &relation.query {
        Some(query) => create_view(relation, query),
        None => create_table(&plan, &inline),
    });
    relation.columns.iter().for_each(|each| column::complete(&plan, each, &mut script));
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
    join_parents(&plan, &mut script);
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

pub(super) fn alter(relation: &Relation) -> String {
    format!("ALTER {} {}", relation.kind.keyword(), relation.name)
}

impl<'a> Plan<'a> {
    fn of(relation: &'a Relation) -> Self {
        let is_own = |column: &Column| {
            // Before 18 nothing records whether NOT NULL is local.
            let not_null = column.not_null.as_ref();
            column.is_local && not_null.is_none_or(|own| own.is_local || own.name.is_none())
        };
        let is_all_own = relation.columns.iter().all(is_own)
            && relation.parts.constraints.iter().all(|constraint| constraint.details.is_local);
        let is_child = !relation.parents.is_empty() && !relation.is_partition();
        Self { relation, inherits_at_creation: is_child && !is_all_own }
    }

    pub fn is_typed(&self) -> bool {
        self.relation.of_type.is_some()
    }

    /// Whether the `CREATE` statement can have the column's rules.
    pub fn declares(&self, column: &Column) -> bool {
        self.relation.query.is_none() && (column.is_local || !self.inherits_at_creation)
    }

    /// Those that go within `CREATE TABLE`, and those that are added later.
    fn constraints(
        &self,
        late: &BTreeSet<u32>,
    ) -> (Vec<&'a Part<Constraint>>, Vec<&'a Part<Constraint>>) {
        let (mut inline, mut later) = (Vec::<&Part<Constraint>>::new(), Vec::new());
        for constraint in &self.relation.parts.constraints {
            let Constraint { kind, key, is_valid, is_local, .. } = &constraint.details;
            let fits_inline = match kind {
                _ if parts::is_late(self.relation, constraint, late) => continue,
                _ if !is_local && self.inherits_at_creation => continue,
                // Within CREATE TABLE, NOT VALID has no effect.
                ConstraintKind::Check => *is_valid,
                ConstraintKind::ForeignKey => false,
                // And keys that are alike become one.
                _ => !inline.iter().any(|other| {
                    other.details.kind != ConstraintKind::Check && other.details.key == *key
                }),
            };
            if fits_inline { &mut inline } else { &mut later }.push(constraint);
        }
        inline.sort_by_key(|constraint| constraint.details.kind != ConstraintKind::PrimaryKey);
        (inline, later)
    }
}

fn create_table(plan: &Plan, constraints: &[&Part<Constraint>]) -> String {
    let relation = plan.relation;
    let columns = relation.columns.iter().filter_map(|each| column::declaration(plan, each));
    let constraints = constraints.iter().map(|each| parts::constraint(relation, each));
    let items: Vec<String> = columns.chain(constraints).collect();
    let parents: Vec<String> = relation.parents.iter().map(ToString::to_string).collect();
    let unlogged = if relation.is_unlogged { "UNLOGGED " } else { "" };
    let head = [
        Some(format!("CREATE {unlogged}{} {}", relation.kind.keyword(), relation.name)),
        clause("OF", &relation.of_type),
        (!items.is_empty() || !plan.is_typed()).then(|| lines(&items)),
        plan.inherits_at_creation.then(|| format!("INHERITS ({})", parents.join(", "))),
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

fn join_parents(plan: &Plan, script: &mut Script) {
    let Relation { name, parents, partition_bound, .. } = plan.relation;
    for parent in parents.iter().filter(|_| !plan.inherits_at_creation) {
        script.add(match partition_bound {
            Some(bound) => format!("ALTER TABLE {parent} ATTACH PARTITION {name} {bound}"),
            None => format!("{} INHERIT {parent}", alter(plan.relation)),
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
