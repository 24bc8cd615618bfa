//! Reads a plan's expressions as tokens, which works even where they are too much for the parser.

use crate::sql::{Token, TokenKind, plain_name};

/// Gives the plain name of the column in each `alias.column`.
pub fn column_names(tokens: &[Token]) -> Vec<String> {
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
        plain_name(alias.text).and(plain_name(column.text))
    });
    references.collect()
}

/// Lists the tokens that are outside all parentheses and brackets, with their indexes.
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

/// Takes off one pair of parentheses, if that pair is around all the tokens.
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
