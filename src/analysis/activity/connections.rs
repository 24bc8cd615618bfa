//! Reads the connections of this database, and judges the whole.

use serde::{Deserialize, Serialize};

use super::waits::{PileUp, Root, Wait};
use crate::{
    analysis::recorded::AS_WRITTEN,
    db::{Error, Reader},
    sql::OwnSql,
};

/// A transaction that has been open for this long is worth a word.
const LONG_TRANSACTION_SECONDS: i64 = 60;

/// The lists are cut to their most important entries, and the counts are of everything.
#[derive(Deserialize, Default)]
pub struct Activity {
    /// The connection whose query has run the longest comes first.
    pub connections: Vec<Connection>,
    pub progress: Vec<Progress>,
    /// The root that blocks the most connections comes first.
    pub blocking_roots: Vec<Root>,
    pub total: usize,
    pub active: usize,
    pub idle_in_transaction: usize,
    pub blocked: usize,
    /// This login may not see what so many connections of other roles are doing.
    pub hidden: usize,
    pub root_count: usize,
    /// Each blocked connection in the list has its wait for its first blocker here.
    waits: Vec<Wait>,
    /// This is the largest one, if there are several.
    pile_up: Option<PileUp>,
    oldest_transaction: Option<Transaction>,
}

#[derive(Deserialize, Serialize)]
pub struct Connection {
    pub pid: i32,
    pub user: Option<String>,
    pub application_name: Option<String>,
    state: Option<String>,
    wait_event_type: Option<String>,
    wait_event: Option<String>,
    query_seconds: Option<String>,
    transaction_seconds: Option<String>,
    blocked_by: Vec<i32>,
    root_blockers: Vec<i32>,
    pub query: Option<String>,
}

/// How far an index build, a vacuum or an analysis has got in its present phase.
#[derive(Deserialize, Serialize)]
pub struct Progress {
    pid: i32,
    command: Option<String>,
    table: Option<String>,
    index: Option<String>,
    phase: String,
    phase_percent: Option<String>,
    done: Option<String>,
}

#[derive(Deserialize)]
pub struct Transaction {
    pub pid: i32,
    pub seconds: i64,
}

pub enum Verdict<'a> {
    /// Connections are blocked, and this root blocks the most of them.
    Blocked(&'a Root),
    /// The blocked connections wait for each other in a cycle. This is one of their waits.
    Deadlock(Option<&'a Wait>),
    NothingBlocked {
        long_transaction: Option<&'a Transaction>,
    },
}

impl Activity {
    /// Gives the first `text_chars` characters of each statement. An idle connection that blocks
    /// others is listed whatever `include_idle` says.
    pub async fn read(
        reader: &mut Reader<'_>,
        include_idle: bool,
        text_chars: usize,
    ) -> Result<Self, Error> {
        let sql = OwnSql::from(include_str!("connections.sql"))
            .filled("{locks}", include_str!("locks.sql"))
            .filled("{pile_up}", include_str!("pile_up.sql"))
            .filled("{progress}", include_str!("progress.sql"))
            .filled("{as_written}", AS_WRITTEN);
        let (include_idle, text_chars) = (include_idle.to_string(), text_chars.to_string());
        let params = [Some(&*include_idle), Some(&*text_chars)];
        Ok(reader.records_in_bulk(sql, &params).await?.pop().unwrap_or_default())
    }

    pub fn verdict(&self) -> Verdict<'_> {
        match self.blocking_roots.first() {
            Some(root) => Verdict::Blocked(root),
            None if self.blocked > 0 => Verdict::Deadlock(self.waits.first()),
            None => {
                let is_long = |open: &&Transaction| open.seconds >= LONG_TRANSACTION_SECONDS;
                let long_transaction = self.oldest_transaction.as_ref().filter(is_long);
                Verdict::NothingBlocked { long_transaction }
            }
        }
    }

    /// Gives the pile-up that the chief root has caused, if there is one.
    pub fn pile_up(&self) -> Option<&PileUp> {
        let root = self.blocking_roots.first()?;
        let is_whole = |pile_up: &&PileUp| !pile_up.requests.is_empty();
        self.pile_up.as_ref().filter(is_whole).filter(|pile_up| pile_up.roots.contains(&root.pid))
    }

    pub fn wait_of(&self, connection: &Connection) -> Option<&Wait> {
        self.waits.iter().find(|wait| wait.pid == connection.pid)
    }

    /// Gives the text of every statement in it, for the caller to mask.
    pub fn queries_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let of_roots = self.blocking_roots.iter_mut().map(|root| &mut root.query);
        let requests = self.pile_up.iter_mut().flat_map(|pile_up| &mut pile_up.requests);
        let of_requests = requests.map(|request| &mut request.query);
        let of_connections = self.connections.iter_mut().map(|one| &mut one.query);
        of_connections.chain(of_roots).chain(of_requests).flatten()
    }
}
