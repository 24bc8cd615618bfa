//! Finds the constants of a statement that stand where a secret goes.

use std::ops::Range;

use super::{
    is_content, marks, marks_column, marks_number, names::ends_in_secret, outline::Outline,
};
use crate::sql::{Token, TokenKind};

/// Whatever these functions are given is a secret. The same goes for a function whose name marks
/// one.
const FUNCTIONS: &str = "crypt encrypt decrypt encrypt_iv decrypt_iv hmac pgp_sym_encrypt pgp_sym_decrypt \
    pgp_sym_encrypt_bytea pgp_sym_decrypt_bytea pgp_pub_decrypt login log_in sign_in authenticate";
/// After a name, one of these leads to its value.
const LINKS: &str = "= ! ~ like ilike in not is to by";
const TYPES_WITH_SIZES: &str = "char character varchar varying numeric decimal bit";
/// Up to this many tokens stand between a name and its default, as in `password varchar(60) NOT
/// NULL DEFAULT 'x'`.
const LONGEST_TYPE: usize = 9;
const MOST_TABLES: usize = 20;

/// Says of each token whether it is a constant that must not be shown.
pub fn secret_constants(tokens: &[Token]) -> Vec<bool> {
    // Most recorded statements have only placeholders, and can be very long.
    if !tokens.iter().any(|token| is_constant(token) || token.text.starts_with('"')) {
        return vec![false; tokens.len()];
    }
    let outline = Outline::of(tokens);
    let mut places = Places::new(&outline);
    for (at, token) in tokens.iter().enumerate() {
        match token.kind {
            TokenKind::Ident if token.is_keyword("insert") => places.insert(at),
            TokenKind::Ident | TokenKind::QuotedIdent { .. } => places.name(at),
            TokenKind::Literal { .. } if is_secrets_name(token) => places.label(at),
            TokenKind::OpenParen => places.list(at),
            _ => {}
        }
    }
    places.finish()
}

/// Says whether the rows after `COPY … FROM stdin` may hold a secret.
pub fn copies_secret(tokens: &[Token]) -> bool {
    let sql = Outline::of(tokens);
    let places = Places::new(&sql);
    let columns = sql.columns(sql.past_name(1));
    columns.is_none_or(|names| names.iter().any(|name| places.is_secret(name) || is_content(name)))
}

struct Places<'a> {
    sql: &'a Outline<'a>,
    /// The statement names this table, such as `api_keys`, in which a column such as `key` is a
    /// secret.
    table: Option<&'a str>,
    /// This is true if some string is the name of a secret, as in `WHERE name = 'smtp_password'`.
    has_label: bool,
    /// A hidden range is recorded at its first token, as the index where it ends for strings and
    /// the one where it ends for numbers.
    hidden: Vec<(usize, usize)>,
    /// These tokens are names in double quotes that were meant as strings.
    misquoted: Vec<usize>,
}

impl<'a> Places<'a> {
    fn new(sql: &'a Outline<'a>) -> Self {
        let before_tables =
            (0..sql.tokens.len()).filter(|&at| sql.is(at, "into update from join copy"));
        let mut tables =
            before_tables.take(MOST_TABLES).map(|at| sql.text(sql.past_name(at + 1) - 1));
        Self {
            sql,
            table: tables.find(|table| marks_column(table, "key")),
            has_label: sql.tokens.iter().any(is_secrets_name),
            hidden: vec![(0, 0); sql.tokens.len()],
            misquoted: Vec::new(),
        }
    }

    /// Hides the value that goes with a name, as in `password = 'x'`, `PASSWORD 'x'`, `'x' AS
    /// password` and `set_password('x')`.
    fn name(&mut self, at: usize) {
        let (sql, name, before) = (self.sql, self.sql.text(at), at.wrapping_sub(1));
        if sql.is(at + 1, "(") {
            if sql.is(at, FUNCTIONS) || marks(name) {
                self.hide(at + 1..sql.partner(at + 1), false);
            }
            return;
        }
        let is_role = sql.is(before, "session") && sql.is(at, "authorization");
        let is_in_list = sql.is(before, ",") && sql.is(at + 1, ", )");
        if is_role || is_in_list || !(self.is_secret(name) || sql.is(at, "identified")) {
            return;
        }
        self.value_after(at, marks_number(name));

        let mut first = at;
        while at - first < 4 && first >= 2 && sql.is(first - 1, ".") {
            first -= 2;
        }
        if first >= 2 && (sql.is(first - 1, "=") || sql.is(first - 1, "as") && ends_in_secret(name))
        {
            let last = sql.partner(first - 2).min(first - 2);
            self.hide(sql.expression(last).start..first, false);
        }
    }

    /// Hides the value that goes with a name in a string, as in `data ->> 'password' = 'x'` and
    /// `set_config('app.secret', 'x', false)`.
    fn label(&mut self, at: usize) {
        match self.sql.is(at + 1, ",") {
            true => self.hide(self.sql.expression(at + 2), false),
            false => self.value_after(at, false),
        }
    }

    fn value_after(&mut self, name: usize, with_numbers: bool) {
        let sql = self.sql;
        // The name may be cast, or wrapped as in `length(token)`, whose result may well be an amount.
        let mut link = name + 1;
        while link - name < LONGEST_TYPE && (sql.is(link, ")") || sql.are(link, [":", ":"])) {
            link += if sql.is(link, ")") { 1 } else { 3 };
        }
        let is_direct = link == name + 1;
        let is_link = sql.is(link, LINKS)
            || sql.are(link, ["<", ">"])
            || is_direct && sql.tokens.get(link).is_some_and(is_constant);
        let mut declaration =
            (link..link + LONGEST_TYPE).take_while(|&at| !sql.is(at, ", ; then where"));
        let default = || declaration.find(|&at| sql.is(at, "default") || sql.are(at, [":", "="]));
        let Some(link) = is_link.then_some(link).or_else(default) else { return };
        self.hide(link..sql.expression(link).end, with_numbers && is_direct);

        let value = sql.text(link + 1);
        if sql.is(link, "=")
            && value.starts_with('"')
            && !self.is_secret(value)
            && !sql.is(link + 2, ". (")
        {
            self.misquoted.push(link + 1);
        }
    }

