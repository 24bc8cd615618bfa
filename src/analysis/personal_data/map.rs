//! The database's relations and routines, which are the places where a value can be read.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use crate::{
    db::{
        Error, Reader,
        catalogue::{RelationKind, with_fragments},
    },
    sql::QualifiedName,
};

pub struct Map {
    tables: Vec<Table>,
    routines: Vec<Routine>,
    table_by_oid: HashMap<u32, usize>,
    routine_by_oid: HashMap<u32, usize>,
    children: HashMap<usize, Vec<usize>>,
}

/// Tables and routines go by their position in the map, and columns by their number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Place {
    Column(usize, usize),
    Routine(usize),
}

/// A relation of any kind.
#[derive(Deserialize)]
pub(super) struct Table {
    pub oid: u32,
    pub name: QualifiedName,
    pub kind: RelationKind,
    /// A column that was dropped keeps its number, and has no name.
    columns: Vec<Option<String>>,
    /// This has the letter of `pg_type.typcategory` for each column.
    categories: String,
    /// The numbers of the columns that the login cannot read.
    unreadable: Vec<usize>,
    /// Each has a relation, its column, and the column of this table that repeats its values.
    pub copies: Vec<(u32, usize, usize)>,
    parents: Vec<u32>,
    pub is_partition: bool,
    pub is_populated: bool,
    pub is_in_scope: bool,
    pub is_private: bool,
    pub is_extension_view: bool,
    pub is_invoker_view: bool,
    has_row_security: bool,
    /// Whether row-level security applies to the login.
    pub is_filtered: bool,
    /// The size of a view's stored query.
    pub tree_bytes: usize,
}

#[derive(Deserialize)]
pub(super) struct Routine {
    pub oid: u32,
    pub signature: String,
    pub schema: String,
    pub name: String,
    pub is_definer: bool,
    pub is_in_scope: bool,
    /// Only a body in SQL or PL/pgSQL has a size.
    pub body_bytes: Option<usize>,
    pub is_compiled: bool,
    pub returns: Returns,
    /// These two have what Postgres has recorded that it uses.
    pub relations: Vec<u32>,
    pub routines: Vec<u32>,
}

#[derive(Deserialize, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "lowercase")]
pub(super) enum Returns {
    /// It returns `void`, or yes or no.
    Nothing,
    /// It returns a number, a time or a UUID, which no whole row fits into.
    Scalar,
    Anything,
}

impl Map {
    /// Reads the whole database. With a `schema`, only what is in it counts as in scope.
    pub async fn read(reader: &mut Reader<'_>, schema: Option<&str>) -> Result<Self, Error> {
        let params = [schema.map(str::trim)];
        let tables: Vec<Table> =
            reader.records_in_bulk(with_fragments(include_str!("tables.sql")), &params).await?;
        let routines: Vec<Routine> =
            reader.records_in_bulk(with_fragments(include_str!("routines.sql")), &params).await?;
        let table_by_oid: HashMap<_, _> = tables.iter().map(|table| table.oid).zip(0..).collect();
        let routine_by_oid = routines.iter().map(|routine| routine.oid).zip(0..).collect();
        let mut children: HashMap<usize, Vec<usize>> = HashMap::new();
        for (child, table) in tables.iter().enumerate() {
            for parent in table.parents.iter().filter_map(|oid| table_by_oid.get(oid)) {
                children.entry(*parent).or_default().push(child);
            }
        }
        Ok(Self { tables, routines, table_by_oid, routine_by_oid, children })
    }

    pub fn has_table_in_scope(&self) -> bool {
        self.tables.iter().any(|table| table.is_in_scope)
    }

    /// Gives the schemas in which the login can read something.
    pub fn schemas(&self) -> Vec<String> {
        let readable = self.tables.iter().filter(|table| table.is_readable());
        let mut schemas: Vec<String> = readable.map(|table| table.name.schema.plain()).collect();
        schemas.dedup();
        schemas
    }

    pub(super) fn tables(&self) -> impl Iterator<Item = (usize, &Table)> {
        self.tables.iter().enumerate()
    }

    pub(super) fn routines(&self) -> impl Iterator<Item = (usize, &Routine)> {
        self.routines.iter().enumerate()
    }

    pub(super) fn table(&self, index: usize) -> Option<&Table> {
        self.tables.get(index)
    }

