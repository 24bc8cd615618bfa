//! A partition comes or goes.

use std::{
    collections::HashSet,
    ops::Bound::{Included, Unbounded},
};

use super::{Predictor, Safer, alter_table::Target};
use crate::{
    analysis::forecast::{
        Lock,
        conditions::{Bound, Test},
        syntax::{Required, Stop},
        world::{Class, Id, Index, Key},
    },
    sql::{Kind, MOST_NAME_BYTES, Node, Tree, quote_if_needed},
};

/// A table with more partitions than this keeps one copy of what the script adds, for all of them.
pub const MOST_COPIED: usize = 50;
/// A name that Postgres has cut to length still starts with this much of its table's.
const KEPT_BYTES: usize = 28;

impl Predictor {
    pub(super) fn imply_partitions(&mut self) {
        let is_root = |id: &Id| {
            self.world.table(*id).is_partitioned() && self.world.table(*id).bound.is_none()
        };
        for root in self.world.table_ids().filter(is_root).collect::<Vec<_>>() {
            let family = self.world.family(root);
            let named = family.iter().filter(|id| self.is_named_later(**id));
            let kept: HashSet<Id> =
                named.flat_map(|id| self.world.lineage(*id)).chain([root]).collect();
            for id in family.iter().filter(|id| family.len() > MOST_COPIED && !kept.contains(id)) {
                self.world.table_mut(*id).is_implied = true;
            }
        }
    }

    pub(super) fn can_be_implied(&self, parent: Id, id: Id) -> bool {
        self.world.table(parent).children.len() >= MOST_COPIED && !self.is_named_later(id)
    }

    /// Whether a later statement names the table, or what may be an index or constraint named after it.
    fn is_named_later(&self, id: Id) -> bool {
        let name = &self.world.table(id).name;
        let is_later = |from: &str, holds: &dyn Fn(&str) -> bool| {
            let alike = self
                .mentions
                .range::<str, _>((Included(from), Unbounded))
                .take_while(|(word, _)| word.starts_with(from) && !self.world.meter.is_spent());
            alike
                .inspect(|_| self.world.meter.work(1))
                .any(|(word, last)| *last > self.step.number && holds(word))
        };
        let start = name
            .get(..name.floor_char_boundary(KEPT_BYTES))
            .filter(|start| start.len() < name.len());
        is_later(name, &|word| {
            word.get(name.len()..).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
        }) || start.is_some_and(|start| is_later(start, &|word| word.len() + 3 >= MOST_NAME_BYTES))
    }

    /// Those of `tables` that get copies of what is added to their parent.
    pub(super) fn with_own_copies(&self, tables: &[Id]) -> Vec<Id> {
        tables.iter().copied().filter(|table| !self.world.table(*table).is_implied).collect()
    }

    /// A partitioned table's unique indexes must each hold its whole key.
    pub(super) fn check_partition_key(&mut self, id: Id) {
        let table = self.world.table(id);
        let lacks_key = |index: &&Index| {
            index.is_unique
                && !table
                    .partition_key
                    .iter()
                    .all(|own| *own != 0 && index.shape.keys.contains(own))
        };
        if let Some(index) = table
            .is_partitioned()
            .then(|| self.world.indexes_of(id).find(lacks_key))
            .flatten()
            .filter(|_| table.has_known_columns)
        {
            self.fail(format!(
                "The unique {} must hold every column of the partition key of {}.",
                quote_if_needed(&index.name),
                self.world.name_of(id)
            ));
        }
    }

