//! Looks inside an EXPLAIN statement.

use super::{Statement, TokenKind};

#[derive(Debug, Clone, Copy)]
pub struct Explained<'a> {
    pub inner: Statement<'a>,
    /// False only if Postgres will surely not run `inner`.
    pub may_run: bool,
}

const ANALYZE: [&str; 2] = ["analyze", "analyse"];

/// `None` if the statement is no EXPLAIN, or has nothing to explain.
pub fn explained<'a>(statement: &Statement<'a>) -> Option<Explained<'a>> {
    let mut tokens = statement.tokens().peekable();
    tokens.next().filter(|first| first.is_keyword("explain"))?;
    let mut first = tokens.next()?;
    let mut may_run = false;

    let query_follows = tokens.peek().is_some_and(|next| {
        next.kind == TokenKind::OpenParen
            || next.is_any_keyword(&["select", "with", "values", "table"])
    });
    if first.kind == TokenKind::OpenParen && !query_follows {
        while let Some(token) = tokens.next_if(|token| token.kind != TokenKind::CloseParen) {
            // A quoted name has too many spellings to rule out.
            let names_it = token.is_any_keyword(&ANALYZE)
                || matches!(token.kind, TokenKind::QuotedIdent { .. });
            let is_off = tokens
                .peek()
                .is_some_and(|value| value.is_any_keyword(&["false", "off"]) || value.text == "0");
            may_run |= names_it && !is_off;
        }
        first = tokens.nth(1)?;
    }
    while first.is_any_keyword(&ANALYZE) || first.is_keyword("verbose") {
        may_run |= first.is_any_keyword(&ANALYZE);
        first = tokens.next()?;
    }
    let inner = Statement {
        text: statement.text.get(first.start..)?,
        start: statement.start + first.start,
    };
    Some(Explained { inner, may_run })
}
