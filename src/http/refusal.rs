//! The ways in which a request is turned away before MCP sees it.

use http::{HeaderValue, Response, StatusCode, header, request::Parts};
use serde_json::{Value, json};

use super::{export::NoFile, pages, refusal_page, sign_in};
use crate::{access::Denial, config::BadSetting, host::Host};

pub(super) enum Refusal {
    Misconfigured(BadSetting),
    /// This holds the start of the header, for the log.
    ForbiddenOrigin(String),
    /// A client wants to register, and none of its redirects is allowed.
    ForbiddenRedirect,
    /// The header is the challenge that a 401 carries.
    Denied(Denial, HeaderValue),
    NotFound,
    MethodNotAllowed,
    NotAcceptable,
    UnsupportedMediaType,
    BadRequest(String),
    TooLarge {
        limit: usize,
    },
    RateLimited {
        caller: String,
    },
    /// The body is large, and other requests hold too much of the isolate's memory.
    NoRoom,
    /// A network has begun more sign-ins today than it has finished, by far.
    TooManySignIns {
        caller: String,
        seconds_left: u64,
    },
    /// A link to an export is turned away.
    Link {
        why: NoFile,
        caller: Option<String>,
    },
    /// A download failed before its file began, and has written a log line of its own.
    ExportFailed(NoFile),
}

impl From<BadSetting> for Refusal {
    fn from(setting: BadSetting) -> Self {
        Self::Misconfigured(setting)
    }
}

impl Refusal {
    pub fn sign_in_failed(error: std::io::Error) -> Self {
        Self::Denied(Denial::Unavailable(error.to_string()), HeaderValue::from_static("Bearer"))
    }

    /// A person in a browser gets a page, and a program gets JSON.
    pub fn into_response(
        self,
        host: &dyn Host,
        request: &Parts,
        request_id: &str,
    ) -> Response<Option<String>> {
        let (status, error, message) = self.describe();
        if let Some(line) = self.log_line(request_id, status, error) {
            host.log(Box::new(|| line));
        }
        let mut response = if pages::is_wanted(request) && !sign_in::is_from_client(request) {
            refusal_page::page(&self, status, &message, request_id)
        } else {
            let mut body = json!({ "error": error, "message": message, "requestId": request_id });
            if let (Self::ForbiddenRedirect, Some(fields)) = (&self, body.as_object_mut()) {
                // This is the field that an OAuth client shows.
                fields.insert("error_description".into(), message.into());
            }
            super::response(status, Some(body.to_string()))
        };
        let fixed = |name, value| Some((name, HeaderValue::from_static(value)));
        response.headers_mut().extend(match self {
            Self::Denied(Denial::NoValidToken | Denial::UnusableToken(_), challenge) => {
                Some((header::WWW_AUTHENTICATE, challenge))
            }
            Self::Denied(Denial::Unavailable(_), _) => fixed(header::RETRY_AFTER, "10"),
            Self::MethodNotAllowed => fixed(header::ALLOW, "POST, OPTIONS"),
            Self::Link { .. } if status == StatusCode::METHOD_NOT_ALLOWED => {
                fixed(header::ALLOW, "GET, HEAD, OPTIONS")
            }
            Self::NoRoom => fixed(header::RETRY_AFTER, "5"),
            Self::TooManySignIns { seconds_left, .. } => {
                Some((header::RETRY_AFTER, seconds_left.into()))
            }
            // This is the longest period that a rate-limit binding can have.
            Self::RateLimited { .. } => fixed(header::RETRY_AFTER, "60"),
            _ => None,
        });
        response
    }

