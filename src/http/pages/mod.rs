//! What every page for a person has in common: its look, its headers and the safety of its forms.
//!
//! Pages run no script, and `maud` escapes every value. `browser` ties a form to the browser that
//! was shown it, and `repeats` helps to take an answer only once, however often it is sent.

mod browser;
mod fields;
mod limits;
mod repeats;
mod token;

use http::{HeaderName, HeaderValue, Response, StatusCode, header, request::Parts};
use maud::{DOCTYPE, Markup, PreEscaped, html};

pub use self::{
    browser::{Browser, FORM_MINUTES, Ticket, Validity},
    fields::Fields,
    limits::{Guess, MINUTES as GUESS_MINUTES, Step, Visitor},
    repeats::{Answer, Decision, Lock},
    token::{MISTAKE, Mistake, token_field},
};
use super::{checks::names_media_type, discovery};
use crate::identity::SERVER_NAME;

pub type Page = Response<Option<String>>;

const ON_EVERY_PAGE: [(HeaderName, &str); 5] = [
    (header::CONTENT_TYPE, "text/html; charset=utf-8"),
    // There is no `form-action`, since Chrome would apply it to the redirect to the client too.
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // Under `no-referrer`, the form's own Origin would be null.
    (header::REFERRER_POLICY, "same-origin"),
];

pub fn page(status: StatusCode, title: &str, content: &Markup) -> Page {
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

/// A browser's form should always get this, since a browser cannot reload or go back to the
/// reply to a POST without sending it again.
pub fn redirect(location: &str) -> Page {
    let mut response = Response::new(None);
    *response.status_mut() = StatusCode::SEE_OTHER;
    response.headers_mut().extend(location.try_into().map(|value| (header::LOCATION, value)));
    response
}

/// Says whether the request asks for HTML as a browser does. Whoever names JSON is a program.
pub fn is_wanted(request: &Parts) -> bool {
    let names = |name, media_type| names_media_type(&request.headers, name, &[media_type]);
    names(header::ACCEPT, "text/html")
        && !names(header::ACCEPT, "application/json")
        && !names(header::CONTENT_TYPE, "application/json")
}

pub fn is_from_another_site(request: &Parts) -> bool {
    let own = discovery::origin(request).unwrap_or_default();
    request.headers.get(header::ORIGIN).is_some_and(|origin| *origin != *own)
}

/// Trims a stranger's text, so that it can neither push the rest off the screen nor turn it round.
pub fn shown(text: &str, most_chars: usize) -> String {
    let turns_text = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut chars = text.chars().filter(|&c| !c.is_control() && !turns_text(c));
    let start: String = chars.by_ref().take(most_chars).collect();
    if chars.next().is_some() { start + "…" } else { start }
}
