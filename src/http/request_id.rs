//! The ids that tie a reply to its log line.

use std::cell::RefCell;

/// Asking the runtime for random bytes costs the same for one id as for many.
const BATCH: usize = 64;

pub(super) fn next() -> String {
    thread_local!(static UNUSED: RefCell<Vec<String>> = RefCell::default());
    UNUSED.with_borrow_mut(|unused| {
        if unused.is_empty() {
            *unused = batch();
        }
        unused.pop().unwrap_or_default()
    })
}

fn batch() -> Vec<String> {
    let mut random = [[0; 16]; BATCH];
    // An id grants nothing, so a failure here is no reason to refuse a call.
    let _ = getrandom::fill(random.as_flattened_mut());
    random.map(|bytes| uuid::Builder::from_random_bytes(bytes).into_uuid().to_string()).into()
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_id_repeats_within_a_batch_or_across_batches() {
        let ids: HashSet<_> =
            (0..3 * BATCH).map(|_| uuid::Uuid::try_parse(&next()).unwrap()).collect();
        assert_eq!(ids.len(), 3 * BATCH);
    }
}
