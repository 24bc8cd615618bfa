//! The schema as a script has left it so far: the catalogue at first, and then each change.

mod addresses;
mod dependencies;
mod load;
mod overloads;
mod publications;
mod routines;
mod table;
mod traits;
mod types;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::{
    addresses::{Address, Portrait},
    dependencies::{Class, Dependencies, Key, Object},
    overloads::Overload,
    publications::{Member, Publication},
    routines::{
        Field, Routine, RoutineKind, Routines, Trigger, Volatility, Words, event, words_in,
    },
    table::{Action, Column, Constraint, Index, Reference, Rule, Table, TableKind, Timing},
    traits::{DefaultScope, Held, Privilege, Trait, grantee},
    types::{Cast, DataType, Type, Types, oid},
};
use super::meter::{Meter, bytes};
use crate::sql::{Name, qualified};

/// An oid, or a larger number for what the script creates.
pub type Id = u64;

/// Whether the script creates what has that id.
pub fn is_new(id: Id) -> bool {
    id > Id::from(u32::MAX)
}

pub const TEMPORARY: &str = "pg_temp";

#[derive(Default, Clone)]
pub struct World {
    /// The major version.
    pub version: u32,
    pub settings: Settings,
    pub first_settings: Settings,
    pub login: String,
    pub default_tablespace: String,
    pub schemas: HashMap<String, Id>,
    pub extensions: HashMap<String, Id>,
    /// Tables, views, sequences and indexes.
    pub relations: Namespace<Id>,
    pub statistics: Namespace<Id>,
    pub indexes: HashMap<Id, Index>,
    pub constraints: HashMap<Id, Constraint>,
    pub triggers: HashMap<Id, Trigger>,
    pub types: Types,
    pub routines: Routines,
    pub dependencies: Dependencies,
    pub traits: BTreeMap<Key, BTreeMap<Trait, Held>>,
    pub default_grants: HashMap<DefaultScope, BTreeSet<Privilege>>,
    pub publications: BTreeMap<String, Publication>,
    /// Those that the script names.
    pub roles: HashSet<String>,
    /// For each label that the script adds: the enum, and the statement.
    pub new_labels: HashMap<String, Vec<(Id, usize)>>,
    /// For each table, the checks that wait for the commit, by name: the last statement that left
    /// one, and whether it is likely to have changed a row.
    pub pending_checks: HashMap<Id, BTreeMap<String, (usize, bool)>>,
    /// The tables that a publication keeps from being updated.
    pub unpublishable: HashSet<Id>,
    /// What `SET CONSTRAINTS` has said of each name, or of all: whether it is deferred.
    pub deferrals: HashMap<Option<String>, bool>,
    pub meter: Meter,
    /// The first statement that may have created or dropped anything.
    pub doubted_since: Option<usize>,
    /// Those that are dropped stay, without a name that leads to them.
    tables: FxHashMap<Id, Table>,
    no_table: Table,
    created: Id,
}

#[derive(Default, Clone)]
pub struct Settings {
    pub search_path: Vec<String>,
    pub time_zone: String,
    pub access_method: String,
    pub checks_bodies: bool,
    pub fires_triggers: bool,
    /// Who owns what is created.
    pub role: String,
}

