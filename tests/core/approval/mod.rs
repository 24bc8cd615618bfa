//! With `REQUIRE_APPROVAL`, no write runs until a person has accepted a form.

mod gate;
mod once;

use ntl_postgres_mcp_server::identity::TOOL_PREFIX;
use serde_json::{Value, json};

use crate::support::{Database, Server, assert_has, block_on, on_direct_servers, on_real_servers};

const SECRET: &str = "0f8e2a4c6b1d3957a0c2e4f6b8d1a3c5";
const ANA: &str = "ana-8c1f2e7d4b6a9035e1b7c4d2a6f09e83";
const FIXTURE: &str = "
    CREATE TABLE orders AS SELECT n AS id, 'open' AS status FROM generate_series(1, 300) n; ANALYZE orders;
    CREATE SEQUENCE tickets; CREATE SCHEMA saved;
    CREATE FUNCTION saved.pay(id int) RETURNS int LANGUAGE sql
      AS $$UPDATE public.orders SET status = 'paid' WHERE id = $1 RETURNING id$$;
    CREATE FUNCTION masked() RETURNS int LANGUAGE plpgsql
      AS $$BEGIN DELETE FROM orders; RETURN 1; EXCEPTION WHEN OTHERS THEN RAISE 'no luck'; END$$;
    CREATE FUNCTION only_reads() RETURNS int LANGUAGE plpgsql AS $$BEGIN RETURN 7; END$$";
/// Changes with any write of these tests.
const STATE: &str = "SELECT concat_ws(' ', (SELECT count(*) FROM orders WHERE status = 'open'), (SELECT is_called FROM tickets),
    (SELECT count(*) FROM pg_class WHERE relname !~ '^(mcp_approvals|pg_toast)'))";

fn guarded(server: Server) -> Server {
    let server = server.with("REQUIRE_APPROVAL", "true").with("SIGNING_SECRET", SECRET);
    server.with("SAVED_TOOLS_SCHEMA", "saved").with("MCP_TOKEN_ANA", ANA)
}

async fn send(server: &Server, tool: &str, arguments: &Value, mut params: Value) -> Value {
    let name = format!("{TOOL_PREFIX}{tool}");
    let capabilities = params.get("capabilities").cloned().unwrap_or(json!({ "elicitation": {} }));
    params.as_object_mut().unwrap().remove("capabilities");
    (params["name"], params["arguments"]) = (json!(name), arguments.clone());
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": capabilities,
    });
    let request =
        server.post("https://mcp.example/mcp").header("mcp-protocol-version", "2026-07-28");
    let request = request.header("mcp-method", "tools/call").header("mcp-name", name);
    let body = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
    let mut reply = server.send(request, body.to_string()).await;
    assert!(reply.body["result"].is_object(), "{}", reply.body);
    reply.body["result"].take()
}

/// The form's message and state.
async fn ask(server: &Server, tool: &str, arguments: &Value) -> (String, String) {
    let result = send(server, tool, arguments, json!({})).await;
    assert_eq!(result["resultType"], "input_required", "{arguments}: {result}");
    let message = &result["inputRequests"]["approval"]["params"]["message"];
    (message.as_str().unwrap().into(), result["requestState"].as_str().unwrap().into())
}

fn answer(state: &str, response: Value) -> Value {
    json!({ "requestState": state, "inputResponses": { "approval": response } })
}

fn accept(state: &str) -> Value {
    answer(state, json!({ "action": "accept", "content": { "approve": true } }))
}

#[track_caller]
fn refusal(result: &Value) -> &str {
    assert_eq!(result["isError"], true, "{result}");
    result["content"][0]["text"].as_str().unwrap()
}

async fn prepared(db: &Database) -> (Server, String) {
    db.execute(FIXTURE).await;
    (guarded(db.admin()), db.value(STATE).await)
}

