//! Converts Postgres's text form to values that survive a JSON parser unchanged.
//!
//! A query can change the display settings while it runs, so text in an unexpected form is
//! passed on as text.

mod array;
mod byte_set;
mod json;
mod size;
mod time;
mod types;

use std::borrow::Cow;

pub(crate) use byte_set::ByteSet;
pub use json::write_string;
pub(crate) use json::{has_long_number, is_number};
pub use size::pretty_size;
pub(crate) use time::days_in_month;
pub use types::{Scalar, Shape, Type};

/// A value in Postgres's text form.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RawValue<'a> {
    Null,
    Whole(&'a [u8]),
    Cut { head: &'a [u8], length: usize },
}

#[derive(Debug, Clone, PartialEq)]
pub enum Value<'a> {
    Null,
    Text(Cow<'a, str>),
    /// A number or a boolean, spelled as in JSON.
    Literal(Cow<'a, str>),
    /// Compact JSON.
    Json(Cow<'a, str>),
    /// The start of a text of `length` bytes.
    Cut {
        head: Cow<'a, str>,
        length: usize,
    },
}

pub fn decode<'a>(raw: RawValue<'a>, shape: Shape) -> Value<'a> {
    let text = match raw {
        RawValue::Null => return Value::Null,
        RawValue::Whole(bytes) => match str::from_utf8(bytes) {
            Ok(text) => text,
            Err(_) => return Value::Text(String::from_utf8_lossy(bytes)),
        },
        RawValue::Cut { head, length } => {
            let head = head.utf8_chunks().next().map_or("", |chunk| chunk.valid());
            let hex = head.strip_prefix("\\x").filter(|_| shape == Shape::Scalar(Scalar::Bytes));
            return Value::Cut { head: hex.unwrap_or(head).into(), length };
        }
    };
    match shape {
        Shape::Scalar(scalar) => decode_scalar(text, scalar),
        Shape::Array { element, delimiter } => array::to_json(text, element, delimiter)
            .map_or(Value::Text(text.into()), |json| Value::Json(json.into())),
    }
}

/// Gives the mark that follows the kept part of a value that was cut.
pub fn cut_mark(length: usize) -> String {
    format!("…[cut: {length} bytes in all]")
}

impl Value<'_> {
    pub fn write_json(&self, out: &mut String) {
        match self {
            Self::Null => out.push_str("null"),
            Self::Text(text) => write_string(text, out),
            Self::Literal(json) | Self::Json(json) => out.push_str(json),
            Self::Cut { head, length } => {
                write_string(&format!("{head}{}", cut_mark(*length)), out)
            }
        }
    }
}

fn decode_scalar(text: &str, scalar: Scalar) -> Value<'_> {
    let decoded = match (scalar, text) {
        (Scalar::Bool, "t") => Some(Value::Literal("true".into())),
        (Scalar::Bool, "f") => Some(Value::Literal("false".into())),
        (Scalar::Number, _) if json::is_number(text) => Some(Value::Literal(text.into())),
        (Scalar::Bytes, _) => text.strip_prefix("\\x").map(|hex| Value::Text(hex.into())),
        (Scalar::Json, _) => json::exact(text).map(|json| Value::Json(json.into())),
        (Scalar::Timestamp, _) => time::local(text).map(|iso| Value::Text(iso.into())),
        (Scalar::Instant, _) => time::instant(text).map(|iso| Value::Text(iso.into())),
        _ => None,
    };
    decoded.unwrap_or(Value::Text(text.into()))
}
