//! A caller's statements, checked for running inside a transaction of ours, and sent in batches.

use std::time::Duration;

use super::{Effect, Error, Page, Rejection, Rows, WriteTransaction, sequences, write::unknown};
use crate::{
    pg::{Flight, Overflow, Reply, RowLimits, ServerMessage},
    sql::{
        OwnSql, Statement, marked,
        migration::{Migration, Step},
    },
};

/// Postgres reports on a script only at its end, so its deadline is this many statement timeouts
/// at most. With the default timeout that is Hyperdrive's limit for one query.
const MAX_TIMEOUTS_PER_SCRIPT: usize = 4;

/// Postgres reads a batch whole before it runs any, so no SET may change how it reads the next.
const READ_AS_WE_DO: [&str; 2] =
    ["SET LOCAL standard_conforming_strings = on", "SET LOCAL client_encoding = 'UTF8'"];

/// Holds no statement that begins or ends a transaction.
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
    /// This text runs in the place of the script's statement at that index.
    Rewritten(usize, &'a str),
    Own(&'a OwnSql),
}

impl Part<'_> {
    pub fn index(&self) -> Option<usize> {
        match *self {
            Self::Step(index) | Self::Rewritten(index, _) => Some(index),
            Self::Own(_) => None,
        }
    }
}

impl<'a> Script<'a> {
    /// It has at least one statement.
    pub fn new(text: &'a str) -> Result<Self, Error> {
        Some(Self::of_migration(text)?)
            .filter(|script| !script.statements.is_empty())
            .ok_or(Error::NoStatement)
    }

    /// A migration may be only a comment, and its runner would still record it.
    pub(crate) fn of_migration(text: &'a str) -> Result<Self, Error> {
        let file = Migration::read(text).map_err(Error::Unreadable)?;
        let statements: Vec<Statement> = file.steps.iter().map(|step| step.statement).collect();
        if let Some(control) = statements.iter().find(|statement| statement.controls_transaction())
        {
            return Err(Error::TransactionControl { at: control.start });
        }
        if let Some(why) = statements.is_empty().then(|| file.why_empty(text)).flatten() {
            return Err(Error::Unreadable(why));
        }
        let last = file.steps.last().copied().unwrap_or(Step::NONE);
        Ok(Self { file, last, statements })
    }

    pub fn statements(&self) -> &[Statement<'a>] {
        &self.statements
    }

    pub(crate) fn step(&self, index: usize) -> &Step<'a> {
        self.file.steps.get(index).unwrap_or(&self.last)
    }

    pub(super) fn last_index(&self) -> usize {
        self.statements.len().saturating_sub(1)
    }

    /// For an error in the statement at `index`, and at that byte of what was sent for it.
    fn rejection(&self, error: ServerMessage, index: usize, at: Option<usize>) -> Error {
        let step = self.step(index);
        let statement = Some((index + 1, step.statement.start));
        Error::Rejected(Rejection { error, at: at.map(|at| step.source_of(at)), statement })
    }

    /// For an error in the last statement, which was sent by itself.
    pub(super) fn rejection_of_last(&self, error: ServerMessage) -> Error {
        self.rejection_of_one(error, self.last_index(), 0)
    }

    /// For an error in a statement that was sent by itself, after `lead` characters of ours.
    pub(super) fn rejection_of_one(
        &self,
        error: ServerMessage,
        index: usize,
        lead: usize,
    ) -> Error {
        let step = self.step(index);
        let at = byte_in(&step.sql(), &error, lead);
        match self.statements.len() {
            1 if self.file.left_out.is_empty() => {
                let at = at.map(|at| step.source_of(at));
                Error::Rejected(Rejection { error, at, statement: None })
            }
            _ => self.rejection(error, index, at),
        }
    }
}

pub(crate) fn time_for_script(statement_timeout: Duration) -> Duration {
    statement_timeout * MAX_TIMEOUTS_PER_SCRIPT as u32
}

/// The byte of `sql` that the error points to. Its end counts too.
fn byte_in(sql: &str, error: &ServerMessage, lead: usize) -> Option<usize> {
    let whole = Statement { text: sql, start: 0 };
    super::caller_sql::byte_of(&whole, error.position()?.checked_sub(lead + 1)?)
}

