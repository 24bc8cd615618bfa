//! Who is calling.

use http::{HeaderMap, header::AUTHORIZATION};
use sha2::{Digest, Sha256};
use subtle::{Choice, ConstantTimeEq};

use super::{Access, tenant_token};
use crate::config::Settings;

/// Why a request is not let in.
pub enum Denial {
    NoValidToken,
    /// The signature is good, and a claim is not.
    UnusableToken(&'static str),
}

pub fn authenticate<'a>(
    headers: &HeaderMap,
    settings: &'a Settings,
    now_ms: u64,
) -> Result<Access<'a>, Denial> {
    let token = bearer_token(headers).ok_or(Denial::NoValidToken)?;
    let access = Access::whole(settings);
    if let Some(scope) = access.scope() {
        let tenant = tenant_token::verify(token, scope, now_ms)?;
        let rate_limit_key = format!("tenant:{}", tenant.id);
        return Ok(Access { rate_limit_key, ..access }.for_tenant(Some(tenant)));
    }
    // Digests are of one length, so the time taken does not depend on the token's either.
    let presented = Sha256::digest(token);
    let matches = settings.token_digests.iter().map(|digest| digest.expose().ct_eq(&presented));
    if !bool::from(matches.fold(Choice::from(0), |any, this| any | this)) {
        return Err(Denial::NoValidToken);
    }
    let rate_limit_key = ["token:", &hex::encode(presented.get(..8).unwrap_or_default())].concat();
    Ok(Access { rate_limit_key, ..access })
}

fn bearer_token(headers: &HeaderMap) -> Option<&[u8]> {
    let (scheme, token) =
        headers.get(AUTHORIZATION)?.as_bytes().trim_ascii().split_at_checked("Bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then(|| token.trim_ascii())
}