    fn insert(&mut self, at: usize) {
        let sql = self.sql;
        let mut next = if sql.is(at + 1, "into") { sql.past_name(at + 2) } else { at + 1 };
        next += if sql.is(next, "as") { 2 } else { 0 };
        let columns = sql.columns(next);
        next = if columns.is_some() { sql.partner(next) + 1 } else { next };
        next += if sql.is(next, "overriding") { 3 } else { 0 };
        match columns {
            Some(columns) if sql.is(next, "values") => self.rows(next + 1, &columns),
            // The values may come from anywhere in the statement.
            Some(columns) if columns.iter().any(|name| self.is_secret(name)) => {
                self.hide(0..sql.tokens.len(), false);
            }
            // Nothing says which value goes where, so any string may be the secret.
            None if sql.is(next, "values select") => {
                let mut end = next;
                while end == next || sql.is(end, ",") {
                    end = sql.expression(end + 1).end;
                }
                self.hide(next..end, false);
            }
            _ => {}
        }
    }

    /// Hides the values that go with a list of names, as in `(name, password) = ('a', 'x')` and
    /// `(VALUES ('a', 'x')) AS v (name, password)`.
    fn list(&mut self, open: usize) {
        let sql = self.sql;
        let (alias, after) = (open.wrapping_sub(1), sql.partner(open) + 1);
        // The names of these rows may have been cut off.
        if sql.is(open + 1, "values") && after > sql.tokens.len() {
            return self.hide(open..after, false);
        }
        let before = alias.wrapping_sub(if sql.is(alias.wrapping_sub(1), "as") { 2 } else { 1 });
        let source = if sql.is(after, "= in as") {
            after + if sql.is(after + 1, "row") { 2 } else { 1 }
        } else if sql.is(before, ")") && !sql.ends_expression(alias) {
            sql.partner(before)
        } else {
            return;
        };
        let has_secret = |names: &Vec<&str>| names.iter().any(|name| self.is_secret(name));
        let Some(columns) = sql.columns(open).filter(|_| sql.is(source, "(")).filter(has_secret)
        else {
            return;
        };
        if sql.is(source + 1, "values") {
            self.rows(source + 2, &columns);
        } else if sql.is(after, "in") && sql.is(source + 1, "(") {
            self.rows(source + 1, &columns);
        } else if sql.is(after, "=") && !sql.is(source + 1, "select") {
            self.rows(source, &columns);
        } else {
            self.hide(source..sql.partner(source), false);
        }
    }

    /// Hides the values of the secret columns in rows such as `(a, b), (c, d)`.
    fn rows(&mut self, mut open: usize, columns: &[&str]) {
        let sql = self.sql;
        let secrets: Vec<Option<bool>> =
            columns.iter().map(|name| self.is_secret(name).then(|| marks_number(name))).collect();
        let has_secret = secrets.iter().any(Option::is_some);
        while has_secret && sql.is(open, "(") {
            let close = sql.partner(open);
            let commas = sql.members(open + 1..close).filter(|&at| sql.is(at, ","));
            let edges: Vec<usize> = [open].into_iter().chain(commas).chain([close]).collect();
            // With a value too many or too few, no place can be trusted. A cut row only ends early.
            if edges.len() != columns.len() + 1 && close < sql.tokens.len() {
                self.hide(open..close, false);
            }
            for ((&start, &end), secret) in edges.iter().zip(edges.iter().skip(1)).zip(&secrets) {
                secret.iter().for_each(|&with_numbers| self.hide(start..end, with_numbers));
            }
            open = if sql.is(close + 1, ",") { close + 2 } else { sql.tokens.len() };
        }
    }

    fn is_secret(&self, name: &str) -> bool {
        marks_column(self.table.unwrap_or_default(), name) || self.has_label && is_content(name)
    }

    fn hide(&mut self, range: Range<usize>, with_numbers: bool) {
        if let Some((strings, numbers)) = self.hidden.get_mut(range.start) {
            *strings = range.end.max(*strings);
            *numbers = if with_numbers { range.end.max(*numbers) } else { *numbers };
        }
    }

    fn finish(self) -> Vec<bool> {
        let (mut strings, mut numbers) = (0, 0);
        let each =
            self.sql.tokens.iter().zip(&self.hidden).enumerate().map(|(at, (token, ends))| {
                (strings, numbers) = (strings.max(ends.0), numbers.max(ends.1));
                let is_size = || {
                    [2, 4].iter().any(|&back| self.sql.is(at.wrapping_sub(back), TYPES_WITH_SIZES))
                };
                match token.text.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
                    _ if !is_constant(token) => false,
                    true => at < numbers && !is_size(),
                    false => at < strings && token.text != "''",
                }
            });
        let mut constants: Vec<bool> = each.collect();
        for &at in &self.misquoted {
            constants.get_mut(at).into_iter().for_each(|is_secret| *is_secret = true);
        }
        constants
    }
}

fn is_constant(token: &Token) -> bool {
    matches!(token.kind, TokenKind::Literal { .. })
}

fn is_secrets_name(token: &Token) -> bool {
    let is_name = |text: &str| text.chars().all(|c| c.is_alphanumeric() || "_-.{},".contains(c));
    token.text.len() <= 80 && token.string().is_some_and(|text| is_name(&text) && marks(&text))
}
