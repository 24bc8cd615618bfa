//! A scoped deployment's own token: a JWT, signed with HS256, that names a tenant.

use jsonwebtoken::{Algorithm, DecodingKey};

use super::{claims, denial::Denial};
use crate::{config::Scope, db::Tenant};

pub(super) fn verify(token: &[u8], scope: &Scope, now_ms: u64) -> Result<Tenant, Denial> {
    let key = DecodingKey::from_secret(scope.token_secret.expose().as_bytes()).ok();
    let claims = key.and_then(|key| claims::signed(token, &key, Algorithm::HS256));
    // Only the holder of a token that was really issued learns what is wrong with it.
    let claims = claims.ok_or(Denial::NoValidToken)?;
    claims::check_times(&claims, now_ms)?;
    let refuse = |problem: &str| Err(Denial::UnusableToken(problem.into()));
    match ["tenant", "sub"].map(|name| claims.get(name).and_then(claims::identifier)) {
        [Some(id), Some(subject)] => Ok(Tenant { id, subject }),
        [None, _] => refuse("needs a `tenant` claim: an integer, or text of 1 to 256 bytes"),
        [_, None] => refuse("needs a `sub` claim: an integer, or text of 1 to 256 bytes"),
    }
}
