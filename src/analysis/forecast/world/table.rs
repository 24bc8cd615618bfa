//! Describes a relation and its parts, as far as they decide what a statement does.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    rc::Rc,
};

use serde::Deserialize;

use super::{Class, DataType, Id, ObjectKey, World};
use crate::{
    analysis::forecast::{
        conditions::{Bound, Test},
        facts::IndexShape,
        meter::bytes,
    },
    db::catalogue::{Generation, ReplicaIdentity},
};

/// A table, view, sequence or composite type.
#[derive(Default, Clone)]
pub struct Table {
    pub schema: String,
    pub name: String,
    pub kind: TableKind,
    /// This is the qualified name before the script, or `None` if the script creates the table.
    pub original_name: Option<String>,
    pub owner: String,
    /// This is the planner's estimate, or `None` if the rows were never counted.
    pub rows: Option<u64>,
    pub pages: i64,
    pub bytes: u64,
    /// This is true only if the table is sure to be empty, as after the script creates or truncates
    /// it.
    pub is_empty: bool,
    /// The table's file is empty now, though it may not be by the time that the script is run.
    pub has_no_pages: bool,
    /// This is false if the table was not read in full, or is made by a query whose columns we
    /// cannot work out.
    pub has_known_columns: bool,
    /// This is true if `columns` has every column's name and type, though nothing else of them was
    /// read.
    pub has_only_column_list: bool,
    /// This marks one of many partitions that the rest of the script does not name. To save memory,
    /// it gets no copies of the columns, checks and indexes that the script adds to its parent, and
    /// is assumed to have them.
    pub shares_parent_definition: bool,
    pub is_unlogged: bool,
    /// `None` means the default replica identity, which is the primary key.
    pub identity: Option<ReplicaIdentity>,
    pub identity_index: Option<Id>,
    /// This says whether one of the table's own indexes is its replica identity, for when the
    /// indexes were not read.
    pub has_identity_index: bool,
    /// This is true if a subscription writes to the table.
    pub is_subscribed: bool,
    /// This is true once the script has written every row anew.
    pub is_rewritten: bool,
    /// An ascending sequence can give no higher number than this.
    pub last_value: Option<i64>,
    pub access_method: Option<String>,
    pub tablespace: Option<String>,
    pub parents: Vec<Id>,
    pub children: BTreeSet<Id>,
    pub default_partition: Option<Id>,
    pub bound: Option<Bound>,
    /// These are the positions of the key's columns, with 0 for an expression.
    pub partition_key: Vec<i16>,
    /// A view's query names these relations.
    pub reads: Vec<Id>,
    /// A view's query calls these volatile functions.
    pub volatile_calls: Vec<String>,

    pub columns: BTreeMap<i16, Column>,
    pub positions: HashMap<String, i16>,
    pub last_position: i16,
    pub constraints: BTreeMap<String, Id>,
    pub foreign_keys: BTreeSet<Id>,
    pub referenced_by: BTreeSet<Id>,
    pub indexes: BTreeSet<Id>,
    /// These are the table's triggers, policies and rules, by name.
    pub parts: BTreeMap<(Class, String), Id>,
    /// This statement ran code that we cannot follow, and may have changed the table.
    pub doubted_since: Option<usize>,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Deserialize)]
pub enum TableKind {
    #[default]
    #[serde(rename = "r")]
    Table,
    #[serde(rename = "p")]
    Partitioned,
    #[serde(rename = "f")]
    Foreign,
    #[serde(rename = "v")]
    View,
    #[serde(rename = "m")]
    Materialized,
    #[serde(rename = "S")]
    Sequence,
    #[serde(rename = "c")]
    Composite,
}

