//! Plans a query whose `$1`, `$2`... have no values.
//!
//! Each becomes a subquery of its type, whose value the planner cannot know. That gives the plan
//! for a typical value on any version, with neither PREPARE nor EXPLAIN (GENERIC_PLAN).

use std::{collections::HashMap, ops::Range};

use squawk_syntax::{
    SyntaxKind, SyntaxNode,
    ast::{self, AstNode, BinOp},
};

use crate::{
    db::{Error, Reader},
    sql::{self, Token, TokenKind, span},
};

const MAX_PLACEHOLDERS: usize = 10_000;
/// Each costs a transaction.
const MAX_GUESSED_TYPES: usize = 12;
/// For an unknown LIMIT, the planner would assume a tenth of all rows.
const TYPICAL_LIMIT: &str = "50";

/// A text in pieces: each is some SQL, and then the index of a placeholder.
struct Template {
    pieces: Vec<(String, usize)>,
    tail: String,
    count: usize,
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
        let root = has_any(text).then(|| tree(text)).flatten();
        let literals = root.as_ref().map(sql::literals).unwrap_or_default();
        let mut indexes: HashMap<&str, usize> = HashMap::new();
        let (mut pieces, mut sql, mut from) = (Vec::new(), String::new(), 0);
        for token in sql::tokens(text).filter(is_placeholder) {
            let form = literals.get(&token.start).and_then(Form::of).unwrap_or_else(Form::kept);
            let replaced = form.replaced.unwrap_or(token.start..token.end());
            sql.push_str(text.get(from..replaced.start).unwrap_or_default());
            sql.push_str(form.opening);
            if let Some(closing) = form.closing {
                let next = indexes.len();
                let index = *indexes.entry(form.shared_as.unwrap_or(token.text)).or_insert(next);
                pieces.push((std::mem::replace(&mut sql, closing), index));
            }
            from = replaced.end;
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

/// What takes the place of a placeholder and of some text around it.
#[derive(Default)]
struct Form {
    /// In bytes, where that is more than the placeholder.
    replaced: Option<Range<usize>>,
    opening: &'static str,
    /// `None` leaves the placeholder itself out.
    closing: Option<String>,
    /// Placeholders with the same name here become one. An expression in GROUP BY must match its
    /// twin in the select list, to which pg_stat_statements gives other numbers.
    shared_as: Option<&'static str>,
}

impl Form {
    fn kept() -> Self {
        Self { closing: Some(String::new()), ..Self::default() }
    }

    /// `None` for a placeholder that can stay as it is.
    fn of(placeholder: &SyntaxNode) -> Option<Self> {
        if let Some(typed) = Self::of_typed_literal(placeholder) {
            return Some(typed);
        }
        let constant = |opening| Self { opening, ..Self::default() };
        let unit = Self { shared_as: Some("unit"), ..Self::kept() };
        let value = sql::wrappings(placeholder).last()?;
        let user = value.parent()?;
        match user.kind() {
            SyntaxKind::EXTRACT_FIELD_LITERAL => {
                let extract = ast::ExtractFn::cast(user.parent()?)?;
                let replaced = Some(
                    span(extract.syntax()).start..extract.from_token()?.text_range().end().into(),
                );
                Some(Self { replaced, opening: "date_part(", closing: Some(",".into()), ..unit })
            }
            SyntaxKind::LIMIT_CLAUSE | SyntaxKind::FETCH_CLAUSE => Some(constant(TYPICAL_LIMIT)),
            SyntaxKind::OFFSET_CLAUSE => Some(constant("0")),
            SyntaxKind::ARG if user.prev_sibling().is_none() => {
                let function = ast::CallExpr::cast(user.parent()?.parent()?)?.expr()?;
                let name = function.syntax().descendants().filter_map(ast::NameRef::cast).last()?;
                matches!(name.text().as_str(), "date_trunc" | "date_part").then_some(unit)
            }
            _ => {
                let operation = ast::BinExpr::cast(user)?;
                let right = operation.rhs()?;
                let is_cast =
                    sql::wrappings(placeholder).any(|up| up.kind() == SyntaxKind::CAST_EXPR);
                match operation.op()? {
                    BinOp::AtTimeZone(_) => (*right.syntax() == value).then_some(unit),
                    // In `$1 IS NULL OR a = $1`, the case that an index can help is the one with a value.
                    BinOp::Is(_) | BinOp::IsNot(_) if !is_cast => {
                        (right.syntax().first_token()?.kind() == SyntaxKind::NULL_KW)
                            .then(|| constant("0"))
                    }
                    _ => None,
                }
            }
        }
    }

    /// `interval $1 day` becomes `($1::interval day)`.
    fn of_typed_literal(placeholder: &SyntaxNode) -> Option<Self> {
        let cast = ast::CastExpr::cast(placeholder.parent()?)?;
        let name = placeholder.prev_sibling().and_then(ast::Type::cast)?;
        let fields = cast.interval_qualifier().map(|fields| format!(" {}", fields.syntax()));
        Some(Self {
            replaced: Some(span(cast.syntax())),
            opening: "(",
            closing: Some(format!("::{}{})", name.syntax(), fields.unwrap_or_default())),
            shared_as: None,
        })
    }
}

fn is_placeholder(token: &Token) -> bool {
    matches!(token.kind, TokenKind::PositionalParam { .. })
}
