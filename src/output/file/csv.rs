//! CSV with the values that COPY writes, made safe to open in a spreadsheet.

use super::{ROOM_AFTER_VALUE, append};
use crate::{
    pg::{Appetite, Cell},
    values::{Type, is_number},
};

pub const END_OF_ROW: &[u8; 2] = b"\r\n";

/// A long value takes up to this many times its size: the value itself, a copy in which every
/// character may be a doubled quote, and the gaps that those leave in memory.
const GROWTH: usize = 5;

/// Without this mark, Excel reads UTF-8 in the machine's own encoding.
const BYTE_ORDER_MARK: &str = "\u{feff}";
/// Some spreadsheets take the full-width signs too.
const FORMULA_SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// Writes CSV one value at a time, since the library's own rows cannot tell NULL from empty text.
pub struct Csv {
    rules: csv_core::Writer,
    kinds: Vec<Kind>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Such a value never needs quotes, and is never a formula.
    Plain,
    /// A number, with a currency's sign and separators.
    Money,
    Text,
}

impl Csv {
    /// Writes the headings.
    pub fn begin(names: &[String], types: &[Type], out: &mut Vec<u8>) -> Self {
        let csv =
            Self { rules: csv_core::Writer::new(), kinds: types.iter().map(Kind::of).collect() };
        out.extend_from_slice(BYTE_ORDER_MARK.as_bytes());
        for (column, name) in names.iter().enumerate() {
            out.extend((column > 0).then_some(b','));
            csv.write_whole(Kind::Text, name.as_bytes(), out);
        }
        out.extend_from_slice(END_OF_ROW);
        csv
    }

    /// Asks for whole values, since only a whole value shows whether it needs quotes.
    pub fn appetite(&self) -> Appetite {
        Appetite { bytes_for_each_row: 0, growth: vec![Some(GROWTH); self.kinds.len()] }
    }

    #[inline]
    pub fn write(&self, column: usize, cell: Cell, out: &mut Vec<u8>) {
        match (cell, self.kinds.get(column).copied().unwrap_or(Kind::Text)) {
            (Cell::Null, _) => {}
            (Cell::Whole(bytes), Kind::Plain) => append(bytes, out),
            (Cell::Whole(bytes), kind) => self.write_whole(kind, bytes, out),
            (Cell::Piece { bytes, is_first, is_last }, _) => {
                out.extend(is_first.then_some(b'"'));
                out.extend((is_first && needs_guard(bytes)).then_some(b'\''));
                write_escaped(bytes, out);
                out.extend(is_last.then_some(b'"'));
            }
        }
    }

    fn write_whole(&self, kind: Kind, bytes: &[u8], out: &mut Vec<u8>) {
        let is_guarded = kind == Kind::Text && needs_guard(bytes);
        // Without quotes, empty text would read as NULL and `\.` would end COPY's data.
        // Spreadsheets may also split at a semicolon or a tab, where a formula could then start.
        let is_quoted = matches!(bytes, b"" | b"\\.")
            || bytes.iter().fold(false, |found, &byte| {
                found | self.rules.is_special_byte(byte) | (byte == b';') | (byte == b'\t')
            });
        if !is_quoted && !is_guarded {
            return append(bytes, out);
        }
        out.push(b'"');
        out.extend(is_guarded.then_some(b'\''));
        write_escaped(bytes, out);
        out.push(b'"');
    }
}

impl Kind {
    fn of(of: &Type) -> Self {
        match of.name.as_str() {
            "int2" | "int4" | "int8" | "oid" | "float4" | "float8" | "numeric" | "bool"
            | "uuid" | "bytea" => Self::Plain,
            "money" => Self::Money,
            _ => Self::Text,
        }
    }
}

fn write_escaped(bytes: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    let length = bytes.len() + bytes.iter().filter(|&&byte| byte == b'"').count();
    out.reserve(length + ROOM_AFTER_VALUE);
    out.resize(start + length, 0);
    csv_core::quote(bytes, out.get_mut(start..).unwrap_or_default(), b'"', b'"', true);
}

/// Whether the value needs an apostrophe in front, so that a spreadsheet does not run it as a
/// formula. Text that already looks guarded gets one too, so that a program can always undo this.
fn needs_guard(bytes: &[u8]) -> bool {
    if bytes.first().is_none_or(u8::is_ascii_alphanumeric) {
        return false;
    }
    let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let bare = text.trim_start_matches('\'');
    let is_unseen = |c: char| c.is_whitespace() || c.is_control() || c == '\u{feff}';
    let is_formula = bare.starts_with(['\t', '\r'])
        || bare.trim_start_matches(is_unseen).starts_with(FORMULA_SIGNS);
    is_formula && !is_number(bare)
}
