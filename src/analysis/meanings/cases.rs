//! Reads the CASE expressions of a text from its tokens, since no parser takes every function's body.

use super::Code;
use crate::sql::{self, Identifier, QualifiedName, Token, TokenKind};

/// These words continue the name of a type, as in `character varying`.
const IN_TYPE_NAMES: [&str; 6] = ["varying", "precision", "with", "without", "time", "zone"];
/// These follow a table's name where it has no alias.
const AFTER_TABLES: [&str; 19] = [
    "where",
    "join",
    "left",
    "right",
    "inner",
    "full",
    "cross",
    "natural",
    "on",
    "using",
    "group",
    "order",
    "limit",
    "set",
    "union",
    "except",
    "intersect",
    "into",
    "returning",
];

/// What a CASE tests: a column or a variable, with whatever stands before its dot.
#[derive(Clone, PartialEq)]
pub struct Subject {
    pub qualifier: Option<String>,
    pub name: String,
}

pub struct Reading<'a> {
    /// Casts, parentheses and brackets are left out, which Postgres adds as it prints an expression.
    tokens: Vec<Token<'a>>,
    /// Each name by which the text knows a relation, and whether that is the table.
    aliases: Vec<(String, bool)>,
}

/// A CASE that has begun. It has a subject of its own if it is of the simple form.
#[derive(Default)]
struct Open {
    subject: Option<Subject>,
    is_searched: bool,
    arms: Vec<(Subject, Code)>,
}

impl<'a> Reading<'a> {
    pub fn of(text: &'a str, table: &QualifiedName) -> Self {
        let all: Vec<Token> = sql::tokens(text).collect();
        Self { aliases: aliases(&all, table), tokens: without_wrapping(&all) }
    }

    /// Gives each subject of each CASE, with the codes for which that gives a plain string.
    pub fn cases(&self) -> Vec<(Subject, Vec<Code>)> {
        let (mut open, mut done): (Vec<Open>, Vec<(Subject, Vec<Code>)>) = Default::default();
        for (at, token) in self.tokens.iter().enumerate() {
            let rest = self.tokens.get(at + 1..).unwrap_or_default();
            if token.is_keyword("case") {
                let subject = subject(rest).filter(|(_, rest)| starts(rest, "when").is_some());
                let is_searched = starts(rest, "when").is_some();
                open.push(Open {
                    subject: subject.map(|(one, _)| one),
                    is_searched,
                    arms: Vec::new(),
                });
            } else if let Some(case) = open.last_mut().filter(|_| token.is_keyword("when")) {
                let arm = case.arm(rest);
                case.arms.extend(arm.into_iter().flatten());
            } else if let Some(Open { arms, .. }) = open.pop_if(|_| token.is_keyword("end")) {
                let runs = arms.chunk_by(|one, next| one.0 == next.0);
                done.extend(runs.filter_map(|run| {
                    Some((
                        run.first()?.0.clone(),
                        run.iter().map(|(_, code)| code.clone()).collect(),
                    ))
                }));
            }
        }
        done
    }

    /// A bare name is the table's column only where the text reads no other relation.
    pub fn column_of(&self, subject: &Subject) -> Option<String> {
        let is_meant = |alias: &String| subject.qualifier.as_ref().is_none_or(|one| one == alias);
        let mut meant = self.aliases.iter().filter(|(alias, _)| is_meant(alias)).peekable();
        let is_known = subject.qualifier.is_none() || meant.peek().is_some();
        (is_known && meant.all(|(_, is_table)| *is_table)).then(|| subject.name.clone())
    }

    pub fn columns_passed_to(&self, function: &str) -> Vec<String> {
        let calls = self
            .tokens
            .iter()
            .enumerate()
            .filter(|(_, one)| plain(one).is_some_and(|name| name == function));
        let arguments = calls.filter_map(|(at, _)| subject(self.tokens.get(at + 1..)?));
        let ends = |rest: &[Token]| {
            rest.first().is_none_or(|next| next.kind == TokenKind::Ident || next.text == ",")
        };
        arguments
            .filter(|(_, rest)| ends(rest))
            .filter_map(|(one, _)| self.column_of(&one))
            .collect()
    }
}