#[derive(Default, Clone)]
pub struct Column {
    pub name: String,
    pub position: i16,
    pub data_type: DataType,
    pub collation: Option<String>,
    pub is_not_null: bool,
    pub has_default: bool,
    /// The default's text is kept only if it may call a function.
    pub default_with_calls: Option<Rc<str>>,
    pub generation: Option<Generation>,
    pub is_identity: bool,
    pub is_inherited: bool,
    pub is_local: bool,
    /// This is true if the script added the column.
    pub is_new: bool,
    /// This is true if the script added the column without a value, and has not written to it
    /// since.
    pub is_all_null: bool,
}

#[derive(Clone)]
pub struct Constraint {
    pub id: Id,
    pub name: String,
    pub table: Id,
    pub columns: Vec<i16>,
    pub is_valid: bool,
    pub rule: Rule,
}

/// What a constraint enforces.
#[derive(Clone)]
pub enum Rule {
    Check {
        /// This is `None` if a lock hides the definition.
        tests: Option<Vec<(i16, Test)>>,
        is_inheritable: bool,
    },
    /// `NOT NULL` is a constraint of its own from PostgreSQL 18 on.
    NotNull,
    PrimaryKey,
    /// An exclusion constraint counts as unique too, since both rest on an index.
    Unique,
    ForeignKey(Reference),
}

/// What a foreign key refers to, and how it behaves.
#[derive(Clone, Deserialize)]
pub struct Reference {
    pub table: Id,
    pub columns: Vec<i16>,
    pub on_delete: ReferentialAction,
    pub on_update: ReferentialAction,
    pub timing: Timing,
    /// This is true if, before the script, an index started with one of the referencing columns.
    pub is_indexed: bool,
}

/// What a foreign key does when a referenced row changes.
#[derive(Clone, Copy, PartialEq, Deserialize)]
pub enum ReferentialAction {
    #[serde(rename = "a")]
    NoAction,
    /// Unlike `NO ACTION`, this check is never deferred.
    #[serde(rename = "r")]
    Restrict,
    #[serde(rename = "c")]
    Cascade,
    #[serde(rename = "n", alias = "d")]
    SetNullOrDefault,
}

/// When a key or a trigger makes its check.
#[derive(Default, Clone, Copy, Deserialize)]
pub struct Timing {
    pub is_deferrable: bool,
    /// This holds until `SET CONSTRAINTS` says otherwise.
    pub is_deferred: bool,
}

#[derive(Default, Clone)]
pub struct Index {
    pub id: Id,
    pub name: String,
    pub table: Id,
    pub shape: IndexShape,
    /// These are all the columns that the index needs, including those in its expressions and its
    /// `WHERE`.
    pub uses: Vec<i16>,
    /// This is the definition after `USING`, as Postgres prints it. An index that the script
    /// creates has none.
    pub printed: Option<String>,
    pub is_unique: bool,
    pub is_valid: bool,
    pub is_attached: bool,
    pub constraint: Option<Id>,
}

impl Table {
    pub fn is_partitioned(&self) -> bool {
        self.kind == TableKind::Partitioned
    }

    pub fn has_storage(&self) -> bool {
        matches!(self.kind, TableKind::Table | TableKind::Materialized)
    }

    pub fn has_any(&self, class: Class) -> bool {
        self.parts.range((class, String::new())..).next().is_some_and(|((own, _), _)| *own == class)
    }

    pub fn lists_columns(&self) -> bool {
        self.has_known_columns || self.has_only_column_list
    }

    pub fn is_new(&self) -> bool {
        self.original_name.is_none()
    }

    pub fn partition_of(&self) -> Option<Id> {
        self.bound.as_ref().and(self.parents.first().copied())
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.get(self.positions.get(name)?)
    }

    pub fn column_mut(&mut self, name: &str) -> Option<&mut Column> {
        self.columns.get_mut(self.positions.get(name)?)
    }

    /// Gives the position of each of `names` that is a column, without repeats.
    pub fn positions_of(&self, names: &[String]) -> Vec<i16> {
        let mut seen = BTreeSet::new();
        let positions = names.iter().filter_map(|name| self.positions.get(name).copied());
        positions.filter(|position| seen.insert(*position)).collect()
    }

