//! The lock limit for a statement that runs outside a transaction.
//!
//! Behind a pooler no SET reaches such a statement, and its request for a lock would stay queued,
//! with all traffic behind it. So a second connection finds it by a marker in its text, and cancels it.

use std::{pin::pin, time::Duration};

use super::{
    Error, HeldLock, Record, Session,
    envelope::{Envelope, lock_wait},
    transaction::Transaction,
    watcher::Watcher,
};
use crate::{host::within, pg::Reply, sql::OwnSql};

const INTERVAL: Duration = Duration::from_millis(100);
const SEES_ACTIVITY: &str = "SELECT WHERE current_setting('track_activities')::boolean";

/// Stands first in a statement's text, since `pg_stat_activity` keeps only the start.
#[derive(Clone, Copy, Default)]
pub(crate) struct Marker(u64);

pub(super) struct RequestLimit {
    watcher: Watcher,
    /// It never connects, and is kept to make another watcher from.
    spare: Session,
    marker: Marker,
}

impl Marker {
    pub fn new() -> Result<Self, Error> {
        // It must fit a bigint.
        getrandom::u64()
            .map(|bits| Self(bits >> 1))
            .map_err(|error| Error::Unexpected(error.to_string()))
    }

    pub fn from_id(id: &str) -> Option<Self> {
        id.parse().ok().map(Self)
    }

    pub fn id(self) -> String {
        self.0.to_string()
    }

    pub fn number(self) -> u64 {
        self.0
    }

    pub(super) fn sql(self) -> OwnSql {
        OwnSql::default().number(self.0.into())
    }

    pub(super) fn comment(self) -> OwnSql {
        OwnSql::from("/*mcp:run ").number(self.0.into()).push("*/ ")
    }

    /// A condition on `pg_stat_activity a`.
    pub(super) fn is_running(self) -> OwnSql {
        OwnSql::from("a.state = 'active' AND starts_with(a.query, '")
            .push(self.comment())
            .push("')")
    }
}

impl From<u64> for Marker {
    fn from(number: u64) -> Self {
        Self(number)
    }
}

impl RequestLimit {
    pub async fn start(session: &mut Session, marker: Marker) -> Result<Self, Error> {
        // The first connection is held meanwhile, or the watcher could take a pool's only one.
        let envelope = Envelope::for_catalog(&session.target);
        let Transaction { session } = Transaction::begin(session, envelope).await?;
        let mut watcher = Watcher::beside(session).await.ok_or(Error::NoWatcher)?;
        if watcher.ask_afresh::<Record>(SEES_ACTIVITY.into()).await?.is_empty() {
            watcher.close().await;
            return Err(Error::NoWatcher);
        }
        Ok(Self { watcher, spare: session.twin(), marker })
    }

    /// Awaits `work`, which runs the marked statement. If its request is withdrawn, its error is
    /// the one that `lock_timeout` would have given.
    pub async fn guard(
        mut self,
        work: impl Future<Output = Result<Reply, Error>>,
    ) -> Result<Reply, Error> {
        let (host, most) = (self.spare.host.clone(), lock_wait(&self.spare.target));
        let (mut work, mut free_at_ms, mut withdrawn) = (pin!(work), host.now_ms(), None);
        let mut done = loop {
            if let Some(done) = within(&*host, INTERVAL, work.as_mut()).await {
                break done;
            }
            let waited = Duration::from_millis(host.now_ms().saturating_sub(free_at_ms));
            let action = match withdrawn {
                _ if waited < most => "NULL AS signalled",
                None => "pg_cancel_backend(a.pid)",
                // A block can catch a cancellation, and ask again.
                Some(_) => "pg_terminate_backend(a.pid)",
            };
            match self.look(action).await {
                Some(_) if waited < most => continue,
                Some(lock) => withdrawn = Some(lock),
                None => {}
            }
            free_at_ms = host.now_ms();
        };
        if done.is_err() {
            // Nobody will be watching any more.
            self.look("pg_cancel_backend(a.pid)").await;
        }
        self.watcher.close().await;
        if let Some((reply, HeldLock { relation, mode, .. })) = done.as_mut().ok().zip(withdrawn)
            && let Some(error) = reply.error.take_if(|error| error.code() == "57014")
        {
            let message = format!(
                "canceling statement, which waited {} ms for {mode} on {relation}",
                most.as_millis()
            );
            reply.error = Some(error.with_field(b'C', "55P03").with_message(&message));
        }
        done
    }

    async fn look(&mut self, action: &'static str) -> Option<HeldLock> {
        let sql = OwnSql::from(include_str!("lock_request.sql"))
            .filled("{action}", action)
            .filled("{is_marked}", self.marker.is_running());
        if let Ok(mut found) = self.watcher.ask_afresh(sql.clone()).await {
            return found.pop();
        }
        self.watcher = Watcher::beside(&self.spare).await?;
        self.watcher.ask_afresh(sql).await.ok()?.pop()
    }
}
