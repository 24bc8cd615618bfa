//! One deployment of the server, and a client for it.

use std::rc::Rc;

use http::{HeaderMap, Request, request::Builder};
use ntl_postgres_mcp_server::{
    access::{Access, authenticate},
    config::Settings,
    db::{Session, Target},
    http::serve,
    identity::TOOL_PREFIX,
};
use serde_json::{Value, json};

use super::TestHost;

pub const TOKEN: &str = "test-token";

pub struct Server {
    pub host: Rc<TestHost>,
    token: String,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    /// It is null if the reply has no body.
    pub body: Value,
}

impl Server {
    pub fn new(database_url: &str) -> Self {
        Self { host: Rc::default(), token: TOKEN.into() }
            .with("DATABASE_URL", database_url)
            .with("MCP_AUTH_TOKEN", TOKEN)
    }

    /// This is for tests that must never reach a database: nothing can listen on port 0.
    pub fn without_database() -> Self {
        Self::new("postgres://nobody:unused-password@127.0.0.1:0/nothing")
    }

    pub fn with(self, setting: &str, value: &str) -> Self {
        self.host.settings.borrow_mut().insert(setting.into(), value.into());
        self
    }

    /// Keeps connections between calls, as the command does.
    pub fn keeping_connections(self) -> Self {
        self.host.pool.get_or_init(Default::default);
        self
    }

    /// The same deployment, called with another bearer token.
    pub fn called_with(&self, token: &str) -> Self {
        Self { host: self.host.clone(), token: token.into() }
    }

    /// A POST with the headers that a client sends.
    pub fn post(&self, uri: &str) -> Builder {
        Request::post(uri)
            .header("authorization", format!("Bearer {}", self.token))
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream")
    }

    pub fn settings(&self) -> Settings {
        Settings::read(&*self.host).unwrap()
    }

    /// Lets the client in as a request would, for tests that use a capability without a tool.
    pub async fn access<'a>(&self, settings: &'a Settings) -> Access<'a> {
        authenticate(self.post("/mcp").headers_ref().unwrap(), settings, &*self.host).await.unwrap()
    }

    /// Opens a session to the first database, whose errors withhold nothing.
    pub async fn session(&self, access: &Access<'_>) -> Session {
        let mut session = Session::new(self.host.clone());
        let target = access.target(access.databases[0].connection);
        session.turn_to(Target { shows_rows: true, ..target }).await;
        session
    }

    pub async fn send(&self, request: Builder, body: impl Into<Vec<u8>>) -> Reply {
        let served = serve(self.host.clone(), request.body(body.into()).unwrap()).await;
        if let Some(afterwards) = served.afterwards {
            afterwards.await;
        }
        let (parts, body) = served.response.into_parts();
        let body = body.map_or(Value::Null, |body| serde_json::from_str(&body).unwrap());
        Reply { status: parts.status.as_u16(), headers: parts.headers, body }
    }

    pub async fn rpc(&self, method: &str, params: Value) -> Reply {
        let message = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        self.send(self.post("/mcp"), message.to_string()).await
    }

    /// The whole result of a tool, which is named without its prefix.
    pub async fn call(&self, tool: &str, arguments: Value) -> Value {
        let mut reply = self
            .rpc(
                "tools/call",
                json!({ "name": format!("{TOOL_PREFIX}{tool}"), "arguments": arguments }),
            )
            .await;
        assert!(reply.body["result"].is_object(), "{} {}", reply.status, reply.body);
        reply.body["result"].take()
    }

    /// The structured result of a call that must succeed.
    pub async fn json(&self, tool: &str, mut arguments: Value) -> Value {
        arguments["response_format"] = "json".into();
        let mut result = self.call(tool, arguments.clone()).await;
        assert_ne!(result["isError"], true, "{arguments} failed:\n{}", text_of(&result));
        assert_eq!(
            serde_json::from_str::<Value>(&text_of(&result)).unwrap(),
            result["structuredContent"]
        );
        result["structuredContent"].take()
    }

    /// The Markdown of a call that must succeed.
    pub async fn text(&self, tool: &str, arguments: Value) -> String {
        let result = self.call(tool, arguments.clone()).await;
        assert_ne!(result["isError"], true, "{arguments} failed:\n{}", text_of(&result));
        text_of(&result)
    }

    /// The text of a call that must fail.
    pub async fn error(&self, tool: &str, arguments: Value) -> String {
        let result = self.call(tool, arguments.clone()).await;
        assert_eq!(result["isError"], true, "{arguments} succeeded:\n{}", text_of(&result));
        assert!(result.get("structuredContent").is_none());
        text_of(&result)
    }

    pub async fn sql(&self, query: &str) -> Value {
        self.json("execute_sql", json!({ "query": query })).await
    }

    pub async fn sql_error(&self, query: &str) -> String {
        self.error("execute_sql", json!({ "query": query })).await
    }

    /// The results of several queries in one batch, and so on one connection.
    pub async fn sql_batch(&self, queries: &[&str]) -> Vec<Value> {
        let name = format!("{TOOL_PREFIX}execute_sql");
        let calls = queries.iter().enumerate().map(|(id, query)| {
            let params =
                json!({ "name": name, "arguments": { "query": query, "response_format": "json" } });
            json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params })
        });
        let reply = self.send(self.post("/mcp"), calls.collect::<Value>().to_string()).await;
        reply.body.as_array().unwrap().iter().map(|reply| reply["result"].clone()).collect()
    }

    /// The first value of the first row.
    pub async fn sql_value(&self, query: &str) -> Value {
        self.sql(query).await["rows"][0].as_object().unwrap().values().next().unwrap().clone()
    }
}

fn text_of(result: &Value) -> String {
    assert_eq!(result["content"].as_array().unwrap().len(), 1);
    result["content"][0]["text"].as_str().unwrap().to_owned()
}
