//! Answers "which columns hold this value, and how is it spelt there?".
//!
//! [`scope`] lists the tables to search and their readable columns. [`search`] turns the text into
//! regular expressions that ignore case, accents and punctuation, and reads each table in one pass.
//! It has a deadline, so it looks at every table briefly before it reads any large one whole, and it
//! says which ones it did not finish. It never matches within a secret, since that would confirm a
//! guess at it.

mod findings;
mod pattern;
mod scan;
mod schedule;

use std::time::Duration;

use serde::Deserialize;

pub use self::{
    findings::{Cause, Gap, Match},
    scan::{Grade, is_literal},
};
use self::{
    pattern::{Patterns, Repertoire},
    scan::Target,
};
use super::{
    relation::{self, Relation},
    table_names::{self, Candidates, Given},
};
use crate::db::{Error, Reader};

/// This bounds what is read of the catalogue. The time would not stretch much further anyway.
const MOST_COLUMNS: usize = 30_000;
/// A value that was found is cut to this length.
const VALUE_CHARS: usize = 300;

/// The tables and views that a search covers.
#[derive(Deserialize, Default)]
pub struct Scope {
    pub candidates: Candidates,
    /// Tables come before views, and the smallest first.
    pub relations: Vec<Relation>,
    /// This is more than there are `relations` if they have too many columns in all.
    pub total: usize,
    /// The schemas that the login can use. They are listed only if there is no relation to search.
    pub schemas: Vec<String>,
    encoding: String,
    /// The characters beyond ASCII, if the encoding has one byte for each.
    upper_half: Option<String>,
}

pub struct Request<'a> {
    pub text: &'a str,
    pub most_per_column: usize,
    /// Whether to spend another server's time on foreign tables.
    pub includes_foreign: bool,
    /// When to stop, by the reader's clock.
    pub deadline: Duration,
}

pub struct Findings {
    /// The best comes first.
    pub matches: Vec<Match>,
    /// How many relations were searched in full.
    pub searched: usize,
    pub gaps: Vec<Gap>,
}

/// Lists the `named` tables. With no names, it lists all that the login can read in `schema`, or
/// else in the database.
pub async fn scope(
    reader: &mut Reader<'_>,
    named: &[Given<'_>],
    schema: Option<&str>,
) -> Result<Scope, Error> {
    let sql = relation::statement(include_str!("chosen.sql"), include_str!("scope.sql"));
    let (names, most) = (table_names::parameter(named), MOST_COLUMNS.to_string());
    let params = [Some(names.as_str()), schema.map(str::trim), Some(&most)];
    Ok(reader.records_around_locks(sql, &params).await?.pop().unwrap_or_default())
}

pub async fn search(
    reader: &mut Reader<'_>,
    scope: &Scope,
    request: Request<'_>,
) -> Result<Findings, Error> {
    let Request { text, most_per_column, includes_foreign, deadline } = request;
    let (remote, local): (Vec<_>, Vec<_>) =
        scope.relations.iter().partition(|relation| relation.is_foreign && !includes_foreign);
    let mut targets: Vec<_> = local.iter().map(|relation| Target::new(relation, text)).collect();
    targets.retain(|target| !target.columns.is_empty() && target.relation.pages != Some(0.0));

    let repertoire = Repertoire::new(&scope.encoding, scope.upper_half.as_deref(), text);
    let Patterns { any, same, words, part, verbatim } = Patterns::new(text, &repertoire);
    let lower = verbatim.as_deref().map(str::to_ascii_lowercase);
    let [most, chars] = [most_per_column, VALUE_CHARS].map(|number| Some(number.to_string()));
    let params = [Some(any), Some(same), Some(words), Some(part), verbatim, lower, most, chars];
    let params = params.each_ref().map(Option::as_deref);
    let progress = schedule::run(reader, &targets, &params, deadline).await?;

    let mut gaps = findings::gaps(&targets, &progress);
    let searched = local.len() - gaps.len();
    gaps.extend(remote.iter().map(|one| Gap { table: one.table(), cause: Cause::Foreign }));
    Ok(Findings { matches: findings::matches(&targets, &progress, text), searched, gaps })
}
