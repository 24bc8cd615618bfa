//! What a write is asked to do, and what it gives.

use serde::Deserialize;

use super::undo::Undoing;
use crate::db::{Changes, Effect, Page, Param, Rows};

pub const COMMITS_BY_ITSELF: &str = "This commits by itself, so it ran outside a transaction: none of this server's \
    settings applied but its limit on waiting for a lock, and what it left in its session may stay on a pooled connection.";

/// SQL to run with writes on, and the terms on which it runs.
#[derive(Deserialize)]
pub struct WriteRequest<'a> {
    pub query: &'a str,
    pub params: Vec<Param<'a>>,
    pub limit: usize,
    pub offset: usize,
    pub dry_run: bool,
    pub max_affected_rows: Option<u64>,
    /// If this is false, a statement that cannot run in a transaction runs outside one.
    pub transaction: bool,
    /// If this is true, a write that cannot be undone is rolled back. If it is false, nothing is kept.
    pub undo: Option<bool>,
    /// Whether the tool keeps undo at all.
    #[serde(skip)]
    pub offers_undo: bool,
}

pub(super) struct Ran {
    /// The effect covers all the statements, and the rows are those of the last.
    pub effect: Effect,
    pub rows: Rows,
    pub changes: Changes,
    pub undoing: Undoing,
}

impl Ran {
    pub fn of_statement(rows: Rows) -> Self {
        Self {
            effect: rows.effect(),
            rows,
            changes: Changes::default(),
            undoing: Undoing::default(),
        }
    }
}

impl WriteRequest<'_> {
    pub(super) fn page(&self) -> Page {
        Page { limit: self.limit, offset: self.offset }
    }
}
