//! Says what went wrong in the database, with our words for each kind of error and Postgres's own
//! message.

use super::shorten;
use crate::{
    db::{self, NoReadCause, Rejection, ScopeFault},
    pg::{self, ServerMessage},
    sql,
};

const LABELLED_FIELDS: [(u8, &str); 9] = [
    (b'D', "Detail"),
    (b'H', "Hint"),
    (b'W', "Where"),
    (b'q', "Internal query"),
    (b's', "Schema"),
    (b't', "Table"),
    (b'c', "Column"),
    (b'd', "Type"),
    (b'n', "Constraint"),
];

pub(super) fn describe(error: &db::Error, field_chars: usize, lines: &mut Vec<String>) {
    let summary = match error {
        db::Error::Rejected(Rejection { error, .. }) => {
            return server_lines("Error", error, field_chars, lines);
        }
        db::Error::Connect(pg::Error::Fatal(error)) | db::Error::Origin(error) => {
            return server_lines("Could not connect to the database", error, field_chars, lines);
        }
        db::Error::Lost(pg::Error::Fatal(error)) => {
            return server_lines("The database ended the connection", error, field_chars, lines);
        }
        db::Error::Interrupted(cause) => {
            lines.push("The statement was cut off, and Postgres shows that it did not finish.".into());
            return describe(cause, field_chars, lines);
        }
        db::Error::OutcomeUnknown { cause, .. } => {
            lines.push(
                "The outcome of this write is unknown: it may or may not have been committed."
                    .into(),
            );
            return describe(cause, field_chars, lines);
        }
        db::Error::Lost(error @ (pg::Error::Copy | pg::Error::Refused(_))) => {
            format!("Refused: {}.", link_problem(error))
        }
        db::Error::Connect(error) => {
            format!("Could not connect to the database: {}.", link_problem(error))
        }
        db::Error::Lost(error) => {
            format!("The connection to the database was lost: {}.", link_problem(error))
        }
        db::Error::ConnectTimeout(limit) => {
            format!("Could not connect to the database: no answer within {} s.", limit.as_secs())
        }
        db::Error::Deadline(limit) => {
            format!(
                "Timed out: the database did not answer within {} ms, so the connection was closed.",
                limit.as_millis()
            )
        }
        db::Error::Busy(limit) => format!(
            "Timed out: the database did not answer within {} ms, before any of this call had run.",
            limit.as_millis()
        ),
        db::Error::Cancelled => {
            "Cancelled, since the client hung up. Nothing was committed.".into()
        }
        db::Error::UnknownTimeZone => {
            "Refused: Postgres does not know the zone in this server's TIME_ZONE, or in its database URL.".into()
        }
        db::Error::SchemasNotTaken { parameter } => format!(
            "Refused, and nothing was run: `{parameter}` in the database URL did not reach Postgres, \
             so names would be looked up in another schema."
        ),
        db::Error::NoStatement => {
            "The SQL holds no statement, only comments or white space.".into()
        }
        db::Error::Unreadable(fault) => format!("Refused, and nothing was run. {}", fault.reason),
        db::Error::NotAQuery => {
            "Refused: this statement is not a read-only query, and was not run.\nSQLSTATE: 25006"
                .into()
        }
        db::Error::NoRead(why) => format!(
            "Refused, and nothing was run: writes need approval on this server, and this SQL {}.\nSQLSTATE: 25006",
            no_read(why)
        ),
        db::Error::ReadOnlyCannotHold { sequence } => format!(
            "Refused, and nothing was run: you may only read here, but your database login can change the sequence \
             {sequence}. Before PostgreSQL 16, a read-only transaction cannot prevent that."
        ),
        db::Error::OwnTableDenied { table, .. } => {
            format!("This server's database login lacks the rights to make or use its table {table}.")
        }
        db::Error::NoWatcher => "Refused, and the statement was not run: outside a transaction its request for a lock could \
             block others without end, and no second connection could be had to watch it."
            .into(),
        db::Error::SequenceNotOwned { sequence } => format!(
            "Refused: this dry run could call setval on {sequence}, and only a login that owns the sequence can make \
             a rollback undo that."
        ),
        db::Error::PrivilegedLogin { role } => format!(
            "Refused: this server's database login is privileged. It can act as role {}, and a read-only \
             transaction does not stop such a role from ending connections, writing files or changing the server.",
            sql::quote_identifier(role)
        ),
        db::Error::Scope { fault, .. } => match fault {
            ScopeFault::Unreachable | ScopeFault::Busy => "Could not connect to the database.",
            ScopeFault::NotSetUp => "Refused: the database is not set up for this server.",
            ScopeFault::UnfitLogin => {
                "Refused: this server's database login is too privileged to keep tenants apart."
            }
        }
        .into(),
        db::Error::TransactionControl { .. } => {
            "Refused, and nothing was run: this SQL would begin or end a transaction.".into()
        }
        db::Error::Unexpected(what) => {
            format!("The database's answer could not be used: {}.", shorten(what, field_chars))
        }
    };
    lines.push(summary);
}

