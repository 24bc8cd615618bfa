//! Our statements before and after a tool's own.
//!
//! Every setting is local to the transaction, since a pooler hands the connection to someone else
//! next. They use SET LOCAL, which still works where an operator has revoked `set_config`.

use std::time::Duration;

use super::{
    Error, ScopeFault, Session, called_code::Cleared, circumstances::Question, epilogue,
    login_guard,
};
use crate::{
    config::Schemas,
    db::Target,
    pg::{self, Flight, ResultSet, ServerMessage},
    sql::{self, OwnSql},
};

/// While a statement waits for a lock, everything that conflicts with it queues up behind.
const LOCK_TIMEOUT: Duration = Duration::from_secs(3);

/// These fix the form of values. The time zone and the order of day and month stay the login's.
const FIXED_SETTINGS: [&str; 7] = [
    "SET LOCAL idle_in_transaction_session_timeout = '10s'",
    "SET LOCAL client_encoding = 'UTF8'",
    // So that Postgres and our lexer agree on where a string ends.
    "SET LOCAL standard_conforming_strings = on",
    "SET LOCAL DateStyle = ISO",
    "SET LOCAL IntervalStyle = postgres",
    "SET LOCAL bytea_output = hex",
    "SET LOCAL extra_float_digits = 1",
];

#[derive(Clone)]
pub(super) struct Envelope {
    prologue: Vec<(Purpose, OwnSql)>,
    /// Ends the prologue, and is the only part of it whose rows are kept.
    question: Option<Question>,
    pub epilogue: OwnSql,
}

/// Decides what the failure of a statement in the prologue means.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Plain,
    /// Not every server has the setting.
    Optional,
    Isolation,
    TimeZone,
    /// With the URL's parameter that chooses them.
    Schemas(&'static str),
    LoginGuard,
    TenantRole,
}

impl Envelope {
    pub fn new(begin: &'static str, target: &Target) -> Self {
        let timeout = target.statement_timeout.as_millis();
        let empty = Self { prologue: vec![], question: None, epilogue: epilogue::roll_back() };
        let envelope = empty
            .with(begin)
            .with(OwnSql::from("SET LOCAL statement_timeout = ").number(timeout))
            .with(lock_timeout(target))
            // Stops a query whose caller has gone. Servers before 14, and some platforms, refuse it.
            .line(Purpose::Optional, "SET LOCAL client_connection_check_interval = '1s'");
        let envelope = FIXED_SETTINGS.into_iter().fold(envelope, Self::with);
        let caller = target.application_name.iter();
        let caller =
            caller.map(|name| OwnSql::from("SET LOCAL application_name = ").identifier(name));
        let envelope = caller.fold(envelope, Self::with);
        let envelope = match target.connection.as_ref().and_then(|to| to.endpoint.schemas.as_ref())
        {
            Some(schemas) => envelope.line(Purpose::Schemas(schemas.parameter), check_of(schemas)),
            None => envelope,
        };
        match &target.time_zone {
            Some(zone) => envelope
                .line(Purpose::TimeZone, OwnSql::from("SET LOCAL TimeZone = ").identifier(zone)),
            None => envelope,
        }
    }

    pub fn read_only(target: &Target) -> Self {
        Self::new("BEGIN READ ONLY", target)
    }

    /// For SQL that a caller wrote. Before PostgreSQL 16 it can switch read-only mode off, and a
    /// rollback does not undo what it then does to a sequence.
    pub fn for_caller(target: &Target, text: &str, _: Cleared) -> Self {
        let envelope = Self::for_data(target);
        // Where the operator chose a login that writes for a reader, plain queries must still work.
        let is_at_risk =
            target.is_held_to_reading || target.checks_login && sql::may_leave_read_only(text);
        if !is_at_risk {
            return envelope;
        }
        envelope.line(Purpose::LoginGuard, login_guard::for_sequences())
    }

    /// For SQL of ours that shows users' data. A privileged login can act outside any transaction.
    pub fn for_data(target: &Target) -> Self {
        let envelope = Self::read_only(target);
        if !target.checks_login {
            return envelope;
        }
        envelope.line(Purpose::LoginGuard, login_guard::for_reader())
    }

    /// For our own queries, on whose large cost estimates the JIT compiler would waste seconds.
    pub fn for_catalog(target: &Target) -> Self {
        let envelope = Self::new("BEGIN READ ONLY, ISOLATION LEVEL READ COMMITTED", target);
        Self { epilogue: epilogue::after_own_read(), ..envelope }.with("SET LOCAL jit = off")
    }

