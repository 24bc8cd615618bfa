//! What can go wrong on a connection, and what the server says.

use std::io;

use super::Unproven;
use crate::values::cut_mark;

/// A message that the caller may not see is kept in a field with this code. Postgres's own codes
/// are letters, so it cannot clash with one.
const WITHHELD_MESSAGE: u8 = b'<';

/// A failure of the connection itself. After any of these, the connection is of no further use.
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
    /// The server has no verified certificate, and did not prove its identity in another way.
    Unproven(Unproven),
    PasswordNeeded,
    UnsupportedAuthentication,
    /// The statement wanted to COPY to or from the client.
    Copy,
    /// We gave up: the request cannot be put in Postgres's messages, or there is no memory for the
    /// reply.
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
    /// This is only the start of the field if `length` is greater than its length.
    pub text: String,
    pub length: usize,
}

impl ServerMessage {
    /// Gives a field by its code in "Error and Notice Message Fields" of the Postgres manual.
    pub fn field(&self, code: u8) -> Option<&str> {
        self.find(code).map(|field| field.text.as_str())
    }

    /// Gives up to `most` characters of a field, followed by a mark if the field was cut.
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

    /// Gives the function in Postgres's source that raised the error. That tells apart errors that
    /// share a SQLSTATE, in any language. A pooler's own errors name no function.
    pub(crate) fn routine(&self) -> Option<&str> {
        self.field(b'R')
    }

    /// Gives a copy that has only the fields with these codes.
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

    /// Gives the true message even if it is withheld from the caller. This is for code that reads
    /// an error which one of our own statements raised on purpose.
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

    /// Gives the error's position in the text that was sent, in characters and counted from 1.
    pub fn position(&self) -> Option<usize> {
        self.field(b'P')?.parse().ok()
    }

    fn find(&self, code: u8) -> Option<&Field> {
        self.fields.iter().find(|field| field.code == code)
    }
}
