//! Cloudflare Workers: the entry point, and the only code that knows the platform.

mod bindings;
mod exchange;
mod host;
mod socket;
mod timer;

use std::{rc::Rc, time::Duration};

use futures::channel::oneshot;
use worker::{Context, Env, event, web_sys};

#[event(fetch)]
async fn fetch(
    request: web_sys::Request,
    env: Env,
    context: Context,
) -> worker::Result<web_sys::Response> {
    let (sender, response) = oneshot::channel();
    // When a client hangs up, the runtime abandons its request without dropping our future, whose
    // memory would be lost for good. Under `wait_until` the call runs to its end.
    context.wait_until(async move {
        let host = Rc::new(host::Workers::new(env));
        let served = crate::http::serve(host.clone(), exchange::request(request)).await;
        drop(sender.send(exchange::response(served.response)));
        // The runtime sends the response only once we have yielded to it. It would spin through
        // a shorter wait.
        timer::sleep(Duration::from_millis(2)).await;
        host.write_log();
        if let Some(afterwards) = served.afterwards {
            afterwards.await;
        }
    });
    Ok(response.await.map_err(|_| worker::Error::from("the call ended without a response"))??)
}
