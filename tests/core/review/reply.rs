//! The reply: its verdict, its queue, its limits, and what it leaves alone.

use expect_test::expect_file;
use serde_json::json;

use super::review;
use crate::support::{assert_has, notes, on_direct_servers, on_every_backend};

const SHOP: &str = "
    CREATE TABLE orders (id int PRIMARY KEY, total int CHECK (total IS NOT NULL), note text CHECK (note IS NOT NULL AND id > 0))
        WITH (autovacuum_enabled = false);
    CREATE TABLE items (order_id int);
    INSERT INTO orders SELECT g, g, '' FROM generate_series(1, 100) g; ANALYZE orders;
    CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'DELETE FROM orders WHERE note IS NOT NULL'";

#[test]
fn a_file_is_read_as_it_would_be_run_and_none_of_it_runs() {
    on_every_backend(async |db| {
        db.execute(SHOP).await;
        let file = "\u{feff}-- +goose Up\r\nBEGIN;\r\nALTER TABLE orders DROP note;\r\nCREATE INDEX ON orders (total);\r\nCOMMIT;\r\n\
                    COPY items (order_id) FROM stdin;\r\n1\r\n\\.\r\nSELECT wipe();\r\n-- +goose Down\r\nDROP TABLE orders;\r\n";
        let text = db.server().text("review_migration", json!({ "sql": file })).await;
        expect_file!["reply.md"].assert_eq(&format!("{text}\n"));
        assert_eq!(db.value("SELECT count(note) FROM orders").await, "100");
        assert_eq!(db.value("SELECT count(*) FROM items").await, "0");
    });
}

#[test]
fn what_cannot_be_predicted_is_unknown() {
    on_direct_servers(async |db| {
        db.execute(SHOP).await;
        // A login with no right to any table.
        let server = db.server_as(&db.role("plain", "").await);
        let deep = format!("SELECT {}1{}", "(".repeat(5_000), ")".repeat(5_000));
        for sql in [
            "DO $$ BEGIN DROP TABLE orders; END $$",
            "CALL anything()",
            "SELECT wipe()",
            "SELECT pg_terminate_backend(1)",
            "SELECT nonesuch()",
            "EXPLAIN ANALYZE DELETE FROM orders",
            "CREATE EXTENSION citext",
            "ALTER TABLE ALL IN TABLESPACE a SET TABLESPACE b",
            "ALTER SYSTEM SET work_mem = 1",
            "REASSIGN OWNED BY a TO b",
            "VACUUM",
            "ALTER TABLE orders FROBNICATE",
            "ALTER TABLE “orders” ADD x int",
            "DO $$ BEGIN CREATE TABLE made (); END $$; ALTER TABLE made ADD x int",
            "DO $$ BEGIN ALTER TABLE orders ALTER note TYPE int; END $$; ALTER TABLE orders ALTER total TYPE int",
            &deep,
        ] {
            let found = review(&server, sql).await;
            let last = found["statements"].as_array().unwrap().last().unwrap();
            assert!(
                last["unknown"].is_array()
                    && last["verdict"] != "safe"
                    && found["verdict"] != "safe",
                "{found}"
            );
        }

        let rows = vec!["(1)"; 30_000].join(", ");
        for (sql, verdict) in [
            ("CREATE TABLE t (id int); CREATE INDEX ON t (id)", "safe"),
            ("CREATE INDEX CONCURRENTLY ON orders (total)", "safe"),
            (&format!("INSERT INTO items VALUES {rows}"), "safe"),
            ("ALTER TABLE orders ADD x int", "caution"),
            ("ALTER TABLE orders ALTER id TYPE bigint", "blocking"),
            // The first lock is still held.
            (
                "ALTER TABLE orders ADD CONSTRAINT c CHECK (id > 0) NOT VALID; ALTER TABLE orders VALIDATE CONSTRAINT c",
                "blocking",
            ),
            ("ALTER TABLE orders RENAME note TO remark", "breaking"),
        ] {
            assert_eq!(review(&server, sql).await["verdict"], verdict, "{}", &sql[..30]);
        }
        assert_has(
            &server.error("review_migration", json!({ "sql": "-- nothing" })).await,
            &["no statement"],
        );
        let too_many = json!({ "sql": "SELECT 1;".repeat(10_001) });
        assert_has(
            &server.error("review_migration", too_many).await,
            &["more than 10000 statements"],
        );
    });
}

#[test]
fn it_names_who_is_in_the_way_and_does_not_wait_for_them() {
    on_direct_servers(async |db| {
        db.execute(SHOP).await;
        let (server, holder) = (db.server(), db.connect().await);
        let pid: i32 = holder.query_one("SELECT pg_backend_pid()", &[]).await.unwrap().get(0);
        let queue = async |sql| review(&server, sql).await["waits_for"].take();

        holder.batch_execute("BEGIN; SELECT FROM orders").await.unwrap();
        assert_eq!(queue("CREATE INDEX ON orders (total); DROP TABLE items").await, json!([]));
        let found = queue("DROP TABLE items; ALTER TABLE orders ADD x int").await;
        let named = ["pid", "table", "lock", "statement"].map(|key| found[0][key].clone());
        assert_eq!(json!(named), json!([pid, "public.orders", "AccessShareLock", 2]));

        // Its own lock does not conflict with a writer's, but it waits for writers all the same.
        holder.batch_execute("UPDATE orders SET total = 1").await.unwrap();
        assert_eq!(queue("CREATE INDEX CONCURRENTLY ON orders (total)").await[0]["pid"], pid);

        holder.batch_execute("LOCK orders").await.unwrap();
        let script = "ALTER TABLE orders ALTER total SET NOT NULL; ALTER TABLE orders ALTER note SET NOT NULL;
                      ALTER TABLE orders ALTER id TYPE bigint";
        let found = review(&server, script).await;
        let [proved, hidden, retyped] = [0, 1, 2].map(|place| &found["statements"][place]);
        assert_eq!(proved["tables"][0]["scans"], false, "{found}");
        assert_has(&hidden["unknown"].to_string(), &["cannot be read now"]);
        assert!(
            retyped["tables"][0]["rewrites"] == true
                && retyped["tables"][0]["size_bytes"].as_u64() > Some(0),
            "{found}"
        );
        let text = server.text("review_migration", json!({ "sql": script })).await;
        let lead = text.split("## Statements").next().unwrap();
        assert_has(
            lead,
            &[
                "## Verdict: blocking.",
                &format!("pid {pid} "),
                "holds AccessExclusiveLock on public.orders",
            ],
        );
    });
}

#[test]
fn a_long_script_costs_the_same_round_trips_and_its_verdict_covers_it_all() {
    on_direct_servers(async |db| {
        db.execute(SHOP).await;
        let cost = async |sql: &str| {
            let server = db.server();
            (review(&server, sql).await, server.host.flights.get())
        };
        let script: String =
            (1..1_000).map(|n| format!("ALTER TABLE orders ADD c{n} int;\n")).collect();
        let script = script + "DROP TABLE items";
        let ((_, for_one), (found, for_all)) =
            (cost("DROP TABLE items").await, cost(&script).await);
        assert_eq!(for_all, for_one);
        assert_eq!(
            json!([found["verdict"], found["statement_count"], found["truncated"]]),
            json!(["destructive", 1_000, true])
        );
        assert_has(&found["summary"].to_string(), &["Every row of public.items (statement 1000)"]);
        assert_has(&notes(&found), &["Pass offset"]);
        let last =
            db.server().json("review_migration", json!({ "sql": script, "offset": 999 })).await;
        assert_eq!(last["statements"][0]["line"], 1_000);
    });
}
