//! Text or bytes that must not reach a log or a reply.

use std::{fmt, ops::Deref};

#[derive(Clone, Default)]
pub struct Secret<T = String>(T);

impl<T: Deref> Secret<T> {
    pub fn expose(&self) -> &T::Target {
        &self.0
    }
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl From<Vec<u8>> for Secret<Vec<u8>> {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }
}

impl<T> fmt::Debug for Secret<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(secret)")
    }
}
