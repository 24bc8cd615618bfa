//! Any request body, and any arguments for each tool: a JSON reply that blames the caller or the
//! missing database, never the server.

#![no_main]

use std::{io, rc::Rc, time::Duration};

use futures::{executor::block_on, future::LocalBoxFuture};
use ntl_postgres_mcp_server::{
    config::{BadSetting, Login, Route, Settings, Variables},
    host::{Host, LogLine},
    http::serve,
    pg::Stream,
    toolbox::Toolbox,
};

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

    fn hyperdrive(&self) -> Option<Login> {
        Some(Login::default())
    }
}

impl Host for Offline {
    fn settings(&self) -> Result<Rc<Settings>, BadSetting> {
        Settings::read(self).map(Rc::new)
    }

    fn connect<'a>(&'a self, _: &'a Route) -> LocalBoxFuture<'a, io::Result<Box<dyn Stream>>> {
        Box::pin(async { Err(io::ErrorKind::NotConnected.into()) })
    }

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

fn post(host: &Rc<Offline>, body: Vec<u8>) {
    let request = http::Request::post("/mcp")
        .header("authorization", "Bearer token")
        .header("content-type", "application/json");
    let response = block_on(serve(host.clone(), request.body(body).unwrap())).response;
    assert!(!response.status().is_server_error());
    if let Some(body) = response.body() {
        assert!(serde_json::from_str::<serde_json::Value>(body).is_ok());
        // What an argument's declaration lets through must fit the tool's own struct.
        assert!(!body.contains("\"Bad arguments:"), "{body}");
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, rest)) = bytes.split_first() else { return };
    let host = Rc::new(Offline { writes: choice % 2 == 1 });
    post(&host, rest.to_vec());

    // Each line is the value of one argument: as JSON if it is that, or else as text.
    let settings = Settings::read(&*host).unwrap();
    let Ok(toolbox) = Toolbox::new(&settings) else { return };
    let Some(tool) = toolbox.tools().nth(usize::from(choice / 2)) else { return };
    let lines = String::from_utf8_lossy(rest);
    let values = lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap_or_else(|_| serde_json::json!(line)));
    let schema = tool.input_schema();
    let arguments: serde_json::Value =
        schema["properties"].as_object().unwrap().keys().zip(values).collect();
    let params = serde_json::json!({ "name": tool.full_name(), "arguments": arguments });
    post(
        &host,
        serde_json::json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params })
            .to_string()
            .into(),
    );
});
