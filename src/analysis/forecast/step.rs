//! Describes what one statement is expected to do.

use serde::Serialize;

use super::{Lock, world::Id};

/// How risky a statement is. The variants go from the mildest to the worst.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    #[default]
    Safe,
    /// The statement blocks reads or writes for only a moment, or it has a warning.
    Caution,
    /// Some of what the statement does cannot be predicted.
    Unknown,
    /// The statement blocks reads or writes for a time that grows with a table's size.
    Blocking,
    /// Another object stops working.
    Breaking,
    /// Data is lost.
    Destructive,
    Fails,
}

/// The prediction for one statement. Its findings are plain sentences.
#[derive(Default)]
pub struct Step {
    /// Statements are numbered from 1.
    pub number: usize,
    pub line: usize,
    /// This is the start of the statement, on one line.
    pub sql: String,
    /// These are the effects on tables and views that exist before the script, in the order of
    /// their first use.
    pub effects: Vec<TableEffect>,
    pub breaks: Vec<Break>,
    pub loses: Vec<String>,
    pub fails: Vec<String>,
    pub unknown: Vec<String>,
    pub warnings: Vec<String>,
    /// These warnings say that something comes to mean or do something else. They are in `warnings`
    /// too, and unlike the other warnings they reach the summary.
    pub changes: Vec<String>,
    /// These statements can run in this one's place, each in a transaction of its own.
    pub safer: Vec<String>,
    /// These are its changes of type that rewrite a table with rows.
    pub retypes: Vec<Retype>,
    pub needs_own_transaction: bool,
    /// This is true if the statement blocks others for long in a way that its table locks do not
    /// show: by locks on rows, or by the locks that earlier statements still hold.
    pub blocks_otherwise: bool,
}

/// A change of a column's type, in the statement's own words.
pub struct Retype {
    pub table: Id,
    /// This is the column's plain name.
    pub column: String,
    /// This is the new type, as `format_type` would print it if it is a whole number.
    pub r#type: String,
    pub collation: Option<String>,
    pub using: Option<String>,
    /// This is false if the statement has other actions too.
    pub is_alone: bool,
}

/// What a statement does to one table.
#[derive(Clone)]
pub struct TableEffect {
    pub table: Id,
    pub lock: Lock,
    /// Others are blocked as if by this lock. It can be stronger than `lock`, since a locked index
    /// stops its table's readers too.
    pub blocks_as: Lock,
    /// The statement waits as if for this lock. It can be stronger than `lock`, since
    /// `CONCURRENTLY` waits for other transactions to end.
    pub waits_as: Lock,
    pub rewrites: bool,
    pub scans: bool,
    /// This is true if the planner decides whether the table is scanned.
    pub is_guess: bool,
}

/// An object that stops working.
#[derive(Clone, Serialize)]
pub struct Break {
    pub kind: String,
    pub name: String,
    pub found_by: Evidence,
    pub reason: String,
    /// This is true if a later statement of the script puts the object right.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub mended_later: bool,
    /// This is true if the object still exists, so that naming it is not enough to say what is
    /// wrong.
    #[serde(skip)]
    pub is_kept: bool,
}

/// How we know that an object breaks.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// Postgres itself records the dependency.
    Dependency,
    /// A function's body has the name, which may yet mean something else.
    Text,
}

impl Step {
    pub fn lasting_breaks(&self) -> impl Iterator<Item = &Break> {
        self.breaks.iter().filter(|broken| !broken.mended_later)
    }

    pub fn is_blocking(&self) -> bool {
        self.blocks_otherwise
            || (self.blocks_writes() && self.effects.iter().any(|effect| effect.scans))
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
        self.effects.iter().any(|effect| effect.blocks_as.blocks_writes())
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
