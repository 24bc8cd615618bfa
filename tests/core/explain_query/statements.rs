//! Statements that are planned and cannot be run: those without values, and writes.

use serde_json::{Value, json};

use super::{SHOP, explain, kinds};
use crate::support::{assert_has, notes, on_direct_servers, on_every_backend};

#[test]
fn a_placeholder_without_a_value_gives_a_generic_plan() {
    on_direct_servers(async |db| {
        db.execute(SHOP).await;
        db.execute(
            "CREATE TABLE parts (k int) PARTITION BY LIST (k);
             CREATE TABLE p0 PARTITION OF parts FOR VALUES IN (0); CREATE TABLE p1 PARTITION OF parts FOR VALUES IN (1);
             CREATE TABLE p2 PARTITION OF parts FOR VALUES IN (2);
             INSERT INTO parts SELECT g % 3 FROM generate_series(1, 60000) g; ANALYZE parts",
        )
        .await;
        let server = db.server();
        let query = "EXPLAIN SELECT * FROM orders WHERE id = $2 AND total::text <> '$0' AND customer_id = $7";
        let result = server.json("explain_query", json!({ "query": query, "analyze": true })).await;
        assert_eq!((&result["generic"], &result["analyzed"]), (&json!(true), &json!(false)));
        let plan = result["plan"].as_str().unwrap();
        assert_has(
            plan,
            &["Index Scan using orders_pkey", "(orders.id = $2)", "customer_id = $7", "'$0'"],
        );
        assert!(!plan.contains("InitPlan") && result["truncated"] == false, "{result}");
        assert_has(&notes(&result), &["generic", "not run"]);

        let recorded =
            "SELECT $1 FROM orders WHERE id = $2::numeric AND now() - interval $3 < now() LIMIT $4";
        assert_eq!(kinds(&explain(&server, recorded).await)[0], "hidden_index");
        assert_eq!(
            explain(&server, "SELECT * FROM parts WHERE k = $1").await["warnings"],
            json!([])
        );

        db.execute("CREATE TABLE visit AS SELECT now() AS at FROM generate_series(1, 11000); CREATE INDEX ON visit (at); ANALYZE visit").await;
        let day = explain(&server, "SELECT * FROM visit WHERE at::date = $1").await;
        assert_eq!(day["findings"][0]["rewrite"], "at >= ($1)::date AND at < ($1)::date + 1");

        let misspelt = "SELECT totl FROM orders WHERE id = $1";
        let error = server.error("explain_query", json!({ "query": misspelt })).await;
        assert_eq!(error, server.sql_error(misspelt).await);
        let too_few = json!({ "query": "SELECT $1::int + $2", "params": [1] });
        assert_has(&server.error("explain_query", too_few).await, &["08P01"]);
    });
}

#[test]
fn a_caller_who_may_write_gets_the_plan_of_a_write_and_nothing_changes() {
    on_every_backend(async |db| {
        db.execute(
            "CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE t (id serial PRIMARY KEY, code char(3), m mood);
             INSERT INTO t (code) VALUES ('abc')",
        )
        .await;
        for (query, params, heading) in [
            ("INSERT INTO t (code) VALUES ('x')", json!([]), "Insert on t"),
            (
                "INSERT INTO t (code, m) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET m = $2",
                json!([]),
                "Insert on t",
            ),
            (
                "explain analyze update t SET code = $1 WHERE id = $2",
                json!(["x", 1]),
                "Update on t",
            ),
            ("DELETE FROM t WHERE id = $1", json!([]), "Delete on t"),
            ("WITH gone AS (DELETE FROM t RETURNING id) TABLE gone", json!([]), "Delete on t"),
            (
                "MERGE INTO t USING (SELECT 1 AS id) s ON s.id = t.id WHEN MATCHED AND code <> $1 THEN DELETE",
                json!([]),
                "Merge on t",
            ),
        ] {
            let arguments = json!({ "query": query, "params": params, "analyze": true });
            let result = db.admin().json("explain_query", arguments.clone()).await;
            assert_has(result["plan"].as_str().unwrap(), &[heading]);
            assert_has(&notes(&result), &["nothing changed", "never analyzed"]);
            assert_eq!(result["execution_ms"], Value::Null);
            let refusal = db.privileged_server().error("explain_query", arguments).await;
            assert_has(&refusal, &["25006", "Only a query"]);
        }
        for query in ["TRUNCATE t", "DELETE FROM t; DELETE FROM t", "DELETE FROM t WHERE nope"] {
            db.admin().error("explain_query", json!({ "query": query })).await;
        }
        assert_eq!(db.column("SELECT code || last_value FROM t, t_id_seq").await, ["abc1"]);
    });
}

#[test]
fn a_recorded_statement_is_planned_by_its_id_for_those_who_may_see_it() {
    on_direct_servers(async |db| {
        db.execute("CREATE EXTENSION pg_stat_statements; CREATE TABLE t AS SELECT 7 AS n").await;
        let app = db.role("app", "IN ROLE pg_read_all_data").await;
        db.connect_as(&app).await.batch_execute("SELECT n FROM t WHERE n = 7").await.unwrap();
        let ids = format!("SELECT queryid FROM pg_stat_statements WHERE userid = '{app}'::regrole");
        let id = db.value(&ids).await;

        let server = db.server_as(&app);
        let generic = server.json("explain_query", json!({ "query_id": id })).await;
        assert_eq!(
            (&generic["query"], &generic["generic"]),
            (&json!("SELECT n FROM t WHERE n = $1"), &json!(true))
        );
        let with_value = json!({ "query_id": id, "params": [7], "analyze": true });
        assert_eq!(
            server.json("explain_query", with_value).await["actual_rows"].as_f64(),
            Some(1.0)
        );
        let both = json!({ "query_id": id, "query": "SELECT 1" });
        assert_has(&server.error("explain_query", both).await, &["not both"]);
        let neither = server.error("explain_query", json!({ "sql": "SELECT 1" })).await;
        assert_has(&neither, &["`query` is required", "query_id", "sql"]);

        let narrow = server.with("TOOL_GROUPS", "sql");
        assert!(!narrow.listing_as_text().await.contains("query_id"));
        let refusal = narrow.error("explain_query", json!({ "query_id": id })).await;
        assert_has(&refusal, &["`query` is required."]);
    });
}

#[test]
fn a_plan_of_very_long_conditions_is_read_in_part_and_says_so() {
    on_direct_servers(async |db| {
        db.execute("CREATE TABLE t AS SELECT g AS id, 'x' AS s FROM generate_series(1, 60000) g; ANALYZE t").await;
        let query = "SELECT * FROM t WHERE s <> repeat(chr(1), 900000)";
        let plan = db.server().json("explain_query", json!({ "query": query })).await;
        assert_has(plan["plan"].as_str().unwrap(), &["Seq Scan on t", "Filter: (t.s <> '"]);
        assert_has(&notes(&plan), &["only the start of some"]);
        let advice = db.server().json("suggest_indexes", json!({ "queries": [query] })).await;
        assert_has(advice["queries"][0]["reason"].as_str().unwrap(), &["only a part was read"]);
    });
}
