//! The built-in sign-in. A person signs in with one of the deployment's tokens, and the sign-in
//! keeps that token's fingerprint, so it ends when the token is removed or changed.

mod library;

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

pub use self::library::{Application, Holder, Library, Outcome, Reply};
use super::{
    caller::Caller,
    denial::Denial,
    own_tokens::{fingerprint, holder, holder_of},
    rights::Access,
};
use crate::{config::Settings, host::Host};

/// Finds whoever has the token that a person typed, if they would be let in.
pub fn holder_of_typed(typed: &str, settings: &Settings) -> Result<Holder, Denial> {
    let pasted = without_wrapping(typed);
    [typed.trim(), pasted]
        .into_iter()
        .find_map(|token| {
            let caller = holder_of(token.as_bytes(), settings)?;
            let fingerprint = fingerprint(&Sha256::digest(token));
            let access = Access::of(caller, settings);
            Some(access.map(|access| Holder { caller: access.caller, fingerprint }))
        })
        .unwrap_or(Err(Denial::NoValidToken))
}

/// A token is often copied from a client's configuration, with its quotes or its scheme.
fn without_wrapping(typed: &str) -> &str {
    let is_wrapping = |c: char| c.is_whitespace() || "\"'`“”‘’\u{feff}\u{200b}".contains(c);
    let typed = typed.trim_matches(is_wrapping);
    match typed.split_once(char::is_whitespace) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("Bearer") => token.trim(),
        _ => typed,
    }
}

pub(super) async fn verify(
    token: &[u8],
    settings: &Settings,
    host: &dyn Host,
) -> Result<Caller, Denial> {
    let token = str::from_utf8(token).map_err(|_| Denial::NoValidToken)?;
    let kept = Library { host, settings }.fingerprint_behind(token).await;
    let kept = kept.map_err(|error| Denial::Unavailable(error.to_string()))?;
    let kept = kept.ok_or(Denial::NoValidToken)?;
    let is_it = |digest: &[u8]| fingerprint(digest).as_bytes().ct_eq(kept.as_bytes()).into();
    holder(settings, is_it).ok_or(Denial::NoValidToken)
}
