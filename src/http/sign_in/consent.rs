//! Asks a person whether a client may act for them, and takes their answer once.
//!
//! A `GET` shows how the request stands. A browser's `POST` is redirected, either to the client or
//! back to that `GET`, so reloading and going back never send anything twice.

use http::{Method, StatusCode};
use serde_json::json;

use super::{
    Visit,
    answers::{Answers, Record, Status},
    page::{self, Answered, ConsentForm, PATH, SEND_AGAIN},
    stop::Stop,
};
use crate::{
    access::{
        Access, Denial,
        sign_in::{self, Application, Holder, Outcome},
    },
    http::pages::{
        self, Answer, Browser, Decision, Fields, Guess, MISTAKE, Mistake, Page, Step, Ticket,
        Validity,
    },
};

/// One visit to the page of a client's request for access.
struct Consent<'a> {
    visit: &'a Visit<'a>,
    browser: &'a Browser<'a>,
    answers: Answers<'a>,
    /// These are the parameters that the client sent the person here with.
    request: Fields,
}

/// What a form that was sent leads to.
enum Next {
    Client(Page),
    OwnPage(Option<Mistake>),
}

pub(super) async fn serve(visit: &Visit<'_>, form: &str) -> Page {
    route(visit, form).await.unwrap_or_else(|stop| {
        visit.log_refusal(stop.status(), None, stop.cause());
        stop.page(visit.request_id)
    })
}

async fn route(visit: &Visit<'_>, form: &str) -> Result<Page, Stop> {
    let browser = Browser::of(&visit.request.headers)?;
    match visit.request.method {
        Method::GET => {
            let query = Fields::parse(visit.request.uri.query().unwrap_or_default());
            let mistake = query.first(MISTAKE).and_then(Mistake::named);
            Consent::about(query, visit, &browser)?.show(mistake).await
        }
        Method::POST if pages::is_from_another_site(visit.request) => {
            Err(Stop::BadRequest("The form was sent from another site".into()))
        }
        Method::POST => {
            let form = Fields::parse(form);
            let handle = form.first("handle").unwrap_or_default();
            let ticket = browser.read_ticket(PATH, handle, visit.host.now_ms());
            let ticket = ticket.ok_or(Stop::UnreadableForm)?;
            let consent = Consent::about(Fields::parse(&ticket.subject), visit, &browser)?;
            match consent.take(&ticket, &form).await? {
                Next::Client(redirect) => Ok(redirect),
                Next::OwnPage(mistake) => consent.turn_back(mistake).await,
            }
        }
        _ => Err(Stop::BadRequest("This page takes only GET and POST".into())),
    }
}

impl<'a> Consent<'a> {
    fn about(query: Fields, visit: &'a Visit<'a>, browser: &'a Browser<'a>) -> Result<Self, Stop> {
        let request = query.without(MISTAKE).with_usual_resource(&visit.origin());
        // This comes before the library fetches anything, or sends an error there.
        if let Some(redirect) = request.all("redirect_uri").find(|uri| !visit.redirects.allow(uri))
        {
            return Err(Stop::ForbiddenRedirect(redirect.into()));
        }
        Ok(Self { visit, browser, answers: Answers::to(&request, visit, browser), request })
    }

    async fn show(&self, mistake: Option<Mistake>) -> Result<Page, Stop> {
        let Self { visit, browser, .. } = *self;
        let ticket = browser.ticket(PATH, &self.request.encoded(), visit.host.now_ms());
        let status = self.answers.status().await?;
        let redirect = self.request.first("redirect_uri").unwrap_or_default();
        if let Some(page) = (Answered { status: &status, redirect, ticket: &ticket }).page() {
            return Ok(browser.with_cookie(page));
        }
        // The wait may be over by the time that this page is reloaded.
        if mistake == Some(Mistake::TooManyGuesses) && Guess::are_used_up(&visit.visitor()).await? {
            return Err(Stop::TooManyGuesses);
        }
        Step::begin(&visit.visitor()).await?.ok_or_else(|| Stop::too_many_sign_ins(visit))?;
        let application = match self.application().await? {
            Ok(application) => application,
            Err(redirect) => return Ok(redirect),
        };
        let form = ConsentForm {
            application: &application,
            server: &page::host_of(&visit.origin()),
            may_write: Access::whole(visit.settings).write_grant().is_some(),
            ticket: &ticket,
            mistake: mistake.filter(|mistake| *mistake != Mistake::TooManyGuesses),
        };
        Ok(browser.with_cookie(form.page()))
    }

    /// A program has no history to go back in, so it gets the page and its status at once.
    async fn turn_back(&self, mistake: Option<Mistake>) -> Result<Page, Stop> {
        if !pages::is_wanted(self.visit.request) {
            return self.show(mistake).await;
        }
        let mistake = mistake.map(|mistake| format!("&{MISTAKE}={}", mistake.name()));
        let query = self.request.encoded() + &mistake.unwrap_or_default();
        Ok(pages::redirect(&format!("{PATH}?{query}")))
    }

