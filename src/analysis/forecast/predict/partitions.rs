//! Predicts the attaching and detaching of partitions.

use std::{
    collections::HashSet,
    ops::Bound::{Included, Unbounded},
};

use super::{Predictor, SaferSql, alter_table::Target};
use crate::{
    analysis::forecast::{
        Lock,
        conditions::{Bound, Test},
        stop::{Required, Stop},
        world::{Class, Id, Index, ObjectKey, Rule},
    },
    sql::{Kind, MOST_NAME_BYTES, Node, Tree, quote_if_needed},
};

/// If a table has more partitions than this, they share its definition, so that what the script
/// adds is kept once for all of them.
pub const MOST_COPIED: usize = 50;
/// A generated name that Postgres has cut to length still starts with this many bytes of its
/// table's name.
const KEPT_BYTES: usize = 28;

impl Predictor {
    /// Marks the partitions that can share their parent's definition, because the script never
    /// names them.
    pub(super) fn share_parent_definitions(&mut self) {
        let is_root = |id: &Id| {
            self.world.table(*id).is_partitioned() && self.world.table(*id).bound.is_none()
        };
        for root in self.world.table_ids().filter(is_root).collect::<Vec<_>>() {
            let family = self.world.with_descendants(root);
            let named = family.iter().filter(|id| self.is_named_later(**id));
            let kept: HashSet<Id> =
                named.flat_map(|id| self.world.with_ancestors(*id)).chain([root]).collect();
            for id in family.iter().filter(|id| family.len() > MOST_COPIED && !kept.contains(id)) {
                self.world.table_mut(*id).shares_parent_definition = true;
            }
        }
    }

    pub(super) fn can_share_parent_definition(&self, parent: Id, id: Id) -> bool {
        self.world.table(parent).children.len() >= MOST_COPIED && !self.is_named_later(id)
    }

    /// Says whether a later statement names the table, or what may be an index or a constraint
    /// named after it.
    fn is_named_later(&self, id: Id) -> bool {
        let name = &self.world.table(id).name;
        let is_later = |from: &str, holds: &dyn Fn(&str) -> bool| {
            let alike = self
                .mentions
                .range::<str, _>((Included(from), Unbounded))
                .take_while(|(word, _)| word.starts_with(from) && !self.world.meter.is_exhausted());
            alike
                .inspect(|_| self.world.meter.charge_work(1))
                .any(|(word, last)| *last > self.step.number && holds(word))
        };
        let start = name
            .get(..name.floor_char_boundary(KEPT_BYTES))
            .filter(|start| start.len() < name.len());
        is_later(name, &|word| {
            word.get(name.len()..).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
        }) || start.is_some_and(|start| is_later(start, &|word| word.len() + 3 >= MOST_NAME_BYTES))
    }

    /// Picks the tables that get their own copies of what is added to their parent.
    pub(super) fn with_own_copies(&self, tables: &[Id]) -> Vec<Id> {
        tables
            .iter()
            .copied()
            .filter(|table| !self.world.table(*table).shares_parent_definition)
            .collect()
    }

    /// Checks that each unique index of a partitioned table holds the whole partition key.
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