    pub fn names_of(&self, positions: &[i16]) -> Vec<String> {
        let columns = positions.iter().filter_map(|position| self.columns.get(position));
        columns.map(|column| column.name.clone()).collect()
    }

    pub fn put_column(&mut self, column: Column) {
        self.last_position = self.last_position.max(column.position);
        self.positions.insert(column.name.clone(), column.position);
        self.columns.insert(column.position, column);
    }
}

impl TableKind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Table | Self::Partitioned => "table",
            Self::Foreign => "foreign table",
            Self::View => "view",
            Self::Materialized => "materialized view",
            Self::Sequence => "sequence",
            Self::Composite => "type",
        }
    }
}

impl Constraint {
    pub fn reference(&self) -> Option<&Reference> {
        match &self.rule {
            Rule::ForeignKey(reference) => Some(reference),
            _ => None,
        }
    }

    /// Says whether the table's children get a constraint of the same name.
    pub fn is_inheritable(&self) -> bool {
        matches!(self.rule, Rule::Check { is_inheritable: true, .. } | Rule::NotNull)
    }
}

impl Index {
    pub fn is_plain(&self) -> bool {
        !self.shape.has_expressions && !self.shape.is_partial
    }
}

/// These methods add and link parts, and keep every list that leads to a part in step.
impl World {
    pub fn put_constraint(&mut self, constraint: Constraint) {
        let id = constraint.id;
        self.table_mut(constraint.table).constraints.insert(constraint.name.clone(), id);
        if let Some(reference) = constraint.reference() {
            self.table_mut(constraint.table).foreign_keys.insert(id);
            self.table_mut(reference.table).referenced_by.insert(id);
        }
        self.constraints.insert(id, constraint);
    }

    pub fn put_index(&mut self, index: Index) {
        let table = self.table_mut(index.table);
        table.indexes.insert(index.id);
        let schema = table.schema.clone();
        self.relations.insert(&schema, &index.name, index.id);
        self.indexes.insert(index.id, index);
    }

    pub fn append_column(&mut self, table: Id, column: Column) -> ObjectKey {
        self.meter.charge_memory(bytes::COLUMN);
        let position = self.table(table).last_position.saturating_add(1);
        let key = ObjectKey::column(table, position);
        self.dependencies.needs(key, ObjectKey::of(Class::Type, column.data_type.id));
        self.table_mut(table).put_column(Column { position, ..column });
        key
    }

    pub fn add_child(&mut self, parent: Id, child: Id, bound: Option<Bound>) {
        if bound == Some(Bound::Default) {
            self.table_mut(parent).default_partition = Some(child);
        }
        self.table_mut(parent).children.insert(child);
        self.table_mut(child).parents.push(parent);
        self.table_mut(child).bound = bound;
    }

    pub fn remove_child(&mut self, parent: Id, child: Id) {
        self.table_mut(parent).default_partition.take_if(|default| *default == child);
        self.table_mut(parent).children.remove(&child);
        self.table_mut(child).parents.retain(|other| *other != parent);
        self.table_mut(child).bound = None;
        self.dependencies.release(ObjectKey::relation(child), ObjectKey::relation(parent));
    }

    /// Lists what the table's valid constraints guarantee about a column.
    pub fn tests_of(&self, table: Id, column: &str) -> Vec<Test> {
        self.with_defining_parents(table)
            .into_iter()
            .flat_map(|id| self.own_tests_of(id, column))
            .collect()
    }

    fn own_tests_of(&self, table: Id, column: &str) -> Vec<Test> {
        let Some(column) = self.table(table).column(column) else { return Vec::new() };
        let checks = self.constraints_of(table).filter_map(|check| match &check.rule {
            Rule::Check { tests, .. } if check.is_valid => tests.as_ref(),
            _ => None,
        });
        let own = checks.flatten().filter(|(position, _)| *position == column.position);
        own.map(|(_, test)| test.clone())
            .chain(column.is_not_null.then_some(Test::NotNull))
            .collect()
    }
}
