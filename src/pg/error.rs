//! What can go wrong on a connection, and what the server says.

use std::io;

use super::Unproven;
use crate::values::cut_mark;

/// The code of a field of ours. Postgres's own are letters.
const WITHHELD_MESSAGE: u8 = b'<';

/// After any of these, the connection is of no further use.
#[derive(Debug)]
pub enum Error {
    Io(io::Error),
    Closed,
    /// The server ended the session, and said why.
    Fatal(ServerMessage),
    /// The peer broke the protocol, or is not Postgres.
    Protocol(String),
    TlsNotOffered,
    TlsHandshake(io::Error),
    /// The server has no verified certificate, and did not make up for that.
    Unproven(Unproven),
    PasswordNeeded,
    UnsupportedAuthentication,
    /// The statement wanted to COPY to or from the client.
    Copy,
    /// We gave the exchange up: its request cannot be put in Postgres's messages, or its reply has no room.
    Refused(String),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl Error {
    pub(super) fn protocol(what: impl ToString) -> Self {
        Self::Protocol(what.to_string())
    }

    pub(super) fn no_room() -> Self {
        Self::Refused(
            "the server is busy with other large results, and has no memory for this one. Try again shortly".into(),
        )
    }

    pub(crate) fn malformed_row() -> Self {
        Self::protocol("a row does not match its description")
    }
}

/// An error or a notice, with every field under its protocol code.
#[derive(Debug, Clone, Default)]
pub struct ServerMessage {
    pub(super) fields: Vec<Field>,
}

#[derive(Debug, Clone)]
pub(super) struct Field {
    pub code: u8,
    /// Only the start, if `length` is more.
    pub text: String,
    pub length: usize,
}

impl ServerMessage {
    /// A field by its code in "Error and Notice Message Fields" of the Postgres manual.
    pub fn field(&self, code: u8) -> Option<&str> {
        self.find(code).map(|field| field.text.as_str())
    }

    /// Up to `most` characters of a field, with a mark if it has more.
    pub fn excerpt(&self, code: u8, most: usize) -> Option<String> {
        let field = self.find(code)?;
        let head: String = field.text.chars().take(most).collect();
        Some(if head.len() < field.length { head + &cut_mark(field.length) } else { head })
    }

    pub fn severity(&self) -> &str {
        self.field(b'V').or_else(|| self.field(b'S')).unwrap_or("ERROR")
    }

    pub fn code(&self) -> &str {
        self.field(b'C').unwrap_or_default()
    }

    pub fn message(&self) -> &str {
        self.field(b'M').unwrap_or_default()
    }

    /// The function in Postgres's source that raised it. It tells apart errors that share a
    /// SQLSTATE, in any language. A pooler's own errors have none.
    pub(crate) fn routine(&self) -> Option<&str> {
        self.field(b'R')
    }

    /// A copy with no fields but these.
    pub fn only(&self, codes: &[u8]) -> Self {
        Self {
            fields: self
                .fields
                .iter()
                .filter(|field| codes.contains(&field.code))
                .cloned()
                .collect(),
        }
    }

    pub fn with_message(self, message: &str) -> Self {
        self.with_field(b'M', message)
    }

    /// Shows `stand_in` as the message, and keeps the true one for `message_in_full`.
    pub(crate) fn withholding(self, message: &str, stand_in: &str) -> Self {
        self.with_field(WITHHELD_MESSAGE, message).with_message(stand_in)
    }

    /// For code that reads an error which a statement of ours raised on purpose.
    pub(crate) fn message_in_full(&self) -> &str {
        self.field(WITHHELD_MESSAGE).unwrap_or(self.message())
    }

    pub(crate) fn with_field(mut self, code: u8, text: &str) -> Self {
        self.fields.insert(0, Field { code, text: text.to_owned(), length: text.len() });
        self
    }

    pub(crate) fn without(mut self, codes: &[u8]) -> Self {
        self.fields.retain(|field| !codes.contains(&field.code));
        self
    }

    /// In characters of the text that was sent, from 1.
    pub fn position(&self) -> Option<usize> {
        self.field(b'P')?.parse().ok()
    }

    fn find(&self, code: u8) -> Option<&Field> {
        self.fields.iter().find(|field| field.code == code)
    }
}
