//! Which statements has this database run, and what did they cost? The answer comes from
//! `pg_stat_statements`. [`Source::find`] learns which version of the extension is installed, and
//! every question is then asked of one view of it that leaves out other databases and this server's
//! own statements. Texts come back as Postgres keeps them, so whoever shows one must mask it.
//!
//! What happened in a period is the [`Progress`] between two readings of the [`Counters`].

mod counters;
mod progress;
mod questions;
mod source;
mod tally;

pub use self::{
    counters::Counters,
    progress::{Progress, Run},
    questions::{Costliest, Figures, MAX_TEXT_CHARS, Missing, QueryId, Recorded, Slow, Slowest},
    source::{AS_WRITTEN, Source, Unavailable},
    tally::Tally,
};
