//! `analyze: true`: what is run, and where its time is said to go.

use serde_json::{Value, json};

use super::SHOP;
use crate::support::{
    Server, assert_has, notes, on_direct_servers, on_every_backend, on_real_servers,
};

async fn analyze(server: &Server, query: &str) -> Value {
    server.json("explain_query", json!({ "query": query, "analyze": true })).await
}

/// The lines that head a node, up to its estimates, without their indentation.
fn headings(plan: &str) -> Vec<&str> {
    let nodes = plan.lines().filter_map(|line| line.split_once("  (cost="));
    nodes.map(|(heading, _)| heading.trim_start()).collect()
}

#[test]
fn a_run_gives_times_rows_and_buffers_and_writes_nothing() {
    on_every_backend(async |db| {
        db.execute(
            "CREATE TABLE t AS SELECT generate_series(1, 100) AS n; CREATE SEQUENCE s;
             CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'DELETE FROM t'",
        )
        .await;
        let arguments = json!({ "query": "EXPLAIN SELECT * FROM t WHERE n > $1", "params": [90], "analyze": true });
        let result = db.server().json("explain_query", arguments.clone()).await;
        assert_eq!(
            (&result["analyzed"], result["actual_rows"].as_f64()),
            (&json!(true), Some(10.0))
        );
        assert!(result["execution_ms"].is_number() && result["planning_ms"].is_number());
        let buffers =
            ["shared_hit", "shared_read"].map(|kind| result["buffers"][kind].as_u64().unwrap());
        assert_eq!(buffers.iter().sum::<u64>(), 1);
        assert_has(
            &db.server().text("explain_query", arguments).await,
            &[
                "Ran in ",
                "rows=10 loops=1)\n  Filter: (t.n > 90)\n  Rows Removed by Filter: 90\n  Buffers: shared",
            ],
        );

        for (server, query) in [
            (db.privileged_server(), "DELETE FROM t"),
            (db.privileged_server(), "WITH gone AS (DELETE FROM t RETURNING n) TABLE gone"),
            (db.admin(), "SELECT wipe()"),
            (db.admin(), "SELECT nextval('s')"),
            (db.admin(), "SELECT * INTO copy FROM t"),
            (db.admin(), "WITH a AS (TABLE t) SELECT * INTO copy FROM a"),
            (db.admin(), "CREATE TABLE copy AS TABLE t"),
        ] {
            let error =
                server.error("explain_query", json!({ "query": query, "analyze": true })).await;
            assert_has(&error, &["SQLSTATE: 25006"]);
        }
        let state = "SELECT count(*) FROM t, s WHERE NOT is_called AND to_regclass('copy') IS NULL";
        assert_eq!(db.value(state).await, "100");
    });
}

#[test]
fn a_timeout_gives_the_estimated_plan_and_a_privileged_login_is_refused() {
    on_real_servers(async |db| {
        let server = db.server().with("STATEMENT_TIMEOUT_MS", "1000");
        let result = analyze(&server, "SELECT pg_sleep(60)").await;
        assert_eq!((&result["timed_out"], &result["analyzed"]), (&json!(true), &json!(false)));
        assert_eq!(result["plan"], db.value("EXPLAIN SELECT pg_sleep(60)").await);
        assert_eq!(result["execution_ms"], Value::Null);
        assert_has(&notes(&result), &["timed out after 1000 ms", "estimated plan"]);

        // Like the JIT compiler, this goes on after the timeout.
        db.execute(
            "CREATE FUNCTION stubborn() RETURNS void LANGUAGE plpgsql AS $$
             BEGIN PERFORM pg_sleep(60); EXCEPTION WHEN query_canceled THEN PERFORM pg_sleep(20); END $$",
        )
        .await;
        let result = analyze(&server, "SELECT stubborn()").await;
        assert_eq!((&result["timed_out"], &result["analyzed"]), (&json!(true), &json!(false)));
        assert_eq!(result["plan"], db.value("EXPLAIN SELECT stubborn()").await);
        assert_has(&notes(&result), &["timed out after 1000 ms", "did not stop", "jit = off"]);

        let privileged = db.server_at(&db.url);
        let error = privileged
            .error("explain_query", json!({ "query": "SELECT 1", "analyze": true }))
            .await;
        assert_eq!(error, privileged.sql_error("SELECT 1").await);
    });
}

#[test]
fn nodes_are_headed_as_postgres_heads_them() {
    on_direct_servers(async |db| {
        db.execute(SHOP).await;
        db.execute(&format!("ALTER DATABASE {} SET min_parallel_table_scan_size = 0; ALTER DATABASE {0} SET parallel_setup_cost = 0", db.name)).await;
        for query in [
            r#"SELECT * FROM orders "My o" ORDER BY id DESC LIMIT 1"#,
            "SELECT region, count(*) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id GROUP BY 1",
            "WITH c AS MATERIALIZED (TABLE customers) SELECT id FROM c EXCEPT SELECT g FROM generate_series(1, 3) g",
            "SELECT (SELECT max(id) FROM orders), * FROM customers c WHERE NOT EXISTS (SELECT FROM orders WHERE id = c.id)",
            "SELECT * FROM orders WHERE id = 1 OR id = 9 UNION ALL VALUES (1, 2, 3), (4, 5, 6)",
        ] {
            let expected = db.column(&format!("EXPLAIN {query}")).await.join("\n");
            let result = analyze(&db.server(), query).await;
            assert_eq!(headings(result["plan"].as_str().unwrap()), headings(&expected));
        }
    });
}

#[test]
fn a_plan_of_thousands_of_nodes_keeps_the_costly_ones() {
    on_direct_servers(async |db| {
        db.execute(SHOP).await;
        db.execute(&format!("ALTER DATABASE {} SET jit = off; ALTER DATABASE {0} SET max_parallel_workers_per_gather = 0", db.name)).await;
        // In groups, since Postgres recurses on a chain of UNIONs.
        let group =
            format!("({}LIMIT 99)", ["SELECT generate_series(1, 2) "; 40].join("UNION ALL "));
        let query = format!(
            "{} UNION ALL SELECT count(*) FROM orders WHERE md5(total::text) = ''",
            vec![group; 30].join(" UNION ALL ")
        );
        for (budget, analyze, form) in [
            (25_000, false, "markdown"),
            (25_000, true, "json"),
            (3_000, true, "markdown"),
            (3_000, false, "json"),
        ] {
            let server = db.server().with("MAX_OUTPUT_CHARS", &budget.to_string());
            let arguments = json!({ "query": query, "analyze": analyze, "response_format": form });
            let text = server.text("explain_query", arguments).await;
            assert!(text.chars().count() <= budget);
            assert_has(
                &text,
                &[
                    "->  Seq Scan on orders  (cost=",
                    "Full scan of public.orders",
                    " of 24",
                    "nodes left out below",
                ],
            );
        }
    });
}
