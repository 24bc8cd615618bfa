//! Whether a call may be tried in the read envelope, and what its failure there means.

use std::collections::BTreeSet;

use crate::{
    db::{Error, Reader, Row},
    output::Failure,
    sql::{self, Identifier},
};

/// Not if it names a function that a read-only transaction has no hold on, such as
/// `pg_terminate_backend`: to try that would be to do it.
pub async fn is_worth_trying(reader: &mut Reader<'_>, text: &str) -> Result<bool, Error> {
    let has_escaped_name = || {
        let is_escaped = |text: &str| text.starts_with("U&\"") || text.starts_with("u&\"");
        sql::tokens(text).any(|token| text.get(token.start..).is_some_and(is_escaped))
    };
    if sql::statements(text).nth(1).is_some() || has_escaped_name() {
        return Ok(false);
    }
    let names: BTreeSet<String> =
        sql::tokens(text).filter_map(|token| Some(Identifier::of(&token)?.plain())).collect();
    let names = serde_json::json!(names).to_string();
    let unbound: Vec<Row> = reader.records(include_str!("unbound.sql"), &[Some(&names)]).await?;
    Ok(unbound.is_empty())
}

/// Any other failure, such as a misspelt name, would only happen again after the approval.
pub fn may_succeed_as_write(failure: &Failure) -> bool {
    match failure.database_error() {
        Some(Error::NotAQuery) => true,
        // A function may catch Postgres's refusal, and raise an error of its own.
        Some(Error::Rejected(rejection)) => {
            rejection.code() == "25006" || rejection.is_in_function() && rejection.code() != "57014"
        }
        _ => false,
    }
}
