//! The part of a report that can grow: rows, of which the budget keeps the first few.

use std::borrow::Cow;

use serde::Serialize;

use super::markdown;
use crate::values::{self, Value};

/// `None` is a field that this row does not have.
pub(super) type Cells<'a> = Vec<Option<Value<'a>>>;

pub struct List<'a> {
    pub(super) key: &'static str,
    pub(super) length: usize,
    pub(super) cells: Box<dyn Fn(usize) -> Cells<'a> + 'a>,
    pub(super) beyond: Beyond,
    pub(super) count_keys: Vec<&'static str>,
    pub(super) advice: Box<dyn Fn(usize) -> String + 'a>,
    pub(super) has_reserve: bool,
    columns: Vec<String>,
    /// Each column's name as a JSON key, with its colon.
    json_keys: Vec<String>,
    is_positional: bool,
    superseded: Option<usize>,
    layout: Layout,
    title: Option<String>,
    when_empty: Option<String>,
    /// The Markdown of each row, in place of the layout's.
    prose: Option<Box<dyn Fn(usize) -> String + 'a>>,
}

/// What the source holds past the rows that the list was given.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Beyond {
    Nothing,
    Unknown,
    Total(usize),
}

enum Layout {
    /// An array of objects; a pipe table.
    Table,
    /// An array of strings; bullets.
    Strings,
    /// One string; a code block.
    Code { language: &'static str, fence: String },
}

impl<'a> List<'a> {
    /// Rows that are decoded only if they are shown.
    pub fn rows(
        key: &'static str,
        columns: Vec<String>,
        length: usize,
        row: impl Fn(usize) -> Vec<Value<'a>> + 'a,
    ) -> Self {
        Self::new(key, Layout::Table, columns, length, move |index| {
            row(index).into_iter().map(Some).collect()
        })
    }

    /// A table with a column for each field of the items.
    pub fn table<T: Serialize>(key: &'static str, items: &[T]) -> Self {
        let rows: Vec<_> =
            items.iter().map(|item| serde_json::to_value(item).unwrap_or_default()).collect();
        let mut columns: Vec<String> = Vec::new();
        for name in rows.iter().filter_map(|row| row.as_object()).flat_map(|row| row.keys()) {
            if !columns.contains(name) {
                columns.push(name.clone());
            }
        }
        let names = columns.clone();
        Self::new(key, Layout::Table, columns, rows.len(), move |index| {
            names.iter().map(|name| rows.get(index)?.get(name).map(cell)).collect()
        })
    }

    /// Like `table` in JSON. In Markdown, each item is what `prose` makes of it, on a new line;
    /// `prose` must escape what it did not write.
    pub fn prose<T: Serialize>(
        key: &'static str,
        items: &'a [T],
        prose: impl Fn(&T) -> String + 'a,
    ) -> Self {
        let prose = move |index| items.get(index).map(&prose).unwrap_or_default();
        Self { prose: Some(Box::new(prose)), ..Self::table(key, items) }
    }

    pub fn strings(key: &'static str, items: &'a [String]) -> Self {
        Self::of_texts(key, Layout::Strings, items)
    }

    /// One text of whole `pieces`, such as lines, with a newline between them.
    pub fn code(key: &'static str, language: &'static str, pieces: &'a [String]) -> Self {
        let fence = pieces.iter().map(|piece| markdown::fence_for(piece)).max_by_key(String::len);
        Self::of_texts(key, Layout::Code { language, fence: fence.unwrap_or_default() }, pieces)
    }

    /// A Markdown heading, to which the number of rows shown is added.
    pub fn titled(self, title: impl Into<String>) -> Self {
        Self { title: Some(title.into()), ..self }
    }

    /// In a Markdown table, the column after this one is shown under its name, in its place. JSON has both.
    pub fn superseded_in_markdown(self, name: &str) -> Self {
        Self { superseded: self.columns.iter().position(|column| column == name), ..self }
    }

    /// In JSON, each row of a table is an array, which spares the names.
    pub(crate) fn positional(self) -> Self {
        Self { is_positional: true, ..self }
    }

    /// Markdown for a list without rows. Without it, an empty list leaves no trace there.
    pub fn when_empty(self, text: impl Into<String>) -> Self {
        Self { when_empty: Some(text.into()), ..self }
    }

    /// A JSON field for the number of rows shown.
    pub fn counted_as(mut self, key: &'static str) -> Self {
        self.count_keys.push(key);
        self
    }

    /// How many rows the source holds in all.
    pub fn out_of(self, total: usize) -> Self {
        Self {
            beyond: if total > self.length { Beyond::Total(total) } else { Beyond::Nothing },
            ..self
        }
    }

    /// Whether the source holds more rows, in a number that we do not know.
    pub fn has_more(self, more: bool) -> Self {
        Self { beyond: if more { Beyond::Unknown } else { Beyond::Nothing }, ..self }
    }

    /// Keeps `limit` rows, for a query that asked for one more to learn whether there are more.
    pub fn limited_to(self, limit: usize) -> Self {
        let length = self.length;
        Self { length: length.min(limit), ..self.has_more(length > limit) }
    }

    /// Keeps a little room for this list, however long the ones before it are.
    pub fn never_crowded_out(self) -> Self {
        Self { has_reserve: true, ..self }
    }

    /// How to get the rest, given how many rows are shown.
    pub fn to_get_more(self, advice: impl Fn(usize) -> String + 'a) -> Self {
        Self { advice: Box::new(advice), ..self }
    }

