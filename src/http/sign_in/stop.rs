//! The pages that end a visit to the consent page without a form.
//!
//! None says that no access was given, since the request may have been allowed earlier.

use std::io;

use http::{StatusCode, header};
use maud::html;

use super::Visit;
use crate::http::pages::{self, GUESS_MINUTES as MINUTES, Page, Step, shown};

const MOST_QUOTED_CHARS: usize = 300;

pub enum Stop {
    BadRequest(String),
    ForbiddenRedirect(String),
    UnreadableForm,
    TooManyGuesses,
    TooManySignIns {
        seconds_left: u64,
    },
    /// The cause goes to the log alone.
    Unavailable(String),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}

impl Stop {
    pub fn too_many_sign_ins(visit: &Visit) -> Self {
        Self::TooManySignIns { seconds_left: Step::seconds_left(&visit.visitor()) }
    }

    pub fn status(&self) -> StatusCode {
        match self {
            Self::BadRequest(_) | Self::ForbiddenRedirect(_) | Self::UnreadableForm => {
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
            Self::UnreadableForm => "the form has no ticket of this server's",
            Self::TooManyGuesses => "too many wrong tokens",
            Self::TooManySignIns { .. } => "too many unfinished sign-ins today",
        }
    }

    pub fn page(&self, request_id: &str) -> Page {
        let (title, explanation) = match self {
            Self::BadRequest(reason) => (
                "This sign-in request is not valid",
                html! {
                    (shown(reason.trim_end_matches('.'), MOST_QUOTED_CHARS))
                    ". Remove this server from the app, and add it again."
                },
            ),
            Self::ForbiddenRedirect(redirect) => (
                "This app is not allowed",
                html! {
                    "It wants access sent to " bdi { (shown(redirect, MOST_QUOTED_CHARS)) }
                    ". If you trust it, ask the server's operator to add that address to OAUTH_REDIRECTS."
                },
            ),
            Self::UnreadableForm => (
                "This form could not be read",
                html! { "Go back, reload the page and answer again." },
            ),
            Self::TooManyGuesses => (
                "Too many wrong tokens",
                html! { "Wait " (MINUTES) " minutes, then reload this page." },
            ),
            Self::TooManySignIns { .. } => (
                "Too many unfinished sign-ins",
                html! { "They came from your network today. Use another network, or wait until midnight UTC." },
            ),
            Self::Unavailable(_) => (
                "Signing in is not possible now",
                html! {
                    "Reload this page shortly. The server's log gives the cause under "
                    code { (request_id) } "."
                },
            ),
        };
        let mut page = pages::page(self.status(), title, &html! { p { (explanation) } });
        let wait = match self {
            Self::TooManyGuesses => Some(MINUTES * 60),
            Self::TooManySignIns { seconds_left } => Some(*seconds_left),
            _ => None,
        };
        page.headers_mut().extend(wait.map(|seconds| (header::RETRY_AFTER, seconds.into())));
        page
    }
}
