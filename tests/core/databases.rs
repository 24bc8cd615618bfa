//! Several databases behind one deployment.

use futures::future::join_all;
use ntl_postgres_mcp_server::identity::TOOL_PREFIX;
use serde_json::{Value, json};

use crate::support::{Database, Server, assert_has, block_on, notes, on_real_servers};

const DATABASES: &str = r#"[
    {"name": "production", "description": "The live shop.\nAmounts are in cents.", "connection": "LIVE"},
    {"name": "staging", "connection": "STAGING"},
    {"name": "down", "connection": "DATABASE_URL"}
]"#;

fn offline() -> Server {
    let url = "postgres://nobody:unused-password@127.0.0.1:0/nothing";
    Server::without_database().with("DATABASES", DATABASES).with("LIVE", url).with("STAGING", url)
}

/// Each database has a table `place` that holds its name.
fn with_two(test: impl AsyncFn(Server, &Database, &Database)) {
    on_real_servers(async |live| {
        let staging = Database::create(live.backend, live.pipeline).await;
        for (database, name) in [(live, "production"), (&staging, "staging")] {
            database
                .execute(&format!(
                    "CREATE TABLE place AS SELECT '{name}' AS name; CREATE TABLE {name} ()"
                ))
                .await;
        }
        let server = offline().with("PG_PIPELINE", &live.pipeline.to_string());
        let server = server.with("LIVE", live.url.as_str()).with("STAGING", staging.url.as_str());
        test(server.with("ALLOW_PRIVILEGED_LOGIN", "true"), live, &staging).await;
        staging.remove().await;
    });
}

fn tools(server: &Server) -> Vec<Value> {
    block_on(server.rpc("tools/list", json!({}))).body["result"]["tools"]
        .as_array()
        .unwrap()
        .clone()
}

#[test]
fn a_call_reaches_the_database_that_it_names_or_else_the_first() {
    with_two(async |server, _, _| {
        for (given, name) in [(json!(null), "production"), (json!(" Staging"), "staging")] {
            let arguments = json!({ "query": "TABLE place", "database": given });
            let result = server.json("execute_sql", arguments.clone()).await;
            assert_eq!(
                (&result["database"], &result["rows"][0]["name"]),
                (&json!(name), &json!(name))
            );
            assert!(
                server
                    .text("execute_sql", arguments)
                    .await
                    .starts_with(&format!("Database: {name}\n"))
            );
            assert_eq!(server.host.log.borrow().last().unwrap()["database"], name);
            let listing = server.json("list_tables", json!({ "database": given })).await;
            assert_eq!(listing["tables"][1]["name"], name);
        }
        let error = server
            .error("execute_sql", json!({ "query": "TABLE stagin", "database": "staging" }))
            .await;
        assert_has(&error, &["Database: staging", "Did you mean public.staging?"]);

        let connections = server.host.connections.get();
        let unknown = server.error("list_tables", json!({ "database": "stage" })).await;
        assert_has(&unknown, &["one of production, staging, down"]);
        assert_eq!(server.host.connections.get(), connections);
        let down = server.error("list_tables", json!({ "database": "down" })).await;
        assert_has(&down, &["Database: down", "Could not connect"]);
    });
}

#[test]
fn concurrent_calls_and_the_calls_of_a_batch_never_cross() {
    with_two(async |server, _, _| {
        let name = |n: usize| ["production", "staging", "down", "staging"][n % 4];
        let call = |n: usize| {
            let arguments =
                json!({ "query": "TABLE place", "database": name(n), "response_format": "json" });
            let params =
                json!({ "name": format!("{TOOL_PREFIX}execute_sql"), "arguments": arguments });
            json!({ "jsonrpc": "2.0", "id": n, "method": "tools/call", "params": params })
        };
        let batch = |first: usize| (first..first + 5).map(call).collect::<Value>().to_string();
        for reply in
            join_all((0..8).map(|first| server.send(server.post("/mcp"), batch(first)))).await
        {
            for answer in reply.body.as_array().unwrap() {
                let expected = Some(name(answer["id"].as_u64().unwrap() as usize))
                    .filter(|&name| name != "down");
                assert_eq!(
                    answer["result"]["structuredContent"]["rows"][0]["name"].as_str(),
                    expected
                );
            }
        }
    });
}

