//! Takes the constants out of other people's SQL, since they are the values of rows.

use super::{Token, TokenKind, tokens};

/// The numbers in parentheses after these words are a size, as in `varchar(20)`.
#[rustfmt::skip]
const SIZED_TYPES: &[&str] = &[
    "bit", "char", "character", "decimal", "float", "halfvec", "interval", "numeric", "time",
    "timestamp", "timestamptz", "varchar", "varying", "vector",
];

/// pg_stat_statements puts this comment after the first item of a list, in place of the others.
const REST_OF_LIST: &str = "/*, ... */";

/// Puts a new placeholder in place of each constant, as pg_stat_statements would, and removes
/// comments. The text may have been cut anywhere.
pub fn without_constants(text: &str) -> String {
    let numbers =
        tokens(text).filter_map(|token| token.text.strip_prefix('$')?.parse::<u32>().ok());
    let mut number = numbers.max().unwrap_or(0);
    let (mut out, mut end) = (String::with_capacity(text.len()), 0);
    let (mut before, mut place) = (None, Place::Elsewhere);
    let mut all = tokens(text).peekable();
    while let Some(token) = all.next() {
        out.push_str(without_comments(text.get(end..token.start).unwrap_or_default()));
        end = token.end();
        if matches!(token.kind, TokenKind::BlockComment { .. }) {
            break;
        }
        if is_constant(&token, before.as_ref()) && !place.holds_no_value(&token, all.peek()) {
            number = number.saturating_add(1);
            let is_glued = out.ends_with(|c: char| c.is_alphanumeric() || c == '_');
            out.push_str(&format!("{}${number}", if is_glued { " " } else { "" }));
        } else {
            out.push_str(token.text);
        }
        // Where standard_conforming_strings is off, this string goes on, and no one can say how far.
        if token.text.starts_with('\'') && token.text.contains("\\'") {
            break;
        }
        place = place.after(&token, before.as_ref());
        before = Some(token);
    }
    out
}

/// Where a token stands. In some places a number is part of the statement's shape and not a value.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Elsewhere,
    SizeOfType,
    /// The token starts an item of a `GROUP BY` or `ORDER BY`, where a number means a column.
    StartOfKey,
    WithinKey {
        depth: usize,
    },
}

impl Place {
    fn after(self, token: &Token, before: Option<&Token>) -> Self {
        use TokenKind::{CloseBracket, CloseParen, Comma, Literal, OpenBracket, OpenParen, Semi};
        let follows = |words| before.is_some_and(|before| before.is_any_keyword(words));
        let ends_list = token.is_any_keyword(&["select", "values", "set", "returning", "limit"]);
        let depth = match self {
            _ if token.is_keyword("by") && follows(&["group", "order"]) => return Self::StartOfKey,
            Self::Elsewhere if token.kind == OpenParen && follows(SIZED_TYPES) => {
                return Self::SizeOfType;
            }
            Self::SizeOfType if matches!(token.kind, Literal { .. } | Comma) => return self,
            Self::Elsewhere | Self::SizeOfType => return Self::Elsewhere,
            Self::StartOfKey => 0,
            Self::WithinKey { depth } => depth,
        };
        match (token.kind, depth) {
            (OpenParen | OpenBracket, _) => Self::WithinKey { depth: depth + 1 },
            (CloseParen | CloseBracket | Semi, 0) => Self::Elsewhere,
            (CloseParen | CloseBracket, _) => Self::WithinKey { depth: depth - 1 },
            (Comma, 0) => Self::StartOfKey,
            (_, 0) if ends_list => Self::Elsewhere,
            _ => Self::WithinKey { depth },
        }
    }

    fn holds_no_value(self, token: &Token, next: Option<&Token>) -> bool {
        use TokenKind::{CloseParen, Comma, Ident, Semi};
        let stands_alone = next.is_none_or(|next| {
            matches!(next.kind, Comma | CloseParen | Semi | Ident)
                && !next.is_any_keyword(&["in", "between", "is", "not"])
        });
        matches!(self, Self::SizeOfType | Self::StartOfKey)
            && token.text.parse::<u16>().is_ok()
            && stands_alone
    }
}

fn is_constant(token: &Token, before: Option<&Token>) -> bool {
    let is_test = before.is_some_and(|before| before.is_any_keyword(&["is", "not"]));
    matches!(token.kind, TokenKind::Literal { .. })
        || (token.is_any_keyword(&["true", "false"]) && !is_test)
}

fn without_comments(between_tokens: &str) -> &str {
    match between_tokens.trim() {
        "" | REST_OF_LIST => between_tokens,
        _ => " ",
    }
}

#[cfg(test)]
mod tests {
    use super::without_constants;

    #[test]
    fn every_constant_and_comment_goes_and_the_shape_stays() {
        for (text, expected) in [
            (
                "UPDATE t SET a = 'x', b = -1.5, c = true WHERE d = $2",
                "UPDATE t SET a = $3, b = -$4, c = $5 WHERE d = $2",
            ),
            (
                "SELECT E'a\\'b', U&'c', x'ff', $q$d$q$ WHERE e IS NOT true",
                "SELECT $1, $2, $3, $4 WHERE e IS NOT true",
            ),
            (
                "/* ana */ SELECT a -- ben\nFROM t WHERE b LIKE'x' /* cy",
                " SELECT a FROM t WHERE b LIKE $1 ",
            ),
            (
                "SELECT a::numeric(10, 2), f(3) GROUP BY 1, g(4, 5), 2 ORDER BY 6 = a, 1 DESC LIMIT 7",
                "SELECT a::numeric(10, 2), f($1) GROUP BY 1, g($2, $3), 2 ORDER BY $4 = a, 1 DESC LIMIT $5",
            ),
            ("SELECT 1 ORDER BY 1; VALUES (2), (3)", "SELECT $1 ORDER BY 1; VALUES ($2), ($3)"),
            (
                "WHERE a IN ($1 /*, ... */) AND b = 'cut sho",
                "WHERE a IN ($1 /*, ... */) AND b = $2",
            ),
            ("VALUES ('O\\'Neill', 'ana')", "VALUES ($1"),
            ("DO $$ BEGIN PERFORM f('ana", "DO $1"),
        ] {
            assert_eq!(without_constants(text), expected);
        }
    }
}
