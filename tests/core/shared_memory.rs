//! Large requests share the isolate's memory: one that finds no room is refused, or waits.

use futures::future::join_all;
use ntl_postgres_mcp_server::identity::TOOL_PREFIX;
use serde_json::json;

use crate::support::{assert_has, on_direct_servers};

/// Each call keeps what it has until the test lets go of this lock.
const GATE: &str = "pg_advisory_xact_lock_shared(1)";

#[test]
fn large_replies_are_refused_once_others_fill_the_memory() {
    on_direct_servers(async |db| {
        let server = db.server().with("MAX_OUTPUT_CHARS", "5000000");
        let gate = db.connect().await;
        gate.batch_execute("SELECT pg_advisory_lock(1)").await.unwrap();
        let query = format!(
            "SELECT repeat('x', 2000000) AS v, CASE g WHEN 6 THEN {GATE} END FROM generate_series(1, 6) g"
        );
        let calls = (0..3).map(|_| server.call("execute_sql", json!({ "query": query })));
        let (replies, ()) = futures::join!(join_all(calls), async {
            while server.host.log.borrow().is_empty() {
                tokio::time::sleep(std::time::Duration::from_millis(10)).await;
            }
            assert_eq!(server.sql_value("SELECT 1").await, 1);
            gate.batch_execute("SELECT pg_advisory_unlock(1)").await.unwrap();
        });
        let refused: Vec<_> = replies.iter().filter(|reply| reply["isError"] == true).collect();
        assert_eq!(refused.len(), 1);
        assert_has(&refused[0].to_string(), &["busy with other large", "Try again"]);
        // What the others held has been given back.
        server.text("execute_sql", json!({ "query": query })).await;
    });
}

#[test]
fn large_bodies_are_refused_once_others_fill_the_memory() {
    on_direct_servers(async |db| {
        let server = db.admin();
        let call = json!({ "name": format!("{TOOL_PREFIX}execute_sql"), "arguments": { "query": "SELECT 1" } });
        let message = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call });
        let body = message.to_string() + &" ".repeat(8_000_000);
        let send = || server.send(server.post("/mcp"), body.as_str());
        let replies = join_all((0..3).map(|_| send())).await;
        let statuses: Vec<u16> = replies.iter().map(|reply| reply.status).collect();
        assert_eq!(statuses, [200, 200, 503]);
        assert_eq!(replies[2].body["error"], "busy");
        assert!(replies[2].headers.contains_key("retry-after"));
        assert_eq!(send().await.status, 200);
    });
}

#[test]
fn the_rest_of_a_batch_is_not_run_once_others_fill_the_memory() {
    on_direct_servers(async |db| {
        let server = db.server().with("MAX_OUTPUT_CHARS", "500000");
        let arguments = json!({ "query": "SELECT repeat('x', 480000)", "response_format": "json" });
        let params = json!({ "name": format!("{TOOL_PREFIX}execute_sql"), "arguments": arguments });
        let call =
            |id| json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params });
        let batch = (0..20).map(call).collect::<serde_json::Value>().to_string();
        let send = || server.send(server.post("/mcp"), batch.as_str());
        let replies = join_all([send(), send(), send()]).await;
        let parts: Vec<_> =
            replies.iter().flat_map(|reply| reply.body.as_array().unwrap()).collect();
        let refused: Vec<_> = parts.iter().filter(|part| part["error"].is_object()).collect();
        assert_has(&refused[0].to_string(), &["was not run"]);
        assert_eq!((parts.len(), server.host.log.borrow().len()), (60, 60 - refused.len()));
        assert!(
            send().await.body.as_array().unwrap().iter().all(|part| part["result"].is_object())
        );
    });
}
