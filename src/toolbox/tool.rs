//! A built-in tool: a constant that declares its name, its arguments and its handler.

use futures::future::{LocalBoxFuture, ready};

use super::{
    any_tool::{AnyTool, Hints, Proposal, Proposing},
    arguments::{Argument, Parameter},
    call::Call,
    caller_session::{CallerSession, Capability, Side},
};
use crate::{
    config::Settings,
    db::{Reader, Target, TenantReader, Writer},
    identity::TOOL_PREFIX,
    output::{Failure, Outcome},
    sql::OwnSql,
};

/// A tool that reads two databases takes these arguments in place of `database`.
pub(super) const SIDES: [&str; 2] = ["from", "to"];

pub struct Tool {
    /// Clients see this name after the prefix.
    pub name: &'static str,
    pub title: &'static str,
    /// `{prefix}` stands for the prefix of tool names. The text in `{?name: text}` is kept only for
    /// callers who have the tool `name`.
    pub description: &'static str,
    /// The toolbox adds `database` and `response_format` to these.
    pub arguments: &'static [Argument],
    pub handler: Handler,
}

/// The capability that a tool is handed. It also decides where the tool is listed, and its hints.
pub enum Handler {
    /// The tool needs no database.
    Offline(fn(&Call) -> Outcome),
    /// The tool reads, and answers the same while the database stays the same.
    Read(ReadFn),
    /// This is `Read`, for a tool of which some calls need the host's `Store`. The first function says which.
    AtStore(fn(&Call) -> bool, ReadFn),
    /// The tool reads the databases `from` and `to`. It is listed only for a caller with several.
    ReadPair(PairFn),
    /// The tool runs a caller's query, which may answer differently each time.
    Query(ReadFn),
    /// The tool gives a link that runs a caller's query. It is listed only where exports are on.
    Link(ReadFn),
    /// The tool writes, but only adds what is missing. The first function gives its script, which
    /// is shown to a person who must approve it.
    SetupScript(fn(&Call) -> Result<OwnSql, Failure>, WriteFn),
    /// The tool writes. It takes the place of a reading tool of the same name.
    Write(WriteFn),
    /// The tool shows or changes what has become of earlier writes.
    Revise(Revising),
    /// This is `Read` for the caller's tenant.
    TenantRead(TenantFn),
    /// This is `Query` for the caller's tenant.
    TenantQuery(TenantFn),
}

pub struct Revising {
    pub is_offered: fn(&Settings) -> bool,
    /// This gives what a person must approve, or `None` for a call that changes no data.
    pub propose: for<'a> fn(&'a Call<'a>, Writer<'a>) -> Proposing<'a>,
    pub run: WriteFn,
}

type ReadFn = for<'a> fn(&'a Call<'a>, Reader<'a>) -> LocalBoxFuture<'a, Outcome>;
type PairFn = for<'a> fn(&'a Call<'a>, Side<'a>, Side<'a>) -> LocalBoxFuture<'a, Outcome>;
type TenantFn = for<'a> fn(&'a Call<'a>, TenantReader<'a>) -> LocalBoxFuture<'a, Outcome>;
type WriteFn = for<'a> fn(&'a Call<'a>, Writer<'a>) -> LocalBoxFuture<'a, Outcome>;

impl AnyTool for Tool {
    fn name(&self) -> &str {
        self.name
    }

    fn title(&self) -> &str {
        self.title
    }

    fn description(&self, is_listed: &dyn Fn(&str) -> bool) -> String {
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

    fn parameters(&self) -> Vec<Parameter<'_>> {
        self.arguments.to_vec()
    }

    fn needs(&self) -> Capability {
        match self.handler {
            Handler::Offline(_) => Capability::Nothing,
            Handler::Read(_)
            | Handler::AtStore(..)
            | Handler::ReadPair(_)
            | Handler::Query(_)
            | Handler::Link(_) => Capability::Read,
            Handler::SetupScript(..) | Handler::Write(_) | Handler::Revise(_) => Capability::Write,
            Handler::TenantRead(_) | Handler::TenantQuery(_) => Capability::Tenant,
        }
    }

    fn hints(&self) -> Hints {
        Hints {
            read_only: self.needs() != Capability::Write,
            destructive: matches!(self.handler, Handler::Write(_) | Handler::Revise(_)),
            idempotent: !matches!(
                self.handler,
                Handler::Query(_)
                    | Handler::Link(_)
                    | Handler::TenantQuery(_)
                    | Handler::Write(_)
                    | Handler::Revise(_)
            ),
        }
    }

    fn reads_pair(&self) -> bool {
        matches!(self.handler, Handler::ReadPair(_))
    }

    fn gives_link(&self) -> bool {
        matches!(self.handler, Handler::Link(_))
    }

    fn is_offered(&self, settings: &Settings) -> bool {
        !matches!(&self.handler, Handler::Revise(revising) if !(revising.is_offered)(settings))
    }

    fn may_outlast(&self, call: &Call) -> bool {
        matches!(self.handler, Handler::Write(_)) && call.argument("transaction").is_some_and(|flag| *flag == false)
            // A job in batches has its own way to go on.
            && call.argument("batch_size").is_none_or(|size| size.is_null())
    }

    fn needs_store(&self, call: &Call) -> bool {
        matches!(self.handler, Handler::AtStore(needs_store, _) if needs_store(call))
    }

    fn proposal<'a>(&'a self, call: &'a Call<'a>, session: CallerSession<'a>) -> Proposing<'a> {
        Box::pin(async move {
            Ok(Some(match &self.handler {
                Handler::Revise(revising) => {
                    return (revising.propose)(call, session.writer()?).await;
                }
                Handler::SetupScript(script, _) => {
                    Proposal { sql: Some(script(call)?.as_str().into()), ..Proposal::default() }
                }
                _ => Proposal::of_arguments(&call.arguments),
            }))
        })
    }

    fn run<'a>(
        &'a self,
        call: &'a Call<'a>,
        session: CallerSession<'a>,
    ) -> LocalBoxFuture<'a, Outcome> {
        let running = match self.handler {
            Handler::Offline(run) => return Box::pin(ready(run(call))),
            Handler::ReadPair(run) => return Box::pin(run_on_pair(call, session, run)),
            Handler::Read(run)
            | Handler::AtStore(_, run)
            | Handler::Query(run)
            | Handler::Link(run) => session.reader().map(|reader| run(call, reader)),
            Handler::SetupScript(_, run)
            | Handler::Write(run)
            | Handler::Revise(Revising { run, .. }) => {
                session.writer().map(|writer| run(call, writer))
            }
            Handler::TenantRead(run) | Handler::TenantQuery(run) => {
                session.tenant_reader().map(|reader| run(call, reader))
            }
        };
        running.unwrap_or_else(|failure| Box::pin(ready(Err(failure))))
    }
}

async fn run_on_pair(call: &Call<'_>, session: CallerSession<'_>, run: PairFn) -> Outcome {
    let side = |argument| {
        let allowed = call.access.database(call.argument(argument)?.as_str()?)?;
        let target = call.access.target(allowed.connection);
        Some((allowed.name(), Target { shows_rows: call.shows_rows(), ..target }))
    };
    let [Some(from), Some(to)] = SIDES.map(side) else {
        return Err(Failure::new("Name two of your databases, as `from` and `to`."));
    };
    session.on_both([from, to], async |from, to| run(call, from, to).await).await
}
