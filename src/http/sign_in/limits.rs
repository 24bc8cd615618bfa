//! Limits what one network can do without a token: guess at one, and make us write to the store,
//! whose free plan has 1,000 writes a day.
//!
//! The store is shared but slow to agree, so each isolate also counts for itself. That is what
//! stops a burst.

use std::{cell::RefCell, collections::BTreeMap, io};

use super::Visit;

const MOST_GUESSES: u32 = 10;
pub const MINUTES: u64 = 10;
/// A sign-in takes up to three steps, and one that succeeds clears its network's count.
const MOST_STEPS_A_DAY: u32 = 100;
/// Noting the count is a write too, so it is not done at every step.
const STEPS_BETWEEN_NOTES: u32 = 10;
const DAY_SECONDS: u64 = 24 * 60 * 60;
const MOST_COUNTS: usize = 10_000;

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
        visit: &Visit<'_>,
        key: String,
        most: u32,
        seconds: u64,
    ) -> io::Result<Option<Self>> {
        let number = count(visit, &key).await?.saturating_add(1);
        if number > most {
            return Ok(None);
        }
        let until_ms = visit.host.now_ms() + seconds * 1000;
        COUNTS.with_borrow_mut(|counts| {
            if counts.len() >= MOST_COUNTS && !counts.contains_key(&key) {
                counts.pop_first();
            }
            counts.insert(key.clone(), Count { number, until_ms });
        });
        Ok(Some(Self { key, number, seconds }))
    }

    async fn note(&self, visit: &Visit<'_>, number: u32) {
        // The store takes one write a second for a key. This isolate has the count regardless.
        let _ = visit.store().write(&self.key, &number.to_string(), Some(self.seconds)).await;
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
async fn count(visit: &Visit<'_>, key: &str) -> io::Result<u32> {
    let noted = visit.store().read(key).await?.and_then(|text| text.parse().ok());
    let now = visit.host.now_ms();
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
    pub async fn begin(visit: &Visit<'_>) -> io::Result<Option<Self>> {
        Ok(Turn::take(visit, Self::key(visit), MOST_GUESSES, MINUTES * 60).await?.map(Self))
    }

    pub async fn are_used_up(visit: &Visit<'_>) -> io::Result<bool> {
        Ok(count(visit, &Self::key(visit)).await? >= MOST_GUESSES)
    }

    /// Earlier wrong ones still count, or one token's holder could guess at the others for ever.
    pub fn was_right(self) {
        self.0.take_back(1);
    }

    pub async fn was_wrong(self, visit: &Visit<'_>) {
        self.0.note(visit, self.0.number).await;
    }

    fn key(visit: &Visit<'_>) -> String {
        format!("guesses:{}", visit.network())
    }
}

/// A registration, a view of the consent page or an answer to it. Each can write to the store.
pub struct Step(Turn);

impl Step {
    /// Gives `None` once the network has had today's share.
    pub async fn begin(visit: &Visit<'_>) -> io::Result<Option<Self>> {
        let day = visit.host.now_ms() / 1000 / DAY_SECONDS;
        let key = format!("steps:{day}:{}", visit.network());
        let turn = Turn::take(visit, key, MOST_STEPS_A_DAY, DAY_SECONDS).await?;
        if let Some(turn) = turn.as_ref().filter(|turn| turn.number % STEPS_BETWEEN_NOTES == 0) {
            turn.note(visit, turn.number).await;
        }
        Ok(turn.map(Self))
    }

    /// A whole office can share one address, so sign-ins that succeed do not add up.
    pub async fn signed_in(self, visit: &Visit<'_>) {
        self.0.take_back(u32::MAX);
        if self.0.number >= STEPS_BETWEEN_NOTES {
            self.0.note(visit, 0).await;
        }
    }

    /// Gives the time until the next day's share begins.
    pub fn seconds_left(visit: &Visit<'_>) -> u64 {
        DAY_SECONDS - visit.host.now_ms() / 1000 % DAY_SECONDS
    }
}