    /// The caller may be anyone, so a cause goes to the log alone. A malformed request is not logged.
    fn log_line(&self, id: &str, status: StatusCode, error: &str) -> Option<Value> {
        let (caller, cause) = match self {
            Self::Misconfigured(setting) => {
                return Some(
                    json!({ "event": "misconfigured", "id": id, "setting": setting.name, "message": setting.to_string() }),
                );
            }
            Self::Denied(Denial::NotAllowed { caller, reason }, _) => {
                (Some(caller), Some(reason.clone()))
            }
            Self::RateLimited { caller } | Self::TooManySignIns { caller, .. } => {
                (Some(caller), None)
            }
            Self::ForbiddenOrigin(origin) => {
                (None, Some(format!("the Origin {origin} is not in ALLOWED_ORIGINS")))
            }
            Self::Link { caller, .. } => (caller.as_ref(), None),
            Self::Denied(Denial::UnusableToken(problem), _) => {
                (None, Some(format!("the token {problem}")))
            }
            Self::Denied(Denial::Unavailable(cause), _) => (None, Some(cause.clone())),
            Self::Denied(Denial::NoValidToken, _) | Self::NoRoom | Self::ForbiddenRedirect => {
                (None, None)
            }
            _ => return None,
        };
        Some(
            json!({ "event": "refused", "id": id, "status": status.as_u16(), "error": error, "caller": caller, "cause": cause }),
        )
    }

    fn describe(&self) -> (StatusCode, &'static str, String) {
        let (status, error, message) = match self {
            Self::Misconfigured(_) => (
                StatusCode::INTERNAL_SERVER_ERROR,
                "server_misconfigured",
                "The server is not configured correctly. Its log gives the cause under this request id.",
            ),
            Self::ForbiddenOrigin(_) => (
                StatusCode::FORBIDDEN,
                "forbidden_origin",
                "This Origin is not in the server's ALLOWED_ORIGINS.",
            ),
            Self::ForbiddenRedirect => (
                StatusCode::BAD_REQUEST,
                "invalid_redirect_uri",
                "None of the redirect_uris is in the server's OAUTH_REDIRECTS. Ask its operator.",
            ),
            Self::Denied(Denial::NoValidToken, _) => (
                StatusCode::UNAUTHORIZED,
                "unauthorized",
                "Send a valid token in the header `Authorization: Bearer <token>`.",
            ),
            Self::Denied(Denial::NotAllowed { reason, .. }, _) => {
                let message =
                    format!("The token is valid, but {reason}. Ask the server's operator.");
                return (StatusCode::FORBIDDEN, "forbidden", message);
            }
            Self::Denied(Denial::Unavailable(_), _) => (
                StatusCode::SERVICE_UNAVAILABLE,
                "sign_in_unavailable",
                "The token cannot be checked now. Try again shortly; the server's log gives the cause.",
            ),
            Self::Denied(Denial::UnusableToken(problem), _) => {
                return (StatusCode::UNAUTHORIZED, "unauthorized", format!("The token {problem}."));
            }
            Self::NotFound => (StatusCode::NOT_FOUND, "not_found", "The MCP endpoint is /mcp."),
            Self::MethodNotAllowed => (
                StatusCode::METHOD_NOT_ALLOWED,
                "method_not_allowed",
                "Use POST. This server has no sessions and no event stream.",
            ),
            Self::NotAcceptable => (
                StatusCode::NOT_ACCEPTABLE,
                "not_acceptable",
                "The Accept header must allow application/json.",
            ),
            Self::UnsupportedMediaType => (
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "unsupported_media_type",
                "Send `Content-Type: application/json`.",
            ),
            Self::BadRequest(message) => (StatusCode::BAD_REQUEST, "bad_request", message.as_str()),
            Self::Link { why, .. } | Self::ExportFailed(why) => {
                (why.status, why.error, why.message.as_str())
            }
            Self::TooLarge { limit } => {
                return (
                    StatusCode::PAYLOAD_TOO_LARGE,
                    "payload_too_large",
                    format!("The body is over the limit of {limit} bytes. Nothing was run."),
                );
            }
            Self::NoRoom => (
                StatusCode::SERVICE_UNAVAILABLE,
                "busy",
                "The server is busy with other large requests. Nothing was run; try again shortly.",
            ),
            Self::TooManySignIns { .. } => (
                StatusCode::TOO_MANY_REQUESTS,
                "rate_limited",
                "Too many unfinished sign-ins came from this network today. Use another, or wait as Retry-After says.",
            ),
            Self::RateLimited { .. } => (
                StatusCode::TOO_MANY_REQUESTS,
                "rate_limited",
                "Too many tool calls. Nothing was run; wait as Retry-After says.",
            ),
        };
        (status, error, message.to_owned())
    }
}
