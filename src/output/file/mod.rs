//! A result as a file, written piece by piece. No budget applies, and no value is cut.

mod csv;
mod json_lines;

use self::{csv::Csv, json_lines::JsonLines};
use crate::{
    db::{Error, Rows},
    pg::{self, Appetite, Cell, Cells},
    values::{RawValue, cut_mark},
};

/// Room for a quote and the end of a row is reserved with each value. Otherwise those few bytes
/// would double a buffer that a long value has filled.
const ROOM_AFTER_VALUE: usize = 4;
/// The buffer shrinks to this again after a long value.
const USUAL_CAPACITY: usize = 384 * 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Csv,
    JsonLines,
}

pub struct File {
    /// The bytes written so far, of which the first `taken` have been passed on.
    bytes: Vec<u8>,
    taken: usize,
    /// How many rows have been written in full.
    pub rows: u64,
    /// Whether there were more rows than `most_rows`. The extra rows are not written.
    pub has_overflowed: bool,
    most_rows: u64,
    encoder: Encoder,
    width: usize,
    column: usize,
    is_within_value: bool,
}

enum Encoder {
    Csv(Box<Csv>),
    JsonLines(JsonLines),
}

impl Format {
    /// The first of these formats is the default.
    pub const NAMES: &[&str] = &["csv", "jsonl"];

    pub fn named(name: &str) -> Option<Self> {
        match name.trim().to_ascii_lowercase().as_str() {
            "csv" => Some(Self::Csv),
            "jsonl" | "ndjson" => Some(Self::JsonLines),
            _ => None,
        }
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::JsonLines => "jsonl",
        }
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Csv => "text/csv; charset=utf-8",
            Self::JsonLines => "application/x-ndjson; charset=utf-8",
        }
    }
}

impl File {
    pub fn new(format: Format, columns: &Rows, most_rows: u64) -> Self {
        let (names, types, mut bytes) = (columns.distinct_names(), &columns.types, Vec::new());
        let encoder = match format {
            Format::Csv => Encoder::Csv(Box::new(Csv::begin(&names, types, &mut bytes))),
            Format::JsonLines => Encoder::JsonLines(JsonLines::new(&names, types)),
        };
        Self {
            bytes,
            taken: 0,
            rows: 0,
            has_overflowed: false,
            most_rows,
            encoder,
            width: types.len(),
            column: 0,
            is_within_value: false,
        }
    }

    pub fn appetite(&self) -> Appetite {
        match &self.encoder {
            Encoder::Csv(csv) => csv.appetite(),
            Encoder::JsonLines(lines) => lines.appetite(),
        }
    }

    /// How many bytes are written and not yet taken.
    pub fn waiting(&self) -> usize {
        self.bytes.len() - self.taken
    }

    /// Takes the next `length` bytes, or as many as there are.
    pub fn take(&mut self, length: usize) -> Vec<u8> {
        let waiting = self.bytes.get(self.taken..).unwrap_or_default();
        let chunk = waiting.get(..length).unwrap_or(waiting).to_vec();
        self.taken += chunk.len();
        // Moving the rest forward after every chunk of a long value would take quadratic time.
        if self.waiting() <= USUAL_CAPACITY {
            self.bytes.drain(..std::mem::take(&mut self.taken));
            self.bytes.shrink_to(USUAL_CAPACITY);
        }
        chunk
    }

    pub fn write(&mut self, cells: &Cells) -> Result<(), Error> {
        cells.visit(|cell| self.write_cell(cell)).ok_or(Error::Lost(pg::Error::malformed_row()))
    }

    /// Ends the file in a line that a person sees and a strict parser fails on, since a download
    /// that broke off may still be kept.
    pub fn mark_as_cut(&mut self, reason: &str) {
        let is_within_row = self.column > 0 || self.is_within_value;
        // A quote that never closes makes a CSV parser fail. In the middle of a value, a quote is
        // already open.
        let opening = match self.encoder {
            Encoder::Csv(_) if !self.is_within_value => "\"",
            _ => "",
        };
        let reason = reason.replace('"', "'").replace(char::is_control, " ");
        let line = format!("{opening}INCOMPLETE EXPORT, cut after {} rows. {reason}\n", self.rows);
        self.bytes.extend(is_within_row.then_some(b'\n'));
        self.bytes.extend_from_slice(line.as_bytes());
    }

    #[inline]
    fn write_cell(&mut self, cell: Cell) {
        if self.rows == self.most_rows {
            self.has_overflowed = true;
            return;
        }
        let (column, out) = (self.column, &mut self.bytes);
        match &mut self.encoder {
            Encoder::Csv(csv) => csv.write(column, cell, out),
            Encoder::JsonLines(lines) => lines.write(column, cell, out),
        }
        self.is_within_value = matches!(cell, Cell::Piece { is_last: false, .. });
        if self.is_within_value {
            return;
        }
        self.column += 1;
        if self.column < self.width {
            return out.push(b',');
        }
        out.extend_from_slice(match self.encoder {
            Encoder::Csv(_) => csv::END_OF_ROW,
            Encoder::JsonLines(_) => json_lines::END_OF_ROW,
        });
        (self.column, self.rows) = (0, self.rows + 1);
    }
}

/// Writes the first `count` rows of a result that has been read already, as an export would. A value
/// that was cut in the reading ends in the mark that says so.
pub fn csv_of(rows: &Rows, count: usize) -> String {
    let mut file = File::new(Format::Csv, rows, u64::MAX);
    for value in (0..count).flat_map(|row| rows.set.row(row)) {
        match value {
            RawValue::Null => file.write_cell(Cell::Null),
            RawValue::Whole(bytes) => file.write_cell(Cell::Whole(bytes)),
            RawValue::Cut { head, length } => {
                file.write_cell(Cell::Whole(&[head, cut_mark(length).as_bytes()].concat()));
            }
        }
    }
    String::from_utf8_lossy(&file.bytes).into_owned()
}

#[inline]
fn append(value: &[u8], out: &mut Vec<u8>) {
    out.reserve(value.len() + ROOM_AFTER_VALUE);
    out.extend_from_slice(value);
}
