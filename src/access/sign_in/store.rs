//! Our own entries in the sign-in's KV namespace, beside those of the library.
//!
//! KV has no compare-and-set, can take a minute to show a write at another location, and refuses a
//! second write to a key within a second.

use std::io;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::host::Host;

#[derive(Clone, Copy)]
pub struct Store<'a>(pub &'a dyn Host);

impl Store<'_> {
    pub async fn read(self, key: &str) -> io::Result<Option<String>> {
        self.ask(json!({ "step": "read", "details": { "key": key } })).await
    }

    /// Keeps `value` for `seconds`, or else for good. A write that is refused is not tried again, since
    /// a newer value may be there by then.
    pub async fn write(self, key: &str, value: &str, seconds: Option<u64>) -> io::Result<()> {
        let details = json!({ "key": key, "value": value, "seconds": seconds });
        self.ask(json!({ "step": "write", "details": details })).await
    }

    pub(super) async fn ask<T: DeserializeOwned>(self, question: Value) -> io::Result<T> {
        Ok(serde_json::from_str(&self.0.ask_oauth_library(question.to_string()).await?)?)
    }
}
