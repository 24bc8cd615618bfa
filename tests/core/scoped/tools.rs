//! What a tenant sees of the two tools.

use ntl_postgres_mcp_server::identity::TOOL_PREFIX;
use serde_json::json;

use super::{Tenancy, offline, query, query_error};
use crate::support::{assert_has, block_on, on_direct_servers, on_real_servers};

#[test]
fn a_tenant_is_told_of_two_tools_and_nothing_else() {
    let server = offline().with("TOOL_GROUPS", "sql");
    let list = r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#;
    for uri in ["/mcp", "/mcp?groups=all", "/mcp?groups=sql"] {
        let tools = block_on(server.send(server.post(uri), list)).body["result"]["tools"].take();
        let names: Vec<_> =
            tools.as_array().unwrap().iter().map(|tool| tool["name"].clone()).collect();
        assert_eq!(names, ["query_data", "get_schema"].map(|name| format!("{TOOL_PREFIX}{name}")));
    }
    let rpc = |method, params| block_on(server.rpc(method, params)).body;
    assert_eq!(rpc("resources/list", json!({}))["result"]["resources"], json!([]));
    assert_has(
        &rpc("initialize", json!({}))["result"]["instructions"].to_string(),
        &["agent_api", "get_schema"],
    );
    for name in ["execute_sql", "apply_migration", "list_tables"] {
        let error =
            rpc("tools/call", json!({ "name": format!("{TOOL_PREFIX}{name}") }))["error"].take();
        assert!(error["code"] == -32602 && !error.to_string().contains("ALLOW_WRITES"), "{error}");
    }
}

#[test]
fn a_query_gives_its_columns_count_and_rows_in_few_round_trips() {
    on_real_servers(async |database| {
        let server = Tenancy::new(database).await.server();
        let sql =
            "SELECT body AS count, id AS count FROM notes WHERE id >= $1 ORDER BY id DESC; -- done";
        assert_eq!(
            server.json("query_data", json!({ "query": sql, "params": [1] })).await,
            json!({
                "columns": ["count", "count_2"], "row_count": 2, "row_count_capped": false, "truncated": false,
                "preview_rows": [{ "count": "second", "count_2": 2 }, { "count": "first", "count_2": 1 }],
            })
        );
        // Three to log in, and two after the reply.
        assert_eq!(server.host.flights.get() - 5, if database.pipeline { 1 } else { 3 });

        let none = query(&server, "SELECT id FROM notes WHERE false").await;
        assert_eq!((&none["columns"], &none["row_count"]), (&json!(["id"]), &json!(0)));
        assert_eq!(query(&server, "SELECT FROM notes").await["preview_rows"], json!([{}, {}]));
        assert_eq!(
            query(&server, "SELECT array_agg(mood) AS m FROM notes").await["preview_rows"][0]["m"],
            json!(["calm", "calm"])
        );
        assert_has(
            &server.text("query_data", json!({ "query": "SELECT body FROM notes" })).await,
            &["|body|\n|---|\n|first|\n"],
        );
    });
}

#[test]
fn each_cap_is_named_when_it_applies() {
    on_real_servers(async |database| {
        let tenancy = Tenancy::new(database).await;
        tenancy.as_owner("INSERT INTO private.base_notes SELECT 1000 + n, '1', 'x' FROM generate_series(1, 5248) n").await;
        let server = tenancy.server();
        for (total, shown, counted) in
            [(200, 200, 200), (201, 200, 201), (5_000, 200, 5_000), (5_250, 200, 5_000)]
        {
            let result =
                query(&server, &format!("SELECT id FROM notes ORDER BY id DESC LIMIT {total}"))
                    .await;
            assert_eq!(result["preview_rows"].as_array().unwrap().len(), shown);
            assert_eq!(result["preview_rows"][199]["id"], 6_248 - 199);
            assert_eq!(result["row_count"], counted);
            assert_eq!(result["truncated"], total > 200);
            assert_eq!(result["row_count_capped"], total > 5_000);
            let notes = result["notes"].to_string();
            assert_eq!(notes.contains("at most 200 rows"), total > 200, "{notes}");
            assert_eq!(notes.contains("stopped at 5000"), total > 5_000, "{notes}");
        }
        // Even the first 200 of these are more than is ever read.
        let wide = query(&server, "SELECT repeat('w', 10000) FROM notes LIMIT 4321").await;
        assert_eq!(wide["row_count"], 4_321);
        assert!(wide.to_string().len() <= 25_000 && wide["preview_rows"][0].is_object());
        assert_has(&wide["notes"].to_string(), &["to fit 25000 characters", "of 4321"]);
        let endless = query(&server, "SELECT generate_series(1, 1e12::int8) FROM notes").await;
        assert_eq!(endless["row_count"], 5_000);
    });
}

