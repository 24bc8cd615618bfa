//! One reading of every counter that `pg_stat_statements` has for this database.

use serde::{Deserialize, Serialize};

use super::{Source, Tally, Unavailable};
use crate::db::{Packed, Reader};

/// This is ten times what the extension keeps by default.
const MOST_ENTRIES: usize = 50_000;

/// All times in it are by Postgres's clock, in milliseconds since 1970.
#[derive(Serialize, Deserialize)]
pub struct Counters {
    pub(super) read_ms: u64,
    pub(super) started_ms: u64,
    pub(super) reset_ms: Option<u64>,
    pub(super) evictions: Option<u64>,
    pub(super) sees_all: bool,
    pub(super) dates_each_entry: bool,
    /// How many statements of other roles this login may not see.
    pub hidden: usize,
    /// These are in the order of their keys.
    pub(super) entries: Vec<Entry>,
}

/// A statement has an entry for each role that ran it, and another if a function did.
#[derive(Serialize, Deserialize, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub id: i64,
    role: u32,
    pub is_nested: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub key: Key,
    pub tally: Tally,
    pub least_ms: f64,
    pub most_ms: f64,
    pub since_ms: Option<u64>,
    /// Only its text tells, and that is read once the entry has been seen to move.
    pub is_ours: Option<bool>,
}

impl Counters {
    pub async fn read(source: &Source, reader: &mut Reader<'_>) -> Result<Self, Unavailable> {
        #[derive(Deserialize, Default)]
        struct Row {
            read_ms: u64,
            started_ms: u64,
            reset_ms: Option<u64>,
            evictions: Option<u64>,
            sees_all: bool,
            hidden: usize,
            entries: Packed<Entry>,
        }
        let limit = (MOST_ENTRIES + 1).to_string();
        let row: Row = source
            .read_without_texts(reader, include_str!("counters.sql"), &[Some(&limit)])
            .await?;
        let Row { read_ms, started_ms, reset_ms, evictions, sees_all, hidden, entries } = row;
        let Packed(mut entries) = entries;
        if entries.len() > MOST_ENTRIES {
            return Err(Unavailable::TooMany(MOST_ENTRIES));
        }
        entries.sort_by_key(|entry| (entry.key, u64::MAX - entry.tally.calls));
        // An old extension on a new server lists a nested entry as a second one with the same key.
        entries.dedup_by_key(|entry| entry.key);
        let dates_each_entry = source.dates_each_entry();
        Ok(Self {
            read_ms,
            started_ms,
            reset_ms,
            evictions,
            sees_all,
            dates_each_entry,
            hidden,
            entries,
        })
    }

    /// Gives all that has been counted of a statement, and for how many milliseconds, if that is known.
    pub fn lifetime_of(&self, id: i64) -> (Tally, Option<u64>) {
        let first = self.entries.partition_point(|entry| entry.key.id < id);
        let own =
            || self.entries.get(first..).into_iter().flatten().take_while(|one| one.key.id == id);
        let since_ms = own().filter_map(|entry| entry.since_ms).min().or(self.reset_ms);
        (
            own().map(|entry| entry.tally).sum(),
            since_ms.map(|since| self.read_ms.saturating_sub(since).max(1)),
        )
    }

    pub(super) fn entry(&self, key: Key) -> Option<&Entry> {
        self.entries.get(self.entries.binary_search_by_key(&key, |entry| entry.key).ok()?)
    }
}
