//! Helps a page to take one answer to a question, when a double click, Back or a second tab sends
//! several.
//!
//! The requests of a double click overlap, so they take turns at a `Lock`. A later request may meet a
//! store that has not caught up, so the browser also keeps its latest answers in a cookie.

use std::{cell::RefCell, collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Page, browser::Browser};
use crate::host::Host;

const ANSWERS_COOKIE: &str = "answers";
const MOST_ANSWERS_KEPT: usize = 8;

/// A request that the runtime has stopped never gives its lock back.
const LOCK_MS: u64 = 15_000;
/// The runtime does not let one request wake another, so a request that waits looks again.
const LOCK_PAUSE: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Decision {
    Allow,
    Deny,
}

/// Two answers are equal if the same button of the same form was pressed twice.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub decision: Decision,
    pub form_shown_at_ms: u64,
}

impl Browser<'_> {
    /// Gives this browser's answer to `question`, if the reply to that answer has reached it.
    pub fn answer_to(&self, question: &str) -> Option<Answer> {
        let entry = self.entries().find_map(|entry| entry.strip_prefix(question));
        let (decision, time) = entry?.strip_prefix('.')?.split_once('.')?;
        let decision = if decision == "allow" { Decision::Allow } else { Decision::Deny };
        Some(Answer { decision, form_shown_at_ms: time.parse().ok()? })
    }

    /// Makes the browser remember its answer once it gets `reply`. `question` is an id in hex.
    pub fn remember(&self, question: &str, answer: Answer, reply: Page) -> Page {
        let decision = if answer.decision == Decision::Allow { "allow" } else { "deny" };
        let entry = format!("{question}.{decision}.{}", answer.form_shown_at_ms);
        let mut entries = vec![entry.as_str()];
        entries.extend(self.entries().filter(|entry| !entry.starts_with(question)));
        entries.truncate(MOST_ANSWERS_KEPT);
        self.set_cookie(reply, ANSWERS_COOKIE, &entries.join("|"))
    }

    fn entries(&self) -> impl Iterator<Item = &str> {
        self.cookie(ANSWERS_COOKIE).into_iter().flat_map(|list| list.split('|'))
    }
}

thread_local!(static LOCKED_UNTIL_MS: RefCell<BTreeMap<String, u64>> = RefCell::default());

/// While it lasts, no other request in this isolate gets a lock of the same name. Other isolates do.
pub struct Lock {
    name: String,
    until_ms: u64,
}

impl Lock {
    pub async fn take(host: &dyn Host, name: &str) -> Self {
        loop {
            if let Some(lock) = Self::try_take(name, host.now_ms()) {
                return lock;
            }
            host.sleep(LOCK_PAUSE).await;
        }
    }

    fn try_take(name: &str, now_ms: u64) -> Option<Self> {
        LOCKED_UNTIL_MS.with_borrow_mut(|locks| {
            locks.retain(|_, until_ms| *until_ms > now_ms);
            (!locks.contains_key(name)).then(|| {
                let until_ms = now_ms + LOCK_MS;
                locks.insert(name.into(), until_ms);
                Self { name: name.into(), until_ms }
            })
        })
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        LOCKED_UNTIL_MS.with_borrow_mut(|locks| {
            // If this lock has run out, the name may be another request's by now.
            if locks.get(&self.name) == Some(&self.until_ms) {
                locks.remove(&self.name);
            }
        });
    }
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests {
    use http::HeaderMap;

    use super::{super::browser::tests::after, *};

    #[test]
    fn a_browser_remembers_its_latest_answers_in_one_cookie() {
        let answer = |n: u64| Answer {
            decision: [Decision::Allow, Decision::Deny][n as usize % 2],
            form_shown_at_ms: n,
        };
        let mut headers = HeaderMap::new();
        for n in (0..20).chain([19, 19]) {
            let browser = Browser::of(&headers).unwrap();
            headers = after(&[&browser.remember(&format!("{n:02x}"), answer(n), Page::default())]);
        }
        let browser = Browser::of(&headers).unwrap();
        for n in 0..21 {
            let kept = (12..20).contains(&n).then(|| answer(n));
            assert_eq!(browser.answer_to(&format!("{n:02x}")), kept);
        }
    }

    #[test]
    fn a_lock_ends_when_it_is_dropped_or_has_run_out() {
        let first = Lock::try_take("a", 0).unwrap();
        assert!(Lock::try_take("a", LOCK_MS - 1).is_none());
        assert!(Lock::try_take("b", 0).is_some());
        let second = Lock::try_take("a", LOCK_MS).unwrap();
        drop(first);
        assert!(Lock::try_take("a", LOCK_MS).is_none());
        drop(second);
        assert!(Lock::try_take("a", LOCK_MS).is_some());
    }
}
