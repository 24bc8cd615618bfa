//! JSON-RPC, and both eras of MCP.

use ntl_postgres_mcp_server::identity::{SERVER_NAME, TOOL_PREFIX};
use serde_json::{Value, json};

use crate::support::{Reply, Server, block_on};

const MODERN: &str = "2026-07-28";

fn send(headers: &[(&str, &str)], body: impl Into<Vec<u8>>) -> Reply {
    let server = Server::without_database();
    let request = headers
        .iter()
        .fold(server.post("/mcp"), |request, (name, value)| request.header(*name, *value));
    block_on(server.send(request, body))
}

fn legacy(method: &str, params: Value) -> Value {
    block_on(Server::without_database().rpc(method, params)).body
}

fn modern_body(version: &str, method: &str, mut params: Value) -> String {
    params["_meta"] = json!({ "io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": {} });
    json!({ "jsonrpc": "2.0", "id": "a", "method": method, "params": params }).to_string()
}

fn modern(method: &str, params: Value) -> Reply {
    let name = params["name"].as_str().or(params["uri"].as_str()).unwrap_or_default().to_owned();
    send(
        &[("mcp-protocol-version", MODERN), ("mcp-method", method), ("mcp-name", &name)],
        modern_body(MODERN, method, params),
    )
}

fn failure(reply: &Reply) -> (u16, i64) {
    (reply.status, reply.body["error"]["code"].as_i64().unwrap_or_else(|| panic!("{}", reply.body)))
}

#[test]
fn initialize_echoes_a_legacy_version_or_offers_the_newest() {
    for (asked, answered) in [
        ("2024-10-07", "2024-10-07"),
        ("2025-03-26", "2025-03-26"),
        ("2025-11-25", "2025-11-25"),
        (MODERN, "2025-11-25"),
        ("1.0", "2025-11-25"),
    ] {
        let result = &legacy("initialize", json!({ "protocolVersion": asked }))["result"];
        assert_eq!(
            (&result["protocolVersion"], &result["serverInfo"]["name"]),
            (&json!(answered), &json!(SERVER_NAME))
        );
        let capabilities: Vec<_> = result["capabilities"].as_object().unwrap().keys().collect();
        assert_eq!(capabilities, ["extensions", "prompts", "resources", "tools"]);
        assert!((50..1000).contains(&result["instructions"].as_str().unwrap().len()));
    }
}

#[test]
fn legacy_results_have_no_modern_fields() {
    assert_eq!(legacy("ping", json!(null))["result"], json!({}));
    assert_eq!(legacy("tools/list", json!({}))["result"].as_object().unwrap().len(), 1);
    let call = legacy("tools/call", json!({ "name": format!("{TOOL_PREFIX}execute_sql") }));
    assert_eq!(
        call["result"].as_object().unwrap().keys().collect::<Vec<_>>(),
        ["content", "isError"]
    );
}

#[test]
fn a_prompt_is_the_same_in_both_eras_and_is_never_cached() {
    let params = json!({ "name": "check_health" });
    let mut new = modern("prompts/get", params.clone()).body["result"].take();
    let fields = new.as_object_mut().unwrap();
    assert_eq!(fields.remove("resultType").unwrap(), "complete");
    assert!(fields.remove("_meta").is_some());
    assert_eq!(new, legacy("prompts/get", params)["result"]);
    assert_eq!(new.as_object().unwrap().len(), 2);
    assert_eq!(new["messages"][0]["role"], "user");
    assert_eq!(legacy("prompts/list", json!({}))["result"].as_object().unwrap().len(), 1);
}

#[test]
fn legacy_errors() {
    for (method, params, code) in [
        ("completion/complete", json!({}), -32601),
        ("prompts/get", json!({ "name": "any" }), -32602),
        ("tools/call", json!({ "name": "execute_sql" }), -32602),
        ("tools/call", json!({}), -32602),
        (
            "tools/call",
            json!({ "name": format!("{TOOL_PREFIX}execute_sql"), "arguments": [] }),
            -32602,
        ),
        ("resources/read", json!({ "uri": "x://y" }), -32002),
    ] {
        assert_eq!(
            failure(&block_on(Server::without_database().rpc(method, params))),
            (200, code),
            "{method}"
        );
    }
    assert_eq!(
        send(
            &[("mcp-protocol-version", "1999-01-01")],
            r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#
        )
        .status,
        400
    );
}

