//! Writes the steps for a table's place under a parent, and says which tables follow which.

use super::{Planner, parts::key_of};
use crate::{
    analysis::migration::{
        key::{Key, Piece},
        step::Stage,
    },
    db::catalogue::{AnyPart, ConstraintKind, Relation, ddl},
};

impl Planner<'_> {
    /// Lists the parents that the table has throughout, so that what is done to them is done to it.
    pub(super) fn lasting_parents(&self, key: &Key) -> Vec<Key> {
        let (Some(was), now) = (self.from.relation(key), self.to.relation(key)) else {
            return Vec::new();
        };
        let mut parents = self.from.parents(key);
        if let Some(now) = now {
            // Leaving its parents and joining them again makes every column a child's own.
            let takes_over = || {
                was.columns
                    .iter()
                    .any(|old| !old.is_local && now.column(old.name.as_str()).is_some())
            };
            let rejoins = !parents.is_empty()
                && !now.is_partition()
                && now.columns.iter().all(|own| own.is_local)
                && takes_over();
            let wanted = if rejoins { Vec::new() } else { self.to.parents(key) };
            parents.retain(|parent| {
                was.partition_bound == now.partition_bound && wanted.contains(parent)
            });
        }
        parents
    }

    /// Lists the table and all that lastingly descend from it.
    pub(super) fn family(&self, key: &Key) -> Vec<Key> {
        let (mut family, mut done) = (vec![key.whole()], 0);
        while let Some(parent) = family.get(done).cloned() {
            family.extend(
                self.from
                    .children
                    .of(&parent)
                    .filter(|child| self.lasting_parents(child).contains(&parent))
                    .cloned(),
            );
            done += 1;
        }
        family
    }

    /// Gives `ALTER TABLE` for something that must not pass on to children.
    pub(super) fn alter_only(&self, key: &Key, table: &Relation) -> String {
        match [self.from, self.to]
            .iter()
            .any(|schema| schema.children.of(&key.whole()).next().is_some())
        {
            true => format!("ALTER {} ONLY {}", table.kind.keyword(), table.name),
            false => ddl::alter(table),
        }
    }

    pub(super) fn parents(&mut self, key: &Key, was: Option<&Relation>, now: &Relation) {
        let lasting = if was.is_some() { self.lasting_parents(key) } else { Vec::new() };
        for parent in self
            .from
            .parents(key)
            .iter()
            .filter(|parent| was.is_some() && !lasting.contains(parent))
        {
            let sql = match was.is_some_and(Relation::is_partition) {
                true => format!("ALTER TABLE {} DETACH PARTITION {}", parent.name, key.name),
                false => format!("{} NO INHERIT {}", ddl::alter(now), parent.name),
            };
            // A foreign key to the parent would still check the rows that leave.
            let keys = self.from.users.of_all(key).map(|(_, user)| user);
            let keys = keys.filter(|user| {
                user.sort() == Some(Piece::Constraint)
                    && !user.is_of_same_object(key)
                    && self.to.parents(key).contains(parent)
            });
            let forces = keys
                .filter(|user| {
                    self.from.needs.of(user).any(|needed| needed.is_of_same_object(parent))
                })
                .cloned()
                .collect();
            self.remove(&key.with(Piece::Parent, &parent.name), Stage::First, vec![sql]).forces =
                forces;
        }
        for (name, parent) in now
            .parents
            .iter()
            .zip(self.to.parents(key))
            .filter(|(_, parent)| !lasting.contains(parent))
        {
            let own = key.with(Piece::Parent, &parent.name);
            if was.is_none() && !now.is_partition() {
                continue;
            }
            let is_made_for_parent =
                |piece: &Key| !now.is_partition() || self.to.originals.of(piece).next().is_some();
            let parts = now
                .parts
                .all()
                .filter(|part| matches!(part, AnyPart::Constraint(_) | AnyPart::Index(_)));
            let parts = parts.map(|part| key_of(key, now, part)).filter(is_made_for_parent);
            let mut after: Vec<Key> =
                parts.chain(self.shape(key)).chain(self.shape_of_parents(key)).collect();
            after.push(parent.with(Piece::Aspect, "partitioning"));
            // A partition that is not dropped after all would still have these rows.
            let is_in_place = |other: &&Key| {
                !self.to.has(other)
                    && self
                        .from
                        .relation(other)
                        .is_some_and(|it| it.partition_bound == now.partition_bound)
            };
            let behind = self
                .from
                .children
                .of(&parent)
                .filter(|_| now.is_partition())
                .filter(is_in_place)
                .cloned()
                .collect();
            let step = self.make(&own, Stage::Attachments, vec![ddl::relation::join(now, name)]);
            (step.after, step.behind) = (after, behind);
        }
    }

    /// Lists the columns and checks of a table, which a child must match.
    fn shape(&self, key: &Key) -> Vec<Key> {
        let Some(table) = self.to.relation(key) else { return Vec::new() };
        let columns = table.columns.iter().flat_map(|own| {
            [Piece::Column, Piece::NotNull].map(|piece| key.with(piece, own.name.as_str()))
        });
        let checks =
            table.parts.constraints.iter().filter(|own| own.details.kind == ConstraintKind::Check);
        columns
            .chain(checks.map(|own| key.with(Piece::Constraint, own.name.as_str())))
            .chain([key.clone()])
            .collect()
    }

    pub(super) fn shape_of_parents(&self, key: &Key) -> Vec<Key> {
        self.to.parents(key).iter().flat_map(|parent| self.shape(parent)).collect()
    }
}
