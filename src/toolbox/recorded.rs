//! What the tools that take a `query_id` share: the argument, how much of someone else's SQL a
//! caller may see, and what to say when `pg_stat_statements` has no answer.

use super::{arguments::Argument, call::Call};
use crate::{
    analysis::recorded::{MAX_TEXT_CHARS, Missing, QueryId, Recorded, Source, Unavailable},
    db::{Error, Reader},
    output::{Failure, markdown, shorten},
    secrets, sql,
};

/// The id is text, since most clients cannot hold 64 bits in a number. If a number is sent all the
/// same, it is taken digit for digit.
pub const QUERY_ID: Argument =
    Argument::text("query_id", 1, 40).described("Of a slowest statement");

pub const TEXTS_DO_NOT_CONVERT: &str = "pg_stat_statements holds a statement, perhaps of another database, that \
     does not fit this database's encoding, and gives no texts until `SELECT pg_stat_statements_reset();` removes it.";

const LOAD: &str = "add pg_stat_statements to shared_preload_libraries, in postgresql.conf or the \
                    provider's settings, and restart Postgres";
const CREATE: &str = "`CREATE EXTENSION pg_stat_statements;`";
const UPDATE: &str = "`ALTER EXTENSION pg_stat_statements UPDATE;`";

/// Masks someone else's SQL. A caller who may not see rows is shown none of its constants.
pub fn masked(call: &Call, text: &str) -> String {
    if call.shows_rows() { secrets::masked_sql(text) } else { sql::without_constants(text) }
}

/// Finds a statement in order to plan it, so one that is too long to read whole is refused.
pub async fn whole_statement(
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

pub fn id_of(query_id: &str) -> Result<QueryId, Failure> {
    QueryId::parse(query_id).ok_or_else(|| {
        Failure::new(
            "The argument `query_id` must be a whole number in a string, such as \"-4816280923184571042\".",
        )
    })
}

/// Finds a statement and masks its text. Only the start of a very long one is given.
pub async fn look_up(
    call: &Call<'_>,
    reader: &mut Reader<'_>,
    source: &Source,
    query_id: &str,
) -> Result<Recorded, Failure> {
    let id = id_of(query_id)?;
    let advice = match source.look_up(reader, id).await? {
        Ok(found) => return Ok(Recorded { text: masked(call, &found.text), ..found }),
        Err(Missing { unrounded: Some(exact), .. }) => {
            format!("It looks rounded. Pass it as a string: \"{exact}\".")
        }
        Err(Missing { hidden: 0, .. }) => call.pointing(
            "Ids differ between databases, and Postgres forgets rare statements.",
            "get_activity",
            "Take one from the slowest_statements of {}.",
        ),
        Err(Missing { hidden, .. }) => format!(
            "It may be one of the {hidden} that other roles ran. This shows them: {}",
            markdown::code(&source.grant_to_see_all)
        ),
    };
    Err(Failure::new(format!("No statement of this database has the query id {id}."))
        .advise(advice))
}

/// Says what to do if Postgres has been told to record nothing.
pub fn why_not_recording(source: &Source) -> Option<String> {
    let setting = source.setting_to_record()?;
    Some(format!(
        "pg_stat_statements is not recording this login's statements, and perhaps no one's. As a superuser, \
         run `ALTER SYSTEM SET {setting};` and `SELECT pg_reload_conf();`, or use the provider's settings."
    ))
}

/// Says what is wrong with the extension and what to do. Any other failure is handed back.
pub fn why_unavailable(unavailable: Unavailable) -> Result<String, Error> {
    let state = match unavailable {
        Unavailable::NotInstalled { is_loaded: true } => format!(
            "is not installed in this database. As a superuser or the provider's admin, run {CREATE}"
        ),
        Unavailable::NotInstalled { is_loaded: false } => {
            format!("is not installed: {LOAD}, then run {CREATE}")
        }
        Unavailable::NotLoaded => format!("is installed but not loaded: {LOAD}."),
        Unavailable::TooOld => format!("is too old. Run {UPDATE}"),
        Unavailable::TooMany(most) => {
            format!(
                "has over {most} entries for this database. Lower pg_stat_statements.max to that."
            )
        }
        Unavailable::Locked => "is locked by another session.".into(),
        Unavailable::Gone => "has just been dropped or moved.".into(),
        Unavailable::Refused(message) => {
            format!("could not be read: {}", markdown::inline(&shorten(&message, 200)))
        }
        Unavailable::NotGranted { grant } => {
            let grant = markdown::code(&grant);
            return Ok(format!(
                "This login may not read pg_stat_statements. As its owner, run {grant}"
            ));
        }
        Unavailable::TextsDoNotConvert => return Ok(TEXTS_DO_NOT_CONVERT.into()),
        Unavailable::Failed(error) => return Err(error),
    };
    Ok(format!("pg_stat_statements {state}"))
}

impl From<Unavailable> for Failure {
    fn from(unavailable: Unavailable) -> Self {
        why_unavailable(unavailable).map_or_else(Self::from, Self::new)
    }
}
