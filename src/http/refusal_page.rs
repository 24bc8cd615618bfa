//! A refusal as a page, for a person who meets it in a browser.

use http::StatusCode;
use maud::{Markup, html};

use super::{
    pages::{self, Page},
    refusal::Refusal,
};
use crate::access::Denial;

/// `message` is what a program would be told. It is shown unless it speaks of headers or tool calls.
pub(super) fn page(refusal: &Refusal, status: StatusCode, message: &str, request_id: &str) -> Page {
    let as_told = || html! { p.lines { (message) } };
    let instead = |text: &str| html! { p { (text) } };
    let (title, explanation): (&str, Markup) = match refusal {
        Refusal::Misconfigured(_) => (
            "This server is not set up correctly",
            instead("Tell its operator. The server's log gives the cause under the id below."),
        ),
        Refusal::Denied(Denial::NoValidToken, _)
        | Refusal::NotFound
        | Refusal::MethodNotAllowed => (
            "This address is for an app",
            html! {
                p {
                    "This is an MCP server, and it has no page here. To use it, add its address, ending in "
                    code { "/mcp" } ", to an app that speaks MCP."
                }
            },
        ),
        Refusal::RateLimited { .. } => {
            ("Too many requests", instead("Wait a minute, then reload this page."))
        }
        Refusal::Link { .. } if status == StatusCode::GONE => (
            "This link has expired",
            instead("To get a new one, ask for the export again in your chat."),
        ),
        Refusal::Link { .. } => ("This link does not work", as_told()),
        Refusal::ExportFailed(_) => ("The file could not be made", as_told()),
        _ => ("This request was refused", as_told()),
    };
    let content = html! { (explanation) p { small { "Request id: " code { (request_id) } } } };
    pages::page(status, title, &content)
}