#[test]
fn a_write_must_name_its_database() {
    with_two(async |server, live, staging| {
        let server = server.with("ALLOW_WRITES", "true");
        live.execute("CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'DELETE FROM place'")
            .await;
        for query in ["DELETE FROM place", "SELECT wipe()", "SELECT 1; DELETE FROM place", "VACUUM"]
        {
            assert_has(&server.sql_error(query).await, &["To write, name the database", "staging"]);
        }
        let migration = json!({ "name": "m", "sql": "DELETE FROM place" });
        assert_has(
            &server.error("apply_migration", migration).await,
            &["`database` is required", "staging"],
        );
        let read = server.sql("TABLE place").await;
        assert_eq!(
            (&read["read_only"], &read["rows"][0]["name"]),
            (&json!(true), &json!("production"))
        );

        server
            .json("execute_sql", json!({ "query": "DELETE FROM place", "database": "staging" }))
            .await;
        assert_eq!(live.value("SELECT count(*) FROM place").await, "1");
        assert_eq!(staging.value("SELECT count(*) FROM place").await, "0");
    });
}

#[test]
fn a_sole_named_database_needs_no_argument_and_takes_no_other_name() {
    on_real_servers(async |db| {
        let server =
            db.admin().with("DATABASES", r#"{"name": "shop", "connection": "DATABASE_URL"}"#);
        assert_eq!(server.sql("CREATE TABLE t ()").await["database"], "shop");
        let other = json!({ "query": "DROP TABLE t", "database": "staging" });
        assert_has(&server.error("execute_sql", other).await, &["one of shop"]);
        assert!(
            !server.rpc("tools/list", json!({})).await.body.to_string().contains(r#""database":"#)
        );

        let unnamed =
            db.server().json("execute_sql", json!({ "query": "TABLE t", "database": "x" })).await;
        assert!(unnamed.get("database").is_none());
        assert_has(&notes(&unnamed), &["Ignored"]);
    });
}

#[test]
fn the_listing_and_instructions_give_the_names_without_connecting() {
    let server =
        offline().with("ALLOW_WRITES", "true").with("TOOL_GROUPS", "sql schema diagnostics");
    let takes_one = |tool: &Value| tool["name"] != format!("{TOOL_PREFIX}compare_schemas");
    for tool in tools(&server).into_iter().filter(takes_one) {
        let (name, schema) = (tool["name"].as_str().unwrap(), &tool["inputSchema"]);
        let argument = &schema["properties"]["database"];
        assert_eq!(argument["enum"], json!(["production", "staging", "down"]), "{name}");
        assert_eq!(
            argument["default"] == "production",
            tool["annotations"]["readOnlyHint"],
            "{name}"
        );
        assert_eq!(
            schema["required"].to_string().contains("database"),
            ["apply_migration", "undo_write", "manage_jobs"].iter().any(|own| name.ends_with(own))
        );
    }
    let opening = block_on(server.rpc("initialize", json!({}))).body;
    let instructions = opening["result"]["instructions"].as_str().unwrap();
    assert_has(
        instructions,
        &["\n- production: The live shop. Amounts are in cents.\n- staging\n"],
    );
    assert_eq!(server.host.connections.get(), 0);
    let with_everything = offline().with("SIGNING_SECRET", &"0123456789abcdef".repeat(2));
    let size = block_on(with_everything.rpc("tools/list", json!({}))).body.to_string().len();
    assert!(size <= 17_500, "{size} bytes");
}

#[test]
fn a_bad_list_is_named_by_entry_and_key_without_its_values() {
    for (list, problem) in [
        (
            r#"[{"name": "a", "connection": "LIVE"}, {"name": "b", "conection": "LIVE"}]"#,
            "entry 2, key `conection`",
        ),
        (
            r#"[{"name": "a", "connection": "LIVE"}, {"name": "A", "connection": "LIVE"}]"#,
            "entry 2, key `name`, repeats",
        ),
        (r#"[{"connection": "LIVE"}]"#, "entry 1, key `name`, is missing"),
        (r#"[{"name": "a b", "connection": "LIVE"}]"#, "key `name`"),
        (r#"[{"name": "a", "connection": 7}]"#, "key `connection`, must be text"),
        (r#"[{"name": "a", "connection": "NOWHERE"}]"#, "names NOWHERE, which is neither"),
        (r#"[{"name": "a", "connection": "postgres://a:hunter2@b/c"}]"#, "not a URL"),
        (r#"[{"name": "a", "connection": "BROKEN"}]"#, "names BROKEN, which must look like"),
        (r#"["hunter2"]"#, "entry 1 must be a table"),
        ("[]", "one or more"),
        ("[{name: hunter2}]", "is not JSON"),
    ] {
        let server = offline().with("DATABASES", list).with("BROKEN", "hunter2");
        assert_eq!(block_on(server.rpc("ping", json!({}))).status, 500);
        let line = server.host.log.borrow()[0].clone();
        assert_eq!(line["setting"], "DATABASES");
        assert_has(line["message"].as_str().unwrap(), &[problem]);
        assert!(!line.to_string().contains("hunter2"));
    }
    let saved_on_windows = format!("\u{feff}'{}'\r\n", DATABASES.replace("},\n", "},\r\n"));
    assert_eq!(tools(&offline().with("DATABASES", &saved_on_windows)), tools(&offline()));
}
