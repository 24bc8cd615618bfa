//! What stops working, and what is lost.

use serde_json::Value;

use super::review;
use crate::support::{Database, assert_has, on_direct_servers};

const SHOP: &str = r#"
    CREATE TYPE state AS ENUM ('new', 'paid');
    CREATE TABLE orders (id int PRIMARY KEY, total numeric, note text, owner text, state state, seen timestamptz, words tsvector);
    CREATE TABLE items (order_id int REFERENCES orders ON DELETE CASCADE, total numeric, seen timestamptz);
    CREATE SCHEMA old; CREATE TABLE old.orders (total int);
    INSERT INTO orders (id, total, state) VALUES (1, 2.5, 'new'); INSERT INTO items VALUES (1); ANALYZE orders, items;
    CREATE VIEW owed AS SELECT id, total FROM orders; CREATE VIEW owed_twice AS SELECT total * 2 FROM owed;
    CREATE POLICY own ON orders USING (owner = current_user);
    CREATE FUNCTION revenue() RETURNS numeric LANGUAGE sql AS 'SELECT sum("total") FROM public.ORDERS';
    CREATE FUNCTION dynamic() RETURNS void LANGUAGE plpgsql AS $$BEGIN EXECUTE 'SELECT total FROM orders'; PERFORM revenue(); END$$;
    CREATE FUNCTION unpaid() RETURNS bigint LANGUAGE sql AS $$SELECT count(*) FROM orders WHERE state = 'new'$$;
    CREATE FUNCTION bystander() RETURNS void LANGUAGE plpgsql AS $$BEGIN -- total of orders
        PERFORM total, 1 AS subtotal_orders FROM items; PERFORM total FROM old.orders; END$$;
    CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.seen := now(); RETURN NEW; END';
    CREATE TRIGGER touched BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION touch();
    CREATE TRIGGER touched BEFORE UPDATE ON items FOR EACH ROW EXECUTE FUNCTION touch();
    CREATE TRIGGER indexed BEFORE INSERT ON orders FOR EACH ROW EXECUTE FUNCTION tsvector_update_trigger(words, 'pg_catalog.simple', note);
    CREATE FUNCTION bump() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE orders SET owner = NULL; RETURN NEW; END';
    CREATE TRIGGER bumped AFTER INSERT ON items FOR EACH ROW EXECUTE FUNCTION bump()"#;

/// As `evidence name`, sorted, without those that the script mends.
fn lasting(found: &Value) -> Vec<String> {
    let all = found["statements"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|step| step["breaks"].as_array().unwrap());
    let lasting = all.filter(|broken| broken["mended_later"] != true);
    let mut names: Vec<String> = lasting
        .map(|broken| {
            format!("{} {}", broken["found_by"], broken["name"])
                .replace('"', "")
                .replace("public.", "")
        })
        .collect();
    names.sort();
    names
}

async fn fails_after(db: &Database, script: &str, probe: &str) -> bool {
    let client = db.connect().await;
    client.batch_execute(&format!("BEGIN; {script}")).await.unwrap();
    let fails = client.batch_execute(probe).await.is_err();
    client.batch_execute("ROLLBACK").await.unwrap();
    fails
}

#[test]
fn what_is_said_to_break_does() {
    // A script, what it breaks, and a use that then fails. If nothing breaks, the use must work.
    let cases: [(&str, &[&str], &str); 13] = [
        ("ALTER TABLE orders RENAME total TO amount", &["text dynamic()", "text revenue()"], "SELECT dynamic()"),
        (
            "ALTER TABLE orders DROP total CASCADE",
            &["dependency owed", "dependency owed_twice", "text dynamic()", "text revenue()"],
            "TABLE owed_twice",
        ),
        ("ALTER TABLE orders RENAME seen TO at", &["text touch()", "text touched on orders"], "UPDATE orders SET id = 1"),
        ("ALTER TABLE orders DROP note", &["text indexed on orders"], "INSERT INTO orders (id) VALUES (2)"),
        (
            "ALTER TABLE orders DROP owner CASCADE",
            &["dependency own on orders", "text bump()", "text bumped on items"],
            "INSERT INTO items VALUES (1)",
        ),
        (
            "ALTER TABLE orders RENAME TO sales",
            &["text bump()", "text bumped on items", "text dynamic()", "text revenue()", "text unpaid()"],
            "SELECT revenue()",
        ),
        ("ALTER TYPE state RENAME VALUE 'new' TO 'open'", &["text unpaid()"], "SELECT unpaid()"),
        ("DROP FUNCTION revenue", &["text dynamic()"], "SELECT dynamic()"),
        ("ALTER SCHEMA old RENAME TO older", &["text bystander()"], "SELECT bystander()"),
        (
            "CREATE FUNCTION fresh() RETURNS tsvector LANGUAGE sql AS 'SELECT order_id, NULL::tsvector FROM items; SELECT NULL::tsvector';
             ALTER TABLE items RENAME order_id TO sale_id",
            &["text fresh()"],
            "SELECT fresh()",
        ),
        ("ALTER TABLE orders RENAME TO sales; CREATE VIEW orders AS TABLE sales", &[], "SELECT dynamic()"),
        (
            "ALTER TABLE orders RENAME seen TO at; DROP TRIGGER touched ON orders",
            &[],
            "UPDATE orders SET id = 1; UPDATE items SET total = 1",
        ),
        ("DROP VIEW owed CASCADE; CREATE VIEW owed_twice AS SELECT total * 2 FROM orders", &[], "TABLE owed_twice"),
    ];
    on_direct_servers(async |db| {
        db.execute(SHOP).await;
        for (script, broken, probe) in cases {
            assert_eq!(lasting(&review(&db.server(), script).await), broken, "{script}");
            assert_eq!(fails_after(db, script, probe).await, !broken.is_empty(), "{script}");
        }

        for (script, lost) in [
            ("DROP TABLE items", "Every row of public.items (about 1 rows)"),
            ("DROP SCHEMA old CASCADE", "Every row of old.orders"),
            ("DROP TYPE state CASCADE", "Every value of public.orders.state"),
            ("ALTER TABLE items DROP seen", "Every value of public.items.seen"),
            ("ALTER TABLE items ALTER total TYPE int", "rounded or cut"),
            (
                "ALTER TABLE orders ALTER note TYPE varchar(3) USING note::varchar(3)",
                "rounded or cut",
            ),
            ("ALTER TABLE items ALTER total TYPE uuid USING NULL", "which USING replaces"),
            ("TRUNCATE orders CASCADE", "Every row of public.items"),
            (
                "DELETE FROM orders WHERE id = 1",
                "The rows of public.items that refer to deleted ones",
            ),
            ("UPDATE old.orders SET total = 0", "Every value of old.orders.total"),
        ] {
            let found = review(&db.server(), script).await;
            assert_eq!(found["verdict"], "destructive", "{found}");
            assert_has(&found["statements"][0]["loses_data"].to_string(), &[lost]);
        }
        let harmless = "ALTER TABLE items ADD x int; ALTER TABLE items DROP x; CREATE TABLE t (x int); DROP TABLE t;
                        ALTER TABLE old.orders ALTER total TYPE bigint; UPDATE old.orders SET total = 0 WHERE total IS NULL";
        assert!(!review(&db.server(), harmless).await.to_string().contains("loses_data"));
    });
}
