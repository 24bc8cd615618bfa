//! SCRAM-SHA-256 (RFC 5802), remembering the key that the password gives.
//!
//! A Worker connects anew for each request, and deriving that key costs more CPU than all the rest
//! of a call. The RFC lets a client keep it; `postgres-protocol` has no way to.

use std::{cell::RefCell, collections::VecDeque};

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};

use super::Error;

/// Postgres's default is 4,096. Without a bound, a server could make us compute for ever.
const MAX_ITERATIONS: u32 = 100_000;
/// This is far more logins than a deployment has variables for.
const MOST_REMEMBERED: usize = 512;

type Key = [u8; 32];

thread_local! {
    /// Each entry is a digest of a password, salt and iteration count, with the key derived from
    /// them.
    static KEYS: RefCell<VecDeque<(Key, Key)>> = RefCell::default();
    /// Each entry stands for a server that has proved itself, as a digest of the key and the
    /// binding.
    static PROVEN_SERVERS: RefCell<VecDeque<Key>> = RefCell::default();
}

/// Whether the login is tied to the TLS connection, so that no one in between can pass it on.
pub(super) enum Binding {
    /// We cannot see the server's certificate, as is always the case in a Worker.
    Impossible,
    /// The server did not offer binding. We tell it so, which lets a server that did offer it
    /// notice that someone removed the offer.
    NotOffered,
    /// The login is bound to the certificate with this hash.
    To(Vec<u8>),
}

impl Binding {
    fn header(&self) -> &'static str {
        match self {
            Self::Impossible => "n,,",
            Self::NotOffered => "y,,",
            Self::To(_) => "p=tls-server-end-point,,",
        }
    }

    fn bytes(&self) -> Vec<u8> {
        let hash = if let Self::To(hash) = self { hash.as_slice() } else { &[] };
        [self.header().as_bytes(), hash].concat()
    }
}

pub(super) enum Scram {
    Started { nonce: String, binding: Binding },
    Proved { expected: Hmac<Sha256>, bound_server: Option<Key> },
}

impl Scram {
    /// Starts an exchange, and also returns the client's first message.
    pub fn start(binding: Binding) -> Result<(Self, String), Error> {
        let mut random = [0; 18];
        getrandom::fill(&mut random).map_err(|error| Error::Refused(error.to_string()))?;
        let nonce = BASE64_STANDARD.encode(random);
        let message = format!("{}n=,r={nonce}", binding.header());
        Ok((Self::Started { nonce, binding }, message))
    }

    /// Whether the holder of this certificate has shown before that it knows this password.
    pub fn knows_server(&self) -> bool {
        matches!(self, Self::Proved { bound_server: Some(server), .. }
            if PROVEN_SERVERS.with_borrow(|proven| proven.contains(server)))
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
        let is_known = self.knows_server();
        let (Self::Proved { expected, bound_server }, Some(signature)) = (self, signature) else {
            return Err(unproved());
        };
        expected.verify_slice(&signature).map_err(|_| unproved())?;
        if let Some(server) = bound_server.filter(|_| !is_known) {
            PROVEN_SERVERS.with_borrow_mut(|proven| remember(proven, server));
        }
        Ok(())
    }

    fn try_prove(self, password: &str, challenge: &[u8]) -> Option<(Self, String)> {
        let Self::Started { nonce, binding } = self else {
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
        let answer = format!("c={},r={both_nonces}", BASE64_STANDARD.encode(binding.bytes()));
        let transcript = format!("n=,r={nonce},{challenge},{answer}");
        let signature =
            keyed(&Sha256::digest(client_key), transcript.as_bytes())?.finalize().into_bytes();
        let proof: Vec<u8> =
            client_key.iter().zip(signature).map(|(key, signature)| key ^ signature).collect();
        let expected = keyed(&server_key, transcript.as_bytes())?;
        let bound_server = matches!(binding, Binding::To(_)).then(|| {
            Sha256::new_with_prefix(server_key).chain_update(binding.bytes()).finalize().into()
        });
        Some((
            Self::Proved { expected, bound_server },
            format!("{answer},p={}", BASE64_STANDARD.encode(proof)),
        ))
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
    KEYS.with_borrow_mut(|keys| {
        if let Some(&(_, key)) = keys.iter().find(|(known, _)| *known == inputs) {
            return key;
        }
        // As in Postgres, a password that SASLprep rejects is used as it is.
        let password = stringprep::saslprep(password).unwrap_or(password.into());
        let key = pbkdf2::pbkdf2_hmac_array::<Sha256, 32>(password.as_bytes(), salt, iterations);
        remember(keys, (inputs, key));
        key
    })
}

fn remember<T>(recent: &mut VecDeque<T>, item: T) {
    recent.push_front(item);
    recent.truncate(MOST_REMEMBERED);
}

fn keyed(key: &[u8], message: &[u8]) -> Option<Hmac<Sha256>> {
    Some(Hmac::<Sha256>::new_from_slice(key).ok()?.chain_update(message))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn started() -> Scram {
        Scram::Started { nonce: "ours".into(), binding: Binding::Impossible }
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
    fn logins_that_take_turns_each_derive_their_key_once() {
        for _ in 0..3 {
            for login in 0..100 {
                salted_password(&format!("password {login}"), b"salt", 1);
            }
            assert_eq!(KEYS.with_borrow(VecDeque::len), 100);
        }
        for salt in 0..2 * MOST_REMEMBERED {
            salted_password("password", &salt.to_be_bytes(), 1);
        }
        assert_eq!(KEYS.with_borrow(VecDeque::len), MOST_REMEMBERED);
    }

    #[test]
    fn a_server_is_known_only_by_the_certificate_and_password_that_it_proved() {
        let proved = |hash: u8, password| {
            let started = Scram::Started { nonce: "ours".into(), binding: Binding::To(vec![hash]) };
            started.prove(password, b"r=ourstheirs,s=c2FsdA==,i=2").unwrap().0
        };
        assert!(proved(1, "pw").verify(b"v=AAAA").is_err() && !proved(1, "pw").knows_server());
        let Scram::Proved { expected, .. } = proved(1, "pw") else { unreachable!() };
        let signature = BASE64_STANDARD.encode(expected.finalize().into_bytes());
        proved(1, "pw").verify(format!("v={signature}").as_bytes()).unwrap();
        let tried = [proved(1, "pw"), proved(2, "pw"), proved(1, "another")];
        assert_eq!(tried.map(|scram| scram.knows_server()), [true, false, false]);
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
