//! The part of a report that can grow: rows, of which the budget keeps the first few.

use std::borrow::Cow;

use serde::Serialize;

use super::markdown;
use crate::values::{self, Value};

/// The values of one row. `None` stands for a field that this row does not have.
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
    folds: Vec<Fold>,
    layout: Layout,
    title: Option<String>,
    /// Whether the title is followed by the number of rows shown.
    has_count: bool,
    /// A note on truncation calls the rows by this name, or else by the list's key.
    noun: Option<&'static str>,
    when_empty: Option<String>,
    /// If set, this writes each row's Markdown in place of the layout.
    prose: Option<Box<dyn Fn(usize) -> String + 'a>>,
}

/// Says how Markdown shows a row of a table in which like rows share one line.
pub enum Fold {
    Alone,
    /// The row stands for others too, and this text takes the place of its first cell.
    Heads(String),
    Hidden,
}

/// Says whether the source has more rows than the list was given.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Beyond {
    Nothing,
    Unknown,
    Total(usize),
}

enum Layout {
    /// The list is an array of objects in JSON, and a table in Markdown.
    Table,
    /// The list is an array of strings in JSON, and bullets in Markdown.
    Strings,
    /// The list is one string in JSON, and a code block in Markdown.
    Code { language: &'static str, fence: String },
}

impl<'a> List<'a> {
    /// Makes a table whose rows are decoded only if they are shown.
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

    /// Makes a table with a column for each field of the items.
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

    /// Makes a list that is like `table` in JSON. In Markdown, `prose` writes each item on a new
    /// line, and must escape any text that comes from the database or the caller.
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

    /// Makes a block of code from `pieces`, such as lines, with a newline between them. The budget
    /// drops whole pieces from the end.
    pub fn code(key: &'static str, language: &'static str, pieces: &'a [String]) -> Self {
        let fence = pieces.iter().map(|piece| markdown::fence_for(piece)).max_by_key(String::len);
        Self::of_texts(key, Layout::Code { language, fence: fence.unwrap_or_default() }, pieces)
    }

    /// Gives the list a Markdown heading, to which the number of rows shown is added.
    pub fn titled(self, title: impl Into<String>) -> Self {
        Self { title: Some(title.into()), ..self }
    }

    /// Gives the list a Markdown heading with no number, for rows that each hold several things.
    pub fn headed(self, title: impl Into<String>) -> Self {
        Self { has_count: false, ..self.titled(title) }
    }

    /// Says what to call the rows in a note on truncation.
    pub fn of_items_called(self, noun: &'static str) -> Self {
        Self { noun: Some(noun), ..self }
    }

    /// In Markdown, shows the next column's values under the heading `name`, in place of that
    /// column's own. JSON keeps both columns.
    pub fn superseded_in_markdown(self, name: &str) -> Self {
        Self { superseded: self.columns.iter().position(|column| column == name), ..self }
    }

    /// In Markdown, shows each row as its entry in `folds` says. JSON keeps every row.
    pub fn folded_in_markdown(self, folds: Vec<Fold>) -> Self {
        Self { folds, ..self }
    }

    /// In JSON, writes each row as an array, which saves repeating the columns' names.
    pub(crate) fn positional(self) -> Self {
        Self { is_positional: true, ..self }
    }

    /// Sets the Markdown to show if the list has no rows. Without it, an empty list is left out
    /// there.
    pub fn when_empty(self, text: impl Into<String>) -> Self {
        Self { when_empty: Some(text.into()), ..self }
    }

    /// Adds a JSON field that holds the number of rows shown.
    pub fn counted_as(mut self, key: &'static str) -> Self {
        self.count_keys.push(key);
        self
    }

    /// Says how many rows the source holds in all.
    pub fn out_of(self, total: usize) -> Self {
        Self {
            beyond: if total > self.length { Beyond::Total(total) } else { Beyond::Nothing },
            ..self
        }
    }

    /// Says whether the source holds more rows, when their number is not known.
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

    /// Sets the advice on how to get the rest. `advice` is given the number of rows shown.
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
            has_count: !matches!(layout, Layout::Code { .. }),
            noun: None,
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
            folds: Vec::new(),
            layout,
            title: None,
            when_empty: None,
            prose: None,
        }
    }
}

/// The budget uses these methods to render the list row by row.
impl List<'_> {
    pub(super) fn noun(&self) -> Cow<'static, str> {
        match self.layout {
            Layout::Code { .. } => format!("parts of {}", self.key).into(),
            Layout::Table | Layout::Strings => self.noun.unwrap_or(self.key).into(),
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
        let mut label = match self.folds.get(index) {
            Some(Fold::Hidden) => return,
            Some(Fold::Heads(label)) => Some(Value::Text(label.into())),
            Some(Fold::Alone) | None => None,
        };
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
                    if let Some(value) = label.take().as_ref().or(cell.as_ref()) {
                        markdown::write_cell(value, out);
                    }
                    out.push('|');
                }
            }
        }
    }

    /// Writes the list's JSON value, around rows from `write_json_row`.
    pub(super) fn write_json(&self, rows: &str, out: &mut String) {
        let (open, close) =
            if matches!(self.layout, Layout::Code { .. }) { ("\"", "\"") } else { ("[", "]") };
        out.extend([open, rows, close]);
    }

    /// Gives the list's Markdown section, around `shown` rows from `write_markdown_row`.
    pub(super) fn markdown(&self, shown: usize, rows: &str) -> String {
        let mut out = String::with_capacity(rows.len() + 256);
        if let Some(title) =
            self.title.as_ref().filter(|_| self.length > 0 || self.when_empty.is_some())
        {
            out = match self.has_count {
                true => format!("## {title} ({shown})\n"),
                false => format!("## {title}\n"),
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
