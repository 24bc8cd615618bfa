//! Turns a statement into a query that a SELECT-only login can have planned.

use crate::sql::{self, Token, TokenKind, deparsed::outermost};

/// The query that finds the same rows as `text`, and takes no row locks. Text that is not
/// understood comes back as it is, for Postgres to judge.
pub fn as_query(text: &str) -> String {
    let statement = sql::statements(text).next();
    let inner = statement.map(|whole| sql::explained(&whole).map_or(whole, |found| found.inner));
    let text = without_row_locks(inner.map_or(text, |statement| statement.text));
    search_of_write(&text).unwrap_or(text)
}

/// `UPDATE t SET .. FROM u WHERE c` and `DELETE FROM t USING u WHERE c` search as
/// `SELECT * FROM t, u WHERE c` does.
fn search_of_write(text: &str) -> Option<String> {
    let tokens: Vec<Token> = sql::tokens(text).collect();
    let top: Vec<&Token> = outermost(&tokens).map(|(_, token)| token).collect();
    let find = |keywords: &[&str], after: usize| {
        let pairs = std::iter::once(None).chain(top.iter().map(Some)).zip(&top);
        let mut clauses = pairs.filter(|(before, _)| {
            !before
                .is_some_and(|token| token.kind == TokenKind::Dot || token.is_keyword("distinct"))
        });
        let found =
            clauses.find(|(_, token)| token.start >= after && token.is_any_keyword(keywords));
        found.map(|(_, token)| **token)
    };
    let verb = find(&["select", "insert", "merge", "update", "delete"], 0)?;
    let is_main = verb.start == top.first()?.start || top.first()?.is_keyword("with");
    if !is_main || !verb.is_any_keyword(&["update", "delete"]) {
        return None;
    }
    let end = find(&["returning"], verb.end()).map_or(text.len(), |token| token.start);
    let filter = find(&["where"], verb.end()).map_or(end, |token| token.start);
    let before_filter = |token: &Token| token.start < filter;
    let (target, others) = if verb.is_keyword("update") {
        let set = find(&["set"], verb.end())?;
        (verb.end()..set.start, find(&["from"], set.end()).filter(before_filter))
    } else {
        let from = find(&["from"], verb.end())?;
        let using = find(&["using"], from.end()).filter(before_filter);
        (from.end()..using.map_or(filter, |token| token.start), using)
    };
    let others = match others {
        Some(keyword) => format!(",{}", text.get(keyword.end()..filter)?),
        None => String::new(),
    };
    let (with, target, filter) =
        (text.get(..verb.start)?, text.get(target)?, text.get(filter..end)?);
    Some(format!("{with}SELECT * FROM {target}{others} {filter}"))
}

/// FOR UPDATE needs a privilege that a reader lacks, and does not change which index helps.
fn without_row_locks(text: &str) -> String {
    let mut tokens = sql::tokens(text).peekable();
    let (mut kept, mut from) = (String::new(), 0);
    while let Some(token) = tokens.next() {
        let locks = |next: &Token| next.is_any_keyword(&["update", "share", "no", "key"]);
        if token.is_keyword("for") && tokens.peek().is_some_and(locks) {
            kept.push_str(text.get(from..token.start).unwrap_or_default());
            let continues = |next: &Token| {
                next.kind != TokenKind::CloseParen
                    && !next.is_any_keyword(&["limit", "offset", "fetch"])
            };
            while let Some(part) = tokens.next_if(continues) {
                from = part.end();
            }
        }
    }
    kept + text.get(from..).unwrap_or_default()
}
