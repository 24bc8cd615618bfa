//! A timer that is cancelled when it is dropped.
//!
//! `worker::Delay` takes the timer's handle for a number, and newer runtimes return an object.

use std::time::Duration;

use futures::{channel::oneshot, future::LocalBoxFuture};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = setTimeout)]
    fn set_timeout(callback: &Closure<dyn FnMut()>, milliseconds: f64) -> JsValue;

    #[wasm_bindgen(js_name = clearTimeout)]
    fn clear_timeout(handle: &JsValue);
}

struct Pending {
    handle: JsValue,
    _callback: Closure<dyn FnMut()>,
}

impl Drop for Pending {
    fn drop(&mut self) {
        clear_timeout(&self.handle);
    }
}

pub fn sleep(duration: Duration) -> LocalBoxFuture<'static, ()> {
    Box::pin(async move {
        let (ring, rung) = oneshot::channel();
        let callback = Closure::once(move || ring.send(()).unwrap_or_default());
        let handle = set_timeout(&callback, duration.as_secs_f64() * 1000.0);
        let _pending = Pending { handle, _callback: callback };
        rung.await.unwrap_or_default();
    })
}
