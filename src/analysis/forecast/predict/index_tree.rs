//! Builds an index in the model, along with its copies on partitions.

use super::{Predictor, default_names::default_name};
use crate::{
    analysis::forecast::{
        Lock,
        facts::IndexShape,
        meter::bytes,
        world::{Class, Id, Index, ObjectKey, Rule},
    },
    sql::{Kind, Node, Tree, quote_if_needed},
};

/// An index that a statement built or reused, and the parent's index to which it is attached.
pub struct BuiltIndex {
    pub index: Id,
    parent: Option<Id>,
    is_reused: bool,
}

impl Predictor {
    /// Adds `index` to its table. If it `recurses`, each partition without a matching index gets a
    /// copy. `labels` are the words from which Postgres names a copy.
    pub(super) fn build_index(
        &mut self,
        index: Index,
        recurses: bool,
        labels: &[String],
    ) -> Vec<BuiltIndex> {
        let (mut built, mut pending) = (Vec::new(), vec![(index, None)]);
        while let Some((mut index, parent)) =
            pending.pop().filter(|_| !self.world.meter.is_exhausted())
        {
            self.world.meter.charge_memory(
                bytes::PART + index.printed.as_ref().map_or(0, String::len) + 4 * index.uses.len(),
            );
            self.world.meter.charge_work(60);
            (index.id, index.is_valid, index.is_attached) =
                (self.world.new_id(), true, parent.is_some());
            let key = ObjectKey::relation(index.id);
            self.scan(index.table);
            self.world.add_part(key, "index", &index.name, index.table, &index.uses);
            let owners =
                index.constraint.map(|id| ObjectKey::of(Class::Constraint, id)).into_iter();
            owners
                .chain(parent.map(ObjectKey::relation))
                .for_each(|owner| self.world.dependencies.belongs_to(key, owner));
            self.world.put_index(index.clone());
            built.push(BuiltIndex { index: index.id, parent, is_reused: false });
            let table = self.world.table(index.table);
            for child in table
                .children
                .clone()
                .into_iter()
                .rev()
                .filter(|_| recurses)
                .take(if table.is_partitioned() { usize::MAX } else { 0 })
            {
                match self.reuse_index(&index, child) {
                    Some(own) => built.push(BuiltIndex {
                        index: own,
                        parent: Some(index.id),
                        is_reused: true,
                    }),
                    None if self.world.table(child).shares_parent_definition => {
                        self.scan_sharing_partition(child)
                    }
                    None => pending.push((self.copy_of(&index, child, labels), Some(index.id))),
                }
            }
        }
        built
    }

    fn scan_sharing_partition(&mut self, partition: Id) {
        match self.world.table(partition).is_partitioned() {
            true => self
                .world
                .with_descendants(partition)
                .into_iter()
                .for_each(|table| self.scan(table)),
            false => self.scan(partition),
        }
    }

    /// Gives a partition its parent's index, by attaching a matching one or else by building one.
    pub(super) fn inherit_index(&mut self, index: &Index, partition: Id) {
        if self.reuse_index(index, partition).is_none() {
            let labels = self.world.table(index.table).names_of(&index.shape.keys);
            let copy = self.copy_of(index, partition, &labels);
            if let Some(first) = self.build_index(copy, true, &labels).first() {
                self.attach_index(first.index, index.id);
            }
        }
    }

    /// Makes an index like `index` for another table, with its constraint if it has one.
    pub(super) fn copy_of(&mut self, index: &Index, table: Id, labels: &[String]) -> Index {
        let (from, to) = (self.world.table(index.table), self.world.table(table));
        let moved = |position: &i16| {
            to.positions_of(&from.names_of(&[*position])).pop().unwrap_or(*position)
        };
        let shape = IndexShape {
            keys: index.shape.keys.iter().map(moved).collect(),
            ..index.shape.clone()
        };
        let uses = index.uses.iter().map(moved).collect();
        let rule = index
            .constraint
            .and_then(|id| self.world.constraints.get(&id))
            .map(|own| own.rule.clone());
        let name = match &rule {
            Some(Rule::PrimaryKey) => self.index_name(table, &[], "pkey"),
            Some(_) => self.index_name(table, labels, "key"),
            None => self.index_name(table, labels, "idx"),
        };
        let constraint =
            rule.map(|rule| self.world.add_constraint(table, &name, &shape.keys, true, rule));
        if let Some((own, parent)) =
            constraint.zip(index.constraint).filter(|_| self.world.table(table).bound.is_some())
        {
            self.world.dependencies.belongs_to(own, ObjectKey::of(Class::Constraint, parent));
        }
        Index {
            name,
            table,
            shape,
            uses,
            constraint: constraint.map(|key| key.id),
            ..index.clone()
        }
    }

    fn matching_index(&self, index: &Index, partition: Id) -> Option<Id> {
        let outline = |of: &Index| {
            let keys = self.world.table(of.table).names_of(&of.shape.keys);
            of.is_plain().then(|| (keys, of.uses.len(), of.shape.method.clone()))
        };
        let is_alike = |own: &&Index| match (&own.printed, &index.printed) {
            (Some(own), Some(wanted)) => own == wanted,
            _ => own.is_plain() && outline(own) == outline(index),
        };
        let is_free =
            |own: &&Index| own.is_valid && !own.is_attached && own.is_unique == index.is_unique;
        let mut free = self.world.indexes_of(partition).filter(is_free).filter(is_alike);
        free.find(|own| index.constraint.is_none() || own.constraint.is_some()).map(|own| own.id)
    }

    fn reuse_index(&mut self, index: &Index, partition: Id) -> Option<Id> {
        self.lock(partition, Lock::Share);
        self.matching_index(index, partition).inspect(|own| self.attach_index(*own, index.id))
    }

    pub(super) fn attach_index(&mut self, own: Id, parent: Id) {
        self.world.indexes.entry(own).and_modify(|own| own.is_attached = true);
        self.world.dependencies.belongs_to(ObjectKey::relation(own), ObjectKey::relation(parent));
    }

    pub(super) fn index_name(&self, table: Id, labels: &[String], label: &str) -> String {
        let table = self.world.table(table);
        default_name(&table.name, labels, label, |name| {
            self.world.relations.get(&table.schema, name).is_some()
        })
    }

    /// Writes the steps that index a partitioned table without blocking writes.
    pub(super) fn partition_by_partition(
        &self,
        node: &Node,
        named: &Node,
        built: &[BuiltIndex],
    ) -> Vec<String> {
        let rest: Vec<String> = named.later_siblings().map(|clause| clause.sql()).collect();
        let (unique, rest) =
            (if node.has(Kind::UNIQUE_KW) { "UNIQUE " } else { "" }, rest.join(" "));
        let create = |built: &BuiltIndex| {
            let index = self.world.indexes.get(&built.index).filter(|_| !built.is_reused)?;
            let (name, table) = (quote_if_needed(&index.name), self.world.name_of(index.table));
            Some(match self.world.table(index.table).is_partitioned() {
                true => format!("CREATE {unique}INDEX {name} ON ONLY {table} {rest}"),
                false => format!("CREATE {unique}INDEX CONCURRENTLY {name} ON {table} {rest}"),
            })
        };
        let attach = |built: &BuiltIndex| {
            let (parent, own) =
                (self.world.name_of(built.parent?), self.world.name_of(built.index));
            Some(format!("ALTER INDEX {parent} ATTACH PARTITION {own}"))
        };
        built.iter().filter_map(create).chain(built.iter().filter_map(attach)).collect()
    }
}
