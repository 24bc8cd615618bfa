//! The consent form, and the page that takes its place once it has been answered.

use http::StatusCode;
use maud::{Markup, html};
use url::{Position, Url};

use super::answers::Status;
use crate::{
    access::sign_in::Application,
    config::{is_loopback, opens_a_program},
    http::pages::{self, Decision, Mistake, Page, shown, token_field},
};

pub const PATH: &str = "/authorize";
/// A form with this decision asks for the earlier answer to be sent to the client again.
pub const SEND_AGAIN: &str = "again";

const MOST_NAME_CHARS: usize = 80;

pub struct ConsentForm<'a> {
    pub application: &'a Application,
    pub server: &'a str,
    pub may_write: bool,
    pub ticket: &'a str,
    pub mistake: Option<Mistake>,
}

pub struct Answered<'a> {
    pub status: &'a Status,
    pub redirect: &'a str,
    pub ticket: &'a str,
}

impl ConsentForm<'_> {
    pub fn page(&self) -> Page {
        let status = self.mistake.map_or(StatusCode::OK, Mistake::status);
        pages::page(status, "Allow access to the database?", &self.content())
    }

    fn content(&self) -> Markup {
        let redirect = &self.application.redirect_uri;
        let destination = host_of(redirect);
        let is_local = is_loopback(&destination)
            || Url::parse(redirect).is_ok_and(|url| opens_a_program(&url));
        html! {
            dl {
                dt { "App" }
                dd {
                    bdi { (client_name(self.application)) }
                    br;
                    @match &self.application.client_domain {
                        Some(domain) => { "Published by " (domain) },
                        None => { "The app chose this name itself. It is not verified." },
                    }
                }
                dt { "Access goes to" }
                dd {
                    (destination)
                    @if is_local { br; "This is a program on your own computer." }
                }
                dt { "Rights" }
                dd {
                    @if self.may_write { "Read, change and delete data" } @else { "Read data" }
                    " through " (self.server) ", as far as your token allows."
                }
            }
            p { "Go on only if you have just asked this app to connect." }
            form method="post" action=(PATH) {
                input type="hidden" name="handle" value=(self.ticket);
                (token_field("Your token for this server", self.mistake))
                button name="decision" value="allow" { "Allow" }
                button name="decision" value="deny" formnovalidate { "Deny" }
            }
        }
    }
}

impl Answered<'_> {
    /// Gives `None` while the request is open.
    pub fn page(&self) -> Option<Page> {
        let app = html! { "The app at " (host_of(self.redirect)) };
        let (title, outcome) = match self.status {
            Status::Open => return None,
            Status::SignedIn => (
                "This request was already allowed",
                html! { (app) " has signed in with it. You can close this page." },
            ),
            Status::Lapsed => (
                "This request was allowed, but has run out",
                html! { (app) " did not finish signing in. Go back to it and connect again." },
            ),
            Status::Answered(answer, _) if answer.decision == Decision::Allow => (
                "This request was already allowed",
                html! { (app) " was given access. If it has connected, you can close this page." },
            ),
            Status::Answered(..) => (
                "This request was already denied",
                html! { (app) " was given no access. To allow it, go back to it and connect again." },
            ),
        };
        let content = html! {
            p { (outcome) }
            @if matches!(self.status, Status::Answered(_, Some(_))) {
                form method="post" action=(PATH) {
                    input type="hidden" name="handle" value=(self.ticket);
                    p { "If the app is still waiting, your answer may not have reached it." }
                    button name="decision" value=(SEND_AGAIN) { "Send the answer again" }
                }
            }
        };
        Some(pages::page(StatusCode::OK, title, &content))
    }
}

pub fn client_name(application: &Application) -> String {
    shown(&application.client_name, MOST_NAME_CHARS)
}

/// Gives the host in ASCII, so that no letter can pass for another. A program is known by its
/// scheme, so there the scheme is kept.
pub fn host_of(address: &str) -> String {
    match Url::parse(address) {
        Ok(url) if opens_a_program(&url) => url[..Position::BeforePath].into(),
        url => url.ok().and_then(|url| url.host_str().map(String::from)).unwrap_or_default(),
    }
}
