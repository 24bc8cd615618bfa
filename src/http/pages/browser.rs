//! Ties a form to the browser that was shown it, without storing anything on the server.
//!
//! A browser gets one cookie with a random secret, which no script and no other site can read. Each
//! form carries a ticket that is signed with that secret.

use std::io;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use http::{HeaderMap, HeaderValue, header, request::Parts};
use sha2::Sha256;
use subtle::ConstantTimeEq;

use super::Page;
use crate::config::is_loopback;

pub const FORM_MINUTES: u64 = 10;

/// The rest of the name is random. Two tabs that open at once each get a secret, and under one name
/// the second would replace the first.
const SECRET_COOKIE: &str = "browser-";
/// No other site or subdomain can set a cookie whose name starts so, and it goes only over TLS.
const HOST_ONLY: &str = "__Host-";
const COOKIE_SECONDS: u64 = 24 * 60 * 60;

type Secret = [u8; 32];

pub struct Browser<'a> {
    headers: &'a HeaderMap,
    /// This is the lowest of the browser's secrets, so that all its tabs agree. If it sent none, this
    /// is a new one.
    secret: Secret,
    /// The names of our cookies start with this.
    prefix: &'static str,
}

/// A form's ticket, as it came back.
pub struct Ticket {
    /// This says what the form asked about. Anyone could have written it, unless the ticket is valid.
    pub subject: String,
    /// The time at which a form was shown also tells it from the same form in another tab.
    pub shown_at_ms: u64,
    pub validity: Validity,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Validity {
    Valid,
    Expired,
    /// The ticket is not this browser's, or the browser keeps no cookies.
    Foreign,
}

impl<'a> Browser<'a> {
    pub fn of(headers: &'a HeaderMap) -> io::Result<Self> {
        Self::with_prefix(headers, HOST_ONLY)
    }

    /// This is for a page that a local run serves without TLS, where Safari keeps no secure cookie.
    pub fn at(request: &'a Parts) -> io::Result<Self> {
        let is_local =
            request.uri.scheme_str() == Some("http") && request.uri.host().is_some_and(is_loopback);
        Self::with_prefix(&request.headers, if is_local { "mcp-" } else { HOST_ONLY })
    }

    fn with_prefix(headers: &'a HeaderMap, prefix: &'static str) -> io::Result<Self> {
        let mut browser = Self { headers, secret: Secret::default(), prefix };
        match browser.secrets().min() {
            Some(secret) => browser.secret = secret,
            None => getrandom::fill(&mut browser.secret)
                .map_err(|error| io::Error::other(error.to_string()))?,
        }
        Ok(browser)
    }

    /// Makes the ticket for a form that is sent to `path`. Its page must go through `with_cookie`.
    pub fn ticket(&self, path: &str, subject: &str, now_ms: u64) -> String {
        let signed = format!("{now_ms}.{}", URL_SAFE_NO_PAD.encode(subject));
        format!("{signed}.{}", signature(&self.secret, path, &signed))
    }

    pub fn with_cookie(&self, page: Page) -> Page {
        let id = hex::encode(derive(&self.secret, "name").get(..4).unwrap_or_default());
        self.set_cookie(page, &format!("{SECRET_COOKIE}{id}"), &hex::encode(self.secret))
    }

    /// Gives `None` for a text that is no ticket at all.
    pub fn read_ticket(&self, path: &str, ticket: &str, now_ms: u64) -> Option<Ticket> {
        let (signed, presented) = ticket.rsplit_once('.')?;
        let (shown_at_ms, subject) = signed.split_once('.')?;
        let shown_at_ms = shown_at_ms.parse().ok()?;
        let subject = String::from_utf8(URL_SAFE_NO_PAD.decode(subject).ok()?).ok()?;
        let is_own = self.secrets().any(|secret| {
            signature(&secret, path, signed).as_bytes().ct_eq(presented.as_bytes()).into()
        });
        let validity = if !is_own {
            Validity::Foreign
        } else if now_ms.saturating_sub(shown_at_ms) >= FORM_MINUTES * 60_000 {
            Validity::Expired
        } else {
            Validity::Valid
        };
        Some(Ticket { subject, shown_at_ms, validity })
    }

    /// Gives a key that only a request from this browser can arrive at.
    pub fn key_for(&self, purpose: &str) -> Vec<u8> {
        derive(&self.secret, &format!("key {purpose}"))
    }

    pub fn cookie(&self, name: &str) -> Option<&'a str> {
        self.own_cookies().find(|(found, _)| *found == name).map(|(_, value)| value)
    }

