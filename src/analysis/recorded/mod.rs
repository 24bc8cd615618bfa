//! The statements that `pg_stat_statements` has recorded, without this server's own.

mod source;

use serde::Deserialize;

pub(crate) use self::source::{Source, Unavailable};
use crate::{
    db::Reader,
    output::{Failure, markdown},
    secrets, sql,
    toolbox::{Argument, Call},
};

/// Text, since most clients cannot hold 64 bits in a number. A number is taken digit for digit.
pub(crate) const QUERY_ID: Argument =
    Argument::text("query_id", 1, 40).described("Of a slowest statement");

/// SQL for the column `query` without the subquery that a read puts around a caller's text.
pub(crate) const AS_WRITTEN: &str = include_str!("as_written.sql");

/// As for SQL that is passed in.
pub(crate) const MAX_TEXT_CHARS: usize = 100_000;

#[derive(Deserialize)]
pub(crate) struct Recorded {
    pub query_id: String,
    /// With secrets masked. Postgres has put `$1`, `$2`... in place of its constants.
    pub text: String,
    /// Of the whole text, which `look_up` may have cut.
    pub length: usize,
}

#[derive(Deserialize, Default)]
struct Search {
    found: Option<Recorded>,
    /// The id that a client may have rounded to the one given.
    unrounded: Option<String>,
    hidden: usize,
}

/// Someone else's SQL, as this caller may see it.
pub(crate) fn shown(call: &Call, text: &str) -> String {
    if call.shows_rows() { secrets::masked_sql(text) } else { sql::without_constants(text) }
}

/// The whole statement of this database that has that id.
pub(crate) async fn statement(
    call: &Call<'_>,
    reader: &mut Reader<'_>,
    query_id: &str,
) -> Result<Recorded, Failure> {
    let source = Source::find(reader).await?;
    let found = look_up(call, reader, &source, query_id).await?;
    if found.length > MAX_TEXT_CHARS {
        let length = found.length;
        return Err(Failure::new(format!(
            "That statement has {length} characters, and the limit is {MAX_TEXT_CHARS}."
        ))
        .advise("Pass a shorter form of it as SQL, with fewer items in its lists."));
    }
    Ok(found)
}

/// Like `statement`, but gives the start of one that is too long.
pub(crate) async fn look_up(
    call: &Call<'_>,
    reader: &mut Reader<'_>,
    source: &Source,
    query_id: &str,
) -> Result<Recorded, Failure> {
    let (id, longest) = (parse_id(query_id)?.to_string(), MAX_TEXT_CHARS.to_string());
    let params = [Some(&*id), Some(&*longest)];
    let search: Search = source.read(reader, include_str!("statement.sql"), &params).await?;
    if let Some(found) = search.found {
        return Ok(Recorded { text: shown(call, &found.text), ..found });
    }
    let advice = match search.unrounded {
        Some(exact) => format!("It looks rounded. Pass it as a string: \"{exact}\"."),
        None if search.hidden > 0 => format!(
            "It may be one of the {} that other roles ran. This shows them: {}",
            search.hidden,
            markdown::code(&source.grant_to_see_all)
        ),
        None => call.pointing(
            "Ids differ between databases, and Postgres forgets rare statements.",
            "get_activity",
            "Take one from the slowest_statements of {}.",
        ),
    };
    Err(Failure::new(format!("No statement of this database has the query id {id}."))
        .advise(advice))
}

/// Rounding can take an id just past 64 bits.
fn parse_id(given: &str) -> Result<i128, Failure> {
    let is_padding = |c: char| c.is_whitespace() || "\"'`\u{feff}".contains(c);
    let id = given.trim_matches(is_padding).replace('−', "-").parse::<i128>().ok();
    // Some monitors print the same 64 bits without a sign.
    id.map(|id| u64::try_from(id).map_or(id, |bits| bits.cast_signed().into())).ok_or_else(|| {
        Failure::new(
            "The argument `query_id` must be a whole number in a string, such as \"-4816280923184571042\".",
        )
    })
}
