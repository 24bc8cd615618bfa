//! The model of the database. A `World` starts as a copy of the catalogue, and each statement
//! changes it as Postgres would, so that the next statement sees the result. It holds only what the
//! script can reach, and only what decides a statement's effect. It knows no rule for any
//! statement; those are in `predict`.
//!
//! Objects have an `Id` and refer to each other by it, so a rename changes one place. `load` builds
//! the model, `dependencies` knows what is dropped with what, and `addresses` finds an object by
//! its name. Each other file holds one kind of object.

mod addresses;
mod dependencies;
mod load;
mod overloads;
mod properties;
mod publications;
mod routines;
mod table;
mod types;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::{
    addresses::{Address, Properties},
    dependencies::{Class, Dependencies, Object, ObjectKey},
    overloads::Overload,
    properties::{DefaultScope, Privilege, Property, PropertyValue, grantee},
    publications::{Publication, PublishedTable},
    routines::{
        Field, Routine, RoutineKind, Routines, Trigger, Volatility, Words, event, words_in,
    },
    table::{
        Column, Constraint, Index, Reference, ReferentialAction, Rule, Table, TableKind, Timing,
    },
    types::{Cast, DataType, Type, Types, oid},
};
use super::meter::{Meter, bytes};
use crate::sql::{Name, qualified};

/// An object's oid, or a number above every oid if the script creates the object.
pub type Id = u64;

/// Says whether the script creates the object that has this id.
pub fn is_new(id: Id) -> bool {
    id > Id::from(u32::MAX)
}

pub const TEMPORARY: &str = "pg_temp";

#[derive(Default, Clone)]
pub struct World {
    /// This is the server's major version.
    pub version: u32,
    pub settings: Settings,
    /// These are the settings before the script, which other sessions go on using.
    pub initial_settings: Settings,
    pub login: String,
    pub default_tablespace: String,
    pub schemas: HashMap<String, Id>,
    pub extensions: HashMap<String, Id>,
    /// Tables, views, sequences and indexes share one set of names.
    pub relations: Namespace<Id>,
    pub statistics: Namespace<Id>,
    pub indexes: HashMap<Id, Index>,
    pub constraints: HashMap<Id, Constraint>,
    pub triggers: HashMap<Id, Trigger>,
    pub types: Types,
    pub routines: Routines,
    pub dependencies: Dependencies,
    pub properties: BTreeMap<ObjectKey, BTreeMap<Property, PropertyValue>>,
    pub default_grants: HashMap<DefaultScope, BTreeSet<Privilege>>,
    pub publications: BTreeMap<String, Publication>,
    /// Only the roles that the script names are known.
    pub roles: HashSet<String>,
    /// This maps each label that the script adds to its enum and to the statement that adds it.
    pub new_labels: HashMap<String, Vec<(Id, usize)>>,
    /// These deferred checks wait for the commit, by table and by name. Each has the last statement
    /// that queued it, and whether that is likely to have changed a row.
    pub pending_checks: HashMap<Id, BTreeMap<String, (usize, bool)>>,
    /// Postgres refuses to update these tables, since they are published without a replica identity
    /// that fits.
    pub unpublishable: HashSet<Id>,
    /// This holds whether `SET CONSTRAINTS` has deferred each name. The key `None` stands for
    /// `ALL`.
    pub deferrals: HashMap<Option<String>, bool>,
    pub meter: Meter,
    /// This is the first statement that ran code which we cannot follow. After it, the model may be
    /// wrong about what exists, so a failure is reported as unknown.
    pub doubted_since: Option<usize>,
    /// A dropped table stays here, but no name leads to it any more.
    tables: FxHashMap<Id, Table>,
    /// This empty table stands in for any id that is not a table's.
    no_table: Table,
    /// This counts the ids that the script has used.
    created: Id,
}

/// The session's settings on which a statement's effect depends.
#[derive(Default, Clone)]
pub struct Settings {
    pub search_path: Vec<String>,
    pub time_zone: String,
    pub access_method: String,
    pub checks_bodies: bool,
    pub fires_triggers: bool,
    /// This role owns whatever is created.
    pub role: String,
}

/// A map from a schema and a name to a value.
#[derive(Clone)]
pub struct Namespace<T>(HashMap<String, HashMap<String, T>>);

