//! Reads a script as its migration runner or psql would, to find which statements run and what is
//! left out.
//!
//! `reader` makes one pass over the text, with `markers` for the runners' comments and `copy` for
//! the rows of a dump. `boilerplate` then removes what generators put around the statements, and
//! `notes` tells the caller of all that was left out.

mod boilerplate;
mod copy;
mod gentle;
mod markers;
mod notes;
mod parts;
mod reader;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use sha2::{Digest, Sha256};

pub use self::{
    gentle::{IN_BATCHES, IN_PARTS, lock_in_attempts},
    parts::SettingsInForce,
};
use super::{Statement, lines::lines};

#[derive(Debug, Default)]
pub struct Migration<'a> {
    /// Pairs of a plain `BEGIN` and `COMMIT` are left out, but any other transaction control is
    /// still among the steps.
    pub steps: Vec<Step<'a>>,
    /// These are in the order of the text.
    pub left_out: Vec<LeftOut>,
    /// This is true if a marker began an up half, which may be empty on purpose.
    has_up_half: bool,
}

/// A statement to run.
#[derive(Debug, Clone, Copy)]
pub struct Step<'a> {
    /// This is the statement as it is written in the file.
    pub statement: Statement<'a>,
    /// Lines are numbered from 1.
    pub line: usize,
    notation: Notation<'a>,
}

#[derive(Debug, Clone, Copy)]
enum Notation<'a> {
    Plain,
    /// The Play framework writes `;;` for a semicolon that ends no statement.
    DoubledSemicolons,
    Copy(copy::Data<'a>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LeftOut {
    pub what: Omission,
    pub line: usize,
    /// This many steps come before the part that is left out.
    pub after_steps: usize,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Omission {
    DownHalf,
    /// Liquibase would pass over this part on PostgreSQL.
    Ignored,
    PsqlCommand,
    Begin,
    Commit,
    /// A plain `SET` puts a timeout to 0.
    NoTimeout,
    ClientEncoding,
}

/// Why none of a script can run.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Unreadable {
    /// The problem is at this byte of the text.
    pub at: usize,
    /// The reason is in whole sentences, and says what to do next.
    pub reason: &'static str,
}

impl<'a> Migration<'a> {
    /// Reads a script, in time that is proportional to its length.
    pub fn read(text: &'a str) -> Result<Self, Unreadable> {
        reader::read(text).map(boilerplate::remove)
    }

    /// Explains why a file has no steps, if that is because its statements do not count.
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

    /// Gives the SHA-256 of what runs. Line endings and whatever lies between the statements make
    /// no difference.
    pub fn checksum(&self) -> String {
        let mut digest = Sha256::new();
        self.steps.iter().for_each(|step| step.add_to(&mut digest));
        hex::encode(digest.finalize())
    }
}

impl<'a> Step<'a> {
    /// This stands in for the last step of a file that has none.
    pub const NONE: Self =
        Self { statement: Statement { text: "", start: 0 }, line: 1, notation: Notation::Plain };

    /// Gives a checksum of this step and of those before it, which have the checksum `earlier`.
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

    /// Gives the text that Postgres is sent.
    pub fn sql(&self) -> Cow<'a, str> {
        match self.notation {
            Notation::Plain => self.statement.text.into(),
            Notation::DoubledSemicolons => self.statement.text.replace(";;", ";").into(),
            Notation::Copy(data) => data.as_insert().into(),
        }
    }

    /// Gives the table that a `COPY` loads, as SQL.
    pub fn copies_into(&self) -> Option<&'a str> {
        match self.notation {
            Notation::Copy(data) => Some(data.table()),
            _ => None,
        }
    }

    /// Finds the byte of the file that the byte `at` of `sql()` came from.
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
