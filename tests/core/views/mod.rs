//! The MCP Apps extension, and the tools that have a view. The pages are tested in the Worker.

mod chart;
mod schema;

use ntl_postgres_mcp_server::identity::{SERVER_NAME, TOOL_PREFIX};
use serde_json::{Value, json};

use crate::support::{Server, block_on, on_direct_servers};

const EXTENSION: &str = "io.modelcontextprotocol/ui";
const MIME_TYPE: &str = "text/html;profile=mcp-app";

fn view_data(result: &Value) -> &Value {
    &result["_meta"][format!("{SERVER_NAME}/view")]
}

async fn modern(server: &Server, method: &str, mut params: Value, capabilities: Value) -> Value {
    let request = server
        .post("/mcp")
        .header("mcp-protocol-version", "2026-07-28")
        .header("mcp-method", method)
        .header("mcp-name", params["name"].as_str().or(params["uri"].as_str()).unwrap_or(""));
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": capabilities,
    });
    let message = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
    server.send(request, message.to_string()).await.body["result"].take()
}

async fn listed(server: &Server, list: &str) -> Vec<Value> {
    let reply = server.rpc(&format!("{list}/list"), json!({})).await;
    reply.body["result"][list].as_array().unwrap().clone()
}

async fn named_views(server: &Server) -> Vec<String> {
    let tools = listed(server, "tools").await;
    let uris = tools.iter().filter_map(|tool| tool["_meta"]["ui"]["resourceUri"].as_str());
    let mut uris: Vec<String> = uris.map(String::from).collect();
    uris.sort();
    uris
}

#[test]
fn a_view_is_offered_with_its_tool_in_both_eras_and_under_older_hashes() {
    block_on(async {
        let server = Server::without_database();
        let opening = server.rpc("initialize", json!({})).await.body["result"].take();
        for result in [opening, modern(&server, "server/discover", json!({}), json!({})).await] {
            assert_eq!(
                result["capabilities"]["extensions"][EXTENSION],
                json!({ "mimeTypes": [MIME_TYPE] })
            );
        }

        let all = named_views(&server).await;
        assert_eq!(all.len(), 4);
        for uri in &all {
            let older = format!("{}-0123abcd.html", uri.rsplit_once('-').unwrap().0);
            let current = modern(&server, "resources/read", json!({ "uri": uri }), json!({})).await;
            let old = server.rpc("resources/read", json!({ "uri": older })).await.body;
            let (current, old) = (&current["contents"][0], &old["result"]["contents"][0]);
            assert_eq!((&current["mimeType"], &old["uri"]), (&json!(MIME_TYPE), &json!(older)));
            assert!(current["text"].as_str().unwrap().starts_with("<!doctype html>"));
            assert_eq!(current["text"], old["text"]);
        }

        let of_groups = |groups| Server::without_database().with("TOOL_GROUPS", groups);
        for (server, count) in [
            (of_groups("schema"), 1),
            (of_groups("sql"), 2),
            (of_groups("diagnostics"), 1),
            (crate::scoped::offline(), 0),
        ] {
            let own = named_views(&server).await;
            let resources = listed(&server, "resources").await;
            assert_eq!((own.len(), resources.len()), (count, count));
            for uri in &all {
                let reply = server.rpc("resources/read", json!({ "uri": uri })).await;
                assert_eq!(reply.body["result"].is_object(), own.contains(uri), "{uri}");
                assert_eq!(resources.iter().any(|one| one["uri"] == *uri), own.contains(uri));
            }
        }
    });
}

#[test]
fn views_cannot_call_the_tools_that_write() {
    let server = Server::without_database().with("ALLOW_WRITES", "true");
    for tool in block_on(listed(&server, "tools")) {
        let (ui, reads) = (&tool["_meta"]["ui"], tool["annotations"]["readOnlyHint"] == true);
        assert_eq!(ui["visibility"] == json!(["model"]), !reads, "{}", tool["name"]);
        assert!(reads || ui["resourceUri"].is_null());
    }
}

#[test]
fn view_data_goes_to_clients_that_may_show_it_and_stays_out_of_the_text() {
    on_direct_servers(async |db| {
        let server = db.server();
        let arguments = json!({ "query": "SELECT 'a' AS label, 1 AS n" });
        let call = json!({ "name": format!("{TOOL_PREFIX}chart_query"), "arguments": arguments });
        let legacy = server.call("chart_query", arguments.clone()).await;
        assert_eq!(view_data(&legacy)["rows"], json!([["a", 1]]));
        assert!(legacy.get("structuredContent").is_none());

        let capabilities = json!({ "extensions": { EXTENSION: { "mimeTypes": [MIME_TYPE] } } });
        let with = modern(&server, "tools/call", call.clone(), capabilities).await;
        let without = modern(&server, "tools/call", call, json!({})).await;
        assert_eq!((view_data(&with), view_data(&without)), (view_data(&legacy), &Value::Null));
        for result in [with, without] {
            assert_eq!(result["content"], legacy["content"]);
            assert_eq!(result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"], SERVER_NAME);
        }
        let explained = server.call("explain_query", arguments.clone()).await;
        assert_eq!(view_data(&explained)["nodes"][0]["label"], "Result");
        let as_json = server.json("explain_query", arguments.clone()).await;
        assert_eq!(as_json["nodes"], view_data(&explained)["nodes"]);

        assert!(server.call("execute_sql", arguments).await.get("_meta").is_none());
        let failed = server.call("chart_query", json!({ "query": "SELECT 1 / 0" })).await;
        assert!(failed["isError"] == true && failed.get("_meta").is_none());
    });
}

#[test]
fn a_view_that_repeats_its_call_gets_as_text_what_its_meta_held() {
    on_direct_servers(async |db| {
        db.execute("CREATE TABLE t (id int PRIMARY KEY)").await;
        let server = db.admin();
        let long = "SELECT n, n % 7 AS a FROM generate_series(1, 4000) n";
        for (tool, arguments) in [
            ("chart_query", json!({ "query": long })),
            ("chart_query", json!({ "query": long, "response_format": "json" })),
            ("explain_query", json!({ "query": long })),
            ("show_schema", json!({})),
        ] {
            let first = server.call(tool, arguments.clone()).await;
            let mut again = arguments;
            again["for_view"] = "data".into();
            let again = server.call(tool, again).await;
            let text = again["content"][0]["text"].as_str().unwrap();
            assert_eq!(&serde_json::from_str::<Value>(text).unwrap(), view_data(&first), "{tool}");
            assert!(again.get("_meta").is_none() && again.get("structuredContent").is_none());
        }

        // A tool without a view has no such argument, and so keeps to its budget.
        let other = json!({ "query": long, "for_view": "data" });
        assert!(server.text("execute_sql", other).await.contains("no such argument"));
    });
}
