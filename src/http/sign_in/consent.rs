//! Asks a person whether a client may act for them, and takes their answer.

use std::io;

use http::{Method, Response, StatusCode, header::ORIGIN};
use serde_json::json;
use url::form_urlencoded;

use super::{
    Visit,
    limits::{Guess, Step},
    page::{self, Mistake, Stop},
};
use crate::{
    access::{
        Access, Denial,
        sign_in::{self, Application, Outcome},
    },
    http::discovery,
};

type Page = Response<Option<String>>;

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}

pub(super) async fn serve(visit: &Visit<'_>, form: &str) -> Page {
    let page = match visit.request.method {
        Method::GET => ask(visit).await,
        Method::POST => take_answer(visit, form).await,
        _ => Err(Stop::BadRequest("This page takes only GET and POST".into())),
    };
    page.unwrap_or_else(|stop| {
        visit.log_refusal(stop.status(), None, stop.cause());
        page::stopped(&stop, visit.request_id)
    })
}

async fn ask(visit: &Visit<'_>) -> Result<Page, Stop> {
    // Before the library fetches anything, or sends an error there.
    let redirects = values(visit.request.uri.query().unwrap_or_default(), "redirect_uri");
    if let Some(redirect) = redirects.into_iter().find(|uri| !visit.redirects.allow(uri)) {
        return Err(Stop::ForbiddenRedirect(redirect));
    }
    match visit.library().read_application().await? {
        Outcome::Done(application) => {
            let application = allowed(visit, application)?;
            next_step(visit).await?;
            show(visit, &application, None).await
        }
        Outcome::Refused { location: Some(location), reason } if is_allowed(visit, &location) => {
            visit.log_refusal(StatusCode::SEE_OTHER, None, &reason);
            Ok(page::redirect(&location))
        }
        Outcome::Refused { reason, .. } => Err(Stop::BadRequest(reason)),
    }
}

async fn take_answer(visit: &Visit<'_>, form: &str) -> Result<Page, Stop> {
    let own = discovery::origin(visit.request).unwrap_or_default();
    if visit.request.headers.get(ORIGIN).is_some_and(|origin| *origin != *own) {
        return Err(Stop::BadRequest("The form was sent from another site".into()));
    }
    let step = next_step(visit).await?;
    let field = |name| values(form, name).pop().unwrap_or_default();
    let library = visit.library();
    let Outcome::Done(application) = library.redeem_ticket(&field("handle")).await? else {
        return Err(Stop::Expired);
    };
    let application = allowed(visit, application)?;
    if field("decision") == "deny" {
        return Ok(page::redirect(&library.deny(&application).await?));
    }

    let guess = Guess::begin(visit).await?.ok_or(Stop::TooManyGuesses)?;
    let (mistake, caller) = match sign_in::holder_of_typed(&field("token"), visit.settings) {
        Ok(holder) => {
            guess.was_right();
            let location = library.grant(&application, &holder).await?;
            step.signed_in(visit).await;
            let line = json!({
                "event": "signed_in",
                "id": visit.request_id,
                "caller": holder.caller,
                "client": page::client_name(&application),
                "redirect": page::host_of(&application.redirect_uri),
            });
            visit.host.log(Box::new(|| line));
            return Ok(page::redirect(&location));
        }
        Err(Denial::NotAllowed { caller, .. }) => {
            guess.was_right();
            (Mistake::NoRights, Some(caller))
        }
        Err(_) => {
            guess.was_wrong(visit).await;
            (Mistake::WrongToken, None)
        }
    };
    visit.log_refusal(StatusCode::FORBIDDEN, caller.as_deref(), mistake.cause());
    show(visit, &application, Some(mistake)).await
}

async fn next_step(visit: &Visit<'_>) -> Result<Step, Stop> {
    let step = Step::begin(visit).await?;
    step.ok_or_else(|| Stop::TooManySignIns { seconds_left: Step::seconds_left(visit) })
}

async fn show(
    visit: &Visit<'_>,
    application: &Application,
    mistake: Option<Mistake>,
) -> Result<Page, Stop> {
    let ticket = visit.library().issue_ticket(application).await?;
    let form = page::ConsentForm {
        application,
        server: &page::host_of(&discovery::origin(visit.request).unwrap_or_default()),
        may_write: Access::whole(visit.settings).write_grant().is_some(),
        handle: &ticket.handle,
        mistake,
    };
    Ok(form.into_response(&ticket.cookie))
}

fn allowed(visit: &Visit<'_>, application: Application) -> Result<Application, Stop> {
    if visit.redirects.allow(&application.redirect_uri) {
        return Ok(application);
    }
    Err(Stop::ForbiddenRedirect(application.redirect_uri))
}

/// `location` is a client's address, with the error in its query.
fn is_allowed(visit: &Visit<'_>, location: &str) -> bool {
    visit.redirects.allow(location.split('?').next().unwrap_or_default())
}

fn values(form: &str, name: &str) -> Vec<String> {
    let pairs = form_urlencoded::parse(form.as_bytes());
    pairs.filter(|(key, _)| key == name).map(|(_, value)| value.into_owned()).collect()
}
