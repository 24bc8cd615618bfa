//! What is decided before MCP, and without the database.

use http::Request;
use ntl_postgres_mcp_server::identity::{SERVER_NAME, TOOL_PREFIX};
use serde_json::{Value, json};

use crate::support::{Reply, Server, TOKEN, assert_has, block_on};

const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

/// A ping with one header replaced, or removed.
fn ping_with(server: &Server, name: &'static str, value: Option<&str>) -> Reply {
    let mut request = server.post("/mcp");
    let headers = request.headers_mut().unwrap();
    headers.remove(name);
    if let Some(value) = value {
        headers.insert(name, value.parse().unwrap());
    }
    block_on(server.send(request, PING))
}

#[test]
fn health_and_preflight_need_no_token_and_no_settings() {
    let server = Server::new("").with("MCP_AUTH_TOKEN", "");
    let health = block_on(server.send(Request::get("/health"), ""));
    assert_eq!(
        (health.status, health.body),
        (200, json!({ "status": "ok", "server": SERVER_NAME }))
    );
    let preflight = block_on(server.send(Request::options("/anything"), ""));
    assert_eq!((preflight.status, preflight.body), (204, json!(null)));
    assert_eq!(preflight.headers["access-control-allow-origin"], "*");
    assert_has(
        preflight.headers["access-control-allow-headers"].to_str().unwrap(),
        &["Authorization", "MCP-Protocol-Version", "Mcp-Name"],
    );
}

#[test]
fn a_bad_setting_is_a_generic_500_and_a_log_line_that_names_it() {
    for (name, value) in [
        ("MCP_AUTH_TOKEN", ""),
        ("MCP_AUTH_TOKEN", " ,\n"),
        ("DATABASE_URL", ""),
        ("DATABASE_URL", "postgres://me:hush@hush/hush#1%@127.0.0.1:0/db"),
        ("DATABASE_URL", "mysql://me:hush@127.0.0.1:0/db"),
        ("NTL_SCHEMA", "hush\"; DROP"),
        ("STATEMENT_TIMEOUT_MS", "15s"),
        ("STATEMENT_TIMEOUT_MS", "0"),
        ("MAX_OUTPUT_CHARS", "10"),
        ("PG_PIPELINE", "hush"),
        ("ALLOW_PRIVILEGED_LOGIN", "1"),
        ("STRUCTURED_CONTENT", "hush"),
        ("TOOL_GROUPS", "sql,hush"),
        ("ALLOWED_ORIGINS", "hush.example"),
    ] {
        let server = Server::without_database().with(name, value);
        let reply = ping_with(&server, "authorization", None);
        assert_eq!(
            (reply.status, &reply.body["error"]),
            (500, &json!("server_misconfigured")),
            "{name}={value}"
        );
        let line = server.host.log.borrow()[0].clone();
        assert_eq!((&line["id"], &line["setting"]), (&reply.body["requestId"], &json!(name)));
        assert!(
            !reply.body.to_string().contains(name) && !line.to_string().contains("hush"),
            "{line}"
        );
    }
}

#[test]
fn only_a_configured_token_gets_in() {
    let server =
        Server::without_database().with("MCP_AUTH_TOKEN", "\u{feff}old-token , new-token\r\n");
    for header in [
        "Bearer old-token",
        "bearer new-token",
        "BEARER  old-token ",
        "Bearer old-token , new-token",
    ] {
        assert_eq!(ping_with(&server, "authorization", Some(header)).status, 200, "{header}");
    }
    for header in [
        None,
        Some("Bearer"),
        Some("Bearer "),
        Some("Bearer OLD-TOKEN"),
        Some("Bearer old-toke"),
        Some("Bearer old-tokenx"),
        Some("Basic old-token"),
        Some("old-token"),
    ] {
        let reply = ping_with(&server, "authorization", header);
        assert_eq!(
            (reply.status, &reply.body["error"]),
            (401, &json!("unauthorized")),
            "{header:?}"
        );
        assert_eq!(reply.headers["www-authenticate"], "Bearer");
        assert_eq!(reply.headers["x-request-id"], reply.body["requestId"].as_str().unwrap());
        assert!(uuid::Uuid::parse_str(reply.body["requestId"].as_str().unwrap()).is_ok());
    }
}

#[test]
fn paths_and_methods() {
    let server = Server::without_database();
    let status = |method: &str, path: &str| {
        block_on(server.send(server.post(path).method(method), PING)).status
    };
    assert_eq!([status("POST", "/"), status("POST", "/mcp"), status("POST", "/mcp/")], [200; 3]);
    assert_eq!([status("GET", "/mcp"), status("DELETE", "/mcp"), status("PUT", "/")], [405; 3]);
    assert_eq!(status("POST", "/sse"), 404);
    assert_eq!(
        block_on(server.send(Request::post(format!("/other?token={TOKEN}")), PING)).status,
        401
    );
}

