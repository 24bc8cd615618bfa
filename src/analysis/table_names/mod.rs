//! Works out which table a caller means by a name such as `Orders` or `sales."Order Lines"`.
//!
//! A name can be read in several ways: as SQL would read it, as a listing prints it, or in another
//! case. All the readings go to Postgres as one parameter of the statement that needs the table, so
//! finding the table and reading it take one round trip and see one snapshot. That statement gives
//! back the tables that each name could mean, as [`Candidates`].

use std::fmt;

use serde::Deserialize;
use serde_json::json;

use crate::{
    db::catalogue::with_fragments,
    sql::{self, OwnSql, QualifiedName},
};

/// This is long enough for a schema and a table whose names are each 63 quotation marks.
pub const NAME_CHARS: usize = 300;

/// A table's name as a caller typed it.
#[derive(Clone, Copy)]
pub struct Given<'a> {
    pub table: &'a str,
    pub schema: Option<&'a str>,
}

/// The readable tables that the names in one statement could mean.
#[derive(Deserialize, Default)]
pub struct Candidates(Vec<Candidate>);

#[derive(Deserialize)]
struct Candidate {
    /// The position of the name that could mean this table, counted from 0.
    argument: usize,
    #[serde(flatten)]
    table: QualifiedName,
    /// How many tables that name could mean. Only the first few are listed.
    total: usize,
    is_chosen: bool,
}

/// What one name turned out to mean.
pub enum Meaning {
    /// The name means `table`, though it could also be read as one of the `others`.
    One { table: QualifiedName, others: Vec<QualifiedName> },
    /// The name fits `total` tables equally well.
    Several { first: Vec<QualifiedName>, total: usize },
    /// The name fits no table that the login can read.
    Unknown,
}

impl Candidates {
    /// Gives the meaning of the name that was at `position` in the call of [`parameter`].
    pub fn meaning(&self, position: usize) -> Meaning {
        let own = || self.0.iter().filter(|candidate| candidate.argument == position);
        let others = own().filter(|one| !one.is_chosen).map(|one| one.table.clone()).collect();
        match (own().find(|one| one.is_chosen), own().next()) {
            (Some(chosen), _) => Meaning::One { table: chosen.table.clone(), others },
            (None, Some(&Candidate { total: total @ 2.., .. })) => {
                Meaning::Several { first: others, total }
            }
            (None, _) => Meaning::Unknown,
        }
    }
}

/// Gives a statement that first looks up the names in `$1`, and then goes on with `parts`. Those
/// can read the chosen tables from `subject`, and the JSON for [`Candidates`] from `resolution`.
pub fn statement(parts: &[&'static str]) -> OwnSql {
    let lookup = with_fragments(include_str!("resolve.sql"));
    parts.iter().copied().map(with_fragments).fold(lookup, OwnSql::push)
}

/// Gives the `$1` of such a statement: every reading of each of the `names`, as JSON.
pub fn parameter(names: &[Given]) -> String {
    let readings = names.iter().enumerate().flat_map(|(argument, given)| {
        given.readings().into_iter().enumerate().map(move |(rank, (schema, name))| {
            if schema.iter().chain([&name]).any(|part| part.contains(char::REPLACEMENT_CHARACTER)) {
                let (schema, name) = (schema.as_deref().map(as_pattern), as_pattern(&name));
                return json!({ "argument": argument, "rank": rank, "schema_pattern": schema, "name_pattern": name });
            }
            json!({ "argument": argument, "rank": rank, "schema": schema, "name": name })
        })
    });
    readings.collect::<serde_json::Value>().to_string()
}

/// A listing shows U+FFFD for bytes that are not text. This gives a regular expression that finds
/// such a name again.
fn as_pattern(name: &str) -> String {
    let parts = name.chars().map(|c| match c {
        char::REPLACEMENT_CHARACTER => r"[^\u0001-\u007f]".into(),
        _ if c.is_ascii_punctuation() => format!("\\{c}"),
        _ => c.to_string(),
    });
    format!("^{}$", parts.collect::<String>())
}

impl Given<'_> {
    /// Gives the schema, if there is one, and the table that the caller most likely meant to type.
    pub fn likeliest_reading(&self) -> (Option<String>, String) {
        self.readings().into_iter().next().unwrap_or_default()
    }

    /// Gives each schema and name that this could stand for, the likeliest first.
    fn readings(&self) -> Vec<(Option<String>, String)> {
        let text = self.table.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let schema = self.schema.map(str::trim).filter(|schema| !schema.is_empty());
        let mut readings = Vec::new();
        let mut add = |schema: Option<&str>, table: &str, order: fn(&str) -> Vec<String>| {
            let schemas =
                schema.map_or(vec![None], |text| order(text).into_iter().map(Some).collect());
            for schema in schemas {
                readings.extend(order(table).into_iter().map(|name| (schema.clone(), name)));
            }
        };
        if let Some((schema, table)) = sql::split_once_outside_quotes(text, ".") {
            add(Some(schema.trim()), table.trim(), as_sql_first);
        }
        // A name with its schema beside it comes from a listing, which does not quote.
        add(schema, text, if schema.is_some() { as_stored_first } else { as_sql_first });
        readings
    }
}

fn as_sql_first(text: &str) -> Vec<String> {
    let mut names = Vec::from_iter(sql::plain_name(text));
    names.push(text.to_owned());
    names.dedup();
    names
}

fn as_stored_first(text: &str) -> Vec<String> {
    let mut names = as_sql_first(text);
    if !text.starts_with('"') {
        names.reverse();
    }
    names
}

impl fmt::Display for Given<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", json!(self.table))?;
        self.schema.iter().try_for_each(|schema| write!(out, " in schema {}", json!(schema)))
    }
}
