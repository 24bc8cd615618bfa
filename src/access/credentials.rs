//! From a request's headers to its caller.

use http::{HeaderMap, header::AUTHORIZATION};

use super::{
    caller::Caller, denial::Denial, issuer, own_tokens, rights::Access, sign_in, tenant_token,
};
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
        if let Some(caller) = own_tokens::holder_of(token, settings) {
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
