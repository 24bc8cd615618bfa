//! Answers the question "which name did the caller mean?" when a statement fails on a table, column
//! or schema that does not exist, so that the next call can succeed. It also says which columns are
//! granted when a table is refused for the sake of one of them.
//!
//! `mentions` takes the unknown name from the error's position, and never from its message, which
//! may be in any language. One statement then picks a short list of readable names that share
//! letters with it, however large the catalogue is, and `nearest` ranks that list.

mod denied;
mod mentions;
mod nearest;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::json;

use self::mentions::{FailedStatement, Mention, Unknown};
pub use self::nearest::{likeness, nearest};
use crate::{
    db::{self, Param, Reader, catalogue::with_fragments},
    output::Failure,
    sql::{Identifier, OwnSql},
};

/// When no column is near, a table with no more columns than this has them all listed.
const MOST_COLUMNS_LISTED: usize = 40;
/// This must match the `LIMIT` in `columns.sql`, since a shorter list is taken to be complete.
const SHORT_LIST: usize = 200;

/// Limits the names that may be suggested. The default allows all that the login can read.
#[derive(Default, Clone, Copy)]
pub struct Within<'a> {
    /// Only this schema is searched, and names without a schema are looked up in it.
    pub schema: Option<&'a str>,
    /// Only what this role can read is suggested, in place of what the login can.
    pub role: Option<&'a str>,
}

#[derive(Deserialize)]
struct Table {
    schema: Identifier,
    name: Identifier,
    /// This is true if the table exists just as it was named, so that the error must be about
    /// another one.
    is_as_given: bool,
}

#[derive(Deserialize)]
struct Schema {
    name: Identifier,
}

#[derive(Deserialize)]
struct Column {
    /// This is the index of the column's table among the statement's mentions, if the statement
    /// names that table.
    mention: Option<usize>,
    schema: Identifier,
    table: Identifier,
    name: Identifier,
}

macro_rules! after_mentions {
    ($file:literal) => {
        concat!(include_str!("mentioned.sql"), include_str!($file))
    };
}

/// Adds advice to the failure of the caller's `text`, if that names an unknown table, column or
/// schema, or a column that is not granted. Any other failure comes back as it is, and costs
/// nothing.
pub async fn with_nearest_names(
    reader: &mut Reader<'_>,
    failure: Failure,
    text: &str,
    within: Within<'_>,
) -> Failure {
    let Some(db::Error::Rejected(rejection)) = failure.database_error() else { return failure };
    let code = rejection.code();
    if !matches!(code, "42P01" | "42703" | "3F000" | "42501") {
        return failure;
    }
    let Some(statement) = FailedStatement::new(rejection, text) else { return failure };
    let mut lookup = Lookup { reader, within };
    let advice = match code {
        "42703" => lookup.column(&statement).await,
        "42501" if rejection.routine() == Some("aclcheck_error") => {
            lookup.granted_columns(&statement, rejection.message()).await
        }
        "42501" => None,
        "3F000" => lookup.schema(&statement).await,
        // The `x` of `x.id` has a table's SQLSTATE; the routine that raised it tells them apart.
        _ if rejection.routine() == Some("errorMissingRTE") => for_qualifier(&statement),
        _ => {
            let mut parts = statement.unknown_name(Unknown::Table);
            let (name, schema) = (parts.pop(), parts.pop().map(|schema| schema.plain()));
            let Some(name) = name else { return failure };
            lookup.table(schema.as_deref(), &name.plain()).await
        }
    };
    advice.into_iter().fold(failure, Failure::advise)
}

/// Writes a sentence that names the readable tables nearest to this one, if any is near.
pub async fn nearest_tables(
    reader: &mut Reader<'_>,
    schema: Option<&str>,
    name: &str,
) -> Option<String> {
    Lookup { reader, within: Within::default() }.table(schema, name).await
}

struct Lookup<'a, 's> {
    reader: &'a mut Reader<'s>,
    within: Within<'a>,
}

impl Lookup<'_, '_> {
    async fn table(&mut self, schema: Option<&str>, name: &str) -> Option<String> {
        let query = ranked_by(include_str!("tables.sql"), "c.relname");
        let mut tables: Vec<Table> = self.candidates(query, name, &[schema]).await?;
        if tables.iter().any(|table| table.is_as_given) {
            return None;
        }
        if let Some(schema) = schema {
            let score = |table: &Table| likeness(schema, &table.schema.plain()).unwrap_or(0.0);
            tables.sort_by(|a, b| score(b).total_cmp(&score(a)));
        }
        let tables = nearest(name, tables, |table| table.name.plain());
        did_you_mean(tables.iter().map(|table| format!("{}.{}", table.schema, table.name)))
    }

    async fn schema(&mut self, statement: &FailedStatement<'_>) -> Option<String> {
        let parts = statement.unknown_name(Unknown::Schema);
        let name = parts.iter().rev().nth(1).or(parts.first())?.plain();
        let query = ranked_by(include_str!("schemas.sql"), "n.nspname");
        let schemas: Vec<Schema> = self.candidates(query, &name, &[]).await?;
        if schemas.iter().any(|schema| schema.name.plain() == name) {
            return None;
        }
        let schemas = nearest(&name, schemas, |schema| schema.name.plain());
        did_you_mean(schemas.iter().map(|schema| schema.name.to_string()))
    }

