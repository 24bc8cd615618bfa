//! A row that is passed on as it is.

use std::{
    fmt,
    ops::{Deref, DerefMut},
};

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{Error as _, IgnoredAny, MapAccess, Visitor},
};
use serde_json::{Map, Value};

use crate::json;

/// This name asks `serde_json` for a value's text. Its `RawValue` does the same, but then refuses any text
/// that has this very name as a key.
const AS_TEXT: &str = "$serde_json::private::RawValue";

/// A map from column to value, which holds any JSON unchanged. A plain `serde_json::Map` would
/// misread an object that has one of that library's private names as a key.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Record(Map<String, Value>);

impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(AS_TEXT, FromText)
    }
}

struct FromText;

impl<'de> Visitor<'de> for FromText {
    type Value = Record;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut wrapper: A) -> Result<Record, A::Error> {
        let (IgnoredAny, text): (_, String) = wrapper.next_entry()?.unwrap_or_default();
        match json::parse(&text).map_err(A::Error::custom)? {
            Value::Object(fields) => Ok(Record(fields)),
            _ => Err(A::Error::custom("a record is not an object")),
        }
    }
}

impl Deref for Record {
    type Target = Map<String, Value>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Record {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl From<Record> for Value {
    fn from(record: Record) -> Self {
        Self::Object(record.0)
    }
}