impl<T> Default for Namespace<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T> Namespace<T> {
    pub fn get(&self, schema: &str, name: &str) -> Option<&T> {
        self.0.get(schema)?.get(name)
    }

    /// Lists everything that `name` could mean, in the order of the search path.
    pub fn all<'a>(&'a self, name: &Name, settings: &Settings) -> Vec<&'a T> {
        if let Some(schema) = &name.schema {
            return self.get(schema, &name.name).into_iter().collect();
        }
        let path = &settings.search_path;
        let is_implicit = |schema: &&str| !path.iter().any(|listed| listed == schema);
        let schemas = [TEMPORARY, "pg_catalog"].into_iter().filter(is_implicit);
        let schemas = schemas.chain(path.iter().map(String::as_str));
        schemas.filter_map(|schema| self.get(schema, &name.name)).collect()
    }

    pub fn values_in(&self, schema: &str) -> impl Iterator<Item = &T> {
        self.0.get(schema).into_iter().flat_map(HashMap::values)
    }

    pub fn in_schema(&mut self, schema: &str) -> &mut HashMap<String, T> {
        self.0.entry(schema.to_owned()).or_default()
    }

    pub fn insert(&mut self, schema: &str, name: &str, value: T) {
        self.in_schema(schema).insert(name.to_owned(), value);
    }

    pub fn remove(&mut self, schema: &str, name: &str) -> Option<T> {
        self.0.get_mut(schema)?.remove(name)
    }

    /// Moves a schema's entries to a new name, and gives them.
    pub fn rename_schema(&mut self, from: &str, to: &str) -> impl Iterator<Item = &T> {
        let moved = self.0.remove(from).unwrap_or_default();
        self.0.entry(to.to_owned()).insert_entry(moved).into_mut().values()
    }
}

impl World {
    pub fn new_id(&mut self) -> Id {
        self.created += 1;
        self.last_id()
    }

    /// Gives the highest id that has been handed out so far.
    pub fn last_id(&self) -> Id {
        Id::from(u32::MAX) + self.created
    }

    /// Goes back to a savepoint. The count of ids does not go back, so no id is used twice.
    pub fn restore(&mut self, saved: &Self) {
        *self = Self { created: self.created, ..saved.clone() };
    }

    /// Looks up a table. Once the meter is exhausted, every table looks empty. That ends each walk
    /// over tables and their parts at once, and the forecast is then refused when the statement
    /// returns.
    pub fn table(&self, id: Id) -> &Table {
        self.meter.charge_work(1);
        if self.meter.is_exhausted() { &self.no_table } else { self.table_unmetered(id) }
    }

    /// Looks up a table without charging for it, once the forecast has ended within its limits.
    pub fn table_unmetered(&self, id: Id) -> &Table {
        self.tables.get(&id).unwrap_or(&self.no_table)
    }

    /// Lists the tables in no order. Dropped ones are included.
    pub fn table_ids(&self) -> impl Iterator<Item = Id> {
        self.meter.charge_work(self.tables.len());
        self.tables.keys().copied()
    }

    /// Says whether the table still exists at this point of the script.
    pub fn has_table(&self, id: Id) -> bool {
        let table = self.table(id);
        self.relations.get(&table.schema, &table.name) == Some(&id)
    }

    pub fn table_mut(&mut self, id: Id) -> &mut Table {
        self.meter.charge_work(1);
        self.tables.entry(id).or_default()
    }

    /// Says whether the id belongs to a relation other than an index, even a dropped one.
    pub fn is_table(&self, id: Id) -> bool {
        self.tables.get(&id).is_some_and(|table| !table.name.is_empty())
    }

    pub fn relation(&self, name: &Name) -> Option<Id> {
        self.relations.all(name, &self.settings).first().map(|id| **id)
    }

    /// Gives a relation's qualified name at this point of the script.
    pub fn name_of(&self, id: Id) -> String {
        match self.indexes.get(&id) {
            Some(index) => qualified(&self.table(index.table).schema, &index.name),
            None => qualified(&self.table(id).schema, &self.table(id).name),
        }
    }

