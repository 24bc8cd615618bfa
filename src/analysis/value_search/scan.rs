//! Writes the statement that looks for the text in some relations, with one pass over each.

use serde::Deserialize;

use crate::{
    analysis::{
        documents::Path,
        relation::{Column, Extent, Kind, Relation},
    },
    db::catalogue::with_fragments,
    sql::OwnSql,
};

/// A relation, and those of its columns that could hold the text.
pub struct Target<'a> {
    pub relation: &'a Relation,
    pub columns: Vec<&'a Column>,
}

/// One value of one column.
#[derive(Deserialize)]
pub struct Hit {
    /// The oid of the relation that it is in.
    pub relation: u32,
    pub number: i16,
    pub path: Option<Path>,
    pub grade: Grade,
    /// Its rank among the hits of its column, counted from 1.
    pub place: usize,
    pub rows: f64,
    pub value: String,
    pub is_cut: bool,
    /// The size of the whole value, even if it is cut.
    pub bytes: usize,
}

/// How well a value matches, the best first.
#[derive(Deserialize, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    Exact,
    /// It is the text but for case, accents and punctuation.
    Equivalent,
    /// It holds the text as whole words.
    Words,
    /// It holds the text within a word.
    Part,
    /// It is one of the text's several words.
    OneWord,
}

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Strings,
    Arrays,
    Documents,
    /// Numbers, times and the like are compared whole, as Postgres prints them.
    Literals,
}

impl<'a> Target<'a> {
    pub fn new(relation: &'a Relation, text: &str) -> Self {
        let could_hold = |column: &&Column| match method(column) {
            Some(Method::Literals) => is_literal(text),
            method => method.is_some(),
        };
        let columns = relation.columns.iter().filter(could_hold);
        let columns = columns.filter(|column| column.can_be_named() && !relation.is_secret(column));
        Self { relation, columns: columns.collect() }
    }

    fn cells(&self, extent: Extent) -> OwnSql {
        let methods = [Method::Strings, Method::Arrays, Method::Documents, Method::Literals];
        let branches: Vec<OwnSql> =
            methods.into_iter().filter_map(|way| self.branch(way)).collect();
        OwnSql::from("SELECT ")
            .number(self.relation.oid.into())
            .push("::int8, found.* FROM (")
            .push(self.relation.select(&self.columns, extent))
            .push(") AS t, LATERAL (\n")
            .push(OwnSql::join(&branches, "\nUNION ALL\n"))
            .push("\n) AS found")
    }

    fn branch(&self, way: Method) -> Option<OwnSql> {
        let columns = self.columns.iter().filter(|column| method(column) == Some(way));
        let values: Vec<OwnSql> = columns
            .map(|column| {
                let number = OwnSql::from("(").number(column.number.unsigned_abs().into());
                number.push(", ").push(cell(column, way)).push(")")
            })
            .collect();
        let template = match way {
            Method::Strings => {
                "SELECT number, NULL::text[], value FROM (VALUES {values}) AS cell(number, value) WHERE value ~ $1"
            }
            Method::Literals => {
                "SELECT number, NULL::text[], value FROM (VALUES {values}) AS cell(number, value) WHERE value IN ($5, $6)"
            }
            Method::Arrays => {
                "SELECT DISTINCT number, NULL::text[], value FROM (VALUES {values}) AS cell(number, elements), \
                 pg_catalog.unnest(elements) AS value WHERE value ~ $1"
            }
            Method::Documents => include_str!("scan_documents.sql"),
        };
        (!values.is_empty())
            .then(|| with_fragments(template).filled("{values}", OwnSql::join(&values, ", ")))
    }
}

pub fn statement(targets: &[&Target], extent: Extent) -> OwnSql {
    let cells: Vec<OwnSql> = targets.iter().map(|target| target.cells(extent)).collect();
    with_fragments(include_str!("scan.sql"))
        .filled("{cells}", OwnSql::join(&cells, "\nUNION ALL\n"))
}

/// Whether `text` could be a number, a date, a UUID or an address.
pub fn is_literal(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_hexdigit() || "+-.:/ ".contains(c))
}

fn method(column: &Column) -> Option<Method> {
    match column.kind {
        Kind::Document => Some(Method::Documents),
        Kind::Text if column.is_array => Some(Method::Arrays),
        Kind::Text => Some(Method::Strings),
        Kind::Number | Kind::Time | Kind::Code if !column.is_array => Some(Method::Literals),
        _ => None,
    }
}

fn cell(column: &Column, way: Method) -> OwnSql {
    match way {
        Method::Strings | Method::Literals => column.as_text(column.sql()),
        Method::Arrays => column.sql().push("::text[] COLLATE pg_catalog.\"C\""),
        Method::Documents if column.base == "jsonb" && !column.is_array => {
            column.sql().push("::jsonb")
        }
        // json takes an escaped NUL, and jsonb does not.
        Method::Documents => OwnSql::from("pg_catalog.replace(pg_catalog.to_json(")
            .push(column.sql())
            .push(r")::text, '\u0000', '\u0020')::jsonb"),
    }
}
