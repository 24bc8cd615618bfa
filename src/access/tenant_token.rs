//! The bearer token of a scoped deployment: a JWT, signed with HS256, that names a tenant.

use hmac::{Hmac, KeyInit, Mac};
use jsonwebtoken::{
    Algorithm, DecodingKey, Validation,
    crypto::{CryptoProvider, JwtVerifier, KeyUtils},
    errors::ErrorKind,
    signature::{self, Verifier},
};
use serde_json::{Map, Value};
use sha2::Sha256;

use super::Denial;
use crate::{config::Scope, db::Tenant};

/// Both go into each log line, and the tenant into the rate limiter's key.
const MAX_CLAIM_BYTES: usize = 256;
/// The issuer's clock may run ahead of ours.
const CLOCK_SKEW_SECONDS: f64 = 30.0;

pub(super) fn verify(token: &[u8], scope: &Scope, now_ms: u64) -> Result<Tenant, Denial> {
    let claims = signed_claims(token, scope).ok_or(Denial::NoValidToken)?;
    // Only the holder of a token that was really issued learns what is wrong with it.
    let refuse = |problem| Err(Denial::UnusableToken(problem));
    let now = now_ms as f64 / 1000.0;
    match claims.get("exp").and_then(Value::as_f64) {
        None => return refuse("needs an `exp` claim, in seconds since 1970"),
        Some(expiry) if expiry <= now => return refuse("has expired"),
        Some(_) => {}
    }
    let has_begun = |start: &Value| start.as_f64().is_some_and(|at| at <= now + CLOCK_SKEW_SECONDS);
    if !claims.get("nbf").is_none_or(has_begun) {
        return refuse("is not valid yet, by its `nbf` claim");
    }
    match ["tenant", "sub"].map(|name| claims.get(name).and_then(identifier)) {
        [Some(id), Some(subject)] => Ok(Tenant { id, subject }),
        [None, _] => refuse("needs a `tenant` claim: an integer, or text of 1 to 256 bytes"),
        [_, None] => refuse("needs a `sub` claim: an integer, or text of 1 to 256 bytes"),
    }
}

fn signed_claims(token: &[u8], scope: &Scope) -> Option<Map<String, Value>> {
    // This fails only when an earlier request has installed it.
    let _ = HS256_ONLY.install_default();
    let mut validation = Validation::new(Algorithm::HS256);
    // The library would check times against a clock of its own.
    validation.validate_exp = false;
    validation.required_spec_claims.clear();
    validation.validate_aud = false;
    let key = DecodingKey::from_secret(scope.token_secret.expose().as_bytes()).ok()?;
    Some(jsonwebtoken::decode(token, &key, &validation).ok()?.claims)
}

fn identifier(claim: &Value) -> Option<String> {
    let text = match claim {
        Value::String(text) => text,
        // As it was written, since a double would make neighbouring ids one.
        Value::Number(number) if !number.as_str().contains(['.', 'e', 'E']) => number.as_str(),
        _ => return None,
    };
    let is_usable =
        !text.trim().is_empty() && text.len() <= MAX_CLAIM_BYTES && !text.contains('\0');
    is_usable.then(|| text.to_owned())
}

/// The library's own providers would link RSA and three elliptic curves into the Worker.
static HS256_ONLY: CryptoProvider = CryptoProvider {
    signer_factory: |_, _| Err(ErrorKind::InvalidAlgorithm.into()),
    verifier_factory: |_, key| match Hmac::new_from_slice(key.try_get_as_bytes()?) {
        Ok(mac) => Ok(Box::new(Hs256(mac))),
        Err(_) => Err(ErrorKind::InvalidKeyFormat.into()),
    },
    key_utils: KeyUtils::new_unimplemented(),
};

struct Hs256(Hmac<Sha256>);

impl Verifier<Vec<u8>> for Hs256 {
    fn verify(&self, message: &[u8], signature: &Vec<u8>) -> Result<(), signature::Error> {
        let mac = self.0.clone().chain_update(message);
        mac.verify_slice(signature).map_err(|_| signature::Error::new())
    }
}

impl JwtVerifier for Hs256 {
    fn algorithm(&self) -> Algorithm {
        Algorithm::HS256
    }
}
