//! The tokens of the operator's issuer.

mod download;
mod key_cache;
mod key_set;

use jsonwebtoken::Algorithm;
use serde_json::Value;

use super::{
    Denial,
    caller::Person,
    claims::{self, Claims},
};
use crate::{
    config::{Issuer, folded},
    host::Host,
};

/// Entra's tokens, with 200 groups, are about half of this.
const MAX_TOKEN_BYTES: usize = 32 * 1024;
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
    if claims.get("iss").and_then(Value::as_str) != Some(&issuer.url) {
        return Err(Denial::UnusableToken("is from another issuer, by its `iss` claim"));
    }
    if !texts(claims.get("aud")).contains(&issuer.audience) {
        return Err(Denial::UnusableToken("is meant for another server, by its `aud` claim"));
    }
    claims::check_times(&claims, host.now_ms())?;
    person(&claims, issuer)
}

fn person(claims: &Claims, issuer: &Issuer) -> Result<Person, Denial> {
    let is_verified =
        claims.get("email_verified").is_none_or(|mark| *mark == true || *mark == "true");
    // Without a colon and with one @, it cannot pass for another kind of identity or another domain.
    let is_address = |text: &String| text.matches('@').count() == 1 && !text.contains(':');
    let address = claims.get("email").and_then(claims::identifier).filter(is_address);
    let address = address.filter(|_| is_verified).map(|address| folded(&address));
    let subject = claims.get("sub").and_then(claims::identifier);
    let tenant = issuer.tenant_claim.as_ref().map(|name| {
        let tenant = nested(claims, name).and_then(claims::identifier);
        tenant
            .ok_or(Denial::UnusableToken("names no tenant: an integer, or text of 1 to 256 bytes"))
    });
    Ok(Person {
        has_subject: subject.is_some(),
        subject: subject
            .or(address.clone())
            .ok_or(Denial::UnusableToken("needs a `sub` or `email` claim"))?,
        address,
        groups: texts(nested(claims, &issuer.groups_claim)),
        tenant: tenant.transpose()?,
    })
}

/// A claim of that very name, or else one at that path, such as `realm_access.roles`.
fn nested<'a>(claims: &'a Claims, name: &str) -> Option<&'a Value> {
    let mut steps = name.split('.');
    let at_path = || {
        let first = claims.get(steps.next()?)?;
        steps.try_fold(first, |value, step| value.get(step))
    };
    claims.get(name).or_else(at_path)
}

/// A list, or one text.
fn texts(claim: Option<&Value>) -> Vec<String> {
    match claim {
        Some(Value::Array(items)) => items.iter().filter_map(claims::identifier).collect(),
        lone => Vec::from_iter(lone.and_then(claims::identifier)),
    }
}