impl WriteTransaction<'_> {
    /// Runs a caller's statements in one round trip, and keeps a page of the last one's rows.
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

    /// Runs the statements at these indexes, in one round trip.
    pub(crate) async fn run_chosen(
        &mut self,
        script: &Script<'_>,
        steps: &[usize],
    ) -> Result<Effect, Error> {
        Ok(Effect::of_script(&self.run_steps(script, steps.iter().copied()).await?))
    }

    pub(super) async fn run_steps(
        &mut self,
        script: &Script<'_>,
        steps: impl Iterator<Item = usize>,
    ) -> Result<Reply, Error> {
        let parts: Vec<Part> = steps.map(Part::Step).collect();
        self.run_batch(script, &parts, |_| RowLimits::NONE).await
    }

    /// Our statements that must run just before the script's at `index`.
    fn preludes(&mut self, script: &Script<'_>, index: usize) -> Vec<OwnSql> {
        let check = |table| {
            OwnSql::from(include_str!("copy_meets_rule.sql")).filled("{table}", OwnSql::text(table))
        };
        self.shields
            .remove(&index)
            .into_iter()
            .chain(script.step(index).copies_into().map(check))
            .collect()
    }

    /// For a last statement that is sent by itself.
    pub(super) async fn run_last_preludes(&mut self, script: &Script<'_>) -> Result<(), Error> {
        let preludes = self.preludes(script, script.last_index());
        if preludes.is_empty() {
            return Ok(());
        }
        match self
            .inner
            .session
            .own_script(&OwnSql::join(&preludes, "; "), RowLimits::NONE)
            .await?
            .error
        {
            Some(error) => {
                Err(sequences::refusal(&error).unwrap_or_else(|| Error::rejected(error)))
            }
            None => Ok(()),
        }
    }

    /// One round trip. The reply has a result for each part.
    pub(super) async fn run_batch(
        &mut self,
        script: &Script<'_>,
        parts: &[Part<'_>],
        limits: impl Fn(usize) -> RowLimits,
    ) -> Result<Reply, Error> {
        let mut sql = String::new();
        // For each statement that is sent, its place among the parts. A prelude has none.
        let mut sent: Vec<Option<usize>> = Vec::new();
        // For each of the script's statements: how many are sent before it, its index and its first byte.
        let mut placed: Vec<(usize, usize, usize)> = Vec::new();
        for (place, part) in parts.iter().enumerate() {
            sql.push_str(if place == 0 { "" } else { ";\n" });
            match *part {
                Part::Own(own) => sql.push_str(&marked([own.as_str()])),
                Part::Step(index) | Part::Rewritten(index, _) => {
                    let before = sent.len();
                    for prelude in self.preludes(script, index) {
                        sql.extend([&marked([prelude.as_str()]), ";\n"]);
                        sent.push(None);
                    }
                    placed.push((before, index, sql.len()));
                    match part {
                        Part::Rewritten(_, text) => sql.push_str(text),
                        _ => sql.push_str(&script.step(index).sql()),
                    }
                }
            }
            sent.push(Some(place));
        }
        let limits =
            |index: usize| sent.get(index).copied().flatten().map_or(RowLimits::NONE, &limits);
        let has_more = placed.last().is_some_and(|last| last.1 + 1 < script.statements.len());
        let after = if has_more { READ_AS_WE_DO.as_slice() } else { &[] };
        sql.extend(after.iter().map(|&setting| format!(";\n{}", marked([setting]))));

        let mut flight = Flight::default();
        flight.script(self.grant, &sql).map_err(Error::Lost)?;
        let timeouts = placed.len().clamp(1, MAX_TIMEOUTS_PER_SCRIPT) as u32;
        let mut reply = self.inner.session.exchange(flight, timeouts, limits).await?;
        if let Some(error) = reply.error.take() {
            if let Some(refusal) = sequences::refusal(&error) {
                return Err(refusal);
            }
            // A syntax error anywhere stops them all, so its position counts before their number.
            let (at, finished) = (byte_in(&sql, &error, 0), reply.results.len());
            let has_begun = |&&(place, _, start): &&(usize, usize, usize)| {
                at.map_or(place <= finished, |at| start <= at)
            };
            return Err(match placed.iter().rfind(has_begun) {
                Some(&(_, index, start)) => {
                    let is_as_written =
                        parts.iter().any(|part| matches!(part, Part::Step(own) if *own == index));
                    script.rejection(
                        error,
                        index,
                        at.filter(|_| is_as_written).map(|at| at - start),
                    )
                }
                None => Error::rejected(error),
            });
        }
        if reply.results.len() != sent.len() + after.len() || !self.inner.session.in_transaction() {
            let cause = Error::Unexpected(
                "Postgres split the script into other statements than we did".into(),
            );
            return Err(unknown(cause, None));
        }
        let mut places = sent.iter();
        reply.results.retain(|_| places.next().is_some_and(Option::is_some));
        Ok(reply)
    }
}
