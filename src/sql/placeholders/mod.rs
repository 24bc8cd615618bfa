//! Makes a statement plannable although its `$1`, `$2`... have no values, which is how
//! pg_stat_statements and programs hold them.

mod replacement;
mod spelling;
mod twins;

use std::{collections::HashMap, ops::Range};

use squawk_syntax::{
    SyntaxNode,
    ast::{self, AstNode, BinOp},
};

use self::replacement::Replacement;
pub use self::{replacement::Hint, spelling::respelled};
use crate::sql::{self, Token, TokenKind, span};

/// A statement that is cut at its placeholders, so that anything can be put in their places.
#[derive(Default)]
pub struct Template {
    /// Each piece is some SQL, and then the index of the placeholder that follows it.
    pieces: Vec<(String, usize)>,
    tail: String,
    /// This has a hint for each placeholder, by its index.
    pub hints: Vec<Hint>,
    /// This has the number that each placeholder had in the text, by its index.
    pub numbers: Vec<u16>,
}

pub fn has_any(text: &str) -> bool {
    text.contains('$') && sql::tokens(&respelled(text)).any(|token| is_placeholder(&token))
}

/// Parses a text with placeholders. pg_stat_statements turns `interval '1 day'` into `interval $1`,
/// which is not SQL, so the parser is shown a string of the same length in place of each.
pub fn tree(text: &str) -> Option<SyntaxNode> {
    let mut shown = String::with_capacity(text.len());
    for token in sql::tokens(text).filter(is_placeholder) {
        let blank = " ".repeat(token.text.len().saturating_sub(2));
        shown.extend([text.get(shown.len()..token.start)?, "'", &blank, "'"]);
    }
    shown.push_str(text.get(shown.len()..)?);
    Some(sql::parse(&shown).ok()?.syntax_node())
}

/// Puts NULL in place of each placeholder. The result shows which tables the statement opens, but
/// not what it costs.
pub fn as_nulls(text: &str) -> String {
    Template::of(text).render(|_| "NULL".into()).0
}

/// Puts SQL in place of the placeholder in `column = $1`, for each column that `value` knows.
pub fn with_values<'v>(text: &str, value: impl Fn(&str) -> Option<&'v str>) -> Option<String> {
    let literals = sql::literals(&tree(text)?);
    let value_for = |token: &Token| {
        let own = sql::wrappings(literals.get(&token.start)?).last()?;
        let test = ast::BinExpr::cast(own.parent()?)?;
        let other = test.syntax().children().find(|side| span(side) != span(&own))?;
        let column = other.descendants().filter_map(ast::NameRef::cast).last()?;
        value(&column.text()).filter(|_| matches!(test.op(), Some(BinOp::Eq(_))))
    };
    let (mut filled, mut copied) = (String::new(), 0);
    for token in sql::tokens(text).filter(is_placeholder) {
        if let Some(value) = value_for(&token) {
            filled.extend([text.get(copied..token.start)?, " ", value]);
            copied = token.end();
        }
    }
    (copied > 0).then(|| filled + text.get(copied..).unwrap_or_default())
}

impl Template {
    /// Numbers the placeholders afresh, since Postgres allows no gaps.
    pub fn of(text: &str) -> Self {
        if !has_any(text) {
            return Self { tail: text.into(), ..Self::default() };
        }
        let text = twins::matched(respelled(text));
        let literals = tree(&text).as_ref().map(sql::literals).unwrap_or_default();
        let (mut indexes, mut hints, mut numbers) = (HashMap::new(), Vec::new(), Vec::new());
        // Each edit has some bytes and what takes their place: SQL, and then perhaps a placeholder
        // and more SQL.
        let mut edits: Vec<(Range<usize>, &str, Option<_>)> = Vec::new();
        for token in sql::tokens(&text).filter(is_placeholder) {
            let node = literals.get(&token.start);
            let replacement = node.and_then(Replacement::of).unwrap_or_else(Replacement::kept);
            let kept = replacement.closing.map(|closing| {
                let index = *indexes.entry(token.text).or_insert(hints.len());
                match hints.get_mut(index) {
                    // The placeholder's other use may give it a type.
                    Some(hint @ Hint::Type(_)) => *hint = Hint::Loose,
                    Some(_) => {}
                    None => {
                        hints.push(node.and_then(Hint::of).unwrap_or_default());
                        numbers.push(token.text.trim_start_matches('$').parse().unwrap_or(0));
                    }
                }
                (index, closing)
            });
            edits.push((
                replacement.replaced.unwrap_or(token.start..token.end()),
                replacement.opening,
                kept,
            ));
            edits.extend(replacement.later.map(|(at, added)| (at..at, added, None)));
        }
        edits.sort_by_key(|(bytes, ..)| bytes.start);

        let (mut pieces, mut sql, mut from) = (Vec::new(), String::new(), 0);
        for (bytes, opening, kept) in edits {
            sql.extend([text.get(from..bytes.start).unwrap_or_default(), opening]);
            if let Some((index, closing)) = kept {
                pieces.push((std::mem::replace(&mut sql, closing), index));
            }
            from = bytes.end;
        }
        Self { pieces, tail: sql + text.get(from..).unwrap_or_default(), hints, numbers }
    }

    /// Writes the text. It also gives the byte where each placeholder starts, with its index.
    pub fn render(&self, placeholder: impl Fn(usize) -> String) -> (String, Vec<(usize, usize)>) {
        let (mut text, mut starts) = (String::new(), Vec::new());
        for (sql, index) in &self.pieces {
            text.push_str(sql);
            starts.push((text.len(), *index));
            text.push_str(&placeholder(*index));
        }
        (text + &self.tail, starts)
    }
}

fn is_placeholder(token: &Token) -> bool {
    matches!(token.kind, TokenKind::PositionalParam { .. })
}
