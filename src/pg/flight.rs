//! Builds a flight: the messages that go to Postgres together, in one write.

use std::ops::Range;

use bytes::{BufMut, BytesMut};
use postgres_protocol::{IsNull, message::frontend};

use super::{Error, prepared::Recurring};
use crate::{
    config::WriteGrant,
    sql::{OwnSql, marked},
};

/// A parameter in text form, which Postgres types and parses itself. `None` is NULL.
pub type Param<'a> = Option<&'a str>;

/// Messages that are sent in one write. Statements are unnamed and no Flush is sent, because
/// poolers handle that best.
#[derive(Default, Clone)]
pub struct Flight {
    pub(super) bytes: BytesMut,
    /// How many ReadyForQuery messages Postgres will send in answer.
    pub(super) replies: usize,
    /// A connection that keeps statements prepared gives these a name.
    pub(super) recurring: Vec<Recurring>,
}

impl Flight {
    /// Has Postgres check one statement without running it. The statement is not marked as ours,
    /// since `pg_stat_statements` would keep the marked text for whoever runs that statement next.
    pub fn parse(&mut self, sql: &str) -> Result<(), Error> {
        frontend::parse("", sql, [], &mut self.bytes).map_err(|_| holds_nul())
    }

    /// Asks for the parameter types of one statement, without running it.
    pub fn describe(&mut self, sql: &str) -> Result<(), Error> {
        self.parse(sql)?;
        Ok(frontend::describe(b'S', "", &mut self.bytes)?)
    }

    /// Runs one statement, with the comment that marks it as ours. Postgres refuses a text that
    /// holds several statements.
    pub fn run(&mut self, sql: &str, params: &[Param]) -> Result<(), Error> {
        self.run_for_caller(&marked([sql]), params)
    }

    /// Like `run`, for a statement that later calls send again, with other parameters at most.
    pub(crate) fn run_recurring(&mut self, sql: &str, params: &[Param]) -> Result<(), Error> {
        let start = self.bytes.len();
        self.parse(&marked([sql]))?;
        let middle = self.bytes.len();
        self.bind(params)?;
        self.recurring.push(Recurring { parse: start..middle, bind: middle..self.bytes.len() });
        self.execute_for_rows()
    }

    /// Runs the statement that a caller asked for, without marking it as ours.
    pub fn run_for_caller(&mut self, sql: &str, params: &[Param]) -> Result<(), Error> {
        self.parse(sql)?;
        self.bind(params)?;
        self.execute_for_rows()
    }

    /// Runs one statement of ours whose rows, if it has any, are not read.
    pub fn command(&mut self, sql: &OwnSql) -> Result<(), Error> {
        self.parse(&marked([sql.as_str()]))?;
        self.bind(&[])?;
        Ok(frontend::execute("", 0, &mut self.bytes)?)
    }

    /// Ends a run of statements. After an error, Postgres skips to here.
    pub fn sync(&mut self) {
        frontend::sync(&mut self.bytes);
        self.replies += 1;
    }

    /// Runs any number of our own statements, by the simple protocol.
    pub fn own_script(&mut self, sql: &OwnSql) -> Result<(), Error> {
        self.simple_query(&sql.marked_script())
    }

    /// Like `own_script`, for statements that are already separate and so need no splitting.
    pub fn own_statements<'a>(
        &mut self,
        statements: impl Iterator<Item = &'a OwnSql>,
    ) -> Result<(), Error> {
        self.simple_query(&marked(statements.map(OwnSql::as_str)))
    }

    /// Runs any number of a caller's statements, which only a deployment with writes on may do.
    pub fn script(&mut self, _: &WriteGrant, sql: &str) -> Result<(), Error> {
        self.simple_query(sql)
    }

    pub(crate) fn append(&mut self, next: &Self) {
        let moved =
            |range: &Range<usize>| range.start + self.bytes.len()..range.end + self.bytes.len();
        let each = next.recurring.iter();
        self.recurring
            .extend(each.map(|one| Recurring { parse: moved(&one.parse), bind: moved(&one.bind) }));
        self.bytes.extend_from_slice(&next.bytes);
        self.replies += next.replies;
    }

    pub fn terminate(&mut self) {
        frontend::terminate(&mut self.bytes);
    }

    fn execute_for_rows(&mut self) -> Result<(), Error> {
        frontend::describe(b'P', "", &mut self.bytes)?;
        Ok(frontend::execute("", 0, &mut self.bytes)?)
    }

    fn bind(&mut self, params: &[Param]) -> Result<(), Error> {
        let as_text = |param: &Param, out: &mut BytesMut| {
            Ok(param.map_or(IsNull::Yes, |text| {
                out.put_slice(text.as_bytes());
                IsNull::No
            }))
        };
        frontend::bind("", "", [], params, as_text, [], &mut self.bytes)
            .map_err(|_| Error::Refused("there are too many parameters".into()))
    }

    fn simple_query(&mut self, sql: &str) -> Result<(), Error> {
        self.replies += 1;
        frontend::query(sql, &mut self.bytes).map_err(|_| holds_nul())
    }
}

fn holds_nul() -> Error {
    Error::Refused("the SQL holds a NUL character, which Postgres cannot take".into())
}
