//! A relation and its parts, as far as they decide what a statement does.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    rc::Rc,
};

use serde::Deserialize;

use super::{Class, DataType, Id, Key, World};
use crate::{
    analysis::forecast::{
        conditions::{Bound, Test},
        facts::IndexShape,
        meter::bytes,
    },
    db::catalogue::{Generation, ReplicaIdentity},
};

#[derive(Default, Clone)]
pub struct Table {
    pub schema: String,
    pub name: String,
    pub kind: TableKind,
    /// Its name before the script. `None` for what the script creates.
    pub first_name: Option<String>,
    pub owner: String,
    /// An estimate.
    pub rows: Option<u64>,
    pub pages: i64,
    pub bytes: u64,
    /// Known to be, since the script made it so.
    pub is_empty: bool,
    /// Whether its file is empty now. It may not be when the script is run.
    pub has_no_pages: bool,
    /// False for one that is made by a query, or that was not read whole.
    pub has_known_columns: bool,
    /// Whether `columns` has every column's name and type, though the rest was not read.
    pub has_heading: bool,
    /// A partition, one of many, that the rest of the script does not name. It gets no copies of
    /// the columns, checks and indexes that the script adds to its parent, and is taken to have them.
    pub is_implied: bool,
    pub is_unlogged: bool,
    /// `None` is the default.
    pub identity: Option<ReplicaIdentity>,
    pub identity_index: Option<Id>,
    /// For a table that was not read whole: whether an index of its own is its replica identity.
    pub has_own_identity: bool,
    /// Whether a subscription writes to it.
    pub is_subscribed: bool,
    /// Whether the script has written its rows anew.
    pub is_rewritten: bool,
    /// The highest number that a rising sequence can give.
    pub last_value: Option<i64>,
    pub access_method: Option<String>,
    pub tablespace: Option<String>,
    pub parents: Vec<Id>,
    pub children: BTreeSet<Id>,
    pub default_partition: Option<Id>,
    pub bound: Option<Bound>,
    /// 0 for an expression.
    pub partition_key: Vec<i16>,
    /// What a view's query names.
    pub reads: Vec<Id>,
    /// The volatile functions that a view's query calls.
    pub volatile_calls: Vec<String>,

    pub columns: BTreeMap<i16, Column>,
    pub positions: HashMap<String, i16>,
    pub last_position: i16,
    pub constraints: BTreeMap<String, Id>,
    pub foreign_keys: BTreeSet<Id>,
    pub referenced_by: BTreeSet<Id>,
    pub indexes: BTreeSet<Id>,
    /// Its triggers, policies and rules.
    pub parts: BTreeMap<(Class, String), Id>,
    /// The statement, of unknown effect, that may have changed it.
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
    /// The text of its default, if that calls anything.
    pub default_with_calls: Option<Rc<str>>,
    pub generation: Option<Generation>,
    pub is_identity: bool,
    pub is_inherited: bool,
    pub is_local: bool,
    /// Added by the script.
    pub is_new: bool,
    /// Known to be, since the script added it and has not written to it.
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

#[derive(Clone)]
pub enum Rule {
    /// `tests` is `None` if a lock hides the definition.
    Check {
        tests: Option<Vec<(i16, Test)>>,
        is_inheritable: bool,
    },
    /// From PostgreSQL 18 on.
    NotNull,
    PrimaryKey,
    /// Or an exclusion.
    Unique,
    ForeignKey(Reference),
}

#[derive(Clone, Deserialize)]
pub struct Reference {
    pub table: Id,
    pub columns: Vec<i16>,
    pub on_delete: Action,
    pub on_update: Action,
    pub timing: Timing,
    /// Whether an index led with a referencing column before the script.
    pub is_indexed: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub enum Action {
    #[serde(rename = "a")]
    Refuse,
    /// As `RESTRICT` does, which is never deferred.
    #[serde(rename = "r")]
    RefuseAtOnce,
    #[serde(rename = "c")]
    Cascade,
    #[serde(rename = "n", alias = "d")]
    Reset,
}

/// When a key or a trigger makes its check.
#[derive(Default, Clone, Copy, Deserialize)]
pub struct Timing {
    pub is_deferrable: bool,
    /// Until `SET CONSTRAINTS` says otherwise.
    pub is_deferred: bool,
}

#[derive(Default, Clone)]
pub struct Index {
    pub id: Id,
    pub name: String,
    pub table: Id,
    pub shape: IndexShape,
    /// Every column that it needs.
    pub uses: Vec<i16>,
    /// From `USING` on, as Postgres prints it.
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
        self.has_known_columns || self.has_heading
    }

    pub fn is_new(&self) -> bool {
        self.first_name.is_none()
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

    /// Of those of `names` that are columns, each once.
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

    /// Whether children have one of the same name.
    pub fn is_inheritable(&self) -> bool {
        matches!(self.rule, Rule::Check { is_inheritable: true, .. } | Rule::NotNull)
    }
}

impl Index {
    pub fn is_plain(&self) -> bool {
        !self.shape.has_expressions && !self.shape.is_partial
    }
}

/// Each of these keeps the lists that lead to a part in step.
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

    pub fn append_column(&mut self, table: Id, column: Column) -> Key {
        self.meter.keep(bytes::COLUMN);
        let position = self.table(table).last_position.saturating_add(1);
        let key = Key::column(table, position);
        self.dependencies.needs(key, Key::of(Class::Type, column.data_type.id));
        self.table_mut(table).put_column(Column { position, ..column });
        key
    }

    pub fn adopt(&mut self, parent: Id, child: Id, bound: Option<Bound>) {
        if bound == Some(Bound::Default) {
            self.table_mut(parent).default_partition = Some(child);
        }
        self.table_mut(parent).children.insert(child);
        self.table_mut(child).parents.push(parent);
        self.table_mut(child).bound = bound;
    }

    pub fn disown(&mut self, parent: Id, child: Id) {
        self.table_mut(parent).default_partition.take_if(|default| *default == child);
        self.table_mut(parent).children.remove(&child);
        self.table_mut(child).parents.retain(|other| *other != parent);
        self.table_mut(child).bound = None;
        self.dependencies.release(Key::relation(child), Key::relation(parent));
    }

    /// What the table's valid constraints say of a column.
    pub fn tests_of(&self, table: Id, column: &str) -> Vec<Test> {
        self.with_implying(table).into_iter().flat_map(|id| self.own_tests_of(id, column)).collect()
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
