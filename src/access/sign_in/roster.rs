//! Keeps a sign-in from coming back to life when its token is removed and later restored.
//!
//! Settings have no history, so the store keeps a roster of the tokens that the deployment had when
//! it was last seen. A token that is missing from that roster counts only for sign-ins made since.

use std::{cell::RefCell, collections::BTreeMap, io};

use serde::{Deserialize, Serialize};

use super::store::Store;
use crate::{access::own_tokens, config::Settings, host::Host};

const KEY: &str = "roster";
/// The store may take this long to show another location's write, so an isolate looks again.
const KEPT_MS: u64 = 60_000;
/// This much of a fingerprint tells a deployment's tokens apart.
const ID_CHARS: usize = 8;

#[derive(Clone, Serialize, Deserialize)]
pub struct Roster {
    written_at_ms: u64,
    /// This maps each token's id to the time from which its sign-ins count.
    since_ms: BTreeMap<String, u64>,
}

/// The roster as this isolate last worked it out.
struct Known {
    roster: Roster,
    read_at_ms: u64,
}

thread_local!(static KNOWN: RefCell<Option<Known>> = RefCell::default());

impl Roster {
    /// Says whether this isolate has yet to hold the deployment's tokens against the store.
    pub fn is_unchecked(settings: &Settings) -> bool {
        known(&ids(settings)).is_none()
    }

    /// Gives the roster for today's tokens, and brings the store up to date with it.
    pub async fn current(host: &dyn Host, settings: &Settings) -> io::Result<Self> {
        let (ids, now_ms, store) = (ids(settings), host.now_ms(), Store(host));
        let last_read_ms = match known(&ids) {
            Some((roster, read_at_ms)) if now_ms < read_at_ms + KEPT_MS => return Ok(roster),
            other => other.map(|(_, read_at_ms)| read_at_ms),
        };
        let stored = store.read(KEY).await?.and_then(|text| serde_json::from_str(&text).ok());
        let roster = Self::after(stored.as_ref(), ids, now_ms);
        // Only an isolate's first look writes, or two versions that run side by side would keep
        // overwriting each other.
        if last_read_ms.is_none() && stored.is_none_or(|old| old.since_ms != roster.since_ms) {
            // If this fails, the next isolate that starts writes the same.
            let _ = store.write(KEY, &serde_json::to_string(&roster)?, None).await;
        }
        KNOWN.set(Some(Known { roster: roster.clone(), read_at_ms: now_ms }));
        Ok(roster)
    }

    /// Gives the time from which a token's sign-ins count, or `None` if the token is gone.
    pub fn since_ms(&self, fingerprint: &str) -> Option<u64> {
        self.since_ms.get(fingerprint.get(..ID_CHARS)?).copied()
    }

    /// A new token counts from the time when it was last known to be missing, and not from now. So
    /// all isolates agree, however late they learn of it. Without a roster, every sign-in counts.
    fn after(stored: Option<&Self>, ids: Vec<String>, now_ms: u64) -> Self {
        let entry = |id: String| {
            let since =
                stored.map_or(0, |old| *old.since_ms.get(&id).unwrap_or(&old.written_at_ms));
            (id, since)
        };
        Self { written_at_ms: now_ms, since_ms: ids.into_iter().map(entry).collect() }
    }
}

fn known(ids: &[String]) -> Option<(Roster, u64)> {
    KNOWN.with_borrow(|known| {
        let known = known.as_ref().filter(|known| known.roster.since_ms.keys().eq(ids))?;
        Some((known.roster.clone(), known.read_at_ms))
    })
}

fn ids(settings: &Settings) -> Vec<String> {
    let mut ids = own_tokens::fingerprints(settings);
    ids.iter_mut().for_each(|id| id.truncate(ID_CHARS));
    ids.sort();
    ids.dedup();
    ids
}