/// Things by schema and name.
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

    /// Each that `name` could mean, in the order of the search path.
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

    /// Returns what the schema holds.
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

    /// Every id that has been given so far is at most this.
    pub fn last_id(&self) -> Id {
        Id::from(u32::MAX) + self.created
    }

    /// Goes back to a savepoint. No id is given twice.
    pub fn restore(&mut self, saved: &Self) {
        *self = Self { created: self.created, ..saved.clone() };
    }

    /// Once the meter is spent, every table looks empty. So each walk over tables and their parts
    /// ends at once, wherever it is, and the review is refused when the statement returns.
    pub fn table(&self, id: Id) -> &Table {
        self.meter.work(1);
        if self.meter.is_spent() { &self.no_table } else { self.table_unmetered(id) }
    }

    /// For a review that is over, and within its limits.
    pub fn table_unmetered(&self, id: Id) -> &Table {
        self.tables.get(&id).unwrap_or(&self.no_table)
    }

    /// In no order, and with those that have been dropped.
    pub fn table_ids(&self) -> impl Iterator<Item = Id> {
        self.meter.work(self.tables.len());
        self.tables.keys().copied()
    }

    /// Whether the table has not been dropped.
    pub fn has_table(&self, id: Id) -> bool {
        let table = self.table(id);
        self.relations.get(&table.schema, &table.name) == Some(&id)
    }

    pub fn table_mut(&mut self, id: Id) -> &mut Table {
        self.meter.work(1);
        self.tables.entry(id).or_default()
    }

    pub fn is_table(&self, id: Id) -> bool {
        self.tables.get(&id).is_some_and(|table| !table.name.is_empty())
    }

    pub fn relation(&self, name: &Name) -> Option<Id> {
        self.relations.all(name, &self.settings).first().map(|id| **id)
    }

    /// As the script would now write it.
    pub fn name_of(&self, id: Id) -> String {
        match self.indexes.get(&id) {
            Some(index) => qualified(&self.table(index.table).schema, &index.name),
            None => qualified(&self.table(id).schema, &self.table(id).name),
        }
    }

    /// Where something of that name would be created.
    pub fn home_of(&self, name: &Name) -> Option<String> {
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
        self.place(Key::relation(id), &table.schema);
        self.meter.keep(bytes::TABLE);
        let (schema, kind) = (table.schema.clone(), table.kind);
        self.tables.insert(id, table);
        self.endow(Key::relation(id), &schema, if kind == TableKind::Sequence { 'S' } else { 'r' });
        id
    }

    /// Makes `key` depend on its schema.
    pub fn place(&mut self, key: Key, schema: &str) {
        if let Some(&schema) = self.schemas.get(schema) {
            self.dependencies.move_to(key, schema);
        }
    }

    /// The table, and then all that inherit from it or are its partitions.
    pub fn family(&self, id: Id) -> Vec<Id> {
        self.closure(id, |table| table.children.iter().copied().collect())
    }

    /// The table, and then its partitions.
    pub fn partitions(&self, id: Id) -> Vec<Id> {
        if self.table(id).is_partitioned() { self.family(id) } else { vec![id] }
    }

    /// The table, and then those of which it is a partition.
    pub fn lineage(&self, id: Id) -> Vec<Id> {
        self.closure(id, |table| table.partition_of().into_iter().collect())
    }

    pub fn default_partition(&self, id: Id) -> Option<Id> {
        self.table(id).default_partition
    }

    /// The foreign keys that bind the table's rows, with those of its partitioned parents.
    pub fn keys_from(&self, id: Id) -> Vec<(Constraint, Reference)> {
        self.keys(self.lineage(id).iter().flat_map(|id| &self.table(*id).foreign_keys))
    }

    pub fn keys_to(&self, id: Id) -> Vec<(Constraint, Reference)> {
        self.keys(self.lineage(id).iter().flat_map(|id| &self.table(*id).referenced_by))
    }

    pub fn constraints_of(&self, id: Id) -> impl Iterator<Item = &Constraint> {
        self.meter.work(self.table(id).constraints.len());
        self.table(id).constraints.values().filter_map(|id| self.constraints.get(id))
    }

    pub fn indexes_of(&self, id: Id) -> impl Iterator<Item = &Index> {
        self.meter.work(self.table(id).indexes.len());
        self.table(id).indexes.iter().filter_map(|id| self.indexes.get(id))
    }

    /// The table, and the partitioned tables above it if it has no copies of their parts.
    pub fn with_implying(&self, id: Id) -> Vec<Id> {
        if self.table(id).is_implied { self.lineage(id) } else { vec![id] }
    }

    fn keys<'a>(&self, ids: impl Iterator<Item = &'a Id>) -> Vec<(Constraint, Reference)> {
        let keys = ids.filter_map(|id| self.constraints.get(id)).inspect(|_| self.meter.work(5));
        keys.filter_map(|key| Some((key.clone(), key.reference()?.clone()))).collect()
    }

    fn closure(&self, id: Id, next: impl Fn(&Table) -> Vec<Id>) -> Vec<Id> {
        let (mut found, mut seen, mut done) = (vec![id], FxHashSet::from_iter([id]), 0);
        while let Some(&id) = found.get(done) {
            found.extend(next(self.table(id)).into_iter().filter(|id| seen.insert(*id)));
            done += 1;
        }
        found
    }
}
