use serde_json::{Value, json};

use super::{column, each, profile};
use crate::support::{Database, assert_has, notes, on_direct_servers, on_every_backend};

const ORDERS: &str = "
    CREATE TABLE orders WITH (autovacuum_enabled = off) AS
    SELECT n AS id, (ARRAY['Paid', 'Paid', 'on hold', NULL])[1 + n % 4] AS status,
           CASE WHEN n % 2 = 0 THEN 1000 ELSE n / 10.0 END::numeric(6, 1) AS total,
           date '2024-01-01' + n % 90 AS placed, n % 3 = 0 AS is_gift, (n % 2)::char(3) AS code
    FROM generate_series(1, 2000) n";

async fn assert_as_postgres_counts(db: &Database, profile: &Value) {
    for name in ["id", "status", "total", "placed", "is_gift", "code"] {
        let figures = column(profile, name);
        let ask = async |what: String| db.value(&format!("SELECT {what} FROM orders")).await;
        assert_eq!(
            figures["distinct"].to_string(),
            ask(format!("count(DISTINCT {name})")).await,
            "{name}"
        );
        let nulls = ask(format!("avg(({name} IS NULL)::int)")).await;
        assert_eq!(figures["null_share"].as_f64(), nulls.parse().ok(), "{name}");
        if name != "is_gift" {
            assert_eq!(figures["min"], ask(format!("min({name})::text")).await, "{name}");
            assert_eq!(figures["max"], ask(format!("max({name})::text")).await, "{name}");
        }
        for common in figures["common_values"].as_array().into_iter().flatten() {
            let value = common["value"].as_str().unwrap();
            let share = ask(format!("avg((({name}::text = '{value}') IS TRUE)::int)")).await;
            assert!(
                (common["share"].as_f64().unwrap() - share.parse::<f64>().unwrap()).abs() < 1e-3,
                "{name}"
            );
        }
    }
    assert_eq!(each(&column(profile, "status")["common_values"], "value"), ["Paid", "on hold"]);
}

#[test]
fn both_sources_agree_with_postgres_and_are_named() {
    on_every_backend(async |db| {
        db.execute(ORDERS).await;
        let (server, table) = (db.server(), json!({ "table": "Orders" }));
        let sampled = profile(&server, "orders").await;
        assert_eq!((&sampled["source"], &sampled["estimated"]), (&json!("sample"), &json!(false)));
        assert_as_postgres_counts(db, &sampled).await;
        assert_has(&server.text("profile_table", table.clone()).await, &["exact", "'Paid' (50%)"]);

        db.execute("ANALYZE orders").await;
        let known = profile(&server, "orders").await;
        assert_eq!(each(&known["columns"], "source"), ["pg_stats"; 6]);
        assert_eq!((&known["rows"], &known["estimated"]), (&json!(2000), &json!(true)));
        assert_as_postgres_counts(db, &known).await;
        assert_has(&server.text("profile_table", table).await, &["estimates, from pg_stats"]);
    });
}

#[test]
fn what_statistics_miss_is_sampled() {
    on_direct_servers(async |db| {
        db.execute(&format!(
            "{ORDERS}; UPDATE orders SET status = 'Lost' WHERE id = 1; ANALYZE orders"
        ))
        .await;
        db.execute("ALTER TABLE orders ADD fresh text DEFAULT 'new'").await;
        let mixed = profile(&db.server(), "orders").await;
        assert_eq!(column(&mixed, "id")["source"], "pg_stats");
        assert_eq!(column(&mixed, "fresh")["common_values"][0]["value"], "new");
        assert_eq!(column(&mixed, "status")["examples"], json!(["Lost"]));

        db.execute("UPDATE orders SET status = 'Shipped'").await;
        let stale = profile(&db.server(), "orders").await;
        assert_eq!(each(&column(&stale, "status")["common_values"], "value"), ["Shipped"]);
        assert_has(&notes(&stale), &["out of date"]);

        db.execute("TRUNCATE orders").await;
        let emptied = db.server().text("profile_table", json!({ "table": "orders" })).await;
        assert!(emptied.contains("empty") && !emptied.contains("Paid"), "{emptied}");
    });
}

