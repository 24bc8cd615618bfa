//! The ways in which a request is turned away before MCP sees it.

use http::{HeaderValue, Response, StatusCode, header};
use serde_json::json;

use crate::{access::Denial, config::BadSetting, host::Host};

pub(super) enum Refusal {
    Misconfigured(BadSetting),
    ForbiddenOrigin,
    Unauthorized,
    /// The signature is good, and a claim is not.
    UnusableToken(&'static str),
    NotFound,
    MethodNotAllowed,
    NotAcceptable,
    UnsupportedMediaType,
    BadRequest(String),
    TooLarge {
        limit: usize,
    },
    RateLimited,
}

impl From<BadSetting> for Refusal {
    fn from(setting: BadSetting) -> Self {
        Self::Misconfigured(setting)
    }
}

impl From<Denial> for Refusal {
    fn from(denial: Denial) -> Self {
        match denial {
            Denial::NoValidToken => Self::Unauthorized,
            Denial::UnusableToken(problem) => Self::UnusableToken(problem),
        }
    }
}

impl Refusal {
    pub fn into_response(self, host: &dyn Host, request_id: &str) -> Response<Option<String>> {
        // The caller may be anyone, so the cause goes to the log alone.
        if let Self::Misconfigured(setting) = &self {
            let line = json!({ "event": "misconfigured", "id": request_id, "setting": setting.name, "message": setting.to_string() });
            host.log(Box::new(|| line));
        }
        let (status, error, message) = self.describe();
        let body = json!({ "error": error, "message": message, "requestId": request_id });
        let mut response = super::response(status, Some(body.to_string()));
        let extra = match self {
            Self::Unauthorized | Self::UnusableToken(_) => {
                Some((header::WWW_AUTHENTICATE, "Bearer"))
            }
            Self::MethodNotAllowed => Some((header::ALLOW, "POST, OPTIONS")),
            // The longest period that a rate-limit binding can have.
            Self::RateLimited => Some((header::RETRY_AFTER, "60")),
            _ => None,
        };
        response
            .headers_mut()
            .extend(extra.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }

    fn describe(&self) -> (StatusCode, &'static str, String) {
        let (status, error, message) = match self {
            Self::Misconfigured(_) => (
                StatusCode::INTERNAL_SERVER_ERROR,
                "server_misconfigured",
                "The server is not configured correctly. Its log gives the cause under this request id.",
            ),
            Self::ForbiddenOrigin => (
                StatusCode::FORBIDDEN,
                "forbidden_origin",
                "This Origin is not in the server's ALLOWED_ORIGINS.",
            ),
            Self::Unauthorized => (
                StatusCode::UNAUTHORIZED,
                "unauthorized",
                "Send a valid token in the header `Authorization: Bearer <token>`.",
            ),
            Self::UnusableToken(problem) => {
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
            Self::TooLarge { limit } => {
                return (
                    StatusCode::PAYLOAD_TOO_LARGE,
                    "payload_too_large",
                    format!("The body is over the limit of {limit} bytes. Nothing was run."),
                );
            }
            Self::RateLimited => (
                StatusCode::TOO_MANY_REQUESTS,
                "rate_limited",
                "Too many tool calls. Nothing was run; wait as Retry-After says.",
            ),
        };
        (status, error, message.to_owned())
    }
}
