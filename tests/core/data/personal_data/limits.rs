//! What was not looked at never passes for harmless, and what was cut never passes for whole.

use serde_json::{Value, json};

use super::{each, findings, leaks, read_as, search, withheld};
use crate::support::{assert_has, notes, on_direct_servers, on_newest_server};

#[test]
fn what_was_not_looked_at_is_withheld() {
    on_direct_servers(async |db| {
        db.execute(
            "CREATE TABLE fine AS SELECT 'plain' AS a;
             CREATE TABLE held AS SELECT 'planted@a.example' AS a; CREATE VIEW over_held AS TABLE held;
             CREATE TABLE fenced AS SELECT 'planted@b.example' AS a; ALTER TABLE fenced ENABLE ROW LEVEL SECURITY;
             CREATE TABLE broken AS SELECT 'planted' AS a; ALTER TABLE broken ENABLE ROW LEVEL SECURITY;
             CREATE FUNCTION loud(text) RETURNS bool LANGUAGE plpgsql AS $$BEGIN RAISE NOTICE '%', $1; RETURN $1::int > 0; END$$;
             CREATE POLICY fails ON broken USING (loud(a));
             CREATE VIEW slow AS SELECT a FROM fine, pg_sleep(60);
             CREATE FOREIGN DATA WRAPPER nowhere; CREATE SERVER far FOREIGN DATA WRAPPER nowhere;
             CREATE FOREIGN TABLE remote (a text) SERVER far",
        )
        .await;
        let holder = db.connect().await;
        holder.batch_execute("BEGIN; LOCK held").await.unwrap();
        let found = search(&db.server(), json!({})).await;
        assert_eq!(found["complete"], false);
        assert_eq!(withheld(&found), ["broken.a", "fenced.a", "held.a", "over_held.a", "remote.a"]);
        let reasons = each(&found["not_searched"], "reason").join("\n");
        assert_has(&reasons, &["failed", "row-level security", "locked", "another server"]);

        let kept =
            search(&db.server(), json!({ "keep": ["broken", "fenced", "held", "remote"] })).await;
        assert_eq!((&kept["complete"], withheld(&kept)), (&json!(true), vec![]));
    });
}

#[test]
fn one_schema_takes_in_the_routes_that_enter_and_leave_it() {
    on_newest_server(async |db| {
        db.execute(
            "CREATE SCHEMA api; CREATE TABLE people AS SELECT jsonb_build_object('surname', 'Planted') AS data, 'plain' AS plan;
             CREATE TABLE apart (email text); CREATE VIEW api.entering (a, b) AS SELECT data ->> 'surname', plan FROM people;
             CREATE TABLE api.own (phone text); CREATE VIEW leaving (a) AS TABLE api.own",
        )
        .await;
        let found = search(&db.server(), json!({ "schema": "API" })).await;
        assert_eq!(findings(&found), ["api.own.phone phone", "people.data$.surname person's name"]);
        assert_eq!(
            found["findings"][0]["routes"],
            json!(["table", "view public.leaving (a)", "statistics"])
        );
        assert_eq!(
            (&found["complete"], withheld(&found)),
            (&json!(true), vec!["entering.a".into(), "own.phone".into()])
        );
    });
}

#[test]
fn a_small_budget_pages_the_sql_and_the_findings_and_refuses_the_allow_list() {
    on_newest_server(async |db| {
        let role = db.role("analyst", "").await;
        for table in 0..40 {
            db.execute(&format!(
                "CREATE TABLE t{table} AS SELECT 1 AS id, 'Planted' AS surname; GRANT SELECT ON t{table} TO {role}"
            ))
            .await;
        }
        let server = db.server().with("MAX_OUTPUT_CHARS", "4000");
        let mut seen = Vec::new();
        while seen.len() < 40 {
            let page = search(&server, json!({ "offset": seen.len() })).await;
            assert_eq!((&page["relations"], &page["truncated"]), (&Value::Null, &json!(true)));
            assert_has(&notes(&page), &["do not fit whole"]);
            assert!(!findings(&page).is_empty());
            seen.extend(findings(&page));
        }
        seen.dedup();
        assert_eq!(seen.len(), 40);

        for round in 0.. {
            let found = search(&server, json!({ "role": role })).await;
            let sql = found["sql"].as_str().unwrap();
            db.execute(sql).await;
            if found["sql_is_whole"] == true {
                assert!(round > 0);
                break;
            }
            assert!(sql.starts_with("-- This is only") && found["truncated"] == true && round < 9);
        }
        assert_eq!(leaks(&read_as(db, &role)), [""; 0]);
    });
}

#[test]
fn a_large_table_is_sampled_throughout() {
    on_newest_server(async |db| {
        db.execute(
            "CREATE TABLE big AS SELECT n, repeat('x', 500) AS filler, CASE WHEN n > 9000 THEN 'planted@a.example' END AS late
             FROM generate_series(1, 12000) n",
        )
        .await;
        assert_eq!(findings(&search(&db.server(), json!({})).await), ["big.late email"]);
    });
}
