//! Encrypts bytes into text that fits a URL, and that only the key's holder can read or make.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305, aead::Aead};

const NONCE_BYTES: usize = 24;

pub fn seal(key: &[u8], plain: &[u8]) -> Option<String> {
    let mut nonce = [0; NONCE_BYTES];
    getrandom::fill(&mut nonce).ok()?;
    let sealed = XChaCha20Poly1305::new_from_slice(key).ok()?.encrypt(&nonce.into(), plain).ok()?;
    Some(URL_SAFE_NO_PAD.encode([&nonce, sealed.as_slice()].concat()))
}

/// Gives `None` if the text was changed, or was sealed under another key.
pub fn open(key: &[u8], text: &str) -> Option<Vec<u8>> {
    let bytes = URL_SAFE_NO_PAD.decode(text).ok()?;
    let (&nonce, sealed) = bytes.split_first_chunk::<NONCE_BYTES>()?;
    XChaCha20Poly1305::new_from_slice(key).ok()?.decrypt(&nonce.into(), sealed).ok()
}
