//! A table or view as the data tools see it, and the SQL that reads some or all of its rows.

use serde::Deserialize;

use super::table_names;
use crate::{
    db::catalogue::with_fragments,
    secrets::{self, WITHHELD},
    sql::{Identifier, OwnSql, QualifiedName},
};

/// A sample reads about this many pages, whatever the size of the table.
pub const SAMPLE_PAGES: f64 = 300.0;

#[derive(Deserialize)]
pub struct Relation {
    pub oid: u32,
    schema: Identifier,
    name: Identifier,
    /// With its partitions and heirs. Unknown for a view, and for what is foreign or locked.
    pub pages: Option<f64>,
    pub is_view: bool,
    /// Whether any part of it is on another server.
    pub is_foreign: bool,
    /// Those that the login can read.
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
    /// Its text would tell a reader nothing.
    Opaque,
}

/// Which of a relation's rows are read.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    /// Those on this many pages in a million, spread over the table and the same each time.
    Pages {
        per_million: u32,
    },
    First {
        rows: u32,
    },
}

/// `query`, after the parts that resolve the names in `$1` and describe what `chosen` selects.
pub fn statement(chosen: &'static str, query: &'static str) -> OwnSql {
    [chosen, include_str!("relations.sql"), query]
        .into_iter()
        .map(with_fragments)
        .fold(table_names::resolving(), OwnSql::push)
}

impl Relation {
    pub fn table(&self) -> QualifiedName {
        QualifiedName { schema: self.schema.clone(), name: self.name.clone() }
    }

    pub fn is_secret(&self, column: &Column) -> bool {
        let (table, name) = (self.name.plain(), column.name.plain());
        match column.kind {
            Kind::Flag | Kind::Time => false,
            Kind::Number => secrets::marks_number(&name),
            _ => secrets::marks_column(&table, &name),
        }
    }

    /// In a table of settings, the columns that may say what each value of `column` is.
    pub fn labels_of(&self, column: &Column) -> Vec<&Column> {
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

    /// The column, but for the rows whose label marks it as a secret.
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

    /// `None` for what is small enough to read whole, or has no pages to choose from.
    pub fn page_sample(&self) -> Option<Extent> {
        let pages = self.pages.filter(|&pages| pages > SAMPLE_PAGES)?;
        Some(Extent::Pages { per_million: (SAMPLE_PAGES / pages * 1e6).ceil() as u32 })
    }

    /// A query for `columns`, under their own names.
    pub fn select(&self, columns: &[&Column], extent: Extent) -> OwnSql {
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

impl Column {
    /// As a column of `t`.
    pub fn sql(&self) -> OwnSql {
        OwnSql::from("t.").identifier(&self.name.plain())
    }

    /// False if its name has bytes that are not text, which no statement of ours can spell.
    pub fn can_be_named(&self) -> bool {
        !self.name.plain().contains(char::REPLACEMENT_CHARACTER)
    }

    /// `value`, which has this column's type, as text that compares byte by byte.
    pub fn as_text(&self, value: OwnSql) -> OwnSql {
        match self.base.as_str() {
            // Its cast to text adds a netmask that it is not printed with.
            "inet" if !self.is_array => OwnSql::from("pg_catalog.abbrev(").push(value).push(")"),
            _ => value.push("::pg_catalog.text"),
        }
        .push(" COLLATE pg_catalog.\"C\"")
    }
}
