//! Decides what goes within a table's `CREATE` statement, and what has to follow it.

use std::collections::BTreeSet;

use super::parts;
use crate::db::catalogue::{Column, Constraint, ConstraintKind, Part, Relation};

pub(super) struct Layout<'a> {
    pub relation: &'a Relation,
    /// Whether the statement has an `INHERITS` clause. Without one, a child is made whole and then
    /// joins its parents, which keeps its order of columns.
    pub inherits_at_creation: bool,
}

impl<'a> Layout<'a> {
    pub fn of(relation: &'a Relation) -> Self {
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

    /// Gives the constraints that go within `CREATE TABLE`, and those that are added later.
    pub fn constraints(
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
                // Within CREATE TABLE, keys on the same columns would become one.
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
