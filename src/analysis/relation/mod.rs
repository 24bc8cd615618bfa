//! Answers "what can be read of this table, and with what SQL?", for the engines that look at rows.
//!
//! One statement gives each relation's size and its readable columns, each classified by the type
//! that lies under its domains and arrays. A [`Relation`] then writes the query for all its rows, for
//! its first few, or for a sample of its pages. That query hides any value whose label marks it as a
//! secret, so no engine has to remember to.

pub(super) mod schedule;

use serde::Deserialize;

use super::table_names;
use crate::{
    db::{Error, Reader},
    secrets::{self, WITHHELD},
    sql::{Identifier, OwnSql, QualifiedName},
};

/// A sample reads about this many pages, whatever the size of the table.
pub(super) const SAMPLE_PAGES: f64 = 300.0;

#[derive(Deserialize)]
pub struct Relation {
    pub oid: u32,
    schema: Identifier,
    name: Identifier,
    /// Its pages, with those of its partitions and the tables that inherit from it. They are
    /// unknown for a view, and if any part is foreign or locked.
    pub pages: Option<f64>,
    pub is_view: bool,
    /// Whether any part of it is on another server.
    pub is_foreign: bool,
    /// These are only the columns that the login can read.
    pub columns: Vec<Column>,
    pub hidden_columns: usize,
}

#[derive(Deserialize)]
pub struct Column {
    pub name: Identifier,
    pub number: i16,
    #[serde(rename = "type")]
    pub type_name: String,
    /// The name of the type that lies under any domains and arrays, and that `kind` classifies.
    pub base: String,
    pub kind: Kind,
    pub is_array: bool,
}

#[derive(Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Strings and enums.
    Text,
    Flag,
    Number,
    Time,
    /// Short values with a notation of their own, such as UUIDs, addresses and ranges.
    Code,
    /// JSON, and what has keys like it: composites and hstore.
    Document,
    /// Anything else, whose text would tell a reader nothing.
    Opaque,
}

/// Which of a relation's rows are read.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    /// The rows on this many pages in a million, which are spread over the table and the same each
    /// time.
    Pages {
        per_million: u32,
    },
    First {
        rows: u32,
    },
}

/// Gives a statement that looks up the names in `$1`, and then has `choice` define `chosen`, a list
/// of oids. `answer` ends it, and finds those in `relation`, as JSON for [`Relation`].
pub(super) fn statement(choice: &'static str, answer: &'static str) -> OwnSql {
    table_names::statement(&[choice, include_str!("relations.sql"), answer])
}

/// Gives the relations whose oids are in the array, the smallest first.
pub(super) async fn by_oid(reader: &mut Reader<'_>, oids: &str) -> Result<Vec<Relation>, Error> {
    let sql = statement(
        "chosen AS MATERIALIZED (SELECT unnest($2::oid[]) AS oid),",
        "SELECT to_json(oid) AS oid, pages, is_foreign, is_view, schema, name, columns, hidden_columns::int4 \
         FROM relation ORDER BY pages, schema, name",
    );
    reader.records_around_locks(sql, &[Some("[]"), Some(oids)]).await
}

impl Relation {
    pub fn table(&self) -> QualifiedName {
        QualifiedName { schema: self.schema.clone(), name: self.name.clone() }
    }

    /// Finds a readable column by its name, which may be quoted or in another case.
    pub fn column_named(&self, name: &str) -> Option<&Column> {
        let all = || self.columns.iter();
        let lower = name.trim().to_lowercase();
        let exact = all().find(|one| one.name.plain() == name || one.name.to_string() == name);
        exact.or_else(|| all().find(|one| one.name.plain().to_lowercase() == lower))
    }

    pub fn is_secret(&self, column: &Column) -> bool {
        column.kind.is_secret(&self.name.plain(), &column.name.plain())
    }