/// Says why SQL does not count as a read, in words that follow "this SQL".
pub(crate) fn no_read(db::NoRead { function, cause }: &db::NoRead) -> String {
    let what = match cause {
        NoReadCause::Writes => "writes",
        NoReadCause::BuildsSql => "runs SQL that is built at run time",
        NoReadCause::Unbound => "can have effects that a read-only transaction does not stop",
        NoReadCause::EscapedName => "spells a name with U&, which could hide any function",
        NoReadCause::TooDeep => "calls functions too deeply nested to follow",
    };
    match function {
        Some(name) => {
            format!("reaches the function {}, which {what}", name.replace(['\n', '\r'], " "))
        }
        None => what.into(),
    }
}

fn link_problem(error: &pg::Error) -> String {
    match error {
        pg::Error::Io(error) => error.to_string().trim_end_matches('.').to_owned(),
        pg::Error::Closed => "the other side closed the connection".into(),
        pg::Error::Fatal(error) => error.message().to_owned(),
        pg::Error::Protocol(what) | pg::Error::Refused(what) => what.clone(),
        pg::Error::TlsNotOffered => "TLS is required, and the server does not offer it".into(),
        pg::Error::TlsHandshake(error) => format!("the TLS handshake failed ({error})"),
        pg::Error::Unproven(how) => format!(
            "the server has no verified certificate, and {}",
            match how {
                pg::Unproven::AsksForPassword => "asks for the password in cleartext or as md5",
                pg::Unproven::DoesNotBind => "does not bind the login to the connection",
                pg::Unproven::AsksForNothing => "proves nothing by asking for no password",
            }
        ),
        pg::Error::PasswordNeeded => {
            "the server asks for a password, and none is configured".into()
        }
        pg::Error::UnsupportedAuthentication => {
            "the server asks for an authentication method other than password, md5 or SCRAM-SHA-256"
                .into()
        }
        pg::Error::Copy => {
            "COPY cannot send data to this client or take data from it, so nothing was changed"
                .into()
        }
    }
}

fn server_lines(label: &str, error: &ServerMessage, field_chars: usize, lines: &mut Vec<String>) {
    // A field can quote data. Its later lines are indented, so that they cannot pass for ours.
    let line = |code: u8, label: &str| {
        let text = error.excerpt(code, field_chars)?;
        Some(format!("{label}: {}", text.split(['\n', '\r']).collect::<Vec<_>>().join("\n  ")))
    };
    lines.extend(line(b'M', label));
    lines.push(format!("SQLSTATE: {}", shorten(error.code(), 5)));
    lines.extend(LABELLED_FIELDS.iter().filter_map(|(code, label)| line(*code, label)));
}
