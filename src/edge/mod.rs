//! Cloudflare Workers: the entry point, and the only code that knows the platform.

mod bindings;
mod exchange;
mod host;
mod socket;
mod timer;

use std::rc::Rc;

use worker::{Context, Env, event, web_sys};

#[event(fetch)]
async fn fetch(
    request: web_sys::Request,
    env: Env,
    context: Context,
) -> worker::Result<web_sys::Response> {
    let served =
        crate::http::serve(Rc::new(host::Workers::new(env)), exchange::request(request)).await;
    if let Some(afterwards) = served.afterwards {
        context.wait_until(afterwards);
    }
    Ok(exchange::response(served.response)?)
}
