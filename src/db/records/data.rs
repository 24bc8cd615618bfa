//! Reads of ours that show users' data. Like a caller's query, each passes the check of the login.

use std::time::Duration;

use serde::de::{DeserializeOwned, IgnoredAny};

use super::short_wait;
use crate::{
    db::{Error, NoRead, Reader, called_code::Use, envelope::Envelope},
    pg::Param,
    sql::OwnSql,
};

/// Why one read of rows gave nothing. The next may still succeed.
#[derive(Clone, PartialEq)]
pub(crate) enum Unread {
    Locked,
    TooSlow,
    /// With Postgres's message.
    Failed(String),
    /// Writes need approval, and reading it would be one.
    NoRead(NoRead),
}

impl Reader<'_> {
    /// For a tool that may turn out to have no rows to read, and should be refused all the same.
    pub(crate) async fn check_login(&mut self) -> Result<(), Error> {
        if self.session.target.checks_login {
            self.statistics::<IgnoredAny>("SELECT WHERE false", &[]).await?;
        }
        Ok(())
    }

    /// Like `records`, for a query on `pg_stats`.
    pub(crate) async fn statistics<T: DeserializeOwned>(
        &mut self,
        sql: impl Into<OwnSql>,
        params: &[Param<'_>],
    ) -> Result<Vec<T>, Error> {
        let envelope = self.envelope_for_data().with("SET LOCAL search_path = pg_catalog, pg_temp");
        self.records_in(envelope, &sql.into(), params).await
    }

    /// Runs a query on users' tables for at most `time`, and waits for no lock. The search path is
    /// the login's, since the functions behind views and policies rely on it.
    pub(crate) async fn rows_within<T: DeserializeOwned>(
        &mut self,
        time: Duration,
        sql: &OwnSql,
        params: &[Param<'_>],
    ) -> Result<Result<Vec<T>, Unread>, Error> {
        // The caller chose the relations, and a view among them can call anything.
        match self.pass_gate(sql.as_str(), Use::Run).await {
            Err(Error::NoRead(why)) => return Ok(Err(Unread::NoRead(why))),
            other => other?,
        };
        let time = time.min(self.session.target.statement_timeout).as_millis().max(1);
        let envelope = self
            .envelope_for_data()
            .with(short_wait(&self.session.target))
            .with(OwnSql::from("SET LOCAL statement_timeout = ").number(time));
        match self.records_in(envelope, sql, params).await {
            Err(Error::Rejected(rejection)) => Ok(Err(match rejection.code() {
                "55P03" => Unread::Locked,
                "57014" => Unread::TooSlow,
                _ => Unread::Failed(rejection.message().to_owned()),
            })),
            // It ignored the timeout, and its connection has been dropped.
            Err(Error::Deadline(_)) => Ok(Err(Unread::TooSlow)),
            other => other.map(Ok),
        }
    }

    pub(crate) fn now(&self) -> Duration {
        Duration::from_millis(self.session.now_ms())
    }

    pub(crate) fn statement_timeout(&self) -> Duration {
        self.session.target.statement_timeout
    }

    fn envelope_for_data(&self) -> Envelope {
        Envelope::for_data(&self.session.target).with("SET LOCAL jit = off")
    }
}
