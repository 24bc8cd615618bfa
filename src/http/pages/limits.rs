//! Limits what one network can do without a token: guess at one, and make us write to the store,
//! whose free plan has 1,000 writes a day.
//!
//! The store is shared but slow to agree, so each isolate also counts for itself. That is what
//! stops a burst.

use std::{cell::RefCell, collections::BTreeMap, io, net::IpAddr};

use http::request::Parts;

use crate::{access::sign_in::Store, config::Settings, host::Host};

const MOST_GUESSES: u32 = 10;
pub const MINUTES: u64 = 10;
/// A sign-in takes up to three steps, and one that succeeds clears its network's count.
const MOST_STEPS_A_DAY: u32 = 100;
/// Noting the count is a write too, so it is not done at every step.
const STEPS_BETWEEN_NOTES: u32 = 10;
const DAY_SECONDS: u64 = 24 * 60 * 60;
const MOST_COUNTS: usize = 10_000;

/// Where a request comes from, and where its counts are kept.
pub struct Visitor<'a> {
    host: &'a dyn Host,
    /// Only the built-in sign-in has a store.
    store: Option<Store<'a>>,
    pub network: String,
}

impl<'a> Visitor<'a> {
    /// Names the network by a header that Cloudflare sets. One subscriber has a whole IPv6 /64.
    pub fn of(host: &'a dyn Host, settings: &Settings, request: &Parts) -> Self {
        let address = request.headers.get("cf-connecting-ip");
        let address = address.and_then(|value| value.to_str().ok()?.parse::<IpAddr>().ok());
        let network = match address.map(|address| address.to_canonical()) {
            Some(IpAddr::V4(address)) => address.to_string(),
            Some(IpAddr::V6(address)) => format!("{:x}/64", address.to_bits() >> 64),
            None => "unknown".into(),
        };
        Self { host, store: settings.sign_in.as_ref().map(|_| Store(host)), network }
    }
}

struct Count {
    number: u32,
    until_ms: u64,
}

thread_local!(static COUNTS: RefCell<BTreeMap<String, Count>> = RefCell::default());

/// One guess or step, which has been added to its count.
struct Turn {
    key: String,
    number: u32,
    /// The count is kept for this long after this turn.
    seconds: u64,
}

impl Turn {
    /// Gives `None` once there have been `most`.
    async fn take(
        visitor: &Visitor<'_>,
        key: String,
        most: u32,
        seconds: u64,
    ) -> io::Result<Option<Self>> {
        let number = count(visitor, &key).await?.saturating_add(1);
        if number > most {
            return Ok(None);
        }
        let until_ms = visitor.host.now_ms() + seconds * 1000;
        COUNTS.with_borrow_mut(|counts| {
            if counts.len() >= MOST_COUNTS && !counts.contains_key(&key) {
                counts.pop_first();
            }
            counts.insert(key.clone(), Count { number, until_ms });
        });
        Ok(Some(Self { key, number, seconds }))
    }

    async fn note(&self, visitor: &Visitor<'_>, number: u32) {
        // The store takes one write a second for a key. This isolate has the count regardless.
        if let Some(store) = visitor.store {
            let _ = store.write(&self.key, &number.to_string(), Some(self.seconds)).await;
        }
    }

    fn take_back(&self, turns: u32) {
        COUNTS.with_borrow_mut(|counts| {
            if let Some(count) = counts.get_mut(&self.key) {
                count.number = count.number.saturating_sub(turns);
            }
        });
    }
}

/// Gives this isolate's count or the store's, whichever is higher.
async fn count(visitor: &Visitor<'_>, key: &str) -> io::Result<u32> {
    let noted = match visitor.store {
        Some(store) => store.read(key).await?.and_then(|text| text.parse().ok()),
        None => None,
    };
    let now = visitor.host.now_ms();
    let here = COUNTS.with_borrow_mut(|counts| {
        counts.retain(|_, count| count.until_ms > now);
        counts.get(key).map(|count| count.number)
    });
    Ok(here.max(noted).unwrap_or(0))
}

/// A token that was typed. It counts as wrong unless it is said to be right.
pub struct Guess(Turn);

impl Guess {
    /// Gives `None` once the network has had its share.
    pub async fn begin(visitor: &Visitor<'_>) -> io::Result<Option<Self>> {
        Ok(Turn::take(visitor, Self::key(visitor), MOST_GUESSES, MINUTES * 60).await?.map(Self))
    }

    pub async fn are_used_up(visitor: &Visitor<'_>) -> io::Result<bool> {
        Ok(count(visitor, &Self::key(visitor)).await? >= MOST_GUESSES)
    }

    /// Earlier wrong ones still count, or one token's holder could guess at the others for ever.
    pub fn was_right(self) {
        self.0.take_back(1);
    }

    pub async fn was_wrong(self, visitor: &Visitor<'_>) {
        self.0.note(visitor, self.0.number).await;
    }

    fn key(visitor: &Visitor<'_>) -> String {
        format!("guesses:{}", visitor.network)
    }
}

/// A registration, a view of the consent page or an answer to it. Each can write to the store.
pub struct Step(Turn);

impl Step {
    /// Gives `None` once the network has had today's share.
    pub async fn begin(visitor: &Visitor<'_>) -> io::Result<Option<Self>> {
        let day = visitor.host.now_ms() / 1000 / DAY_SECONDS;
        let key = format!("steps:{day}:{}", visitor.network);
        let turn = Turn::take(visitor, key, MOST_STEPS_A_DAY, DAY_SECONDS).await?;
        if let Some(turn) = turn.as_ref().filter(|turn| turn.number % STEPS_BETWEEN_NOTES == 0) {
            turn.note(visitor, turn.number).await;
        }
        Ok(turn.map(Self))
    }

    /// A whole office can share one address, so sign-ins that succeed do not add up.
    pub async fn signed_in(self, visitor: &Visitor<'_>) {
        self.0.take_back(u32::MAX);
        if self.0.number >= STEPS_BETWEEN_NOTES {
            self.0.note(visitor, 0).await;
        }
    }

    /// Gives the time until the next day's share begins.
    pub fn seconds_left(visitor: &Visitor<'_>) -> u64 {
        DAY_SECONDS - visitor.host.now_ms() / 1000 % DAY_SECONDS
    }
}
