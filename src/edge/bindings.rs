//! A Worker's variables, secrets and bindings, and the settings that they make.

use std::{cell::RefCell, rc::Rc};

use wasm_bindgen::prelude::*;
use worker::{js_sys::JSON, web_sys::console};

use crate::config::{BadSetting, Login, Settings, Variables};

const WEAK_TOKEN: &str = r#"{"event":"weak_token","level":"warning","setting":"MCP_AUTH_TOKEN","message":"MCP_AUTH_TOKEN holds a weak token, which is short or easy to guess. `openssl rand -hex 32` makes a good one."}"#;

#[wasm_bindgen]
extern "C" {
    pub type Env;
    #[wasm_bindgen(method, getter = HYPERDRIVE)]
    pub fn hyperdrive(this: &Env) -> JsValue;
    #[wasm_bindgen(method, getter = RATE_LIMITER)]
    pub fn rate_limiter(this: &Env) -> Option<worker::js_sys::Object>;

    type Hyperdrive;
    #[wasm_bindgen(method, getter)]
    fn user(this: &Hyperdrive) -> Option<String>;
    #[wasm_bindgen(method, getter)]
    fn password(this: &Hyperdrive) -> Option<String>;
    #[wasm_bindgen(method, getter)]
    fn database(this: &Hyperdrive) -> Option<String>;
}

#[wasm_bindgen(module = "/src/edge/bindings.mjs")]
extern "C" {
    type Bindings;
    #[wasm_bindgen(constructor)]
    fn new(env: &Env) -> Bindings;
    #[wasm_bindgen(method)]
    fn get(this: &Bindings, name: &str) -> Option<JsValue>;
    #[wasm_bindgen(method, js_name = wouldReadTheSameFrom)]
    fn would_read_the_same_from(this: &Bindings, env: &Env) -> bool;
}

impl Env {
    /// Cloudflare can change a secret under a running isolate, so the last settings are reused
    /// only after every value behind them has been compared.
    pub fn settings(&self) -> Result<Rc<Settings>, BadSetting> {
        thread_local!(static LAST: RefCell<Option<(Bindings, Rc<Settings>)>> = RefCell::default());
        LAST.with_borrow_mut(|last| match last {
            Some((bindings, settings)) if bindings.would_read_the_same_from(self) => {
                Ok(settings.clone())
            }
            _ => {
                let bindings = Bindings::new(self);
                let settings = Rc::new(Settings::read(&bindings)?);
                if settings.has_weak_token {
                    console::log_1(&WEAK_TOKEN.into());
                }
                *last = Some((bindings, settings.clone()));
                Ok(settings)
            }
        })
    }
}

impl Variables for Bindings {
    fn setting(&self, name: &str) -> Option<String> {
        // Without quotes in wrangler.toml, a variable arrives as a number, a boolean or an array.
        let value = self.get(name)?;
        value.as_string().or_else(|| {
            JSON::stringify(&value).ok()?.as_string().map(|json| json.replace(['[', ']', '"'], ""))
        })
    }

    fn hyperdrive(&self) -> Option<Login> {
        let binding: Hyperdrive = self.get("HYPERDRIVE")?.unchecked_into();
        Some(Login {
            user: binding.user()?,
            password: binding.password()?.as_str().into(),
            database: binding.database()?,
            options: None,
        })
    }
}

#[cfg(test)]
mod tests {
    use sha2::{Digest, Sha256};
    use wasm_bindgen_test::wasm_bindgen_test;
    use worker::js_sys::Reflect;

    use super::*;

    fn env(json: &str) -> Env {
        JSON::parse(json).unwrap().unchecked_into()
    }

    #[wasm_bindgen_test]
    fn variables_of_any_toml_type_read_as_text() {
        let env = env(r#"{"A": "text", "B": 500, "C": true, "D": ["sql", "schema"], "E": null}"#);
        let read = ["A", "B", "C", "D", "E", "F"].map(|name| Bindings::new(&env).setting(name));
        assert_eq!(
            read.each_ref().map(Option::as_deref),
            [Some("text"), Some("500"), Some("true"), Some("sql,schema"), None, None]
        );
    }

    #[wasm_bindgen_test]
    fn a_variable_named_like_the_binding_is_no_binding() {
        let bindings = Bindings::new(&env(r#"{"HYPERDRIVE": "some id"}"#));
        assert!(Variables::hyperdrive(&bindings).is_none());
    }

    #[wasm_bindgen_test]
    fn a_changed_added_or_removed_value_counts_from_the_next_request() {
        let env = env(r#"{"DATABASE_URL": "postgres://a@localhost/b", "MCP_AUTH_TOKEN": "old"}"#);
        let after = |name: &str, value: JsValue| {
            Reflect::set(&env, &name.into(), &value).unwrap();
            env.settings()
        };
        assert!(Rc::ptr_eq(&env.settings().unwrap(), &env.settings().unwrap()));
        let settings = after("MCP_AUTH_TOKEN", "new".into()).unwrap();
        assert_eq!(*settings.token_digests[0].expose(), *Sha256::digest("new"));
        assert!(after("ALLOW_WRITES", "true".into()).unwrap().write_grant().is_some());
        assert!(after("ALLOW_WRITES", JsValue::UNDEFINED).unwrap().write_grant().is_none());
        for password in ["one", "two"] {
            let binding = format!(r#"{{"user": "u", "password": "{password}", "database": "d"}}"#);
            let settings = after("HYPERDRIVE", JSON::parse(&binding).unwrap()).unwrap();
            assert_eq!(settings.endpoint.login.password.expose(), password);
        }
        assert_eq!(after("MCP_AUTH_TOKEN", JsValue::UNDEFINED).unwrap_err().name, "MCP_AUTH_TOKEN");
        assert!(env.settings().is_err());
    }
}
