//! The `Host` of a deployed Worker.

use std::{cell::RefCell, io, time::Duration};

use futures::future::LocalBoxFuture;
use serde_json::json;
use wasm_bindgen::{JsCast, JsValue};
use worker::{
    Env, RateLimiter,
    js_sys::{Date, JSON, Reflect},
    web_sys::console,
    worker_sys,
};

use super::{
    bindings::{Hyperdrive, constant, object},
    socket::Socket,
    timer::Alarm,
};
use crate::{
    config::{Login, Route, Tls},
    host::Host,
    pg::Stream,
};

pub struct Workers {
    env: Env,
    alarm: Alarm,
    /// Writing a line takes long enough to be worth doing after the reply.
    unwritten_log: RefCell<Vec<String>>,
}

impl Workers {
    pub fn new(env: Env) -> Self {
        Self { env, alarm: Alarm::default(), unwritten_log: RefCell::default() }
    }

    pub fn write_log(&self) {
        for line in self.unwritten_log.take() {
            console::log_1(&line.into());
        }
    }

    fn binding(&self, name: &str) -> Option<JsValue> {
        Reflect::get(&self.env, &constant(name))
            .ok()
            .filter(|value| !value.is_undefined() && !value.is_null())
    }

    fn hyperdrive_binding(&self) -> Option<Hyperdrive> {
        self.binding("HYPERDRIVE").map(JsCast::unchecked_into)
    }
}

impl Host for Workers {
    fn setting(&self, name: &str) -> Option<String> {
        // Without quotes in wrangler.toml, a variable arrives as a number, a boolean or an array.
        let value = self.binding(name)?;
        value.as_string().or_else(|| {
            JSON::stringify(&value).ok()?.as_string().map(|json| json.replace(['[', ']', '"'], ""))
        })
    }

    fn hyperdrive(&self) -> Option<Login> {
        let binding = self.hyperdrive_binding()?;
        Some(Login {
            user: binding.user()?,
            password: binding.password()?.as_str().into(),
            database: binding.database()?,
            options: None,
        })
    }

    fn connect<'a>(&'a self, route: &'a Route) -> LocalBoxFuture<'a, io::Result<Box<dyn Stream>>> {
        let raw = match route {
            Route::Hyperdrive => self
                .hyperdrive_binding()
                .ok_or(JsValue::UNDEFINED)
                .and_then(|binding| binding.connect()),
            Route::Direct { host, port, tls } => worker_sys::connect(
                object(&[("hostname", host.into()), ("port", (*port).into())]),
                object(&[(
                    "secureTransport",
                    if *tls == Tls::Off { "off" } else { "starttls" }.into(),
                )]),
            ),
        };
        Box::pin(std::future::ready(Socket::new(raw).map(|socket| Box::new(socket) as _)))
    }

    fn sleep(&self, duration: Duration) -> LocalBoxFuture<'static, ()> {
        Box::pin(self.alarm.clone().sleep(duration))
    }

    fn now_ms(&self) -> u64 {
        Date::now() as u64
    }

    fn log(&self, line: &serde_json::Value) {
        self.unwritten_log.borrow_mut().push(line.to_string());
    }

    fn admit<'a>(&'a self, key: &'a str) -> LocalBoxFuture<'a, bool> {
        Box::pin(async move {
            let Some(limiter) = self.binding("RATE_LIMITER").map(RateLimiter::unchecked_from_js)
            else {
                return true;
            };
            limiter.limit(key.to_owned()).await.map(|outcome| outcome.success).unwrap_or_else(
                |error| {
                    // The caller has a valid token, and a broken limiter should not take the server down.
                    self.log(
                        &json!({ "event": "rate_limiter_failed", "message": error.to_string() }),
                    );
                    true
                },
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use wasm_bindgen_test::wasm_bindgen_test;

    use super::*;
    use crate::host::within;

    fn host(env: &str) -> Workers {
        Workers::new(JSON::parse(env).unwrap().unchecked_into())
    }

    #[wasm_bindgen_test]
    fn variables_of_any_toml_type_read_as_text() {
        let host = host(r#"{"A": "text", "B": 500, "C": true, "D": ["sql", "schema"], "E": null}"#);
        let read = ["A", "B", "C", "D", "E", "F"].map(|name| host.setting(name));
        assert_eq!(
            read.each_ref().map(Option::as_deref),
            [Some("text"), Some("500"), Some("true"), Some("sql,schema"), None, None]
        );
    }

    #[wasm_bindgen_test]
    fn a_variable_named_like_the_binding_is_no_binding() {
        assert!(host(r#"{"HYPERDRIVE": "some id"}"#).hyperdrive().is_none());
    }

    #[wasm_bindgen_test]
    async fn a_deadline_ends_only_work_that_is_late() {
        let host = host("{}");
        assert_eq!(
            within(&host, Duration::from_millis(1), std::future::pending::<()>()).await,
            None
        );
        assert_eq!(within(&host, Duration::from_secs(60), async { 7 }).await, Some(7));
    }

    #[wasm_bindgen_test]
    async fn a_deadline_neither_ends_with_an_earlier_one_nor_waits_for_a_later_one() {
        let host = host("{}");
        let pause = |ms| super::super::timer::sleep(Duration::from_millis(ms));
        assert_eq!(within(&host, Duration::from_millis(20), pause(1)).await, Some(()));
        assert_eq!(within(&host, Duration::from_secs(600), pause(40)).await, Some(()));
        assert_eq!(within(&host, Duration::from_millis(1), pause(60_000)).await, None);
    }
}
