//! Fetches an issuer's keys. Errors are for the operator's log.

use http::{Request, header::ACCEPT};
use serde_json::Value;
use url::{Position, Url};

use super::key_set::KeySet;
use crate::{
    config::{Issuer, is_safe_to_fetch},
    host::Host,
    json,
};

const MAX_DOCUMENT_BYTES: usize = 256 * 1024;

pub async fn keys(issuer: &Issuer, host: &dyn Host) -> Result<KeySet, String> {
    let url = match &issuer.jwks_url {
        Some(url) => url.clone(),
        None => jwks_url(&issuer.url, host).await?,
    };
    let keys = KeySet::read(&document(&url, host).await?);
    keys.ok_or_else(|| format!("{url} has no key for RS256, ES256 or EdDSA"))
}

/// Finds the address of the keys in the issuer's OpenID metadata, or else in that of RFC 8414.
async fn jwks_url(issuer: &str, host: &dyn Host) -> Result<String, String> {
    let url = Url::parse(issuer).map_err(|error| error.to_string())?;
    let (origin, path) = (&url[..Position::BeforePath], url.path().trim_end_matches('/'));
    let metadata =
        match document(&format!("{origin}{path}/.well-known/openid-configuration"), host).await {
            Ok(metadata) => metadata,
            Err(first) => {
                let other = format!("{origin}/.well-known/oauth-authorization-server{path}");
                document(&other, host)
                    .await
                    .map_err(|_| first + "; OAUTH_JWKS_URL can name the keys instead")?
            }
        };
    let field = |name| metadata.get(name).and_then(Value::as_str).unwrap_or_default();
    if field("issuer") != issuer {
        let spelling: String = field("issuer").chars().take(200).collect();
        return Err(format!(
            "the issuer calls itself {spelling:?}, and OAUTH_ISSUER must be spelled exactly so"
        ));
    }
    let keys = field("jwks_uri");
    let is_downgrade = url.scheme() == "https" && !keys.starts_with("https:");
    let is_usable = is_safe_to_fetch(keys) && !is_downgrade;
    is_usable
        .then(|| keys.to_owned())
        .ok_or_else(|| "the issuer's metadata has no https jwks_uri".into())
}

async fn document(url: &str, host: &dyn Host) -> Result<Value, String> {
    let failed = |why: &dyn std::fmt::Display| format!("{url} could not be read: {why}");
    let request = Request::get(url).header(ACCEPT, "application/json").body(Vec::new());
    let request = request.map_err(|error| failed(&error))?;
    let response = host.fetch(request, MAX_DOCUMENT_BYTES).await.map_err(|error| failed(&error))?;
    if !response.status().is_success() {
        return Err(failed(&response.status()));
    }
    json::parse_request(response.body()).map_err(|_| failed(&"it is not JSON of a sensible size"))
}
