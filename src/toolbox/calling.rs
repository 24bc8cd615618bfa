//! One call of a tool: its arguments, its database, its run and its reply.

use std::time::Duration;

use serde_json::{Map, Value};

use super::{
    Call, Tool, Toolbox, ViewData,
    any_tool::{AnyTool, CallerSession, Capability},
    approval::{self, Consent, Decision},
    arguments::{self, Checked},
    audit::{pair_in, sql_in},
    failing_row,
    selection::DATABASE,
};
use crate::{
    access::AllowedDatabase,
    advice::Situation,
    config::Settings,
    db::{Circumstances, Reader, Session, Target},
    output::{Answer, Failure, Output, ReplyFormat, shorten},
};

pub struct ToolReply {
    pub text: String,
    /// JSON.
    pub structured: Option<String>,
    /// `ok`, or the kind of failure.
    pub outcome: &'static str,
    pub sqlstate: Option<String>,
    pub rows: usize,
    /// More fields for the log line.
    pub audit: Map<String, Value>,
    /// In place of a result, where a person must approve the call first.
    pub form: Option<approval::ApprovalForm>,
}

enum Ran {
    Answer(Answer),
    Approved(Result<Answer, Failure>),
    Asked(approval::ApprovalForm),
}

/// A call whose arguments have passed.
struct Planned<'a> {
    tool: &'a dyn AnyTool,
    arguments: Checked,
    /// `None` for a tool that uses no database, or two.
    reach: Option<AllowedDatabase<'a>>,
    /// Whether it runs as a read only because it named no database.
    lacks_database: bool,
}

