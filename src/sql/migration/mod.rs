//! Reads a script as its migration runner or psql would: which statements run, and what does not.

mod boilerplate;
mod copy;
mod markers;
mod notes;
mod parts;
mod reader;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use sha2::{Digest, Sha256};

pub use self::parts::SettingsInForce;
use super::{Statement, lines::lines};

#[derive(Debug, Default)]
pub struct Migration<'a> {
    /// Transaction control other than pairs of a plain BEGIN and COMMIT is still among these.
    pub steps: Vec<Step<'a>>,
    /// In the order of the text.
    pub left_out: Vec<LeftOut>,
    /// Whether a marker began an up half, which may be empty on purpose.
    has_up_half: bool,
}

/// A statement to run.
#[derive(Debug, Clone, Copy)]
pub struct Step<'a> {
    /// As it is written, and where.
    pub statement: Statement<'a>,
    /// From 1.
    pub line: usize,
    notation: Notation<'a>,
}

#[derive(Debug, Clone, Copy)]
enum Notation<'a> {
    Plain,
    /// Play writes `;;` for a semicolon that ends no statement.
    DoubledSemicolons,
    Copy(copy::Data<'a>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LeftOut {
    pub what: Omission,
    pub line: usize,
    /// How many steps come before it.
    pub after_steps: usize,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Omission {
    DownHalf,
    /// Liquibase would pass over it here.
    Ignored,
    PsqlCommand,
    Begin,
    Commit,
    /// A plain SET of a timeout to 0.
    NoTimeout,
    ClientEncoding,
}

/// Why none of a script can run.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Unreadable {
    /// In bytes.
    pub at: usize,
    /// Whole sentences, with the next step.
    pub reason: &'static str,
}

impl<'a> Migration<'a> {
    /// Takes time in proportion to the text.
    pub fn read(text: &'a str) -> Result<Self, Unreadable> {
        reader::read(text).map(boilerplate::remove)
    }

    /// For a file without steps: whether it has statements that do not count.
    pub(crate) fn why_empty(&self, text: &str) -> Option<Unreadable> {
        if self.has_up_half {
            return None;
        }
        let is_sql = |one: &&LeftOut| matches!(one.what, Omission::DownHalf | Omission::Ignored);
        let (at, _) = lines(text, 0).nth(self.left_out.iter().find(is_sql)?.line - 1)?;
        let reason = "This file has nothing to apply: it holds only a down half, or what its runner would pass over. \
                      To run those statements on purpose, send them without the marker.";
        Some(Unreadable { at, reason })
    }

    /// SHA-256 of what runs, whatever the line endings and whatever lies between the statements.
    pub fn checksum(&self) -> String {
        let mut digest = Sha256::new();
        self.steps.iter().for_each(|step| step.add_to(&mut digest));
        hex::encode(digest.finalize())
    }
}

impl<'a> Step<'a> {
    /// Stands in for the last step of a file that has none.
    pub const NONE: Self =
        Self { statement: Statement { text: "", start: 0 }, line: 1, notation: Notation::Plain };

    /// A checksum of this step and of those before it, which have the checksum `earlier`.
    pub fn checksum_after(&self, earlier: &str) -> String {
        let mut digest = Sha256::new_with_prefix(earlier);
        self.add_to(&mut digest);
        hex::encode(digest.finalize())
    }

    fn add_to(&self, digest: &mut Sha256) {
        let rows = match self.notation {
            Notation::Copy(data) => data.rows,
            _ => "",
        };
        for part in [self.statement.text, ";\n", rows] {
            digest.update(part.replace("\r\n", "\n").replace('\r', "\n"));
        }
    }

    /// What Postgres is sent.
    pub fn sql(&self) -> Cow<'a, str> {
        match self.notation {
            Notation::Plain => self.statement.text.into(),
            Notation::DoubledSemicolons => self.statement.text.replace(";;", ";").into(),
            Notation::Copy(data) => data.as_insert().into(),
        }
    }

    /// The table that it loads, as SQL, if it is a COPY.
    pub fn copies_into(&self) -> Option<&'a str> {
        match self.notation {
            Notation::Copy(data) => Some(data.table()),
            _ => None,
        }
    }

    /// The byte of the whole text that the byte `at` of `sql` came from.
    pub fn source_of(&self, at: usize) -> usize {
        let Statement { text, start } = self.statement;
        match self.notation {
            Notation::Plain => start + at.min(text.len()),
            Notation::DoubledSemicolons => {
                let pairs = text.match_indices(";;").enumerate();
                let before = pairs.take_while(|(earlier, (pair, _))| pair - earlier < at).count();
                start + (at + before).min(text.len())
            }
            Notation::Copy(data) => data.row_holding(at).unwrap_or(start),
        }
    }
}
