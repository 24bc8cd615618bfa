//! Runs a tenant's query inside the function of `sql/scope.sql`, where it cannot change role.
//!
//! The query is parsed, planned and run in there, and only its stored rows are fetched outside.

use super::{
    Error, Query,
    transaction::{Step, Transaction},
};
use crate::{
    pg::{Param, Reply, RowLimits, ServerMessage},
    sql::OwnSql,
};

// As the function spells them.
const PREPARE: &str = "PREPARE agent_query AS ";
const EXECUTE: &str = "EXECUTE agent_query";
const FETCH: &str = "FETCH ALL FROM agent_rows";

/// What must happen first. The function's call joins that statement, which saves a round trip.
pub(super) struct Opening<'a> {
    pub select: &'static str,
    pub params: [Param<'a>; 2],
    pub function: &'a str,
}

/// The reply is as if the query had been sent by itself.
pub(super) async fn run(
    transaction: &mut Transaction<'_>,
    opening: Opening<'_>,
    query: Query<'_>,
    limits: RowLimits,
) -> Result<Reply, Error> {
    // Postgres evaluates a select list from left to right.
    let call = OwnSql::from(opening.select)
        .push(", agent_guard.")
        .identifier(opening.function)
        .push("($3, $4, pg_catalog.current_setting('search_path'))");
    let values = array_of(query.params);
    let params = [opening.params.as_slice(), &[Some(query.text), Some(&values)]].concat();
    // The function would run a second statement. The protocol refuses one.
    let check = query.text.contains(';').then_some(Step::Parse(query.text));
    let steps: Vec<Step> = check
        .into_iter()
        .chain([Step::Run(call.as_str(), &params), Step::Run(FETCH, &[])])
        .collect();

    let mut reply = transaction.run(&steps, limits).await?;
    if check.is_none() || reply.parsed > 0 {
        let is_unparsed =
            |error: &ServerMessage| reply.results.is_empty() && is_about(error, PREPARE);
        reply.parsed = usize::from(!reply.error.as_ref().is_some_and(is_unparsed));
        reply.error = reply.error.map(as_if_direct);
    }
    Ok(reply)
}

fn array_of(params: &[Param]) -> String {
    let item = |param: &Param| match param {
        Some(text) => crate::sql::quote_array_item(text),
        None => "NULL".into(),
    };
    format!("{{{}}}", params.iter().map(item).collect::<Vec<_>>().join(","))
}

/// Postgres gives the function's own statement as the internal query or the innermost context.
fn is_about(error: &ServerMessage, statement: &str) -> bool {
    match (error.field(b'q'), error.field(b'W').and_then(|context| context.lines().next())) {
        (Some(internal), _) => internal.starts_with(statement),
        (None, context) => context.is_some_and(|line| line.contains(statement)),
    }
}

/// Takes the function out of the context, and moves the position to the tenant's own text.
fn as_if_direct(error: ServerMessage) -> ServerMessage {
    let position = error.field(b'p').and_then(|text| text.parse::<usize>().ok());
    let is_ours_alone = error.field(b'W').is_some_and(|context| !context.contains('\n'));
    match position.and_then(|position| position.checked_sub(PREPARE.len())) {
        Some(position) if is_about(&error, PREPARE) => {
            error.without(b"pqW").with_field(b'P', &position.to_string())
        }
        _ if is_ours_alone || is_about(&error, PREPARE) || is_about(&error, EXECUTE) => {
            error.without(b"pqW")
        }
        _ => error,
    }
}
