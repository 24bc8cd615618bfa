//! How a history is stored.
//!
//! Each value is a byte with its format, and then the value in postcard. That has no names of fields, so the order
//! of every field and variant of a stored type is part of the format. `tests/core/activity/` has a recorded shelf.
//!
//! | Key | Value |
//! |---|---|
//! | `index` | `Index` |
//! | `last` | `sample::Last` |
//! | `runs/TIME`, `details/TIME` | The two halves of the `Slice` that ends at that time |
//! | `text/ID` | The masked start of a statement's text |

use std::io;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    Error,
    slice::{Details, Slice},
};
use crate::{
    analysis::{recorded::Run, workload::Span},
    host::Store,
};

const FORMAT: u8 = 1;
pub const KEPT_MS: u64 = 14 * 24 * 3_600_000;

pub struct Shelf<'a> {
    store: &'a dyn Store,
    name: String,
}

#[derive(Serialize, Deserialize, Default)]
pub struct Index {
    /// This is when the last sample was taken.
    pub last_ms: Option<u64>,
    /// The oldest comes first, and each begins where the one before it ends.
    pub slices: Vec<Listed>,
}

#[derive(Serialize, Deserialize, Clone, Copy, PartialEq, Debug)]
pub struct Listed {
    pub span: Span,
    /// Samples were due within it, and none was taken.
    pub is_unsampled: bool,
}

impl<'a> Shelf<'a> {
    pub fn new(store: &'a dyn Store, name: String) -> Self {
        Self { store, name }
    }

    pub fn index(&self) -> Result<Index, Error> {
        self.get("index")
    }

    /// A shelf that is no longer written goes once all on it is too old.
    pub fn put_index(&self, index: &Index) -> Result<(), Error> {
        self.store.keep_until(&self.name, index.last_ms.unwrap_or_default() + KEPT_MS)?;
        self.put("index", index)
    }

    pub fn slice(&self, span: Span) -> Result<Slice, Error> {
        Ok(Slice { runs: self.runs(span)?, details: self.details(span)? })
    }

    pub fn details(&self, span: Span) -> Result<Details, Error> {
        self.get(&format!("details/{}", span.to))
    }

    pub fn runs(&self, span: Span) -> Result<Vec<Run>, Error> {
        self.get(&format!("runs/{}", span.to))
    }

    pub fn put_slice(&self, span: Span, slice: &Slice) -> Result<(), Error> {
        self.put(&format!("runs/{}", span.to), &slice.runs)?;
        self.put(&format!("details/{}", span.to), &slice.details)
    }

    pub fn remove_slice(&self, span: Span) -> Result<(), Error> {
        ["runs", "details"].iter().try_for_each(|half| self.remove(&format!("{half}/{}", span.to)))
    }

    /// Gives the default if there is no such value.
    pub fn get<T: DeserializeOwned + Default>(&self, key: &str) -> Result<T, Error> {
        match self.store.get(&self.name, key)?.as_deref() {
            None | Some([]) => Ok(T::default()),
            Some([FORMAT, bytes @ ..]) => {
                Ok(postcard::from_bytes(bytes).map_err(io::Error::other)?)
            }
            Some([format, ..]) => Err(Error::LaterFormat(*format)),
        }
    }

    pub fn put(&self, key: &str, value: &impl Serialize) -> Result<(), Error> {
        let bytes = postcard::to_extend(value, vec![FORMAT]).map_err(io::Error::other)?;
        Ok(self.store.put(&self.name, key, &bytes)?)
    }

    pub fn remove(&self, key: &str) -> Result<(), Error> {
        Ok(self.store.remove(&self.name, key)?)
    }
}
