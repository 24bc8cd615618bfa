//! Makes a statement fit to plan, whose `$1`, `$2`... have no values.
//!
//! Each becomes a subquery of its type, whose value the planner cannot know. That gives the plan
//! for a typical value on any version, with neither PREPARE nor EXPLAIN (GENERIC_PLAN).

use super::{
    first_column,
    type_guesses::{Fault, Guesses},
};
use crate::{
    db::{Error, Query, Reader, called_code::Use, caller_sql::Embedded, decode, transaction::Step},
    sql::placeholders::Template,
};

const MAX_PLACEHOLDERS: usize = 10_000;
/// Each try of some types costs a transaction.
const MAX_PROBES: usize = 40;

pub(crate) trait ParameterTypes {
    /// Gives the types that Postgres infers for `$1` to `$count`, as SQL. An error's position is in
    /// `text`.
    async fn parameter_types(&mut self, text: &str, count: usize) -> Result<Vec<String>, Error>;
}

/// Puts an unknown value in place of each placeholder. The text may be explained, but never run.
/// An error has no position, since Postgres saw other text than the caller's.
pub(crate) async fn fill_placeholders(
    typist: &mut impl ParameterTypes,
    text: &str,
) -> Result<String, Error> {
    let template = Template::of(text);
    let types = match template.hints.len() {
        0 => Vec::new(),
        1..=MAX_PLACEHOLDERS => types_of(typist, &template).await?,
        _ => {
            return Err(Error::Unexpected(format!("it has over {MAX_PLACEHOLDERS} placeholders")));
        }
    };
    // The outer cast keeps `= ANY (..)` from being read as a test against a subquery's rows.
    // The ORDER BY costs nothing, and shows `Plan::restore_placeholders` the caller's number.
    let opaque = |index: usize| {
        let (name, number) = types.get(index).zip(template.numbers.get(index))?;
        Some(format!("((SELECT NULL::{name} ORDER BY {number}::int4)::{name})"))
    };
    Ok(template.render(|index| opaque(index).unwrap_or_default()).0)
}

/// A constant had a type, and its placeholder may have none or the wrong one. So types are
/// guessed, depth first: a guess stands while it leads to a fault that has not been seen before.
async fn types_of(
    typist: &mut impl ParameterTypes,
    template: &Template,
) -> Result<Vec<String>, Error> {
    let mut pending = vec![Guesses::hinted(&template.hints)];
    let (mut seen, mut first_mismatch, mut last) = (Vec::new(), None, None);
    for _ in 0..MAX_PROBES {
        let Some(guesses) = pending.pop() else { break };
        let (probe, starts) = template.render(|index| guesses.spelled(index));
        let rejection = match typist.parameter_types(&probe, template.hints.len()).await {
            Err(Error::Rejected(rejection)) => rejection,
            done => return done,
        };
        match Fault::of(&rejection, &starts, probe.len()) {
            Some(fault) if seen.contains(&fault) => {}
            Some(fault) => {
                let next = guesses.to_mend(&fault, &rejection, &starts, &template.hints);
                pending.extend(next.into_iter().rev());
                let is_first_mismatch = fault.is_mismatch() && first_mismatch.is_none();
                *(if is_first_mismatch { &mut first_mismatch } else { &mut last }) =
                    Some(rejection);
                seen.push(fault);
            }
            None => return Err(Error::rejected(rejection.error)),
        }
    }
    // A later mismatch may be the doing of a wrong guess.
    Err(first_mismatch.or(last).map_or(Error::NoStatement, |fault| Error::rejected(fault.error)))
}

impl ParameterTypes for Reader<'_> {
    /// A WITH query that nothing refers to is analysed, and neither planned nor run. This takes the
    /// place of the protocol's Describe Statement, which has been reported to upset Hyperdrive.
    async fn parameter_types(&mut self, text: &str, count: usize) -> Result<Vec<String>, Error> {
        let statement = Query { text, params: &[] }.trimmed()?;
        let types: Vec<String> =
            (1..=count).map(|number| format!("pg_catalog.pg_typeof(${number})")).collect();
        let after = format!(") SELECT pg_catalog.unnest(ARRAY[{}])", types.join(", "));
        let probe = Embedded::as_subquery("WITH unused AS (", statement, &after);
        let nulls = vec![None; count];
        let envelope = self.envelope_for(text, Use::Plan).await?;
        let steps = [Step::Run(&probe.sql, &nulls)];
        let reply = self.run_wrapped(envelope, statement, &probe, &steps, decode::LIMITS).await?;
        Ok(reply.results.last().map(first_column).unwrap_or_default())
    }
}