    pub fn set_cookie(&self, mut page: Page, name: &str, value: &str) -> Page {
        let (prefix, secure) =
            (self.prefix, if self.prefix == HOST_ONLY { " Secure;" } else { "" });
        let cookie = format!(
            "{prefix}{name}={value}; Path=/;{secure} HttpOnly; SameSite=Lax; Max-Age={COOKIE_SECONDS}"
        );
        if let Ok(cookie) = HeaderValue::try_from(cookie) {
            page.headers_mut().append(header::SET_COOKIE, cookie);
        }
        page
    }

    fn own_cookies(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let prefix = self.prefix;
        cookies(self.headers)
            .filter_map(move |(name, value)| Some((name.strip_prefix(prefix)?, value)))
    }

    fn secrets(&self) -> impl Iterator<Item = Secret> + use<'a> {
        let ours = self.own_cookies().filter(|(name, _)| name.starts_with(SECRET_COOKIE));
        ours.filter_map(|(_, value)| hex::decode(value).ok()?.try_into().ok())
    }
}

/// Another application's cookie need not be text, and must not hide ours.
fn cookies(headers: &HeaderMap) -> impl Iterator<Item = (&str, &str)> {
    let lines = headers.get_all(header::COOKIE).iter();
    let pairs = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
    pairs.filter_map(|pair| str::from_utf8(pair.trim_ascii()).ok()?.split_once('='))
}

fn signature(secret: &Secret, path: &str, signed: &str) -> String {
    URL_SAFE_NO_PAD.encode(derive(secret, &format!("ticket {path} {signed}")))
}

fn derive(secret: &Secret, purpose: &str) -> Vec<u8> {
    // A key that is padded with zeros to a whole block is the same key to HMAC, and cannot be refused.
    let mut key = hmac::digest::Key::<Hmac<Sha256>>::default();
    key.iter_mut().zip(secret).for_each(|(place, byte)| *place = *byte);
    Hmac::<Sha256>::new(&key).chain_update(purpose).finalize().into_bytes().to_vec()
}

#[cfg(all(test, not(target_arch = "wasm32")))]
pub(super) mod tests {
    use super::*;

    /// Gives the headers of a browser that has kept the cookies of `pages`.
    pub fn after(pages: &[&Page]) -> HeaderMap {
        let set = pages.iter().flat_map(|page| page.headers().get_all(header::SET_COOKIE));
        let mut line = b"other=\xff".to_vec();
        for cookie in set {
            line.extend(b"; ");
            line.extend(cookie.to_str().unwrap().split(';').next().unwrap().bytes());
        }
        HeaderMap::from_iter([(header::COOKIE, HeaderValue::from_bytes(&line).unwrap())])
    }

    fn open(headers: &HeaderMap) -> (String, Page) {
        let browser = Browser::of(headers).unwrap();
        (browser.ticket("/form", "a=é.b", 1_000), browser.with_cookie(Page::default()))
    }

    #[test]
    fn a_ticket_is_valid_for_its_browser_its_path_and_ten_minutes() {
        let (ticket, page) = open(&HeaderMap::new());
        let (own, other) = (after(&[&page]), after(&[&open(&HeaderMap::new()).1]));
        let read = |headers, path, ticket: &str, now_ms| {
            Browser::of(headers).unwrap().read_ticket(path, ticket, now_ms)
        };
        assert_eq!(read(&own, "/form", &ticket, 1_000).unwrap().subject, "a=é.b");
        let none = HeaderMap::new();
        for (headers, path, now_ms, validity) in [
            (&own, "/form", 600_999, Validity::Valid),
            (&own, "/form", 601_000, Validity::Expired),
            (&own, "/other", 1_000, Validity::Foreign),
            (&other, "/form", 1_000, Validity::Foreign),
            (&none, "/form", 1_000, Validity::Foreign),
        ] {
            assert_eq!(read(headers, path, &ticket, now_ms).unwrap().validity, validity);
        }
        for at in 0..ticket.len() {
            let other = if ticket.as_bytes()[at] == b'2' { "3" } else { "2" };
            for altered in [[&ticket[..at], other, &ticket[at + 1..]].concat(), ticket[..at].into()]
            {
                let read = read(&own, "/form", &altered, 1_000);
                assert!(read.is_none_or(|read| read.validity == Validity::Foreign), "{altered}");
            }
        }
    }

    #[test]
    fn tabs_that_open_at_once_both_work_and_later_ones_add_no_cookie() {
        let tabs = [open(&HeaderMap::new()), open(&HeaderMap::new())];
        let both = after(&[&tabs[0].1, &tabs[1].1]);
        let browser = Browser::of(&both).unwrap();
        for (ticket, _) in &tabs {
            assert_eq!(browser.read_ticket("/form", ticket, 0).unwrap().validity, Validity::Valid);
        }
        let later = open(&both).1;
        assert!(tabs.iter().any(|(_, page)| page.headers() == later.headers()));
    }
}
