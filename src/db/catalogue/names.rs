//! The small values that every kind of object is made of.

use std::{fmt, ops::Deref};

use serde::Deserialize;

/// SQL that Postgres printed, or `[locked]` where it would have had to wait for a lock.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Printed(String);

/// An option, which the catalogue holds as `name=value`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(from = "String")]
pub struct Setting {
    pub name: String,
    /// This is `None` for what may be a secret, which never leaves the database.
    pub value: Option<String>,
}

impl Printed {
    /// Our SQL gives this in place of a locked text. No expression or definition can look like it.
    pub const LOCKED: &str = "[locked]";

    pub fn is_locked(&self) -> bool {
        self.0 == Self::LOCKED
    }
}

impl From<String> for Printed {
    fn from(sql: String) -> Self {
        Self(sql)
    }
}

impl Deref for Printed {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Printed {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl From<String> for Setting {
    fn from(text: String) -> Self {
        match text.split_once('=') {
            Some((name, value)) => Self { name: name.into(), value: Some(value.into()) },
            None => Self { name: text, value: None },
        }
    }
}
