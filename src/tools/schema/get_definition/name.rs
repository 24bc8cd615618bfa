//! An object's name as a caller typed it: `f(integer)`, `audit ON orders`, `sales.orders.audit`.

use crate::{
    analysis::table_names::{self, Given},
    sql::{split_once_outside_quotes, split_outside_quotes},
};

pub struct Name<'a> {
    /// All that was typed, which may itself be the name.
    whole: &'a str,
    own: &'a str,
    /// The table that a trigger is on.
    table: Option<&'a str>,
    pub argument_types: Option<&'a str>,
}

impl<'a> Name<'a> {
    pub fn read(text: &'a str) -> Self {
        let whole = text.trim();
        let plain = Self { whole, own: whole, table: None, argument_types: None };
        if let Some((own, arguments)) = split_once_outside_quotes(whole, "(")
            && let Some(types) = arguments.strip_suffix(')')
        {
            return Self { own, argument_types: Some(types), ..plain };
        }
        if let Some((own, table)) = split_once_outside_quotes(whole, " on ") {
            return Self { own, table: Some(table), ..plain };
        }
        if let [_, _, own] = split_outside_quotes(whole, ".")[..] {
            return Self { own, table: whole.get(..whole.len() - own.len() - 1), ..plain };
        }
        plain
    }

    /// Reads all of the text as the name, which suits one such as `Sales (old)` typed without its
    /// quotes.
    pub fn taken_whole(&self) -> Option<Self> {
        let whole = self.whole;
        (self.own != whole).then_some(Self { whole, own: whole, table: None, argument_types: None })
    }

    /// Gives the ways to read the name and its table, as JSON for `$1` in find.sql.
    pub fn readings(&self) -> String {
        let names = [Some(self.own), self.table].into_iter().flatten();
        let names: Vec<Given> = names.map(|table| Given { table, schema: None }).collect();
        table_names::parameter(&names)
    }

    /// Gives the name without its schema or quotes, to compare with other names.
    pub fn bare(&self) -> &'a str {
        split_outside_quotes(self.own, ".").pop().unwrap_or_default().trim().trim_matches('"')
    }
}