impl Toolbox<'_> {
    pub async fn call(
        &self,
        tool: &Tool,
        given: Map<String, Value>,
        session: &mut Session,
    ) -> ToolReply {
        let consent = Consent::CannotAsk("It has no user.");
        self.call_offer(tool, given, consent, &ViewData::default(), session).await
    }

    pub(crate) async fn call_offer(
        &self,
        tool: &dyn AnyTool,
        given: Map<String, Value>,
        consent: Consent,
        view: &ViewData,
        session: &mut Session,
    ) -> ToolReply {
        let started_ms = session.now_ms();
        session.circumstances.take();
        session.shows_rows = self.shows_rows();
        let planned = self.plan(tool, given);
        let sql = planned.as_ref().ok().filter(|_| {
            tool.takes_sql() && (self.settings.audits_sql || self.access.tenant().is_some())
        });
        let sql = sql.and_then(|planned| sql_in(&planned.arguments.values));
        let (reach, lacks_database) = planned
            .as_ref()
            .map_or((None, false), |planned| (planned.reach, planned.lacks_database));
        let mut audit = self.audit(self.name_of(reach), sql.as_deref());
        audit.extend(planned.iter().flat_map(|planned| pair_in(tool, &planned.arguments.values)));
        let outcome = match async { self.run(planned?, consent, view, session).await }.await {
            Ok(Ran::Asked(form)) => return ToolReply::asking(form, audit),
            Ok(Ran::Approved(outcome)) => {
                audit.insert("approved".into(), true.into());
                outcome
            }
            Ok(Ran::Answer(answer)) => Ok(answer),
            Err(failure) => Err(failure),
        };
        let failure = match outcome {
            Ok(answer) => {
                return ToolReply {
                    text: answer.markdown.or_else(|| answer.json.clone()).unwrap_or_default(),
                    structured: answer.json,
                    outcome: "ok",
                    sqlstate: None,
                    rows: answer.rows,
                    audit,
                    form: None,
                };
            }
            Err(failure) => failure.in_database(self.name_of(reach)),
        };
        audit.extend(failure.withheld_cause().map(|cause| ("cause".into(), cause.into())));
        let reach = reach.or_else(|| self.access.reach(failure.database()?));
        let situation = Situation {
            connection: reach.map(|reach| reach.connection),
            lacks_database,
            circumstances: session.circumstances.take(),
            elapsed: Duration::from_millis(session.now_ms().saturating_sub(started_ms)),
            ..self.situation()
        };
        ToolReply {
            text: situation.explain(&failure),
            structured: None,
            outcome: failure.kind(),
            sqlstate: failure.sqlstate().map(|code| shorten(code, 5).into_owned()),
            rows: 0,
            audit,
            form: None,
        }
    }

    /// For fields that a client put beside the arguments, where they would be ignored.
    pub(crate) fn refuse_safeguards(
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
            self.database_meant(Some(&given)).filter(|name| self.made.unread.contains(name));
        if let Some(name) = unread.filter(|_| tool.databases().is_some()) {
            return Err(Failure::new(format!(
                "Database {name} did not answer, so nothing was run. Try again shortly."
            )));
        }
        // A caller with one database is not shown the argument, and must not have another's name ignored.
        let parameters = self.parameters_of(tool, self.access.names_databases());
        let writes = tool.needs() == Capability::Write;
        let arguments = arguments::check(&parameters, given, writes).map_err(Failure::new)?;
        let named = arguments.values.get(DATABASE).filter(|_| self.access.names_databases());
        let is_meant = |reach: &&AllowedDatabase| {
            named.and_then(Value::as_str).is_none_or(|name| name == reach.database.name)
        };
        let reach = self.access.databases.iter().find(is_meant).copied();
        let twin = self.reading_twin(tool).filter(|_| named.is_some_and(Value::is_null));
        Ok(Planned {
            tool: twin.map_or(tool, |twin| twin),
            reach: reach.filter(|_| tool.needs() != Capability::Nothing && !tool.reads_pair()),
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
    ) -> Result<Ran, Failure> {
        let Planned { tool, arguments: Checked { values, notes }, reach, .. } = planned;
        if let Some(reach) = reach {
            let target = match tool.gives_link() {
                true => self.access.target_for_links(reach.connection),
                false => self.access.target(reach.connection),
            };
            // A saved tool's statement is ours, and a caller's values cannot switch read-only mode off.
            let is_held_to_reading = target.is_held_to_reading && tool.takes_sql();
            session.turn_to(Target { is_held_to_reading, ..target }).await;
        }
        let format = match values.get("response_format").and_then(Value::as_str) {
            Some("json") => ReplyFormat::Json,
            _ if self.settings.always_structured => ReplyFormat::MarkdownAndJson,
            _ => ReplyFormat::Markdown,
        };
        let call = Call {
            settings: self.settings,
            output: Output { format, max_chars: self.settings.max_output_chars },
            toolbox: self,
            database: self.name_of(reach),
            arguments: values,
            notes: notes.into(),
            circumstances: session.circumstances.clone(),
            view,
        };
        let access = &self.access;
        let Some(key) = access.approval_key().filter(|_| tool.needs() == Capability::Write) else {
            return run_tool(tool, &call, session).await.map(Ran::Answer);
        };
        Ok(match Box::pin(approval::decide(&call, tool, (key, reach), consent, session)).await? {
            Decision::Approved => Ran::Approved(run_tool(tool, &call, session).await),
            Decision::Read(answer) => Ran::Answer(answer),
            Decision::Ask(form) => Ran::Asked(form),
        })
    }

    pub(crate) fn name_of<'r>(&self, reach: Option<AllowedDatabase<'r>>) -> Option<&'r str> {
        reach.filter(|_| self.access.names_databases()).map(|reach| reach.database.name.as_str())
    }

    /// Before anything has run.
    fn situation(&self) -> Situation<'_> {
        Situation {
            settings: self.settings,
            access: &self.access,
            listed: Box::new(|name| self.listed(name)),
            connection: self.access.databases.first().map(|reach| reach.connection),
            lacks_database: false,
            circumstances: Circumstances::default(),
            elapsed: Duration::MAX,
        }
    }
}

async fn run_tool(
    tool: &dyn AnyTool,
    call: &Call<'_>,
    session: &mut Session,
) -> Result<Answer, Failure> {
    let outcome = tool.run(call, CallerSession { access: &call.toolbox.access, session }).await;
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

impl ToolReply {
    fn asking(form: approval::ApprovalForm, audit: Map<String, Value>) -> Self {
        let (text, outcome) = (String::new(), "approval_asked");
        Self { text, structured: None, outcome, sqlstate: None, rows: 0, audit, form: Some(form) }
    }
}

impl Failure {
    /// Within the output budget, with advice for a caller who has all that the deployment has.
    pub fn to_text(&self, settings: &Settings) -> String {
        match Toolbox::new(settings) {
            Ok(toolbox) => toolbox.situation().explain(self),
            Err(_) => self.render(settings.max_output_chars, None),
        }
    }
}