    /// Finds the schema in which an object of that name would be created.
    pub fn schema_to_create_in(&self, name: &Name) -> Option<String> {
        let exists = |schema: &&String| *schema == TEMPORARY || self.schemas.contains_key(*schema);
        match &name.schema {
            Some(schema) => Some(schema).filter(exists).cloned(),
            None => self
                .settings
                .search_path
                .iter()
                .filter(exists)
                .find(|s| *s != "pg_catalog")
                .cloned(),
        }
    }

    pub fn add_table(&mut self, table: Table) -> Id {
        let id = self.new_id();
        self.relations.insert(&table.schema, &table.name, id);
        self.put_in_schema(ObjectKey::relation(id), &table.schema);
        self.meter.charge_memory(bytes::TABLE);
        let (schema, kind) = (table.schema.clone(), table.kind);
        self.tables.insert(id, table);
        self.add_initial_properties(
            ObjectKey::relation(id),
            &schema,
            if kind == TableKind::Sequence { 'S' } else { 'r' },
        );
        id
    }

    /// Records that the object is in that schema, and so is dropped with it.
    pub fn put_in_schema(&mut self, key: ObjectKey, schema: &str) {
        if let Some(&schema) = self.schemas.get(schema) {
            self.dependencies.move_to(key, schema);
        }
    }

    /// Lists the table, and then every table that inherits from it or is a partition of it.
    pub fn with_descendants(&self, id: Id) -> Vec<Id> {
        reachable(vec![id], |id| self.table(id).children.iter().copied())
    }

    /// Lists the table, and then its partitions at every level.
    pub fn with_partitions(&self, id: Id) -> Vec<Id> {
        if self.table(id).is_partitioned() { self.with_descendants(id) } else { vec![id] }
    }

    /// Lists the table, and then each table of which it is a partition, from the nearest up.
    pub fn with_ancestors(&self, id: Id) -> Vec<Id> {
        reachable(vec![id], |id| self.table(id).partition_of())
    }

    pub fn default_partition(&self, id: Id) -> Option<Id> {
        self.table(id).default_partition
    }

    /// Lists the foreign keys that bind the table's rows, including those of its partitioned
    /// parents.
    pub fn foreign_keys_from(&self, id: Id) -> Vec<(Constraint, Reference)> {
        self.keys(self.with_ancestors(id).iter().flat_map(|id| &self.table(*id).foreign_keys))
    }

    /// Lists the foreign keys that refer to the table or to its partitioned parents.
    pub fn foreign_keys_to(&self, id: Id) -> Vec<(Constraint, Reference)> {
        self.keys(self.with_ancestors(id).iter().flat_map(|id| &self.table(*id).referenced_by))
    }

    pub fn constraints_of(&self, id: Id) -> impl Iterator<Item = &Constraint> {
        self.meter.charge_work(self.table(id).constraints.len());
        self.table(id).constraints.values().filter_map(|id| self.constraints.get(id))
    }

    pub fn indexes_of(&self, id: Id) -> impl Iterator<Item = &Index> {
        self.meter.charge_work(self.table(id).indexes.len());
        self.table(id).indexes.iter().filter_map(|id| self.indexes.get(id))
    }

    /// Lists the tables that hold this table's definition: itself and, if it shares its parents'
    /// definition, those too.
    pub fn with_defining_parents(&self, id: Id) -> Vec<Id> {
        if self.table(id).shares_parent_definition { self.with_ancestors(id) } else { vec![id] }
    }

    fn keys<'a>(&self, ids: impl Iterator<Item = &'a Id>) -> Vec<(Constraint, Reference)> {
        let keys =
            ids.filter_map(|id| self.constraints.get(id)).inspect(|_| self.meter.charge_work(5));
        keys.filter_map(|key| Some((key.clone(), key.reference()?.clone()))).collect()
    }
}

/// Lists `roots`, and then each table that `next` leads to from them, the nearest first and each once.
pub fn reachable<Next: IntoIterator<Item = Id>>(
    roots: Vec<Id>,
    next: impl Fn(Id) -> Next,
) -> Vec<Id> {
    let mut seen: FxHashSet<Id> = roots.iter().copied().collect();
    let (mut found, mut done) = (roots, 0);
    while let Some(&id) = found.get(done) {
        found.extend(next(id).into_iter().filter(|id| seen.insert(*id)));
        done += 1;
    }
    found
}
