//! Cloudflare Workers: the entry point, and the only code that knows the platform.

mod bindings;
mod exchange;
mod host;
mod socket;
mod timer;

use std::{rc::Rc, time::Duration};

use wasm_bindgen::prelude::*;
use worker::{Context, Env, js_sys::Promise, web_sys, worker_sys};

#[wasm_bindgen]
pub fn fetch(request: web_sys::Request, env: Env, context: worker_sys::Context) -> Promise {
    let mut outcomes = None;
    let response = Promise::new(&mut |resolve, reject| outcomes = Some((resolve, reject)));
    // When a client hangs up, the runtime abandons its request without dropping our future, whose
    // memory would be lost for good. Under `wait_until` the call runs to its end.
    Context::new(context).wait_until(async move {
        let Some((resolve, reject)) = outcomes else { return };
        let host = Rc::new(host::Workers::new(env));
        let served = crate::http::serve(host.clone(), exchange::request(request)).await;
        // Settling a promise cannot throw.
        let _ = match exchange::response(served.response) {
            Ok(response) => resolve.call1(&JsValue::UNDEFINED, &response),
            Err(error) => reject.call1(&JsValue::UNDEFINED, &error),
        };
        // The runtime sends the response only once we have yielded to it. It would spin through
        // a shorter wait.
        timer::sleep(Duration::from_millis(2)).await;
        host.write_log();
        if let Some(afterwards) = served.afterwards {
            afterwards.await;
        }
    });
    response
}
