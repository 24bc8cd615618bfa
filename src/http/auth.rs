//! Who is calling.

use http::{HeaderMap, header::AUTHORIZATION};
use sha2::{Digest, Sha256};
use subtle::{Choice, ConstantTimeEq};

use super::{Refusal, tenant_token};
use crate::{config::Settings, db::Tenant};

pub(super) struct Caller {
    /// Tells callers apart, and gives away nothing of the token.
    pub rate_limit_key: String,
    pub tenant: Option<Tenant>,
}

pub(super) fn authenticate(
    headers: &HeaderMap,
    settings: &Settings,
    now_ms: u64,
) -> Result<Caller, Refusal> {
    let token = bearer_token(headers).ok_or(Refusal::Unauthorized)?;
    if let Some(scope) = settings.scope() {
        let tenant = tenant_token::verify(token, scope, now_ms)?;
        return Ok(Caller {
            rate_limit_key: format!("tenant:{}", tenant.id),
            tenant: Some(tenant),
        });
    }
    // Digests are of one length, so the time taken does not depend on the token's either.
    let presented = Sha256::digest(token);
    let matches = settings.token_digests.iter().map(|digest| digest.expose().ct_eq(&presented));
    if !bool::from(matches.fold(Choice::from(0), |any, this| any | this)) {
        return Err(Refusal::Unauthorized);
    }
    Ok(Caller {
        rate_limit_key: ["token:", &hex::encode(presented.get(..8).unwrap_or_default())].concat(),
        tenant: None,
    })
}

fn bearer_token(headers: &HeaderMap) -> Option<&[u8]> {
    let (scheme, token) =
        headers.get(AUTHORIZATION)?.as_bytes().trim_ascii().split_at_checked("Bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then(|| token.trim_ascii())
}
