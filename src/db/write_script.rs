//! A caller's statements, checked for running inside a transaction of ours, and sent in batches.

use std::ops::Range;

use super::{Effect, Error, Page, Rejection, Rows, WriteTransaction, write::unknown};
use crate::{
    pg::{Flight, Overflow, Reply, RowLimits, ServerMessage},
    sql::{
        OwnSql, Statement, marked,
        migration::{Migration, Step},
    },
};

/// Postgres reports on a script only at its end, so its deadline is this many statement timeouts
/// at most. With the default timeout that is Hyperdrive's limit for one query.
pub(super) const MAX_TIMEOUTS_PER_SCRIPT: usize = 4;

/// Postgres reads a batch whole before it runs any, so no SET may change how it reads the next.
const READ_AS_WE_DO: [&str; 2] =
    ["SET LOCAL standard_conforming_strings = on", "SET LOCAL client_encoding = 'UTF8'"];

/// Holds at least one statement, and none that begins or ends a transaction.
pub struct Script<'a> {
    pub(crate) file: Migration<'a>,
    pub(super) last: Step<'a>,
    statements: Vec<Statement<'a>>,
}

/// One statement of a batch.
#[derive(Clone, Copy)]
pub(super) enum Part<'a> {
    /// The script's, by its index.
    Step(usize),
    Own(&'a OwnSql),
}

impl<'a> Script<'a> {
    pub fn new(text: &'a str) -> Result<Self, Error> {
        let file = Migration::read(text).map_err(Error::Unreadable)?;
        let statements: Vec<Statement> = file.steps.iter().map(|step| step.statement).collect();
        if let Some(control) = statements.iter().find(|statement| statement.controls_transaction())
        {
            return Err(Error::TransactionControl { at: control.start });
        }
        let last = *file
            .steps
            .last()
            .ok_or_else(|| file.why_empty(text).map_or(Error::NoStatement, Error::Unreadable))?;
        Ok(Self { file, last, statements })
    }

    pub fn statements(&self) -> &[Statement<'a>] {
        &self.statements
    }

    /// For an error in the statement at `index`, and at that byte of what was sent for it.
    fn rejection(&self, error: ServerMessage, index: usize, at: Option<usize>) -> Error {
        let step = self.file.steps.get(index).unwrap_or(&self.last);
        let statement = Some((index + 1, step.statement.start));
        Error::Rejected(Rejection { error, at: at.map(|at| step.source_of(at)), statement })
    }

    /// For an error in the last statement, which was sent by itself.
    pub(super) fn rejection_of_last(&self, error: ServerMessage) -> Error {
        let at = byte_in(&self.last.sql(), &error);
        match self.statements.len() {
            1 if self.file.left_out.is_empty() => {
                let at = at.map(|at| self.last.source_of(at));
                Error::Rejected(Rejection { error, at, statement: None })
            }
            count => self.rejection(error, count - 1, at),
        }
    }
}

/// The byte of `sql` that the error points to. Its end counts too.
fn byte_in(sql: &str, error: &ServerMessage) -> Option<usize> {
    let whole = Statement { text: sql, start: 0 };
    super::caller_sql::byte_of(&whole, error.position()?.checked_sub(1)?)
}

impl WriteTransaction<'_> {
    /// Runs a caller's statements in one round trip, and keeps none of their rows.
    pub async fn run_script(&mut self, script: &Script<'_>) -> Result<Reply, Error> {
        self.run_steps(script, 0..script.statements.len()).await
    }

    /// The same, and keeps a page of the last statement's rows.
    pub(crate) async fn run_for_rows(
        &mut self,
        script: &Script<'_>,
        page: Page,
    ) -> Result<(Effect, Rows), Error> {
        let count = script.statements.len();
        let limits = page.limits(&self.inner.session.target, Overflow::Drain);
        let parts: Vec<Part> = (0..count).map(Part::Step).collect();
        let of_last = |index| if index + 1 == count { limits } else { RowLimits::NONE };
        let reply = self.run_batch(script, &parts, of_last).await?;
        Ok((Effect::of_script(&reply), Rows::new(reply, &limits)))
    }

    pub(super) async fn run_steps(
        &mut self,
        script: &Script<'_>,
        steps: Range<usize>,
    ) -> Result<Reply, Error> {
        let parts: Vec<Part> = steps.map(Part::Step).collect();
        self.run_batch(script, &parts, |_| RowLimits::NONE).await
    }

    /// One round trip. The reply has a result for each part.
    pub(super) async fn run_batch(
        &mut self,
        script: &Script<'_>,
        parts: &[Part<'_>],
        limits: impl Fn(usize) -> RowLimits,
    ) -> Result<Reply, Error> {
        let mut sql = String::new();
        // For each of the script's statements: its place among the parts, its index and its first byte.
        let mut placed: Vec<(usize, usize, usize)> = Vec::new();
        for (place, part) in parts.iter().enumerate() {
            sql.push_str(if place == 0 { "" } else { ";\n" });
            match *part {
                Part::Own(own) => sql.push_str(&marked([own.as_str()])),
                Part::Step(index) => {
                    placed.push((place, index, sql.len()));
                    sql.extend(script.file.steps.get(index).map(Step::sql));
                }
            }
        }
        let has_more = placed.last().is_some_and(|last| last.1 + 1 < script.statements.len());
        let after = if has_more { READ_AS_WE_DO.as_slice() } else { &[] };
        sql.extend(after.iter().map(|&setting| format!(";\n{}", marked([setting]))));

        let mut flight = Flight::default();
        flight.script(self.grant, &sql).map_err(Error::Lost)?;
        let timeouts = placed.len().clamp(1, MAX_TIMEOUTS_PER_SCRIPT) as u32;
        let mut reply = self.inner.session.exchange(flight, timeouts, limits).await?;
        if let Some(error) = reply.error.take() {
            // A syntax error anywhere stops them all, so its position counts before their number.
            let (at, finished) = (byte_in(&sql, &error), reply.results.len());
            let has_begun = |&&(place, _, start): &&(usize, usize, usize)| {
                at.map_or(place <= finished, |at| start <= at)
            };
            return Err(match placed.iter().rfind(has_begun) {
                Some(&(_, index, start)) => script.rejection(error, index, at.map(|at| at - start)),
                None => Error::rejected(error),
            });
        }
        if reply.results.len() != parts.len() + after.len() || !self.inner.session.in_transaction()
        {
            let cause = Error::Unexpected(
                "Postgres split the script into other statements than we did".into(),
            );
            return Err(unknown(cause, None));
        }
        reply.results.truncate(parts.len());
        Ok(reply)
    }
}
