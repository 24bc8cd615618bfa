//! The `Host` of a deployed Worker.

use std::{cell::RefCell, io, rc::Rc, time::Duration};

use futures::future::LocalBoxFuture;
use serde_json::json;
use wasm_bindgen::JsCast;
use worker::{RateLimiter, js_sys::Date, web_sys::console};

use super::{bindings::Env, socket::Tcp, task};
use crate::{
    config::{BadSetting, Route, Settings, Tls},
    host::{Host, LogLine},
    pg::Stream,
};

pub struct Workers {
    env: Env,
    /// Making and writing a line takes long enough to be worth doing after the reply.
    unwritten_log: RefCell<Vec<LogLine>>,
}

impl Workers {
    pub fn new(env: Env) -> Self {
        Self { env, unwritten_log: RefCell::default() }
    }

    pub fn write_log(&self) {
        for line in self.unwritten_log.take() {
            console::log_1(&line().to_string().into());
        }
    }
}

impl Host for Workers {
    fn settings(&self) -> Result<Rc<Settings>, BadSetting> {
        self.env.settings()
    }

    fn connect<'a>(&'a self, route: &'a Route) -> LocalBoxFuture<'a, io::Result<Box<dyn Stream>>> {
        let socket = match route {
            Route::Hyperdrive => Tcp::through(&self.env.hyperdrive()),
            Route::Direct { host, port, tls } => Tcp::to(host, *port, *tls != Tls::Off),
        };
        Box::pin(std::future::ready(socket.map(|socket| Box::new(socket) as _)))
    }

    fn sleep(&self, duration: Duration) -> LocalBoxFuture<'static, ()> {
        Box::pin(task::sleep(duration))
    }

    fn now_ms(&self) -> u64 {
        Date::now() as u64
    }

    fn log(&self, line: LogLine) {
        self.unwritten_log.borrow_mut().push(line);
    }

    fn admit<'a>(&'a self, key: &'a str) -> LocalBoxFuture<'a, bool> {
        Box::pin(async move {
            let Some(limiter) = self.env.rate_limiter() else {
                return true;
            };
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
