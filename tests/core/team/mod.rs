//! Several callers: who they are, what each may use, and what is logged of them.

mod audit;
mod claims;
pub mod issuer;
mod no_rows;
mod rights;
mod saved_tools;
mod settings;

use ntl_postgres_mcp_server::identity::TOOL_PREFIX;
use serde_json::{Value, json};

use crate::support::Server;

const ANA: &str = "ana-0123456789abcdef0123456789abcdef";
const BEN: &str = "ben-0123456789abcdef0123456789abcdef";

fn with_tokens(server: Server) -> Server {
    server.with("MCP_TOKEN_ANA", ANA).with("MCP_TOKEN_BEN", BEN)
}

fn with_rules(server: Server, rules: Value) -> Server {
    with_tokens(server).with("ACCESS", &rules.to_string())
}

async fn status(server: &Server) -> u16 {
    server.rpc("ping", json!({})).await.status
}

fn last_log(server: &Server) -> Value {
    server.host.log.borrow().last().unwrap().clone()
}

async fn tools(server: &Server) -> Vec<Value> {
    server.rpc("tools/list", json!({})).await.body["result"]["tools"].as_array().unwrap().clone()
}

/// Without the prefix.
async fn tool_names(server: &Server) -> Vec<String> {
    let name =
        |tool: &Value| tool["name"].as_str().unwrap().strip_prefix(TOOL_PREFIX).unwrap().into();
    tools(server).await.iter().map(name).collect()
}

/// The message with which a call of `tool` is turned away.
async fn unknown(server: &Server, tool: &str, arguments: Value) -> String {
    let call = json!({ "name": format!("{TOOL_PREFIX}{tool}"), "arguments": arguments });
    let body = server.rpc("tools/call", call).await.body;
    assert_eq!(body["error"]["code"], -32602, "{body}");
    body["error"]["message"].as_str().unwrap().into()
}
