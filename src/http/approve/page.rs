//! The forms of a request for approval, and the pages that take their place.

use http::StatusCode;
use maud::{Markup, html};

use crate::{
    http::pages::{self, Mistake, Page, token_field},
    output::markdown::visible,
    toolbox::{
        Details,
        link::{LIFETIME_MINUTES, Standing},
    },
};

pub struct Form<'a> {
    pub action: &'a str,
    pub ticket: &'a str,
    pub mistake: Option<Mistake>,
}

impl Form<'_> {
    pub fn asking_for_token(&self, has_approvers: bool) -> Page {
        let label =
            if has_approvers { "An approver's token" } else { "Your token for this server" };
        let content = html! {
            p { "Nothing is written until someone approves it. Give a token to see what it would do." }
            (self.around(html! { (token_field(label, self.mistake)) button { "Show the write" } }))
        };
        pages::page(self.status(), "A write is waiting for approval", &content)
    }

    /// The buttons come after the SQL, so that nobody reaches them without passing all of it.
    pub fn deciding(&self, details: &Details, approver: &str) -> Page {
        let content = html! {
            @if let Some(mistake) = self.mistake { (mistake.alert()) }
            dl {
                dt { "Asked by" } dd { bdi { (visible(&details.caller)) } }
                dt { "Database" } dd { bdi { (visible(&details.database)) } ", as " bdi { (visible(&details.login)) } }
                dt { "Tool" } dd { (visible(&details.tool)) }
                @if !details.effect.is_empty() {
                    dt { "Expected effect" }
                    dd { ul { @for line in &details.effect { li { (visible(line)) } } } }
                }
                @if !details.values.is_empty() {
                    dt { "Arguments" }
                    dd { ul { @for (name, value) in &details.values { li { (visible(name)) " = " code { (visible(value)) } } } } }
                }
                @if let Some((heading, sql)) = details.shown_sql() {
                    dt { (heading) } dd { pre { (sql) } }
                }
            }
            p { "You answer as " (approver) "." }
            (self.around(html! {
                button name="decision" value="approve" { "Approve" }
                button name="decision" value="decline" { "Decline" }
            }))
        };
        pages::page(self.status(), "Approve this write?", &content)
    }

    fn around(&self, fields: Markup) -> Markup {
        html! { form method="post" action=(self.action) { input type="hidden" name="handle" value=(self.ticket); (fields) } }
    }

    fn status(&self) -> StatusCode {
        self.mistake.map_or(StatusCode::OK, Mistake::status)
    }
}

pub fn ended(standing: &Standing) -> Page {
    match standing {
        Standing::Approved { by, has_run: false } => plain(
            StatusCode::OK,
            "This write is approved",
            &format!(
                "It was approved by {by}. It runs, once, when the same call is made again: tell the assistant to go on."
            ),
        ),
        Standing::Approved { by, has_run: true } => plain(
            StatusCode::OK,
            "This write was approved",
            &format!(
                "It was approved by {by}, and its call has since been let through. The assistant has the result."
            ),
        ),
        Standing::Declined => plain(
            StatusCode::OK,
            "This write was declined",
            "It will not run. You can close this page.",
        ),
        Standing::Waiting(_) | Standing::Over => plain(
            StatusCode::GONE,
            "This request is no longer open",
            &format!(
                "A request lasts {LIFETIME_MINUTES} minutes, and only while its caller may write. Have the call made again for a new link."
            ),
        ),
    }
}

pub fn bad_link() -> Page {
    plain(
        StatusCode::NOT_FOUND,
        "This link is not valid",
        "It may have been cut short. Copy all of it, or have the call made again.",
    )
}

pub fn bad_request() -> Page {
    plain(
        StatusCode::BAD_REQUEST,
        "This answer was not taken",
        "It did not come from this page's own form. Open the link again.",
    )
}

pub fn unavailable(request_id: &str) -> Page {
    let advice = format!(
        "Reload this page shortly to see how the request stands. The server's log gives the cause under {request_id}."
    );
    plain(StatusCode::SERVICE_UNAVAILABLE, "The request cannot be read now", &advice)
}

fn plain(status: StatusCode, title: &str, text: &str) -> Page {
    pages::page(status, title, &html! { p { (text) } })
}