    pub(super) fn attach(&mut self, target: &Target, node: &Node) -> Result<Safer, Stop> {
        let (parent, id) = (target.id, self.table(&node.required(Kind::TABLE_NAME_REF)?)?);
        if self.world.table(id).bound.is_some() {
            return Err(Stop::Fails(format!("{} is already a partition.", self.world.name_of(id))));
        }
        let bound = Bound::of(node);
        let family = self.world.family(id);
        self.lock_all(&family, Lock::AccessExclusive);
        self.lock_all(&self.world.lineage(parent), Lock::AccessShare);
        let is_alone = bound == Bound::Default && self.world.table(parent).children.is_empty();
        let mut levels = vec![(parent, bound.clone())];
        let above = self.world.lineage(parent).into_iter().map(|level| self.world.table(level));
        levels.extend(above.filter_map(|level| level.partition_of().zip(level.bound.clone())));
        let is_proved = |table: Id| {
            let tests = |level: Id| {
                self.key_column(level)
                    .map(|key| self.world.tests_of(table, &key))
                    .unwrap_or_default()
            };
            is_alone || levels.iter().all(|(level, bound)| bound.includes(&tests(*level)))
        };
        let unproved: Vec<Id> =
            family.iter().copied().filter(|table| !is_proved(id) && !is_proved(*table)).collect();
        unproved.iter().for_each(|table| self.scan(*table));

        let scans = self.scans;
        self.join_parent(parent, id, bound);
        // Indexes and keys that it lacks would still be built under the lock.
        let is_enough = !unproved.is_empty() && levels.len() == 1 && self.scans == scans;
        let condition =
            self.key_column(parent).and_then(|key| condition_of(&quote_if_needed(&key), node));
        let (alter, attach) = (
            format!("ALTER TABLE {}", self.world.name_of(id)),
            format!("{} {}", target.alter, node.sql()),
        );
        if self.scans > scans && !self.world.table(id).is_new() {
            self.warn("To shorten the locks, first give the table its parent's indexes and foreign keys, and a CHECK of its bounds; and a default partition a CHECK that excludes them.");
        }
        let is_of_use = is_enough && !self.world.table(id).is_new();
        Ok(condition
            .filter(|_| is_of_use)
            .map(|condition| self.with_proof(id, &alter, &condition, attach)))
    }

    /// What attaching a partition and creating one have in common.
    pub(super) fn join_parent(&mut self, parent: Id, id: Id, bound: Bound) {
        if !self.world.table(parent).is_partitioned() {
            return self.fail(format!("{} is not partitioned.", self.world.name_of(parent)));
        }
        if let Some(default) = self.world.default_partition(parent) {
            let key = self.key_column(parent).unwrap_or_default();
            let is_proved = |table: Id| bound.excludes(&self.world.tests_of(table, &key));
            let family =
                if is_proved(default) { vec![default] } else { self.world.family(default) };
            let unproved: Vec<Id> =
                family.iter().copied().filter(|table| !is_proved(*table)).collect();
            self.lock_all(&family, Lock::AccessExclusive);
            unproved.into_iter().for_each(|table| self.scan(table));
        }
        self.world.adopt(parent, id, Some(bound));
        self.world.dependencies.belongs(Key::relation(id), Key::relation(parent));
        if !self.world.table(id).is_implied {
            self.mark_inherited(id);
        }
        let indexes: Vec<Index> = match self.world.table(id).is_implied {
            true => Vec::new(),
            false => self.world.indexes_of(parent).cloned().collect(),
        };
        indexes.iter().for_each(|index| self.inherit_index(index, id));
        for (key, reference) in self.world.keys_from(parent) {
            let names = self.world.table(key.table).names_of(&key.columns);
            let columns = self.world.table(id).positions_of(&names);
            let own = self.world.keys_from(id).into_iter().find(|(own, to)| {
                own.table == id && to.table == reference.table && own.columns == columns
            });
            self.lock_partitions(reference.table, Lock::ShareRowExclusive);
            match own {
                // Its own key's triggers on the referenced table are dropped.
                Some(_) => self.lock_partitions(reference.table, Lock::AccessExclusive),
                None if self.may_have_rows(id) || self.world.table(id).is_partitioned() => {
                    self.validate_key(id, &columns, reference.table)
                }
                None => {}
            }
        }
        for (key, _) in self.world.keys_to(parent) {
            self.lock(key.table, Lock::ShareRowExclusive);
        }
    }

