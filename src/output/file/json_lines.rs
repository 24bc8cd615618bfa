//! JSON Lines: an object for each row, with the values of a JSON reply.

use super::append;
use crate::{
    pg::{Appetite, Cell},
    values::{RawValue, Scalar, Shape, Type, Value, decode, write_string},
};

pub const END_OF_ROW: &[u8; 2] = b"}\n";

/// A JSON value takes up to this many times its size. One that nests too deeply is written as a
/// string, in which every character may need an escape.
const GROWTH_OF_JSON: usize = 4;
/// An array takes up to this many times its size: a control character becomes six bytes, which are
/// then copied to the file.
const GROWTH_OF_ARRAY: usize = 13;
const USUAL_SCRATCH_BYTES: usize = 256 * 1024;

pub struct JsonLines {
    /// For each column, the text that goes before its value, and how that value is decoded.
    columns: Vec<(String, Shape)>,
    scratch: String,
}

impl JsonLines {
    pub fn new(names: &[String], types: &[Type]) -> Self {
        let columns = names.iter().zip(types).enumerate().map(|(column, (name, of))| {
            let mut key = String::from(if column == 0 { "{" } else { "" });
            write_string(name, &mut key);
            (key + ":", of.shape)
        });
        Self { columns: columns.collect(), scratch: String::new() }
    }

    /// Asks for JSON and arrays whole, since they must be decoded. Text can be written in pieces.
    pub fn appetite(&self) -> Appetite {
        let growth = self.columns.iter().map(|(_, shape)| match shape {
            Shape::Scalar(Scalar::Json) => Some(GROWTH_OF_JSON),
            Shape::Array { .. } => Some(GROWTH_OF_ARRAY),
            Shape::Scalar(_) => None,
        });
        let keys = self.columns.iter().map(|(key, _)| key.len());
        Appetite { bytes_for_each_row: keys.sum(), growth: growth.collect() }
    }

    pub fn write(&mut self, column: usize, cell: Cell, out: &mut Vec<u8>) {
        let Some((key, shape)) = self.columns.get(column) else {
            return;
        };
        if !matches!(cell, Cell::Piece { is_first: false, .. }) {
            out.extend_from_slice(key.as_bytes());
        }
        match cell {
            Cell::Null => out.extend_from_slice(b"null"),
            Cell::Whole(bytes) => match decode(RawValue::Whole(bytes), *shape) {
                Value::Json(json) | Value::Literal(json) => append(json.as_bytes(), out),
                other => {
                    other.write_json(&mut self.scratch);
                    append(self.scratch.as_bytes(), out);
                    self.scratch.clear();
                    self.scratch.shrink_to(USUAL_SCRATCH_BYTES);
                }
            },
            // In JSON, a bare line break can only be white space.
            Cell::Piece { bytes, .. } if *shape == Shape::Scalar(Scalar::Json) => {
                out.extend(bytes.iter().filter(|byte| !matches!(byte, b'\n' | b'\r')));
            }
            Cell::Piece { bytes, is_first, is_last } => {
                let has_prefix = is_first && *shape == Shape::Scalar(Scalar::Bytes);
                out.extend(is_first.then_some(b'"'));
                self.write_escaped(
                    bytes.strip_prefix(b"\\x").filter(|_| has_prefix).unwrap_or(bytes),
                    out,
                );
                out.extend(is_last.then_some(b'"'));
            }
        }
    }

    /// A piece may start or end in the middle of a character. Those bytes are written as they are,
    /// and join up again in the file.
    fn write_escaped(&mut self, piece: &[u8], out: &mut Vec<u8>) {
        for chunk in piece.utf8_chunks() {
            write_string(chunk.valid(), &mut self.scratch);
            self.scratch.pop();
            out.extend_from_slice(self.scratch.as_bytes().get(1..).unwrap_or_default());
            out.extend_from_slice(chunk.invalid());
            self.scratch.clear();
        }
    }
}
