//! What one statement is expected to do.

use serde::Serialize;

use super::{Lock, world::Id};

/// From the mildest to the worst.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    #[default]
    Safe,
    /// It takes a lock that blocks reads or writes, but only for a moment; or it has a warning.
    Caution,
    Unknown,
    /// It blocks reads or writes for a time that grows with a table.
    Blocking,
    Breaking,
    Destructive,
    Fails,
}

#[derive(Default)]
pub struct Step {
    /// From 1.
    pub number: usize,
    pub line: usize,
    /// Its start, on one line.
    pub sql: String,
    /// Of the tables and views that exist before the script, in the order of their first use.
    pub touches: Vec<Touch>,
    pub breaks: Vec<Break>,
    pub loses: Vec<String>,
    pub fails: Vec<String>,
    pub unknown: Vec<String>,
    pub warnings: Vec<String>,
    /// The warnings that say what comes to mean or do something else. The summary has these too.
    pub changes: Vec<String>,
    /// Statements to run in its place, each in a transaction of its own.
    pub safer: Vec<String>,
    pub needs_own_transaction: bool,
    /// Through locks on rows, or those of earlier statements.
    pub blocks_otherwise: bool,
}

#[derive(Clone)]
pub struct Touch {
    pub table: Id,
    pub lock: Lock,
    /// A lock that blocks what the statement does: a locked index stops its table's readers too.
    pub blocks_as: Lock,
    /// A lock that waits for what the statement does, which `CONCURRENTLY` makes more.
    pub waits_as: Lock,
    pub rewrites: bool,
    pub scans: bool,
    /// Whether `scans` rests on the planner's choice.
    pub is_guess: bool,
}

#[derive(Clone, Serialize)]
pub struct Break {
    pub kind: String,
    pub name: String,
    pub found_by: Evidence,
    pub reason: String,
    /// Whether a later statement of the script puts it right.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub mended_later: bool,
    /// Whether the object is still there, so that its name alone does not say what is wrong.
    #[serde(skip)]
    pub is_kept: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    Dependency,
    Text,
}

impl Step {
    pub fn lasting_breaks(&self) -> impl Iterator<Item = &Break> {
        self.breaks.iter().filter(|broken| !broken.mended_later)
    }

    pub fn is_blocking(&self) -> bool {
        self.blocks_otherwise
            || (self.blocks_writes() && self.touches.iter().any(|touch| touch.scans))
    }

    pub fn verdict(&self) -> Verdict {
        let findings = [
            (!self.fails.is_empty(), Verdict::Fails),
            (!self.loses.is_empty(), Verdict::Destructive),
            (self.lasting_breaks().next().is_some(), Verdict::Breaking),
            (self.is_blocking(), Verdict::Blocking),
            (!self.unknown.is_empty(), Verdict::Unknown),
            (self.blocks_writes() || !self.warnings.is_empty(), Verdict::Caution),
        ];
        findings.into_iter().find(|(holds, _)| *holds).map_or(Verdict::Safe, |(_, verdict)| verdict)
    }

    fn blocks_writes(&self) -> bool {
        self.touches.iter().any(|touch| touch.blocks_as.blocks_writes())
    }
}

impl Verdict {
    pub fn word(self) -> &'static str {
        match self {
            Self::Safe => "safe",
            Self::Caution => "caution",
            Self::Unknown => "unknown",
            Self::Blocking => "blocking",
            Self::Breaking => "breaking",
            Self::Destructive => "destructive",
            Self::Fails => "fails",
        }
    }
}
