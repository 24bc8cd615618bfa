//! Collects statements, and writes the clauses that several kinds of them share.

use std::fmt::Display;

use crate::{
    db::catalogue::{Relation, Setting},
    sql::{edited, quote_identifier, quote_literal, tokens},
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

    pub fn add_all(&mut self, statements: Vec<String>) {
        statements.into_iter().for_each(|statement| self.add(statement));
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
pub fn alter(relation: &Relation) -> String {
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

/// Gives the `RESET (...)` and `SET (...)` clauses that turn one list of options into another.
pub fn option_changes(was: &[Setting], now: &[Setting]) -> Vec<String> {
    let gone: Vec<&str> = missing_from(now, was).map(|old| old.name.as_str()).collect();
    let new: Vec<Setting> = now.iter().filter(|one| !was.contains(one)).cloned().collect();
    let reset = (!gone.is_empty()).then(|| format!("RESET ({})", gone.join(", ")));
    reset.into_iter().chain((!new.is_empty()).then(|| format!("SET ({})", options(&new)))).collect()
}

pub(super) fn foreign_options(settings: &[Setting]) -> Option<String> {
    foreign_option_changes(&[], settings)
}

/// Gives the `OPTIONS` clause that turns one list into another. A secret leaves a syntax error, so
/// that the statement cannot be run without it by mistake.
pub fn foreign_option_changes(was: &[Setting], now: &[Setting]) -> Option<String> {
    let option = |Setting { name, value }: &Setting| {
        let verb = if was.iter().any(|old| old.name == *name) { "SET " } else { "" };
        let value = value.as_deref().map_or("[hidden]".into(), quote_literal);
        format!("{verb}{} {value}", quote_identifier(name))
    };
    let gone = missing_from(now, was).map(|old| format!("DROP {}", quote_identifier(&old.name)));
    let changes: Vec<String> =
        gone.chain(now.iter().filter(|one| !was.contains(one)).map(option)).collect();
    (!changes.is_empty()).then(|| format!("OPTIONS ({})", changes.join(", ")))
}

fn missing_from<'a>(
    list: &'a [Setting],
    wanted: &'a [Setting],
) -> impl Iterator<Item = &'a Setting> {
    wanted.iter().filter(|one| list.iter().all(|other| other.name != one.name))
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

/// Mends the two forms of expression that Postgres prints, and would read back as others.
pub fn rereadable(sql: &str) -> String {
    with_nesting_kept(&without_added_cast(sql))
}

/// `a BETWEEN b AND c AND d` is printed as `((x AND y) AND d)`, which would be read as one list of
/// three. A cast that changes nothing keeps the inner list apart.
fn with_nesting_kept(sql: &str) -> String {
    #[derive(Default)]
    struct Group<'a> {
        operator: Option<&'a str>,
        /// If all that it holds so far is one inner group, this has that one's operator and its end.
        only_inner: Option<(Option<&'a str>, usize)>,
        length: usize,
    }
    let (mut open, mut casts) = (Vec::<Group>::new(), Vec::new());
    for token in tokens(sql) {
        if token.text == "(" {
            open.push(Group::default());
            continue;
        }
        let inner = (token.text == ")").then(|| open.pop()).flatten();
        let Some(group) = open.last_mut() else { continue };
        if matches!(token.text, "AND" | "OR") {
            let nested = group.only_inner.filter(|(operator, _)| *operator == Some(token.text));
            casts.extend(nested.map(|(_, end)| (end..end, "::boolean".into())));
            group.operator = Some(token.text);
        }
        group.only_inner =
            inner.filter(|_| group.length == 0).map(|inner| (inner.operator, token.end()));
        group.length += 1;
    }
    edited(sql, 0..sql.len(), casts)
}

/// Postgres prints `varchar IN (...)` with a cast that it had added itself, and would read that back
/// as another expression, with a cast on each item. Without the cast it reads back the same.
fn without_added_cast(sql: &str) -> String {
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
