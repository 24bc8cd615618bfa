//! What can go wrong on a connection, and what the server says.

use std::io;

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
    PasswordNeeded,
    UnsupportedAuthentication,
    /// The statement wanted to COPY to or from the client.
    Copy,
    /// The request cannot be put in Postgres's messages.
    Unsendable(String),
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
}

/// An error or a notice, with every field under its protocol code.
#[derive(Debug, Clone, Default)]
pub struct ServerMessage {
    pub(super) fields: Vec<(u8, String)>,
}

impl ServerMessage {
    /// A field by its code in "Error and Notice Message Fields" of the Postgres manual.
    pub fn field(&self, code: u8) -> Option<&str> {
        self.fields.iter().find(|(key, _)| *key == code).map(|(_, text)| text.as_str())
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

    /// In characters of the text that was sent, from 1.
    pub fn position(&self) -> Option<usize> {
        self.field(b'P')?.parse().ok()
    }
}
