//! What a person sees while signing in. `maud` escapes every value.

use http::{HeaderName, HeaderValue, Response, StatusCode, header};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use url::{Position, Url};

use super::limits::MINUTES;
use crate::{
    access::sign_in::Application,
    config::{is_loopback, opens_a_program},
    identity::SERVER_NAME,
};

const MOST_NAME_CHARS: usize = 80;
const MOST_ADDRESS_CHARS: usize = 300;

const ON_EVERY_PAGE: [(HeaderName, &str); 5] = [
    (header::CONTENT_TYPE, "text/html; charset=utf-8"),
    // Without `form-action`, which Chrome would hold against the redirect to the client.
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // Under `no-referrer`, the form's own Origin would be null.
    (header::REFERRER_POLICY, "same-origin"),
];

pub struct ConsentForm<'a> {
    pub application: &'a Application,
    pub server: &'a str,
    pub may_write: bool,
    pub handle: &'a str,
    pub mistake: Option<Mistake>,
}

/// The form is shown again.
#[derive(Clone, Copy)]
pub enum Mistake {
    WrongToken,
    NoRights,
}

/// The person must start again.
pub enum Stop {
    BadRequest(String),
    ForbiddenRedirect(String),
    Expired,
    TooManyGuesses,
    TooManySignIns {
        seconds_left: u64,
    },
    /// The cause is for the log.
    Unavailable(String),
}

impl ConsentForm<'_> {
    pub fn into_response(self, cookie: &str) -> Response<Option<String>> {
        let status = self.mistake.map_or(StatusCode::OK, |_| StatusCode::FORBIDDEN);
        let mut response = page(status, "Allow access to the database?", &self.content());
        response.headers_mut().extend(cookie.try_into().map(|value| (header::SET_COOKIE, value)));
        response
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
            form method="post" action="/authorize" {
                input type="hidden" name="handle" value=(self.handle);
                label for="token" { "Your token for this server" }
                @if let Some(mistake) = self.mistake {
                    p #mistake role="alert" { (mistake.advice()) }
                }
                input #token type="password" name="token" required autofocus
                    autocomplete="current-password"
                    aria-invalid=[self.mistake.map(|_| "true")]
                    aria-describedby=[self.mistake.map(|_| "mistake")];
                button name="decision" value="allow" { "Allow" }
                button name="decision" value="deny" formnovalidate { "Deny" }
            }
        }
    }
}

impl Mistake {
    fn advice(self) -> &'static str {
        match self {
            Self::WrongToken => "That token is wrong. Check it and try again.",
            Self::NoRights => {
                "That token is valid, but no rule gives it access. Ask the server's operator."
            }
        }
    }

    pub fn cause(self) -> &'static str {
        match self {
            Self::WrongToken => "the token is wrong",
            Self::NoRights => "no rule names the caller",
        }
    }
}

impl Stop {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::BadRequest(_) | Self::ForbiddenRedirect(_) | Self::Expired => {
                StatusCode::BAD_REQUEST
            }
            Self::TooManyGuesses | Self::TooManySignIns { .. } => StatusCode::TOO_MANY_REQUESTS,
            Self::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    pub fn cause(&self) -> &str {
        match self {
            Self::BadRequest(cause) | Self::Unavailable(cause) => cause,
            Self::ForbiddenRedirect(_) => "the redirect is not in OAUTH_REDIRECTS",
            Self::Expired => "the request has expired",
            Self::TooManyGuesses => "too many wrong tokens",
            Self::TooManySignIns { .. } => "too many unfinished sign-ins today",
        }
    }
}

pub fn stopped(stop: &Stop, request_id: &str) -> Response<Option<String>> {
    let (title, explanation) = match stop {
        Stop::BadRequest(reason) => (
            "This sign-in request is not valid",
            html! {
                (shown(reason.trim_end_matches('.'), MOST_ADDRESS_CHARS))
                ". Remove this server from the app, and add it again."
            },
        ),
        Stop::ForbiddenRedirect(redirect) => (
            "This app is not allowed",
            html! {
                "It wants access sent to " bdi { (shown(redirect, MOST_ADDRESS_CHARS)) }
                ". If you trust it, ask the server's operator to add that address to OAUTH_REDIRECTS."
            },
        ),
        Stop::Expired => (
            "This sign-in request has expired",
            html! {
                "A request works once, for ten minutes, in the browser that opened it, and needs "
                "cookies. Go back to the app and connect again."
            },
        ),
        Stop::TooManyGuesses => (
            "Too many wrong tokens",
            html! { "Wait " (MINUTES) " minutes, then go back to the app and connect again." },
        ),
        Stop::TooManySignIns { .. } => (
            "Too many unfinished sign-ins",
            html! { "They came from your network today. Use another network, or wait until midnight UTC." },
        ),
        Stop::Unavailable(_) => (
            "Signing in is not possible now",
            html! { "Try again shortly. The server's log gives the cause under " (request_id) "." },
        ),
    };
    let content = html! { p { (explanation) } p { "No access was given." } };
    let mut response = page(stop.status(), title, &content);
    let wait = match stop {
        Stop::TooManyGuesses => Some(MINUTES * 60),
        Stop::TooManySignIns { seconds_left } => Some(*seconds_left),
        _ => None,
    };
    response.headers_mut().extend(wait.map(|seconds| (header::RETRY_AFTER, seconds.into())));
    response
}

pub fn redirect(location: &str) -> Response<Option<String>> {
    let mut response = Response::new(None);
    *response.status_mut() = StatusCode::SEE_OTHER;
    response.headers_mut().extend(location.try_into().map(|value| (header::LOCATION, value)));
    response
}

pub fn client_name(application: &Application) -> String {
    shown(&application.client_name, MOST_NAME_CHARS)
}

/// In ASCII, so that no letter can pass for another. A program is known by its scheme, which is kept.
pub fn host_of(address: &str) -> String {
    match Url::parse(address) {
        Ok(url) if opens_a_program(&url) => url[..Position::BeforePath].into(),
        url => url.ok().and_then(|url| url.host_str().map(String::from)).unwrap_or_default(),
    }
}

/// A stranger's text can neither push the rest off the screen nor turn it round.
fn shown(text: &str, most_chars: usize) -> String {
    let turns_text = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut chars = text.chars().filter(|&c| !c.is_control() && !turns_text(c));
    let start: String = chars.by_ref().take(most_chars).collect();
    if chars.next().is_some() { start + "…" } else { start }
}

fn page(status: StatusCode, title: &str, content: &Markup) -> Response<Option<String>> {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · " (SERVER_NAME) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body { main { h1 { (title) } (content) } }
        }
    };
    let mut response = Response::new(Some(document.into_string()));
    *response.status_mut() = status;
    let headers = ON_EVERY_PAGE.map(|(name, value)| (name, HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    response
}
