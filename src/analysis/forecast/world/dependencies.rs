//! What needs what, as in `pg_depend`, and so what goes when something is dropped.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Deserialize;

use super::{Id, World};
use crate::{
    analysis::forecast::meter::{Meter, bytes},
    sql::{qualified, quote_if_needed},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(from = "String")]
pub enum Class {
    Relation,
    Type,
    Routine,
    Schema,
    Extension,
    Constraint,
    Trigger,
    Policy,
    Rule,
    Statistics,
    /// A table's place in a publication.
    Membership,
    /// Its key is its column's.
    Default,
    Other,
}

/// The last is a column's position, or 0 for the whole object.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
pub struct Key(pub Class, pub Id, pub i16);

/// Anything but a table, a view, a sequence or a column.
#[derive(Clone, Deserialize)]
pub struct Object {
    pub key: Key,
    pub kind: String,
    pub name: String,
    pub table: Option<Id>,
}

#[derive(Default, Clone)]
pub struct Dependencies {
    pub objects: HashMap<Key, Object>,
    /// For what is needed: what needs it, and whether that goes with it without `CASCADE`.
    dependents: BTreeMap<Key, BTreeMap<Key, bool>>,
    needed: BTreeMap<Key, Vec<Key>>,
    pub meter: Meter,
}

impl From<String> for Class {
    fn from(catalogue: String) -> Self {
        match catalogue.as_str() {
            "pg_class" => Self::Relation,
            "pg_type" => Self::Type,
            "pg_proc" => Self::Routine,
            "pg_namespace" => Self::Schema,
            "pg_extension" => Self::Extension,
            "pg_constraint" => Self::Constraint,
            "pg_trigger" => Self::Trigger,
            "pg_policy" => Self::Policy,
            "pg_rewrite" => Self::Rule,
            "pg_statistic_ext" => Self::Statistics,
            "pg_publication_rel" => Self::Membership,
            "pg_attrdef" => Self::Default,
            _ => Self::Other,
        }
    }
}

impl Key {
    pub fn of(class: Class, id: Id) -> Self {
        Self(class, id, 0)
    }

    pub fn relation(id: Id) -> Self {
        Self::of(Class::Relation, id)
    }

    pub fn column(table: Id, position: i16) -> Self {
        Self(Class::Relation, table, position)
    }
}

impl Dependencies {
    pub fn add(&mut self, dependent: Key, needed: Key, is_automatic: bool) {
        let is_own_part = dependent == needed || dependent == Key::of(needed.0, needed.1);
        if !is_own_part && !self.meter.is_spent() {
            self.meter.keep(bytes::DEPENDENCY);
            *self.dependents.entry(needed).or_default().entry(dependent).or_default() |=
                is_automatic;
            self.needed.entry(dependent).or_default().push(needed);
        }
    }

    pub fn needs(&mut self, dependent: Key, needed: Key) {
        self.add(dependent, needed, false);
    }

    pub fn belongs(&mut self, part: Key, whole: Key) {
        self.add(part, whole, true);
    }

    pub fn release(&mut self, dependent: Key, needed: Key) {
        self.dependents.entry(needed).or_default().remove(&dependent);
    }

    /// Forgets what `dependent` needs, where `applies` to that and to whether it is automatic.
    pub fn forget(&mut self, dependent: Key, applies: impl Fn(Key, bool) -> bool) {
        let mut needed = self.needed.remove(&dependent).unwrap_or_default();
        self.meter.work(needed.len());
        needed.retain(|&needed| {
            let others = self.dependents.entry(needed).or_default();
            let stays =
                others.get(&dependent).is_some_and(|&automatic| !applies(needed, automatic));
            if !stays {
                others.remove(&dependent);
            }
            stays
        });
        if !needed.is_empty() {
            self.needed.insert(dependent, needed);
        }
    }

    /// Forgets all that `key` needs and, for a whole relation, that its columns and their defaults do.
    fn forget_all(&mut self, key: Key) {
        let mut keys = vec![key];
        if let Key(Class::Relation, id, 0) = key {
            for class in [Class::Relation, Class::Default] {
                keys.extend(
                    self.needed
                        .range(Key(class, id, 1)..=Key(class, id, i16::MAX))
                        .map(|(own, _)| *own),
                );
            }
        }
        keys.into_iter().for_each(|own| self.forget(own, |_, _| true));
    }

    /// For a definition that is about to be replaced.
    pub fn forget_definition(&mut self, dependent: Key) {
        self.forget(dependent, |needed, is_automatic| !is_automatic && needed.0 != Class::Schema);
    }

    pub fn move_to(&mut self, dependent: Key, schema: Id) {
        self.forget(dependent, |needed, _| needed.0 == Class::Schema);
        self.needs(dependent, Key::of(Class::Schema, schema));
    }

    /// What needs `key` or, for a whole relation, any of its columns.
    pub fn of(&self, key: Key) -> impl Iterator<Item = (Key, bool)> {
        let last = if key.2 == 0 { Key(key.0, key.1, i16::MAX) } else { key };
        let each = self.dependents.range(key..=last).flat_map(|(_, dependents)| dependents);
        let each = each.take_while(|_| !self.meter.is_spent()).inspect(|_| self.meter.work(2));
        each.map(|(dependent, is_automatic)| (*dependent, *is_automatic))
    }

