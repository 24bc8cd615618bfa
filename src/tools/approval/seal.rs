//! The state that travels with a form: when it expires, and a signature of that and of the call.

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::{
    access::{Access, Reach},
    output::Failure,
};

/// Enough to read a long migration.
const LIFETIME_MS: u64 = 10 * 60 * 1000;

/// Signs and checks the states of one call.
pub struct Seal(Hmac<Sha256>);

pub enum Verdict {
    Valid,
    Expired,
    /// Altered, or made for another call.
    Foreign,
}

impl Seal {
    pub fn new(
        key: &[u8],
        access: &Access,
        reach: Option<Reach>,
        tool: &str,
        arguments: &Value,
    ) -> Result<Self, Failure> {
        let mac = Hmac::new_from_slice(key)
            .map_err(|_| Failure::new("The approval could not be signed."))?;
        let database = reach.map(|reach| (&reach.database.name, reach.connection.place()));
        // Two people may share an address, and all of the operator's tokens share a name.
        let caller = [&access.caller, &access.rate_limit_key];
        Ok(Self(mac.chain_update(json!([caller, database, tool, arguments]).to_string())))
    }

    pub fn state(self, now_ms: u64) -> String {
        let expiry = (now_ms + LIFETIME_MS).to_string();
        let signature = self.0.chain_update(&expiry).finalize().into_bytes();
        format!("{expiry}.{}", hex::encode(signature))
    }

    pub fn check(self, state: &str, now_ms: u64) -> Verdict {
        let (expiry, digits) = state.split_once('.').unwrap_or_default();
        // Hex has two spellings, and a state has one.
        let signature = hex::decode(digits).ok().filter(|bytes| hex::encode(bytes) == digits);
        let is_ours = self.0.chain_update(expiry).verify_slice(&signature.unwrap_or_default());
        match (is_ours, expiry.parse::<u64>()) {
            (Ok(()), Ok(expiry)) if now_ms < expiry => Verdict::Valid,
            (Ok(()), Ok(_)) => Verdict::Expired,
            _ => Verdict::Foreign,
        }
    }
}
