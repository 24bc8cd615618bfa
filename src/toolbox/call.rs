//! One call of a tool, as the tool sees it: its arguments, its caller and the way to answer.

use std::{cell::RefCell, rc::Rc};

use futures::{channel::oneshot::Sender, future::LocalBoxFuture};
use serde::Deserialize;
use serde_json::Value;

use super::{failing_row, views::ViewData};
use crate::{
    access::Access,
    config::Settings,
    db::{Circumstances, Writer},
    host::Host,
    output::{Failure, Outcome, Output, Report, hidden_rows},
};

/// The argument that chooses among a caller's databases.
pub(super) const DATABASE: &str = "database";

/// The notes of a call get at most a third of the budget, so that they cannot crowd out the answer.
const NOTES_PER_REPLY: usize = 3;

/// What a running tool may ask about the other tools.
pub(super) trait OtherTools {
    /// Gives the name with its prefix, if the caller has that tool.
    fn listed(&self, name: &str) -> Option<String>;

    fn has_group(&self, name: &str) -> bool;

    /// Whether the caller may see what rows hold. If not, no error, plan or quoted SQL may show it.
    fn shows_rows(&self) -> bool;

    fn built_in_names(&self) -> Vec<&'static str>;

    fn group_names(&self) -> Vec<String>;

    /// Gives the text that a call's failure would get.
    fn explain(&self, failure: &Failure) -> String;
}

/// Gives the work of a stored call that runs apart from this one, and sends its reply as soon as it has one.
type StartApart<'a> =
    Box<dyn Fn(Rc<dyn Host>, String, Sender<String>) -> LocalBoxFuture<'static, ()> + 'a>;

pub struct Call<'a> {
    pub settings: &'a Settings,
    pub output: Output,
    pub(super) access: &'a Access<'a>,
    pub(super) tools: &'a dyn OtherTools,
    /// The database's name is only here if the deployment names its databases.
    pub(super) database: Option<&'a str>,
    /// Links start with this address, under which the client reached the server.
    pub(super) origin: Option<&'a str>,
    /// The arguments have been checked, and their defaults filled in.
    pub(super) arguments: Value,
    pub(super) notes: RefCell<Vec<String>>,
    pub(super) circumstances: Rc<RefCell<Circumstances>>,
    pub(super) view: &'a ViewData,
    pub(super) host: Rc<dyn Host>,
    pub(super) start_apart: StartApart<'a>,
    pub(super) is_in_background: bool,
}

impl<'a> Call<'a> {
    /// Reads the arguments into a struct, whose text fields can be `&str`.
    pub fn arguments<T: Deserialize<'a>>(&'a self) -> Result<T, Failure> {
        T::deserialize(&self.arguments)
            .map_err(|error| Failure::new(format!("Bad arguments: {error}.")))
    }

    /// Gives one argument, for a tool whose arguments are known only at run time.
    pub fn argument(&self, name: &str) -> Option<&Value> {
        self.arguments.get(name)
    }

    /// Adds the call's notes to a report, and fits it into the budget.
    pub fn answer(&self, report: Report) -> Outcome {
        self.output.render(&self.completed(report))
    }

    /// Whether the reply has no JSON. Only then may it fold what repeats, since JSON keeps its fields.
    pub fn is_markdown_alone(&self) -> bool {
        self.output.format == crate::output::ReplyFormat::Markdown
    }

    /// Hands a report to the tool's view, which has a budget of its own. Gives the number of rows
    /// in the report's first list, or `None` if it cannot fit or the client shows no views.
    pub fn show<'r>(&self, report: impl FnOnce() -> Report<'r>) -> Option<usize> {
        self.view.is_wanted().then(|| self.view.set(&self.completed(report()), self.output))?
    }

    /// Whether the view has repeated the call to get a file, which the tool then passes to `show`.
    pub fn is_for_file(&self) -> bool {
        self.view.wants_file()
    }

    /// Adds a note to whatever answer is given later.
    pub fn note(&self, note: impl Into<String>) {
        let (mut notes, note) = (self.notes.borrow_mut(), note.into());
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    /// Adds the notes so far to a failure, which would otherwise go without them.
    pub fn with_notes(&self, failure: Failure) -> Failure {
        self.notes.borrow().iter().fold(failure, Failure::advise)
    }

    /// Gives the full name of a tool, if the caller has it. Advice must name no other tool, which
    /// `tests/core/named_tools.rs` checks.
    pub fn tool(&self, name: &str) -> Option<String> {
        self.tools.listed(name)
    }

    /// Puts a tool's full name in place of `{}` in `sentence`, if the caller has that tool.
    pub fn naming(&self, tool: &str, sentence: &str) -> Option<String> {
        self.tool(tool).map(|name| sentence.replace("{}", &name))
    }

    /// Follows `text` with a sentence that names a tool, if the caller has that tool.
    pub fn pointing(&self, text: &str, tool: &str, sentence: &str) -> String {
        match self.naming(tool, sentence) {
            Some(sentence) => format!("{text} {sentence}"),
            None => text.into(),
        }
    }

    pub fn has_group(&self, name: &str) -> bool {
        self.tools.has_group(name)
    }

    /// No saved tool can have one of these names, whether or not the caller has that tool.
    pub fn built_in_tool_names(&self) -> Vec<&'static str> {
        self.tools.built_in_names()
    }

    /// Gives the caller's name as rules and logs spell it.
    pub fn caller(&self) -> &str {
        &self.access.caller
    }

    /// Gives the name under which the caller's writes and jobs are kept.
    pub(crate) fn owner(&self) -> &str {
        self.access.owner()
    }

    /// The operator sees everyone's writes and jobs.
    pub(crate) fn owner_unless_operator(&self) -> Option<&str> {
        (!self.access.is_operator()).then(|| self.owner())
    }

    /// Tells this call's database and login from any other that the deployment has.
    pub(crate) fn login_mark(&self) -> &str {
        let named = self.database.and_then(|name| self.access.database(name));
        named
            .or(self.access.databases.first().copied())
            .map_or("", |allowed| &allowed.connection.setting)
    }

    /// Gives the text of a write's failure, for a job to keep.
    pub(crate) async fn text_of(&self, writer: &mut Writer<'_>, failure: Failure) -> String {
        self.tools.explain(&failing_row::without_secrets(&mut writer.reader(), failure).await)
    }

    /// Whether the caller may see what rows hold. If not, no error, plan or quoted SQL may show it.
    pub fn shows_rows(&self) -> bool {
        self.tools.shows_rows()
    }

    pub fn may_write(&self) -> bool {
        self.access.write_grant().is_some()
    }

    /// Whether it is a rule, and not the deployment, that keeps the caller from writing.
    pub fn is_held_to_reading(&self) -> bool {
        self.access.is_held_to_reading()
    }

    /// Gives the numbers of the read-only rules whose callers use this database's writing login.
    pub fn read_only_rules_without_login(&self) -> Vec<usize> {
        self.access.read_only_rules_without_login(self.database)
    }

    pub(super) fn circumstances(&self) -> Circumstances {
        self.circumstances.borrow().clone()
    }

    fn completed<'r>(&self, report: Report<'r>) -> Report<'r> {
        let report = match self.database {
            Some(name) => report.in_database(name),
            None => report,
        };
        let mut notes = hidden_rows::notes(&self.circumstances.borrow());
        notes.extend_from_slice(&self.notes.borrow());
        report.notes_within(&notes, self.output.max_chars / NOTES_PER_REPLY)
    }
}
