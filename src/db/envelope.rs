//! Our statements before and after a tool's own.
//!
//! Every setting is local to the transaction, since a pooler hands the connection to someone else
//! next. They use SET LOCAL, which still works where an operator has revoked `set_config`.

use std::time::Duration;

use super::{Error, seal::Seal};
use crate::{config::Settings, pg::ServerMessage, sql::OwnSql};

/// While a statement waits for a lock, everything that conflicts with it queues up behind.
const LOCK_TIMEOUT: Duration = Duration::from_secs(3);

const FIXED_SETTINGS: [&str; 8] = [
    "SET LOCAL idle_in_transaction_session_timeout = '10s'",
    "SET LOCAL client_encoding = 'UTF8'",
    // So that Postgres and our lexer agree on where a string ends.
    "SET LOCAL standard_conforming_strings = on",
    "SET LOCAL DateStyle = ISO",
    "SET LOCAL IntervalStyle = postgres",
    "SET LOCAL TimeZone = 'UTC'",
    "SET LOCAL bytea_output = hex",
    "SET LOCAL extra_float_digits = 1",
];

/// Stops a query whose caller has gone. Servers before 14, and some platforms, refuse it.
const CHECK_INTERVAL: &str = "SET LOCAL client_connection_check_interval = '1s'";

/// Fails, rather than returning a row, so that Postgres skips the rest of a pipeline.
const REFUSE_PRIVILEGED_LOGIN: &str = include_str!("privileged_login.sql");
const PRIVILEGED_MARK: &str = "privileged login <";

#[derive(Clone)]
pub(super) struct Envelope {
    pub prologue: Vec<OwnSql>,
    /// One text, so that a pooler runs all of it on the connection that held the transaction.
    pub epilogue: OwnSql,
    /// Makes the transaction a tenant's, once the prologue has run.
    pub seal: Option<Seal>,
}

impl Envelope {
    pub fn new(begin: &'static str, settings: &Settings) -> Self {
        let timeout = settings.statement_timeout;
        let mut prologue = vec![
            begin.into(),
            OwnSql::from("SET LOCAL statement_timeout = ").number(timeout.as_millis()),
            lock_timeout(settings),
            CHECK_INTERVAL.into(),
        ];
        prologue.extend(FIXED_SETTINGS.map(OwnSql::from));
        Self {
            prologue,
            epilogue: "ROLLBACK; SELECT pg_catalog.pg_advisory_unlock_all()".into(),
            seal: None,
        }
    }

    pub fn read_only(settings: &Settings) -> Self {
        Self::new("BEGIN READ ONLY", settings)
    }

    /// For SQL that a caller wrote. A privileged login can act outside any transaction.
    pub fn for_caller(settings: &Settings) -> Self {
        let envelope = Self::read_only(settings);
        if settings.allow_privileged_login || settings.write_grant().is_some() {
            return envelope;
        }
        envelope.with(REFUSE_PRIVILEGED_LOGIN)
    }

    /// For our own queries, on whose large cost estimates the JIT compiler would waste seconds.
    pub fn for_catalog(settings: &Settings) -> Self {
        Self::read_only(settings).with("SET LOCAL jit = off")
    }

    pub fn with(mut self, statement: impl Into<OwnSql>) -> Self {
        self.prologue.push(statement.into());
        self
    }

    /// Deals with the failure of the prologue's statement at `index`. `Ok` means: try again.
    pub fn recover(&mut self, index: usize, error: ServerMessage) -> Result<(), Error> {
        let failed = self.prologue.get(index).map(OwnSql::as_str);
        if failed == Some(CHECK_INTERVAL) && matches!(error.code(), "22023" | "42704") {
            self.prologue.remove(index);
            return Ok(());
        }
        let marked =
            error.message().split_once(PRIVILEGED_MARK).and_then(|(_, rest)| rest.rsplit_once('>'));
        match marked {
            Some((role, _)) => Err(Error::PrivilegedLogin { role: role.to_owned() }),
            None => Err(Error::rejected(error)),
        }
    }
}

pub(super) fn lock_timeout(settings: &Settings) -> OwnSql {
    // Below the statement timeout, so that the error names the lock.
    let timeout = LOCK_TIMEOUT.min(settings.statement_timeout * 3 / 4);
    OwnSql::from("SET LOCAL lock_timeout = ").number(timeout.as_millis())
}
