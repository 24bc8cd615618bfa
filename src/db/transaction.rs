//! Runs statements inside an envelope, in one flight or step by step.

use super::{Error, Session, circumstances, envelope::Envelope};
use crate::pg::{self, Flight, Param, Reply, RowLimits};

#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    /// Marked as ours, and so left out of the slowest statements.
    Run(&'a str, &'a [Param<'a>]),
    /// Like `Run`, for a statement that is worth keeping prepared.
    RunRecurring(&'a str, &'a [Param<'a>]),
    /// The statement that a caller asked to have run, which is listed among them.
    RunForCaller(&'a str, &'a [Param<'a>]),
    /// Checks a statement without running it.
    Parse(&'a str),
    /// The same, and asks for the types of its parameters.
    Describe(&'a str),
}

/// Dropping it leaves the epilogue with the session, so every path ends in ROLLBACK.
pub(super) struct Transaction<'s> {
    pub session: &'s mut Session,
}

impl<'s> Transaction<'s> {
    /// Awaits the prologue.
    pub async fn begin(session: &'s mut Session, envelope: Envelope) -> Result<Self, Error> {
        Ok(Self::open(session, envelope, circumstances::LIMITS).await?.0)
    }

    /// Also returns the reply to the prologue's commands.
    pub async fn open(
        session: &'s mut Session,
        mut envelope: Envelope,
        limits: RowLimits,
    ) -> Result<(Self, Reply), Error> {
        loop {
            let (mut prologue, question) = (Flight::default(), envelope.question());
            prologue.own_statements(envelope.commands().chain(&question)).map_err(Error::Lost)?;
            let reply = session.start_transaction(prologue, |_| limits).await;
            let mut reply = reply.map_err(Error::if_late_then_busy)?;
            session.epilogue = Some(envelope.epilogue.clone());
            match reply.error.take() {
                None if session.in_transaction() => {
                    let commands = envelope.commands().count().min(reply.results.len());
                    envelope.take_answer(reply.results.drain(commands..).next(), session);
                    return Ok((Self { session }, reply));
                }
                None => return Err(Error::Unexpected("BEGIN opened no transaction".into())),
                Some(error) => envelope.recover(reply.results.len(), error)?,
            }
        }
    }

    /// Runs the steps until one fails, whose error is then in the reply.
    pub async fn run(&mut self, steps: &[Step<'_>], limits: RowLimits) -> Result<Reply, Error> {
        let together = if self.session.target.pipelines() { steps.len().max(1) } else { 1 };
        let mut all = Reply::default();
        for group in steps.chunks(together) {
            let flight = flight(group).map_err(Error::Lost)?;
            all.extend(self.session.exchange(flight, 1, |_| limits).await?);
            if all.error.is_some() {
                break;
            }
        }
        Ok(all)
    }
}

/// A whole transaction that is rolled back. The reply covers `steps` only.
pub(super) async fn run_and_roll_back(
    session: &mut Session,
    mut envelope: Envelope,
    steps: &[Step<'_>],
    limits: RowLimits,
) -> Result<Reply, Error> {
    if !session.target.pipelines() {
        return Transaction::begin(session, envelope).await?.run(steps, limits).await;
    }
    loop {
        // The prologue shares the steps' Sync: if any of it fails, even BEGIN, they are skipped.
        let flight = flight_within(&envelope, steps).map_err(Error::Lost)?;
        let ours = envelope.length();
        let limits_at = |index| match index + 1 {
            number if number > ours => limits,
            number if number > envelope.commands().count() => circumstances::LIMITS,
            _ => RowLimits::NONE,
        };
        let mut reply = session.start_transaction(flight, limits_at).await?;
        session.epilogue = Some(envelope.epilogue.clone());
        let done = reply.results.len();
        match reply.error.take_if(|_| done < ours) {
            Some(error) => envelope.recover(done, error)?,
            None => {
                envelope.take_answer(reply.results.drain(..ours.min(done)).next_back(), session);
                reply.parsed = reply.parsed.saturating_sub(ours);
                return Ok(reply);
            }
        }
    }
}

pub(super) fn flight(steps: &[Step]) -> Result<Flight, pg::Error> {
    finish(Flight::default(), steps)
}

fn flight_within(envelope: &Envelope, steps: &[Step]) -> Result<Flight, pg::Error> {
    let mut flight = Flight::default();
    envelope.write_prologue(&mut flight)?;
    finish(flight, steps)
}

fn finish(mut flight: Flight, steps: &[Step]) -> Result<Flight, pg::Error> {
    for step in steps {
        match step {
            Step::Run(sql, params) => flight.run(sql, params)?,
            Step::RunRecurring(sql, params) => flight.run_recurring(sql, params)?,
            Step::RunForCaller(sql, params) => flight.run_for_caller(sql, params)?,
            Step::Parse(sql) => flight.parse(sql)?,
            Step::Describe(sql) => flight.describe(sql)?,
        }
    }
    flight.sync();
    Ok(flight)
}
