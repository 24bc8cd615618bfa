//! What happened between two samples, or in several such times that have been joined.

use serde::{Deserialize, Serialize};

use super::{changes::Change, usage::Use};
use crate::analysis::{
    recorded::Run,
    workload::{Gap, Sessions},
};

/// These bound a slice where statements or objects come and go without end.
const MOST_RUNS: usize = 10_000;
const MOST_CHANGES: usize = 200;

#[derive(Default)]
pub struct Slice {
    /// These are in the order of their ids. They are stored by themselves, since a review reads them twice.
    pub runs: Vec<Run>,
    pub details: Details,
}

#[derive(Serialize, Deserialize, Default)]
pub struct Details {
    /// `runs` covers this much of the slice's time.
    pub counted_ms: u64,
    /// This is the time of all statements, with nested ones counted once.
    pub total_ms: f64,
    pub may_lack_calls: bool,
    pub gaps: Vec<Gap>,
    pub sessions: Sessions,
    pub changes: Vec<Change>,
    pub changes_left_out: usize,
    /// These are in the order of their oids.
    pub uses: Vec<Use>,
}

impl Slice {
    /// Adds the slice that follows this one.
    pub fn add(&mut self, next: Self) {
        self.runs.extend(next.runs);
        Run::combine(&mut self.runs);
        self.details.add(next.details);
    }

    /// Keeps the costliest statements and the weightiest changes.
    pub fn trim(&mut self) {
        let Self { runs, details } = self;
        if runs.len() > MOST_RUNS {
            runs.sort_by(|one, other| other.tally.ms.total_cmp(&one.tally.ms));
            runs.truncate(MOST_RUNS);
            runs.sort_by_key(|run| run.id);
            details.may_lack_calls = true;
        }
        details.keep_changes(MOST_CHANGES);
    }
}

impl Details {
    pub fn keep_changes(&mut self, most: usize) {
        if self.changes.len() > most {
            self.changes_left_out += self.changes.len() - most;
            self.changes.sort_by_key(|change| change.event.rank());
            self.changes.truncate(most);
        }
    }

    pub fn add(&mut self, next: Self) {
        self.counted_ms += next.counted_ms;
        self.total_ms += next.total_ms;
        self.may_lack_calls |= next.may_lack_calls;
        self.sessions.add(next.sessions);
        self.changes.extend(next.changes);
        self.changes_left_out += next.changes_left_out;
        self.uses.extend(next.uses);
        Use::combine(&mut self.uses);
        for gap in next.gaps {
            match self
                .gaps
                .last_mut()
                .filter(|last| last.cause == gap.cause && last.span.to == gap.span.from)
            {
                Some(last) => last.span.to = gap.span.to,
                None => self.gaps.push(gap),
            }
        }
    }
}
