//! Timers that are cancelled when they are dropped.
//!
//! `worker::Delay` takes the timer's handle for a number, and newer runtimes return an object.

use std::{cell::RefCell, rc::Rc, time::Duration};

use futures::{
    FutureExt,
    channel::oneshot,
    future::{LocalBoxFuture, Shared},
};
use wasm_bindgen::prelude::*;
use worker::js_sys::Date;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = setTimeout)]
    fn set_timeout(callback: &Closure<dyn FnMut()>, milliseconds: f64) -> JsValue;

    #[wasm_bindgen(js_name = clearTimeout)]
    fn clear_timeout(handle: &JsValue);
}

/// One timer for all the deadlines of a request. Setting and clearing a timer is costly, and a
/// deadline is hardly ever reached, so a later deadline first waits on the timer that is there.
#[derive(Clone, Default)]
pub struct Alarm(Rc<RefCell<Option<Timer>>>);

#[derive(Clone)]
struct Timer {
    due_ms: f64,
    rung: Shared<LocalBoxFuture<'static, ()>>,
}

impl Alarm {
    pub async fn sleep(self, duration: Duration) {
        let due_ms = Date::now() + duration.as_secs_f64() * 1000.0;
        let earlier = self.0.borrow().clone().filter(|timer| timer.due_ms <= due_ms);
        if let Some(earlier) = earlier {
            earlier.rung.await;
        }
        let left = Duration::from_millis((due_ms - Date::now()) as u64);
        let rung = sleep(left).shared();
        self.0.replace(Some(Timer { due_ms, rung: rung.clone() }));
        rung.await;
    }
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
