//! The page on which a person approves a write. They first type a token, and only then see the SQL.
//!
//! As on the consent page, a `GET` shows how the request stands and a `POST` is redirected to it. The database
//! takes only the first answer, so a double click or a second tab changes nothing.

mod page;

use std::rc::Rc;

use futures::FutureExt;
use http::{Method, StatusCode, request::Parts};
use serde_json::json;

use super::{
    Afterwards, Body, checks,
    pages::{
        self, Browser, FORM_MINUTES, Fields, Guess, MISTAKE, Mistake, Page, Validity, Visitor,
    },
    refusal::Refusal,
};
use crate::{
    access::{Approver, Unfit, sealed},
    config::Settings,
    host::Host,
    output::Failure,
    toolbox::link::{PATH, Request, Standing},
};

const MOST_BODY_BYTES: usize = 16 * 1024;
/// This cookie holds a pass for each of the last few requests for which a token was typed.
const PASSES: &str = "approver";
const MOST_PASSES: usize = 4;

pub(super) struct Visit<'a> {
    pub host: &'a Rc<dyn Host>,
    pub settings: &'a Settings,
    pub request: &'a Parts,
    pub request_id: &'a str,
}

/// One visit to the page of one request.
struct Asking<'a> {
    visit: &'a Visit<'a>,
    browser: Browser<'a>,
    link: &'a str,
    request: Request<'a>,
}

/// The cause of this goes to the log alone.
struct Unavailable(String);

pub(super) fn is_route(path: &str, settings: &Settings) -> bool {
    path == PATH && settings.approval_key.is_some()
}

impl Visit<'_> {
    pub async fn serve(
        &self,
        body: impl Body,
        afterwards: &mut Afterwards,
    ) -> Result<Page, Refusal> {
        let key = format!("approve:{}", self.visitor().network);
        if !self.host.admit(&key).await {
            return Err(Refusal::RateLimited { caller: key });
        }
        let form = Fields::parse(&String::from_utf8_lossy(
            &checks::read_up_to(body, MOST_BODY_BYTES).await?,
        ));
        let is_post = self.request.method == Method::POST;
        if !is_post && self.request.method != Method::GET
            || is_post && pages::is_from_another_site(self.request)
        {
            self.log_refusal(
                StatusCode::BAD_REQUEST,
                None,
                "the request is no GET, and no form of this site's",
            );
            return Ok(page::bad_request());
        }
        let query = Fields::parse(self.request.uri.query().unwrap_or_default());
        // A link that is copied from a chat may bring the end of its sentence along.
        let link = query.first("link").unwrap_or_default().trim_end_matches(['.', ',', ')', '>']);
        let request = match Request::at(link, self.settings, self.host).await {
            Ok(request) => request,
            Err(Some(standing)) => return Ok(page::ended(&standing)),
            Err(None) => {
                self.log_refusal(
                    StatusCode::NOT_FOUND,
                    None,
                    "the link is not one of this server's",
                );
                return Ok(page::bad_link());
            }
        };
        let browser = Browser::at(self.request).map_err(Refusal::sign_in_failed)?;
        let mut asking = Asking { visit: self, browser, link, request };
        let page = match is_post {
            true => asking.take(&form).await,
            false => asking.show(query.first(MISTAKE).and_then(Mistake::named)).await,
        };
        afterwards.push(asking.request.into_session().close().boxed_local());
        Ok(page.unwrap_or_else(|Unavailable(cause)| {
            self.log_refusal(StatusCode::SERVICE_UNAVAILABLE, None, &cause);
            page::unavailable(self.request_id)
        }))
    }

    fn visitor(&self) -> Visitor<'_> {
        Visitor::of(&**self.host, self.settings, self.request)
    }

    fn log_refusal(&self, status: StatusCode, caller: Option<&str>, cause: &str) {
        let (id, status) = (self.request_id, status.as_u16());
        let line = json!({ "event": "refused", "id": id, "status": status, "error": "approval", "caller": caller, "cause": cause });
        self.host.log(Box::new(|| line));
    }
}