#[test]
fn a_large_table_is_sampled_from_end_to_end_and_a_view_from_its_start() {
    on_direct_servers(async |db| {
        db.execute(
            "CREATE UNLOGGED TABLE big WITH (autovacuum_enabled = off, fillfactor = 30) AS
             SELECT n, n % 7 AS day FROM generate_series(1, 60000) n;
             CREATE VIEW endless AS SELECT generate_series(1, 2000000000) AS n",
        )
        .await;
        let big = profile(&db.server(), "big").await;
        assert_eq!((&big["sampled_rows"], &big["estimated"]), (&json!(10_000), &json!(true)));
        for estimate in [&big["rows"], &column(&big, "n")["distinct"]] {
            assert!((45_000..75_000).contains(&estimate.as_u64().unwrap()), "{big}");
        }
        assert!(column(&big, "n")["max"].as_str().unwrap().parse::<u32>().unwrap() > 57_000);
        assert_eq!(column(&big, "day")["distinct"], 7);
        let view = db.server().text("profile_table", json!({ "table": "endless" })).await;
        assert_has(&view, &["the first 10000 rows", "estimates"]);
    });
}

#[test]
fn parents_count_their_children() {
    on_direct_servers(async |db| {
        db.execute(
            "CREATE TABLE whole (n int) PARTITION BY RANGE (n);
             CREATE TABLE low PARTITION OF whole FOR VALUES FROM (0) TO (50);
             CREATE TABLE high PARTITION OF whole DEFAULT;
             CREATE TABLE base (n int); CREATE TABLE heir () INHERITS (base);
             INSERT INTO whole SELECT generate_series(1, 100);
             INSERT INTO base TABLE low; INSERT INTO heir TABLE high;
             CREATE MATERIALIZED VIEW kept AS TABLE whole",
        )
        .await;
        for source in ["sample", "pg_stats"] {
            for table in ["whole", "base", "kept"] {
                let found = profile(&db.server(), table).await;
                assert_eq!(
                    (&found["source"], &found["rows"]),
                    (&json!(source), &json!(100)),
                    "{table}"
                );
                assert_eq!(column(&found, "n")["max"], "100", "{table}");
            }
            db.execute("ANALYZE whole, base, heir, kept").await;
        }
        db.execute("INSERT INTO whole SELECT generate_series(101, 200); ANALYZE high").await;
        assert_eq!(column(&profile(&db.server(), "whole").await, "n")["max"], "200");
    });
}

#[test]
fn json_shows_its_keys_and_arrays_their_elements() {
    on_every_backend(async |db| {
        db.execute(
            r#"CREATE TABLE events AS
               SELECT CASE WHEN n % 2 = 0 THEN '{"plan": "Pro", "a b": [{"n": 1}]}' ELSE '{"plan": null}' END::jsonb AS body,
                      ARRAY['all', 'all', CASE WHEN n % 4 = 0 THEN 'Some' END] AS tags
               FROM generate_series(1, 100) n"#,
        )
        .await;
        for _ in ["sample", "pg_stats"] {
            let found = profile(&db.server(), "events").await;
            let keys = json!([
                { "path": "$.\"a b\"", "types": ["array"], "share": 0.5 },
                { "path": "$.\"a b\"[*].n", "types": ["number"], "share": 0.5 },
                { "path": "$.plan", "types": ["null", "string"], "share": 1.0, "values": ["Pro"] },
            ]);
            assert_eq!(column(&found, "body")["json_keys"], keys);
            let elements =
                json!([{ "value": "all", "share": 1.0 }, { "value": "Some", "share": 0.25 }]);
            assert_eq!(column(&found, "tags")["common_values"], elements);
            db.execute("ANALYZE events").await;
        }
    });
}

#[test]
fn unknown_names_get_the_nearest() {
    on_direct_servers(async |db| {
        db.execute(ORDERS).await;
        for (tool, arguments, meant) in [
            ("profile_table", json!({ "table": "ordres" }), "public.orders"),
            ("profile_table", json!({ "table": "orders", "columns": ["staus"] }), "status"),
            ("find_value", json!({ "text": "x", "tables": ["orders", "ordrs"] }), "public.orders"),
            ("find_value", json!({ "text": "x", "schema": "pubic" }), "public"),
        ] {
            assert_has(
                &db.server().error(tool, arguments).await,
                &[&format!("Did you mean {meant}?")],
            );
        }
    });
}
