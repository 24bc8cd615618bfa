//! The tokens of the operator's issuer.

mod download;
mod key_cache;
mod key_set;
mod person;

use jsonwebtoken::Algorithm;
use serde_json::Value;

use super::{
    caller::Person,
    claims::{self, items, text},
    denial::Denial,
};
use crate::{config::Issuer, host::Host};

/// A token from Entra with 200 groups is about half this size.
const MAX_TOKEN_BYTES: usize = 32 * 1024;
const MOST_CHARS_QUOTED: usize = 200;
const ALGORITHMS: [Algorithm; 3] = [Algorithm::RS256, Algorithm::ES256, Algorithm::EdDSA];

pub(super) async fn verify(
    token: &[u8],
    issuer: &Issuer,
    host: &dyn Host,
) -> Result<Person, Denial> {
    let header = Some(token).filter(|token| token.len() <= MAX_TOKEN_BYTES);
    let header = header.and_then(|token| jsonwebtoken::decode_header(token).ok());
    let header = header.filter(|header| ALGORITHMS.contains(&header.alg) && header.crit.is_none());
    let header = header.ok_or(Denial::NoValidToken)?;
    let keys = key_cache::keys_for(&header, issuer, host).await.map_err(Denial::Unavailable)?;
    let claims = keys.claims_of(token, &header).ok_or(Denial::NoValidToken)?;

    // Only the holder of a token that was really issued learns what is wrong with it.
    let misdirected = |what: &str, claim: &str| {
        let value = claims.get(claim).map_or("missing".into(), Value::to_string);
        let value: String = value.chars().take(MOST_CHARS_QUOTED).collect();
        Err(Denial::UnusableToken(format!("is {what}, by its `{claim}` claim, which is {value}")))
    };
    if claims.get("iss").and_then(Value::as_str) != Some(&issuer.url) {
        return misdirected("from another issuer", "iss");
    }
    if !items(claims.get("aud")).iter().any(|audience| text(audience) == Some(&issuer.audience)) {
        return misdirected("meant for another server", "aud");
    }
    claims::check_times(&claims, host.now_ms())?;
    person::read(claims, issuer)
}
