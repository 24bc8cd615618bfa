//! Collects statements, and writes the clauses that several kinds of them share.

use std::fmt::Display;

use crate::{
    db::catalogue::{Relation, Setting},
    sql::{quote_identifier, quote_literal, tokens},
};

#[derive(Default)]
pub(super) struct Script {
    statements: Vec<String>,
    /// Comments go last, when all the objects that they describe exist.
    comments: Vec<String>,
}

impl Script {
    pub fn add(&mut self, statement: impl Display) {
        self.statements.push(format!("{statement};"));
    }

    pub fn comment(&mut self, object: impl Display, comment: &Option<String>) {
        let statement = |text: &String| format!("COMMENT ON {object} IS {};", quote_literal(text));
        self.comments.extend(comment.iter().map(statement));
    }

    pub fn finish(self) -> String {
        [self.statements, self.comments].concat().join("\n")
    }
}

/// Gives the start of a statement that alters `relation`.
pub(super) fn alter(relation: &Relation) -> String {
    format!("ALTER {} {}", relation.kind.keyword(), relation.name)
}

/// Writes the list that goes inside `WITH (...)`.
pub fn options(settings: &[Setting]) -> String {
    let option = |Setting { name, value }: &Setting| {
        let value = value.as_deref().unwrap_or_default();
        // A word such as `on` or `cascaded` could be read as a keyword, and `010` as 10.
        let is_plain = matches!(value, "true" | "false")
            || value.parse::<u32>().is_ok_and(|number| number.to_string() == value);
        format!("{name}={}", if is_plain { value.to_owned() } else { quote_literal(value) })
    };
    settings.iter().map(option).collect::<Vec<_>>().join(", ")
}

pub(super) fn with_options(settings: &[Setting]) -> Option<String> {
    (!settings.is_empty()).then(|| format!("WITH ({})", options(settings)))
}

/// A secret leaves a syntax error, so that the statement cannot be run without it by mistake.
pub(super) fn foreign_options(settings: &[Setting]) -> Option<String> {
    let option = |Setting { name, value }: &Setting| {
        let value = value.as_deref().map_or("[hidden]".into(), quote_literal);
        format!("{} {value}", quote_identifier(name))
    };
    let options: Vec<String> = settings.iter().map(option).collect();
    (!options.is_empty()).then(|| format!("OPTIONS ({})", options.join(", ")))
}

/// Joins the clauses that are there, with a space between them.
pub(super) fn clauses(clauses: impl IntoIterator<Item = Option<String>>) -> String {
    clauses.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

pub(super) fn clause(keyword: &str, value: &Option<impl Display>) -> Option<String> {
    value.as_ref().map(|value| format!("{keyword} {value}"))
}

/// Puts the items in parentheses, one to a line.
pub(super) fn lines(items: &[String]) -> String {
    if items.is_empty() { "()".into() } else { format!("(\n    {}\n)", items.join(",\n    ")) }
}

/// Postgres prints `varchar IN (...)` with a cast that it had added itself, and would read that back
/// as another expression, with a cast on each item. Without the cast it reads back the same.
pub(super) fn rereadable(sql: &str) -> String {
    const CAST: &str = "::text[]";
    if !sql.contains(CAST) {
        return sql.to_owned();
    }
    let (mut out, mut copied, mut open) = (String::new(), 0, Vec::new());
    for token in tokens(sql) {
        let (before, after) = sql.split_at_checked(token.start).unwrap_or_default();
        if token.text == "(" {
            let is_compared = before.ends_with(" ANY (") || before.ends_with(" ALL (");
            open.push(is_compared && after.starts_with("(ARRAY["));
        } else if token.text == ")"
            && open.pop() == Some(true)
            && before.ends_with("::character varying]")
            && after.starts_with(")::text[])")
        {
            out.push_str(sql.get(copied..token.end()).unwrap_or_default());
            copied = token.end() + CAST.len();
        }
    }
    out + sql.get(copied..).unwrap_or_default()
}
