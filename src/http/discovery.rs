//! Tells an OAuth client where to sign in (RFC 9728).

use http::{HeaderValue, header::HOST, request::Parts};
use serde_json::{Value, json};

use crate::{config::Settings, identity::SERVER_NAME};

const METADATA: &str = "/.well-known/oauth-protected-resource";
/// `/` answers too, but a resource has one name.
const RESOURCE: &str = "/mcp";

/// `None` for another path, or where there is nowhere to sign in.
pub(super) fn metadata(path: &str, request: &Parts, settings: &Settings) -> Option<Value> {
    path.strip_prefix(METADATA)
        .filter(|rest| matches!(*rest, "" | RESOURCE) && has_oauth(settings))?;
    let origin = origin(request)?;
    let issuer = settings.issuer.as_ref().map(|issuer| &issuer.url);
    let servers: Vec<&String> =
        issuer.into_iter().chain(settings.sign_in.as_ref().map(|_| &origin)).collect();
    Some(json!({
        "resource": format!("{origin}{RESOURCE}"),
        "resource_name": SERVER_NAME,
        "authorization_servers": servers,
        "scopes_supported": settings.oauth_scope.split_whitespace().collect::<Vec<_>>(),
        "bearer_methods_supported": ["header"],
    }))
}

/// The `WWW-Authenticate` of a 401.
pub(super) fn challenge(request: &Parts, settings: &Settings) -> HeaderValue {
    let challenge = origin(request).filter(|_| has_oauth(settings)).and_then(|origin| {
        let scope = &settings.oauth_scope;
        format!(r#"Bearer resource_metadata="{origin}{METADATA}{RESOURCE}", scope="{scope}""#)
            .try_into()
            .ok()
    });
    challenge.unwrap_or(HeaderValue::from_static("Bearer"))
}

fn has_oauth(settings: &Settings) -> bool {
    settings.issuer.is_some() || settings.sign_in.is_some()
}

/// As the client addressed us.
pub(super) fn origin(request: &Parts) -> Option<String> {
    let in_header = || request.headers.get(HOST)?.to_str().ok();
    let host = request.uri.authority().map(|authority| authority.as_str()).or_else(in_header)?;
    let is_plain = host.chars().all(|c| c.is_ascii_alphanumeric() || "-._:[]".contains(c));
    is_plain.then(|| format!("{}://{host}", request.uri.scheme_str().unwrap_or("https")))
}
