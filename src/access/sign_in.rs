//! The built-in sign-in. A person signs in with one of the deployment's tokens, and the sign-in
//! keeps that token's fingerprint, so it ends when the token is removed or changed.

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::{Denial, caller::Caller, credentials::holder};
use crate::{config::Settings, host::Host};

pub(super) async fn verify(
    token: &[u8],
    settings: &Settings,
    host: &dyn Host,
) -> Result<Caller, Denial> {
    let token = str::from_utf8(token).map_err(|_| Denial::NoValidToken)?;
    let kept =
        host.signed_in(token).await.map_err(|error| Denial::Unavailable(error.to_string()))?;
    let kept = kept.ok_or(Denial::NoValidToken)?;
    let is_it = |digest: &[u8]| fingerprint(digest).as_bytes().ct_eq(kept.as_bytes()).into();
    holder(settings, is_it).ok_or(Denial::NoValidToken)
}

/// Of a token's SHA-256.
fn fingerprint(digest: &[u8]) -> String {
    hex::encode(Sha256::new_with_prefix("sign-in:").chain_update(digest).finalize())
}