    /// Checks the login, and leaves it for the tenants' role.
    pub fn for_tenant(target: &Target, schema: &str, role: &str) -> Self {
        Self::read_only(target)
            .with("SET LOCAL jit = off")
            .with("SET LOCAL search_path = pg_catalog, pg_temp")
            .line(Purpose::LoginGuard, login_guard::for_tenants(schema))
            .line(Purpose::TenantRole, OwnSql::from("SET LOCAL ROLE ").identifier(role))
    }

    pub fn with(self, statement: impl Into<OwnSql>) -> Self {
        self.line(Purpose::Plain, statement)
    }

    pub fn asking(self, question: Option<Question>) -> Self {
        Self { question, ..self }
    }

    /// The prologue, up to the question.
    pub fn commands(&self) -> impl Iterator<Item = &OwnSql> {
        self.prologue.iter().map(|(_, sql)| sql)
    }

    pub fn question(&self) -> Option<OwnSql> {
        self.question.as_ref().map(Question::sql)
    }

    /// Adds the whole prologue to a flight, by the extended protocol.
    pub fn write_prologue(&self, flight: &mut Flight) -> Result<(), pg::Error> {
        for (purpose, sql) in &self.prologue {
            match purpose {
                Purpose::LoginGuard => flight.run_recurring(sql.as_str(), &[])?,
                _ => flight.command(sql)?,
            }
        }
        self.question.iter().try_for_each(|question| question.write(flight))
    }

    /// The number of statements in the prologue.
    pub fn length(&self) -> usize {
        self.prologue.len() + usize::from(self.question.is_some())
    }

    /// `last` is the result of the prologue's last statement.
    pub fn take_answer(&self, last: Option<ResultSet>, session: &Session) {
        if let Some((question, answer)) = self.question.as_ref().zip(last) {
            session.circumstances.borrow_mut().learn(answer, question);
        }
    }

    /// Deals with the failure of the prologue's statement at `index`. `Ok` means: try again.
    pub fn recover(&mut self, index: usize, error: ServerMessage) -> Result<(), Error> {
        let has_isolation = self.prologue.iter().any(|(purpose, _)| *purpose == Purpose::Isolation);
        if error.routine() == Some("GetSerializableTransactionSnapshot") && !has_isolation {
            // The nearest that a replica has.
            let isolation = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ";
            self.prologue.insert(1, (Purpose::Isolation, isolation.into()));
            return Ok(());
        }
        match (self.prologue.get(index).map(|(purpose, _)| purpose), error.code()) {
            (Some(Purpose::Optional), "22023" | "42704") => {
                self.prologue.remove(index);
                Ok(())
            }
            (Some(Purpose::TimeZone), "22023") => Err(Error::UnknownTimeZone),
            (Some(&Purpose::Schemas(parameter)), "22P02") => {
                Err(Error::SchemasNotTaken { parameter })
            }
            (Some(Purpose::LoginGuard), _) => {
                Err(login_guard::finding(&error).unwrap_or_else(|| Error::rejected(error)))
            }
            (Some(Purpose::TenantRole), "22023" | "42501" | "42704") => Err(Error::Scope {
                fault: ScopeFault::NotSetUp,
                cause: format!("could not become SCOPE_ROLE: {}", error.message()),
            }),
            // Out of time, which must not pass for a table without policies.
            (None, "57014") => Err(Error::rejected(error)),
            // A note is no reason to fail the call, as where the catalogue is closed to the login.
            (None, _) if self.question.as_mut().is_some_and(Question::ask_less) => Ok(()),
            _ => Err(Error::rejected(error)),
        }
    }

    fn line(mut self, purpose: Purpose, statement: impl Into<OwnSql>) -> Self {
        self.prologue.push((purpose, statement.into()));
        self
    }
}

/// Fails unless the search path begins with `schemas`, since a pooler may have dropped the option.
fn check_of(schemas: &Schemas) -> OwnSql {
    let names: Vec<OwnSql> =
        schemas.names.iter().map(|name| OwnSql::names(&[name.clone()].into())).collect();
    OwnSql::from(include_str!("chosen_schemas.sql")).filled("{names}", OwnSql::join(&names, " || "))
}

/// How long a statement may wait for a lock.
pub(super) fn lock_wait(target: &Target) -> Duration {
    // Below the statement timeout, so that the error names the lock.
    LOCK_TIMEOUT.min(target.statement_timeout * 3 / 4)
}

pub(super) fn lock_timeout(target: &Target) -> OwnSql {
    OwnSql::from("SET LOCAL lock_timeout = ").number(lock_wait(target).as_millis())
}
