//! Any request body, and any arguments for each tool: a JSON reply that blames the caller or the
//! missing database, never the server.

#![no_main]

use std::{io, rc::Rc, time::Duration};

use futures::{executor::block_on, future::LocalBoxFuture, stream::LocalBoxStream};
use ntl_postgres_mcp_server::{
    config::{BadSetting, Login, Settings, Variables},
    host::{Connecting, Host, LogLine},
    http::serve,
};
use serde_json::{Value, json};

struct Offline {
    writes: bool,
}

impl Variables for Offline {
    fn setting(&self, name: &str) -> Option<String> {
        match name {
            "MCP_AUTH_TOKEN" => Some("token".into()),
            "ALLOW_WRITES" => Some(self.writes.to_string()),
            _ => None,
        }
    }

    fn binding(&self, _: &str) -> Option<Login> {
        Some(Login::default())
    }

    fn json(&self, name: &str) -> Option<String> {
        self.setting(name)
    }

    fn names(&self) -> Vec<String> {
        Vec::new()
    }
}

impl Host for Offline {
    fn clock(&self) -> Option<&dyn ntl_postgres_mcp_server::host::Clock> {
        None
    }

    fn store(&self) -> Option<&dyn ntl_postgres_mcp_server::host::Store> {
        None
    }

    fn pool(&self) -> Option<&ntl_postgres_mcp_server::pool::Pool> {
        None
    }

    fn settings(&self) -> Result<Rc<Settings>, BadSetting> {
        Settings::read(self).map(Rc::new)
    }

    fn connect<'a>(&'a self, _: &'a str, _: u16, _: bool) -> Connecting<'a> {
        not_connected()
    }

    fn connect_through<'a>(&'a self, _: &'a str) -> Connecting<'a> {
        not_connected()
    }

    fn fetch(
        &self,
        _: http::Request<Vec<u8>>,
        _: usize,
    ) -> LocalBoxFuture<'_, io::Result<http::Response<Vec<u8>>>> {
        not_connected()
    }

    fn ask_oauth_library(&self, _: String) -> LocalBoxFuture<'_, io::Result<String>> {
        not_connected()
    }

    fn hung_up(&self) -> LocalBoxFuture<'static, ()> {
        Box::pin(std::future::pending())
    }

    fn stream(&self, _: LocalBoxStream<'static, io::Result<Vec<u8>>>) {}

    fn sleep(&self, _: Duration) -> LocalBoxFuture<'static, ()> {
        Box::pin(std::future::pending())
    }

    fn now_ms(&self) -> u64 {
        0
    }

    fn log(&self, line: LogLine) {
        assert!(line().is_object());
    }

    fn admit<'a>(&'a self, _: &'a str) -> LocalBoxFuture<'a, bool> {
        Box::pin(async { true })
    }
}

fn not_connected<'a, T>() -> LocalBoxFuture<'a, io::Result<T>> {
    Box::pin(async { Err(io::ErrorKind::NotConnected.into()) })
}

fn post(host: &Rc<Offline>, body: Vec<u8>) -> Value {
    let request = http::Request::post("/mcp")
        .header("authorization", "Bearer token")
        .header("content-type", "application/json");
    let response = block_on(serve(host.clone(), request.body(body).unwrap())).response;
    assert!(!response.status().is_server_error());
    let Some(body) = response.body() else { return Value::Null };
    // What an argument's declaration lets through must fit the tool's own struct.
    assert!(!body.contains("\"Bad arguments:"), "{body}");
    serde_json::from_str(body).unwrap()
}

fn ask(host: &Rc<Offline>, method: &str, params: Value) -> Value {
    let message = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
    post(host, message.to_string().into())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, rest)) = bytes.split_first() else { return };
    let host = Rc::new(Offline { writes: choice % 2 == 1 });
    post(&host, rest.to_vec());

    // Each line is the value of one argument: as JSON if it is that, or else as text.
    let listing = ask(&host, "tools/list", json!({}));
    let Some(tool) = listing["result"]["tools"].get(usize::from(choice / 2)) else { return };
    let lines = String::from_utf8_lossy(rest);
    let values =
        lines.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|_| json!(line)));
    let names = tool["inputSchema"]["properties"].as_object().unwrap().keys();
    let arguments: Value = names.zip(values).collect();
    ask(&host, "tools/call", json!({ "name": tool["name"], "arguments": arguments }));
});
