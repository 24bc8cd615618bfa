//! Ends a transaction that has blocked others for too long.
//!
//! Postgres has no such timeout, and a busy connection cannot say what it holds. So a second one
//! watches `pg_locks`, and cancels the first. Without a second, each statement is taken to lock at
//! its start, and gets the time that is left as its timeout.

use std::{pin::pin, time::Duration};

use serde::{Deserialize, de::DeserializeOwned};

use super::{Error, Record, WriteTransaction, watcher::Watcher};
use crate::{host::within, sql::OwnSql};

/// A function can catch a cancellation.
const WAIT_FOR_CANCEL: Duration = Duration::from_millis(500);

const BLOCKING: &str = include_str!("lock_blocking.sql");
/// By its transaction, since a pool may have given the process to someone else.
const SIGNAL: &str = "SELECT {function}(pid) FROM pg_locks \
                      WHERE virtualxid = virtualtransaction AND virtualxid = $1::json ->> 'transaction'";

pub(crate) struct LockLimit {
    most_ms: u64,
    watcher: Option<Watcher>,
    /// What `lock_holder.sql` gave, as JSON.
    holder: String,
    /// The last time at which it is known to have blocked nobody.
    free_at_ms: u64,
    held: Option<HeldLock>,
}

#[derive(Deserialize, Clone)]
pub(crate) struct HeldLock {
    pub relation: String,
    pub mode: String,
    /// Others queue behind a request too.
    pub granted: bool,
}

pub(crate) enum Stopped {
    Failed(Error),
    OverLimit {
        /// `None` if nobody could watch.
        lock: Option<HeldLock>,
        /// The number of the script's statement that was cut short.
        statement: Option<usize>,
    },
}

impl From<Error> for Stopped {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl LockLimit {
    pub async fn start(
        transaction: &mut WriteTransaction<'_>,
        most_ms: u64,
    ) -> Result<Self, Error> {
        let holder: Option<Record> =
            transaction.records(include_str!("lock_holder.sql"), &[]).await?.pop();
        Ok(Self {
            most_ms,
            watcher: Watcher::beside(transaction.inner.session).await,
            holder: serde_json::to_string(&holder).unwrap_or_default(),
            free_at_ms: 0,
            held: None,
        })
    }

    /// If it is not, `guard` must be given one statement at a time.
    pub fn is_watching(&self) -> bool {
        self.watcher.is_some()
    }

    pub async fn close(self) {
        if let Some(watcher) = self.watcher {
            watcher.close().await;
        }
    }

    pub(super) async fn guard<'s, T>(
        &mut self,
        transaction: &mut WriteTransaction<'s>,
        work: impl AsyncFnOnce(&mut WriteTransaction<'s>) -> Result<T, Error>,
    ) -> Result<T, Stopped> {
        let host = transaction.inner.session.host.clone();
        if self.held.is_none() {
            self.free_at_ms = host.now_ms();
        }
        if !self.is_watching() {
            return self.by_timeout(transaction, work).await;
        }
        let interval = Duration::from_millis((self.most_ms / 10).clamp(5, 100));
        let mut work = pin!(work(transaction));
        loop {
            let left = self.held.as_ref().map(|_| Duration::from_millis(self.left(host.now_ms())));
            let wait = left.map_or(interval, |left| left.min(interval));
            let done = within(&*host, wait, work.as_mut()).await.transpose()?;
            let asked_at_ms = host.now_ms();
            let looked = self.ask_watcher(BLOCKING.into()).await;
            let is_over = self.is_over(looked?.pop(), asked_at_ms);
            match done {
                Some(done) if !is_over => return Ok(done),
                Some(_) => return Err(self.over_limit(None)),
                None if !is_over => continue,
                None => {}
            }
            self.signal("pg_cancel_backend").await;
            let ended = within(&*host, WAIT_FOR_CANCEL, work.as_mut()).await;
            if ended.is_none() {
                self.signal("pg_terminate_backend").await;
            }
            return Err(self.over_limit(ended.and_then(Result::err)));
        }
    }

    async fn by_timeout<'s, T>(
        &mut self,
        transaction: &mut WriteTransaction<'s>,
        work: impl AsyncFnOnce(&mut WriteTransaction<'s>) -> Result<T, Error>,
    ) -> Result<T, Stopped> {
        let timeout = |ms| OwnSql::from("SET LOCAL statement_timeout = ").number(ms);
        let host = transaction.inner.session.host.clone();
        let usual = transaction.inner.session.target.statement_timeout.as_millis();
        let left = u128::from(self.left(host.now_ms()).max(1));
        let done = async {
            transaction.own_script::<Record>(timeout(left.min(usual))).await?;
            let done = work(transaction).await?;
            transaction.own_script::<Record>(timeout(usual)).await.map(|_| done)
        };
        let done = match done.await {
            Err(error) if error.sqlstate() == Some("57014") && left < usual => {
                return Err(self.over_limit(Some(error)));
            }
            done => done?,
        };
        let held = transaction.records(BLOCKING, &[Some(&self.holder)]).await?.pop();
        if self.is_over(held, host.now_ms()) { Err(self.over_limit(None)) } else { Ok(done) }
    }

    async fn ask_watcher<T: DeserializeOwned>(&mut self, sql: OwnSql) -> Result<Vec<T>, Error> {
        let Some(watcher) = &mut self.watcher else { return Ok(Vec::new()) };
        watcher.ask(&sql, &[Some(&self.holder)]).await
    }

    /// If this fails, dropping the work still drops its connection.
    async fn signal(&mut self, function: &'static str) {
        self.ask_watcher::<Record>(OwnSql::from(SIGNAL).filled("{function}", function)).await.ok();
    }

    fn is_over(&mut self, held: Option<HeldLock>, now_ms: u64) -> bool {
        if held.is_none() {
            self.free_at_ms = now_ms;
        }
        self.held = held;
        self.left(now_ms) == 0
    }

    fn left(&self, now_ms: u64) -> u64 {
        (self.free_at_ms + self.most_ms).saturating_sub(now_ms)
    }

    fn over_limit(&self, cancellation: Option<Error>) -> Stopped {
        let statement = match cancellation {
            Some(Error::Rejected(rejection)) => rejection.statement.map(|(number, _)| number),
            _ => None,
        };
        Stopped::OverLimit { lock: self.held.clone(), statement }
    }
}
