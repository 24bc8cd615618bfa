//! A statement whose `$1`, `$2`... have no values, as pg_stat_statements and programs hold them.

mod form;

use std::collections::HashMap;

use squawk_syntax::SyntaxNode;

use self::form::Form;
use crate::sql::{self, Token, TokenKind};

/// A text in pieces: each is some SQL, and then the index of a placeholder.
pub struct Template {
    pieces: Vec<(String, usize)>,
    tail: String,
    pub count: usize,
    /// For each index, the number that its first placeholder has in the text.
    pub numbers: Vec<u16>,
}

pub fn has_any(text: &str) -> bool {
    sql::tokens(text).any(|token| is_placeholder(&token))
}

/// pg_stat_statements turns `interval '1 day'` into `interval $1`, which is not SQL. So the parser
/// is shown a string of the same length in place of each placeholder.
pub fn tree(text: &str) -> Option<SyntaxNode> {
    let mut shown = String::with_capacity(text.len());
    for token in sql::tokens(text).filter(is_placeholder) {
        let blank = " ".repeat(token.text.len().saturating_sub(2));
        shown.extend([text.get(shown.len()..token.start)?, "'", &blank, "'"]);
    }
    shown.push_str(text.get(shown.len()..)?);
    Some(sql::parse(&shown).ok()?.syntax_node())
}

/// Good for finding out which tables it opens, but not for its cost.
pub fn as_nulls(text: &str) -> String {
    Template::of(text).render(|_| "NULL".into()).0
}

impl Template {
    /// Numbers the placeholders afresh, since Postgres allows no gaps.
    pub fn of(text: &str) -> Self {
        let root = has_any(text).then(|| tree(text)).flatten();
        let literals = root.as_ref().map(sql::literals).unwrap_or_default();
        let mut indexes: HashMap<&str, usize> = HashMap::new();
        let (mut pieces, mut sql, mut from) = (Vec::new(), String::new(), 0);
        let mut numbers = Vec::new();
        for token in sql::tokens(text).filter(is_placeholder) {
            let form = literals.get(&token.start).and_then(Form::of).unwrap_or_else(Form::kept);
            let replaced = form.replaced.unwrap_or(token.start..token.end());
            sql.push_str(text.get(from..replaced.start).unwrap_or_default());
            sql.push_str(form.opening);
            if let Some(closing) = form.closing {
                let next = indexes.len();
                let index = *indexes.entry(form.shared_as.unwrap_or(token.text)).or_insert(next);
                let number = token.text.trim_start_matches('$').parse().unwrap_or(0);
                numbers.extend((index == next).then_some(number));
                pieces.push((std::mem::replace(&mut sql, closing), index));
            }
            from = replaced.end;
        }
        Self {
            pieces,
            tail: sql + text.get(from..).unwrap_or_default(),
            count: indexes.len(),
            numbers,
        }
    }

    /// The text, and for each placeholder in it the byte where it starts and its index.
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
