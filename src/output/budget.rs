//! Fits a report into the output budget: whole rows are dropped, and a value is cut only when
//! its row could never be shown otherwise.

use std::borrow::Cow;

use super::{Failure, List, Outcome, Report, list::Cells};
use crate::values::{Value, cut_mark};

/// Up to this many oversized rows share the room, so that one huge value does not hide the rows
/// after it.
const OVERSIZED_ROWS_PER_REPLY: usize = 10;
/// A list that must never be crowded out reserves at most the room divided by this.
const RESERVES_PER_REPLY: usize = 10;
/// A value that is shorter than this is never cut, since the mark would be just as long.
const SHORTEST_CUT_VALUE: usize = 32;

#[derive(Debug, Clone, Copy)]
pub struct Output {
    pub format: ReplyFormat,
    /// The limit for the Markdown and for the JSON, each in UTF-16 units, as JavaScript clients
    /// count.
    pub max_chars: usize,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ReplyFormat {
    Markdown,
    Json,
    MarkdownAndJson,
}

#[derive(Debug)]
pub struct Answer {
    pub markdown: Option<String>,
    pub json: Option<String>,
    /// How many rows of the report's first list are shown.
    pub rows: usize,
}

/// The rows of one list that fit the budget, already rendered.
#[derive(Default)]
pub(super) struct Kept {
    pub shown: usize,
    pub markdown: String,
    pub json: String,
    pub out_of_room: bool,
    pub has_cut_value: bool,
}

impl Output {
    pub fn render(&self, report: &Report) -> Outcome {
        let whole = self.keep(report, self.max_chars, Oversized::Stop);
        if !whole.iter().any(|kept| kept.out_of_room)
            && let Some(answer) = self.assemble(report, &whole)
        {
            return Ok(answer);
        }
        // Set aside room for the headings and for every notice that could be due.
        let notices = |list: &List| Kept {
            shown: list.length,
            out_of_room: list.length > 0,
            has_cut_value: true,
            ..Kept::default()
        };
        let frame = self.assemble(report, &report.lists().map(notices).collect::<Vec<_>>());
        let room = frame.map_or(0, |frame| self.max_chars - frame.size());
        self.assemble(report, &self.keep(report, room, Oversized::Cut)).ok_or_else(|| {
            Failure::new(format!(
                "Even without rows, this result is over the output limit of {} characters. \
                 Ask for fewer columns, or have MAX_OUTPUT_CHARS raised.",
                self.max_chars
            ))
        })
    }

    /// Gives the most rows of about `row_chars` characters that could be shown, for use as a LIMIT
    /// in our own queries.
    pub fn most_rows(&self, row_chars: usize) -> usize {
        self.max_chars / row_chars.max(1) + 1
    }

    fn assemble(&self, report: &Report, kept: &[Kept]) -> Option<Answer> {
        let answer = Answer {
            markdown: (self.format != ReplyFormat::Json)
                .then(|| report.to_markdown(kept, self.max_chars)),
            json: (self.format != ReplyFormat::Markdown)
                .then(|| report.to_json(kept, self.max_chars)),
            rows: kept.first().map_or(0, |kept| kept.shown),
        };
        (answer.size() <= self.max_chars).then_some(answer)
    }

    fn keep(&self, report: &Report, all_room: usize, oversized: Oversized) -> Vec<Kept> {
        let reserve = |list: &List| match oversized {
            Oversized::Cut if list.has_reserve => {
                self.size_within(list, all_room / RESERVES_PER_REPLY)
            }
            _ => 0,
        };
        let mut room = all_room.saturating_sub(report.lists().map(reserve).sum());
        let mut row = Row::default();
        let mut keep_list = |list: &List| {
            let mut kept = Kept::default();
            room += reserve(list);
            for index in 0..list.length {
                let mut cells = (list.cells)(index);
                let mut size = row.render(self.format, list, index, &cells);
                if oversized == Oversized::Cut && (size > all_room || cells.iter().any(is_cut)) {
                    let share = room
                        / OVERSIZED_ROWS_PER_REPLY
                            .saturating_sub(index)
                            .clamp(1, list.length - index);
                    let mut longest = share;
                    while size > share && longest > 0 {
                        cells.iter_mut().flatten().for_each(|value| cut(value, longest));
                        size = row.render(self.format, list, index, &cells);
                        longest = (longest * 7 / 8)
                            .min((longest as u64 * share as u64 * 2 / size.max(1) as u64) as usize);
                    }
                }
                let Some(left) = room.checked_sub(size) else {
                    kept.out_of_room = true;
                    break;
                };
                room = left;
                kept.shown += 1;
                kept.markdown.push_str(&row.markdown);
                kept.json.push_str(&row.json);
                kept.has_cut_value |= cells.iter().any(is_cut);
            }
            kept
        };
        report.lists().map(&mut keep_list).collect()
    }

    /// Gives the size of the list's rows, or `most` if that is less.
    fn size_within(&self, list: &List, most: usize) -> usize {
        let mut row = Row::default();
        let size = (0..list.length).try_fold(0, |size, index| {
            Some(size + row.render(self.format, list, index, &(list.cells)(index)))
                .filter(|&size| size < most)
        });
        size.unwrap_or(most)
    }
}

/// Gives `text` if it is short enough, or else its first `most` characters and a mark with its
/// size.
pub fn shorten(text: &str, most: usize) -> Cow<'_, str> {
    match text.char_indices().nth(most).and_then(|(at, _)| text.get(..at)) {
        Some(head) => format!("{head}{}", cut_mark(text.len())).into(),
        None => text.into(),
    }
}

pub(super) fn utf16_length(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.encode_utf16().count() }
}

#[derive(Clone, Copy, PartialEq)]
enum Oversized {
    Stop,
    Cut,
}

/// Buffers that every row reuses.
#[derive(Default)]
struct Row {
    markdown: String,
    json: String,
}

impl Row {
    /// Renders a row, and returns the size of its Markdown or its JSON, whichever is larger.
    fn render(&mut self, format: ReplyFormat, list: &List, index: usize, cells: &Cells) -> usize {
        self.markdown.clear();
        self.json.clear();
        if format != ReplyFormat::Json {
            list.write_markdown_row(index, cells, &mut self.markdown);
        }
        if format != ReplyFormat::Markdown {
            list.write_json_row(index, cells, &mut self.json);
        }
        utf16_length(&self.markdown).max(utf16_length(&self.json))
    }
}

impl Answer {
    fn size(&self) -> usize {
        [&self.markdown, &self.json]
            .into_iter()
            .flatten()
            .map(|text| utf16_length(text))
            .max()
            .unwrap_or(0)
    }
}

fn is_cut(cell: &Option<Value>) -> bool {
    matches!(cell, Some(Value::Cut { .. }))
}

fn cut(value: &mut Value, longest: usize) {
    let (text, length) = match &*value {
        Value::Null | Value::Literal(_) => return,
        Value::Text(text) | Value::Json(text) => (text, text.len()),
        Value::Cut { head, length } => (head, *length),
    };
    let end =
        text.char_indices().nth(longest).map(|(at, _)| at).filter(|_| length > SHORTEST_CUT_VALUE);
    if let Some(head) = end.and_then(|end| text.get(..end)) {
        *value = Value::Cut { head: head.to_owned().into(), length };
    }
}
