//! What the statements did between two readings of the counters.
//!
//! Postgres can reset or evict an entry at any time, and a connection can reach another server. Wherever it is
//! in doubt what an entry did in the period, less is counted and never more.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{
    Counters, Source, Tally, Unavailable,
    counters::{Entry, Key},
};
use crate::{
    db::{Packed, Reader},
    sql::array_of,
};

/// The texts of further statements are read the next time.
const MOST_TEXTS: usize = 5_000;
/// This allows for the rounding in a sum of many times.
const ROUNDING_MS: f64 = 0.01;

/// What one statement did in a period, over all roles.
#[derive(Serialize, Deserialize, Clone, Copy)]
pub struct Run {
    pub id: i64,
    /// The time of a statement that only functions ran is also part of their callers'.
    pub is_nested: bool,
    pub tally: Tally,
}

#[derive(Default)]
pub struct Progress {
    /// These are in the order of their ids, and leave out this server's own statements.
    pub runs: Vec<Run>,
    /// This is the time of all statements, with nested ones counted once.
    pub total_ms: f64,
    /// These are the texts that were not known yet.
    pub texts: BTreeMap<i64, String>,
    /// All counters were reset this long before the later reading, and what ran before that is lost.
    pub reset_ago_ms: Option<u64>,
    /// Some entries were evicted or reset, so calls may be missing.
    pub may_lack_calls: bool,
}

impl Progress {
    /// Gives `None` if the two readings cannot be compared. `later` learns which of its entries are ours.
    pub async fn between(
        (source, reader): (&Source, &mut Reader<'_>),
        earlier: &Counters,
        later: &mut Counters,
        text_chars: usize,
        has_text: impl Fn(i64) -> bool,
    ) -> Result<Option<Self>, Unavailable> {
        if !later.follows(earlier) {
            return Ok(None);
        }
        let mut progress = Self {
            reset_ago_ms: (later.reset_ms.filter(|_| later.reset_ms != earlier.reset_ms))
                .map(|reset_ms| later.read_ms.saturating_sub(reset_ms)),
            may_lack_calls: later.evictions > earlier.evictions,
            ..Self::default()
        };
        let mut has_lost_any = earlier.entries.iter().any(|entry| later.entry(entry.key).is_none());
        let mut moved = Vec::new();
        for entry in &mut later.entries {
            let before = earlier.entry(entry.key);
            let tally =
                match before.map(|before| (before, entry.since(before, later.dates_each_entry))) {
                    Some((before, Some(tally))) => {
                        entry.is_ours = before.is_ours;
                        tally
                    }
                    // The entry is new, or has begun again, so all of it is of this period.
                    _ => {
                        has_lost_any |= before.is_some();
                        entry.tally
                    }
                };
            moved.extend((tally.calls > 0).then_some((entry, tally)));
        }
        progress.may_lack_calls |= has_lost_any && progress.reset_ago_ms.is_none();

        let mut unknown: Vec<_> = (moved.iter_mut())
            .filter(|(entry, _)| {
                entry.is_ours.is_none_or(|is_ours| !is_ours && !has_text(entry.key.id))
            })
            .collect();
        unknown.sort_by(|(_, one), (_, other)| other.ms.total_cmp(&one.ms));
        unknown.truncate(MOST_TEXTS);
        let ids = unknown.iter().map(|(entry, _)| entry.key.id).collect();
        let texts = texts_of(source, reader, &ids, text_chars).await?;
        for (entry, _) in unknown {
            entry.is_ours = Some(!texts.contains_key(&entry.key));
        }
        // The text of a statement's first key stands for it.
        progress.texts =
            texts.into_iter().rev().filter_map(|(key, text)| Some((key.id, text?))).collect();

        for (entry, tally) in moved.iter().filter(|(entry, _)| entry.is_ours != Some(true)) {
            let Key { id, is_nested, .. } = entry.key;
            progress.total_ms += if is_nested { 0.0 } else { tally.ms };
            progress.runs.push(Run { id, is_nested, tally: *tally });
        }
        Run::combine(&mut progress.runs);
        Ok(Some(progress))
    }
}

impl Run {
    /// Leaves one run for each statement, in the order of their ids.
    pub fn combine(runs: &mut Vec<Self>) {
        runs.sort_by_key(|run| run.id);
        runs.dedup_by(|next, kept| {
            if next.id == kept.id {
                kept.tally = kept.tally + next.tally;
                kept.is_nested &= next.is_nested;
            }
            next.id == kept.id
        });
    }
}

impl Counters {
    /// Whether an entry that `earlier` lacks must have begun since then. It need not on another server, whose
    /// start or reset lies before the earlier reading, nor for a login that has been allowed to see more.
    fn follows(&self, earlier: &Self) -> bool {
        let is_same_or_since = |now: u64, then: u64| now == then || now >= earlier.read_ms;
        let resets = self.reset_ms.zip(earlier.reset_ms);
        is_same_or_since(self.started_ms, earlier.started_ms)
            && resets.is_none_or(|(now, then)| is_same_or_since(now, then))
            && (self.sees_all, self.dates_each_entry, self.reset_ms.is_some())
                == (earlier.sees_all, earlier.dates_each_entry, earlier.reset_ms.is_some())
    }
}

impl Entry {
    /// Gives what was added to `before`, or `None` if the entry has been counted afresh since then.
    fn since(&self, before: &Self, dates_each_entry: bool) -> Option<Tally> {
        let added = self.tally.less(&before.tally).filter(|_| self.since_ms == before.since_ms)?;
        // Without a date, a fresh entry that has overtaken the old one gives itself away by its extremes.
        let continues = self.least_ms <= before.least_ms
            && self.most_ms >= before.most_ms
            && added.ms <= added.calls as f64 * (self.most_ms + ROUNDING_MS) + ROUNDING_MS;
        (dates_each_entry || continues).then_some(added)
    }
}

/// The result lacks the entries that are ours.
async fn texts_of(
    source: &Source,
    reader: &mut Reader<'_>,
    ids: &BTreeSet<i64>,
    text_chars: usize,
) -> Result<BTreeMap<Key, Option<String>>, Unavailable> {
    const TEXTS: &str = include_str!("texts.sql");
    if ids.is_empty() {
        return Ok(BTreeMap::new());
    }
    let (ids, text_chars) = (array_of(ids), text_chars.to_string());
    let params = [Some(&*ids), Some(&*text_chars)];
    let row: Option<_> = match source.read(reader, TEXTS, &params).await {
        Err(Unavailable::TextsDoNotConvert) => {
            source.read_without_texts(reader, TEXTS, &params).await?
        }
        row => row?,
    };
    Ok(Packed::<(Key, Option<String>)>::only(row).into_iter().collect())
}
