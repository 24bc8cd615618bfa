//! What has become of a client's request for access.
//!
//! Three places know. The browser's cookie has the answer that reached it. The store has the redirect
//! for that answer, so that a repeat gets the same one. And the store notes when the client has
//! redeemed a code. Only that last note is needed to keep a request from making two sign-ins, so it
//! does no harm if two isolates each make a code.

use std::{io, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use url::Url;

use super::Visit;
use crate::http::pages::Fields;
use crate::{
    access::sealed,
    http::pages::{self, Answer, Browser, Decision, Lock, Page},
};

pub const KEPT_SECONDS: u64 = 24 * 60 * 60;
/// The library keeps a code for this long.
const CODE_SECONDS: u64 = 10 * 60;
/// A client that has been sent a code gets this many pauses to redeem it, before it is sent it again.
const PAUSES: u32 = 6;
const PAUSE: Duration = Duration::from_millis(250);

/// One request for access, as one browser sees it. Answers are kept for each browser, so that a
/// stranger who learns the page's address cannot deny the request for its owner.
pub struct Answers<'a> {
    visit: &'a Visit<'a>,
    browser: &'a Browser<'a>,
    id: String,
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub answer: Answer,
    /// This is the holder of the token that was typed, unless the request was denied.
    pub caller: Option<String>,
    /// This is the client's address, with the code or the refusal in its query.
    pub location: String,
    pub at_ms: u64,
}

pub enum Status {
    Open,
    /// The record is missing if the store has not caught up with the browser.
    Answered(Answer, Option<Record>),
    /// The request was allowed, and the client has not redeemed its code in time.
    Lapsed,
    SignedIn,
}

impl<'a> Answers<'a> {
    /// A client makes a new challenge for each sign-in, so the same values mean the same request.
    pub fn to(request: &Fields, visit: &'a Visit<'a>, browser: &'a Browser<'a>) -> Self {
        let parts = ["client_id", "redirect_uri", "state", "code_challenge"];
        let id = short_hash(json!(parts.map(|name| request.first(name))).to_string());
        Self { visit, browser, id }
    }

    pub async fn lock(&self) -> Lock {
        Lock::take(self.visit.host, &self.record_key()).await
    }

    pub async fn status(&self) -> io::Result<Status> {
        if self.is_signed_in().await? {
            return Ok(Status::SignedIn);
        }
        let stored = self.visit.store().read(&self.record_key()).await?;
        let stored = stored.and_then(|text| sealed::open(&self.cipher_key(), &text));
        let stored: Option<Record> = stored.and_then(|plain| serde_json::from_slice(&plain).ok());
        // If two isolates took different answers, the one that reached the browser counts.
        let received = self.browser.answer_to(&self.id);
        let Some(answer) = received.or(stored.as_ref().map(|record| record.answer)) else {
            return Ok(Status::Open);
        };
        let record = stored.filter(|record| record.answer == answer);
        let allowed_at_ms = record.as_ref().map(|record| record.at_ms);
        let now_ms = self.visit.host.now_ms();
        let has_lapsed = answer.decision == Decision::Allow
            && allowed_at_ms.is_some_and(|at_ms| now_ms >= at_ms + CODE_SECONDS * 1000);
        Ok(if has_lapsed { Status::Lapsed } else { Status::Answered(answer, record) })
    }

    /// Keeps a new answer, and sends the browser to the client with it.
    pub async fn send(&self, record: &Record) -> Page {
        let plain = serde_json::to_vec(record).ok();
        if let Some(text) = plain.and_then(|plain| sealed::seal(&self.cipher_key(), &plain)) {
            // The store refuses this if another isolate has just taken the same answer. The client
            // must get ours all the same, since the browser follows only its latest request.
            let _ = self.visit.store().write(&self.record_key(), &text, Some(KEPT_SECONDS)).await;
        }
        self.redirect(record)
    }

    /// Sends the browser to the client with an earlier answer, unless the client turns out to have it.
    pub async fn send_again(&self, record: &Record) -> io::Result<Option<Page>> {
        let was_sent = self.browser.answer_to(&self.id).is_some();
        if let Some(code) = code_in(&record.location).filter(|_| was_sent) {
            for _ in 0..PAUSES {
                self.visit.host.sleep(PAUSE).await;
                if self.is_signed_in().await? {
                    return Ok(None);
                }
            }
            // This fails if it was noted a moment ago.
            let _ = self.visit.store().write(&resent_key(&code), "", Some(CODE_SECONDS)).await;
        }
        Ok(Some(self.redirect(record)))
    }

    /// The library writes under this key when the client redeems a code for this request.
    pub fn signed_in_key(&self) -> String {
        format!("signed-in:{}", self.id)
    }

    async fn is_signed_in(&self) -> io::Result<bool> {
        Ok(self.visit.store().read(&self.signed_in_key()).await?.is_some())
    }

    fn redirect(&self, record: &Record) -> Page {
        self.browser.remember(&self.id, record.answer, pages::redirect(&record.location))
    }

    fn record_key(&self) -> String {
        format!("answer:{}", short_hash(self.cipher_key()))
    }

    /// A record holds a code, so it cannot be read without the browser's cookie.
    fn cipher_key(&self) -> Vec<u8> {
        self.browser.key_for(&format!("answer {}", self.id))
    }
}

/// A code that is redeemed twice ends its sign-in, as it may have been stolen. An entry under this
/// key says that it was we who sent the code twice, so the second try is only refused.
pub fn resent_key(code: &str) -> String {
    format!("resent:{}", short_hash(code))
}

fn code_in(location: &str) -> Option<String> {
    let location = Url::parse(location).ok()?;
    Fields::parse(location.query()?).first("code").map(String::from)
}

fn short_hash(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes).get(..16).unwrap_or_default())
}
