//! Makes a few calls while the Worker starts, against a stand-in for Postgres.
//!
//! V8 compiles a function on its first use, which is most of an isolate's first call. Start-up has
//! a second for that, where a request on the free plan has 10 ms. It allows no I/O and no timer.

mod stand_in;

use std::{io, rc::Rc, time::Duration};

use futures::{
    FutureExt,
    future::{LocalBoxFuture, pending, ready},
};
use http::{Request, header};
use serde_json::{Value, json};
use wasm_bindgen::{handler::schedule_reinit, prelude::*};
use worker::{Env, js_sys::JSON};

use self::stand_in::StandIn;
use super::{bindings, headers};
use crate::{
    config::{BadSetting, Route, Settings},
    host::{Host, LogLine},
    identity::TOOL_PREFIX,
    pg::Stream,
};

const TOKEN: &str = "only-for-the-rehearsal";

/// Compiled code belongs to the module, so the instance can go, and with it all that was cached.
#[wasm_bindgen]
pub fn rehearse() {
    replies();
    schedule_reinit();
}

/// The next call of any export makes the new instance. This one spares a request that work.
#[wasm_bindgen(js_name = startAfresh)]
pub fn start_afresh() {}

fn replies() -> Vec<Option<String>> {
    let call = |tool: &str, arguments| {
        ("tools/call", json!({ "name": format!("{TOOL_PREFIX}{tool}"), "arguments": arguments }))
    };
    let query = "SELECT * FROM public.orders WHERE id = 1 AND note <> 'a'";
    [
        (false, ("initialize", json!({}))),
        (false, ("tools/list", json!({}))),
        (false, call("execute_sql", json!({ "query": query }))),
        (true, call("execute_sql", json!({ "query": query, "response_format": "json" }))),
        (false, call("list_tables", json!({}))),
        (false, call("describe_table", json!({ "table": "orders" }))),
    ]
    .into_iter()
    .map(|(pipeline, (method, params))| reply(pipeline, method, params).now_or_never()?)
    .collect()
}

async fn reply(pipeline: bool, method: &str, params: Value) -> Option<String> {
    let variables = json!({
        "DATABASE_URL": "postgres://user:password@localhost/database?sslmode=disable",
        "MCP_AUTH_TOKEN": TOKEN,
        "PG_PIPELINE": pipeline,
    });
    let host = Stage(JSON::parse(&variables.to_string()).ok()?.unchecked_into());
    let body = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
    let mut request = Request::post("https://localhost/mcp")
        .header(header::AUTHORIZATION, format!("Bearer {TOKEN}"))
        .header(header::ACCEPT, "application/json, text/event-stream")
        .header(header::CONTENT_TYPE, "application/json")
        .header("mcp-protocol-version", "2025-11-25")
        .body(body.to_string().into_bytes())
        .ok()?;
    // There and back, for the code's sake.
    *request.headers_mut() =
        headers::from_runtime(&headers::to_runtime(request.headers()).ok()?).ok()?;

    let served = crate::http::serve(Rc::new(host), request).await;
    if let Some(afterwards) = served.afterwards {
        afterwards.await;
    }
    served.response.into_body()
}

/// A host on which nothing waits, and nothing leaves the module.
struct Stage(Env);

impl Host for Stage {
    fn settings(&self) -> Result<Rc<Settings>, BadSetting> {
        bindings::settings(&self.0)
    }

    fn connect<'a>(&'a self, _: &'a Route) -> LocalBoxFuture<'a, io::Result<Box<dyn Stream>>> {
        Box::pin(ready(Ok(Box::new(StandIn::default()) as _)))
    }

    fn sleep(&self, _: Duration) -> LocalBoxFuture<'static, ()> {
        Box::pin(pending())
    }

    fn now_ms(&self) -> u64 {
        0
    }

    fn log(&self, line: LogLine) {
        std::hint::black_box(line().to_string());
    }

    fn admit<'a>(&'a self, _: &'a str) -> LocalBoxFuture<'a, bool> {
        Box::pin(ready(true))
    }
}

#[cfg(test)]
mod tests {
    use wasm_bindgen_test::wasm_bindgen_test;

    use super::*;

    #[wasm_bindgen_test]
    fn every_call_is_answered_and_the_queries_reach_their_rows() {
        let replies: Vec<String> = replies().into_iter().map(Option::unwrap).collect();
        for reply in &replies {
            assert!(reply.contains(r#""result":"#), "{reply}");
        }
        for reply in &replies[2..4] {
            assert!(reply.contains("2030-01-01T00:00:00.000Z"), "{reply}");
        }
    }
}
