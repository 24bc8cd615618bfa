//! Plans a query whose `$1`, `$2`... have no values.
//!
//! Each becomes a subquery of its type, whose value the planner cannot know. That gives the plan
//! for a typical value on any version, with neither PREPARE nor EXPLAIN (GENERIC_PLAN).

use std::collections::HashMap;

use crate::{
    db::{Error, Reader},
    sql::{self, Token, TokenKind},
};

const MAX_PLACEHOLDERS: usize = 10_000;
/// Each costs a transaction.
const MAX_GUESSED_TYPES: usize = 12;
/// For an unknown LIMIT, the planner would assume a tenth of all rows.
const TYPICAL_LIMIT: &str = "50";

/// pg_stat_statements turns `interval '1 day'` into `interval $1`, which is not SQL.
#[rustfmt::skip]
const TYPES_BEFORE_LITERALS: &[&[&str]] = &[
    &["timestamp", "with", "time", "zone"], &["timestamp", "without", "time", "zone"], &["double", "precision"],
    &["interval"], &["date"], &["timestamp"], &["timestamptz"], &["time"], &["uuid"], &["json"], &["jsonb"],
    &["text"], &["numeric"], &["int"], &["integer"], &["bigint"], &["boolean"], &["inet"],
];

/// A text in pieces: each is some SQL, and then the index of a placeholder.
struct Template {
    pieces: Vec<(String, usize)>,
    tail: String,
    count: usize,
}

pub fn has_any(text: &str) -> bool {
    sql::tokens(text).any(|token| is_placeholder(&token))
}

/// Good for finding out which tables it opens, but not for its cost.
pub fn as_nulls(text: &str) -> String {
    Template::of(text).render(|_| "NULL".into()).0
}

pub async fn fill(reader: &mut Reader<'_>, text: &str) -> Result<String, Error> {
    let template = Template::of(text);
    if template.count == 0 {
        return Ok(template.tail);
    }
    if template.count > MAX_PLACEHOLDERS {
        let problem = format!("it has over {MAX_PLACEHOLDERS} placeholders");
        return Err(Error::Unexpected(problem));
    }
    let mut guesses: HashMap<usize, &str> = HashMap::new();
    let mut first_mismatch = None;
    let types = loop {
        let (probe, starts) = template.render(|index| match guesses.get(&index) {
            Some(guess) => format!("(${}::{guess})", index + 1),
            None => format!("${}", index + 1),
        });
        let error = match reader.parameter_types(&probe, template.count).await {
            Ok(types) => break types,
            Err(error) => error,
        };
        let unguessed = starts.iter().filter(|(_, index)| !guesses.contains_key(index));
        let next = guess(&error, unguessed).filter(|_| guesses.len() < MAX_GUESSED_TYPES);
        let is_mismatch = matches!(error.sqlstate(), Some("42725" | "42883" | "42804"));
        let Some((index, guess)) = next else {
            // A later mismatch may be the doing of a wrong guess.
            return Err(first_mismatch.filter(|_| is_mismatch).unwrap_or(error));
        };
        guesses.insert(index, guess);
        if is_mismatch {
            first_mismatch.get_or_insert(error);
        }
    };
    // The outer cast keeps `= ANY (..)` from being read as a test against a subquery's rows.
    let opaque = |name: &String| format!("((SELECT NULL::{name})::{name})");
    Ok(template.render(|index| types.get(index).map(opaque).unwrap_or_default()).0)
}

/// A type to try, where a literal had one and its placeholder has none.
fn guess<'a>(
    error: &Error,
    mut placeholders: impl Iterator<Item = &'a (usize, usize)>,
) -> Option<(usize, &'static str)> {
    let Error::Rejected(error) = error else { return None };
    match error.code() {
        // Nothing settles the type, as in concat($1). In any language, the message holds its number.
        "42P18" | "42P08" => {
            let (_, rest) = error.message().split_once('$')?;
            let number: usize = rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
            placeholders.find(|(_, index)| index + 1 == number).map(|&(_, index)| (index, "text"))
        }
        // Several operators or functions fit, as in $1 * $2, or the text that it was taken for fits none.
        "42725" | "42883" => {
            let at = error.at?;
            let nearest = placeholders.min_by_key(|(start, _)| start.abs_diff(at));
            nearest.map(|&(_, index)| (index, "int"))
        }
        _ => None,
    }
}

