//! What a connection waits for, and how the root of its chain can be ended.

use serde::Deserialize;

/// Postgres names a prepared transaction by this pid, since it has no connection.
const PREPARED_PID: i32 = 0;

#[derive(Deserialize)]
pub struct Wait {
    pub pid: i32,
    blocker: i32,
    /// This is the `locktype` of `pg_locks`.
    pub lock_type: String,
    /// There are several tables if the locks do not tell which one it is.
    pub tables: Vec<String>,
    pub index: Option<String>,
    /// This is an advisory lock's key, or the description of another object.
    object: Option<String>,
    pub wanted_mode: String,
    /// This is `None` if the blocker has just let go.
    pub blocker_mode: Option<String>,
    /// Whether the blocker has no lock yet, and is only ahead in the queue for one.
    pub blocker_is_queued: bool,
    prepared: Option<PreparedTransaction>,
}

/// What a lock is on. Most of these belong to one of the wait's `tables`.
pub enum Awaited<'a> {
    Index(&'a str),
    Table,
    Row,
    /// It waits for the end of the transaction that has changed or locked a row.
    TransactionWithRow,
    /// Work that is done CONCURRENTLY waits for the end of every older transaction.
    OlderTransaction,
    AdvisoryLock(&'a str),
    Object(&'a str),
    Other,
}

#[derive(Deserialize)]
pub struct PreparedTransaction {
    /// The id is quoted as a literal.
    pub gid: String,
    pub owner: String,
    pub database: String,
}

/// A connection or prepared transaction that others wait for, and that waits for no one.
#[derive(Deserialize)]
pub struct Root {
    pub pid: i32,
    /// This many connections wait for it, directly or behind others.
    pub blocks: usize,
    pub user: Option<String>,
    pub state: Option<String>,
    pub transaction_seconds: Option<String>,
    pub query: Option<String>,
    /// This is the wait for it that has lasted the longest.
    pub wait: Option<Wait>,
    /// Whether this login has the rights to terminate it.
    pub login_may_end: bool,
    backend_type: Option<String>,
    is_superuser: bool,
    has_autovacuum_role: bool,
}

/// Connections that wait only because a request for a strong lock is ahead of them in a table's
/// queue. Cancelling the request lets them go on.
#[derive(Deserialize)]
pub struct PileUp {
    pub table: String,
    /// This many connections would go on.
    pub behind: usize,
    /// The oldest comes first. There are several if, say, a migration was started twice.
    pub requests: Vec<StrongRequest>,
    /// These are the pids that the requests themselves wait for.
    pub(super) roots: Vec<i32>,
}

#[derive(Deserialize)]
pub struct StrongRequest {
    pub pid: i32,
    pub user: Option<String>,
    pub is_superuser: bool,
    pub wanted_mode: String,
    pub query: Option<String>,
    login_may_cancel: bool,
}

pub enum Remedy<'a> {
    /// The transaction is unknown if its locks were released while they were read.
    RollBackPrepared(Option<&'a PreparedTransaction>),
    /// From PostgreSQL 18, `pg_signal_autovacuum_worker` is a role that may do this.
    CancelAutovacuum { prevents_wraparound: bool, has_autovacuum_role: bool },
    /// A background process has no user.
    Terminate { user: Option<&'a str>, is_superuser: bool },
}

impl Wait {
    /// Gives `None` if the blocker is a prepared transaction.
    pub fn blocker_pid(&self) -> Option<i32> {
        (self.blocker != PREPARED_PID).then_some(self.blocker)
    }

    pub fn awaited(&self) -> Awaited<'_> {
        match (self.lock_type.as_str(), &self.index, &self.object) {
            (_, Some(index), _) => Awaited::Index(index),
            ("relation", ..) => Awaited::Table,
            ("tuple", ..) => Awaited::Row,
            ("transactionid" | "spectoken", ..) => Awaited::TransactionWithRow,
            ("virtualxid", ..) => Awaited::OlderTransaction,
            ("advisory", _, Some(key)) => Awaited::AdvisoryLock(key),
            (_, _, Some(object)) => Awaited::Object(object),
            _ => Awaited::Other,
        }
    }
}

impl PileUp {
    pub fn login_may_cancel(&self) -> bool {
        self.requests.iter().all(|request| request.login_may_cancel)
    }

    /// Cancelling loses the least, so it comes first unless this login can only end the root, and
    /// that would be enough.
    pub fn comes_before(&self, root: &Root) -> bool {
        self.login_may_cancel() || !root.login_may_end || self.roots.len() > 1
    }
}

impl Root {
    pub fn remedy(&self) -> Remedy<'_> {
        if self.pid == PREPARED_PID {
            Remedy::RollBackPrepared(self.wait.as_ref().and_then(|wait| wait.prepared.as_ref()))
        } else if self.backend_type.as_deref() == Some("autovacuum worker") {
            let query = self.query.as_deref().unwrap_or_default();
            Remedy::CancelAutovacuum {
                prevents_wraparound: query.ends_with("prevent wraparound)"),
                has_autovacuum_role: self.has_autovacuum_role,
            }
        } else {
            Remedy::Terminate { user: self.user.as_deref(), is_superuser: self.is_superuser }
        }
    }
}
