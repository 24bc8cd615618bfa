//! Names as SQL spells them: quoted or folded, and joined by dots.

use std::fmt::{self, Write};

use serde::Deserialize;

use super::Token;

/// Postgres cuts a longer name to this many bytes.
const NAME_BYTES: usize = 63;

/// One name in SQL's spelling: a token of a caller's, or what `quote_ident` gave.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Deserialize)]
pub struct Identifier(String);

impl Identifier {
    pub fn of(token: &Token) -> Option<Self> {
        let is_quoted = token.text.len() > 2 && token.text.starts_with('"');
        let is_name = if is_quoted {
            token.text.ends_with('"')
        } else {
            token.kind == super::TokenKind::Ident
        };
        is_name.then(|| Self(token.text.to_owned()))
    }

    pub fn is_quoted(&self) -> bool {
        self.0.starts_with('"')
    }

    /// The name that the catalogue would hold.
    pub fn plain(&self) -> String {
        let mut name = match self.0.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(inside) => inside.replace("\"\"", "\""),
            None => self.0.to_ascii_lowercase(),
        };
        name.truncate(name.floor_char_boundary(NAME_BYTES));
        name
    }
}

/// Always one line, and still SQL for the same name.
impl fmt::Display for Identifier {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let breaks_line = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
        if !self.0.contains(breaks_line) {
            return out.write_str(&self.0);
        }
        out.write_str("U&")?;
        self.0.chars().try_for_each(|c| match c {
            _ if c == '\\' || breaks_line(c) => write!(out, "\\{:04x}", u32::from(c)),
            _ => out.write_char(c),
        })
    }
}

/// The parts of the `a.b.c` that `tokens` start with, and the tokens after it.
pub fn dotted_name<'t, 'a>(tokens: &'t [Token<'a>]) -> (Vec<Identifier>, &'t [Token<'a>]) {
    let mut parts = Vec::new();
    let mut rest = tokens;
    loop {
        let (token, after) = match rest {
            [token, after @ ..] if parts.is_empty() => (token, after),
            [dot, token, after @ ..] if dot.text == "." => (token, after),
            _ => return (parts, rest),
        };
        let Some(part) = Identifier::of(token) else { return (parts, rest) };
        parts.push(part);
        rest = after;
    }
}
