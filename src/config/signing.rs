//! `SIGNING_SECRET`, and the keys that are derived from it.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::{BadSetting, Secret, Source, scope::LEAST_KEY_BYTES};

/// The secret is never used as a key itself. Each purpose derives its own key, so that what is
/// signed for one purpose is worthless for another.
#[derive(Debug)]
pub struct SigningSecret(Secret);

impl SigningSecret {
    pub fn key_for(&self, purpose: &str) -> Result<Secret<Vec<u8>>, BadSetting> {
        let mac = Hmac::<Sha256>::new_from_slice(self.0.expose().as_bytes())
            .map_err(|_| BadSetting::new("SIGNING_SECRET", "is no key"))?;
        Ok(mac.chain_update(purpose).finalize().into_bytes().to_vec().into())
    }
}

impl Source<'_> {
    pub(super) fn signing_secret(&self) -> Result<Option<SigningSecret>, BadSetting> {
        let read = |_| {
            self.key("SIGNING_SECRET", "bytes", |text| {
                (text.len() >= LEAST_KEY_BYTES).then(|| SigningSecret(text.into()))
            })
        };
        self.text("SIGNING_SECRET").map(read).transpose()
    }

    /// Gives the key that signs approvals, or `None` if writes need no approval.
    pub(super) fn approval_key(&self) -> Result<Option<Secret<Vec<u8>>>, BadSetting> {
        match (self.flag("REQUIRE_APPROVAL")?, self.signing_secret()?) {
            (Some(true), Some(secret)) => secret.key_for("approval of a write").map(Some),
            (Some(true), None) => Err(BadSetting::new(
                "SIGNING_SECRET",
                "must be set beside REQUIRE_APPROVAL; `openssl rand -hex 32` makes one",
            )),
            _ => Ok(None),
        }
    }
}
