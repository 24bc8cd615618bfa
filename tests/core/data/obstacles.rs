//! What is locked, slow, broken, remote or very large gets a bounded reply, and spoils nothing else.

use serde_json::json;

use super::{column, each, find, places, profile};
use crate::support::{assert_has, notes, on_direct_servers, on_real_servers};

#[test]
fn a_locked_table_keeps_its_statistics_and_the_others_are_searched() {
    on_real_servers(async |db| {
        db.execute(
            "CREATE TABLE known AS SELECT 'Oslo' AS v FROM generate_series(1, 9); ANALYZE known;
             CREATE TABLE unknown AS TABLE known; CREATE TABLE free AS TABLE known",
        )
        .await;
        let holder = db.connect().await;
        holder.batch_execute("BEGIN; LOCK known, unknown").await.unwrap();
        let known = profile(&db.server(), "known").await;
        assert_eq!(column(&known, "v")["common_values"][0]["value"], "Oslo");
        let unknown = profile(&db.server(), "unknown").await;
        assert_eq!(unknown["columns"], json!([{ "name": "v", "type": "text" }]));
        assert_has(&notes(&unknown), &["locked"]);
        let found = find(&db.server(), "oslo").await;
        assert_eq!(places(&found), ["free.v=Oslo"]);
        assert_eq!(each(&found["not_searched"], "reason"), ["locked by another session"; 2]);
        holder.batch_execute("ROLLBACK").await.unwrap();
    });
}

#[test]
fn slow_and_broken_relations_are_named_and_spoil_no_other() {
    on_real_servers(async |db| {
        db.execute(
            "CREATE VIEW a_asleep AS SELECT pg_sleep(600)::text AS v;
             CREATE VIEW b_broken AS SELECT (1 / (random() * 0)::int)::text AS v;
             CREATE VIEW c_endless AS SELECT CASE WHEN n = 5 THEN 'OSLO' WHEN n > 2000 THEN pg_sleep(1)::text END AS v
                                      FROM generate_series(1, 3000) n;
             CREATE VIEW d_fine AS SELECT 'Oslo' AS v",
        )
        .await;
        let found = db.server().json("find_value", json!({ "text": "oslo", "seconds": 3 })).await;
        assert_eq!(places(&found), ["c_endless.v=OSLO", "d_fine.v=Oslo"]);
        assert_eq!(found["matches"][0]["rows"], json!(null));
        assert_eq!(
            each(&found["not_searched"], "reason"),
            ["out of time", "division by zero", "out of time, after at most its first 1000 rows"]
        );
        let server = db.server().with("STATEMENT_TIMEOUT_MS", "1000");
        assert_eq!(profile(&server, "c_endless").await["sampled_rows"], 100);
        assert_has(&notes(&profile(&server, "b_broken").await), &["division by zero"]);
    });
}

#[test]
fn a_foreign_table_is_read_only_by_name_and_never_from_statistics() {
    on_direct_servers(async |db| {
        let (port, password) = (db.url.port().unwrap(), db.url.password().unwrap());
        db.execute(&format!(
            "CREATE EXTENSION postgres_fdw; CREATE TABLE near AS SELECT 'Oslo' AS v FROM generate_series(1, 9);
             CREATE SERVER here FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '{port}', dbname '{}');
             CREATE USER MAPPING FOR CURRENT_USER SERVER here OPTIONS (user 'postgres', password '{password}');
             CREATE FOREIGN TABLE far (v text) SERVER here OPTIONS (table_name 'near')",
            db.name
        ))
        .await;
        db.execute("ANALYZE far").await;
        let unmapped = profile(&db.server(), "far").await;
        assert!(
            !unmapped.to_string().contains("Oslo") && notes(&unmapped).contains("user mapping")
        );
        let mapped = db.privileged_server();
        assert_eq!(column(&profile(&mapped, "far").await, "v")["min"], "Oslo");
        assert_eq!(each(&find(&mapped, "oslo").await["not_searched"], "table"), ["public.far"]);
        let named = mapped.json("find_value", json!({ "text": "oslo", "tables": ["far"] })).await;
        assert_eq!(places(&named), ["far.v=Oslo"]);
    });
}

#[test]
fn the_widest_table_and_huge_values_get_bounded_replies() {
    on_direct_servers(async |db| {
        let columns: Vec<String> = (1..=1600).map(|n| format!("c{n} text")).collect();
        db.execute(&format!(
            "CREATE TABLE wide ({}); INSERT INTO wide (c1, c1600) VALUES ('first', 'Oslo');
             CREATE TABLE huge AS SELECT v, ARRAY[v] AS list, jsonb_build_object('k', v) AS doc
                                  FROM concat(repeat('x', 2000000), ' Bergen') AS v",
            columns.join(", ")
        ))
        .await;
        let server = db.server();
        let wide = profile(&server, "wide").await;
        assert_has(&notes(&wide), &["100 of 1600 columns", "`c101`"]);
        let last =
            server.json("profile_table", json!({ "table": "wide", "columns": ["C1600"] })).await;
        assert_eq!(last["columns"][0]["examples"], json!(["Oslo"]));
        assert_eq!(places(&find(&server, "oslo").await), ["wide.c1600=Oslo"]);

        assert!(server.text("profile_table", json!({ "table": "huge" })).await.len() < 1000);
        let found = find(&server, "bergen").await;
        assert_eq!(each(&found["matches"], "column"), ["v", "list", "doc"]);
        assert!(
            each(&found["matches"], "value")
                .iter()
                .all(|value| value.ends_with("2000007 bytes in all]"))
        );
    });
}
