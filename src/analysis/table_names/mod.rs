//! From a table's name as a caller typed it to one table, within the tool's own statement.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::json;

use super::suggestions::nearest_tables;
use crate::{
    db::Reader,
    output::{Failure, markdown},
    sql::{self, Identifier, OwnSql},
};

/// Room for two names of 63 quotes, each quoted.
pub const NAME_CHARS: usize = 300;

/// A table's name as it was given.
pub struct Given<'a> {
    pub table: &'a str,
    pub schema: Option<&'a str>,
}

#[derive(Deserialize, Clone)]
pub struct TableName {
    pub schema: Identifier,
    pub name: Identifier,
}

/// A readable table that a name could mean.
#[derive(Deserialize)]
pub struct Candidate {
    /// Which of the names, from 0.
    argument: usize,
    #[serde(flatten)]
    table: TableName,
    /// How many candidates that name has.
    total: usize,
    is_chosen: bool,
}

pub struct Resolved {
    pub table: TableName,
    /// Names any other table that is spelled the same way.
    pub note: Option<String>,
}

/// The start of a statement: it resolves `$1` into `subject` and `resolution`, and ends in a comma.
pub fn resolving() -> OwnSql {
    OwnSql::from(include_str!("../../db/catalogue/fragments/search_path.sql"))
        .push(include_str!("resolve.sql"))
}

/// The statement's `$1`.
pub fn parameter(names: &[&Given]) -> String {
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

/// A regular expression for a name as a listing shows it, with U+FFFD for what is not text.
fn as_pattern(name: &str) -> String {
    let parts = name.chars().map(|c| match c {
        char::REPLACEMENT_CHARACTER => r"[^\u0001-\u007f]".into(),
        _ if c.is_ascii_punctuation() => format!("\\{c}"),
        _ => c.to_string(),
    });
    format!("^{}$", parts.collect::<String>())
}

impl Given<'_> {
    /// The table that the statement chose for this name, which was number `argument` of `$1`.
    pub async fn resolved(
        &self,
        call: &crate::toolbox::Call<'_>,
        reader: &mut Reader<'_>,
        argument: usize,
        candidates: &[Candidate],
    ) -> Result<Resolved, Failure> {
        let own = candidates.iter().filter(|candidate| candidate.argument == argument);
        let (chosen, others): (Vec<_>, Vec<_>) = own.partition(|candidate| candidate.is_chosen);
        let names: Vec<String> = others.iter().map(|other| other.table.to_string()).collect();
        let names = names.join(", ");
        if let Some(chosen) = chosen.first() {
            let note = (!others.is_empty())
                .then(|| format!("The name could also mean {}.", markdown::code(&names)));
            return Ok(Resolved { table: chosen.table.clone(), note });
        }
        if let Some(total) = others.first().map(|other| other.total).filter(|&total| total > 1) {
            let rest = if total > others.len() { ", among others" } else { "" };
            return Err(Failure::new(format!(
                "{self} could mean {total} tables: {names}{rest}. Repeat the call with the one you mean, spelled that way."
            )));
        }
        let (schema, name) = self.readings().into_iter().next().unwrap_or_default();
        let advice = nearest_tables(reader, schema.as_deref(), &name).await;
        let advice =
            advice.or_else(|| call.naming("list_tables", "{} shows the names that exist."));
        let failure =
            Failure::new(format!("There is no table or view {self} that this login can read."));
        Err(advice.into_iter().fold(failure, Failure::advise))
    }

    /// Each schema and name that this could stand for, the likeliest first.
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
        // A dot within quotes divides nothing.
        let mut is_quoted = false;
        let halves = text.split_once(|c| {
            is_quoted ^= c == '"';
            c == '.' && !is_quoted
        });
        if let Some((schema, table)) = halves {
            add(Some(schema.trim()), table.trim(), as_sql_first);
        }
        // A name with its schema beside it comes from a listing, which does not quote.
        add(schema, text, if schema.is_some() { as_stored_first } else { as_sql_first });
        readings
    }
}

fn as_sql_first(text: &str) -> Vec<String> {
    let whole = sql::tokens(text).next().filter(|token| token.text == text);
    let mut names =
        Vec::from_iter(whole.as_ref().and_then(Identifier::of).map(|name| name.plain()));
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

impl fmt::Display for TableName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{}", self.schema, self.name)
    }
}

impl Serialize for TableName {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
