//! A person's approval of a write. It stands in front of every tool that needs a `Writer`.

mod as_read;
mod effect;
mod form;
mod seal;

use self::{
    form::Place,
    seal::{Seal, Verdict},
};
use super::{
    Call,
    audit::sql_in,
    offer::{Keys, Offer},
};
use crate::{
    access::Reach,
    db::{Reader, Session},
    output::{Answer, Failure},
};

/// What came with a call, from a client's user.
pub(crate) enum Consent {
    /// The client has no way to show a form, for this reason.
    CannotAsk(&'static str),
    NotAsked,
    /// `state` is that of the `Form`, as the client gave it back.
    Answered {
        state: String,
        is_accepted: bool,
    },
}

/// A question for the client's user, which takes a yes or a no.
pub struct Form {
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

pub(super) enum Decision {
    Approved,
    /// It was a read, and has run as one.
    Read(Answer),
    Ask(Form),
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

pub(super) async fn decide(
    call: &Call<'_>,
    tool: &dyn Offer,
    (key, reach): (&[u8], Option<Reach<'_>>),
    consent: Consent,
    session: &mut Session,
) -> Result<Decision, Failure> {
    let access = &call.toolbox.access;
    let seal = Seal::new(key, access, reach, tool.name(), &call.arguments)?;
    if let Consent::Answered { state, is_accepted } = &consent {
        return match (seal.check(state, session.now_ms()), is_accepted) {
            (Verdict::Valid, true) => Ok(Decision::Approved),
            (_, false) => Err(Failure::new(
                "Not approved, so nothing was written. The user declined or closed the form: ask \
                 them what they want before you try again.",
            )),
            (Verdict::Expired, true) => Err(Failure::new(
                "The approval has expired, so nothing was written. Repeat the call to ask again.",
            )),
            (Verdict::Foreign, true) => Err(Failure::new(
                "The approval is not for this caller, database, tool and arguments, so nothing was \
                 written. Repeat the call to ask again.",
            )),
        };
    }

    let proposal = tool.proposal(call)?;
    if let Some((twin, sql)) = call.toolbox.reading_twin(tool).zip(proposal.sql.as_deref())
        && as_read::is_worth_trying(&mut Reader::new(session), sql).await?
    {
        match twin.run(call, Keys { access, session }).await {
            Err(failure) if as_read::may_succeed_as_write(&failure) => {}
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
    let mut reader = Reader::new(session);
    let place: Place = reader.records(Place::QUERY, &[]).await?.pop().unwrap_or_default();
    let effect = effect::expected(&mut reader, &proposal).await;
    let message = form::message(call, tool, &place, &proposal, &effect);
    Ok(Decision::Ask(Form { message, state: seal.state(session.now_ms()) }))
}
