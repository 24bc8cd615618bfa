//! The write capability. Nothing of a caller's is ever retried.

use std::{collections::BTreeMap, time::Duration};

use futures::future::LocalBoxFuture;
use serde::{Deserialize, de::DeserializeOwned};

use super::{
    Error, Page, Query, Reader, Record, Rows, Script, Session,
    circumstances::Question,
    decode,
    envelope::{self, Envelope},
    epilogue,
    session::{is_from_the_link, script_flight},
    transaction::{Step, Transaction},
};
use crate::{
    config::WriteGrant,
    pg::{self, Overflow, Param, Reply, RowLimits},
    sql::OwnSql,
};

pub struct Writer<'s> {
    pub(super) session: &'s mut Session,
    pub(super) grant: &'s WriteGrant,
    question: Option<Question>,
}

/// Rolls back unless it is committed.
pub struct WriteTransaction<'s> {
    pub(super) inner: Transaction<'s>,
    pub(super) grant: &'s WriteGrant,
    /// What must run just before a script's statement, by its index, so that a rollback undoes its `setval`.
    pub(super) shields: BTreeMap<usize, OwnSql>,
    /// These statements of ours run just before the commit, in the same round trip as its checks.
    pub(super) at_commit: Vec<OwnSql>,
    /// Once `run_deferred` has run, this says whether the transaction has written anything.
    pub(crate) has_written: bool,
}

pub(crate) struct Committed {
    pub has_written: bool,
    /// They were dropped afterwards.
    pub had_temporary_objects: bool,
}

#[derive(Deserialize, Default)]
struct BeforeCommit {
    transaction_id: Option<String>,
    has_temporary_objects: bool,
}

impl<'s> Writer<'s> {
    pub fn new(session: &'s mut Session, grant: &'s WriteGrant) -> Self {
        Self { session, grant, question: None }
    }

    /// Has the next transaction learn the circumstances of `query` as it begins.
    pub(crate) fn expect(&mut self, query: Query) {
        self.question = Some(Question::about_write(query));
    }

    pub fn reader(&mut self) -> Reader<'_> {
        Reader::new(self.session)
    }

    pub async fn begin(&mut self) -> Result<WriteTransaction<'_>, Error> {
        self.begin_with("BEGIN").await
    }

    /// For work that waits its turn on a lock, and must then see what the last holder did.
    pub async fn begin_read_committed(&mut self) -> Result<WriteTransaction<'_>, Error> {
        self.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED").await
    }

    pub(super) async fn begin_with(
        &mut self,
        begin: &'static str,
    ) -> Result<WriteTransaction<'_>, Error> {
        // This one's commit would make it look as if the last had committed.
        self.session.put_sequences_back().await?;
        let envelope = Envelope::new(begin, &self.session.target).asking(self.question.take());
        let inner = Transaction::begin(self.session, envelope).await?;
        Ok(WriteTransaction::new(inner, self.grant))
    }

    /// Does `work` even if the client has hung up, as for the record of what has already happened.
    pub(crate) async fn regardless<T>(&mut self, work: impl AsyncFnOnce(&mut Self) -> T) -> T {
        self.session.ignores_hang_up = true;
        let done = work(self).await;
        self.session.ignores_hang_up = false;
        done
    }

    pub(crate) async fn pause(&self, duration: Duration) {
        self.session.host.sleep(duration).await;
    }

    pub(crate) fn session(&mut self) -> &mut Session {
        self.session
    }

    /// Leaves `work` to be done once the reply has left.
    pub(crate) fn afterwards(&mut self, work: LocalBoxFuture<'static, ()>) {
        self.session.afterwards(work);
    }
}

impl<'s> WriteTransaction<'s> {
    pub(super) fn new(inner: Transaction<'s>, grant: &'s WriteGrant) -> Self {
        Self { inner, grant, shields: BTreeMap::new(), at_commit: Vec::new(), has_written: false }
    }

