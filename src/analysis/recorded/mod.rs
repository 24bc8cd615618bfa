//! Which statements has this database run, and what did they cost? The answer comes from
//! `pg_stat_statements`. [`Source::find`] learns which version of the extension is installed, and
//! every question is then asked of one view of it that leaves out other databases and this server's
//! own statements. Texts come back as Postgres keeps them, so whoever shows one must mask it.

mod questions;
mod source;

pub use self::{
    questions::{Costliest, Figures, Missing, QueryId, Recorded, Slow, Slowest},
    source::{Source, Unavailable},
};

/// SQL for the column `query` without the subquery that a read puts around a caller's text.
pub const AS_WRITTEN: &str = include_str!("as_written.sql");

/// A recorded statement is held to the same length as SQL that a caller passes in.
pub const MAX_TEXT_CHARS: usize = 100_000;
