//! What a concurrent command leaves when it stops early, and how to clear that.

use serde::Deserialize;

use super::wording::runner;
use crate::{
    db::{self, Writer},
    output::Failure,
    sql::{Identifier, Statement},
    tools::sql::apply_migration::{Job, advice},
};

const MOST_NAMED: usize = 10;

#[derive(Deserialize, PartialEq)]
pub struct HalfDone {
    name: String,
    what: String,
    remedy: String,
}

pub async fn look(writer: &mut Writer<'_>) -> Result<Vec<HalfDone>, db::Error> {
    writer.reader().records(include_str!("half_done.sql"), &[]).await
}

/// IF NOT EXISTS takes the remains of an earlier failure for the index itself.
pub async fn skipped_invalid_index(
    job: &Job<'_>,
    writer: &mut Writer<'_>,
    statement: &Statement<'_>,
    before: &[HalfDone],
) -> Result<Option<Failure>, db::Error> {
    if !statement.starts_with_any(&["create"])
        || !before.iter().any(|one| one.is_named_in(statement))
    {
        return Ok(None);
    }
    let mut left = look(writer).await?;
    left.retain(|one| one.is_named_in(statement));
    let failure = Failure::new("It skipped an index that exists, but is invalid.");
    Ok((!left.is_empty()).then(|| failure.advise(how_to_clear(job, &left))))
}

pub async fn after_failure(
    job: &Job<'_>,
    writer: &mut Writer<'_>,
    statement: &Statement<'_>,
    error: db::Error,
    before: &[HalfDone],
) -> Failure {
    let failure = advice::in_script(job, error);
    let Ok(mut left) = look(writer).await else {
        return failure.advise("What it left behind could not be looked up. Look for an index with indisvalid false in pg_index.");
    };
    left.retain(|one| !before.contains(one) || one.is_named_in(statement));
    if left.is_empty() { failure } else { failure.advise(how_to_clear(job, &left)) }
}

fn how_to_clear(job: &Job, left: &[HalfDone]) -> String {
    let named = || left.iter().take(MOST_NAMED);
    format!(
        "Left behind: {}{}. To clear it, send each of these to {} with transaction: false. Then fix the cause, and \
         repeat the migration if it is still needed.\n{}",
        named().map(|one| one.what.as_str()).collect::<Vec<_>>().join(", "),
        if left.len() > MOST_NAMED { " and more" } else { "" },
        runner(job),
        named().map(|one| one.remedy.as_str()).collect::<Vec<_>>().join("\n")
    )
}

impl HalfDone {
    fn is_named_in(&self, statement: &Statement) -> bool {
        // What follows ON is a table and its columns.
        let mut names = statement
            .tokens()
            .take_while(|token| !token.is_keyword("on"))
            .filter_map(|token| Identifier::of(&token));
        names.any(|name| name.plain() == self.name)
    }
}
