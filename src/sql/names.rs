//! The names of database objects, and how to read them from SQL text.
//!
//! A name has two spellings. The catalogue holds the *plain* one, such as `Line Item`, and SQL writes
//! that as `"Line Item"`. `Identifier` and `QualifiedName` hold SQL's spelling. `Name` and ordinary
//! strings hold the plain one, which `quoting` turns back into SQL.

use std::fmt::{self, Write};

use serde::{Deserialize, Serialize, Serializer};
use squawk_syntax::unescape::{escape_unicode_esc_str, uescape_char};

use super::{Token, TokenKind, qualified, quote_if_needed, tokens};

/// Postgres cuts a longer name to this many bytes.
pub const MOST_NAME_BYTES: usize = 63;

/// The longest dotted name is `database.schema.table.column`, which has this many tokens.
const MOST_NAME_TOKENS: usize = 7;

/// One name in SQL's spelling, as a caller wrote it or as `quote_ident` gave it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Deserialize)]
pub struct Identifier(String);

/// The schema and name of an object that exists, in SQL's spelling. It prints as `schema.name`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct QualifiedName {
    pub schema: Identifier,
    pub name: Identifier,
}

/// A name that a statement uses, in the plain spelling. It prints in SQL's spelling.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    /// Whatever stands before the last dot. For a column, that is a table or an alias.
    pub schema: Option<String>,
    pub name: String,
}

impl Identifier {
    /// Gives `None` for a token that is not a name. That includes `U&"..."`, since a `UESCAPE` after
    /// the token can change what it means; `plain_name` reads the two together.
    pub fn of(token: &Token) -> Option<Self> {
        let is_name = match token.kind {
            TokenKind::QuotedIdent { terminated, uescape } => {
                terminated && !uescape && token.text != "\"\""
            }
            kind => kind == TokenKind::Ident,
        };
        is_name.then(|| Self(token.text.to_owned()))
    }

    /// Spells a plain name as `quote_ident` would.
    pub fn spelling(plain: &str) -> Self {
        Self(quote_if_needed(plain))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_quoted(&self) -> bool {
        self.0.starts_with('"')
    }

    /// Gives the name as the catalogue would hold it.
    pub fn plain(&self) -> String {
        truncate_name(unquote(&self.0).unwrap_or_else(|| self.0.to_ascii_lowercase()))
    }
}

/// The result is always one line, and is still SQL for the same name.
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

impl fmt::Display for QualifiedName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{}", self.schema, self.name)
    }
}

impl Serialize for QualifiedName {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Name {
    pub fn unqualified(name: &str) -> Self {
        Self { schema: None, name: name.to_owned() }
    }

    /// Takes the last two of a dotted name's plain parts.
    pub fn from_parts(mut parts: Vec<String>) -> Option<Self> {
        let name = parts.pop()?;
        Some(Self { schema: parts.pop(), name })
    }

    /// Reads the dotted name that `text` starts with.
    pub fn at_start_of(text: &str) -> Option<Self> {
        Self::from_parts(leading_identifiers(text).iter().map(Identifier::plain).collect())
    }

    /// Says whether this refers to the object `schema.name`. Without a schema of its own it does so
    /// only if the search path leads to that object, which is what `is_visible` says.
    pub fn means(&self, schema: &str, name: &str, is_visible: bool) -> bool {
        self.name == name && self.schema.as_ref().map_or(is_visible, |given| given == schema)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&match &self.schema {
            Some(schema) => qualified(schema, &self.name),
            None => quote_if_needed(&self.name),
        })
    }
}

/// Gives the plain spelling of `text`, if the whole of it is one name: bare, quoted or `U&"..."`.
pub fn plain_name(text: &str) -> Option<String> {
    let all: Vec<Token> = tokens(text).take(4).collect();
    let (first, rest) = all.split_first()?;
    if first.start > 0 || all.last()?.end() < text.len() {
        return None;
    }
    let TokenKind::QuotedIdent { terminated: true, uescape: true } = first.kind else {
        return Identifier::of(first).filter(|_| rest.is_empty()).map(|name| name.plain());
    };
    let escape = match rest {
        [] => '\\',
        [keyword, given] if keyword.is_keyword("uescape") => uescape_char(given.text)?,
        _ => return None,
    };
    let mut decoded = Vec::new();
    let escaped = unquote(first.text.get("U&".len()..)?)?;
    escape_unicode_esc_str(&escaped, escape, |_, character| decoded.push(character.ok()));
    let name: String = decoded.into_iter().collect::<Option<_>>()?;
    (!name.is_empty() && !name.contains('\0')).then(|| truncate_name(name))
}

/// Gives what stands between the double quotes around `text`, or `None` if it has no such quotes.
pub(crate) fn unquote(text: &str) -> Option<String> {
    Some(text.strip_prefix('"')?.strip_suffix('"')?.replace("\"\"", "\""))
}

/// Cuts a plain name to the length that Postgres keeps.
pub(crate) fn truncate_name(mut name: String) -> String {
    name.truncate(name.floor_char_boundary(MOST_NAME_BYTES));
    name
}

/// Splits a text that need not be SQL at each `separator` outside double quotes, in any letter case.
pub(crate) fn split_outside_quotes<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let (mut parts, mut start, mut is_quoted) = (Vec::new(), 0, false);
    for (at, character) in text.char_indices() {
        is_quoted ^= character == '"';
        let here = text.get(at..at + separator.len());
        if at >= start && !is_quoted && here.is_some_and(|it| it.eq_ignore_ascii_case(separator)) {
            parts.extend(text.get(start..at));
            start = at + separator.len();
        }
    }
    parts.extend(text.get(start..));
    parts
}

/// Splits such a text in two, at the first `separator` outside double quotes.
pub(crate) fn split_once_outside_quotes<'a>(
    text: &'a str,
    separator: &str,
) -> Option<(&'a str, &'a str)> {
    let before = *split_outside_quotes(text, separator).first()?;
    Some((before, text.get(before.len() + separator.len()..)?))
}

/// Reads the parts of the dotted name that `text` starts with.
pub(crate) fn leading_identifiers(text: &str) -> Vec<Identifier> {
    dotted_name(&tokens(text).take(MOST_NAME_TOKENS).collect::<Vec<_>>()).0
}

/// Reads the parts of the dotted name that `tokens` start with, and gives the tokens after it too.
pub(super) fn dotted_name<'t, 'a>(tokens: &'t [Token<'a>]) -> (Vec<Identifier>, &'t [Token<'a>]) {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_separator_within_quotes_divides_nothing() {
        assert_eq!(split_outside_quotes(r#"a."b.""c".é."#, "."), ["a", r#""b.""c""#, "é", ""]);
        let halves = split_once_outside_quotes(r#""a on b" ON c on d"#, " on ");
        assert_eq!(halves, Some((r#""a on b""#, "c on d")));
        assert_eq!(split_once_outside_quotes(r#""a.b"#, "."), None);
    }
}
