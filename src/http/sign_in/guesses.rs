//! Limits the wrong tokens that one network can try.
//!
//! The store is shared but slow to agree, so each isolate also counts for itself, before it waits
//! for anything. That is what stops a burst.

use std::{cell::RefCell, collections::BTreeMap, io};

use super::Visit;

const MOST_GUESSES: u32 = 10;
pub const MINUTES: u64 = 10;
const PERIOD_MS: u64 = MINUTES * 60_000;
const MOST_NETWORKS: usize = 10_000;

struct Count {
    guesses: u32,
    until_ms: u64,
}

thread_local!(static COUNTS: RefCell<BTreeMap<String, Count>> = RefCell::default());

/// Counted as wrong, unless it is said to be right.
pub struct Guess {
    network: String,
    number: u32,
}

impl Guess {
    /// `None` once the network has had its share.
    pub async fn begin(visit: &Visit<'_>) -> io::Result<Option<Self>> {
        let network = visit.network();
        let noted = visit.library().guesses(&network).await?;
        let now = visit.host.now_ms();
        Ok(COUNTS.with_borrow_mut(|counts| {
            counts.retain(|_, count| count.until_ms > now);
            if counts.len() >= MOST_NETWORKS && !counts.contains_key(&network) {
                counts.pop_first();
            }
            let here = counts.get(&network).map_or(0, |count| count.guesses);
            let number = here.max(noted).saturating_add(1);
            (number <= MOST_GUESSES).then(|| {
                counts
                    .insert(network.clone(), Count { guesses: number, until_ms: now + PERIOD_MS });
                Self { network, number }
            })
        }))
    }

    /// Earlier wrong ones still count, or one token's holder could guess at the others for ever.
    pub fn was_right(self) {
        COUNTS.with_borrow_mut(|counts| {
            counts.entry(self.network).and_modify(|count| {
                count.guesses = count.guesses.saturating_sub(1);
            });
        });
    }

    pub async fn was_wrong(self, visit: &Visit<'_>) {
        // The store takes one write a second for a key. This isolate has the count regardless.
        let _ = visit.library().note_guesses(&self.network, self.number, MINUTES * 60).await;
    }
}
