//! Keeps an issuer's keys for the isolate, and bounds how often any caller can have them fetched.

use std::{cell::RefCell, rc::Rc, time::Duration};

use jsonwebtoken::Header;

use super::{download, key_set::KeySet};
use crate::{
    config::Issuer,
    host::{Host, within},
};

/// A key that the issuer has withdrawn can still let someone in for this long.
const LIFETIME_MS: u64 = 10 * 60_000;
/// Anyone can make up the id of a key, so fetches for an unknown key are at least this far apart.
const UNKNOWN_KEY_PAUSE_MS: u64 = 10_000;
const FAILURE_PAUSE_MS: u64 = 1_000;
const TIMEOUT: Duration = Duration::from_secs(5);
/// On Workers one request cannot await another's work, so it looks again this often.
const POLL: Duration = Duration::from_millis(20);

#[derive(Default)]
struct Cache {
    /// The cache holds for this issuer's URL and this URL of its keys.
    source: (String, Option<String>),
    keys: Option<Rc<KeySet>>,
    /// Each of these is a time, in milliseconds.
    fresh_until: u64,
    fetching_until: u64,
    no_retry_until: u64,
    no_search_until: u64,
    /// This says why the last fetch failed, if it did.
    failure: Option<String>,
}

enum Next {
    Answer(Result<Rc<KeySet>, String>),
    Wait,
    Fetch,
}

thread_local!(static CACHE: RefCell<Cache> = RefCell::default());

/// The keys that we have may still lack the one that `header` names.
pub async fn keys_for(
    header: &Header,
    issuer: &Issuer,
    host: &dyn Host,
) -> Result<Rc<KeySet>, String> {
    loop {
        match with_cache(issuer, |cache| cache.next(header, host.now_ms())) {
            Next::Answer(answer) => return answer,
            Next::Wait => host.sleep(POLL).await,
            Next::Fetch => break,
        }
    }
    let fetched = within(host, TIMEOUT, download::keys(issuer, host)).await;
    let fetched =
        fetched.unwrap_or_else(|| Err("the issuer did not answer in time".into())).map(Rc::new);
    with_cache(issuer, |cache| cache.record(&fetched, host.now_ms()));
    fetched
}

fn with_cache<T>(issuer: &Issuer, work: impl FnOnce(&mut Cache) -> T) -> T {
    CACHE.with_borrow_mut(|cache| {
        if (&cache.source.0, &cache.source.1) != (&issuer.url, &issuer.jwks_url) {
            *cache =
                Cache { source: (issuer.url.clone(), issuer.jwks_url.clone()), ..Cache::default() };
        }
        work(cache)
    })
}

impl Cache {
    fn next(&mut self, header: &Header, now: u64) -> Next {
        let fresh = self.keys.clone().filter(|_| now < self.fresh_until);
        match (fresh, self.failure.clone()) {
            (Some(keys), _) if keys.has_key_for(header) => return Next::Answer(Ok(keys)),
            _ if now < self.fetching_until => return Next::Wait,
            (Some(keys), failure) if now < self.no_search_until => {
                return Next::Answer(failure.map_or(Ok(keys), Err));
            }
            (None, Some(failure)) if now < self.no_retry_until => {
                return Next::Answer(Err(failure));
            }
            (Some(_), _) => self.no_search_until = now + UNKNOWN_KEY_PAUSE_MS,
            (None, _) => {}
        }
        // This is a time and not a flag, since the request that fetches may be killed.
        self.fetching_until = now + TIMEOUT.as_millis() as u64 + FAILURE_PAUSE_MS;
        Next::Fetch
    }

    fn record(&mut self, fetched: &Result<Rc<KeySet>, String>, now: u64) {
        self.fetching_until = 0;
        self.failure = fetched.as_ref().err().cloned();
        match fetched {
            Ok(keys) => (self.keys, self.fresh_until) = (Some(keys.clone()), now + LIFETIME_MS),
            Err(_) => self.no_retry_until = now + FAILURE_PAUSE_MS,
        }
    }
}
