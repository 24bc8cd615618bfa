//! The steps of one call: its arguments, its database, its approval, its run and its reply.

use std::time::Duration;

use serde_json::{Map, Value};

use super::{
    any_tool::AnyTool,
    approval::{self, ApprovalForm, Consent, Decision, Write},
    arguments::{self, Checked},
    call::{Call, DATABASE, OtherTools},
    caller_session::{CallerSession, Capability},
    failing_row, later,
    reply::ToolReply,
    selection::Toolbox,
    views::ViewData,
};
use crate::{
    access::AllowedDatabase,
    advice::Situation,
    db::{Reader, Session, Target},
    output::{Answer, Failure, Outcome, Output, ReplyFormat},
};

/// A call whose arguments have passed their checks.
struct Planned<'a> {
    tool: &'a dyn AnyTool,
    arguments: Checked,
    /// This is `None` for a tool that uses no database, or two.
    database: Option<AllowedDatabase<'a>>,
    /// Whether the call runs as a read only because it named no database.
    lacks_database: bool,
}

enum Ran {
    Answer(Answer),
    /// The reply is complete but for its log line, as when the call was made elsewhere.
    Replied(ToolReply),
    Asked(ApprovalForm),
}

impl Toolbox<'_> {
    pub async fn respond(
        &self,
        tool: &dyn AnyTool,
        given: Map<String, Value>,
        consent: Consent,
        view: &ViewData,
        session: &mut Session,
    ) -> ToolReply {
        let started_ms = session.now_ms();
        session.circumstances.take();
        let planned = self.plan(tool, given);
        let (database, lacks_database) = planned
            .as_ref()
            .map_or((None, false), |planned| (planned.database, planned.lacks_database));
        let checked = planned.as_ref().ok().map(|planned| &planned.arguments.values);
        let mut audit = self.audit_call(tool, database, checked);
        let outcome =
            match async { self.run(planned?, consent, view, session, &mut audit).await }.await {
                Ok(Ran::Asked(form)) => return ToolReply::asking(form, audit),
                Ok(Ran::Replied(reply)) => return ToolReply { audit, ..reply },
                Ok(Ran::Answer(answer)) => Ok(answer),
                Err(failure) => Err(failure),
            };
        let failure = match outcome {
            Ok(answer) => return ToolReply::answering(answer, audit),
            Err(failure) => failure.in_database(self.shown_name(database)),
        };
        let database = database.or_else(|| self.access.database(failure.database()?));
        let situation = Situation {
            listed: Box::new(|name| self.listed(name)),
            connection: database.map(|allowed| allowed.connection),
            lacks_database,
            circumstances: session.circumstances.take(),
            elapsed: Duration::from_millis(session.now_ms().saturating_sub(started_ms)),
            ..Situation::of(&self.access)
        };
        ToolReply::failing(&failure, situation.explain(&failure), audit)
    }

    /// Refuses a write whose client put a safeguard beside the arguments, where it would be ignored.
    pub fn refuse_safeguards(
        &self,
        tool: &dyn AnyTool,
        strays: &Map<String, Value>,
    ) -> Result<(), String> {
        match tool.needs() {
            Capability::Write => arguments::refuse_safeguards(
                &self.parameters_of(tool, self.access.names_databases()),
                strays,
            ),
            _ => Ok(()),
        }
    }

    fn plan<'p>(
        &'p self,
        tool: &'p dyn AnyTool,
        given: Map<String, Value>,
    ) -> Result<Planned<'p>, Failure> {
        let unread =
            self.database_meant(Some(&given)).filter(|name| self.found.unread.contains(name));
        if let Some(name) = unread.filter(|_| tool.databases().is_some()) {
            return Err(Failure::new(format!(
                "Database {name} did not answer, so nothing was run. Try again shortly."
            )));
        }
        // A caller with one database is not shown the argument. It is checked all the same, so that
        // the name of another database is refused and not ignored.
        let parameters = self.parameters_of(tool, self.access.names_databases());
        let writes = tool.needs() == Capability::Write;
        let arguments = arguments::check(&parameters, given, writes).map_err(Failure::new)?;
        let named = arguments.values.get(DATABASE).filter(|_| self.access.names_databases());
        let database = match named.and_then(Value::as_str) {
            Some(name) => self.access.database(name),
            None => self.access.databases.first().copied(),
        };
        let twin = self.reading_twin(tool).filter(|_| named.is_some_and(Value::is_null));
        Ok(Planned {
            tool: twin.map_or(tool, |twin| twin),
            database: database
                .filter(|_| tool.needs() != Capability::Nothing && !tool.reads_pair()),
            lacks_database: twin.is_some(),
            arguments,
        })
    }

    async fn run(
        &self,
        planned: Planned<'_>,
        consent: Consent,
        view: &ViewData,
        session: &mut Session,
        audit: &mut Map<String, Value>,
    ) -> Result<Ran, Failure> {
        let Planned { tool, arguments: Checked { values, notes }, database, .. } = planned;
        if let Some(database) = database {
            session.turn_to(self.target_for(tool, database)).await;
        }
        let call = self.call(values, database, view, session);
        notes.into_iter().for_each(|note| call.note(note));
        if call.is_in_background {
            return run_tool(tool, &call, session).await.map(Ran::Answer);
        }
        if let Some(key) = self.access.approval_key().filter(|_| tool.needs() == Capability::Write)
        {
            let reading_twin = self.reading_twin(tool).map(|twin| twin as &dyn AnyTool);
            let write = Write { call: &call, tool, reading_twin, database };
            match Box::pin(approval::decide(write, key, consent, session)).await? {
                Decision::Approved { by } => {
                    audit.insert("approved".into(), true.into());
                    audit.extend(by.map(|approver| ("approved_by".into(), approver.into())));
                }
                Decision::Needless => {}
                Decision::Read(answer) => return Ok(Ran::Answer(answer)),
                Decision::Wait(text) => {
                    return Ok(Ran::Replied(ToolReply::new("approval_asked", text, Map::new())));
                }
                Decision::Ask(form) => return Ok(Ran::Asked(form)),
            }
        }
        let stored = || call.stored(tool.name(), call.arguments.as_object()?.clone());
        if let Some(stored) = tool.may_outlast(&call).then(stored).flatten() {
            return Box::pin(later::relay(&call, stored, session)).await.map(Ran::Replied);
        }
        let at_store = (tool.needs_store(&call) && call.store().is_none())
            .then(|| stored().zip(call.host.clock()));
        if let Some((stored, clock)) = at_store.flatten() {
            // A pool may have no second connection to give.
            session.hang_up().await;
            return Box::pin(later::relay_to_store(&call, stored, clock)).await.map(Ran::Replied);
        }
        run_tool(tool, &call, session).await.map(Ran::Answer)
    }

    fn call<'c>(
        &'c self,
        arguments: Value,
        database: Option<AllowedDatabase<'c>>,
        view: &'c ViewData,
        session: &Session,
    ) -> Call<'c> {
        let settings = self.access.settings;
        let format = match arguments.get("response_format").and_then(Value::as_str) {
            Some("json") => ReplyFormat::Json,
            _ if settings.always_structured => ReplyFormat::MarkdownAndJson,
            _ => ReplyFormat::Markdown,
        };
        Call {
            settings,
            output: Output { format, max_chars: settings.max_output_chars },
            access: &self.access,
            tools: self,
            database: self.shown_name(database),
            origin: self.origin.as_deref(),
            arguments,
            notes: self.in_background.clone().unwrap_or_default().into(),
            circumstances: session.circumstances.clone(),
            view,
            host: session.host(),
            start_apart: Box::new(move |host, call, reply| {
                Box::pin(later::run_outlasting(host, self.registry, call, reply))
            }),
            is_in_background: self.in_background.is_some(),
        }
    }

    /// Turns `session` to the database of a call that runs on another session, and gives a `Call` like that one.
    pub(super) async fn call_beside<'c>(
        &'c self,
        arguments: Value,
        view: &'c ViewData,
        session: &mut Session,
    ) -> Call<'c> {
        let database =
            self.database_meant(arguments.as_object()).and_then(|name| self.access.database(name));
        if let Some(database) = database {
            session.turn_to(self.access.target(database.connection)).await;
        }
        self.call(arguments, database, view, session)
    }

    pub(super) fn reply_to(&self, outcome: Outcome) -> ToolReply {
        match outcome {
            Ok(answer) => ToolReply::answering(answer, Map::new()),
            Err(failure) => ToolReply::failing(&failure, self.explain(&failure), Map::new()),
        }
    }

    fn target_for(&self, tool: &dyn AnyTool, database: AllowedDatabase) -> Target {
        let target = match tool.gives_link() {
            true => self.access.target_for_links(database.connection),
            false => self.access.target(database.connection),
        };
        Target {
            // A saved tool's statement is ours, and a caller's values cannot switch read-only mode off.
            is_held_to_reading: target.is_held_to_reading && tool.takes_sql(),
            shows_rows: self.shows_rows(),
            ..target
        }
    }
}

/// Runs the tool, and then cleans up after a write that failed.
async fn run_tool(tool: &dyn AnyTool, call: &Call<'_>, session: &mut Session) -> Outcome {
    let outcome = tool.run(call, CallerSession { access: call.access, session }).await;
    let sequences = session.put_sequences_back().await;
    let outcome = match outcome {
        Err(failure) if tool.needs() == Capability::Write => {
            Err(Box::pin(failing_row::without_secrets(&mut Reader::new(session), failure)).await)
        }
        outcome => outcome,
    };
    match sequences {
        Ok(()) => outcome,
        Err(_) => outcome.map_err(|failure| {
            failure.advise("Its setval may have lasted, and could not be undone. Check that each sequence that it sets is past its table's values.")
        }),
    }
}
