//! Finds the calls of `setval` in a statement, and the sequences that they name.

use serde::Serialize;

use super::{Identifier, Statement, Token, do_block_body, tokens};

/// The longest first argument that we understand has this many tokens, with its parenthesis and its
/// comma.
const MOST_TOKENS: usize = 14;

/// A sequence, or a table and the column that owns one.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct NamedSequence {
    relation: String,
    column: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Setval {
    Of(Vec<NamedSequence>),
    /// The sequence is worked out as the statement runs.
    OfAny,
    /// The statement only defines a function that calls `setval`.
    Defined,
}

impl Setval {
    pub fn in_statement(statement: &Statement) -> Option<Self> {
        if !Self::is_mentioned_in(statement.text) {
            return None;
        }
        let mut head = statement.tokens().take(4);
        if statement.starts_with_any(&["create"])
            && head.any(|token| token.is_any_keyword(&["function", "procedure"]))
        {
            return Some(Self::Defined);
        }
        let body = do_block_body(statement);
        let text = body.as_deref().unwrap_or(statement.text);
        let mut named = Vec::new();
        for token in tokens(text) {
            if Identifier::of(&token).is_some_and(|name| name.plain() == "setval") {
                let after: Vec<Token> =
                    tokens(text.get(token.end()..)?).take(MOST_TOKENS).collect();
                let Some(sequence) = first_argument(&after) else { return Some(Self::OfAny) };
                named.push(sequence);
            } else if body.is_some()
                && token.string().is_some_and(|sql| Self::is_mentioned_in(&sql))
            {
                return Some(Self::OfAny);
            }
        }
        (!named.is_empty()).then_some(Self::Of(named))
    }

    pub fn is_mentioned_in(text: &str) -> bool {
        text.as_bytes().windows(6).any(|word| word.eq_ignore_ascii_case(b"setval"))
    }
}

fn first_argument(tokens: &[Token]) -> Option<NamedSequence> {
    let is_noise = |token: &&Token| {
        matches!(token.text, "." | ":") || token.is_any_keyword(&["pg_catalog", "regclass"])
    };
    let text = |token: &Token| token.string().filter(|text| !text.contains('\\')).map(String::from);
    match *tokens.iter().filter(|token| !is_noise(token)).collect::<Vec<_>>() {
        [open, name, comma, ..] if [open.text, comma.text] == ["(", ","] => {
            Some(NamedSequence { relation: text(name)?, column: None })
        }
        [_, function, _, table, between, column, close, comma, ..]
            if function.is_keyword("pg_get_serial_sequence")
                && [between.text, close.text, comma.text] == [",", ")", ","] =>
        {
            Some(NamedSequence { relation: text(table)?, column: Some(text(column)?) })
        }
        _ => None,
    }
}
