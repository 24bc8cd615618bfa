//! The built-in sign-in. A person signs in with one of the deployment's tokens, and the sign-in
//! keeps that token's fingerprint, so it ends when the token is removed or changed.

mod library;
mod roster;
mod store;

use std::rc::Rc;

use futures::future::LocalBoxFuture;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use self::roster::Roster;
pub use self::{
    library::{Application, Holder, Library, Outcome, Reply},
    store::Store,
};
use super::{
    caller::Caller,
    denial::Denial,
    own_tokens::{fingerprint, holder, holder_of},
    rights::Access,
};
use crate::{config::Settings, host::Host, pasted};

/// Finds whoever has the token that a person typed, if they would be let in.
pub fn holder_of_typed(typed: &str, settings: &Settings) -> Result<Holder, Denial> {
    let (caller, fingerprint) = typed_holder(typed, settings).ok_or(Denial::NoValidToken)?;
    Access::of(caller, settings).map(|access| Holder { caller: access.caller, fingerprint })
}

/// Gives whoever has the token that a person typed, and its fingerprint.
pub(super) fn typed_holder(typed: &str, settings: &Settings) -> Option<(Caller, String)> {
    let holder = |token: &str| {
        Some((holder_of(token.as_bytes(), settings)?, fingerprint(&Sha256::digest(token))))
    };
    [typed.trim(), without_wrapping(typed)].into_iter().find_map(holder)
}

/// Gives the work of noting which tokens there are, if this isolate has not done it. Any request will
/// do for that, since a removed token's own clients may send none before it is restored.
pub fn note_tokens(
    host: &Rc<dyn Host>,
    settings: &Rc<Settings>,
) -> Option<LocalBoxFuture<'static, ()>> {
    if settings.sign_in.is_none() || !Roster::is_unchecked(settings) {
        return None;
    }
    let (host, settings) = (host.clone(), settings.clone());
    // If the store cannot be read, the next request tries again.
    Some(Box::pin(async move { drop(Roster::current(&*host, &settings).await) }))
}

/// A token is often copied from a client's configuration, with its quotes or its scheme.
fn without_wrapping(typed: &str) -> &str {
    let typed = pasted::unwrapped(typed);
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
    let unavailable = |error: std::io::Error| Denial::Unavailable(error.to_string());
    let kept = Library { host, settings }.sign_in_behind(token).await.map_err(unavailable)?;
    let kept = kept.ok_or(Denial::NoValidToken)?;
    let roster = Roster::current(host, settings).await.map_err(unavailable)?;
    if roster.since_ms(&kept.fingerprint).is_none_or(|since_ms| kept.made_at_ms < since_ms) {
        return Err(Denial::NoValidToken);
    }
    let is_it =
        |digest: &[u8]| fingerprint(digest).as_bytes().ct_eq(kept.fingerprint.as_bytes()).into();
    holder(settings, is_it).ok_or(Denial::NoValidToken)
}
