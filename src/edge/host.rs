//! The `Host` of a deployed Worker.

use std::{
    cell::{Cell, OnceCell},
    future::ready,
    io,
    rc::Rc,
    time::Duration,
};

use futures::future::LocalBoxFuture;
use http::{Request, Response};
use serde_json::json;
use wasm_bindgen::prelude::*;
use worker::{
    AbortSignal, Delay, Env, RateLimiter,
    js_sys::{Date, Promise, Reflect},
    web_sys::{self, console},
};

use super::{
    bindings,
    clock::{self, Link},
    fetch::fetch,
    hang_up::hung_up,
    response::Chunks,
    socket::Tcp,
    thrown::settled,
};
use crate::{
    config::{BadSetting, Settings},
    host::{Clock, Connecting, Host, LogLine, Store},
    pool::Pool,
};

/// `Delay` wraps a longer wait round to none.
const LONGEST_SLEEP: Duration = Duration::from_millis(i32::MAX as u64);

#[wasm_bindgen(module = "/src/edge/oauth.mjs")]
extern "C" {
    #[wasm_bindgen(js_name = askOAuthLibrary)]
    fn ask_oauth_library(env: &Env, request: Option<&web_sys::Request>, question: &str) -> Promise;
}

/// Serves one request.
pub struct Workers {
    env: Env,
    /// Work between calls has none.
    request: Option<web_sys::Request>,
    signal: AbortSignal,
    stream: Cell<Option<Chunks>>,
    pool: Option<Rc<Pool>>,
    clock: OnceCell<Option<Link>>,
}

impl Workers {
    pub fn new(env: Env, request: web_sys::Request, pool: Option<Rc<Pool>>) -> Self {
        let (signal, request) = (request.signal().into(), Some(request));
        Self { env, signal, request, stream: Cell::default(), pool, clock: OnceCell::new() }
    }

    pub fn in_clock(env: Env, signal: AbortSignal, clock: Link) -> Self {
        Self {
            env,
            signal,
            request: None,
            stream: Cell::default(),
            pool: None,
            clock: Some(clock).into(),
        }
    }

    pub fn take_stream(&self) -> Option<Chunks> {
        self.stream.take()
    }

    /// `Env`'s own getters go by the name of a class, and fail alike for a binding that is absent
    /// and for one that is broken.
    fn binding(&self, name: &str) -> JsValue {
        Reflect::get(&self.env, &name.into()).unwrap_or_default()
    }
}

impl Host for Workers {
    fn settings(&self) -> Result<Rc<Settings>, BadSetting> {
        bindings::settings(&self.env)
    }

    fn connect<'a>(&'a self, name: &'a str, port: u16, may_start_tls: bool) -> Connecting<'a> {
        connected(Tcp::to(name, port, may_start_tls))
    }

    fn connect_through<'a>(&'a self, binding: &'a str) -> Connecting<'a> {
        connected(Tcp::through(&self.binding(binding)))
    }

    fn pool(&self) -> Option<&Pool> {
        self.pool.as_deref()
    }

    fn clock(&self) -> Option<&dyn Clock> {
        let link = self.clock.get_or_init(|| {
            let binding = Some(self.binding(clock::BINDING)).filter(JsValue::is_object);
            binding.map(|binding| Link::Binding(binding, self.signal.clone()))
        });
        link.as_ref().map(|link| link as _)
    }

    fn store(&self) -> Option<&dyn Store> {
        Some(self.clock.get()?.as_ref()?.store()?)
    }

    fn fetch(
        &self,
        request: Request<Vec<u8>>,
        most_bytes: usize,
    ) -> LocalBoxFuture<'_, io::Result<Response<Vec<u8>>>> {
        Box::pin(fetch(request, most_bytes))
    }

    fn ask_oauth_library(&self, question: String) -> LocalBoxFuture<'_, io::Result<String>> {
        let answer = ask_oauth_library(&self.env, self.request.as_ref(), &question);
        Box::pin(async { Ok(settled(Ok(answer)).await?.as_string().unwrap_or_default()) })
    }

    fn hung_up(&self) -> LocalBoxFuture<'static, ()> {
        Box::pin(hung_up(self.signal.clone()))
    }

    fn stream(&self, body: Chunks) {
        self.stream.set(Some(body));
    }

    fn sleep(&self, duration: Duration) -> LocalBoxFuture<'static, ()> {
        Box::pin(Delay::from(duration.min(LONGEST_SLEEP)))
    }

    fn now_ms(&self) -> u64 {
        Date::now() as u64
    }

    fn log(&self, line: LogLine) {
        console::log_1(&line().to_string().into());
    }

    fn admit<'a>(&'a self, key: &'a str) -> LocalBoxFuture<'a, bool> {
        Box::pin(async move {
            let limiter = self.binding("RATE_LIMITER");
            if limiter.is_null_or_undefined() {
                return true;
            }
            let outcome = limiter.unchecked_into::<RateLimiter>().limit(key.to_owned()).await;
            outcome.map(|outcome| outcome.success).unwrap_or_else(|error| {
                // The caller has a valid token, and a broken limiter should not take the server down.
                self.log(Box::new(
                    move || json!({ "event": "rate_limiter_failed", "message": error.to_string() }),
                ));
                true
            })
        })
    }
}

fn connected(socket: io::Result<Tcp>) -> Connecting<'static> {
    Box::pin(ready(socket.map(|socket| Box::new(socket) as _)))
}