#[test]
fn every_kind_of_write_waits_for_its_approval_and_then_runs() {
    on_real_servers(async |db| {
        let (server, _) = prepared(db).await;
        let sql = |query: &str| ("execute_sql", json!({ "query": query }));
        for ((tool, arguments), shown) in [
            (sql("UPDATE orders SET status = 'paid' WHERE id = 1"), "WHERE id = 1"),
            (sql("WITH gone AS (DELETE FROM orders WHERE id = 2) SELECT 1"), "WITH gone"),
            (sql("SELECT saved.pay(3)"), "saved.pay(3)"),
            (sql("SELECT nextval('tickets')"), "nextval"),
            (sql("SELECT 1; DELETE FROM orders WHERE id = 4"), "SQL (1 DELETE, 1 SELECT)"),
            (sql("EXPLAIN ANALYZE DELETE FROM orders WHERE id = 5"), "EXPLAIN ANALYZE"),
            (sql("SELECT 1 AS one INTO made"), "INTO made"),
            (("pay", json!({ "id": 6 })), "$1 = `\"6\"`"),
            (("init_schema", json!({ "confirm": true })), "CREATE TABLE"),
            (
                (
                    "execute_sql",
                    json!({ "query": "CREATE INDEX CONCURRENTLY ON orders (id)", "transaction": false }),
                ),
                "transaction = `false`",
            ),
            (
                ("apply_migration", json!({ "name": "notes", "sql": "CREATE TABLE notes ()" })),
                "name = `\"notes\"`",
            ),
            (sql("SELECT masked()"), "masked()"),
        ] {
            let before = db.value(STATE).await;
            let (message, state) = ask(&server, tool, &arguments).await;
            assert_has(&message, &[&format!("Database: {}", db.name), "Expected effect:", shown]);
            assert_eq!(db.value(STATE).await, before, "{arguments}");
            let result = send(&server, tool, &arguments, accept(&state)).await;
            assert_ne!(result["isError"], true, "{result}");
            assert_ne!(db.value(STATE).await, before, "{arguments}");
        }
        let log = server.host.log.borrow();
        let [.., asked, approved] = log.as_slice() else { panic!("{log:?}") };
        assert_eq!(
            (&asked["outcome"], &asked["approved"]),
            (&json!("approval_asked"), &Value::Null)
        );
        assert_eq!((&approved["outcome"], &approved["approved"]), (&json!("ok"), &json!(true)));
    });
}

#[test]
fn the_expected_effect_is_the_planners_or_the_reviews() {
    on_direct_servers(async |db| {
        let (server, before) = prepared(db).await;
        for (query, effect) in [
            ("DELETE FROM orders WHERE id > 100", "DELETE on public.orders: about 200 rows"),
            ("INSERT INTO orders VALUES (0)", "INSERT on public.orders: about 1 row,"),
            ("ALTER TABLE orders ALTER id TYPE bigint", "Rewrites: public.orders"),
            ("SELECT 1; DROP TABLE orders", "Loses data"),
            ("DO $$BEGIN DELETE FROM orders; END$$", "Verdict: unknown"),
            ("SELECT saved.pay(1)", "Verdict: unknown"),
            ("SELECT pg_terminate_backend(0)", "Verdict: unknown"),
        ] {
            let (message, _) = ask(&server, "execute_sql", &json!({ "query": query })).await;
            assert_has(&message, &[effect]);
        }
        assert_eq!(db.value(STATE).await, before);
    });
}

