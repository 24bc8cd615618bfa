//! Makes a statement fit to plan, whose `$1`, `$2`... have no values.
//!
//! Each becomes a subquery of its type, whose value the planner cannot know. That gives the plan
//! for a typical value on any version, with neither PREPARE nor EXPLAIN (GENERIC_PLAN).

use std::collections::HashMap;

use super::first_column;
use crate::{
    db::{
        Error, Query, Reader, caller_sql::Embedded, decode, envelope::Envelope, transaction::Step,
    },
    sql::placeholders::Template,
};

const MAX_PLACEHOLDERS: usize = 10_000;
/// Each costs a transaction.
const MAX_GUESSED_TYPES: usize = 12;

pub(crate) trait ParameterTypes {
    /// The types that Postgres infers for `$1` to `$count`, as SQL. An error's position is in `text`.
    async fn parameter_types(&mut self, text: &str, count: usize) -> Result<Vec<String>, Error>;
}

/// `text` with an unknown value for each placeholder, ready to be explained and never to be run.
/// An error has no position, since Postgres saw other text than the caller's.
pub(crate) async fn fill_placeholders(
    typist: &mut impl ParameterTypes,
    text: &str,
) -> Result<String, Error> {
    let template = Template::of(text);
    if template.count == 0 {
        return Ok(template.render(|_| String::new()).0);
    }
    if template.count > MAX_PLACEHOLDERS {
        let problem = format!("it has over {MAX_PLACEHOLDERS} placeholders");
        return Err(Error::Unexpected(problem));
    }
    let mut guesses: HashMap<usize, &str> = HashMap::new();
    let mut first_mismatch = None;
    let types = loop {
        let (probe, starts) = template.render(|index| match guesses.get(&index) {
            Some(guess) => format!("(${}::{guess})", index + 1),
            None => format!("${}", index + 1),
        });
        let error = match typist.parameter_types(&probe, template.count).await {
            Ok(types) => break types,
            Err(error) => error,
        };
        let unguessed = starts.iter().filter(|(_, index)| !guesses.contains_key(index));
        let next = guess(&error, unguessed).filter(|_| guesses.len() < MAX_GUESSED_TYPES);
        let is_mismatch = matches!(error.sqlstate(), Some("42725" | "42883" | "42804"));
        let Some((index, guess)) = next else {
            // A later mismatch may be the doing of a wrong guess.
            return Err(match first_mismatch.filter(|_| is_mismatch).unwrap_or(error) {
                Error::Rejected(rejection) => Error::rejected(rejection.error),
                other => other,
            });
        };
        guesses.insert(index, guess);
        if is_mismatch {
            first_mismatch.get_or_insert(error);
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

/// A type to try, where a literal had one and its placeholder has none.
fn guess<'a>(
    error: &Error,
    mut placeholders: impl Iterator<Item = &'a (usize, usize)>,
) -> Option<(usize, &'static str)> {
    let Error::Rejected(error) = error else { return None };
    match error.code() {
        // Nothing settles the type, as in concat($1). In any language, the message holds its number.
        "42P18" | "42P08" => {
            let (_, rest) = error.message().split_once('$')?;
            let number: usize = rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
            placeholders.find(|(_, index)| index + 1 == number).map(|&(_, index)| (index, "text"))
        }
        // Several operators or functions fit, as in $1 * $2, or the text that it was taken for fits none.
        "42725" | "42883" => {
            let at = error.at?;
            let nearest = placeholders.min_by_key(|(start, _)| start.abs_diff(at));
            nearest.map(|&(_, index)| (index, "int"))
        }
        _ => None,
    }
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
        let envelope = Envelope::for_caller(&self.session.target);
        let steps = [Step::Run(&probe.sql, &nulls)];
        let reply = self.run_wrapped(envelope, statement, &probe, &steps, decode::LIMITS).await?;
        Ok(reply.results.last().map(first_column).unwrap_or_default())
    }
}
