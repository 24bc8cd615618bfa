//! The rows of our own queries, as Rust values.

use std::borrow::Cow;

use encoding_rs::Encoding;
use serde::de::DeserializeOwned;

use super::Error;
use crate::{
    pg::{RawValue, Reply, ResultSet, RowLimits},
    values::{self, Type},
};

/// A backstop: each of our queries has a LIMIT of its own.
pub(super) const LIMITS: RowLimits = RowLimits::whole_values(16 * 1024 * 1024);

const ROOM_FOR_NAME: usize = 32;

/// The rows of the reply's last statement. Values are as `execute_sql` gives them in JSON, so an
/// int8 arrives as a string.
pub(super) fn of_last<T: DeserializeOwned>(reply: Reply) -> Result<Vec<T>, Error> {
    parse(&last_set(reply)?, Charset::Utf8).map_err(|error| Error::Unexpected(error.to_string()))
}

pub(super) fn last_set(mut reply: Reply) -> Result<ResultSet, Error> {
    if let Some(error) = reply.error {
        return Err(Error::rejected(error));
    }
    let set = reply.results.pop().unwrap_or_default();
    let is_cut = |index| set.row(index).any(|value| matches!(value, RawValue::Cut { .. }));
    if set.rows_kept() < set.rows_seen || (0..set.rows_kept()).any(is_cut) {
        return Err(Error::Unexpected(
            "the catalogue's answer is too large; narrow the call".into(),
        ));
    }
    Ok(set)
}

pub(super) fn parse<T: DeserializeOwned>(
    set: &ResultSet,
    charset: Charset,
) -> serde_json::Result<Vec<T>> {
    let types: Vec<Type> =
        set.columns.iter().map(|column| Type::built_in_or_text(column.type_oid)).collect();
    (0..set.rows_kept())
        .map(|index| serde_json::from_str(&as_json(set, &types, index, charset)))
        .collect()
}

fn as_json(set: &ResultSet, types: &[Type], index: usize, charset: Charset) -> String {
    let length = |raw| if let RawValue::Whole(bytes) = raw { bytes.len() } else { 0 };
    let mut json =
        String::with_capacity(set.row(index).map(|raw| length(raw) + ROOM_FOR_NAME).sum());
    json.push('{');
    for ((column, column_type), raw) in set.columns.iter().zip(types).zip(set.row(index)) {
        if json.len() > 1 {
            json.push(',');
        }
        values::write_string(&column.name, &mut json);
        json.push(':');
        // Even a UTF-8 database can give bad bytes, from the catalogues that it shares with others.
        let text = match raw {
            RawValue::Whole(bytes) => Some(charset.decode(bytes)),
            RawValue::Null | RawValue::Cut { .. } => None,
        };
        let raw = text.as_ref().map_or(raw, |text| RawValue::Whole(text.as_bytes()));
        values::decode(raw, column_type.shape).write_json(&mut json);
    }
    json + "}"
}

/// How the bytes of a result stand for text.
#[derive(Clone, Copy)]
pub(super) enum Charset {
    Utf8,
    Legacy(&'static Encoding),
    /// Only its ASCII can be read.
    Unknown,
}

impl Charset {
    /// Of the other encodings, most have an equivalent for every byte, and never get here.
    pub fn named(name: &[u8]) -> Self {
        let label = match name {
            // SQL_ASCII holds whatever its clients sent, and ours send UTF-8.
            b"UTF8" | b"SQL_ASCII" => return Self::Utf8,
            [b'W', b'I', b'N', page @ ..] => [b"windows-", page].concat(),
            b"EUC_CN" => b"gb2312".to_vec(),
            _ => name.iter().map(|&byte| if byte == b'_' { b'-' } else { byte }).collect(),
        };
        Encoding::for_label(&label).map_or(Self::Unknown, Self::Legacy)
    }

    /// U+FFFD takes the place of bytes that stand for nothing.
    fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        const MARK: char = char::REPLACEMENT_CHARACTER;
        match self {
            Self::Utf8 => String::from_utf8_lossy(bytes),
            Self::Legacy(encoding) => {
                let (text, _) = encoding.decode_without_bom_handling(bytes);
                // The library fills the gaps of a Windows code page with control characters.
                text.chars()
                    .map(|c| if matches!(c, '\u{80}'..='\u{9f}') { MARK } else { c })
                    .collect()
            }
            Self::Unknown => {
                bytes.iter().map(|&byte| if byte.is_ascii() { byte.into() } else { MARK }).collect()
            }
        }
    }
}
