//! A plan's expressions as tokens. These cut up what is too much for the parser, and the crate
//! exports them.

use crate::sql::{Token, TokenKind, plain_name};

pub struct ColumnReference {
    /// The index of the alias's token. The dot and the column follow it.
    pub at: usize,
    pub alias: String,
    pub column: String,
}

pub fn column_references(tokens: &[Token]) -> Vec<ColumnReference> {
    let references = tokens.windows(3).enumerate().filter_map(|(at, window)| {
        let [alias, dot, column] = window else { return None };
        let before = at.checked_sub(1).and_then(|before| tokens.get(before));
        // Types, collations and functions can have a schema in front.
        let is_other_name = before.is_some_and(|token| {
            matches!(token.kind, TokenKind::Colon | TokenKind::Dot) || token.is_keyword("collate")
        }) || tokens
            .get(at + 3)
            .is_some_and(|next| next.kind == TokenKind::OpenParen);
        if dot.kind != TokenKind::Dot || is_other_name {
            return None;
        }
        Some(ColumnReference {
            at,
            alias: plain_name(alias.text)?,
            column: plain_name(column.text)?,
        })
    });
    references.collect()
}

/// The tokens that are in no parentheses or brackets, with their indexes.
pub fn outermost<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = (usize, &'t Token<'a>)> {
    let mut depth = 0_usize;
    tokens.iter().enumerate().filter(move |(_, token)| {
        match token.kind {
            TokenKind::OpenParen | TokenKind::OpenBracket => depth += 1,
            TokenKind::CloseParen | TokenKind::CloseBracket => depth = depth.saturating_sub(1),
            _ => return depth == 0,
        }
        false
    })
}

/// Without one pair of parentheses, if that pair is around all of it.
pub fn unparenthesised<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    match tokens {
        [first, inner @ .., _]
            if first.kind == TokenKind::OpenParen && outermost(tokens).next().is_none() =>
        {
            inner
        }
        _ => tokens,
    }
}
