//! The one connection of a request: opened when first needed, and closed after the reply.

use std::{cell::RefCell, rc::Rc, time::Duration};

use super::{Circumstances, Error, connect::connect};
use crate::{
    config::Settings,
    host::{Host, within},
    pg::{self, Connection, Flight, Reply, RowLimits, TransactionStatus},
    sql::OwnSql,
};

/// Postgres's own timeout should speak first, since its error says more.
const GRACE: Duration = Duration::from_secs(2);

pub struct Session {
    host: Rc<dyn Host>,
    pub(super) settings: Rc<Settings>,
    connection: Option<Connection>,
    /// Ends the open transaction. It is sent before the next one begins, or on closing.
    pub(super) epilogue: Option<OwnSql>,
    /// Of the current call, which reads them while a capability holds the session.
    pub(crate) circumstances: Rc<RefCell<Circumstances>>,
}

impl Session {
    pub fn new(host: Rc<dyn Host>, settings: Rc<Settings>) -> Self {
        Self { host, settings, connection: None, epilogue: None, circumstances: Rc::default() }
    }

    pub fn is_connected(&self) -> bool {
        self.connection.is_some()
    }

    pub(crate) fn now_ms(&self) -> u64 {
        self.host.now_ms()
    }

    pub async fn close(mut self) {
        self.settle().await;
        if let Some(mut connection) = self.connection.take() {
            let mut goodbye = Flight::default();
            goodbye.terminate();
            // Nothing is left to lose if this fails.
            within(&*self.host, GRACE, connection.send(goodbye)).await;
        }
    }

    /// Leaves the session with an idle connection.
    pub(super) async fn make_ready(&mut self) -> Result<(), Error> {
        self.make_ready_with(&mut None).await
    }

    /// `make_ready` and `exchange` at once, for a flight that begins its own transaction.
    pub(super) async fn pipeline(
        &mut self,
        flight: Flight,
        limits: impl Fn(usize) -> RowLimits,
    ) -> Result<Reply, Error> {
        let mut unsent = Some(flight);
        self.make_ready_with(&mut unsent).await?;
        self.exchange(unsent.unwrap_or_default(), 1, limits).await
    }

    async fn make_ready_with(&mut self, early: &mut Option<Flight>) -> Result<(), Error> {
        self.settle().await;
        if self.connection.is_none() {
            self.connection = Some(connect(&*self.host, &self.settings.endpoint, early).await?);
        }
        Ok(())
    }

    /// Ends the last transaction, or else drops its connection, which ends it too.
    pub(super) async fn settle(&mut self) {
        let epilogue = self.epilogue.take();
        let Some(mut connection) = self.connection.take() else {
            return;
        };
        if epilogue.is_none() && connection.replies_owed() == 0 {
            self.connection = Some(connection).filter(is_idle);
            return;
        }
        let ended = within(&*self.host, GRACE, end_transaction(&mut connection, epilogue)).await;
        if matches!(ended, Some(Ok(true))) {
            self.connection = Some(connection).filter(is_idle);
        }
    }

    /// Sends a flight and awaits its first reply, for as long as `statements` timeouts allow.
    pub(super) async fn exchange(
        &mut self,
        flight: Flight,
        statements: u32,
        limits: impl Fn(usize) -> RowLimits,
    ) -> Result<Reply, Error> {
        let mut connection = self.connection.take().ok_or(Error::Lost(pg::Error::Closed))?;
        let deadline = self.settings.statement_timeout * statements + GRACE;
        let work = async {
            connection.send(flight).await?;
            connection.receive(limits).await
        };
        let reply = within(&*self.host, deadline, work).await.ok_or(Error::Deadline(deadline))?;
        if connection.status() != TransactionStatus::InDoubt {
            self.connection = Some(connection);
        }
        reply.map_err(Error::Lost)
    }

    pub(super) async fn own_script(
        &mut self,
        sql: &OwnSql,
        limits: RowLimits,
    ) -> Result<Reply, Error> {
        let mut flight = Flight::default();
        flight.own_script(sql).map_err(Error::Lost)?;
        self.exchange(flight, 1, |_| limits).await
    }

    pub(super) fn in_transaction(&self) -> bool {
        self.connection
            .as_ref()
            .is_some_and(|connection| connection.status() == TransactionStatus::Open)
    }

    pub(super) fn disconnect(&mut self) {
        self.connection = None;
    }
}

/// Whether all went well.
async fn end_transaction(
    connection: &mut Connection,
    epilogue: Option<OwnSql>,
) -> Result<bool, pg::Error> {
    if let Some(epilogue) = epilogue {
        let mut flight = Flight::default();
        flight.own_script(&epilogue)?;
        connection.send(flight).await?;
    }
    while connection.replies_owed() > 0 {
        if connection.receive(|_| RowLimits::NONE).await?.error.is_some() {
            return Ok(false);
        }
    }
    Ok(true)
}

fn is_idle(connection: &Connection) -> bool {
    connection.status() == TransactionStatus::Idle
}
