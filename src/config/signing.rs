//! `SIGNING_SECRET`, and the keys that are derived from it.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::{BadSetting, NamedToken, Secret, Source, lower_case_list, scope::LEAST_KEY_BYTES};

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

    /// Naming approvers turns approval on, since nobody would name them to have writes go unasked.
    pub(super) fn requires_approval(&self) -> Result<bool, BadSetting> {
        match (self.flag("REQUIRE_APPROVAL")?, self.approver_list().is_some()) {
            (Some(false), true) => {
                Err(BadSetting::new("APPROVERS", "is set, and REQUIRE_APPROVAL is false"))
            }
            (flag, has_approvers) => Ok(flag.unwrap_or(has_approvers)),
        }
    }

    fn approver_list(&self) -> Option<String> {
        self.0.json("APPROVERS").filter(|list| !list.trim().is_empty())
    }

    /// Gives the approvers' names as logs spell them. The list may be JSON, or plain names.
    pub(super) fn approvers(
        &self,
        tokens: &[NamedToken],
    ) -> Result<Option<Vec<String>>, BadSetting> {
        let Some(list) = self.approver_list() else { return Ok(None) };
        let named = |item: &String| {
            let name = item.trim_start_matches("token:").trim_start_matches("mcp_token_");
            tokens.iter().any(|token| token.name == name).then(|| format!("token:{name}"))
        };
        let items = lower_case_list(&list.replace(['[', ']', '"', '\''], " "));
        let names: Option<Vec<String>> = items.iter().map(named).collect();
        let problem =
            "must list named tokens, as `ana, bo` does for MCP_TOKEN_ANA and MCP_TOKEN_BO";
        names
            .filter(|names| !names.is_empty())
            .map(Some)
            .ok_or_else(|| BadSetting::new("APPROVERS", problem))
    }

    /// Gives the key that signs approvals, or `None` if writes need no approval.
    pub(super) fn approval_key(&self) -> Result<Option<Secret<Vec<u8>>>, BadSetting> {
        match (self.requires_approval()?, self.signing_secret()?) {
            (true, Some(secret)) => secret.key_for("approval of a write").map(Some),
            (true, None) => Err(BadSetting::new(
                "SIGNING_SECRET",
                "must be set beside REQUIRE_APPROVAL; `openssl rand -hex 32` makes one",
            )),
            _ => Ok(None),
        }
    }
}