#[test]
fn reads_need_none_and_nothing_that_a_rollback_leaves_is_tried() {
    on_direct_servers(async |db| {
        let (server, before) = prepared(db).await;
        for query in [
            "SELECT count(*), random(), clock_timestamp(), pg_total_relation_size('orders') FROM orders",
            "SELECT only_reads(), 'pg_terminate_backend'",
            "EXPLAIN DELETE FROM orders",
            "SHOW work_mem",
        ] {
            assert_eq!(server.sql(query).await["read_only"], true, "{query}");
        }
        assert_has(&server.sql_error("SELECT 1/0").await, &["22012"]);
        assert_has(&server.sql_error("UPDATE orders SET staus = 1").await, &["42703"]);

        let victim = db.connect().await;
        let pid: i32 = victim.query_one("SELECT pg_backend_pid()", &[]).await.unwrap().get(0);
        for query in [
            format!("SELECT PG_TERMINATE_BACKEND({pid})"),
            format!("SELECT ({pid}).pg_terminate_backend"),
            format!(r#"SELECT U&"pg_t\0065rminate_backend"({pid})"#),
            format!(
                "SELECT query_to_xml('SELECT pg_termi' || 'nate_backend({pid})', true, true, '')"
            ),
            "SELECT pg_notify('a', 'b')".into(),
        ] {
            ask(&server, "execute_sql", &json!({ "query": query })).await;
        }
        victim.batch_execute("SELECT 1").await.unwrap();

        let arguments =
            json!({ "query": "DELETE FROM orders WHERE id = nextval('tickets')", "dry_run": true });
        assert_has(&ask(&server, "execute_sql", &arguments).await.0, &["This is a dry run"]);
        let unconfirmed =
            send(&server, "init_schema", &json!({ "confirm": false }), json!({})).await;
        assert_has(refusal(&unconfirmed), &["Pass `confirm`"]);
        assert_eq!(db.value(STATE).await, before);
    });
}

#[test]
fn declined_altered_borrowed_or_expired_nothing_is_written() {
    on_direct_servers(async |db| {
        let (server, before) = prepared(db).await;
        let databases = r#"[{"name": "a", "connection": "DATABASE_URL"}, {"name": "b", "connection": "DATABASE_URL"}]"#;
        let server = server.with("DATABASES", databases);
        let tool = "execute_sql";
        let arguments = json!({ "database": "a", "query": "DELETE FROM orders WHERE id = $1", "params": [1], "dry_run": true });
        let (message, state) = ask(&server, tool, &arguments).await;
        assert_has(&message, &[&format!("Database: a (in Postgres: {})", db.name)]);

        for response in [
            json!({ "action": "decline" }),
            json!({ "action": "cancel", "content": { "approve": true } }),
            json!({ "action": "accept" }),
            json!({ "action": "accept", "content": { "approve": false } }),
        ] {
            let result = send(&server, tool, &arguments, answer(&state, response)).await;
            assert_has(refusal(&result), &["Not approved"]);
        }
        let foreign = ["not for this caller, database, tool and arguments"];
        for (key, value) in [
            ("database", json!("b")),
            ("dry_run", json!(false)),
            ("params", json!([2])),
            ("query", json!("DELETE FROM orders WHERE id >= $1")),
        ] {
            let mut altered = arguments.clone();
            altered[key] = value;
            assert_has(refusal(&send(&server, tool, &altered, accept(&state)).await), &foreign);
        }
        for forged in [
            String::new(),
            format!("9{state}"),
            format!("+{state}"),
            state.to_uppercase(),
            state[..40].into(),
        ] {
            assert_has(refusal(&send(&server, tool, &arguments, accept(&forged)).await), &foreign);
        }
        let rekeyed = guarded(db.admin())
            .with("DATABASES", databases)
            .with("SIGNING_SECRET", &SECRET.repeat(2));
        for other in [server.called_with(ANA), rekeyed] {
            assert_has(refusal(&send(&other, tool, &arguments, accept(&state)).await), &foreign);
        }
        let unanswered = send(&server, tool, &arguments, json!({ "requestState": state })).await;
        assert_eq!(unanswered["resultType"], "input_required");

        let (_, state) = ask(&server, tool, &arguments).await;
        let reordered = json!({ "dry_run": "true", "params": ["1"], "query": arguments["query"], "database": "a" });
        let elsewhere = guarded(db.admin()).with("DATABASES", databases);
        assert_ne!(send(&elsewhere, tool, &reordered, accept(&state)).await["isError"], true);

        let arguments = json!({ "database": "a", "query": "DELETE FROM orders" });
        let (_, state) = ask(&server, tool, &arguments).await;
        server.host.skip_seconds(601);
        assert_has(refusal(&send(&server, tool, &arguments, accept(&state)).await), &["expired"]);

        assert_has(
            &server.error(tool, arguments.clone()).await,
            &["waiting for approval", "/approve?link="],
        );
        for capabilities in [json!({}), json!({ "elicitation": { "url": {} } })] {
            let result =
                send(&server, tool, &arguments, json!({ "capabilities": capabilities })).await;
            assert_has(refusal(&result), &["still waiting for approval"]);
        }
        assert_eq!(db.value(STATE).await, before);
    });
}

#[test]
fn the_form_is_bounded_and_no_statement_can_hide_in_it() {
    on_direct_servers(async |db| {
        let (server, _) = prepared(db).await;
        let query = format!(
            "SELECT '```\u{202e}'; -- only a read\r{}DROP TABLE orders",
            "\n \n".repeat(9_000)
        );
        let (message, _) = ask(&server, "execute_sql", &json!({ "query": query })).await;
        assert_has(
            &message,
            &["````sql\nSELECT '```\\u202e'; -- only a read\n\nDROP TABLE orders\n````"],
        );

        let padding = "COMMENT ON TABLE orders IS 'é';\n".repeat(900);
        let arguments =
            json!({ "name": "long", "sql": format!("{padding}TRUNCATE orders;\n{padding}") });
        for budget in [25_000, 1_000] {
            let server = guarded(db.admin()).with("MAX_OUTPUT_CHARS", &budget.to_string());
            let (message, _) = ask(&server, "apply_migration", &arguments).await;
            assert!(message.len() <= budget, "{}", message.len());
            assert_has(&message, &["SQL (1800 COMMENT, 1 TRUNCATE)", "TOO LONG TO SHOW WHOLE"]);
        }
    });
}

#[test]
fn approval_without_a_good_secret_serves_nothing() {
    for secret in ["", "short"] {
        let server = guarded(Server::without_database()).with("SIGNING_SECRET", secret);
        assert_eq!(block_on(server.rpc("tools/list", json!({}))).status, 500);
        assert_has(&json!(*server.host.log.borrow()).to_string(), &["SIGNING_SECRET"]);
    }
}
