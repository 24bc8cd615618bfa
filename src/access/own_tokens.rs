//! The deployment's own tokens: the operator's and the named ones. Only their digests are kept.

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::caller::Caller;
use crate::config::Settings;

pub fn holder_of(token: &[u8], settings: &Settings) -> Option<Caller> {
    let presented = Sha256::digest(token);
    // Digests are all of one length, so the time taken says nothing of a token's length either.
    holder(settings, |digest| digest.ct_eq(&presented).into())
}

/// Finds whoever has the token whose digest passes `is_it`. Every token is tried, so that the time
/// taken does not tell which one passed.
pub fn holder(settings: &Settings, is_it: impl Fn(&[u8]) -> bool) -> Option<Caller> {
    let operator = settings.token_digests.iter().filter(|digest| is_it(digest.expose()));
    let operator = operator.map(|digest| Caller::Operator { token_id: token_id(digest.expose()) });
    let named = settings.named_tokens.iter().filter(|token| is_it(token.digest.expose()));
    operator.chain(named.map(|token| Caller::Token { name: token.name.clone() })).last()
}

/// The start of a digest tells tokens apart, and gives nothing of them away.
pub fn token_id(digest: &[u8]) -> String {
    hex::encode(digest.get(..8).unwrap_or_default())
}

pub fn fingerprints(settings: &Settings) -> Vec<String> {
    let named = settings.named_tokens.iter().map(|token| &token.digest);
    settings.token_digests.iter().chain(named).map(|digest| fingerprint(digest.expose())).collect()
}

/// A sign-in keeps this hash of a token's digest, to tell later whether the token is still valid.
pub fn fingerprint(digest: &[u8]) -> String {
    hex::encode(Sha256::new_with_prefix("sign-in:").chain_update(digest).finalize())
}
