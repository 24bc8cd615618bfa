//! A Worker's variables, secrets and bindings, and the settings that they make.

use std::{cell::RefCell, rc::Rc};

use wasm_bindgen::prelude::*;
use worker::{Env, web_sys::console};

use crate::config::{BadSetting, Login, Settings, Variables};

const WEAK_TOKEN: &str = r#"{"event":"weak_token","level":"warning","setting":"MCP_AUTH_TOKEN","message":"MCP_AUTH_TOKEN holds a weak token, which is short or easy to guess. `openssl rand -hex 32` makes a good one."}"#;

#[wasm_bindgen(module = "/src/edge/bindings.mjs")]
extern "C" {
    type Bindings;
    #[wasm_bindgen(constructor)]
    fn new(env: &Env) -> Bindings;
    #[wasm_bindgen(method)]
    fn text(this: &Bindings, name: &str) -> Option<String>;
    #[wasm_bindgen(method)]
    fn data(this: &Bindings, name: &str) -> Option<String>;
    #[wasm_bindgen(method, js_name = hyperdriveField)]
    fn hyperdrive_field(this: &Bindings, name: &str, field: &str) -> Option<String>;
    #[wasm_bindgen(method, js_name = allNames)]
    fn all_names(this: &Bindings) -> String;
    #[wasm_bindgen(method, js_name = wouldReadTheSameFrom)]
    fn would_read_the_same_from(this: &Bindings, env: &Env) -> bool;
}

/// Cloudflare can change a secret under a running isolate, so the last settings are reused only
/// after every value behind them has been compared.
pub fn settings(env: &Env) -> Result<Rc<Settings>, BadSetting> {
    thread_local!(static LAST: RefCell<Option<(Bindings, Rc<Settings>)>> = RefCell::default());
    LAST.with_borrow_mut(|last| match last {
        Some((bindings, settings)) if bindings.would_read_the_same_from(env) => {
            Ok(settings.clone())
        }
        _ => {
            let bindings = Bindings::new(env);
            let settings = Rc::new(Settings::read(&bindings)?);
            if settings.has_weak_token {
                console::log_1(&WEAK_TOKEN.into());
            }
            *last = Some((bindings, settings.clone()));
            Ok(settings)
        }
    })
}

impl Variables for Bindings {
    fn setting(&self, name: &str) -> Option<String> {
        // Without quotes in wrangler.toml, a variable arrives as a number, a boolean or an array.
        self.text(name).or_else(|| Some(self.data(name)?.replace(['[', ']', '"'], "")))
    }

    fn binding(&self, name: &str) -> Option<Login> {
        Some(Login {
            user: self.hyperdrive_field(name, "user")?,
            password: self.hyperdrive_field(name, "password")?.as_str().into(),
            database: self.hyperdrive_field(name, "database")?,
            options: None,
        })
    }

    fn json(&self, name: &str) -> Option<String> {
        self.text(name).or_else(|| self.data(name))
    }

    fn names(&self) -> Vec<String> {
        serde_json::from_str(&self.all_names()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use wasm_bindgen_test::wasm_bindgen_test;
    use worker::js_sys::{Function, eval};

    use super::*;

    const BINDING: &str =
        "new (class { user = 'u'; password = 'p'; database = 'd'; connect() {} })";

    fn env(fields: &str) -> Env {
        eval(&format!("({{ {fields} }})")).unwrap().unchecked_into()
    }

    fn change(env: &Env, statement: &str) {
        Function::new_with_args("env", statement).call1(&JsValue::NULL, env).unwrap();
    }

    #[wasm_bindgen_test]
    fn variables_of_any_toml_type_read_as_text() {
        let env = env("A: 'text', B: 500, C: true, D: ['sql', 'schema'], E: null");
        let read = ["A", "B", "C", "D", "E", "F"].map(|name| Bindings::new(&env).setting(name));
        assert_eq!(
            read.each_ref().map(Option::as_deref),
            [Some("text"), Some("500"), Some("true"), Some("sql,schema"), None, None]
        );
    }

    #[wasm_bindgen_test]
    fn a_list_and_its_json_text_read_alike() {
        let json = r#"[{"name":"a [b]"}]"#;
        let bindings = Bindings::new(&env(&format!("LIST: {json}, TEXT: '{json}'")));
        assert_eq!(bindings.names(), ["LIST", "TEXT"]);
        assert_eq!(["LIST", "TEXT"].map(|name| bindings.json(name).unwrap()), [json, json]);
    }

    #[wasm_bindgen_test]
    fn a_binding_is_no_variable_and_a_variable_no_binding() {
        let table = "{ user: 'u', password: 'p', database: 'd' }";
        let bindings = Bindings::new(&env(&format!("HYPERDRIVE: 'id', T: {table}, B: {BINDING}")));
        assert!(bindings.binding("HYPERDRIVE").is_none() && bindings.binding("T").is_none());
        assert_eq!(bindings.binding("B").unwrap().user, "u");
        assert_eq!((bindings.setting("B"), bindings.json("B")), (None, None));
    }

    #[wasm_bindgen_test]
    fn a_change_to_anything_that_was_read_is_seen() {
        let fields = format!("A: 'a', LIST: [{{ name: 'a' }}], B: {BINDING}, UNREAD: 1");
        for (statement, is_same) in [
            ("env.UNREAD = 2; env.LIST = [{ name: 'a' }]", true),
            ("env.A = 'b'", false),
            ("env.LIST[0].name = 'b'", false),
            ("env.B.password = 'q'", false),
            ("env.NEW = 1", false),
            ("delete env.UNREAD", false),
        ] {
            let env = env(&fields);
            let bindings = Bindings::new(&env);
            let _ = (bindings.setting("A"), bindings.json("LIST"));
            let _ = (bindings.binding("B"), bindings.names());
            change(&env, statement);
            assert_eq!(bindings.would_read_the_same_from(&env), is_same, "{statement}");
        }
    }

    #[wasm_bindgen_test]
    fn settings_are_kept_until_a_value_changes() {
        let env = env("DATABASE_URL: 'postgres://a@localhost/b', MCP_AUTH_TOKEN: 'weak'");
        let after = |statement| {
            change(&env, statement);
            settings(&env)
        };
        assert!(Rc::ptr_eq(&after("").unwrap(), &after("").unwrap()));
        assert!(after("").unwrap().has_weak_token);
        assert!(!after("env.MCP_AUTH_TOKEN = crypto.randomUUID()").unwrap().has_weak_token);
        assert_eq!(after("env.MAX_OUTPUT_CHARS = 2000").unwrap().max_output_chars, 2_000);
        assert_eq!(after("delete env.MAX_OUTPUT_CHARS").unwrap().max_output_chars, 25_000);
        assert_eq!(after("delete env.MCP_AUTH_TOKEN").unwrap_err().name, "MCP_AUTH_TOKEN");
        assert!(after("").is_err());
    }
}
