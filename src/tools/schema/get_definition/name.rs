//! An object's name as a caller typed it: `f(integer)`, `audit ON orders`, `sales.orders.audit`.

use crate::analysis::table_names::{self, Given};

pub struct Name<'a> {
    /// All that was typed, which may itself be the name.
    whole: &'a str,
    own: &'a str,
    /// Of a trigger.
    table: Option<&'a str>,
    pub argument_types: Option<&'a str>,
}

impl<'a> Name<'a> {
    pub fn read(text: &'a str) -> Self {
        let whole = text.trim();
        let plain = Self { whole, own: whole, table: None, argument_types: None };
        let around = |at: usize, length: usize| {
            (whole.get(..at).unwrap_or_default(), whole.get(at + length..).unwrap_or_default())
        };
        if let Some(&at) = unquoted(whole, "(").first().filter(|_| whole.ends_with(')')) {
            let (own, arguments) = around(at, 1);
            return Self { own, argument_types: arguments.strip_suffix(')'), ..plain };
        }
        if let Some(&at) = unquoted(whole, " on ").first() {
            let (own, table) = around(at, " on ".len());
            return Self { own, table: Some(table), ..plain };
        }
        if let [_, at] = unquoted(whole, ".")[..] {
            let (table, own) = around(at, 1);
            return Self { own, table: Some(table), ..plain };
        }
        plain
    }

    /// For a name such as `Sales (old)`, typed without its quotes.
    pub fn taken_whole(&self) -> Option<Self> {
        let whole = self.whole;
        (self.own != whole).then_some(Self { whole, own: whole, table: None, argument_types: None })
    }

    /// The statement's `$1`.
    pub fn readings(&self) -> String {
        let names = [Some(self.own), self.table].into_iter().flatten();
        let names: Vec<Given> = names.map(|table| Given { table, schema: None }).collect();
        table_names::parameter(&names.iter().collect::<Vec<_>>())
    }

    /// Without schema or quotes, to compare with other names.
    pub fn bare(&self) -> &'a str {
        let start = unquoted(self.own, ".").last().map_or(0, |dot| dot + 1);
        self.own.get(start..).unwrap_or_default().trim().trim_matches('"')
    }
}

/// Where `mark` is in `text`, in any case and outside quotes.
fn unquoted(text: &str, mark: &str) -> Vec<usize> {
    let mut is_quoted = false;
    let places = text.char_indices().filter(|&(at, c)| {
        is_quoted ^= c == '"';
        let here = text.get(at..at + mark.len());
        !is_quoted && here.is_some_and(|here| here.eq_ignore_ascii_case(mark))
    });
    places.map(|(at, _)| at).collect()
}
