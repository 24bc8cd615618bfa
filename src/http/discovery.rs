//! Tells an OAuth client where to sign in (RFC 9728).

use http::{HeaderValue, header::HOST, request::Parts};
use serde_json::{Value, json};

use crate::{config::Settings, identity::SERVER_NAME};

const METADATA: &str = "/.well-known/oauth-protected-resource";
const USUAL_PATH: &str = "/mcp";

/// Gives `None` for another path, or where there is nowhere to sign in.
pub(super) fn metadata(path: &str, request: &Parts, settings: &Settings) -> Option<Value> {
    let rest = path.strip_prefix(METADATA).filter(|_| has_oauth(settings))?;
    // A client refuses a document that names another address than the one it was given, and the
    // server answers at `/` too. But some clients of `/mcp` read the document without a suffix, and an
    // operator's issuer may know us by the usual name alone. So there, `/` has a document of its own.
    let resource_path = match rest {
        "" if settings.issuer.is_none() || request.uri.path().ends_with('/') => "",
        "" | USUAL_PATH => USUAL_PATH,
        _ => return None,
    };
    let origin = origin(request)?;
    let issuer = settings.issuer.as_ref().map(|issuer| &issuer.url);
    let servers: Vec<&String> =
        issuer.into_iter().chain(settings.sign_in.as_ref().map(|_| &origin)).collect();
    Some(json!({
        "resource": format!("{origin}{resource_path}"),
        "resource_name": SERVER_NAME,
        "authorization_servers": servers,
        "scopes_supported": settings.oauth_scope.split_whitespace().collect::<Vec<_>>(),
        "bearer_methods_supported": ["header"],
    }))
}

/// Gives the `WWW-Authenticate` of a 401 at `path`.
pub(super) fn challenge(path: &str, request: &Parts, settings: &Settings) -> HeaderValue {
    let suffix = if path.is_empty() { "/" } else { USUAL_PATH };
    let challenge = origin(request).filter(|_| has_oauth(settings)).and_then(|origin| {
        let scope = &settings.oauth_scope;
        format!(r#"Bearer resource_metadata="{origin}{METADATA}{suffix}", scope="{scope}""#)
            .try_into()
            .ok()
    });
    challenge.unwrap_or(HeaderValue::from_static("Bearer"))
}

fn has_oauth(settings: &Settings) -> bool {
    settings.issuer.is_some() || settings.sign_in.is_some()
}

/// Gives our origin as the client wrote it.
pub(super) fn origin(request: &Parts) -> Option<String> {
    let in_header = || request.headers.get(HOST)?.to_str().ok();
    let host = request.uri.authority().map(|authority| authority.as_str()).or_else(in_header)?;
    let is_plain = host.chars().all(|c| c.is_ascii_alphanumeric() || "-._:[]".contains(c));
    is_plain.then(|| format!("{}://{host}", request.uri.scheme_str().unwrap_or("https")))
}
