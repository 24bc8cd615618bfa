//! Writes the steps that remove a relation's constraints, indexes and other parts.

use super::{
    Planner,
    parts::{Placed, parts_of},
};
use crate::{
    analysis::migration::{
        key::{Key, Piece},
        step::{Stage, Step},
        words::passing_name,
    },
    db::catalogue::{ConstraintKind, Relation, RelationKind, ddl},
};

impl<'a> Planner<'a> {
    /// On a large table, an index stays in use under another name until its successor is built.
    pub(super) fn is_set_aside(&self, key: &Key) -> bool {
        let old = self.from.relation(key).and_then(|was| parts_of(&key.whole(), was).remove(key));
        self.choices.large.contains(&key.whole())
            && !self.is_forced(key)
            && !old.is_some_and(|old| self.could_be_referred_to(key, old))
            && self
                .from
                .users
                .of(key)
                .chain(self.from.copies.of(key))
                .chain(self.from.originals.of(key))
                .next()
                .is_none()
            && old.is_some_and(|old| {
                old.table.kind != RelationKind::PartitionedTable
                    && old.index().is_some_and(|index| !index.details.is_replica_identity)
                    && old.kind().is_none_or(|kind| kind == ConstraintKind::Unique)
            })
    }

    /// A new foreign key takes any unique index that fits, so one that is to go must be gone by then.
    fn could_be_referred_to(&self, key: &Key, was: Placed) -> bool {
        let is_new_key = |(needed, user): (&Key, &Key)| {
            needed.sort() != Some(Piece::Column)
                && needed.piece.is_some()
                && user.sort() == Some(Piece::Constraint)
                && (self.gone.contains(user) || self.from.needs.of(user).next().is_none())
        };
        was.index().is_some_and(|index| index.details.is_unique)
            && self.to.users.of_all(&key.whole()).any(is_new_key)
    }

    pub(super) fn drop_part(&mut self, key: &Key, was: Placed, now: Option<Placed>) {
        let original = self.from.originals.of(key).next().filter(|_| was.index().is_some());
        if let Some(original) = original.filter(|_| !self.lasting_parents(&key.whole()).is_empty())
        {
            // A partition's index goes only with its parent's.
            self.add(key, Stage::Drops, Vec::new()).forces.push(original.clone());
            return;
        }
        if now.is_some() && self.is_set_aside(key) {
            let passing = passing_name(key.piece_name(), "old");
            let sql =
                format!("ALTER INDEX {}.{} RENAME TO {passing}", key.schema(), key.piece_name());
            self.add(key, Stage::Drops, vec![sql]).frees.push(key.clone());
            let sql = self.dropping(
                &key.with(key.sort().unwrap_or(Piece::Index), passing.as_str()),
                was.table,
            );
            self.add(key, Stage::Leftovers, vec![sql]).after.push(key.clone());
            return;
        }
        // An index that is not wanted serves until the new ones are there.
        let can_wait = !self.could_be_referred_to(key, was)
            && now.is_none()
            && was.index().is_some()
            && was.table.kind != RelationKind::PartitionedTable;
        let (mut copies, mut done) = (vec![key.clone()], 0);
        while let Some(one) = copies.get(done).filter(|_| was.index().is_some()).cloned() {
            let lasting =
                |copy: &&Key| self.to.has(copy) && !self.lasting_parents(&copy.whole()).is_empty();
            copies.extend(self.from.copies.of(&one).filter(lasting).cloned());
            done += 1;
        }
        let sql = self.dropping(key, was.table);
        self.remove_piece(key, if can_wait { Stage::Leftovers } else { Stage::Drops }, sql)
            .removes = copies;
    }

    /// What goes only because its column goes stays if the column does.
    fn remove_piece(&mut self, key: &Key, stage: Stage, sql: String) -> &mut Step {
        let is_leaving = |needed: &&Key| {
            needed.is_of_same_object(key)
                && needed.sort() == Some(Piece::Column)
                && self
                    .to
                    .relation(key)
                    .is_none_or(|table| table.column(needed.piece_name()).is_none())
        };
        let mut tied: Vec<Key> = self.from.needs.of(key).filter(is_leaving).cloned().collect();
        tied.extend((!self.to.has(key)).then(|| key.whole()));
        let step = self.remove(key, stage, vec![sql]);
        step.tied_to = tied;
        step
    }

    fn dropping(&self, key: &Key, table: &Relation) -> String {
        match key.sort() {
            Some(Piece::Constraint) => {
                format!("{} DROP CONSTRAINT {}", ddl::alter(table), key.piece_name())
            }
            Some(Piece::Default) => format!(
                "{} ALTER COLUMN {} DROP DEFAULT",
                self.alter_only(key, table),
                key.piece_name()
            ),
            Some(Piece::Publication) => {
                format!("ALTER PUBLICATION {} DROP TABLE ONLY {}", key.piece_name(), table.name)
            }
            _ => format!("DROP {}", self.address(self.from, key)),
        }
    }

    /// A relation's parts go with it. Those that need something else that goes are dropped first,
    /// since that may in turn need the relation.
    pub(super) fn drop_parts_early(&mut self, table: &Key, was: &'a Relation) {
        let owned: Vec<Key> = self.sequences_leaving(was, None).collect();
        let is_below = !self.from.parents(table).is_empty();
        let parts = parts_of(table, was).into_iter().filter(|(key, part)| {
            !self.is_passed_on(self.from, key, *part, is_below)
                && self.from.originals.of(key).next().is_none()
        });
        let defaults =
            was.columns.iter().map(|column| table.with(Piece::Default, column.name.as_str()));
        let is_gone = |needed: &Key| {
            !needed.is_of_same_object(table)
                && !owned.contains(needed)
                && (self.gone.contains(needed) || self.gone.contains(&needed.whole()))
        };
        let early: Vec<Key> = parts
            .map(|(key, _)| key)
            .chain(defaults)
            .filter(|key| self.from.needs.of(key).any(is_gone))
            .collect();
        for key in early {
            let sql = self.dropping(&key, was);
            self.remove_piece(&key, Stage::Drops, sql).tied_to.push(table.clone());
        }
    }
}
