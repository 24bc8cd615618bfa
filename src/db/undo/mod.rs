//! Keeps what is needed to reverse a write, and reverses it.
//!
//! Each row that a write changes is kept as two texts, before and after, in a table of the login's
//! own. They are written in the write's transaction, and never leave Postgres. The caller's statement
//! runs once, inside a `WITH` that stores what its `RETURNING` gives. Once that has locked every row, and
//! before foreign keys act, a function reads the rows that they will reach. Postgres's counters then
//! show what else was written. An undo checks that the rows are as the write left them, and reverses
//! each statement with one of ours, from the last to the first.
//!
//! - `entries` has the SQL that reads kept rows, and `cascades` that which follows foreign keys.
//! - `rewrite` turns one statement into one that keeps its rows, `keep` runs a whole script, and
//!   `tally` checks that nothing was missed.
//! - `records` lists and forgets writes, and `reverse` undoes one with the statements of `reversal`.

mod cascades;
mod entries;
mod keep;
mod records;
mod reversal;
mod reverse;
mod rewrite;
mod tally;

pub(crate) use self::{
    keep::{Keeping, Prepared},
    records::{Counts, Viewer, Write},
    reverse::{Conflict, ConflictKind, Reversed, Undone},
    tally::{Author, Kept},
};
use super::Obstacle;

/// `undo_1.sql` stops at the same number.
pub(crate) const MOST_ROWS: usize = 100_000;
pub(crate) const MOST_BYTES: usize = 256 * 1024 * 1024;

/// Why a write cannot be undone.
#[derive(Clone)]
pub(crate) enum Unkept {
    /// A statement of this kind, such as `truncate`, does more than change rows.
    Command(String),
    /// The statement is too much for our parser, or cannot be rewritten.
    Statement,
    Table(String, Obstacle),
    /// A foreign key changed rows of this table.
    Cascade(String, Obstacle),
    OverLimit,
    /// A trigger or another session moved rows away while they were being kept.
    LostRows,
    /// Before PostgreSQL 18, it is a MERGE that has this property.
    Merge(MergeLimit),
    /// Before PostgreSQL 18, a row is handed over in a setting.
    NoSetConfig,
    /// This SQL would let the login make our table.
    NoTable(String),
    /// One of our statements failed, with this SQLSTATE.
    Failed(String),
}

#[derive(Clone, Copy)]
pub(crate) enum MergeLimit {
    InsideWith,
    /// Its inserted rows can be found only by reading the whole table.
    LargeTable,
    CascadesIntoItself,
}
