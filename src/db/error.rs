//! Why a call to the database failed. `output` puts these into words.

use std::time::Duration;

use super::NoRead;
use crate::{
    pg::{self, ServerMessage},
    sql::migration::Unreadable,
};

#[derive(Debug)]
pub enum Error {
    Connect(pg::Error),
    ConnectTimeout(Duration),
    /// A pooler answered the first statement with its own failure to reach the database.
    Origin(ServerMessage),
    /// The client hung up before anything was committed.
    Cancelled,
    /// The connection broke during a call. Its transaction cannot commit.
    Lost(pg::Error),
    /// Postgres did not answer, not even with its own timeout.
    Deadline(Duration),
    /// The transaction did not begin in this time, as when a pool has no connection free.
    Busy(Duration),
    /// Postgres does not know the zone in `TIME_ZONE`.
    UnknownTimeZone,
    /// The session did not start with the schemas that this parameter of the URL chooses.
    SchemasNotTaken {
        parameter: &'static str,
    },
    Rejected(Rejection),
    /// The text holds only comments or white space.
    NoStatement,
    /// A file needs more than SQL, or holds nothing to apply.
    Unreadable(Unreadable),
    /// A valid statement that a read-only call does not run.
    NotAQuery,
    /// Where writes need approval, a read reaches something that a read must not.
    NoRead(NoRead),
    PrivilegedLogin {
        role: String,
    },
    /// The caller may only read, and this server would let their SQL move that sequence.
    ReadOnlyCannotHold {
        sequence: String,
    },
    /// The login can neither use nor make a table of ours.
    OwnTableDenied {
        table: String,
        /// SQL that allows it.
        remedy: String,
    },
    /// A statement outside a transaction could block others, and no second connection can watch it.
    NoWatcher,
    /// A dry run could set this sequence, and the login cannot make a rollback undo that.
    SequenceNotOwned {
        sequence: String,
    },
    /// At this byte of the caller's text, a statement would begin or end a transaction.
    TransactionControl {
        at: usize,
    },
    /// The connection broke while a write was being made permanent.
    OutcomeUnknown {
        cause: Box<Error>,
        transaction_id: Option<String>,
    },
    /// The connection broke during a statement outside a transaction, which Postgres shows not to have finished.
    Interrupted(Box<Error>),
    /// A scoped deployment cannot serve. The cause is for the log, and not for a tenant.
    Scope {
        fault: ScopeFault,
        cause: String,
    },
    /// A result of our own SQL is not as expected.
    Unexpected(String),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ScopeFault {
    Unreachable,
    /// The database has no connection free.
    Busy,
    NotSetUp,
    /// A query could use the login to get round the views.
    UnfitLogin,
}

/// Postgres answered with an error.
#[derive(Debug)]
pub struct Rejection {
    pub error: ServerMessage,
    /// The byte of the caller's text that Postgres points to.
    pub at: Option<usize>,
    /// Of a script: the statement's number from 1, and its first byte.
    pub statement: Option<(usize, usize)>,
}

impl Rejection {
    pub(crate) fn code(&self) -> &str {
        self.error.code()
    }

    pub(crate) fn message(&self) -> &str {
        self.error.message()
    }

    /// The function in Postgres's source that raised it.
    pub(crate) fn routine(&self) -> Option<&str> {
        self.error.routine()
    }

    /// The schema, the table and the detail, if that holds a row which broke a constraint.
    pub(crate) fn failing_row(&self) -> Option<[&str; 3]> {
        let field =
            |code| self.error.field(code).filter(|_| matches!(self.code(), "23502" | "23514"));
        Some([field(b's')?, field(b't')?, field(b'D')?])
    }

    /// Whether it is about the body of a function, and not about the caller's text.
    pub(crate) fn is_in_function(&self) -> bool {
        self.at.is_none() && self.error.field(b'W').is_some()
    }
}

impl Error {
    /// For statements that never take long, so that a late answer means a wait for a pool's connection.
    pub(super) fn if_late_then_busy(self) -> Self {
        match self {
            Self::Deadline(waited) => Self::Busy(waited),
            other => other,
        }
    }

    pub fn sqlstate(&self) -> Option<&str> {
        match self {
            Self::Rejected(Rejection { error, .. })
            | Self::Origin(error)
            | Self::Connect(pg::Error::Fatal(error))
            | Self::Lost(pg::Error::Fatal(error)) => Some(error.code()),
            Self::NotAQuery | Self::NoRead(_) => Some("25006"),
            _ => None,
        }
    }

    /// For a commit of our own records, whose doubt must not pass for doubt about the caller's write.
    pub(crate) fn without_doubt(self) -> Self {
        match self {
            Self::OutcomeUnknown { cause, .. } => *cause,
            other => other,
        }
    }

    /// For an error in a text that we made from the caller's.
    pub(crate) fn without_position(self) -> Self {
        match self {
            Self::Rejected(rejection) => Self::Rejected(Rejection { at: None, ..rejection }),
            other => other,
        }
    }

    /// For an error in our own SQL, whose position means nothing to the caller.
    pub(super) fn rejected(error: ServerMessage) -> Self {
        Self::Rejected(Rejection { error, at: None, statement: None })
    }
}
