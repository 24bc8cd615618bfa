//! The rows of the reply's tables of connections and of roots.

use serde::Serialize;

use super::wording::{self, HowToEnd};
use crate::analysis::activity::{Activity, Connection, Root, Wait};

#[derive(Serialize)]
pub struct ConnectionRow<'a> {
    #[serde(flatten)]
    connection: &'a Connection,
    #[serde(skip_serializing_if = "Option::is_none")]
    lock: Option<Lock<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lock_summary: Option<String>,
}

#[derive(Serialize)]
struct Lock<'a> {
    r#type: &'a str,
    /// A table is given only if it is certain which one it is.
    table: Option<&'a String>,
    wanted_mode: &'a str,
    blocker_mode: Option<&'a str>,
    blocker_is_queued: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    index: Option<&'a str>,
}

#[derive(Serialize)]
pub struct RootRow<'a> {
    pid: i32,
    blocks: usize,
    user: Option<&'a str>,
    state: Option<&'a str>,
    transaction_seconds: Option<&'a str>,
    query: Option<&'a str>,
    #[serde(flatten)]
    how_to_end: HowToEnd,
}

impl<'a> ConnectionRow<'a> {
    pub fn new(now: &'a Activity, connection: &'a Connection) -> Self {
        let wait = now.wait_of(connection);
        let lock_summary = wait.map(wording::as_seen_by_waiter);
        Self { connection, lock: wait.map(Lock::new), lock_summary }
    }
}

impl<'a> Lock<'a> {
    fn new(wait: &'a Wait) -> Self {
        Self {
            r#type: &wait.lock_type,
            table: wait.tables.first().filter(|_| wait.tables.len() == 1),
            wanted_mode: &wait.wanted_mode,
            blocker_mode: wait.blocker_mode.as_deref(),
            blocker_is_queued: wait.blocker_is_queued,
            index: wait.index.as_deref(),
        }
    }
}

impl<'a> RootRow<'a> {
    pub fn new(root: &'a Root) -> Self {
        Self {
            pid: root.pid,
            blocks: root.blocks,
            user: root.user.as_deref(),
            state: root.state.as_deref(),
            transaction_seconds: root.transaction_seconds.as_deref(),
            query: root.query.as_deref(),
            how_to_end: wording::how_to_end(root),
        }
    }
}
