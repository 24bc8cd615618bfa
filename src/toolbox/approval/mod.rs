//! A person's approval of a write. It stands in front of every tool that needs a `Writer`.
//!
//! What keeps a write from passing as a read is the gate in `db/called_code/`.

mod effect;
mod form;
pub mod link;
mod record;
mod seal;

pub use self::form::Details;
use self::{
    form::Place,
    link::{Earlier, Requests},
    record::Recorded,
    seal::{Seal, Verdict},
};
use super::{any_tool::AnyTool, call::Call, caller_session::CallerSession};
use crate::{
    access::AllowedDatabase,
    db::{Error, Session, Writer},
    output::{Answer, Failure, no_read},
    sql,
};

const DECLINED: &str = "Not approved, so nothing was written. The user declined or closed the form: ask \
                        them what they want before you try again.";

/// What a client's user has said about a call.
pub enum Consent {
    /// The client has no way to show a form, for this reason.
    CannotAsk(&'static str),
    NotAsked,
    /// The client gives back the `state` of the form that was answered.
    Answered {
        state: String,
        is_accepted: bool,
    },
}

/// A question for the client's user, which takes a yes or a no.
pub struct ApprovalForm {
    pub message: String,
    /// The client must send this back with the answer.
    pub state: String,
}

/// A call of a tool that can write.
pub(super) struct Write<'a> {
    pub call: &'a Call<'a>,
    pub tool: &'a dyn AnyTool,
    /// The call is first tried with this tool, since a read needs no approval.
    pub reading_twin: Option<&'a dyn AnyTool>,
    pub database: Option<AllowedDatabase<'a>>,
}

pub(super) enum Decision {
    /// An approval by link says whose token gave it.
    Approved {
        by: Option<String>,
    },
    /// The call changes no data.
    Needless,
    /// The call was a read, and has run as one.
    Read(Answer),
    Ask(ApprovalForm),
    /// This text tells the model that the call waits for an answer by link.
    Wait(String),
}

/// `key` signs the form, so that an answer counts only for the call that it was asked about.
pub(super) async fn decide(
    Write { call, tool, reading_twin, database }: Write<'_>,
    key: &[u8],
    consent: Consent,
    session: &mut Session,
) -> Result<Decision, Failure> {
    let access = call.access;
    let seal = Seal::new(key, access, database, tool.name(), &call.arguments)?;
    // Approvers guard against whoever holds the token too, and that person could answer a form.
    let is_by_link =
        access.settings.approvers.is_some() || matches!(consent, Consent::CannotAsk(_));
    if let Consent::Answered { state, is_accepted } = &consent
        && !is_by_link
    {
        let verdict = seal.check(state, session.now_ms());
        return spend(call, verdict, *is_accepted, CallerSession { access, session }).await;
    }

    let Some(proposal) = tool.proposal(call, CallerSession { access, session }).await? else {
        return Ok(Decision::Needless);
    };
    let mut why_asked = None;
    let is_one_statement = |text: &str| sql::statements(text).nth(1).is_none();
    if let Some(twin) = reading_twin
        && proposal.sql.as_deref().is_some_and(is_one_statement)
    {
        match twin.run(call, CallerSession { access, session }).await {
            Err(failure) if may_succeed_as_write(&failure) => {
                if let Some(Error::NoRead(why)) = failure.database_error() {
                    why_asked = Some(format!("The SQL {}.", no_read(why)));
                }
            }
            outcome => return outcome.map(Decision::Read),
        }
    }
    if let Consent::CannotAsk(reason) = consent
        && !access.can_be_approved_by_link()
    {
        return Err(Failure::new(format!(
            "Refused, and nothing was written: on this server a person must approve each write, and \
             this client cannot ask them. {reason} Use a client that can, or have the operator set APPROVERS, \
             who approve by a link. Reads need no approval."
        )));
    }
    let now_ms = session.now_ms();
    let mut writer = CallerSession { access, session }.writer()?;
    let describe = async |writer: &mut Writer<'_>| {
        let mut reader = writer.reader();
        let place: Place = reader.records(Place::QUERY, &[]).await?.pop().unwrap_or_default();
        let mut effect = effect::expected(&mut reader, &proposal).await;
        effect.extend(why_asked);
        Ok(Details::of(call, tool, place, proposal, effect))
    };
    if is_by_link {
        let requests = Requests { access, key, digest: seal.digest(), now_ms };
        return by_link(
            call,
            &requests,
            database.map_or("", AllowedDatabase::name),
            &mut writer,
            describe,
        )
        .await;
    }
    let record = record::current(&mut writer, &call.settings.schema).await.map_err(unrecorded)?;
    let message = describe(&mut writer).await?.message(call.output.max_chars);
    Ok(Decision::Ask(ApprovalForm { message, state: seal.state(&record, now_ms)? }))
}

async fn by_link(
    call: &Call<'_>,
    requests: &Requests<'_>,
    database: &str,
    writer: &mut Writer<'_>,
    describe: impl AsyncFnOnce(&mut Writer<'_>) -> Result<Details, Error>,
) -> Result<Decision, Failure> {
    let (start, link) = match requests.take(writer).await.map_err(unrecorded)? {
        Earlier::Approved { by } => return Ok(Decision::Approved { by: Some(by) }),
        Earlier::Declined => return Err(Failure::new(DECLINED)),
        Earlier::Waiting { link } => ("this call is still waiting for approval", link),
        Earlier::None => {
            let details = describe(writer).await?;
            (
                "this call is waiting for approval",
                requests.add(writer, database, &details).await.map_err(unrecorded)?,
            )
        }
    };
    let who = match &call.settings.approvers {
        Some(approvers) => {
            let others = approvers.iter().filter(|name| *name != call.caller()).map(String::as_str);
            format!("for one of the approvers to open ({})", others.collect::<Vec<_>>().join(", "))
        }
        None => "whose page asks for their token (a local server prints one in its log)".into(),
    };
    Ok(Decision::Wait(format!(
        "Nothing was written: {start}. Give the user this link, {who}:\n{}{}?link={link}\nOnce they say that it is approved, \
         repeat this call with the same arguments, and it runs once. The link lasts {} minutes.",
        call.origin.unwrap_or_default(),
        link::PATH,
        link::LIFETIME_MINUTES
    )))
}

/// Records an answer. Only the first answer to a form counts, whatever becomes of its write.
async fn spend(
    call: &Call<'_>,
    verdict: Verdict,
    is_accepted: bool,
    session: CallerSession<'_>,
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
    let answer = (is_accepted, call.caller());
    let add = async |writer: &mut Writer<'_>| {
        record::add(writer, &call.settings.schema, &ticket, answer).await
    };
    let recorded = session.writer()?.regardless(add).await.map_err(unrecorded)?;
    Err(Failure::new(match (recorded, is_accepted) {
        (Recorded::First, true) => return Ok(Decision::Approved { by: None }),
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