    fn of_texts(key: &'static str, layout: Layout, items: &'a [String]) -> Self {
        let row = |index: usize| vec![items.get(index).map(|text| Value::Text(text.into()))];
        Self::new(key, layout, Vec::new(), items.len(), row)
    }

    fn new(
        key: &'static str,
        layout: Layout,
        columns: Vec<String>,
        length: usize,
        cells: impl Fn(usize) -> Cells<'a> + 'a,
    ) -> Self {
        let json_keys = columns.iter().map(|name| {
            let mut key = String::new();
            values::write_string(name, &mut key);
            key + ":"
        });
        Self {
            key,
            length,
            cells: Box::new(cells),
            beyond: Beyond::Nothing,
            count_keys: Vec::new(),
            has_reserve: false,
            advice: Box::new(|_| "Narrow the call to get the rest.".into()),
            json_keys: json_keys.collect(),
            columns,
            is_positional: false,
            superseded: None,
            layout,
            title: None,
            when_empty: None,
            prose: None,
        }
    }
}

/// Rendering, for the budget.
impl List<'_> {
    pub(super) fn noun(&self) -> Cow<'static, str> {
        match self.layout {
            Layout::Code { .. } => format!("parts of {}", self.key).into(),
            Layout::Table | Layout::Strings => self.key.into(),
        }
    }

    pub(super) fn write_json_row(&self, index: usize, cells: &Cells, out: &mut String) {
        let is_code = matches!(self.layout, Layout::Code { .. });
        if index > 0 {
            out.push_str(if is_code { "\\n" } else { "," });
        }
        match (&self.layout, cells.first()) {
            (Layout::Strings, Some(Some(text))) => text.write_json(out),
            (Layout::Code { .. }, Some(Some(text))) => {
                let mut quoted = String::new();
                text.write_json(&mut quoted);
                out.push_str(quoted.get(1..quoted.len() - 1).unwrap_or_default());
            }
            _ => {
                out.push(if self.is_positional { '[' } else { '{' });
                let present = self
                    .json_keys
                    .iter()
                    .zip(cells)
                    .filter_map(|(key, cell)| Some((key, cell.as_ref()?)));
                for (position, (key, value)) in present.enumerate() {
                    if position > 0 {
                        out.push(',');
                    }
                    out.push_str(if self.is_positional { "" } else { key });
                    value.write_json(out);
                }
                out.push(if self.is_positional { ']' } else { '}' });
            }
        }
    }

    pub(super) fn write_markdown_row(&self, index: usize, cells: &Cells, out: &mut String) {
        let is_whole = || !cells.iter().any(|cell| matches!(cell, Some(Value::Cut { .. })));
        out.push('\n');
        match (&self.prose, &self.layout, cells.first()) {
            (Some(prose), ..) if is_whole() => out.push_str(&prose(index)),
            (_, Layout::Code { .. }, Some(Some(Value::Text(text)))) => out.push_str(text),
            (_, Layout::Code { .. }, Some(Some(Value::Cut { head, length }))) => {
                out.extend([head, values::cut_mark(*length).as_str()]);
            }
            (_, Layout::Strings, Some(Some(text))) => {
                out.push_str("- ");
                markdown::write_cell(text, out);
            }
            _ => {
                out.push('|');
                for cell in all_but(cells, self.superseded) {
                    if let Some(value) = cell {
                        markdown::write_cell(value, out);
                    }
                    out.push('|');
                }
            }
        }
    }

    /// The value of the list's key, around rows from `write_json_row`.
    pub(super) fn write_json(&self, rows: &str, out: &mut String) {
        let (open, close) =
            if matches!(self.layout, Layout::Code { .. }) { ("\"", "\"") } else { ("[", "]") };
        out.extend([open, rows, close]);
    }

    /// The list's section, around `shown` rows from `write_markdown_row`.
    pub(super) fn markdown(&self, shown: usize, rows: &str) -> String {
        let mut out = String::with_capacity(rows.len() + 256);
        if let Some(title) =
            self.title.as_ref().filter(|_| self.length > 0 || self.when_empty.is_some())
        {
            out = match self.layout {
                Layout::Code { .. } => format!("## {title}\n"),
                Layout::Table | Layout::Strings => format!("## {title} ({shown})\n"),
            };
        }
        match &self.layout {
            Layout::Code { language, fence } if shown > 0 => {
                out.extend(["\n", fence, language, rows, "\n", fence])
            }
            Layout::Table if self.prose.is_none() && !self.columns.is_empty() => {
                out.push_str("\n|");
                let names = || all_but(&self.columns, self.superseded.map(|place| place + 1));
                out.extend(names().map(|name| markdown::inline(name) + "|"));
                out.extend(["\n|", &"---|".repeat(names().count()), rows]);
            }
            _ => out.push_str(rows),
        }
        if let Some(text) = self.when_empty.as_ref().filter(|_| self.length == 0) {
            out.truncate(out.trim_end().len());
            out.extend(["\n\n", text]);
        }
        out
    }
}

fn all_but<T>(items: &[T], place: Option<usize>) -> impl Iterator<Item = &T> {
    items.iter().enumerate().filter(move |(at, _)| Some(*at) != place).map(|(_, item)| item)
}

fn cell(json: &serde_json::Value) -> Value<'static> {
    match json {
        serde_json::Value::Null => Value::Null,
        serde_json::Value::String(text) => Value::Text(text.clone().into()),
        serde_json::Value::Bool(_) | serde_json::Value::Number(_) => {
            Value::Literal(json.to_string().into())
        }
        serde_json::Value::Array(_) | serde_json::Value::Object(_) => {
            Value::Json(json.to_string().into())
        }
    }
}
