//! Where the tool is listed, what it checks, and what points to it.

use ntl_postgres_mcp_server::identity::TOOL_PREFIX;
use serde_json::{Value, json};

use crate::support::{Server, assert_has, block_on, notes, on_direct_servers};

fn entry(server: Server) -> Option<Value> {
    let listing = block_on(server.rpc("tools/list", json!({}))).body;
    let mut tools = listing["result"]["tools"].as_array().unwrap().iter();
    tools.find(|tool| tool["name"] == format!("{TOOL_PREFIX}export_query")).cloned()
}

#[test]
fn it_is_listed_only_where_it_can_be_used() {
    let on = || Server::without_database().exporting();
    let two = r#"[{"name": "production", "connection": "DATABASE_URL"},
                  {"name": "staging", "connection": "DATABASE_URL"}]"#;
    let size = entry(on().with("DATABASES", two)).unwrap().to_string().len();
    assert!(size <= 680, "{size} bytes");
    assert_eq!(
        entry(on().with("ALLOW_WRITES", "true")).unwrap()["annotations"]["readOnlyHint"],
        true
    );
    let approving = || on().with("ALLOW_WRITES", "true").with("REQUIRE_APPROVAL", "true");
    assert!(entry(approving().with("EXPORTS", "true")).is_some());
    for off in [
        approving(),
        Server::without_database(),
        on().with("EXPORTS", " False\n"),
        on().with("TOOL_GROUPS", "schema"),
        crate::scoped::offline().exporting(),
    ] {
        assert_eq!(entry(off), None);
    }
    for (server, setting) in [
        (Server::without_database().with("EXPORTS", "true"), "SIGNING_SECRET"),
        (on().with("EXPORTS", "no"), "EXPORTS"),
        (on().with("EXPORT_MAX_ROWS", "0"), "EXPORT_MAX_ROWS"),
    ] {
        assert_eq!(block_on(server.rpc("ping", json!({}))).status, 500);
        assert_eq!(server.last_log()["setting"], setting);
    }
}

#[test]
fn a_query_too_long_for_a_link_is_refused_with_the_limit_before_connecting() {
    let mut random = fastrand::Rng::with_seed(18);
    let noise: String = (0..9_000).map(|_| random.alphanumeric()).collect();
    for (budget, arguments, limit) in [
        ("25000", json!({ "query": format!("SELECT '{}'", "x".repeat(30_000)) }), "30000 bytes"),
        ("25000", json!({ "query": "SELECT $1", "params": [noise] }), "8000 characters"),
        ("1000", json!({ "query": "SELECT $1", "params": [noise[..400]] }), "MAX_OUTPUT_CHARS"),
    ] {
        let server = Server::without_database().exporting().with("MAX_OUTPUT_CHARS", budget);
        assert_has(&block_on(server.refusal(arguments)), &["too long for a link", limit]);
        assert_eq!(server.host.connections.get(), 0);
    }
}

#[test]
fn it_checks_a_query_without_running_it_and_passes_on_the_notes() {
    on_direct_servers(async |db| {
        let login = db.role("app", "").await;
        db.execute(&format!(
            "CREATE TABLE orders AS SELECT 1 AS id; CREATE TABLE closed (id int);
             CREATE TABLE guarded (day date); ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
             GRANT ALL ON orders, guarded TO {login};
             CREATE FUNCTION fails() RETURNS int LANGUAGE plpgsql AS 'BEGIN RAISE ''it ran''; END';
             CREATE FUNCTION writes() RETURNS int LANGUAGE sql AS 'DELETE FROM orders RETURNING id'"
        ))
        .await;
        let server = db.server_as(&login).exporting().with("ALLOW_WRITES", "true");
        server
            .link("WITH w AS (SELECT fails()) SELECT (TABLE w), fails() ORDER BY 2; -- end")
            .await;
        for (query, expected) in [
            ("DELETE FROM orders RETURNING id", "25006"),
            ("WITH d AS (DELETE FROM orders RETURNING id) TABLE d", "25006"),
            ("SELECT * FROM orders FOR UPDATE", "25006"),
            ("SELECT 1) a, (SELECT 2", "42601"),
            ("SELECT 1; DELETE FROM orders", "one statement"),
            ("EXPLAIN ANALYZE SELECT 1", "Only a query"),
            ("COPY orders TO STDOUT", "export_query gives its rows as a file"),
            ("SELECT FROM orders", "no columns"),
            ("TABLE ordres", "Did you mean"),
            ("TABLE closed", "42501"),
            ("SELECT $1::int", "params"),
        ] {
            assert_has(&server.refusal(json!({ "query": query })).await, &[expected]);
        }
        let bad_value = json!({ "query": "SELECT $1::int", "params": ["seven"] });
        assert_has(&server.refusal(bad_value).await, &["22P02"]);
        let write = server.get(&server.link("SELECT writes()").await).await;
        write.assert_refused(422, "sql_error");
        assert_has(&write.text, &["25006"]);
        assert_eq!(db.value("SELECT count(*) FROM orders").await, "1");

        let query = "SELECT * FROM guarded WHERE day > $1";
        let made = server.export(json!({ "query": query, "params": ["04/07/2031"] })).await;
        assert_has(&notes(&made), &["Row-level security", "2031-04-07", "apostrophe"]);
        let expiry = made["expires_at"].as_str().unwrap();
        let minutes =
            format!("SELECT '{expiry}'::timestamptz - now() BETWEEN '5 min' AND '10 min'");
        assert_eq!(db.value(&minutes).await, "t");

        let columns: Vec<String> =
            (0..900).map(|n| format!("id + {n} AS \"amount {n}\"")).collect();
        let long = format!("SELECT {} FROM orders", columns.join(", "));
        assert!(server.file(&long, "csv").await.ends_with(",899,900\r\n"));
        let tight = server.with("MAX_OUTPUT_CHARS", "1000");
        assert_has(
            &tight.call_export(json!({ "query": "TABLE guarded" })).await.to_string(),
            &["https://db.example/export?link="],
        );

        let superuser = db.admin().exporting();
        assert_has(&superuser.refusal(json!({ "query": "SELECT 1" })).await, &["privileged"]);
        assert_eq!(superuser.sql_value("SELECT 1").await, 1);
    });
}

#[test]
fn a_cut_result_points_to_it_where_it_is_listed() {
    on_direct_servers(async |db| {
        let many = "SELECT generate_series(1, 2000)";
        for server in [db.server(), db.admin()] {
            let points = async |server: &Server, query: &str| {
                notes(&server.sql(query).await).contains("export_query")
            };
            assert!(!points(&server, many).await);
            let server = server.exporting();
            assert!(points(&server, many).await);
            assert!(points(&server, "SELECT repeat('x', 99999)").await);
            assert!(!points(&server, "SELECT 1").await);
            assert!(!points(&server, "SHOW ALL").await);
        }
    });
}
