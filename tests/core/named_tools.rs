//! A reply or a description names only tools that the caller has.

use ntl_postgres_mcp_server::{identity::TOOL_PREFIX, tools::GROUPS};
use serde_json::{Map, Value, json};

use crate::support::{assert_has, on_direct_servers, on_newest_server};

/// Each is tried in every argument that takes text.
const TEXTS: [&str; 6] =
    ["zzzzqq", "big", "123", "TABLE zzzzqq", "TABLE held", "SELECT * FROM big WHERE n = 1"];

/// A call for each text in each argument. The others that it needs have the same text.
fn calls_of(schema: &Value) -> Vec<Value> {
    let properties = schema["properties"].as_object().unwrap();
    let takes_text =
        |of: &Value| of["enum"].is_null() && (of["type"] == "string" || of["type"] == "array");
    let required: Vec<&str> =
        schema["required"].as_array().into_iter().flatten().flat_map(Value::as_str).collect();
    let optional =
        properties.iter().filter(|(name, of)| takes_text(of) && !required.contains(&name.as_str()));
    let mut calls = Vec::new();
    for extra in optional.map(|(name, _)| Some(name.as_str())).chain([None]) {
        for text in TEXTS {
            let names = required.iter().copied().chain(extra);
            calls.push(names.map(|name| (name.into(), text.into())).collect::<Map<_, _>>().into());
        }
    }
    calls.dedup();
    calls
}

#[test]
fn with_any_one_group_no_reply_names_a_tool_that_is_not_listed() {
    on_newest_server(async |db| {
        let columns: Vec<String> =
            (0..90).map(|n| format!("0 AS a_long_column_name_{n}")).collect();
        db.execute(&format!(
            "CREATE TABLE big AS SELECT generate_series(1, 60000) AS n; CREATE TABLE held ();
             CREATE TABLE big_and_wide AS SELECT {}",
            columns.join(", ")
        ))
        .await;
        let other = db.connect().await;
        other.batch_execute("BEGIN; LOCK held").await.unwrap();
        let mut everything = String::new();
        for group in GROUPS.iter().map(|group| group.name).filter(|name| *name != "scoped") {
            for server in [db.server(), db.admin()] {
                let server = server
                    .with("TOOL_GROUPS", group)
                    .with("MAX_OUTPUT_CHARS", "2000")
                    .with("STATEMENT_TIMEOUT_MS", "600");
                let listing =
                    server.rpc("tools/list", json!({})).await.body["result"]["tools"].take();
                let mut said =
                    format!("{listing}{}", server.rpc("initialize", json!({})).await.body);
                let tools = listing.as_array().unwrap();
                let name_of =
                    |tool: &Value| tool["name"].as_str().unwrap()[TOOL_PREFIX.len()..].to_owned();
                // The manual describes every deployment.
                for tool in tools.iter().filter(|tool| name_of(tool) != "search_docs") {
                    for arguments in calls_of(&tool["inputSchema"]) {
                        said += &server.call(&name_of(tool), arguments).await.to_string();
                    }
                }
                for (at, _) in said.match_indices(TOOL_PREFIX) {
                    let named = &said[at + TOOL_PREFIX.len()..];
                    let is_listed = tools.iter().any(|tool| named.starts_with(&name_of(tool)));
                    assert!(
                        is_listed,
                        "{group} names {}",
                        named.chars().take(80).collect::<String>()
                    );
                }
                everything += &said;
            }
        }
        assert_has(
            &everything,
            &["Full scan", "holds a lock", "shows the names that exist", "Or call"],
        );
    });
}

#[test]
fn advice_follows_the_groups_and_whether_writes_are_on() {
    on_direct_servers(async |db| {
        db.execute("CREATE TABLE big AS SELECT generate_series(1, 50000) AS n; ANALYZE big").await;
        for (tool, group, arguments, named, otherwise) in [
            ("list_migrations", "schema", json!({}), "apply_migration", "with writes on"),
            ("list_extensions", "schema", json!({}), "execute_sql", "pg_available_extensions"),
            (
                "suggest_indexes",
                "diagnostics",
                json!({ "queries": "SELECT * FROM big WHERE n = 1" }),
                "execute_sql",
                "by itself",
            ),
        ] {
            let admin = || db.admin().with("MAX_OUTPUT_CHARS", "2000");
            let named = format!("{TOOL_PREFIX}{named}");
            assert_has(&admin().text(tool, arguments.clone()).await, &[&named]);
            let alone = admin().with("TOOL_GROUPS", group).text(tool, arguments.clone()).await;
            assert!(alone.contains(otherwise) && !alone.contains(&named), "{alone}");
            // That advice is to read, and the rest is to write.
            if tool != "list_extensions" {
                let read_only = db.server().text(tool, arguments).await;
                assert!(
                    read_only.contains(otherwise) && !read_only.contains(&named),
                    "{read_only}"
                );
            }
        }
    });
}
