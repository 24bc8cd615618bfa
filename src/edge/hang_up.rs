//! Waits for a request's signal, which `worker::AbortSignal` can only be asked about.

use futures::channel::oneshot;
use wasm_bindgen::prelude::*;
use worker::AbortSignal;

/// Never ends under a compatibility date before 2026-11-17, unless `enable_request_signal` is set.
pub async fn hung_up(signal: AbortSignal) {
    if signal.aborted() {
        return;
    }
    let (sender, aborted) = oneshot::channel();
    let callback = Closure::once(move || {
        let _ = sender.send(());
    });
    // It throws only for a listener that is no function.
    let _ = signal.add_event_listener_with_callback("abort", callback.as_ref().unchecked_ref());
    let _listener = Listener { signal, callback };
    let _ = aborted.await;
}

/// A promise would do as well, but one that never settles never frees its callbacks.
struct Listener {
    signal: AbortSignal,
    callback: Closure<dyn FnMut()>,
}

impl Drop for Listener {
    fn drop(&mut self) {
        let callback = self.callback.as_ref().unchecked_ref();
        let _ = self.signal.remove_event_listener_with_callback("abort", callback);
    }
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, future::join3};
    use wasm_bindgen_test::wasm_bindgen_test;
    use worker::AbortController;

    use super::*;

    #[wasm_bindgen_test]
    async fn every_wait_ends_with_the_hang_up_and_none_before() {
        let controller = AbortController::default();
        let signal = controller.signal();
        let wait = || hung_up(signal.clone());
        assert_eq!(wait().now_or_never(), None);
        join3(wait(), wait(), async { controller.abort() }).await;
        assert_eq!(wait().now_or_never(), Some(()));
    }
}