    pub fn needed_by(&self, dependent: Key) -> impl Iterator<Item = Key> {
        self.needed.get(&dependent).into_iter().flatten().copied()
    }

    /// `roots` and all that goes with them, each with whether it takes a `CASCADE`.
    pub fn closure(&self, roots: &[Key]) -> Vec<(Key, bool)> {
        let mut automatic: HashSet<Key> = roots.iter().copied().collect();
        let (mut found, mut seen, mut done) = (roots.to_vec(), automatic.clone(), 0);
        while let Some(&key) = found.get(done) {
            for (dependent, is_automatic) in self.of(key) {
                automatic.extend(is_automatic.then_some(dependent));
                found.extend(seen.insert(dependent).then_some(dependent));
            }
            done += 1;
        }
        let goes_whole = |key: &Key| key.2 != 0 && seen.contains(&Key::relation(key.1));
        let found = found.into_iter().filter(|key| !goes_whole(key));
        found.map(|key| (key, !automatic.contains(&key))).collect()
    }
}

impl World {
    /// Adds a part that goes with its table, or with any of those columns.
    pub fn add_part(&mut self, key: Key, kind: &str, name: &str, table: Id, columns: &[i16]) {
        self.meter.keep(bytes::PART);
        let object = Object { key, kind: kind.into(), name: name.into(), table: Some(table) };
        self.dependencies.objects.insert(key, object);
        for position in std::iter::once(&0).chain(columns) {
            self.dependencies.belongs(key, Key::column(table, *position));
        }
    }

    /// Its kind and its name, for people.
    pub fn describe(&self, key: Key) -> (String, String) {
        let Key(class, id, position) = key;
        if position != 0 {
            let kind = if class == Class::Default { "default of column" } else { "column" };
            let name =
                self.table(id).columns.get(&position).map(|column| quote_if_needed(&column.name));
            let name =
                name.map_or_else(|| format!(" (number {position})"), |name| format!(".{name}"));
            return (kind.into(), self.name_of(id) + &name);
        }
        match self.dependencies.objects.get(&key) {
            _ if class == Class::Relation && self.is_table(id) => {
                (self.table(id).kind.noun().into(), self.name_of(id))
            }
            Some(Object { kind, name, table: Some(table), .. }) => {
                (kind.clone(), format!("{} on {}", quote_if_needed(name), self.name_of(*table)))
            }
            Some(object) if class != Class::Schema => (object.kind.clone(), object.name.clone()),
            _ => match self.address(key) {
                Some(own) if class == Class::Schema => {
                    ("schema".into(), quote_if_needed(&own.name))
                }
                Some(own) if class == Class::Type => {
                    ("type".into(), qualified(&own.schema, &own.name))
                }
                _ => match self.routines.by_id.get(&id).filter(|_| class == Class::Routine) {
                    Some(routine) => ("function".into(), routine.signature.clone()),
                    None => ("object".into(), format!("number {id}")),
                },
            },
        }
    }

    /// Takes away one object, without what depends on it.
    pub fn remove(&mut self, key: Key) {
        self.dependencies.forget_all(key);
        self.traits.remove(&key);
        let object = self.dependencies.objects.remove(&key);
        let Key(class, id, position) = key;
        match class {
            Class::Relation if position != 0 => {
                let table = self.table_mut(id);
                let column = table.columns.remove(&position);
                column.map(|column| table.positions.remove(&column.name));
            }
            Class::Relation => self.remove_relation(id),
            Class::Default => {
                let column = self.table_mut(id).columns.get_mut(&position);
                column.into_iter().for_each(|column| column.has_default = false);
            }
            Class::Constraint => self.remove_constraint(id),
            Class::Type => self.types.remove(id),
            Class::Routine => self.routines.remove(id),
            Class::Schema => self.schemas.retain(|_, schema| *schema != id),
            Class::Extension => self.extensions.retain(|_, extension| *extension != id),
            Class::Membership => self.publications.values_mut().for_each(|publication| {
                publication.tables.retain(|_, member| member.id != id);
            }),
            Class::Trigger | Class::Policy | Class::Rule | Class::Statistics | Class::Other => {
                self.triggers.remove(&id);
                if let Some(Object { name, table: Some(table), .. }) = object {
                    self.table_mut(table).parts.remove(&(class, name));
                }
            }
        }
    }

    fn remove_relation(&mut self, id: Id) {
        if let Some(index) = self.indexes.remove(&id) {
            self.table_mut(index.table).indexes.remove(&id);
            let schema = self.table(index.table).schema.clone();
            self.relations.remove(&schema, &index.name);
            return;
        }
        let table = self.table(id);
        let (schema, name, parents) =
            (table.schema.clone(), table.name.clone(), table.parents.clone());
        self.relations.remove(&schema, &name);
        parents.into_iter().for_each(|parent| self.disown(parent, id));
    }

    fn remove_constraint(&mut self, id: Id) {
        let Some(constraint) = self.constraints.remove(&id) else { return };
        if let Some(reference) = constraint.reference() {
            self.table_mut(reference.table).referenced_by.remove(&id);
        }
        let table = self.table_mut(constraint.table);
        table.constraints.remove(&constraint.name);
        table.foreign_keys.remove(&id);
        if let (super::Rule::NotNull, [position]) =
            (&constraint.rule, constraint.columns.as_slice())
        {
            table.columns.entry(*position).and_modify(|column| column.is_not_null = false);
        }
    }
}
