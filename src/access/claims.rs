//! What the tokens of a scope and of an issuer have in common.

use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::{Map, Value};

use super::denial::Denial;

pub type Claims = Map<String, Value>;

/// Claims go into each log line, and into the rate limiter's key.
const MAX_CLAIM_BYTES: usize = 256;
const MOST_NAMES_SHOWN: usize = 50;
/// The issuer's clock may run ahead of ours.
const CLOCK_SKEW_SECONDS: f64 = 30.0;

/// Gives a token's claims if `key` signed it with `algorithm`. No claim is checked here.
pub fn signed(token: &[u8], key: &DecodingKey, algorithm: Algorithm) -> Option<Claims> {
    let mut validation = Validation::new(algorithm);
    // The library would check times against a clock of its own.
    validation.validate_exp = false;
    validation.required_spec_claims.clear();
    validation.validate_aud = false;
    Some(jsonwebtoken::decode(token, key, &validation).ok()?.claims)
}

pub fn check_times(claims: &Claims, now_ms: u64) -> Result<(), Denial> {
    let now = now_ms as f64 / 1000.0;
    let has_begun = |start: &Value| start.as_f64().is_some_and(|at| at <= now + CLOCK_SKEW_SECONDS);
    let problem = match claims.get("exp").and_then(Value::as_f64) {
        None => "needs an `exp` claim, in seconds since 1970",
        Some(expiry) if expiry <= now => "has expired",
        Some(_) if !claims.get("nbf").is_none_or(has_begun) => {
            "is not valid yet, by its `nbf` claim"
        }
        Some(_) => return Ok(()),
    };
    Err(Denial::UnusableToken(problem.into()))
}

pub fn identifier(claim: &Value) -> Option<String> {
    let text = match claim {
        Value::String(text) => text,
        // A number is kept as it was written, since a double would make neighbouring ids one.
        Value::Number(number) if !number.as_str().contains(['.', 'e', 'E']) => number.as_str(),
        _ => return None,
    };
    let is_usable =
        !text.trim().is_empty() && text.len() <= MAX_CLAIM_BYTES && !text.contains('\0');
    is_usable.then(|| text.to_owned())
}

/// Lists the names of the claims for a refusal, without their values.
pub fn names(claims: &Claims) -> String {
    let shown = claims.keys().take(MOST_NAMES_SHOWN).map(|name| name.chars().take(100).collect());
    let more = (claims.len() > MOST_NAMES_SHOWN).then(|| "and more".to_owned());
    shown.chain(more).collect::<Vec<String>>().join(", ")
}

/// Reads a claim that holds a list, or one value in place of a list.
pub fn items(claim: Option<&Value>) -> &[Value] {
    match claim {
        None | Some(Value::Null) => &[],
        Some(Value::Array(items)) => items,
        Some(lone) => std::slice::from_ref(lone),
    }
}

/// Some issuers write an id as a number.
pub fn text(item: &Value) -> Option<&str> {
    item.as_str().or_else(|| Some(item.as_number()?.as_str()))
}
