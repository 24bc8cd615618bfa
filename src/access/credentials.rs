//! From a request's headers to its caller.

use http::{HeaderMap, header::AUTHORIZATION};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::{Access, Denial, caller::Caller, issuer, sign_in, tenant_token};
use crate::{config::Settings, host::Host};

pub async fn authenticate<'a>(
    headers: &HeaderMap,
    settings: &'a Settings,
    host: &dyn Host,
) -> Result<Access<'a>, Denial> {
    Access::of(identify(headers, settings, host).await?, settings)
}

/// The deployment's own tokens come first, so that they work while an issuer is down.
async fn identify(
    headers: &HeaderMap,
    settings: &Settings,
    host: &dyn Host,
) -> Result<Caller, Denial> {
    let bearer = bearer_token(headers);
    if let Some(token) = bearer {
        let presented = Sha256::digest(token);
        // Digests are of one length, so the time taken does not depend on the token's either.
        if let Some(caller) = holder(settings, |digest| digest.ct_eq(&presented).into()) {
            return Ok(caller);
        }
        if let Some(scope) =
            settings.scope().filter(|scope| !scope.token_secret.expose().is_empty())
        {
            match tenant_token::verify(token, scope, host.now_ms()) {
                Err(Denial::NoValidToken) => {}
                verdict => return verdict.map(Caller::Tenant),
            }
        }
    }
    if let Some(issuer) = &settings.issuer {
        let in_header = |name| headers.get(name).map(|value| without_scheme(value.as_bytes()));
        let token = issuer.token_header.as_ref().map_or(bearer, in_header);
        if let Some(token) = token.filter(|token| token.split(|&byte| byte == b'.').count() == 3) {
            return issuer::verify(token, issuer, host).await.map(Caller::Person);
        }
    }
    match bearer.filter(|_| settings.sign_in.is_some()) {
        Some(token) => sign_in::verify(token, settings, host).await,
        None => Err(Denial::NoValidToken),
    }
}

/// Whoever has the token whose digest passes `is_it`. Every one is tried, whichever does.
pub(super) fn holder(settings: &Settings, is_it: impl Fn(&[u8]) -> bool) -> Option<Caller> {
    let operator = settings.token_digests.iter().filter(|digest| is_it(digest.expose()));
    let operator = operator.map(|digest| Caller::Operator { token_id: token_id(digest.expose()) });
    let named = settings.named_tokens.iter().filter(|token| is_it(token.digest.expose()));
    operator.chain(named.map(|token| Caller::Token { name: token.name.clone() })).last()
}

pub(super) fn token_id(digest: &[u8]) -> String {
    hex::encode(digest.get(..8).unwrap_or_default())
}

fn bearer_token(headers: &HeaderMap) -> Option<&[u8]> {
    after_bearer(headers.get(AUTHORIZATION)?.as_bytes())
}

fn without_scheme(value: &[u8]) -> &[u8] {
    after_bearer(value).unwrap_or(value.trim_ascii())
}

fn after_bearer(value: &[u8]) -> Option<&[u8]> {
    let (scheme, token) = value.trim_ascii().split_at_checked("Bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then(|| token.trim_ascii())
}
