//! Finds objects by the names that clients use, and lists what each has. An object that is dropped
//! and created again gets a new id but keeps its address, which lets us compare the two.

use std::collections::BTreeMap;

use super::{
    Class, DataType, Id, ObjectKey, Property, PropertyValue, Rule, Table, TableKind, World, is_new,
};
use crate::{db::catalogue::ReplicaIdentity, sql::quote_if_needed};

/// The name by which clients find an object.
#[derive(Clone, PartialEq)]
pub struct Address {
    pub class: Class,
    pub schema: String,
    pub name: String,
    /// This names a column, policy or trigger of the relation `name`.
    pub member: Option<String>,
    /// A function is also told apart by the types of its arguments.
    pub arguments: Vec<DataType>,
}

/// All the properties of one object. Those of a relation's column are keyed by the column's name
/// too.
pub type Properties = BTreeMap<(Option<String>, Property), PropertyValue>;

impl World {
    /// Gives `None` for an object that clients do not name, such as an index.
    pub fn address(&self, key: ObjectKey) -> Option<Address> {
        let ObjectKey { class, id, position } = key;
        let at = |schema: &str, name: &str, member: Option<&String>| {
            Some(Address {
                class,
                schema: schema.into(),
                name: name.into(),
                member: member.cloned(),
                arguments: Vec::new(),
            })
        };
        match class {
            Class::Relation if self.is_table(id) => {
                let table = self.table(id);
                let column =
                    if position == 0 { None } else { Some(&table.columns.get(&position)?.name) };
                at(&table.schema, &table.name, column)
            }
            Class::Type => {
                let is_row = |id: Id| self.table(id).kind != TableKind::Composite;
                let own =
                    self.types.by_id.get(&id).filter(|own| !own.relation.is_some_and(is_row))?;
                at(&own.schema, &own.name, None)
            }
            Class::Routine => {
                let own = self.routines.by_id.get(&id)?;
                Some(Address {
                    arguments: own.arguments.iter().map(DataType::unmodified).collect(),
                    ..at(&own.schema, &own.name, None)?
                })
            }
            Class::Schema => at("", self.schemas.iter().find(|(_, own)| **own == id)?.0, None),
            Class::Policy | Class::Trigger => {
                let own = self.dependencies.objects.get(&key)?;
                let table = self.table(own.table?);
                at(&table.schema, &table.name, Some(&own.name))
            }
            _ => None,
        }
    }

    /// Finds the object that now has this address. If no function has the same arguments, one that
    /// the script created with other arguments counts, provided that it is the only one.
    pub fn object_at(
        &self,
        Address { class, schema, name, member, arguments }: &Address,
    ) -> Option<ObjectKey> {
        let relation = || self.relations.get(schema, name).copied().filter(|id| self.is_table(*id));
        let id = match (class, member) {
            (Class::Relation, Some(column)) => {
                return Some(ObjectKey::column(
                    relation()?,
                    *self.table(relation()?).positions.get(column)?,
                ));
            }
            (Class::Relation, None) => relation()?,
            (_, Some(part)) => *self.table(relation()?).parts.get(&(*class, part.clone()))?,
            (Class::Type, _) => *self.types.names.get(schema, name)?,
            (Class::Schema, _) => *self.schemas.get(name)?,
            _ => {
                let namesakes = self.routines.names.get(schema, name)?;
                self.meter.charge_work(namesakes.len());
                let is_same = |id: &&Id| {
                    self.routines.by_id.get(id).is_some_and(|own| {
                        own.arguments.len() == arguments.len()
                            && own
                                .arguments
                                .iter()
                                .zip(arguments)
                                .all(|(own, old)| own.is_like(old))
                    })
                };
                let mut made = namesakes.iter().filter(|id| is_new(**id));
                *namesakes
                    .iter()
                    .find(is_same)
                    .or_else(|| made.next().filter(|_| made.next().is_none()))?
            }
        };
        Some(ObjectKey::of(*class, id))
    }

