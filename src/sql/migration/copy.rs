//! Reads the rows that follow `COPY ... FROM stdin`. They are sent as one `INSERT`, which any
//! pooler carries.

use super::Unreadable;
use crate::sql::{
    Statement, TokenKind,
    lines::{line_breaks, lines},
};

const NOT_LOADED: &str = "COPY cannot take this data: only rows in pg_dump's own format are loaded, with no options \
                          and \\. as their last line. Use SELECT or INSERT, or dump with --inserts.";

#[derive(Debug, Clone, Copy)]
pub(super) struct Data<'a> {
    /// This is the table, with its columns if they are listed.
    target: &'a str,
    pub rows: &'a str,
    start: usize,
    /// This is the byte after the line that ends the rows.
    pub end: usize,
    /// This is the byte where the statement starts, if its rows cannot be loaded.
    fault: Option<usize>,
}

impl<'a> Data<'a> {
    /// Finds the rows after a `COPY ... FROM stdin`. Any other statement gives `None`.
    pub fn after(statement: Statement<'a>, text: &'a str) -> Option<Self> {
        let mut tokens = statement.tokens();
        let verb = tokens.next().filter(|first| first.is_keyword("copy"))?;
        let mut rest = tokens.skip_while(|token| !token.is_any_keyword(&["from", "select"]));
        let from = rest.next().filter(|token| token.is_keyword("from"))?;
        rest.next().filter(|source| source.is_keyword("stdin"))?;

        let mut below = lines(text, statement.end()).peekable();
        let is_alone = below.next().is_some_and(|(_, line)| {
            crate::sql::tokens(line).map(|token| token.kind).take(2).eq([TokenKind::Semi])
        });
        let start = below.peek().map_or(text.len(), |&(start, _)| start);
        let mut has_broken_row = false;
        let last = below.find(|(_, line)| {
            has_broken_row |= (line.len() - line.trim_end_matches('\\').len()) % 2 == 1;
            line.trim_end() == "\\."
        });
        let is_loadable = is_alone && rest.next().is_none() && last.is_some() && !has_broken_row;
        let (stop, last_line) = last.unwrap_or((text.len(), ""));
        Some(Self {
            target: statement.text.get(verb.end()..from.start)?,
            rows: text.get(start..stop)?,
            start,
            end: stop + last_line.len(),
            fault: (!is_loadable).then_some(statement.start),
        })
    }

    pub fn checked(self) -> Result<Self, Unreadable> {
        self.fault.map_or(Ok(self), |at| Err(Unreadable { at, reason: NOT_LOADED }))
    }

    pub fn table(&self) -> &'a str {
        let columns =
            crate::sql::tokens(self.target).find(|token| token.kind == TokenKind::OpenParen);
        columns.and_then(|open| self.target.get(..open.start)).unwrap_or(self.target).trim()
    }

    /// Writes the `INSERT`. Each row has a line of its own, which `row_holding` relies on.
    pub fn as_insert(&self) -> String {
        let mut sql = format!("INSERT INTO{}", self.target);
        let has_columns = self.target.trim_end().ends_with(')');
        if self.rows.is_empty() {
            // Without rows it still fails where the table or a column is missing.
            return format!("{sql} OVERRIDING SYSTEM VALUE SELECT{} WHERE false", self.nulls());
        } else if !has_columns && self.rows.trim_matches(['\n', '\r']).is_empty() {
            let count = line_breaks(self.rows);
            return format!("{sql} SELECT FROM pg_catalog.generate_series(1, {count})");
        }
        sql.push_str(" OVERRIDING SYSTEM VALUE VALUES");
        for (_, row) in lines(self.rows, 0) {
            sql.push_str("\n(");
            write_row(row, &mut sql);
            sql.push_str("),");
        }
        sql.pop();
        sql
    }

    /// Finds where, in the file, the row starts that holds the byte `at` of the `INSERT`.
    pub fn row_holding(&self, at: usize) -> Option<usize> {
        let line = line_breaks(self.as_insert().get(..at)?);
        let row = line.checked_sub(line_breaks(self.target) + 1)?;
        lines(self.rows, 0).nth(row).map(|(start, _)| self.start + start)
    }

    fn nulls(&self) -> String {
        let marks = crate::sql::tokens(self.target)
            .filter(|token| matches!(token.kind, TokenKind::OpenParen | TokenKind::Comma));
        marks.map(|_| " NULL").collect::<Vec<_>>().join(",")
    }
}

/// Writes a row's fields as `E'...'` strings, whose escapes are those of `COPY` except for `\v`,
/// `\u` and `\U`.
fn write_row(row: &str, sql: &mut String) {
    let mut rest = row;
    loop {
        let after_null = rest.strip_prefix("\\N");
        let mut chars = after_null.unwrap_or(rest).chars();
        let has_more = if after_null.is_some_and(|more| more.is_empty() || more.starts_with('\t')) {
            sql.push_str("NULL");
            chars.next().is_some()
        } else {
            chars = rest.chars();
            write_field(&mut chars, sql)
        };
        if !has_more {
            return;
        }
        sql.push(',');
        rest = chars.as_str();
    }
}

/// Writes one field, and says whether another follows.
fn write_field(chars: &mut std::str::Chars, sql: &mut String) -> bool {
    sql.push_str("E'");
    let has_more = loop {
        match chars.next() {
            None => break false,
            Some('\t') => break true,
            Some('\'') => sql.push_str("''"),
            Some('\\') => match chars.next() {
                Some('v') => sql.push('\u{b}'),
                Some('\'') => sql.push_str("''"),
                Some(letter @ ('u' | 'U')) => sql.push(letter),
                escaped => sql.extend(['\\', escaped.unwrap_or('\\')]),
            },
            Some(other) => sql.push(other),
        }
    };
    sql.push('\'');
    has_more
}