    async fn column(&mut self, statement: &FailedStatement<'_>) -> Option<String> {
        let mut parts = statement.unknown_name(Unknown::Column);
        let (unknown, qualifier) = (parts.pop()?, parts.pop().map(|label| label.plain()));
        let mentions = statement.mentions();
        let tables = as_json(&mentions);
        let name = unknown.plain();
        let query = ranked_by(after_mentions!("columns.sql"), "a.attname");
        let columns: Vec<Column> = self.candidates(query, &name, &[Some(&tables)]).await?;

        let mut lines = for_column(&name, qualifier.as_deref(), &columns, &mentions);
        if unknown.is_quoted() && qualifier.is_none() {
            lines.push("If it is text and no name, put it in 'single quotes'.".into());
        }
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    async fn granted_columns(
        &mut self,
        statement: &FailedStatement<'_>,
        message: &str,
    ) -> Option<String> {
        let mentions = statement.mentions();
        let tables = as_json(&mentions);
        let query = with_fragments(after_mentions!("granted_columns.sql"));
        let grants: Vec<denied::Grant> = self.candidates(query, "", &[Some(&tables)]).await?;
        denied::advice(message, &grants, &mentions, &statement.column_uses())
    }

    /// Runs one look-up. Gives `None` if that fails, since the caller's own error matters more.
    async fn candidates<T: DeserializeOwned>(
        &mut self,
        query: OwnSql,
        name: &str,
        more: &[Param<'_>],
    ) -> Option<Vec<T>> {
        let sql = with_fragments(include_str!("candidates.sql")).push(query);
        let params = [&[Some(name), self.within.schema, self.within.role], more].concat();
        self.reader.records(sql, &params).await.ok()
    }
}

/// Fills in a query's `{likeness}` with the score of the names in `column`.
fn ranked_by(query: &'static str, column: &'static str) -> OwnSql {
    let likeness = with_fragments(include_str!("likeness.sql")).filled("{name}", column);
    with_fragments(query).filled("{likeness}", likeness)
}

fn as_json(mentions: &[Mention]) -> String {
    let tables = mentions.iter().map(|mention| {
        let [schema, name] =
            [&mention.schema, &mention.table].map(|part| part.as_ref().map(Identifier::plain));
        json!({ "schema": schema, "name": name })
    });
    tables.collect::<serde_json::Value>().to_string()
}

/// Writes the advice for an unknown column, one sentence to a line.
fn for_column(
    name: &str,
    qualifier: Option<&str>,
    columns: &[Column],
    mentions: &[Mention],
) -> Vec<String> {
    let label = |column: &Column| Some(&mentions.get(column.mention?)?.label);
    let (mut named, elsewhere): (Vec<_>, Vec<_>) =
        columns.iter().partition(|column| column.mention.is_some());
    let is_meant = |column: &Column| {
        qualifier.is_none() || label(column).map(Identifier::plain).as_deref() == qualifier
    };
    named.sort_by_key(|column| !is_meant(column));
    if let Some(same) = named.iter().find(|column| is_meant(column) && column.name.plain() == name)
    {
        return vec![format!(
            "{}.{} has a column {}. A subquery or WITH must select it to pass it on, and USING needs it on both sides.",
            same.schema, same.table, same.name
        )];
    }
    let is_shared = |column: &Column| {
        columns.iter().any(|other| {
            other.name == column.name && other.mention.is_some() && other.mention != column.mention
        })
    };
    let spelled = |column: &&Column| match label(column) {
        // A column is qualified only where it must be, since the targets of INSERT and UPDATE take
        // no qualifier.
        Some(label) if qualifier.is_some() || is_shared(column) => {
            format!("{label}.{}", column.name)
        }
        _ => column.name.to_string(),
    };
    let near = nearest(name, named.iter().copied(), |column| column.name.plain());
    let mut lines = Vec::from_iter(did_you_mean(near.iter().map(spelled)));

    named.retain(|column| is_meant(column));
    let has_all = columns.len() < SHORT_LIST;
    if near.is_empty() && has_all && (1..=MOST_COLUMNS_LISTED).contains(&named.len()) {
        lines.push(format!("Readable columns: {}.", listed(named.iter().map(spelled))));
    }
    let is_found = near.iter().any(|column| likeness(name, &column.name.plain()) == Some(1.0));
    if !elsewhere.is_empty() && !is_found {
        let full = elsewhere.iter().map(|c| format!("{}.{}.{}", c.schema, c.table, c.name));
        lines.push(format!("Other tables have a column of that name, such as {}.", listed(full)));
    }
    lines
}

/// Writes the advice for an unknown `x` in `x.id`.
fn for_qualifier(statement: &FailedStatement) -> Option<String> {
    let parts = statement.unknown_name(Unknown::Table);
    let name = parts.iter().rev().nth(1).or(parts.first())?.plain();
    let mentions = statement.mentions();
    let labels =
        mentions.iter().map(|mention| &mention.label).filter(|label| label.plain() != name);
    did_you_mean(nearest(&name, labels, |label| label.plain()).iter().map(ToString::to_string))
        .or_else(|| Some("The name before the dot must be a table or alias in FROM.".into()))
}

pub fn did_you_mean(names: impl Iterator<Item = String>) -> Option<String> {
    let names: Vec<String> = names.collect();
    (!names.is_empty()).then(|| format!("Did you mean {}?", names.join(" or ")))
}

fn listed(names: impl Iterator<Item = String>) -> String {
    names.collect::<Vec<_>>().join(", ")
}
