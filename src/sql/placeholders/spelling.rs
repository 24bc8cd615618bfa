//! Separates placeholders from their neighbours. pg_stat_statements writes `$1` over a constant's
//! own bytes, whatever stands next to them.

use super::is_placeholder;
use crate::sql::{self, TokenKind};

/// PostgreSQL 18 leaves this comment in place of all but the first item of a list.
const SQUASHED: &str = " /*, ... */";

/// A quote may follow these words without a space. After any other word, `$1` is part of a name.
#[rustfmt::skip]
const BEFORE_CONSTANTS: &[&str] = &[
    "and", "between", "both", "case", "date", "else", "escape", "from", "ilike", "interval", "json", "jsonb", "leading",
    "like", "n", "not", "or", "placing", "select", "then", "time", "timestamp", "timestamptz", "to", "trailing", "uuid",
    "when", "where", "zone",
];

/// Makes each placeholder a token of its own, in a place where the parser takes a constant.
pub fn respelled(text: &str) -> String {
    let (mut mended, mut copied) = (String::with_capacity(text.len()), 0);
    let mut tokens = sql::tokens(text).peekable();
    while let Some(token) = tokens.next() {
        let Some((word, _)) = token.text.split_once('$') else { continue };
        let is_stuck = token.kind == TokenKind::Ident
            && BEFORE_CONSTANTS.iter().any(|known| word.eq_ignore_ascii_case(known));
        if !is_stuck && !is_placeholder(&token) {
            continue;
        }
        mended.push_str(text.get(copied..token.start).unwrap_or_default());
        copied = token.end();
        if text.get(copied..).is_some_and(|rest| rest.starts_with(SQUASHED)) {
            // A list of one would be planned as an equality, which keeps an index's order.
            mended.extend([token.text, ", ", token.text]);
            copied += SQUASHED.len();
        } else if !is_stuck && tokens.peek().is_some_and(|next| next.is_keyword("normalized")) {
            mended.push_str("NFC");
        } else {
            mended.push_str(&spaced(token.text).unwrap_or_else(|| token.text.into()));
        }
    }
    mended + text.get(copied..).unwrap_or_default()
}

/// Splits a run such as `THEN$1ELSE$2END` into its words. Gives `None` if some `$` has no number.
fn spaced(run: &str) -> Option<String> {
    let mut parts = run.split('$');
    // The N of N'text' is not the name of a type.
    let first = parts.next().filter(|word| !word.eq_ignore_ascii_case("n"));
    let mut words: Vec<String> = first.into_iter().map(String::from).collect();
    for part in parts {
        let word = part.trim_start_matches(|c: char| c.is_ascii_digit());
        let number = part.strip_suffix(word).filter(|digits| !digits.is_empty())?;
        words.extend([format!("${number}"), word.into()]);
    }
    words.retain(|word| !word.is_empty());
    Some(words.join(" "))
}