    pub(super) fn detach(&mut self, target: &Target, node: &Node) -> Result<Safer, Stop> {
        let (parent, id) = (target.id, self.table(&node.required(Kind::TABLE_NAME_REF)?)?);
        if self.world.table(id).partition_of() != Some(parent) {
            return Err(self.lacks(parent, "partition", &self.world.table(id).name));
        }
        let default = self.world.default_partition(parent);
        if node.has(Kind::DETACH_CONCURRENTLY) {
            self.needs_version(14, "DETACH PARTITION CONCURRENTLY");
            self.lock_concurrently(parent, Lock::AccessExclusive);
            if default.is_some() {
                self.fail("A table with a default partition cannot detach one concurrently.");
            }
        }
        self.lock_all(
            &[self.world.family(id), default.into_iter().collect()].concat(),
            Lock::AccessExclusive,
        );
        for (key, reference) in self.world.keys_from(parent) {
            self.lock_partitions(reference.table, Lock::ShareRowExclusive);
            // Its copy of the key becomes its own.
            let columns = self
                .world
                .table(id)
                .positions_of(&self.world.table(key.table).names_of(&key.columns));
            self.world.add_constraint(id, &key.name, &columns, key.is_valid, key.rule);
        }
        for (key, _) in self.world.keys_to(parent) {
            self.lock(key.table, Lock::AccessExclusive);
            // No row may still refer to one of the partition's.
            for table in [self.world.partitions(key.table), self.world.family(id)].concat() {
                self.guess_scan(table, true);
            }
        }
        let safer = self
            .detach_concurrently(target, node, id)
            .filter(|_| default.is_none() && node.last_child() == node.child(Kind::TABLE_NAME_REF));
        self.world.disown(parent, id);
        self.mark_inherited(id);
        for index in self.world.table(id).indexes.clone() {
            self.world.indexes.entry(index).and_modify(|index| index.is_attached = false);
            self.world.dependencies.forget(Key::relation(index), |needed, _| {
                needed.0 == Class::Relation && needed.1 != id
            });
        }
        if !self.world.table(id).is_new() {
            self.warn(format!(
                "Queries on {} no longer see the rows of {}.",
                self.world.name_of(parent),
                self.world.name_of(id)
            ));
        }
        Ok(safer)
    }

    /// Postgres then leaves the bounds behind as a CHECK, unless one implies them.
    fn detach_concurrently(&self, target: &Target, node: &Node, id: Id) -> Safer {
        let key = self
            .key_column(target.id)
            .filter(|_| self.world.version >= 14 && self.world.table(target.id).bound.is_none())?;
        let bound = self.world.table(id).bound.as_ref().filter(|bound| **bound != Bound::Other)?;
        let tests: Vec<Test> = self.world.tests_of(id, &key);
        let check = quote_if_needed(&self.constraint_name(id, &[key], "check"));
        let drop =
            format!("ALTER TABLE {} DROP CONSTRAINT IF EXISTS {check}", self.world.name_of(id));
        let detach = format!("{} {} CONCURRENTLY", target.alter, node.sql());
        Some(std::iter::once(detach).chain((!bound.includes(&tests)).then_some(drop)).collect())
    }

    /// If the table is partitioned by one plain column.
    pub(super) fn key_column(&self, table: Id) -> Option<String> {
        let table = self.world.table(table);
        table.names_of(&table.partition_key).pop().filter(|_| table.partition_key.len() == 1)
    }
}

/// The bound among the children of `node`, as a condition on `column`.
fn condition_of(column: &str, node: &Node) -> Option<String> {
    let values = |of: &Node| {
        of.expressions()
            .iter()
            .filter(|value| value.constant().is_some())
            .map(Tree::sql)
            .collect::<Vec<_>>()
    };
    let mut parts = vec![format!("{column} IS NOT NULL")];
    match Bound::of(node) {
        Bound::Range(..) => {
            let limit = |kind, operator| {
                Some(format!(
                    "{column} {operator} {}",
                    values(&node.descendants_of(kind).pop()?).pop()?
                ))
            };
            parts.extend(
                limit(Kind::PARTITION_FROM_VALUES, ">=")
                    .into_iter()
                    .chain(limit(Kind::PARTITION_TO_VALUES, "<")),
            );
        }
        Bound::List { has_null: false, .. } => {
            parts.push(format!(
                "{column} IN ({})",
                values(&node.child(Kind::PARTITION_FOR_VALUES_IN)?).join(", ")
            ));
        }
        _ => return None,
    }
    Some(parts.join(" AND "))
}