#[test]
fn the_schema_is_the_live_catalogue() {
    on_real_servers(async |database| {
        let tenancy = Tenancy::new(database).await;
        let server = tenancy.server();
        assert_eq!(
            server.json("get_schema", json!({})).await,
            json!({
                "schema": "agent_api", "truncated": false,
                "views": [{ "name": "notes", "description": "What people | wrote down" }],
                "columns": [
                    { "view": "notes", "name": "id", "type": "integer", "description": null },
                    { "view": "notes", "name": "body", "type": "text", "description": "The text, 100% as typed" },
                    { "view": "notes", "name": "mood", "type": "mood ('calm', 'it''s fine')", "description": null },
                ],
            })
        );
        tenancy.as_owner("CREATE VIEW agent_api.later AS SELECT count(*)::numeric(5, 1) AS total FROM agent_api.notes").await;
        assert_eq!(
            query(&server, "TABLE later").await["preview_rows"],
            json!([{ "total": "2.0" }])
        );
        for (search, view) in
            [(" LATER ", "later"), ("total", "later"), ("%", "notes"), ("people", "notes")]
        {
            let views =
                server.json("get_schema", json!({ "search": search })).await["views"].take();
            assert_eq!((views.as_array().unwrap().len(), &views[0]["name"]), (1, &json!(view)));
        }
        assert_has(
            &server.text("get_schema", json!({ "search": "base_notes" })).await,
            &["No view"],
        );
    });
}

#[test]
fn errors_mention_nothing_behind_the_views() {
    on_direct_servers(async |database| {
        let tenancy = Tenancy::new(database).await;
        tenancy
            .as_owner(
                "CREATE FUNCTION private.broken() RETURNS int LANGUAGE plpgsql SECURITY DEFINER
               AS 'BEGIN RETURN (SELECT b.gone FROM private.base_notes b); END';
             CREATE FUNCTION private.divide() RETURNS int LANGUAGE plpgsql SECURITY DEFINER
               AS 'BEGIN RETURN (SELECT 1 / (id - 1) FROM private.base_notes WHERE id = 1); END';
             CREATE VIEW agent_api.broken AS SELECT private.broken();
             CREATE VIEW agent_api.divide AS SELECT private.divide();
             CREATE VIEW agent_api.invoker WITH (security_invoker) AS TABLE private.base_notes;
             CREATE TABLE public.notez (bodyy text); GRANT SELECT ON public.notez TO PUBLIC",
            )
            .await;
        let server = tenancy.server();
        let cases = [
            ("TABLE notez", "Did you mean agent_api.notes?"),
            ("SELECT bodyy FROM notes", "Did you mean body?"),
            ("SELECT *\nFORM notes", "LINE 2: FORM notes"),
            ("TABLE broken", "SQLSTATE: 42703"),
            ("SELECT * FROM notes WHERE mood = 'a.b'", "enum mood: \"a.b\""),
            ("SELECT mood + 1.5 FROM notes", "mood + numeric"),
            ("TABLE divide", "division by zero"),
            ("TABLE invoker", "get_schema"),
            ("SELECT $1::int FROM notes", "params"),
            ("SELECT txid_current(), lo_import('x') FROM notes", "SQLSTATE: 42501"),
        ];
        let mut errors = Vec::new();
        for (sql, expected) in cases {
            errors.push(query_error(&server, sql).await);
            assert_has(errors.last().unwrap(), &[expected]);
        }
        errors.push(
            query_error(
                &server.with("STATEMENT_TIMEOUT_MS", "1000"),
                "SELECT pg_sleep(60) FROM notes",
            )
            .await,
        );
        assert_has(errors.last().unwrap(), &["57014", "1000 ms"]);
        for error in errors {
            let rest = error.replace(&format!("{TOOL_PREFIX}get_schema"), "");
            for hidden in
                ["private", "base_notes", "public", "agent_guard", "STATEMENT_", TOOL_PREFIX]
            {
                assert!(!rest.contains(hidden), "{hidden} in {error}");
            }
        }
    });
}

#[test]
fn get_schema_outlasts_bad_bytes_and_a_locked_view() {
    crate::support::on_direct_servers(async |db| {
        crate::catalogue::use_encoding(db, "SQL_ASCII").await;
        let tenancy = Tenancy::new(db).await;
        let view =
            db.value("SELECT min(viewname) FROM pg_views WHERE schemaname = 'agent_api'").await;
        db.execute(&format!(r"COMMENT ON VIEW agent_api.{view} IS E'thé, caf\xe9'")).await;
        let other = db.connect().await;
        other.batch_execute(&format!("BEGIN; LOCK agent_api.{view}")).await.unwrap();
        let schema = tenancy.server().json("get_schema", json!({ "search": "thé" })).await;
        assert_eq!(schema["views"], json!([{ "name": view, "description": "thé, caf\u{fffd}" }]));
    });
}
