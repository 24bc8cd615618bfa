//! What is shown of many or long differences, and of a locked table.

use serde_json::json;

use super::{as_superuser, compare, named, sides, with_two};
use crate::support::{assert_has, assert_wording, notes, on_every_backend};

#[test]
fn both_definitions_are_shown_and_a_lock_hides_only_what_it_must() {
    with_two(async |live, staging| {
        for db in [live, staging] {
            db.execute(
                "CREATE TABLE orders (id int, total numeric(8, 2)); CREATE INDEX big ON orders (total);
                 CREATE VIEW sums AS SELECT 1 AS one, 2 AS two FROM orders",
            )
            .await;
        }
        let server = as_superuser(live, staging);
        assert_has(&server.text("compare_schemas", sides(json!({}))).await, &["are equal"]);
        live.execute(r#"CREATE TABLE "old `one`" (id int PRIMARY KEY); ALTER TABLE "old `one`" OWNER TO pg_monitor"#).await;
        staging
            .execute(
                r"ALTER TABLE orders ALTER total TYPE numeric, ADD note text DEFAULT '';
                  COMMENT ON COLUMN orders.note IS E'a\n```\n# b'; GRANT SELECT ON orders TO PUBLIC;
                  DROP INDEX big; CREATE INDEX big ON orders (total DESC);
                  CREATE OR REPLACE VIEW sums AS SELECT 3 AS one, 2 AS two FROM orders",
            )
            .await;
        let text = server.text("compare_schemas", sides(json!({}))).await;
        assert_wording("tests/core/compare/reply.md", &text);
        assert_eq!(
            compare(&server).await["differences"][2],
            json!({ "kind": "column", "name": "public.orders.total", "aspect": "definition",
                    "change": "differs", "from": "numeric(8,2)", "to": "numeric" })
        );

        let other = staging.connect().await;
        other.batch_execute("BEGIN; LOCK orders").await.unwrap();
        let result = compare(&server).await;
        assert_eq!(named(&result).len(), 4, "all but the index and the view: {result}");
        assert_eq!(result["complete"], false);
        assert_eq!(result["not_compared"][1]["name"], "public.sums");
        assert_has(&notes(&result), &["parts of 2 objects in staging", "locked"]);
    });
}

#[test]
fn pages_and_schemas_reach_every_difference_within_the_budget() {
    with_two(async |live, staging| {
        let body = |middle| format!("{0}SELECT {middle};\n{0}", "SELECT 1;\n".repeat(900));
        for (db, column_type, middle) in [(live, "int", 2), (staging, "text", 3)] {
            let columns: Vec<String> = (10..50).map(|n| format!("c{n} {column_type}")).collect();
            db.execute(&format!(
                r#"CREATE SCHEMA "Sales"; CREATE TABLE wide ({});
                   CREATE FUNCTION "Sales".long() RETURNS int LANGUAGE sql AS '{}'"#,
                columns.join(", "),
                body(middle)
            ))
            .await;
        }
        // More than one statement reads, before and after the tables that differ.
        let views: Vec<String> =
            (100..420).map(|n| format!("CREATE VIEW v{n} AS SELECT")).collect();
        staging.execute(&views.join(";")).await;
        live.execute(&views[20..].join(";")).await;

        let server = as_superuser(live, staging).with("MAX_OUTPUT_CHARS", "3000");
        let mut seen = Vec::new();
        for _ in 0..20 {
            let page = server.json("compare_schemas", sides(json!({ "offset": seen.len() }))).await;
            assert!(page.to_string().len() <= 3_100 && page["equal"] == false);
            seen.extend(named(&page));
            if !notes(&page).contains(&format!("Pass offset: {} ", seen.len())) {
                break;
            }
        }
        let expected = (10..50).map(|n| format!("column public.wide.c{n}"));
        let expected = expected.chain((100..120).map(|n| format!("view public.v{n}")));
        let function = r#"function "Sales".long()"#;
        assert_eq!(seen, expected.chain([function.into()]).collect::<Vec<_>>());
        let past = server.error("compare_schemas", sides(json!({ "offset": 61 }))).await;
        assert_has(&past, &["there are 61 differences"]);

        for schema in [" sales", "\"Sales\""] {
            let narrow = server.json("compare_schemas", sides(json!({ "schema": schema }))).await;
            assert_eq!(named(&narrow), [function]);
            assert_has(narrow["differences"][0]["from"].as_str().unwrap(), &["SELECT 2;", "…"]);
            assert_has(narrow["differences"][0]["to"].as_str().unwrap(), &["SELECT 3;"]);
        }
        let unknown = server.error("compare_schemas", sides(json!({ "schema": "sails" }))).await;
        assert_has(&unknown, &["Neither database has a schema \"sails\""]);
    });
}

/// PGlite serves one transaction at a time, as a pool with one free connection would.
#[test]
fn the_two_sides_can_share_a_pool() {
    on_every_backend(async |db| {
        if db.backend.is_pglite() || db.backend.is_pooled() {
            db.execute("CREATE TABLE schema_migrations (version text)").await;
            let result = compare(&as_superuser(db, db)).await;
            assert_eq!(result["equal"], true, "{result}");
        }
    });
}
