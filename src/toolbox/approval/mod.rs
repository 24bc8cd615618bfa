//! A person's approval of a write. It stands in front of every tool that needs a `Writer`.
//!
//! What keeps a write from passing as a read is the gate in `db/called_code/`.

mod effect;
mod form;
mod record;
mod seal;

use self::{
    form::Place,
    record::Recorded,
    seal::{Seal, Verdict},
};
use super::{
    Call,
    any_tool::{AnyTool, CallerSession},
    audit::sql_in,
};
use crate::{
    access::AllowedDatabase,
    db::{Error, Session, Writer},
    output::{Answer, Failure, markdown, no_read},
    sql,
};

const DECLINED: &str = "Not approved, so nothing was written. The user declined or closed the form: ask \
                        them what they want before you try again.";

/// What came with a call, from a client's user.
pub(crate) enum Consent {
    /// The client has no way to show a form, for this reason.
    CannotAsk(&'static str),
    NotAsked,
    /// `state` is that of the `ApprovalForm`, as the client gave it back.
    Answered {
        state: String,
        is_accepted: bool,
    },
}

/// A question for the client's user, which takes a yes or a no.
pub struct ApprovalForm {
    pub message: String,
    /// To come back with the answer.
    pub state: String,
}

/// What a call would run.
#[derive(Default)]
pub(crate) struct Proposal {
    /// `None` for a tool that does not say.
    pub sql: Option<String>,
    pub params: Vec<Option<String>>,
    pub is_dry_run: bool,
}

pub(crate) enum Decision {
    Approved,
    /// It was a read, and has run as one.
    Read(Answer),
    Ask(ApprovalForm),
}

impl Proposal {
    /// Of a tool whose arguments hold the SQL.
    pub fn in_arguments(call: &Call) -> Self {
        let params = call.arguments.get("params").and_then(|params| params.as_array());
        Self {
            sql: sql_in(&call.arguments),
            params: params.into_iter().flatten().map(|one| one.as_str().map(Into::into)).collect(),
            is_dry_run: call.arguments.get("dry_run").is_some_and(|flag| *flag == true),
        }
    }
}

pub(crate) async fn decide(
    call: &Call<'_>,
    tool: &dyn AnyTool,
    (key, reach): (&[u8], Option<AllowedDatabase<'_>>),
    consent: Consent,
    session: &mut Session,
) -> Result<Decision, Failure> {
    let access = &call.toolbox.access;
    let seal = Seal::new(key, access, reach, tool.name(), &call.arguments)?;
    if let Consent::Answered { state, is_accepted } = consent {
        let verdict = seal.check(&state, session.now_ms());
        return spend(call, verdict, is_accepted, CallerSession { access, session }).await;
    }

    let proposal = tool.proposal(call)?;
    let mut why_asked = None;
    let is_one_statement = |text: &str| sql::statements(text).nth(1).is_none();
    if let Some(twin) = call.toolbox.reading_twin(tool)
        && proposal.sql.as_deref().is_some_and(is_one_statement)
    {
        match twin.run(call, CallerSession { access, session }).await {
            Err(failure) if may_succeed_as_write(&failure) => {
                if let Some(Error::NoRead(why)) = failure.database_error() {
                    why_asked = Some(markdown::inline(&format!("The SQL {}.", no_read(why))));
                }
            }
            outcome => return outcome.map(Decision::Read),
        }
    }
    if let Consent::CannotAsk(reason) = consent {
        return Err(Failure::new(format!(
            "Refused, and nothing was written: on this server a person must approve each write, and \
             this client cannot ask them. {reason} Use a client that can, or give the user the SQL \
             to run. Reads need no approval."
        )));
    }
    let now_ms = session.now_ms();
    let mut writer = CallerSession { access, session }.writer()?;
    let record = record::current(&mut writer, &call.settings.schema).await.map_err(unrecorded)?;
    let mut reader = writer.reader();
    let place: Place = reader.records(Place::QUERY, &[]).await?.pop().unwrap_or_default();
    let mut effect = effect::expected(&mut reader, &proposal).await;
    effect.extend(why_asked);
    let message = form::message(call, tool, &place, &proposal, &effect);
    Ok(Decision::Ask(ApprovalForm { message, state: seal.state(&record, now_ms)? }))
}

/// Records an answer. Only the first answer to a form counts, whatever becomes of its write.
async fn spend(
    call: &Call<'_>,
    verdict: Verdict,
    is_accepted: bool,
    keys: CallerSession<'_>,
) -> Result<Decision, Failure> {
    let ticket = match (verdict, is_accepted) {
        (Verdict::Valid(ticket), _) => ticket,
        (_, false) => return Err(Failure::new(DECLINED)),
        (Verdict::Expired, true) => {
            return Err(Failure::new(
                "The approval has expired, so nothing was written. Repeat the call to ask again.",
            ));
        }
        (Verdict::Foreign, true) => {
            return Err(Failure::new(
                "The approval is not for this caller, database, tool and arguments, so nothing was \
                 written. Repeat the call to ask again.",
            ));
        }
    };
    let answer = (is_accepted, call.toolbox.access.caller.as_str());
    let add = async |writer: &mut Writer<'_>| {
        record::add(writer, &call.settings.schema, &ticket, answer).await
    };
    let recorded = keys.writer()?.regardless(add).await.map_err(unrecorded)?;
    Err(Failure::new(match (recorded, is_accepted) {
        (Recorded::First, true) => return Ok(Decision::Approved),
        (Recorded::AcceptedBefore, _) => {
            "This approval was already used, so nothing was run this time. Check whether the first \
             call made its change before you repeat the call to ask again."
        }
        (Recorded::DeclinedBefore, true) => {
            "This form was already declined, so nothing was written. Ask the user what they want \
             before you repeat the call."
        }
        (Recorded::Unknown, true) => {
            "The database's record of approvals was emptied after this form was made, as by a crash, \
             so nothing was run this time. Check whether the change is there before you repeat the call."
        }
        (_, false) => DECLINED,
    }))
}

fn unrecorded(error: Error) -> Failure {
    Failure::from(error.without_doubt())
        .after("The write was not run: its approval must be recorded first, and could not be.")
}

/// Any other failure, such as a misspelt name, would only happen again after the approval.
fn may_succeed_as_write(failure: &Failure) -> bool {
    failure.sqlstate() == Some("25006")
}