#[test]
fn media_types() {
    let server = Server::without_database();
    for (name, value, status) in [
        ("accept", None, 200),
        ("accept", Some("*/*"), 200),
        ("accept", Some("text/event-stream,Application/JSON;q=0.9"), 200),
        ("accept", Some("text/html"), 406),
        ("content-type", Some("Application/JSON; charset=utf-8"), 200),
        ("content-type", Some("text/plain"), 415),
        ("content-type", None, 415),
    ] {
        assert_eq!(ping_with(&server, name, value).status, status, "{name}: {value:?}");
    }
}

#[test]
fn a_browser_gets_in_only_from_an_allowed_origin() {
    for (allowed, origin, status) in [
        ("", "http://localhost:6274", 200),
        ("", "http://[::1]", 200),
        ("", "https://localhost.example.com", 403),
        ("", "null", 403),
        ("", "https://claude.ai", 200),
        ("", "https://chatgpt.com", 200),
        ("", "vscode-file://vscode-app", 200),
        ("", "http://claude.ai", 403),
        ("", "https://claude.ai.example.com", 403),
        ("", "loopback", 403),
        ("https://app.example.com", "https://claude.ai", 403),
        ("loopback, https://app.example.com", "http://127.0.0.1:6274", 200),
        ("https://App.example.com:443/, http://b.example:81", "https://app.example.com", 200),
        ("https://app.example.com", "http://app.example.com", 403),
        ("https://app.example.com", "http://localhost", 403),
        ("*", "https://any.example", 200),
    ] {
        let server = Server::without_database().with("ALLOWED_ORIGINS", allowed);
        assert_eq!(ping_with(&server, "origin", Some(origin)).status, status, "{allowed} {origin}");
        assert_eq!(ping_with(&server, "origin", None).status, 200);
    }
}

#[test]
fn a_hosted_client_gets_its_401_and_a_refused_origin_is_logged() {
    let server = Server::without_database().called_with("not the token");
    assert_eq!(ping_with(&server, "origin", Some("https://claude.ai")).status, 401);
    assert_eq!(ping_with(&server, "origin", Some("https://chat.example")).status, 403);
    assert_has(&server.host.log.borrow()[1].to_string(), &["refused", "https://chat.example"]);
}

#[test]
fn size_nesting_and_batch_length_are_limited() {
    let server = Server::without_database();
    let send = |body: String| block_on(server.send(server.post("/mcp"), body));
    let padded = |padding: String| {
        format!(r#"{{"jsonrpc":"2.0","id":1,"method":"ping","params":{{"x":{padding}}}}}"#)
    };
    let nested = |depth| padded("[".repeat(depth) + &"]".repeat(depth));
    let batch = |length| format!("[{}]", vec![PING; length].join(","));

    assert_eq!(send(padded(json!("[{,\\\"".repeat(90_000)).to_string())).status, 200);
    assert_eq!([send(nested(62)).status, send(batch(20)).status], [200; 2]);
    for (body, status, message) in [
        (padded(json!("x".repeat(640 * 1024)).to_string()), 413, "655360 bytes"),
        (nested(63), 400, "64 levels"),
        (nested(100_000), 400, "64 levels"),
        (padded(json!(vec![0; 30_000]).to_string()), 400, "6000 values"),
        (batch(21), 400, "1 to 20"),
        (batch(0), 400, "1 to 20"),
    ] {
        let reply = send(body);
        assert_eq!(reply.status, status);
        assert_has(&reply.body.to_string(), &[message]);
    }
}

#[test]
fn each_tool_call_counts_against_its_tokens_rate_limit() {
    let server = Server::without_database().with("MCP_AUTH_TOKEN", &format!("{TOKEN},second"));
    server.host.rate_limit.set(Some(2));
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": format!("{TOOL_PREFIX}execute_sql") } });
    let limited = block_on(server.send(server.post("/mcp"), json!([call, call, call]).to_string()));
    assert_eq!((limited.status, limited.headers["retry-after"].to_str().unwrap()), (429, "60"));
    let events: Vec<Value> =
        server.host.log.take().iter().map(|line| line["event"].clone()).collect();
    assert_eq!(events, ["refused"], "no call of the batch may run");

    assert_eq!(block_on(server.rpc("ping", json!({}))).status, 200);
    let other = server.called_with("second");
    assert_eq!(block_on(other.send(other.post("/mcp"), call.to_string())).status, 200);
    assert!(
        server
            .host
            .calls_by_key
            .borrow()
            .keys()
            .all(|key| !key.contains(TOKEN) && !key.contains("second"))
    );
}
