//! The idle connections of a platform whose sockets outlive a request, as in a local run.
//!
//! This only stores them. `db/kept.rs` decides which may be kept, and checks each before it is used.

use std::cell::{Cell, RefCell};

use crate::{config, pg::Connection};

/// Calls that follow each other closely need two or three, since each one's clean-up runs during
/// the next.
const MOST_FOR_ONE_LOGIN: usize = 4;
const MOST_IN_ALL: usize = 16;
/// A connection is replaced at this age, so that a new password or `pg_hba.conf` comes to apply.
const LONGEST_LIFE_MS: u64 = 30 * 60 * 1_000;

#[derive(Default)]
pub struct Pool {
    /// The one that was used last comes last.
    idle: RefCell<Vec<Idle>>,
    /// Whether some task is waiting to close them.
    pub(crate) is_watched: Cell<bool>,
}

struct Idle {
    connection: Connection,
    origin: Origin,
    close_at_ms: u64,
}

/// What was true of a connection when it was opened.
pub(crate) struct Origin {
    pub to: config::Connection,
    pub opened_ms: u64,
    /// A digest of whatever Postgres applies only at a login, if the login may read that.
    pub terms: Option<String>,
    /// Whether it leads to PostgreSQL itself, and not to a pooler.
    pub is_direct: bool,
}

impl Pool {
    /// Takes the connection for this login that was used last. The time is checked here too, since
    /// timers stand still while a laptop sleeps.
    pub(crate) fn take(
        &self,
        to: &config::Connection,
        now_ms: u64,
    ) -> Option<(Connection, Origin)> {
        let mut idle = self.idle.borrow_mut();
        let fits = |one: &Idle| one.origin.to.is_same_login(to) && now_ms < one.close_at_ms;
        let index = idle.iter().rposition(fits)?;
        let Idle { connection, origin, .. } = idle.remove(index);
        Some((connection, origin))
    }

    /// Keeps a connection. If that makes too many, it gives back the one that has been idle longest.
    pub(crate) fn put(
        &self,
        mut connection: Connection,
        origin: Origin,
        now_ms: u64,
    ) -> Option<Connection> {
        let mut idle = self.idle.borrow_mut();
        let is_alike = |one: &Idle| one.origin.to.is_same_login(&origin.to);
        let surplus = if idle.iter().filter(|one| is_alike(one)).count() >= MOST_FOR_ONE_LOGIN {
            idle.iter().position(is_alike)
        } else {
            (idle.len() >= MOST_IN_ALL).then_some(0)
        };
        let idle_until_ms = now_ms + origin.to.keep_idle_for.as_millis() as u64;
        let close_at_ms = idle_until_ms.min(origin.opened_ms + LONGEST_LIFE_MS);
        connection.release_memory();
        idle.push(Idle { connection, origin, close_at_ms });
        surplus.map(|index| idle.remove(index).connection)
    }

    /// Drops every connection for this login.
    pub(crate) fn discard(&self, to: &config::Connection) {
        self.idle.borrow_mut().retain(|one| !one.origin.to.is_same_login(to));
    }

    pub(crate) fn take_expired(&self, now_ms: u64) -> Vec<Connection> {
        let mut idle = self.idle.borrow_mut();
        idle.extract_if(.., |one| one.close_at_ms <= now_ms).map(|one| one.connection).collect()
    }

    pub(crate) fn next_expiry_ms(&self) -> Option<u64> {
        self.idle.borrow().iter().map(|one| one.close_at_ms).min()
    }
}
