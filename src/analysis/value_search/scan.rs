//! The statement that looks for the text in some relations, with one pass over each.

use serde::Deserialize;

use crate::{
    analysis::{
        documents::Path,
        relation::{Column, Extent, Kind, Relation},
    },
    secrets,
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
    /// Its oid.
    pub relation: u32,
    pub number: i16,
    pub path: Option<Path>,
    /// An index of `GRADES`.
    pub grade: usize,
    /// Among the hits of its column, from 1.
    pub place: usize,
    pub rows: f64,
    pub value: String,
    pub is_cut: bool,
    /// Of the whole value.
    pub bytes: usize,
}

/// How a value matches, the best first.
pub const GRADES: [&str; 5] = ["exact", "equivalent", "words", "part", "one word"];

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Strings,
    Arrays,
    Documents,
    /// Compared whole, as Postgres prints them.
    Literals,
}

impl Hit {
    pub fn is_whole_text(&self) -> bool {
        self.grade <= 1
    }

    pub fn is_one_word(&self) -> bool {
        self.grade + 1 == GRADES.len()
    }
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
        (!values.is_empty()).then(|| {
            let is_labelled = secrets::marks_in_sql("coalesce(item ->> 'name', item ->> 'key')");
            OwnSql::from(template)
                .filled("{is_labelled}", is_labelled)
                .filled("{values}", OwnSql::join(&values, ", "))
        })
    }
}

pub fn statement(targets: &[&Target], extent: Extent) -> OwnSql {
    let cells: Vec<OwnSql> = targets.iter().map(|target| target.cells(extent)).collect();
    OwnSql::from(include_str!("scan.sql")).filled("{cells}", OwnSql::join(&cells, "\nUNION ALL\n"))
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
