//! What the toolbox needs of a tool, whether it is built in or was found in a database.

use futures::future::LocalBoxFuture;

use super::{
    arguments::{Parameter, sql_in},
    call::Call,
    caller_session::{CallerSession, Capability},
};
use crate::{
    config::Settings,
    identity::TOOL_PREFIX,
    output::{Failure, Outcome},
};

pub type Proposing<'a> = LocalBoxFuture<'a, Result<Option<Proposal>, Failure>>;

pub trait AnyTool {
    /// Gives the name without its prefix.
    fn name(&self) -> &str;

    fn title(&self) -> &str;

    /// `is_listed` says whether the caller has the tool of a given name.
    fn description(&self, is_listed: &dyn Fn(&str) -> bool) -> String;

    /// The toolbox adds `database` and `response_format` to these.
    fn parameters(&self) -> Vec<Parameter<'_>>;

    fn needs(&self) -> Capability;

    fn hints(&self) -> Hints;

    /// Names the databases that have this tool, unless all of them do.
    fn databases(&self) -> Option<&[String]> {
        None
    }

    /// Whether it takes `from` and `to` in place of `database`.
    fn reads_pair(&self) -> bool {
        false
    }

    /// Whether its SQL will run for whoever holds a link.
    fn gives_link(&self) -> bool {
        false
    }

    /// Whether an argument called `query` or `sql` holds SQL to run. A saved tool's is only a value.
    fn takes_sql(&self) -> bool {
        true
    }

    fn is_offered(&self, _: &Settings) -> bool {
        true
    }

    /// Whether this call is to become a job if it takes long.
    fn may_outlast(&self, _: &Call) -> bool {
        false
    }

    /// Whether this call is to run where the host's `Store` is.
    fn needs_store(&self, _: &Call) -> bool {
        false
    }

    /// Gives `None` if the call changes no data, and so needs no approval.
    fn proposal<'a>(&'a self, call: &'a Call<'a>, session: CallerSession<'a>) -> Proposing<'a>;

    fn run<'a>(
        &'a self,
        call: &'a Call<'a>,
        session: CallerSession<'a>,
    ) -> LocalBoxFuture<'a, Outcome>;

    fn full_name(&self) -> String {
        [TOOL_PREFIX, self.name()].concat()
    }
}

/// What clients are told about a tool's effects.
pub struct Hints {
    pub read_only: bool,
    pub destructive: bool,
    pub idempotent: bool,
}

/// What a call would run, for the person who is asked to approve it.
#[derive(Default)]
pub struct Proposal {
    /// This is `None` for a tool that does not say what it runs.
    pub sql: Option<String>,
    pub params: Vec<Option<String>>,
    pub is_dry_run: bool,
    /// These lines of plain text say what the call does, where its SQL is not simply run.
    pub effect: Option<Vec<String>>,
}

impl Proposal {
    /// Reads the arguments of a tool that takes SQL.
    pub fn of_arguments(arguments: &serde_json::Value) -> Self {
        let params = arguments.get("params").and_then(|params| params.as_array());
        Self {
            sql: sql_in(arguments),
            params: params.into_iter().flatten().map(|one| one.as_str().map(Into::into)).collect(),
            is_dry_run: arguments.get("dry_run").is_some_and(|flag| *flag == true),
            effect: None,
        }
    }
}
