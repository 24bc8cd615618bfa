//! Records which object needs which, as `pg_depend` does, and so knows what goes when one is
//! dropped.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Deserialize;

use super::{Id, World};
use crate::{
    analysis::forecast::meter::{Meter, bytes},
    sql::{qualified, quote_if_needed},
};

/// The kind of an object, which stands for the catalogue that holds it.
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
    /// This is a table's membership of a publication.
    Membership,
    /// A default has the same id and position as its column.
    Default,
    Other,
}

/// Identifies any object or column, as `pg_depend` does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
pub struct ObjectKey {
    pub class: Class,
    pub id: Id,
    /// This is a column's position, or 0 for the whole object.
    pub position: i16,
}

/// The description of anything but a table, a view, a sequence or a column.
#[derive(Clone, Deserialize)]
pub struct Object {
    pub key: ObjectKey,
    pub kind: String,
    pub name: String,
    pub table: Option<Id>,
}

#[derive(Default, Clone)]
pub struct Dependencies {
    pub objects: HashMap<ObjectKey, Object>,
    /// This maps a needed object to those that need it, and says of each whether it is automatic:
    /// dropped with the needed one even without `CASCADE`.
    dependents: BTreeMap<ObjectKey, BTreeMap<ObjectKey, bool>>,
    /// This is the same graph in the other direction.
    needed: BTreeMap<ObjectKey, Vec<ObjectKey>>,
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

impl ObjectKey {
    pub fn of(class: Class, id: Id) -> Self {
        Self { class, id, position: 0 }
    }

    pub fn relation(id: Id) -> Self {
        Self::of(Class::Relation, id)
    }

    pub fn column(table: Id, position: i16) -> Self {
        Self::relation(table).at(position)
    }

    /// Gives the key of the same object's column at that position.
    pub fn at(self, position: i16) -> Self {
        Self { position, ..self }
    }

    /// Gives the key of a column's table. Any other key stays as it is.
    pub fn whole(self) -> Self {
        self.at(0)
    }

    /// Gives the key of this column's default.
    pub fn of_default(self) -> Self {
        Self { class: Class::Default, ..self }
    }
}

impl Dependencies {
    pub fn add(&mut self, dependent: ObjectKey, needed: ObjectKey, is_automatic: bool) {
        let is_own_part = dependent == needed || dependent == needed.whole();
        if !is_own_part && !self.meter.is_exhausted() {
            self.meter.charge_memory(bytes::DEPENDENCY);
            *self.dependents.entry(needed).or_default().entry(dependent).or_default() |=
                is_automatic;
            self.needed.entry(dependent).or_default().push(needed);
        }
    }

    /// Records a dependency that makes a `DROP` fail without `CASCADE`.
    pub fn needs(&mut self, dependent: ObjectKey, needed: ObjectKey) {
        self.add(dependent, needed, false);
    }

    /// Records that `part` is dropped with `whole`, even without `CASCADE`.
    pub fn belongs_to(&mut self, part: ObjectKey, whole: ObjectKey) {
        self.add(part, whole, true);
    }

    pub fn release(&mut self, dependent: ObjectKey, needed: ObjectKey) {
        self.dependents.entry(needed).or_default().remove(&dependent);
    }

    /// Forgets those dependencies of `dependent` for which `applies` is true. It is given the
    /// needed object, and whether the dependency is automatic.
    pub fn forget(&mut self, dependent: ObjectKey, applies: impl Fn(ObjectKey, bool) -> bool) {
        let mut needed = self.needed.remove(&dependent).unwrap_or_default();
        self.meter.charge_work(needed.len());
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

    /// Forgets all that `key` needs. For a whole relation, that includes what its columns and their
    /// defaults need.
    fn forget_all(&mut self, key: ObjectKey) {
        let mut keys = vec![key];
        if let ObjectKey { class: Class::Relation, id, position: 0 } = key {
            for class in [Class::Relation, Class::Default] {
                keys.extend(
                    self.needed
                        .range(
                            ObjectKey::of(class, id).at(1)..=ObjectKey::of(class, id).at(i16::MAX),
                        )
                        .map(|(own, _)| *own),
                );
            }
        }
        keys.into_iter().for_each(|own| self.forget(own, |_, _| true));
    }

    /// Forgets what an object's definition needs, before the definition is replaced.
    pub fn forget_definition(&mut self, dependent: ObjectKey) {
        self.forget(dependent, |needed, is_automatic| {
            !is_automatic && needed.class != Class::Schema
        });
    }

    pub fn move_to(&mut self, dependent: ObjectKey, schema: Id) {
        self.forget(dependent, |needed, _| needed.class == Class::Schema);
        self.needs(dependent, ObjectKey::of(Class::Schema, schema));
    }

    /// Lists what needs `key`, and whether automatically. For a whole relation, that includes what
    /// needs any of its columns.
    pub fn of(&self, key: ObjectKey) -> impl Iterator<Item = (ObjectKey, bool)> {
        let last = if key.position == 0 { key.at(i16::MAX) } else { key };
        let each = self.dependents.range(key..=last).flat_map(|(_, dependents)| dependents);
        let each =
            each.take_while(|_| !self.meter.is_exhausted()).inspect(|_| self.meter.charge_work(2));
        each.map(|(dependent, is_automatic)| (*dependent, *is_automatic))
    }

    pub fn needed_by(&self, dependent: ObjectKey) -> impl Iterator<Item = ObjectKey> {
        self.needed.get(&dependent).into_iter().flatten().copied()
    }

    /// Lists `roots` and all that would be dropped with them, and says of each whether that takes a
    /// `CASCADE`.
    pub fn closure(&self, roots: &[ObjectKey]) -> Vec<(ObjectKey, bool)> {
        let mut automatic: HashSet<ObjectKey> = roots.iter().copied().collect();
        let (mut found, mut seen, mut done) = (roots.to_vec(), automatic.clone(), 0);
        while let Some(&key) = found.get(done) {
            for (dependent, is_automatic) in self.of(key) {
                automatic.extend(is_automatic.then_some(dependent));
                found.extend(seen.insert(dependent).then_some(dependent));
            }
            done += 1;
        }
        let goes_whole =
            |key: &ObjectKey| key.position != 0 && seen.contains(&ObjectKey::relation(key.id));
        let found = found.into_iter().filter(|key| !goes_whole(key));
        found.map(|key| (key, !automatic.contains(&key))).collect()
    }
}

impl World {
    /// Adds a part that is dropped with its table, or with any of those columns.
    pub fn add_part(&mut self, key: ObjectKey, kind: &str, name: &str, table: Id, columns: &[i16]) {
        self.meter.charge_memory(bytes::PART);
        let object = Object { key, kind: kind.into(), name: name.into(), table: Some(table) };
        self.dependencies.objects.insert(key, object);
        for position in std::iter::once(&0).chain(columns) {
            self.dependencies.belongs_to(key, ObjectKey::column(table, *position));
        }
    }

    /// Gives an object's kind and name, for a message.
    pub fn describe(&self, key: ObjectKey) -> (String, String) {
        let ObjectKey { class, id, position } = key;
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

    /// Removes one object. The caller removes whatever depends on it.
    pub fn remove(&mut self, key: ObjectKey) {
        self.dependencies.forget_all(key);
        self.properties.remove(&key);
        let object = self.dependencies.objects.remove(&key);
        let ObjectKey { class, id, position } = key;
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
            Class::Routine => drop(self.routines.remove(id)),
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
        parents.into_iter().for_each(|parent| self.remove_child(parent, id));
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
