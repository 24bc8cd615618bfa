//! An issuer's public keys.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use jsonwebtoken::{Algorithm, DecodingKey, Header};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::access::claims::{self, Claims};

/// The keys are limited, since a token without a key id is tried against each.
const MOST_KEYS: usize = 50;
/// A modulus of 2,048 bits has this length in base64.
const LEAST_MODULUS_CHARS: usize = 342;
const MOST_REMEMBERED: usize = 200;
/// Parsed claims take many times the room of their text.
const MOST_REMEMBERED_BYTES: usize = 4 * 1024;

pub struct KeySet {
    keys: Vec<Key>,
    /// Claims are kept by their token's digest, since a signature costs more to check than the rest
    /// of a small call.
    verified: RefCell<HashMap<[u8; 32], Rc<Claims>>>,
}

struct Key {
    id: Option<String>,
    algorithm: Algorithm,
    key: DecodingKey,
}

impl KeySet {
    /// Passes over keys of other kinds and uses, and gives `None` if that leaves no key.
    pub fn read(document: &Value) -> Option<Self> {
        let keys = document.get("keys")?.as_array()?.iter().filter_map(Key::read);
        let keys: Vec<Key> = keys.take(MOST_KEYS).collect();
        (!keys.is_empty()).then(|| Self { keys, verified: RefCell::default() })
    }

    pub fn has_key_for(&self, header: &Header) -> bool {
        self.keys.iter().any(|key| key.fits(header))
    }

    /// Gives a token's claims if one of the keys signed it.
    pub fn claims_of(&self, token: &[u8], header: &Header) -> Option<Rc<Claims>> {
        let digest = Sha256::digest(token).into();
        let mut verified = self.verified.borrow_mut();
        if let Some(claims) = verified.get(&digest) {
            return Some(Rc::clone(claims));
        }
        let mut keys = self.keys.iter().filter(|key| key.fits(header));
        let claims = Rc::new(keys.find_map(|key| claims::signed(token, &key.key, key.algorithm))?);
        if verified.len() >= MOST_REMEMBERED {
            verified.clear();
        }
        verified.extend((token.len() <= MOST_REMEMBERED_BYTES).then(|| (digest, claims.clone())));
        Some(claims)
    }
}

impl Key {
    /// The kind of key decides the algorithm, whatever a token says.
    fn read(jwk: &Value) -> Option<Self> {
        let field = |name| jwk.get(name).and_then(Value::as_str);
        let (algorithm, name, key) = match (field("kty")?, field("crv")) {
            ("RSA", _) => {
                let modulus = field("n").filter(|modulus| modulus.len() >= LEAST_MODULUS_CHARS)?;
                (Algorithm::RS256, "RS256", DecodingKey::from_rsa_components(modulus, field("e")?))
            }
            ("EC", Some("P-256")) => (
                Algorithm::ES256,
                "ES256",
                DecodingKey::from_ec_components(field("x")?, field("y")?),
            ),
            ("OKP", Some("Ed25519")) => {
                let point = field("x").filter(|point| point.len() == 43)?;
                (Algorithm::EdDSA, "EdDSA", DecodingKey::from_ed_components(point))
            }
            _ => return None,
        };
        let is_for_us = field("use").is_none_or(|purpose| purpose == "sig")
            && field("alg").is_none_or(|given| given == name || Some(given) == field("crv"));
        is_for_us.then_some(Self { id: field("kid").map(String::from), algorithm, key: key.ok()? })
    }

    fn fits(&self, header: &Header) -> bool {
        self.algorithm == header.alg
            && (header.kid.is_none() || self.id.is_none() || self.id == header.kid)
    }
}