impl Asking<'_> {
    async fn show(&mut self, mistake: Option<Mistake>) -> Result<Page, Unavailable> {
        let details = match self.request.standing().await? {
            Standing::Waiting(details) => details,
            standing => return Ok(page::ended(&standing)),
        };
        // The wait may be over by the time that this page is reloaded.
        let must_wait = mistake == Some(Mistake::TooManyGuesses)
            && Guess::are_used_up(&self.visit.visitor()).await?;
        let mistake = mistake.filter(|mistake| must_wait || *mistake != Mistake::TooManyGuesses);
        let ticket = self.browser.ticket(PATH, &self.request.id, self.visit.host.now_ms());
        let form = page::Form { action: &self.address(None), ticket: &ticket, mistake };
        Ok(self.browser.with_cookie(match self.approver() {
            Some(approver) => form.deciding(&details, &approver.name),
            None => form.asking_for_token(self.visit.settings.approvers.is_some()),
        }))
    }

    async fn take(&mut self, form: &Fields) -> Result<Page, Unavailable> {
        let Visit { host, request_id, .. } = *self.visit;
        let ticket =
            self.browser.read_ticket(PATH, form.first("handle").unwrap_or_default(), host.now_ms());
        match ticket
            .filter(|ticket| ticket.subject == self.request.id)
            .map(|ticket| ticket.validity)
        {
            Some(Validity::Valid) => {}
            Some(Validity::Expired) => return Ok(self.refuse(Mistake::Expired, None)),
            Some(Validity::Foreign) | None => return Ok(self.refuse(Mistake::NoCookie, None)),
        }
        let is_approved = match form.first("decision") {
            Some("approve") => true,
            Some("decline") => false,
            _ => return self.let_in(form.first("token").unwrap_or_default()).await,
        };
        let Some(approver) = self.approver() else {
            return Ok(self.refuse(Mistake::Expired, None));
        };
        if self.request.answer(&approver.name, is_approved).await? {
            let (caller, answer) =
                (&self.request.access.caller, if is_approved { "approved" } else { "declined" });
            let line = json!({ "event": "approval_answered", "id": request_id, "answer": answer, "caller": caller, "approver": approver.name });
            host.log(Box::new(|| line));
        }
        Ok(pages::redirect(&self.address(None)))
    }

    async fn let_in(&self, token: &str) -> Result<Page, Unavailable> {
        let (&Visit { host, settings, .. }, visitor) = (self.visit, self.visit.visitor());
        let Some(guess) = Guess::begin(&visitor).await? else {
            return Ok(self.refuse(Mistake::TooManyGuesses, None));
        };
        let Some(approver) = Approver::of_typed(token, settings) else {
            guess.was_wrong(&visitor).await;
            return Ok(self.refuse(Mistake::WrongToken, None));
        };
        guess.was_right();
        match self.request.access.check_approver(&approver.name) {
            Err(Unfit::NotAnApprover) => {
                return Ok(self.refuse(Mistake::NotAnApprover, Some(&approver.name)));
            }
            Err(Unfit::OwnCall) => return Ok(self.refuse(Mistake::OwnCall, Some(&approver.name))),
            Ok(()) => {}
        }
        // The pass outlasts the form, so that a form which has expired can be answered again at once.
        let pass = json!([self.request.id, host.now_ms() + 2 * FORM_MINUTES * 60_000, approver])
            .to_string();
        let pass = sealed::seal(self.key(), pass.as_bytes())
            .ok_or(Unavailable("no pass could be made".into()))?;
        let passes: Vec<&str> =
            [pass.as_str()].into_iter().chain(self.passes()).take(MOST_PASSES).collect();
        Ok(self.browser.set_cookie(pages::redirect(&self.address(None)), PASSES, &passes.join("|")))
    }

    /// Gives whoever has typed a fit token for this request in this browser.
    fn approver(&self) -> Option<Approver> {
        self.passes().take(MOST_PASSES).find_map(|pass| {
            let (id, until_ms, approver): (String, u64, Approver) =
                serde_json::from_slice(&sealed::open(self.key(), pass)?).ok()?;
            let is_fit = approver.is_current(self.visit.settings)
                && self.request.access.check_approver(&approver.name).is_ok();
            (id == self.request.id && self.visit.host.now_ms() < until_ms && is_fit)
                .then_some(approver)
        })
    }

    fn passes(&self) -> impl Iterator<Item = &str> {
        self.browser.cookie(PASSES).into_iter().flat_map(|list| list.split('|'))
    }

    fn key(&self) -> &[u8] {
        self.request.access.approval_key().unwrap_or_default()
    }

    fn refuse(&self, mistake: Mistake, caller: Option<&str>) -> Page {
        self.visit.log_refusal(mistake.status(), caller, mistake.cause());
        pages::redirect(&self.address(Some(mistake)))
    }

    fn address(&self, mistake: Option<Mistake>) -> String {
        let mistake = mistake.map(|mistake| format!("&{MISTAKE}={}", mistake.name()));
        format!("{PATH}?link={}{}", self.link, mistake.unwrap_or_default())
    }
}

impl From<crate::db::Error> for Unavailable {
    fn from(error: crate::db::Error) -> Self {
        let failure = Failure::from(error);
        Self(format!("{} {}", failure.kind(), failure.sqlstate().unwrap_or_default()))
    }
}

impl From<std::io::Error> for Unavailable {
    fn from(error: std::io::Error) -> Self {
        Self(error.to_string())
    }
}