    /// Collects the object's stored properties, and adds those that follow from its definition.
    pub fn all_properties(&self, key: ObjectKey) -> Properties {
        let ObjectKey { class, id, position } = key;
        let table = self.table(id);
        let is_whole = class == Class::Relation && position == 0;
        let last = if is_whole { key.at(i16::MAX) } else { key };
        let mut all_properties = Properties::new();
        for (own, properties) in self.properties.range(key..=last) {
            let column = table.columns.get(&own.position).map(|column| column.name.clone());
            let is_dropped = own.position != 0 && column.is_none();
            all_properties.extend(
                properties
                    .iter()
                    .filter(|_| !is_dropped)
                    .map(|(which, entry)| ((column.clone(), which.clone()), entry.clone())),
            );
        }
        let mut add =
            |which: Property| drop(all_properties.insert((None, which), PropertyValue::of("")));
        if let Some(routine) = self.routines.by_id.get(&id).filter(|_| class == Class::Routine) {
            let set = if routine.returns_set { "SETOF " } else { "" };
            add(Property::Part(format!(
                "the result type {set}{}",
                self.types.spelled(&routine.result.unmodified())
            )));
            for name in routine
                .names
                .iter()
                .chain(routine.outputs.iter().map(|own| &own.name))
                .filter(|name| !name.is_empty())
            {
                add(Property::Part(format!("the parameter {}", quote_if_needed(name))));
            }
        } else if class == Class::Type {
            let own = self.types.by_id.get(&id).and_then(|own| own.labels.as_ref());
            own.into_iter()
                .flatten()
                .for_each(|label| add(Property::Part(format!("the label '{label}'"))));
        } else if class == Class::Relation {
            let parts = self.parts_by_column(id, table).into_iter();
            parts
                .filter(|(columns, _)| is_whole || columns.contains(&position))
                .for_each(|(_, text)| add(Property::Part(text)));
            if is_whole {
                self.guards_of(id, table).into_iter().for_each(|text| add(Property::Guard(text)));
                table
                    .columns
                    .values()
                    .for_each(|column| add(Property::Column(column.name.clone())));
            }
        }
        self.meter.charge_work(10 * all_properties.len());
        all_properties
    }

    /// Describes the table's indexes, constraints and defaults. They are described by their
    /// columns, since a copy of one would have another name.
    fn parts_by_column(&self, id: Id, table: &Table) -> Vec<(Vec<i16>, String)> {
        let on = |what: &str, columns: &[i16]| {
            let names: Vec<String> =
                table.names_of(columns).iter().map(|name| quote_if_needed(name)).collect();
            (columns.to_vec(), format!("{what} on ({})", names.join(", ")))
        };
        let sorted = |columns: &[i16]| {
            let mut columns = columns.to_vec();
            columns.sort_by_key(|position| table.columns.get(position).map(|own| &own.name));
            columns
        };
        let indexes = self.indexes_of(id).map(|index| {
            on(if index.is_unique { "a unique index" } else { "an index" }, &sorted(&index.uses))
        });
        let constraints = self.constraints_of(id).filter_map(|own| match own.rule {
            Rule::Check { .. } => Some(on("a CHECK", &sorted(&own.columns))),
            Rule::ForeignKey(_) => Some(on("a foreign key", &own.columns)),
            Rule::PrimaryKey => Some(on("the primary key", &own.columns)),
            Rule::NotNull | Rule::Unique => None,
        });
        let of_columns = table.columns.values().flat_map(|own| {
            let clauses = [(own.has_default, "a default"), (own.is_not_null, "NOT NULL")];
            clauses.into_iter().filter(|(has, _)| *has).map(|(_, what)| on(what, &[own.position]))
        });
        self.meter.charge_work(table.columns.len());
        // If the relation was not read in full, only the names of its indexes are known.
        let parts =
            self.dependencies.of(ObjectKey::relation(id)).filter(|_| !table.has_known_columns);
        let unread = parts
            .filter_map(|(key, _)| self.dependencies.objects.get(&key))
            .filter(|own| own.kind == "index");
        let unread =
            unread.map(|own| (Vec::new(), format!("the index {}", quote_if_needed(&own.name))));
        indexes
            .chain(unread.filter(|_| !table.is_new()))
            .chain(constraints)
            .chain(of_columns)
            .collect()
    }

    /// Describes the table's triggers, policies, rules and replication settings.
    fn guards_of(&self, id: Id, table: &Table) -> Vec<String> {
        let parts = table.parts.keys().map(|(class, name)| {
            format!("the {} {}", format!("{class:?}").to_lowercase(), quote_if_needed(name))
        });
        let publications = self
            .publications_of(id)
            .into_iter()
            .map(|(name, _)| format!("its place in the publication {}", quote_if_needed(name)));
        let identity =
            (table.identity == Some(ReplicaIdentity::Full)).then(|| "REPLICA IDENTITY FULL".into());
        parts.chain(publications).chain(identity).collect()
    }
}
