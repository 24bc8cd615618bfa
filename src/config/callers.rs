//! Reads the settings that let callers in: the operator's tokens, named tokens, and an OAuth
//! issuer.

use std::collections::BTreeSet;

use http::HeaderName;
use sha2::{Digest, Sha256};
use url::Url;

use super::{BadSetting, Secret, Source, is_loopback};

const NAMED_TOKEN_PREFIX: &str = "MCP_TOKEN_";
const LEAST_NAMED_TOKEN_CHARS: usize = 32;
const ISSUER_DETAILS: [&str; 7] = [
    "OAUTH_EMAIL_CLAIM",
    "OAUTH_SUBJECT_CLAIM",
    "OAUTH_AUDIENCE",
    "OAUTH_JWKS_URL",
    "OAUTH_GROUPS_CLAIM",
    "OAUTH_TOKEN_HEADER",
    "OAUTH_TENANT_CLAIM",
];

#[derive(Debug)]
pub struct NamedToken {
    /// The name is kept in lower case.
    pub name: String,
    /// The SHA-256 of the token.
    pub digest: Secret<Vec<u8>>,
}

#[derive(Debug)]
pub struct Issuer {
    /// The issuer's URL, exactly as the `iss` of its tokens spells it.
    pub url: String,
    pub audience: String,
    pub jwks_url: Option<String>,
    /// From this list and the next, the first claim that a token has is used.
    pub address_claims: Vec<String>,
    pub subject_claims: Vec<String>,
    pub groups_claim: String,
    /// The header that carries the token, if it is not `Authorization`.
    pub token_header: Option<HeaderName>,
    pub tenant_claim: Option<String>,
}

impl Source<'_> {
    pub(super) fn operator_tokens(&self) -> Vec<String> {
        let whole = self.text("MCP_AUTH_TOKEN").unwrap_or_default();
        let parts = whole.split(',').map(str::trim).filter(|token| !token.is_empty());
        let mut tokens: Vec<String> = parts.map(String::from).collect();
        // A client may hold one token that happens to contain a comma.
        if whole.contains(',') && !tokens.is_empty() {
            tokens.push(whole);
        }
        tokens
    }

    pub(super) fn named_tokens(&self, operator: &[String]) -> Result<Vec<NamedToken>, BadSetting> {
        let mut named: Vec<NamedToken> = Vec::new();
        let mut taken: BTreeSet<String> = operator.iter().cloned().collect();
        for setting in self.0.names() {
            // Other variables stay unread, which is how a deploy tells that one is misspelt.
            let Some(name) = setting.strip_prefix(NAMED_TOKEN_PREFIX) else { continue };
            let Some(token) = self.text(&setting) else { continue };
            let name = name.to_ascii_lowercase();
            let problem = if name.is_empty()
                || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            {
                "must end in a name of letters, digits and _".into()
            } else if token.chars().count() < LEAST_NAMED_TOKEN_CHARS {
                format!(
                    "must be at least {LEAST_NAMED_TOKEN_CHARS} characters; `openssl rand -hex 32` makes one"
                )
            } else if named.iter().any(|other| other.name == name) {
                "differs from another only in letter case".into()
            } else if taken.contains(&token) {
                "holds the same token as another setting, so its caller could not be told apart"
                    .into()
            } else {
                named.push(NamedToken { name, digest: digest(&token) });
                taken.insert(token);
                continue;
            };
            return Err(BadSetting::new("MCP_TOKEN_*", format!("has {setting}, which {problem}")));
        }
        Ok(named)
    }

    pub(super) fn issuer(&self) -> Result<Option<Issuer>, BadSetting> {
        let Some(url) = self.url("OAUTH_ISSUER")? else {
            return match ISSUER_DETAILS.into_iter().find(|name| self.text(name).is_some()) {
                Some(name) => Err(BadSetting::new(name, "needs OAUTH_ISSUER")),
                None => Ok(None),
            };
        };
        let header = self.text("OAUTH_TOKEN_HEADER").map(HeaderName::try_from).transpose();
        let header = header
            .map_err(|_| BadSetting::new("OAUTH_TOKEN_HEADER", "must be the name of a header"))?;
        Ok(Some(Issuer {
            url,
            audience: self
                .text("OAUTH_AUDIENCE")
                .ok_or_else(|| BadSetting::new("OAUTH_AUDIENCE", "is not set"))?,
            jwks_url: self.url("OAUTH_JWKS_URL")?,
            address_claims: self.claim_names("OAUTH_EMAIL_CLAIM", "email"),
            subject_claims: self.claim_names("OAUTH_SUBJECT_CLAIM", "sub"),
            groups_claim: self.text("OAUTH_GROUPS_CLAIM").unwrap_or_else(|| "groups".into()),
            token_header: header.filter(|name| name != http::header::AUTHORIZATION),
            tenant_claim: self.text("OAUTH_TENANT_CLAIM"),
        }))
    }

    fn claim_names(&self, setting: &str, usual: &str) -> Vec<String> {
        let text = self.text(setting).unwrap_or_else(|| usual.into());
        text.split(',').map(|name| name.trim().trim_matches(['"', '\'']).to_owned()).collect()
    }

    /// Gives the scope that clients are told to ask for.
    pub(super) fn oauth_scope(&self) -> Result<String, BadSetting> {
        let scope = self.text("OAUTH_SCOPE").unwrap_or_else(|| "mcp".into());
        // The scope goes between quotes in an HTTP header.
        let is_plain =
            scope.bytes().all(|byte| matches!(byte, b' '..=b'~') && !b"\"\\".contains(&byte));
        let problem = "must be ASCII, without quotes or backslashes";
        is_plain.then_some(scope).ok_or_else(|| BadSetting::new("OAUTH_SCOPE", problem))
    }

    fn url(&self, name: &'static str) -> Result<Option<String>, BadSetting> {
        match self.text(name) {
            Some(url) if !is_safe_to_fetch(&url) => {
                Err(BadSetting::new(name, "must be an https URL"))
            }
            url => Ok(url),
        }
    }
}

pub(super) fn digest(token: &str) -> Secret<Vec<u8>> {
    Sha256::digest(token).to_vec().into()
}

/// `scripts/check/` judges a token by the same rule.
pub(super) fn is_weak(token: &str) -> bool {
    token.chars().count() < 16 || token.chars().collect::<BTreeSet<_>>().len() < 5
}

/// Whether the URL uses https or is on loopback, and holds no credentials.
pub fn is_safe_to_fetch(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| {
        let is_local = url.scheme() == "http" && url.host_str().is_some_and(is_loopback);
        (url.scheme() == "https" || is_local)
            && url.username().is_empty()
            && url.password().is_none()
    })
}
