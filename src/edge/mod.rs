//! Cloudflare Workers: the entry point, and the only code that knows the platform.
//!
//! A panic fails every request in the isolate, so where the `worker` crate unwraps what the runtime
//! throws or a client sends, these files use the bindings underneath it.

mod bindings;
mod clock;
mod fetch;
mod hang_up;
mod headers;
mod host;
mod request;
mod response;
mod socket;
mod store;
mod thrown;

use std::{rc::Rc, time::Duration};

use futures::{channel::oneshot, future::join};
use worker::{Context, Delay, Env, Result, event, js_sys::Reflect, web_sys};

use self::host::Workers;
use crate::{db::close_idle_connections, host::Host, pool::Pool};

/// The runtime sends a response only once we have yielded to it, and spins through a shorter wait.
const TIME_TO_SEND: Duration = Duration::from_millis(2);

#[event(fetch)]
async fn fetch(request: web_sys::Request, env: Env, context: Context) -> Result<web_sys::Response> {
    let (reply, response) = oneshot::channel();
    // When a client hangs up, the runtime abandons this future without dropping it. Under
    // `wait_until` the work ends in good order, and frees its memory. The box is there because
    // each future that `wait_until` wraps around this one would hold it twice.
    context.wait_until(Box::pin(answer(request, env, pool_in(&context), reply)));
    response.await.map_err(|_| "the request ended without a response")?
}

/// A Worker's sockets end with its request, and a Durable Object's do not. Local runs call this
/// module from one such object, whose state then stands in for the request's context.
fn pool_in(context: &Context) -> Option<Rc<Pool>> {
    thread_local!(static POOL: Rc<Pool> = Rc::default());
    let is_object = Reflect::has(context.as_ref(), &"blockConcurrencyWhile".into()) == Ok(true);
    is_object.then(|| POOL.with(Rc::clone))
}

async fn answer(
    request: web_sys::Request,
    env: Env,
    pool: Option<Rc<Pool>>,
    reply: oneshot::Sender<Result<web_sys::Response>>,
) {
    let host = Rc::new(Workers::new(env, Clone::clone(&request), pool));
    let request = request::from_runtime(request);
    // The runtime never reads the body of such a response, so a stream would wait for ever.
    let is_head = request.method() == http::Method::HEAD;
    let served = crate::http::serve(host.clone(), request).await;

    let stream = host.take_stream().filter(|_| !is_head);
    let (response, feeder) = match response::to_runtime(served.response, stream) {
        Ok((response, feeder)) => (Ok(response), feeder),
        Err(error) => (Err(error), None),
    };
    // It fails only if nobody waits for the response.
    let _ = reply.send(response);

    let feed = async {
        if let Some(feeder) = feeder {
            feeder.feed_until(host.hung_up()).await;
        }
    };
    let clean_up = async {
        if let Some(afterwards) = served.afterwards {
            Delay::from(TIME_TO_SEND).await;
            afterwards.await;
        }
    };
    join(feed, clean_up).await;
    close_idle_connections(&*host).await;
}