    /// Runs one statement of ours, under the login's search path.
    pub async fn records<T: DeserializeOwned>(
        &mut self,
        sql: impl Into<OwnSql>,
        params: &[Param<'_>],
    ) -> Result<Vec<T>, Error> {
        let sql = sql.into();
        decode::of_last(self.inner.run(&[Step::Run(sql.as_str(), params)], decode::LIMITS).await?)
    }

    /// Runs any number of our statements, and returns the rows of the last.
    pub async fn own_script<T: DeserializeOwned>(
        &mut self,
        sql: impl Into<OwnSql>,
    ) -> Result<Vec<T>, Error> {
        decode::of_last(self.inner.session.own_script(&sql.into(), decode::LIMITS).await?)
    }

    /// Runs a statement of ours that may queue for as long as the statement timeout allows.
    pub async fn wait_for_lock(&mut self, sql: OwnSql) -> Result<(), Error> {
        let restore = envelope::lock_timeout(&self.inner.session.target);
        let script = OwnSql::join(&["SET LOCAL lock_timeout = 0".into(), sql, restore], "; ");
        self.own_script::<Record>(script).await.map(drop)
    }

    /// Runs a caller's one statement to its end, however few of its rows are kept.
    pub async fn run_statement(
        &mut self,
        script: &Script<'_>,
        params: &[Param<'_>],
        page: Page,
    ) -> Result<Rows, Error> {
        let limits = page.limits(&self.inner.session.target, Overflow::Drain);
        Ok(Rows::new(self.run_last(script, params, limits).await?, &limits))
    }

    pub(super) async fn run_last(
        &mut self,
        script: &Script<'_>,
        params: &[Param<'_>],
        limits: RowLimits,
    ) -> Result<Reply, Error> {
        self.run_last_preludes(script).await?;
        let mut reply =
            self.inner.run(&[Step::RunForCaller(&script.last.sql(), params)], limits).await?;
        reply.error.take().map_or(Ok(reply), |error| Err(script.rejection_of_last(error)))
    }

    /// Tries `work`. If Postgres refuses it, it is undone and the transaction goes on, unless the
    /// cause was a wait, which whatever comes next would meet too.
    pub(crate) async fn attempt(
        &mut self,
        work: impl AsyncFnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<bool, Error> {
        self.own_script::<Record>("SAVEPOINT attempt").await?;
        let is_done = match work(self).await {
            Ok(()) => true,
            Err(Error::Rejected(refusal))
                if !matches!(refusal.code(), "55P03" | "57014" | "40P01") =>
            {
                false
            }
            Err(error) => return Err(error),
        };
        let end = if is_done { "RELEASE attempt" } else { "ROLLBACK TO attempt; RELEASE attempt" };
        self.own_script::<Record>(end).await.map(|_| is_done)
    }

    /// Runs the checks and triggers that were put off until COMMIT.
    pub async fn run_deferred(&mut self) -> Result<(), Error> {
        self.before_commit().await.map(drop)
    }

    pub async fn roll_back(self) -> Reader<'s> {
        self.inner.session.settle().await;
        Reader::new(self.inner.session)
    }

    pub async fn commit(self) -> Result<(), Error> {
        self.commit_and_report().await.map(drop)
    }

    pub(crate) async fn commit_and_report(mut self) -> Result<Committed, Error> {
        let before = self.before_commit().await?;
        let session = self.inner.session;
        let reply =
            session.exchange_for_good(script_flight(&epilogue::commit())?, RowLimits::NONE).await;
        let is_refused = |reply: &Reply| {
            reply.results.is_empty()
                && reply.error.as_ref().is_some_and(|error| !is_from_the_link(error))
        };
        if !matches!(reply, Err(Error::Cancelled)) && !reply.as_ref().is_ok_and(is_refused) {
            session.sequences_before = None;
        }
        let reply = reply.map_err(|cause| unknown(cause, before.transaction_id.clone()))?;
        match &reply.error {
            // A COMMIT that fails takes the clean-up behind it along.
            Some(_) if reply.results.is_empty() => {
                session.epilogue = Some(epilogue::after_the_fact());
            }
            Some(_) => session.disconnect(),
            None => {}
        }
        match (reply.results.first(), reply.error) {
            (Some(first), _) if first.tag == "COMMIT" => Ok(Committed {
                has_written: self.has_written,
                had_temporary_objects: before.has_temporary_objects,
            }),
            (_, Some(error)) if is_from_the_link(&error) => {
                Err(unknown(Error::rejected(error), before.transaction_id))
            }
            (_, Some(error)) => Err(Error::rejected(error)),
            (_, None) => Err(Error::Unexpected("Postgres answered COMMIT by rolling back".into())),
        }
    }

    async fn before_commit(&mut self) -> Result<BeforeCommit, Error> {
        let mut script = std::mem::take(&mut self.at_commit);
        script.push(include_str!("before_commit.sql").into());
        let before: BeforeCommit =
            self.own_script(OwnSql::join(&script, ";\n")).await?.pop().unwrap_or_default();
        self.has_written = before.transaction_id.is_some();
        Ok(before)
    }
}

pub(super) fn unknown(cause: Error, transaction_id: Option<String>) -> Error {
    match cause {
        Error::Lost(pg::Error::Copy) | Error::Cancelled => cause,
        cause => Error::OutcomeUnknown { cause: Box::new(cause), transaction_id },
    }
}