    /// In a table of settings, one column such as `name` says what another such as `value` holds.
    /// This gives the columns that may label `column` in that way.
    pub(super) fn labels_of(&self, column: &Column) -> Vec<&Column> {
        let is_plain = |column: &Column, bases: &[&str]| {
            !column.is_array && column.can_be_named() && bases.contains(&column.base.as_str())
        };
        let strings = ["text", "varchar", "citext"];
        let can_hold = is_plain(column, &strings) || is_plain(column, &["json", "jsonb"]);
        if !can_hold || !secrets::is_content(&column.name.plain()) {
            return Vec::new();
        }
        let is_label =
            |label: &&Column| is_plain(label, &strings) && secrets::is_label(&label.name.plain());
        self.columns.iter().filter(is_label).collect()
    }

    /// Selects the column, but withholds it in the rows whose label marks it as a secret.
    fn open_part(&self, column: &Column) -> OwnSql {
        let labels = self.labels_of(column).into_iter();
        let marked: Vec<OwnSql> = labels.map(|label| secrets::marks_in_sql(label.sql())).collect();
        if marked.is_empty() {
            return column.sql();
        }
        let quote = if column.kind == Kind::Document { "\"" } else { "" };
        OwnSql::from("CASE WHEN ")
            .push(OwnSql::join(&marked, " OR "))
            .push(" THEN '")
            .push(OwnSql::from(quote).push(WITHHELD).push(quote))
            .push("' ELSE ")
            .push(column.sql())
            .push(" END AS ")
            .identifier(&column.name.plain())
    }

    /// Gives a sample of its pages, unless it is small enough to read whole or has no pages to
    /// choose from.
    pub(super) fn page_sample(&self) -> Option<Extent> {
        self.sample_of(SAMPLE_PAGES)
    }

    fn sample_of(&self, wanted: f64) -> Option<Extent> {
        let pages = self.pages.filter(|&pages| pages > wanted)?;
        Some(Extent::Pages { per_million: (wanted / pages * 1e6).ceil() as u32 })
    }

    /// Writes a query for `columns`, under their own names.
    pub(super) fn select(&self, columns: &[&Column], extent: Extent) -> OwnSql {
        let names: Vec<OwnSql> = columns.iter().map(|column| self.open_part(column)).collect();
        let sql = OwnSql::from("SELECT ").push(OwnSql::join(&names, ", ")).push(" FROM ");
        let sql = sql.identifier(&self.schema.plain()).push(".").identifier(&self.name.plain());
        let sql = sql.push(" AS t");
        match extent {
            Extent::Whole => sql,
            Extent::First { rows } => sql.push(" LIMIT ").number(rows.into()),
            Extent::Pages { per_million } => sql
                .push(" TABLESAMPLE pg_catalog.system (")
                .number(per_million.into())
                .push(" / 10000.0) REPEATABLE (0)"),
        }
    }
}

impl Kind {
    /// Says whether a column of this kind is a secret's, by its name and its table's.
    pub(super) fn is_secret(self, table: &str, column: &str) -> bool {
        match self {
            Self::Flag | Self::Time => false,
            Self::Number => secrets::marks_number(column),
            _ => secrets::marks_column(table, column),
        }
    }
}

impl Column {
    /// Names the column in a query where its table is called `t`.
    pub(super) fn sql(&self) -> OwnSql {
        OwnSql::from("t.").identifier(&self.name.plain())
    }

    /// No statement of ours can spell a name that has bytes which are not text.
    pub fn can_be_named(&self) -> bool {
        !self.name.plain().contains(char::REPLACEMENT_CHARACTER)
    }

    /// Turns `value`, which has this column's type, into text that compares byte by byte.
    pub(super) fn as_text(&self, value: OwnSql) -> OwnSql {
        match self.base.as_str() {
            // Its cast to text adds a netmask that it is not printed with.
            "inet" if !self.is_array => OwnSql::from("pg_catalog.abbrev(").push(value).push(")"),
            _ => value.push("::pg_catalog.text"),
        }
        .push(" COLLATE pg_catalog.\"C\"")
    }
}
