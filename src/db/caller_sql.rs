//! A caller's text on its way to Postgres, and error positions on their way back.

use super::{Error, Rejection};
use crate::{
    pg::{Param, ServerMessage},
    sql::{self, Statement},
};

#[derive(Debug, Clone, Copy)]
pub struct Query<'a> {
    pub text: &'a str,
    pub params: &'a [Param<'a>],
}

impl<'a> Query<'a> {
    /// From the first token to the last, however many statements that is.
    pub(super) fn trimmed(&self) -> Result<Statement<'a>, Error> {
        let mut statements = sql::statements(self.text);
        let first = statements.next().ok_or(Error::NoStatement)?;
        let end = statements.last().unwrap_or(first).end();
        Ok(Statement {
            text: self.text.get(first.start..end).unwrap_or(first.text),
            start: first.start,
        })
    }
}

/// A part of the caller's text within text of ours.
pub(super) struct Embedded<'a> {
    pub sql: String,
    statement: Statement<'a>,
    /// Our text is ASCII, so this counts bytes and characters alike.
    characters_before: usize,
}

impl<'a> Embedded<'a> {
    pub fn bare(statement: Statement<'a>) -> Self {
        Self { sql: statement.text.to_owned(), statement, characters_before: 0 }
    }

    pub fn after(before: &str, statement: Statement<'a>) -> Self {
        Self { sql: [before, statement.text].concat(), statement, characters_before: before.len() }
    }

    /// Puts the text where Postgres accepts nothing but a query.
    pub fn as_subquery(before: &str, statement: Statement<'a>, after: &str) -> Self {
        const OPENING: &str = "SELECT * FROM (\n";
        Self {
            sql: [before, OPENING, statement.text, "\n) q", after].concat(),
            statement,
            characters_before: before.len() + OPENING.len(),
        }
    }

    pub fn rejection(&self, error: ServerMessage) -> Error {
        let character =
            error.position().and_then(|position| position.checked_sub(self.characters_before + 1));
        let at = character.and_then(|character| byte_of(&self.statement, character));
        Error::Rejected(Rejection { error, at, statement: None })
    }
}

/// Where a statement's character, counted from 0, lies in the caller's text. Its end counts too.
pub(super) fn byte_of(statement: &Statement, character: usize) -> Option<usize> {
    let starts = statement.text.char_indices().map(|(at, _)| at);
    starts.chain([statement.text.len()]).nth(character).map(|at| statement.start + at)
}
