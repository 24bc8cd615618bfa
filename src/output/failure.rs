//! A failed call as text: what happened, Postgres's own words, and what to do next.

use super::{
    Answer,
    budget::utf16_length,
    excerpt::{character_number, pointer},
    shorten,
};
use crate::{
    db::{self, NoReadCause, Rejection, ScopeFault},
    pg::{self, ServerMessage},
    sql,
};

pub type Outcome = Result<Answer, Failure>;

#[derive(Debug)]
pub struct Failure(Box<Parts>);

#[derive(Debug)]
struct Parts {
    cause: Cause,
    context: Option<String>,
    /// The name of the database that it comes from.
    database: Option<String>,
    /// Lines that show the place in the caller's text.
    place: Vec<String>,
    advice: Vec<String>,
    /// The kind of the caller's statement that failed.
    command: Option<String>,
    /// Whether several statements were sent where one can run.
    is_one_of_several: bool,
    /// Whether some of the call's work was committed, or may have been.
    is_partial: bool,
}

#[derive(Debug)]
enum Cause {
    Refused(String),
    Database(db::Error),
}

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

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self::of(Cause::Refused(message.into()))
    }

    /// For an error in SQL that the caller wrote, which is `text`.
    pub fn in_sql(error: db::Error, text: &str) -> Self {
        let mut place = Vec::new();
        let mut advice = Vec::new();
        let mut is_one_of_several = false;
        match error {
            db::Error::TransactionControl { at } => place.push(pointer(text, at)),
            db::Error::Unreadable(fault) => place.push(pointer(text, fault.at)),
            db::Error::Rejected(Rejection { at, statement, ref error }) => {
                if let Some((number, start)) = statement {
                    place.push(format!(
                        "In statement {number}, which starts at line {}",
                        sql::line_number(text, start)
                    ));
                }
                place.extend(
                    at.map(|at| format!("Position: character {}", character_number(text, at))),
                );
                place.extend(at.or(statement.map(|(_, start)| start)).map(|at| pointer(text, at)));
                if matches!(error.code(), "42601" | "42703" | "42P01" | "42883") {
                    advice.extend(
                        sql::stray_character(text).map(|what| format!("The SQL contains {what}.")),
                    );
                }
                is_one_of_several = error.code() == "42601"
                    && statement.is_none()
                    && sql::statements(text).nth(1).is_some();
                if is_one_of_several {
                    advice.push("Send one statement per call.".into());
                }
            }
            _ => {}
        }
        let start = match error {
            db::Error::Rejected(Rejection { statement: Some((_, start)), .. }) => start,
            _ => 0,
        };
        let command = text
            .get(start..)
            .and_then(|rest| sql::statements(rest).next())
            .map(|one| one.command());
        Self(Box::new(Parts {
            cause: Cause::Database(error),
            context: None,
            database: None,
            place,
            advice,
            command,
            is_one_of_several,
            is_partial: false,
        }))
    }

    /// A sentence to go first, such as what became of a migration.
    pub fn after(mut self, context: impl Into<String>) -> Self {
        self.0.context = Some(context.into());
        self
    }

    /// In place of Postgres's own.
    pub(crate) fn with_detail(mut self, detail: &str) -> Self {
        if let Cause::Database(db::Error::Rejected(Rejection { error, .. })) = &mut self.0.cause {
            *error = std::mem::take(error).without(b"D").with_field(b'D', detail);
        }
        self
    }

    pub(crate) fn in_database(mut self, name: Option<&str>) -> Self {
        let lines =
            name.map(|name| format!("Database: {name}")).into_iter().chain(self.0.context.take());
        self.0.context = lines.reduce(|first, second| format!("{first}\n{second}"));
        self.0.database = name.map(String::from).or(self.0.database.take());
        self
    }

    pub(crate) fn database(&self) -> Option<&str> {
        self.0.database.as_deref()
    }

    /// Says that `what` was rolled back, unless its outcome is unknown.
    pub fn of_rolled_back(self, what: &str) -> Self {
        match self.database_error() {
            Some(db::Error::OutcomeUnknown { .. }) => self,
            _ => self.after(format!("{what} failed and was rolled back.")),
        }
    }

    /// For a call that committed some of its work, so that nothing may say that it committed none.
    pub(crate) fn partly_applied(mut self) -> Self {
        self.0.is_partial = true;
        self
    }

    pub(crate) fn is_partly_applied(&self) -> bool {
        self.0.is_partial
    }

    /// A next step, in place of the general one for this kind of error.
    pub fn advise(mut self, advice: impl Into<String>) -> Self {
        self.0.advice.push(advice.into());
        self
    }

    pub fn database_error(&self) -> Option<&db::Error> {
        match &self.0.cause {
            Cause::Database(error) => Some(error),
            Cause::Refused(_) => None,
        }
    }

    pub(crate) fn is_about_several_statements(&self) -> bool {
        self.0.is_one_of_several
    }

    pub(crate) fn command(&self) -> Option<&str> {
        self.0.command.as_deref()
    }

    pub fn sqlstate(&self) -> Option<&str> {
        self.database_error()?.sqlstate()
    }

    /// What an operator needs to know, and a tenant is not told.
    pub fn withheld_cause(&self) -> Option<&str> {
        match self.database_error()? {
            db::Error::Scope { cause, .. } => Some(cause),
            _ => None,
        }
    }

    /// For the log, which must hold nothing that a caller or the data could have put there.
    pub fn kind(&self) -> &'static str {
        match self.database_error() {
            Some(db::Error::OutcomeUnknown { .. }) => "outcome_unknown",
            _ if self.0.is_partial => "partly_applied",
            Some(
                db::Error::Connect(_)
                | db::Error::ConnectTimeout(_)
                | db::Error::Busy(_)
                | db::Error::Origin(_)
                | db::Error::Scope { fault: ScopeFault::Unreachable | ScopeFault::Busy, .. },
            ) => "connection_failed",
            Some(
                db::Error::Scope { .. }
                | db::Error::UnknownTimeZone
                | db::Error::SchemasNotTaken { .. },
            ) => "misconfigured",
            Some(db::Error::Lost(pg::Error::Copy | pg::Error::Refused(_))) => "refused",
            Some(db::Error::Lost(_) | db::Error::Deadline(_)) => "connection_lost",
            Some(db::Error::Cancelled) => "cancelled",
            Some(db::Error::Rejected(_)) => "sql_error",
            Some(db::Error::Unexpected(_)) => "internal_error",
            _ => "refused",
        }
    }

    /// Long fields give way first, so that the advice survives. `next_step` is for a failure that
    /// has no advice of its own.
    pub(crate) fn render(&self, budget: usize, next_step: Option<String>) -> String {
        match self.0.advice.as_slice() {
            [] => self.render_with(budget, next_step.as_slice()),
            own => self.render_with(budget, own),
        }
    }

    pub(crate) fn render_with(&self, budget: usize, advice: &[String]) -> String {
        let mut field_chars = budget / 4;
        loop {
            let text = self.lines(advice, field_chars).join("\n");
            if utf16_length(&text) <= budget {
                return text;
            }
            if field_chars == 0 {
                return shorten(&text, budget / 2 - 40).into_owned();
            }
            field_chars /= 2;
        }
    }

    fn of(cause: Cause) -> Self {
        Self(Box::new(Parts {
            cause,
            context: None,
            database: None,
            place: Vec::new(),
            advice: Vec::new(),
            command: None,
            is_one_of_several: false,
            is_partial: false,
        }))
    }

    fn lines(&self, advice: &[String], field_chars: usize) -> Vec<String> {
        let Parts { cause, context, place, .. } = &*self.0;
        let mut lines: Vec<String> = context.iter().cloned().collect();
        match cause {
            Cause::Refused(message) => lines.push(message.clone()),
            Cause::Database(db::Error::Cancelled) if self.0.is_partial => {
                lines.push("Cancelled, since the client hung up.".into());
            }
            Cause::Database(error) => describe(error, field_chars, &mut lines),
        }
        lines.extend_from_slice(place);
        lines.extend_from_slice(advice);
        lines
    }
}

impl From<db::Error> for Failure {
    fn from(error: db::Error) -> Self {
        Self::of(Cause::Database(error))
    }
}

fn describe(error: &db::Error, field_chars: usize, lines: &mut Vec<String>) {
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

/// What makes SQL more than a read, as the end of a sentence about it.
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
    // Data can appear in a field, and indented it cannot pass for a line of ours.
    let line = |code: u8, label: &str| {
        let text = error.excerpt(code, field_chars)?;
        Some(format!("{label}: {}", text.split(['\n', '\r']).collect::<Vec<_>>().join("\n  ")))
    };
    lines.extend(line(b'M', label));
    lines.push(format!("SQLSTATE: {}", shorten(error.code(), 5)));
    lines.extend(LABELLED_FIELDS.iter().filter_map(|(code, label)| line(*code, label)));
}