#[test]
fn malformed_messages() {
    for (body, code) in [
        (&b"{"[..], -32700),
        (b"", -32700),
        (b"\xff\xfe{\0}\0", -32700),
        (b"7", -32600),
        (br#"{"id":1,"method":"ping"}"#, -32600),
        (br#"{"jsonrpc":"2.0","id":1}"#, -32600),
        (br#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, -32600),
        (br#"{"jsonrpc":"2.0","id":1,"method":"ping","params":[]}"#, -32600),
    ] {
        assert_eq!(failure(&send(&[], body)), (400, code), "{}", String::from_utf8_lossy(body));
    }
}

#[test]
fn ids_come_back_exactly_and_notifications_get_no_body() {
    let reply = send(
        &[],
        "\u{feff}{\"jsonrpc\":\"2.0\",\"id\":18446744073709551617,\"method\":\"ping\"}\r\n",
    );
    assert_eq!(reply.body["id"].to_string(), "18446744073709551617");

    let notification = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    for body in [
        notification.clone(),
        json!([notification]),
        json!({ "jsonrpc": "2.0", "id": 1, "result": {} }),
    ] {
        let reply = send(&[], body.to_string());
        assert_eq!((reply.status, reply.body), (202, Value::Null));
    }
    let batch = json!([{ "jsonrpc": "2.0", "id": "x", "method": "ping" }, notification, 7]);
    let replies = send(&[], batch.to_string()).body;
    assert_eq!(
        (&replies[0]["id"], &replies[1]["error"]["code"], &replies[2]),
        (&json!("x"), &json!(-32600), &Value::Null)
    );
}

#[test]
fn modern_results_say_what_they_are_and_how_long_they_keep() {
    for method in [
        "server/discover",
        "tools/list",
        "prompts/list",
        "resources/list",
        "resources/templates/list",
    ] {
        let result = &modern(method, json!({})).body["result"];
        assert_eq!(
            (&result["resultType"], &result["cacheScope"]),
            (&json!("complete"), &json!("private")),
            "{method}"
        );
        assert!(result["ttlMs"].is_u64());
        assert_eq!(result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"], SERVER_NAME);
    }
    assert_eq!(
        modern("server/discover", json!({})).body["result"]["supportedVersions"],
        json!([MODERN])
    );
    assert_eq!(
        modern("tools/call", json!({ "name": format!("{TOOL_PREFIX}execute_sql") })).body["result"]
            ["resultType"],
        "complete"
    );
}

#[test]
fn modern_requests_must_agree_with_their_headers() {
    let (version, list) = (("mcp-protocol-version", MODERN), ("mcp-method", "tools/list"));
    let body = modern_body(MODERN, "tools/list", json!({}));
    assert_eq!(
        failure(&send(&[version, list], r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#)),
        (400, -32602)
    );
    assert_eq!(failure(&send(&[list], &*body)), (400, -32020));
    assert_eq!(failure(&send(&[version, ("mcp-method", "ping")], &*body)), (400, -32020));
    assert_eq!(failure(&send(&[version, list], format!("[{body}]"))), (400, -32600));

    let read = |name| {
        send(
            &[version, ("mcp-method", "resources/read"), ("mcp-name", name)],
            modern_body(MODERN, "resources/read", json!({ "uri": "é" })),
        )
    };
    assert_eq!(failure(&read("e")), (400, -32020));
    assert_eq!(failure(&read("=?base64?w6k=?=")), (200, -32602));

    let future = send(
        &[("mcp-protocol-version", "2099-01-01"), list],
        modern_body("2099-01-01", "tools/list", json!({})),
    );
    assert_eq!((failure(&future), &future.body["id"]), ((400, -32022), &json!("a")));
    assert_eq!(
        future.body["error"]["data"],
        json!({ "supported": [MODERN], "requested": "2099-01-01" })
    );
    for gone in ["initialize", "ping"] {
        assert_eq!(failure(&modern(gone, json!({}))), (404, -32601));
    }
}
