//! What a tool is.

use std::{cell::RefCell, rc::Rc};

use futures::future::LocalBoxFuture;
use serde::Deserialize;
use serde_json::Value;

use super::{
    Argument, Side, Toolbox, ViewData,
    any_tool::{AnyTool, Capability},
    arguments::{self, RESPONSE_FORMAT},
    notes,
};
use crate::{
    config::Settings,
    db::{Circumstances, Reader, TenantReader, Writer},
    identity::TOOL_PREFIX,
    output::{Failure, Outcome, Output, Report},
    sql::OwnSql,
};

pub struct Group {
    pub name: &'static str,
    pub tools: &'static [Tool],
    pub resources: &'static [Resource],
}

pub struct Tool {
    /// Without the prefix.
    pub name: &'static str,
    pub title: &'static str,
    /// `{prefix}` stands for the prefix of tool names. The text in `{?name: text}` is kept only for
    /// callers who have the tool `name`.
    pub description: &'static str,
    /// `response_format` is added to these.
    pub arguments: &'static [Argument],
    pub handler: Handler,
}

/// The capability that a tool is handed, which also decides where it is listed and its hints.
pub enum Handler {
    /// Needs no database.
    Offline(fn(&Call) -> Outcome),
    /// Reads, and answers the same while the database stays the same.
    Read(ReadFn),
    /// Like `Read`, of the databases `from` and `to`. It is listed only for a caller with several.
    ReadPair(PairFn),
    /// Runs a caller's query.
    Query(ReadFn),
    /// Like `Query`, to give a link that runs it. It is listed only where exports are on.
    Link(ReadFn),
    /// Writes, but only adds what is missing.
    Setup(WriteFn),
    /// Like `Setup`, with the script that it runs, to show to a person who must approve it.
    SetupScript(fn(&Call) -> Result<OwnSql, Failure>, WriteFn),
    /// Writes. It takes the place of a reading tool of the same name.
    Write(WriteFn),
    /// Like `Read`, for the caller's tenant.
    TenantRead(TenantFn),
    /// Like `Query`, for the caller's tenant.
    TenantQuery(TenantFn),
}

type ReadFn = for<'a> fn(&'a Call<'a>, Reader<'a>) -> LocalBoxFuture<'a, Outcome>;
pub(crate) type PairFn =
    for<'a> fn(&'a Call<'a>, Side<'a>, Side<'a>) -> LocalBoxFuture<'a, Outcome>;
type TenantFn = for<'a> fn(&'a Call<'a>, TenantReader<'a>) -> LocalBoxFuture<'a, Outcome>;
type WriteFn = for<'a> fn(&'a Call<'a>, Writer<'a>) -> LocalBoxFuture<'a, Outcome>;

pub struct Hints {
    pub read_only: bool,
    pub destructive: bool,
    pub idempotent: bool,
}

pub struct Resource {
    pub uri: &'static str,
    pub name: &'static str,
    pub description: &'static str,
    pub mime_type: &'static str,
    pub read: fn(&Settings) -> String,
}

/// One call of a tool.
pub struct Call<'a> {
    pub settings: &'a Settings,
    pub output: Output,
    pub(crate) toolbox: &'a Toolbox<'a>,
    /// Its name, where replies give that.
    pub(crate) database: Option<&'a str>,
    /// Checked against the tool's `arguments`, with defaults filled in.
    pub(crate) arguments: Value,
    pub(crate) notes: RefCell<Vec<String>>,
    pub(crate) circumstances: Rc<RefCell<Circumstances>>,
    pub(crate) view: &'a ViewData,
}

/// The notes of a call get at most this part of the budget.
const NOTES_PER_REPLY: usize = 3;

impl Group {
    pub const fn new(name: &'static str, tools: &'static [Tool]) -> Self {
        Self { name, tools, resources: &[] }
    }

    pub const fn with_resources(self, resources: &'static [Resource]) -> Self {
        Self { resources, ..self }
    }
}

impl Tool {
    pub fn full_name(&self) -> String {
        format!("{TOOL_PREFIX}{}", self.name)
    }

    pub fn full_description(&self) -> String {
        self.description_where(|_| true)
    }

    pub(crate) fn description_where(&self, is_listed: impl Fn(&str) -> bool) -> String {
        let whole = self.description.replace("{prefix}", TOOL_PREFIX);
        let mut parts = whole.split("{?");
        let mut description = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (conditional, rest) = part.split_once('}').unwrap_or((part, ""));
            let text = conditional.split_once(':').filter(|(name, _)| is_listed(name));
            description.extend([text.map_or("", |(_, text)| text), rest]);
        }
        description
    }

    pub fn input_schema(&self) -> serde_json::Map<String, Value> {
        arguments::schema(&[self.arguments, &[RESPONSE_FORMAT]].concat())
    }

    pub fn hints(&self) -> Hints {
        Hints {
            read_only: self.needs() != Capability::Write,
            destructive: matches!(self.handler, Handler::Write(_)),
            idempotent: !matches!(
                self.handler,
                Handler::Query(_) | Handler::Link(_) | Handler::TenantQuery(_) | Handler::Write(_)
            ),
        }
    }
}

impl<'a> Call<'a> {
    /// The arguments as a struct, whose text fields can be `&str`.
    pub fn arguments<T: Deserialize<'a>>(&'a self) -> Result<T, Failure> {
        T::deserialize(&self.arguments)
            .map_err(|error| Failure::new(format!("Bad arguments: {error}.")))
    }

    pub fn answer(&self, report: Report) -> Outcome {
        self.output.render(&self.completed(report))
    }

    /// Hands the tool's view the JSON form of a report, within a budget of its own. Gives the rows
    /// of its first list, or `None` if it cannot fit or the client shows no views.
    pub(crate) fn show<'r>(&self, report: impl FnOnce() -> Report<'r>) -> Option<usize> {
        self.view.is_wanted().then(|| self.view.set(&self.completed(report()), self.output))?
    }

    fn completed<'r>(&self, report: Report<'r>) -> Report<'r> {
        let report = match self.database {
            Some(name) => report.in_database(name),
            None => report,
        };
        let mut notes = notes::on_policies(&self.circumstances.borrow());
        notes.extend_from_slice(&self.notes.borrow());
        report.notes_within(&notes, self.output.max_chars / NOTES_PER_REPLY)
    }

    pub(crate) fn shows_rows(&self) -> bool {
        self.toolbox.shows_rows()
    }

    pub(crate) fn may_write(&self) -> bool {
        self.toolbox.access.write_grant().is_some()
    }

    pub(crate) fn read_only_rules_without_login(&self) -> Vec<usize> {
        self.toolbox.access.read_only_rules_without_login(self.database)
    }

    /// Adds a note to whatever answer is given.
    pub(crate) fn note(&self, note: impl Into<String>) {
        let (mut notes, note) = (self.notes.borrow_mut(), note.into());
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub(crate) fn circumstances(&self) -> Circumstances {
        self.circumstances.borrow().clone()
    }

    /// The full name of the tool `name`, if this caller has it. Advice must name no other.
    pub fn tool(&self, name: &str) -> Option<String> {
        self.toolbox.listed(name)
    }

    /// Whether this server has a tool of that name (without the prefix) in any deployment.
    pub fn knows_tool(&self, name: &str) -> bool {
        self.toolbox.selected().any(|tool| tool.name == name)
    }
}
