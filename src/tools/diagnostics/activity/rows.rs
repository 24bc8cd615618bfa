//! The rows of the reply's tables of connections and of roots, and its pile-up.

use serde::Serialize;

use super::wording::{self, HowToEnd};
use crate::{
    analysis::activity::{Activity, Connection, PileUp, Root, Wait},
    output::Fold,
    sql,
};

/// Two like waiters are as quickly read as one line about them.
const FEWEST_TO_FOLD: usize = 3;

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

#[derive(Serialize)]
pub struct PileUpField<'a> {
    table: &'a str,
    queued_pids: Vec<i32>,
    waiting_behind: usize,
    #[serde(flatten)]
    how_to_cancel: HowToEnd,
}

/// Says for each row how Markdown shows it. Like waiters are one line, that of the oldest.
pub fn folds(rows: &[ConnectionRow]) -> Vec<Fold> {
    let likenesses: Vec<_> = rows.iter().map(ConnectionRow::likeness).collect();
    let fold = |(index, row): (usize, &ConnectionRow)| {
        let own = likenesses.get(index)?;
        own.as_ref()?;
        let count = likenesses.iter().filter(|other| *other == own).count();
        let is_first = likenesses.iter().position(|other| other == own) == Some(index);
        (count >= FEWEST_TO_FOLD).then(|| match is_first {
            true => Fold::Heads(format!("{} and {} like it", row.connection.pid, count - 1)),
            false => Fold::Hidden,
        })
    };
    rows.iter().enumerate().map(|row| fold(row).unwrap_or(Fold::Alone)).collect()
}

impl<'a> ConnectionRow<'a> {
    pub fn new(now: &'a Activity, connection: &'a Connection) -> Self {
        let wait = now.wait_of(connection);
        let lock_summary = wait.map(wording::as_seen_by_waiter);
        Self { connection, lock: wait.map(Lock::new), lock_summary }
    }

    /// Waiters are alike if one program runs one statement in them, whatever its constants, and
    /// they wait for the same thing.
    fn likeness(&self) -> Option<impl PartialEq> {
        let Connection { user, application_name, query, .. } = self.connection;
        let statement = query.as_deref().map(sql::without_constants);
        Some((self.lock_summary.as_ref()?, user, application_name, statement))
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

impl<'a> PileUpField<'a> {
    pub fn new(pile_up: &'a PileUp) -> Self {
        Self {
            table: &pile_up.table,
            queued_pids: pile_up.requests.iter().map(|request| request.pid).collect(),
            waiting_behind: pile_up.behind,
            how_to_cancel: wording::how_to_cancel(pile_up),
        }
    }
}
