//! A second connection, which looks at the first while that is busy.

use std::time::Duration;

use serde::de::DeserializeOwned;

use super::{
    Error, Param, Session, decode,
    envelope::Envelope,
    transaction::{Step, Transaction},
};
use crate::{host::within, sql::OwnSql};

/// A pool may have no second connection to give, and the first is idle meanwhile.
const WAIT_FOR_CONNECTION: Duration = Duration::from_secs(4);
const WAIT_FOR_ANSWER: Duration = Duration::from_secs(5);

/// Only the login itself may see and cancel its sessions, whatever role it starts in.
const AS_LOGIN: [&str; 2] = ["SET LOCAL search_path = pg_catalog, pg_temp", "SET LOCAL ROLE NONE"];

/// It keeps a transaction open, since only that keeps a pool's connection its own.
pub(super) struct Watcher(Session);

pub(super) fn envelope_as_login(session: &Session) -> Envelope {
    AS_LOGIN.into_iter().fold(Envelope::for_catalog(&session.target), Envelope::with)
}

impl Watcher {
    /// `None` if no second connection is to be had.
    pub async fn beside(first: &Session) -> Option<Self> {
        let mut session = first.twin();
        // What it watches may go on after the client has gone.
        session.ignores_hang_up = true;
        let begun = Transaction::begin(&mut session, envelope_as_login(first));
        within(&*first.host, WAIT_FOR_CONNECTION, begun).await?.ok()?;
        Some(Self(session))
    }

    pub async fn ask<T: DeserializeOwned>(
        &mut self,
        sql: &OwnSql,
        params: &[Param<'_>],
    ) -> Result<Vec<T>, Error> {
        let host = self.0.host.clone();
        let (mut watching, steps) =
            (Transaction { session: &mut self.0 }, [Step::Run(sql.as_str(), params)]);
        let reply = within(&*host, WAIT_FOR_ANSWER, watching.run(&steps, decode::LIMITS)).await;
        decode::of_last(reply.ok_or(Error::Deadline(WAIT_FOR_ANSWER))??)
    }

    /// Asks, and goes on in a new transaction. `pg_stat_activity` stands still within one, and a
    /// concurrent index build would wait for one that has run a query.
    pub async fn ask_afresh<T: DeserializeOwned>(&mut self, sql: OwnSql) -> Result<Vec<T>, Error> {
        let afresh =
            ["ROLLBACK AND CHAIN", "SET LOCAL idle_in_transaction_session_timeout = '10s'"];
        let script =
            afresh.into_iter().chain(AS_LOGIN).fold(sql, |sql, more| sql.push("; ").push(more));
        let host = self.0.host.clone();
        let reply =
            within(&*host, WAIT_FOR_ANSWER, self.0.own_script(&script, decode::LIMITS)).await;
        let mut reply = reply.ok_or(Error::Deadline(WAIT_FOR_ANSWER))??;
        reply.results.truncate(1);
        decode::of_last(reply)
    }

    pub async fn close(self) {
        self.0.close().await;
    }
}
