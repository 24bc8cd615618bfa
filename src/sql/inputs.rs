//! Finds the values that a caller gives as text, which Postgres will read as some type.

use std::borrow::Cow;

use super::{Statement, TokenKind, statements};

pub struct Input<'a> {
    pub value: Cow<'a, str>,
    pub place: Place,
    pub statement: Statement<'a>,
    /// The value's token lies between these bytes of the statement.
    pub span: (usize, usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// Parameters are numbered from 1.
    Parameter(usize),
    Literal,
}

/// Lists each string literal, and each use of a parameter that is not NULL.
pub fn inputs<'a>(text: &'a str, params: &'a [Option<&'a str>]) -> impl Iterator<Item = Input<'a>> {
    let has_any = !params.is_empty() || text.contains(['\'', '$']);
    statements(if has_any { text } else { "" }).flat_map(move |statement| {
        statement.tokens().filter_map(move |token| {
            let (value, place) = if matches!(token.kind, TokenKind::PositionalParam { .. }) {
                let number: usize = token.text.get(1..)?.parse().ok()?;
                ((*params.get(number.checked_sub(1)?)?)?.into(), Place::Parameter(number))
            } else {
                (token.string()?, Place::Literal)
            };
            Some(Input { value, place, statement, span: (token.start, token.end()) })
        })
    })
}

impl Input<'_> {
    /// Gives the value, or the first item of an array, if it has the form in which we show a bytea.
    pub fn hex(&self) -> Option<&str> {
        let item = match self.value.strip_prefix('{') {
            Some(items) => {
                items.split(['{', '}', ',', '"', ' ']).find(|item| !matches!(*item, "" | "NULL"))?
            }
            None => &self.value,
        };
        let is_hex = item.len() % 2 == 0 && item.bytes().all(|byte| byte.is_ascii_hexdigit());
        (is_hex && !item.is_empty()).then_some(item)
    }
}