    pub(super) fn attach(&mut self, target: &Target, node: &Node) -> Result<SaferSql, Stop> {
        let (parent, id) = (target.id, self.table(&node.required(Kind::TABLE_NAME_REF)?)?);
        if self.world.table(id).bound.is_some() {
            return Err(Stop::Fails(format!("{} is already a partition.", self.world.name_of(id))));
        }
        let bound = Bound::of(node);
        let family = self.world.with_descendants(id);
        self.lock_all(&family, Lock::AccessExclusive);
        self.lock_all(&self.world.with_ancestors(parent), Lock::AccessShare);
        let is_alone = bound == Bound::Default && self.world.table(parent).children.is_empty();
        let mut levels = vec![(parent, bound.clone())];
        let above =
            self.world.with_ancestors(parent).into_iter().map(|level| self.world.table(level));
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
        // A CHECK is not enough if the table lacks indexes or keys, since those would still be
        // built under the lock.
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

    /// Makes a table a partition, whether it is being attached or created.
    pub(super) fn join_parent(&mut self, parent: Id, id: Id, bound: Bound) {
        if !self.world.table(parent).is_partitioned() {
            return self.fail(format!("{} is not partitioned.", self.world.name_of(parent)));
        }
        if let Some(default) = self.world.default_partition(parent) {
            let key = self.key_column(parent).unwrap_or_default();
            let is_proved = |table: Id| bound.excludes(&self.world.tests_of(table, &key));
            let family = if is_proved(default) {
                vec![default]
            } else {
                self.world.with_descendants(default)
            };
            let unproved: Vec<Id> =
                family.iter().copied().filter(|table| !is_proved(*table)).collect();
            self.lock_all(&family, Lock::AccessExclusive);
            unproved.into_iter().for_each(|table| self.scan(table));
        }
        self.world.add_child(parent, id, Some(bound));
        self.world.dependencies.belongs_to(ObjectKey::relation(id), ObjectKey::relation(parent));
        if !self.world.table(id).shares_parent_definition {
            self.mark_inherited(id);
        }
        let indexes: Vec<Index> = match self.world.table(id).shares_parent_definition {
            true => Vec::new(),
            false => self.world.indexes_of(parent).cloned().collect(),
        };
        indexes.iter().for_each(|index| self.inherit_index(index, id));
        for (key, reference) in self.world.foreign_keys_from(parent) {
            let names = self.world.table(key.table).names_of(&key.columns);
            let columns = self.world.table(id).positions_of(&names);
            let own = self.world.foreign_keys_from(id).into_iter().find(|(own, to)| {
                own.table == id && to.table == reference.table && own.columns == columns
            });
            self.lock_partitions(reference.table, Lock::ShareRowExclusive);
            match own {
                // The partition's matching key is reused, and its triggers on the referenced table
                // are dropped.
                Some(_) => self.lock_partitions(reference.table, Lock::AccessExclusive),
                None if self.may_have_rows(id) || self.world.table(id).is_partitioned() => {
                    self.validate_key(id, &columns, reference.table)
                }
                None => {}
            }
        }
        for (key, _) in self.world.foreign_keys_to(parent) {
            self.lock(key.table, Lock::ShareRowExclusive);
        }
    }

    pub(super) fn detach(&mut self, target: &Target, node: &Node) -> Result<SaferSql, Stop> {
        let (parent, id) = (target.id, self.table(&node.required(Kind::TABLE_NAME_REF)?)?);
        if self.world.table(id).partition_of() != Some(parent) {
            return Err(self.missing_part(parent, "partition", &self.world.table(id).name));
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
            &[self.world.with_descendants(id), default.into_iter().collect()].concat(),
            Lock::AccessExclusive,
        );
        // The partition keeps its copies of the parent's keys, under names that were not read.
        if self
            .world
            .constraints_of(parent)
            .any(|own| !matches!(own.rule, Rule::Check { .. } | Rule::NotNull))
        {
            self.world.doubted_since.get_or_insert(self.step.number);
        }
        for (key, reference) in self.world.foreign_keys_from(parent) {
            self.lock_partitions(reference.table, Lock::ShareRowExclusive);
            // The partition's copy of the foreign key becomes its own.
            let columns = self
                .world
                .table(id)
                .positions_of(&self.world.table(key.table).names_of(&key.columns));
            self.world.add_constraint(id, &key.name, &columns, key.is_valid, key.rule);
        }
        for (key, _) in self.world.foreign_keys_to(parent) {
            self.lock(key.table, Lock::AccessExclusive);
            // Postgres checks that no row still refers to a row of the partition.
            for table in
                [self.world.with_partitions(key.table), self.world.with_descendants(id)].concat()
            {
                self.guess_scan(table, true);
            }
        }
        let safer = self
            .detach_concurrently(target, node, id)
            .filter(|_| default.is_none() && node.last_child() == node.child(Kind::TABLE_NAME_REF));
        self.world.remove_child(parent, id);
        self.mark_inherited(id);
        for index in self.world.table(id).indexes.clone() {
            self.world.indexes.entry(index).and_modify(|index| index.is_attached = false);
            self.world.dependencies.forget(ObjectKey::relation(index), |needed, _| {
                needed.class == Class::Relation && needed.id != id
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

    /// Writes the steps that detach a partition without blocking. Postgres then leaves the bounds
    /// behind as a `CHECK`, unless an existing one implies them, so the steps drop that.
    fn detach_concurrently(&self, target: &Target, node: &Node, id: Id) -> SaferSql {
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

    /// Names the partition key, if it is one plain column.
    pub(super) fn key_column(&self, table: Id) -> Option<String> {
        let table = self.world.table(table);
        table.names_of(&table.partition_key).pop().filter(|_| table.partition_key.len() == 1)
    }
}

/// Writes the bound in `node` as a condition on `column`.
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