impl Open {
    /// Reads what follows a WHEN. It must test for constants alone, and give a string alone.
    fn arm(&self, tokens: &[Token]) -> Option<Vec<(Subject, Code)>> {
        let (tested, mut rest) = match self.is_searched {
            false => (self.subject.clone()?, tokens),
            true => {
                let (tested, rest) = subject(tokens)?;
                let rest = starts(rest, "=").or(starts(rest, "in"))?;
                (tested, starts(rest, "any").and_then(|rest| starts(rest, "array")).unwrap_or(rest))
            }
        };
        let mut codes = Vec::new();
        let result = loop {
            let (code, after) = constant(rest)?;
            codes.push(code);
            match starts(after, ",") {
                Some(next) => rest = next,
                None => break starts(after, "then")?,
            }
        };
        let (meaning, after) = starts(result, "return").unwrap_or(result).split_first()?;
        let next = after.first()?;
        let meaning = meaning
            .string()
            .filter(|_| next.is_any_keyword(&["when", "else", "end"]) || next.text == ";")?;
        let arm = |code| (tested.clone(), Code { code, meaning: meaning.to_string() });
        Some(codes.into_iter().map(arm).collect())
    }
}

fn plain(token: &Token) -> Option<String> {
    Identifier::of(token).map(|name| name.plain())
}

/// Gives the tokens after `word`, if that comes first.
fn starts<'t, 'a>(tokens: &'t [Token<'a>], word: &str) -> Option<&'t [Token<'a>]> {
    tokens
        .split_first()
        .filter(|(first, _)| first.text.eq_ignore_ascii_case(word))
        .map(|(_, rest)| rest)
}

/// Reads a name with any qualifiers, of which the last is kept.
fn subject<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<(Subject, &'t [Token<'a>])> {
    let (first, mut rest) = tokens.split_first()?;
    let name = plain(first).or_else(|| (first.text == "$1").then(|| "$1".into()))?;
    let mut found = Subject { qualifier: None, name };
    while let Some((next, after)) = starts(rest, ".").and_then(<[_]>::split_first) {
        (found, rest) = (Subject { qualifier: Some(found.name), name: plain(next)? }, after);
    }
    Some((found, rest))
}

fn constant<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<(String, &'t [Token<'a>])> {
    let (sign, tokens) = starts(tokens, "-").map_or(("", tokens), |rest| ("-", rest));
    let (token, rest) = tokens.split_first()?;
    let number = token.text.parse::<i64>().ok().map(|number| format!("{sign}{number}"));
    Some((number.or_else(|| Some(token.string()?.into_owned()))?, rest))
}

fn without_wrapping<'a>(tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let (mut kept, mut rest) = (Vec::new(), tokens);
    while let Some((token, after)) = rest.split_first() {
        let cast = starts(rest, ":").and_then(|rest| starts(rest, ":")).and_then(subject);
        rest = cast.as_ref().map_or(after, |(_, after)| after);
        while let [word, after @ ..] = rest
            && cast.is_some()
            && word.is_any_keyword(&IN_TYPE_NAMES)
        {
            rest = after;
        }
        if cast.is_none() && !matches!(token.text, "(" | ")" | "[" | "]") {
            kept.push(*token);
        }
    }
    kept
}

/// A relation follows FROM, JOIN or UPDATE, or a comma after another relation.
fn aliases(tokens: &[Token], table: &QualifiedName) -> Vec<(String, bool)> {
    let (schema, name) = (table.schema.plain(), table.name.plain());
    let mut found = Vec::new();
    for (at, word) in tokens.iter().enumerate() {
        let mut next =
            tokens.get(at + 1..).filter(|_| word.is_any_keyword(&["from", "join", "update"]));
        while let Some(mut rest) = next.take() {
            while let Some(inner) = starts(rest, "(").or(starts(rest, "only")) {
                rest = inner;
            }
            let Some((relation, rest)) = subject(rest) else { continue };
            let is_table =
                relation.name == name && relation.qualifier.is_none_or(|one| one == schema);
            let rest = starts(rest, "as").unwrap_or(rest);
            let alias =
                rest.first().filter(|word| !word.is_any_keyword(&AFTER_TABLES)).and_then(plain);
            next = rest.get(usize::from(alias.is_some())..).and_then(|rest| starts(rest, ","));
            found.push((alias.unwrap_or(relation.name), is_table));
        }
    }
    found
}
