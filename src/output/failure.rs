//! A failed call as text: what happened, Postgres's own words, and what to do next.

use super::{
    Answer,
    budget::utf16_length,
    causes::describe,
    excerpt::{character_number, pointer},
    shorten,
};
use crate::{
    db::{self, Rejection, ScopeFault},
    pg, sql,
};

pub type Outcome = Result<Answer, Failure>;

#[derive(Debug)]
pub struct Failure(Box<Parts>);

#[derive(Debug)]
struct Parts {
    cause: Cause,
    context: Option<String>,
    /// The name of the database in which the call failed.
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

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self::of(Cause::Refused(message.into()))
    }

    /// Makes a failure from an error in `text`, which is SQL that the caller wrote.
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

    /// Puts a sentence before the error, such as one that says what became of a migration.
    pub fn after(mut self, context: impl Into<String>) -> Self {
        self.0.context = Some(context.into());
        self
    }

    /// Replaces the detail that Postgres gave with the error.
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

    /// Records that the call committed some of its work, so that no advice says that it committed
    /// none.
    pub(crate) fn partly_applied(mut self) -> Self {
        self.0.is_partial = true;
        self
    }

    pub(crate) fn is_partly_applied(&self) -> bool {
        self.0.is_partial
    }

    /// Adds a next step, which replaces the general advice for this kind of error.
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

    /// Gives the cause that goes to the operator's log and that a tenant is not told.
    pub fn withheld_cause(&self) -> Option<&str> {
        match self.database_error()? {
            db::Error::Scope { cause, .. } => Some(cause),
            _ => None,
        }
    }

    /// Gives the outcome for the log. It is a fixed word, since the log must hold nothing that a
    /// caller or the data could have put there.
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
            Some(db::Error::Lost(_) | db::Error::Deadline(_) | db::Error::Interrupted(_)) => {
                "connection_lost"
            }
            Some(db::Error::Cancelled) => "cancelled",
            Some(db::Error::Rejected(_)) => "sql_error",
            Some(db::Error::Unexpected(_)) => "internal_error",
            _ => "refused",
        }
    }

    /// Writes the failure within `budget`. Long fields are cut first, so that the advice survives.
    /// `next_step` is used only if the failure has no advice of its own.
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
