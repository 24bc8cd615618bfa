//! Finds the data that was stored from a function's results, as in an index or a generated column.
//! Postgres computes none of it again when the function changes.

use std::collections::HashSet;

use super::Predictor;
use crate::analysis::forecast::{
    Evidence,
    world::{Class, Id, ObjectKey, TableKind},
};

impl Predictor {
    /// Reports what has become stale. Call it once the routine may give other results than before.
    pub(super) fn outdate_results(&mut self, routine: Id) {
        let (root, number) = (ObjectKey::of(Class::Routine, routine), self.step.number);
        let (_, function) = self.world.describe(root);
        let users = self.users_of_results(root);
        let parts: HashSet<ObjectKey> = users
            .iter()
            .filter(|(key, _)| self.is_index(*key))
            .flat_map(|(key, _)| self.world.dependencies.of(*key))
            .map(|(part, _)| part)
            .collect();
        for (key, found_by) in users.into_iter().filter(|(key, _)| !parts.contains(key)) {
            let (kind, name) = self.world.describe(key);
            let table = self
                .world
                .dependencies
                .objects
                .get(&key)
                .and_then(|own| own.table)
                .unwrap_or(key.id);
            let is_stored =
                self.world.with_descendants(table).into_iter().any(|id| self.may_have_rows(id));
            let is_old = move |this: &Self, key: ObjectKey| {
                this.rebuilt.get(&key).is_none_or(|last| *last <= number)
            };
            let exists = move |this: &Self| this.world.dependencies.objects.contains_key(&key);
            let has_rows = move |this: &Self| {
                this.world.has_table(table)
                    && this
                        .world
                        .with_descendants(table)
                        .into_iter()
                        .any(|id| this.may_have_rows(id))
            };
            match (key.class, self.world.table(key.id).kind) {
                (Class::Relation, _) if self.is_index(key) && is_stored => {
                    let reason = format!(
                        "It holds results of the old {function}, so queries miss rows. REINDEX it after the change."
                    );
                    let is_stale = move |this: &Self| {
                        this.world.with_partitions(table).into_iter().any(|id| {
                            this.world.table(id).has_storage()
                                && is_old(this, ObjectKey::relation(id))
                        })
                    };
                    self.break_while(key, found_by, reason, move |this| {
                        exists(this) && is_old(this, key) && is_stale(this)
                    });
                }
                (Class::Relation, _) if key.position != 0 && is_stored => {
                    let reason = format!(
                        "It holds results of the old {function}. After the change, set a column that it is made from to itself in every row."
                    );
                    let is_there = move |this: &Self| {
                        this.world.table(table).columns.contains_key(&key.position)
                            || !this.world.table(table).has_known_columns
                    };
                    self.break_while(key, found_by, reason, move |this| {
                        has_rows(this) && is_there(this) && is_old(this, key)
                    });
                }
                (Class::Relation, TableKind::Partitioned) if key.position == 0 && is_stored => {
                    let reason = format!(
                        "Its rows were placed by the old {function}, so queries look in the wrong partitions. Insert them anew."
                    );
                    self.break_while(key, found_by, reason, has_rows);
                }
                (Class::Relation, TableKind::Materialized) if is_stored => {
                    let change = format!(
                        "The {kind} {name} holds results of the old {function} until it is refreshed."
                    );
                    self.warn_while(change, move |this| has_rows(this) && is_old(this, key));
                }
                (Class::Constraint, _) => {
                    let change = format!(
                        "The {kind} {name} uses {function}, and old rows are not checked again. One that no longer passes cannot be updated or restored from a dump."
                    );
                    self.warn_while(change, exists);
                }
                (Class::Policy, _) => self.warn_while(
                    format!(
                        "The {kind} {name} uses {function}, so who sees which rows may change."
                    ),
                    exists,
                ),
                (Class::Other, _) => self.unknown(format!(
                    "{function} is behind the {name}, whose effects are not all followed."
                )),
                _ => {}
            }
        }
    }

    /// Finds all that uses the routine, directly or by way of other routines, operators and views.
    fn users_of_results(&self, root: ObjectKey) -> Vec<(ObjectKey, Evidence)> {
        let (mut found, mut seen, mut done) =
            (vec![(root, Evidence::Dependency)], HashSet::from([root]), 0);
        while let Some(&(key, found_by)) = found.get(done) {
            done += 1;
            let is_view = key.class == Class::Relation
                && key.position == 0
                && self.world.table(key.id).kind == TableKind::View;
            if !is_view && !matches!(key.class, Class::Routine | Class::Other) {
                continue;
            }
            let recorded = self.world.dependencies.of(key).map(|(user, _)| (user, found_by));
            let routine =
                self.world.routines.by_id.get(&key.id).filter(|_| key.class == Class::Routine);
            let callers =
                routine.into_iter().flat_map(|own| self.world.routines.mentioning(&own.name));
            let callers = callers
                .inspect(|_| self.world.meter.charge_work(2))
                .map(|caller| (ObjectKey::of(Class::Routine, caller.id), Evidence::Text));
            found.extend(recorded.chain(callers).filter(|(user, _)| seen.insert(*user)));
        }
        found
    }

    fn is_index(&self, key: ObjectKey) -> bool {
        self.world.dependencies.objects.get(&key).is_some_and(|own| own.kind == "index")
    }
}
