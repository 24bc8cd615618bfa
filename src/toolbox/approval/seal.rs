//! The state that travels with a form: a ticket, and a signature of that and of the call.

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;
use subtle::ConstantTimeEq;

use crate::{
    access::{Access, AllowedDatabase},
    output::Failure,
};

/// A form lasts long enough for a person to read a long migration.
const LIFETIME_MS: u64 = 10 * 60 * 1000;

/// Signs and checks the states of one call.
pub struct Seal(Hmac<Sha256>);

/// Tells one form from every other.
pub struct Ticket {
    pub id: String,
    /// This names the record of answers as it was when the form was made.
    pub record: String,
}

pub enum Verdict {
    Valid(Ticket),
    Expired,
    /// The state was altered, or was made for another call.
    Foreign,
}

impl Seal {
    pub fn new(
        key: &[u8],
        access: &Access,
        database: Option<AllowedDatabase>,
        tool: &str,
        arguments: &Value,
    ) -> Result<Self, Failure> {
        let mac = Hmac::new_from_slice(key)
            .map_err(|_| Failure::new("The approval could not be signed."))?;
        let database = database.map(|allowed| (allowed.name(), allowed.connection.place()));
        // Two people may share an address, and all of the operator's tokens share a name.
        let caller = [&access.caller, &access.rate_limit_key];
        Ok(Self(mac.chain_update(json!([caller, database, tool, arguments]).to_string())))
    }

    /// Makes the state for a new form, whose answer is to go in the record named `record`.
    pub fn state(self, record: &str, now_ms: u64) -> Result<String, Failure> {
        let id = random_id().ok_or_else(|| Failure::new("The approval could not be signed."))?;
        let ticket = format!("{}.{id}.{record}", now_ms + LIFETIME_MS);
        let signature = self.0.chain_update(&ticket).finalize().into_bytes();
        Ok(format!("{ticket}.{}", hex::encode(signature)))
    }

    /// Gives a text that only the same call has.
    pub fn digest(self) -> String {
        hex::encode(self.0.chain_update("digest").finalize().into_bytes())
    }

    pub fn check(self, state: &str, now_ms: u64) -> Verdict {
        let (ticket, digits) = state.rsplit_once('.').unwrap_or_default();
        // Hex has two spellings, and a state has one.
        let signature = hex::decode(digits).ok().filter(|bytes| hex::encode(bytes) == digits);
        let is_ours = self.0.chain_update(ticket).verify_slice(&signature.unwrap_or_default());
        let (Ok(()), &[expiry, id, record]) =
            (is_ours, ticket.splitn(3, '.').collect::<Vec<_>>().as_slice())
        else {
            return Verdict::Foreign;
        };
        match expiry.parse().is_ok_and(|expiry: u64| now_ms < expiry) {
            true => Verdict::Valid(Ticket { id: id.into(), record: record.into() }),
            false => Verdict::Expired,
        }
    }
}

pub fn random_id() -> Option<String> {
    let mut id = [0; 16];
    getrandom::fill(&mut id).ok().map(|()| hex::encode(id))
}

pub fn sign(key: &[u8], parts: &[&str]) -> Option<String> {
    let mac = Hmac::<Sha256>::new_from_slice(key).ok()?;
    Some(hex::encode(
        mac.chain_update(json!({ "signed": parts }).to_string()).finalize().into_bytes(),
    ))
}

pub fn is_signed(key: &[u8], parts: &[&str], signature: &str) -> bool {
    sign(key, parts).is_some_and(|own| own.as_bytes().ct_eq(signature.as_bytes()).into())
}