    pub(super) fn table_index(&self, oid: u32) -> Option<usize> {
        self.table_by_oid.get(&oid).copied()
    }

    pub(super) fn routine_index(&self, oid: u32) -> Option<usize> {
        self.routine_by_oid.get(&oid).copied()
    }

    pub(super) fn column(&self, place: Place) -> Option<(&Table, &str)> {
        let Place::Column(index, number) = place else { return None };
        let table = self.table(index)?;
        Some((table, table.columns.get(number.checked_sub(1)?)?.as_deref()?))
    }

    pub(super) fn routine(&self, place: Place) -> Option<&Routine> {
        let Place::Routine(index) = place else { return None };
        self.routines.get(index)
    }

    /// Gives a place for each column of the table.
    pub(super) fn places(&self, index: usize) -> impl Iterator<Item = Place> {
        let columns = self.table(index).into_iter().flat_map(Table::columns);
        columns.map(move |(number, _)| Place::Column(index, number))
    }

    pub(super) fn place_named(&self, index: usize, column: &str) -> Option<Place> {
        let (number, _) = self.table(index)?.columns().find(|(_, name)| *name == column)?;
        Some(Place::Column(index, number))
    }

    pub(super) fn parents(&self, index: usize) -> impl Iterator<Item = usize> {
        let oids = self.table(index).into_iter().flat_map(|table| &table.parents);
        oids.filter_map(|oid| self.table_index(*oid))
    }

    pub(super) fn children(&self, index: usize) -> impl Iterator<Item = usize> {
        self.children.get(&index).into_iter().flatten().copied()
    }

    /// Gives the table, and then all that a query on it reads.
    pub(super) fn family(&self, index: usize) -> Vec<usize> {
        let mut family = vec![index];
        let mut seen = HashSet::new();
        let mut next = 0;
        while let Some(&member) = family.get(next) {
            family.extend(self.children(member).filter(|child| seen.insert(*child)));
            next += 1;
        }
        family
    }

    /// Gives the name of the place's relation or routine.
    pub(super) fn name_of(&self, place: Place) -> String {
        let table = self.column(place).map(|(table, _)| table.name.to_string());
        table.or_else(|| Some(self.routine(place)?.signature.clone())).unwrap_or_default()
    }

    pub(super) fn is_in_scope(&self, place: Place) -> bool {
        self.column(place).is_some_and(|(table, _)| table.is_in_scope)
            || self.routine(place).is_some_and(|routine| routine.is_in_scope)
    }

    /// Says whether the place is in scope, and is no column that is closed to the login.
    pub(super) fn is_in_view(&self, place: Place) -> bool {
        let is_closed = match place {
            Place::Column(index, number) => self
                .table(index)
                .is_none_or(|table| table.is_private || table.unreadable.contains(&number)),
            Place::Routine(_) => false,
        };
        self.is_in_scope(place) && !is_closed
    }
}

impl Table {
    /// Gives the number and the name of each column.
    pub fn columns(&self) -> impl Iterator<Item = (usize, &str)> {
        (1..).zip(&self.columns).filter_map(|(number, name)| Some((number, name.as_deref()?)))
    }

    pub fn category(&self, number: usize) -> Option<u8> {
        self.categories.as_bytes().get(number.checked_sub(1)?).copied()
    }

    /// Says whether the login can read any of its columns.
    pub fn is_readable(&self) -> bool {
        self.unreadable.len() < self.columns().count()
    }

    /// An extension's view shows the server's state, and a private table is this server's own.
    pub fn is_users_own(&self) -> bool {
        !self.is_private && !self.is_extension_view
    }

    pub fn is_view(&self) -> bool {
        self.kind == RelationKind::View
    }

    /// `pg_stats` shows a column's commonest values to whoever may read it, unless policies apply.
    pub fn shows_statistics(&self) -> bool {
        !self.is_view() && !self.has_row_security
    }
}

/// Groups oids so that the sizes in a group add up to at most `most`. One that is larger
/// stands alone.
pub(super) fn batches(sizes: impl Iterator<Item = (u32, usize)>, most: usize) -> Vec<Vec<u32>> {
    let (mut batches, mut total) = (Vec::<Vec<u32>>::new(), 0);
    for (oid, size) in sizes {
        total += size;
        match batches.last_mut() {
            Some(batch) if total <= most => batch.push(oid),
            _ => {
                batches.push(vec![oid]);
                total = size;
            }
        }
    }
    batches
}
