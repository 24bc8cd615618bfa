//! Cloudflare Workers: the entry point, and the only code that knows the platform.
//!
//! A small call spends more on crossing between Rust and the runtime than on its own work. So each
//! `.mjs` file does in one call what its `.rs` file would need several for.

mod bindings;
mod exchange;
mod host;
mod socket;
mod task;

use std::{rc::Rc, time::Duration};

use wasm_bindgen::prelude::*;
use worker::{js_sys::Promise, web_sys::Request, worker_sys::Context};

use self::{bindings::Env, exchange::Exchange, host::Workers};

#[wasm_bindgen]
pub fn fetch(request: Request, env: Env, context: Context) -> Promise {
    let exchange = Rc::new(Exchange::new(request));
    let work = task::spawn(Box::pin(answer(exchange.clone(), env)));
    exchange.response_of(context, work)
}

async fn answer(exchange: Rc<Exchange>, env: Env) {
    let host = Rc::new(Workers::new(env));
    let served = crate::http::serve(host.clone(), exchange.request()).await;
    exchange.send(served.response);
    // The runtime sends the response only once we have yielded to it. It would spin through a
    // shorter wait.
    task::sleep(Duration::from_millis(2)).await;
    host.write_log();
    if let Some(afterwards) = served.afterwards {
        afterwards.await;
    }
}