    async fn take(&self, ticket: &Ticket, form: &Fields) -> Result<Next, Stop> {
        match ticket.validity {
            Validity::Valid => {}
            Validity::Expired => return Ok(self.refuse(Mistake::Expired, None)),
            Validity::Foreign => return Ok(self.refuse(Mistake::NoCookie, None)),
        }
        let _lock = self.answers.lock().await;
        let status = self.answers.status().await?;
        let decision = match (form.first("decision"), &status) {
            (Some(SEND_AGAIN), Status::Answered(_, Some(record))) => {
                return self.send_again(record).await;
            }
            (Some(SEND_AGAIN), _) => return Ok(Next::OwnPage(None)),
            (Some("deny"), _) => Decision::Deny,
            _ => Decision::Allow,
        };
        let answer = Answer { decision, form_shown_at_ms: ticket.shown_at_ms };
        let earlier = match status {
            Status::Open => None,
            Status::Answered(first, record) if first == answer => record,
            _ => return Ok(Next::OwnPage(None)),
        };

        let Some(step) = Step::begin(&self.visit.visitor()).await? else {
            return Ok(Next::OwnPage(None));
        };
        let holder = match decision {
            Decision::Deny => None,
            Decision::Allow => match self.holder(form.first("token").unwrap_or_default()).await? {
                Ok(holder) => Some(holder),
                Err(refusal) => return Ok(refusal),
            },
        };
        let caller = holder.as_ref().map(|holder| &holder.caller);
        let next = match earlier {
            Some(record) if record.caller.as_ref() == caller => self.send_again(&record).await?,
            Some(_) => Next::OwnPage(None),
            None => Next::Client(self.send(answer, holder.as_ref()).await?),
        };
        if holder.is_some() {
            step.signed_in(&self.visit.visitor()).await;
        }
        Ok(next)
    }

    /// Finds whose token was typed, or else says what the person is shown.
    async fn holder(&self, token: &str) -> Result<Result<Holder, Next>, Stop> {
        let Some(guess) = Guess::begin(&self.visit.visitor()).await? else {
            return Ok(Err(Next::OwnPage(Some(Mistake::TooManyGuesses))));
        };
        Ok(match sign_in::holder_of_typed(token, self.visit.settings) {
            Ok(holder) => {
                guess.was_right();
                Ok(holder)
            }
            Err(Denial::NotAllowed { caller, .. }) => {
                guess.was_right();
                Err(self.refuse(Mistake::NoRights, Some(&caller)))
            }
            Err(_) => {
                guess.was_wrong(&self.visit.visitor()).await;
                Err(self.refuse(Mistake::WrongToken, None))
            }
        })
    }

    /// Sends the client a code for `holder`, or a refusal if there is none.
    async fn send(&self, answer: Answer, holder: Option<&Holder>) -> Result<Page, Stop> {
        let (visit, library) = (self.visit, self.visit.library());
        let application = match self.application().await? {
            Ok(application) => application,
            Err(redirect) => return Ok(redirect),
        };
        let location = match holder {
            None => library.deny(&application).await?,
            Some(holder) => {
                let key = self.answers.signed_in_key();
                let location = library.grant(&application, holder, &key).await?;
                let line = json!({
                    "event": "signed_in",
                    "id": visit.request_id,
                    "caller": holder.caller,
                    "client": page::client_name(&application),
                    "redirect": page::host_of(&application.redirect_uri),
                });
                visit.host.log(Box::new(|| line));
                location
            }
        };
        let caller = holder.map(|holder| holder.caller.clone());
        Ok(self
            .answers
            .send(&Record { answer, caller, location, at_ms: visit.host.now_ms() })
            .await)
    }

    async fn send_again(&self, record: &Record) -> Result<Next, Stop> {
        Ok(self.answers.send_again(record).await?.map_or(Next::OwnPage(None), Next::Client))
    }

    /// Has the library check the request. A fault that the client can be told of gives a redirect.
    async fn application(&self) -> Result<Result<Application, Page>, Stop> {
        let visit = self.visit;
        let is_allowed =
            |location: &str| visit.redirects.allow(location.split('?').next().unwrap_or_default());
        match visit.library().read_application(&self.request.encoded()).await? {
            Outcome::Done(application) if visit.redirects.allow(&application.redirect_uri) => {
                Ok(Ok(application))
            }
            Outcome::Done(application) => Err(Stop::ForbiddenRedirect(application.redirect_uri)),
            Outcome::Refused { location: Some(location), reason } if is_allowed(&location) => {
                visit.log_refusal(StatusCode::SEE_OTHER, None, &reason);
                Ok(Err(pages::redirect(&location)))
            }
            Outcome::Refused { reason, .. } => Err(Stop::BadRequest(reason)),
        }
    }

    fn refuse(&self, mistake: Mistake, caller: Option<&str>) -> Next {
        self.visit.log_refusal(mistake.status(), caller, mistake.cause());
        Next::OwnPage(Some(mistake))
    }
}
