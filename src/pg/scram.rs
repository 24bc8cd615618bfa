//! SCRAM-SHA-256 (RFC 5802), remembering the key that the password gives.
//!
//! A Worker connects anew for each request, and deriving that key costs more CPU than all the rest
//! of a call. The RFC lets a client keep it; `postgres-protocol` has no way to.

use std::cell::RefCell;

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};

use super::Error;

/// Postgres's default is 4,096. Without a bound, a server could make us compute for ever.
const MAX_ITERATIONS: u32 = 100_000;
/// No channel binding, since a Worker cannot see the certificate.
const GS2_HEADER: &str = "n,,";

type Key = [u8; 32];

thread_local! {
    /// A digest of the password, salt and iteration count, and the key derived from them.
    static LAST_KEY: RefCell<Option<(Key, Key)>> = const { RefCell::new(None) };
}

pub(super) enum Scram {
    Started { nonce: String },
    Proved { expected: Hmac<Sha256> },
}

impl Scram {
    /// Also returns the client's first message.
    pub fn start() -> Result<(Self, String), Error> {
        let mut random = [0; 18];
        getrandom::fill(&mut random).map_err(|error| Error::Unsendable(error.to_string()))?;
        let nonce = BASE64_STANDARD.encode(random);
        let message = format!("{GS2_HEADER}n=,r={nonce}");
        Ok((Self::Started { nonce }, message))
    }

    /// Answers the server's first message with the client's last.
    pub fn prove(self, password: &str, challenge: &[u8]) -> Result<(Self, String), Error> {
        self.try_prove(password, challenge)
            .ok_or_else(|| Error::protocol("the server's SCRAM challenge is not valid"))
    }

    /// Checks the server's last message.
    pub fn verify(self, message: &[u8]) -> Result<(), Error> {
        let signature =
            message.strip_prefix(b"v=").and_then(|text| BASE64_STANDARD.decode(text).ok());
        let is_proved = match (self, signature) {
            (Self::Proved { expected }, Some(signature)) => {
                expected.verify_slice(&signature).is_ok()
            }
            _ => false,
        };
        if is_proved { Ok(()) } else { Err(unproved()) }
    }

    fn try_prove(self, password: &str, challenge: &[u8]) -> Option<(Self, String)> {
        let Self::Started { nonce } = self else {
            return None;
        };
        let challenge = str::from_utf8(challenge).ok()?;
        let mut attributes = challenge.split(',');
        let both_nonces =
            attributes.next()?.strip_prefix("r=").filter(|both| both.starts_with(&nonce))?;
        let salt = BASE64_STANDARD.decode(attributes.next()?.strip_prefix("s=")?).ok()?;
        let iterations = attributes
            .next()?
            .strip_prefix("i=")?
            .parse()
            .ok()
            .filter(|count| (1..=MAX_ITERATIONS).contains(count))?;

        let key = salted_password(password, &salt, iterations);
        let client_key = keyed(&key, b"Client Key")?.finalize().into_bytes();
        let server_key = keyed(&key, b"Server Key")?.finalize().into_bytes();
        let answer = format!("c={},r={both_nonces}", BASE64_STANDARD.encode(GS2_HEADER));
        let transcript = format!("n=,r={nonce},{challenge},{answer}");
        let signature =
            keyed(&Sha256::digest(client_key), transcript.as_bytes())?.finalize().into_bytes();
        let proof: Vec<u8> =
            client_key.iter().zip(signature).map(|(key, signature)| key ^ signature).collect();
        let expected = keyed(&server_key, transcript.as_bytes())?;
        Some((Self::Proved { expected }, format!("{answer},p={}", BASE64_STANDARD.encode(proof))))
    }
}

pub(super) fn unproved() -> Error {
    Error::protocol("the server did not prove that it knows the password")
}

fn salted_password(password: &str, salt: &[u8], iterations: u32) -> Key {
    let inputs = Sha256::new()
        .chain_update(Sha256::digest(password))
        .chain_update(iterations.to_be_bytes())
        .chain_update(salt);
    let inputs: Key = inputs.finalize().into();
    LAST_KEY.with_borrow_mut(|last| match *last {
        Some((same, key)) if same == inputs => key,
        _ => {
            // As in Postgres, a password that SASLprep rejects is used as it is.
            let password = stringprep::saslprep(password).unwrap_or(password.into());
            let key =
                pbkdf2::pbkdf2_hmac_array::<Sha256, 32>(password.as_bytes(), salt, iterations);
            *last = Some((inputs, key));
            key
        }
    })
}

fn keyed(key: &[u8], message: &[u8]) -> Option<Hmac<Sha256>> {
    Some(Hmac::<Sha256>::new_from_slice(key).ok()?.chain_update(message))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn started() -> Scram {
        Scram::Started { nonce: "ours".into() }
    }

    #[test]
    fn a_challenge_must_continue_our_nonce_and_ask_for_bounded_work() {
        assert!(started().prove("pw", b"r=ourstheirs,s=c2FsdA==,i=2").is_ok());
        for challenge in [
            "r=theirs,s=c2FsdA==,i=2",
            "r=ours,s=!,i=2",
            "r=ours,s=c2FsdA==,i=0",
            "r=ours,s=c2FsdA==,i=100001",
            "",
        ] {
            assert!(started().prove("pw", challenge.as_bytes()).is_err(), "{challenge}");
        }
    }

    #[test]
    fn a_server_that_does_not_know_the_password_is_refused() {
        let forged = format!("v={}", BASE64_STANDARD.encode([0; 32]));
        for message in [forged.as_str(), "v=", "e=other-error"] {
            let (proved, _) = started().prove("pw", b"r=ourstheirs,s=c2FsdA==,i=2").unwrap();
            assert!(
                proved.verify(message.as_bytes()).is_err()
                    && started().verify(message.as_bytes()).is_err()
            );
        }
    }

    #[test]
    fn the_remembered_key_serves_only_the_same_inputs() {
        for (password, salt, iterations) in
            [("a", "s", 2), ("a", "s", 2), ("b", "s", 2), ("b", "t", 2), ("b", "t", 3)]
        {
            let fresh = pbkdf2::pbkdf2_hmac_array::<Sha256, 32>(
                password.as_bytes(),
                salt.as_bytes(),
                iterations,
            );
            assert_eq!(salted_password(password, salt.as_bytes(), iterations), fresh);
        }
    }
}