impl Template {
    /// Numbers the placeholders afresh, since Postgres allows no gaps.
    fn of(text: &str) -> Self {
        let tokens: Vec<Token> = sql::tokens(text).collect();
        let mut indexes: HashMap<&str, usize> = HashMap::new();
        let (mut pieces, mut sql, mut from) = (Vec::new(), String::new(), 0);
        for (at, token) in tokens.iter().enumerate().filter(|(_, token)| is_placeholder(token)) {
            let (before, after) = tokens.split_at(at);
            let form = Form::of(before, after.get(1..).unwrap_or_default());
            let replaced =
                before.len().checked_sub(form.tokens_before).and_then(|at| tokens.get(at));
            sql.push_str(text.get(from..replaced.unwrap_or(token).start).unwrap_or_default());
            sql.push_str(form.opening);
            if let Some(closing) = form.closing {
                let next = indexes.len();
                let index = *indexes.entry(form.shared_as.unwrap_or(token.text)).or_insert(next);
                pieces.push((std::mem::replace(&mut sql, closing), index));
            }
            from = after.get(form.tokens_after).unwrap_or(token).end();
        }
        Self { pieces, tail: sql + text.get(from..).unwrap_or_default(), count: indexes.len() }
    }

    /// The text, and for each placeholder in it the byte where it starts and its index.
    fn render(&self, placeholder: impl Fn(usize) -> String) -> (String, Vec<(usize, usize)>) {
        let (mut text, mut starts) = (String::new(), Vec::new());
        for (sql, index) in &self.pieces {
            text.push_str(sql);
            starts.push((text.len(), *index));
            text.push_str(&placeholder(*index));
        }
        (text + &self.tail, starts)
    }
}

/// What takes the place of a placeholder and of some tokens around it.
#[derive(Default)]
struct Form {
    tokens_before: usize,
    tokens_after: usize,
    opening: &'static str,
    /// `None` leaves the placeholder itself out.
    closing: Option<String>,
    /// Placeholders with the same name here become one. An expression in GROUP BY must match its
    /// twin in the select list, to which pg_stat_statements gives other numbers.
    shared_as: Option<&'static str>,
}

impl Form {
    fn of(before: &[Token], after: &[Token]) -> Self {
        let next = after.first();
        let follows = |words: &[&str]| {
            let last = before.len().checked_sub(words.len()).and_then(|at| before.get(at..));
            last.is_some_and(|last| {
                last.iter().zip(words).all(|(t, word)| t.text.eq_ignore_ascii_case(word))
            })
        };
        let kept = |opening, closing: &str| Self {
            opening,
            closing: Some(closing.into()),
            ..Self::default()
        };
        if follows(&["limit"]) || follows(&["fetch", "first"]) || follows(&["fetch", "next"]) {
            return Self { opening: TYPICAL_LIMIT, ..Self::default() };
        }
        // In `$1 IS NULL OR a = $1`, the case that an index can help is the one with a value.
        let starts_test = ["(", "where", "and", "or"].iter().any(|word| follows(&[word]));
        let is_null_test = starts_test && next.is_some_and(|next| next.is_keyword("is"));
        let is_null_test =
            is_null_test && after.iter().take(3).any(|token| token.is_keyword("null"));
        if follows(&["offset"]) || is_null_test {
            return Self { opening: "0", ..Self::default() };
        }
        if follows(&["extract", "("]) && next.is_some_and(|next| next.is_keyword("from")) {
            return Self {
                tokens_before: 2,
                tokens_after: 1,
                shared_as: Some("unit"),
                ..kept("date_part(", ",")
            };
        }
        if follows(&["date_trunc", "("])
            || follows(&["date_part", "("])
            || follows(&["at", "time", "zone"])
        {
            return Self { shared_as: Some("unit"), ..kept("", "") };
        }
        match TYPES_BEFORE_LITERALS.iter().find(|words| follows(words)) {
            Some(words) => {
                Self { tokens_before: words.len(), ..kept("(", &format!("::{})", words.join(" "))) }
            }
            None => kept("", ""),
        }
    }
}

fn is_placeholder(token: &Token) -> bool {
    matches!(token.kind, TokenKind::PositionalParam { .. })
}
