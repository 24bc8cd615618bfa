//! The field in which a person types their token, and why an answer may not be taken.

use http::StatusCode;
use maud::{Markup, html};

use super::FORM_MINUTES;

/// This parameter carries a mistake from a `POST` to the `GET` that shows it.
pub const MISTAKE: &str = "mistake";

/// Why an answer was not taken. The person can answer again.
#[derive(Clone, Copy, PartialEq)]
pub enum Mistake {
    WrongToken,
    NoRights,
    NotAnApprover,
    OwnCall,
    Expired,
    NoCookie,
    TooManyGuesses,
}

pub fn token_field(label: &str, mistake: Option<Mistake>) -> Markup {
    let is_token_wrong = mistake.is_some_and(|mistake| mistake.status() == StatusCode::FORBIDDEN);
    html! {
        label for="token" { (label) }
        @if let Some(mistake) = mistake { (mistake.alert()) }
        input #token type="password" name="token" required autofocus
            autocomplete="current-password"
            aria-invalid=[is_token_wrong.then_some("true")]
            aria-describedby=[mistake.map(|_| "mistake")];
    }
}

impl Mistake {
    const ALL: [Self; 7] = [
        Self::WrongToken,
        Self::NoRights,
        Self::NotAnApprover,
        Self::OwnCall,
        Self::Expired,
        Self::NoCookie,
        Self::TooManyGuesses,
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|mistake| mistake.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::WrongToken => "wrong_token",
            Self::NoRights => "no_rights",
            Self::NotAnApprover => "not_an_approver",
            Self::OwnCall => "own_call",
            Self::Expired => "expired",
            Self::NoCookie => "no_cookie",
            Self::TooManyGuesses => "too_many_guesses",
        }
    }

    pub fn status(self) -> StatusCode {
        match self {
            Self::WrongToken | Self::NoRights | Self::NotAnApprover | Self::OwnCall => {
                StatusCode::FORBIDDEN
            }
            Self::Expired | Self::NoCookie => StatusCode::BAD_REQUEST,
            Self::TooManyGuesses => StatusCode::TOO_MANY_REQUESTS,
        }
    }

    pub fn cause(self) -> &'static str {
        match self {
            Self::WrongToken => "the token is wrong",
            Self::NoRights => "no rule names the caller",
            Self::NotAnApprover => "the token may not approve this call",
            Self::OwnCall => "an approver may not approve their own call",
            Self::Expired => "the form has expired",
            Self::NoCookie => "the form came without its browser's cookie",
            Self::TooManyGuesses => "too many wrong tokens",
        }
    }

    pub fn alert(self) -> Markup {
        html! { p #mistake role="alert" { (self.advice()) } }
    }

    fn advice(self) -> Markup {
        html! {
            @match self {
                Self::WrongToken => "That token is wrong. Check it and try again.",
                Self::NoRights => "That token is valid, but no rule gives it access. Ask the server's operator.",
                Self::NotAnApprover => "That token is valid, but may not approve this write.",
                Self::OwnCall => "That token made this call, so another approver must answer.",
                Self::Expired => {
                    "The form had expired after " (FORM_MINUTES) " minutes, so your answer was not taken. Answer again."
                },
                Self::NoCookie => "Your answer was not taken, since this page's cookie was missing. Allow cookies for this site, and answer again.",
                Self::TooManyGuesses => { "There were too many wrong tokens. Wait " (super::limits::MINUTES) " minutes, and try again." },
            }
        }
    }
}
