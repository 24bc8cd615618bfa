//! An undo restores the data exactly, and keeping it changes nothing about the write.

use serde_json::{Value, json};

use super::{FAMILY, assert_same, data, id_in, write};
use crate::support::{assert_has, notes, on_direct_servers, on_every_backend, on_real_servers};

/// `SOME` picks a few rows by their id, and `NEW` is a number that no row has yet.
const WRITES: [&str; 27] = [
    "UPDATE TYPES SET t = t || 'x', n = n * 1.0, l = upper(l), f = -f, j = '[ ]', a[5] = 1, pr.n = 2, big = NULL WHERE SOME",
    "UPDATE TYPES AS x SET (id, \"{id}\") = (SELECT id + NEW, 'w'), d = DEFAULT WHERE SOME RETURNING *",
    "DELETE FROM TYPES WHERE SOME RETURNING id, old",
    "INSERT INTO TYPES (id, pr, jb) VALUES (NEW, ROW(NULL, NULL), 'null') -- a comment",
    "UPDATE customers SET visits = visits + 1 WHERE SOME RETURNING *, twice + 1, id",
    "UPDATE customers SET id = id + NEW WHERE SOME AND id > 0",
    "UPDATE ONLY customers c SET visits = o.total FROM (SELECT buyer, sum(total) AS total FROM orders GROUP BY 1) o WHERE o.buyer = c.id AND SOME RETURNING c.id, *",
    "DELETE FROM customers WHERE SOME AND id > 0",
    "DELETE FROM customers c USING (SELECT DISTINCT who FROM events WHERE SOME) e WHERE e.who = c.id AND c.id % 9 = 1 RETURNING e.*",
    "INSERT INTO customers (id, email) SELECT id + id % 2 * NEW, 'n' || id + NEW FROM customers WHERE SOME ON CONFLICT (id) DO UPDATE SET email = excluded.email",
    "INSERT INTO customers AS c (id, email) SELECT id + NEW, email FROM customers WHERE SOME AND id > 0 ON CONFLICT (email) DO UPDATE SET id = excluded.id WHERE c.visits > 5 RETURNING id",
    "INSERT INTO customers (id) VALUES (0), (NEW) ON CONFLICT DO NOTHING",
    "UPDATE orders SET id = DEFAULT WHERE id = (SELECT min(order_id) FROM lines)",
    "INSERT INTO orders (total, buyer) SELECT 1, id FROM customers WHERE SOME ORDER BY id RETURNING id",
    "DELETE FROM comments WHERE SOME",
    "UPDATE lines SET note = note || NEW",
    "UPDATE events SET region = 1 - region WHERE SOME RETURNING region, tableoid::regclass",
    "INSERT INTO events SELECT id + id % 2 * NEW, region, 0 FROM events WHERE SOME ON CONFLICT (id, region) DO UPDATE SET who = NULL",
    "DELETE FROM events_1 WHERE SOME",
    "WITH moved AS (DELETE FROM events WHERE SOME RETURNING *) INSERT INTO archive SELECT id + NEW, region, who FROM moved",
    "WITH a(n) AS (UPDATE customers SET visits = 0 WHERE SOME RETURNING id), b AS (DELETE FROM comments WHERE SOME) SELECT count(*), sum(n) FROM a",
    "WITH RECURSIVE few AS (SELECT id FROM orders WHERE SOME) UPDATE orders SET total = -total WHERE id IN (TABLE few)",
    "MERGE INTO customers c USING (SELECT id + id % 2 * NEW AS n FROM customers WHERE SOME) s ON c.id = n \
     WHEN MATCHED AND visits % 2 = 0 THEN UPDATE SET visits = n + 1 WHEN MATCHED THEN DO NOTHING WHEN NOT MATCHED THEN INSERT (id) VALUES (n)",
    "MERGE INTO orders USING (SELECT id AS n FROM orders WHERE SOME) s ON id = n WHEN MATCHED AND n % 2 = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET total = 0",
    "INSERT INTO customers (id) VALUES (NEW); UPDATE customers SET id = NEW + 1 WHERE id = NEW; INSERT INTO comments VALUES (NEW, NULL, NEW + 1); SELECT 1 AS one",
    "DELETE FROM archive; INSERT INTO archive VALUES (NEW); UPDATE archive SET who = 1 RETURNING who; DELETE FROM archive; INSERT INTO archive VALUES (NEW, 2) RETURNING *",
    "SET LOCAL lock_timeout = '1s'; UPDATE orders SET total = 1 WHERE SOME; DELETE FROM customers WHERE SOME AND id > 0; UPDATE orders SET total = total + 1",
];

/// Leaves out what may differ between two runs of one write.
fn comparable(mut result: Value) -> Value {
    result.as_object_mut().unwrap().retain(|key, _| !matches!(key.as_str(), "undo_id" | "notes"));
    result["rows"].as_array_mut().unwrap().sort_by_key(Value::to_string);
    result
}

#[test]
fn pg_dump_finds_the_data_as_it_was_and_the_write_as_it_would_have_been() {
    on_direct_servers(async |db| {
        db.execute(include_str!("shop.sql")).await;
        let (server, mut random) = (db.admin(), fastrand::Rng::with_seed(26));
        let mut order: Vec<&str> = WRITES.into();
        random.shuffle(&mut order);
        let (mut before, mut kept) = (data(db).await, 0);
        for (template, round) in order.into_iter().chain(WRITES).zip(1..) {
            let query = (template.replace("TYPES", r#""All {table} 'types'""#))
                .replace("SOME", &format!("id % {} = {}", random.u8(7..14), random.u8(0..7)))
                .replace("NEW", &(round * 10_007).to_string());
            let restart = format!("ALTER TABLE orders ALTER id RESTART {}", round * 1_000);
            db.execute(&restart).await;
            let first = server.json("execute_sql", json!({ "query": query, "undo": true })).await;
            assert!(!notes(&first).contains("undo"), "{query}: {first}");
            let after = data(db).await;
            if !first["undo_id"].is_null() {
                assert_eq!(notes(&server.json("undo_write", id_in(&first)).await), "", "{query}");
                kept += 1;
            }
            assert_same(&data(db).await, &before, &query);

            db.execute(&restart).await;
            let second = server.json("execute_sql", json!({ "query": query, "undo": false })).await;
            assert_eq!(comparable(first), comparable(second), "{query}");
            before = data(db).await;
            assert_same(&after, &before, &query);
        }
        assert!(kept > WRITES.len() * 3 / 2, "{kept}");
    });
}

#[test]
fn a_mistake_is_listed_shown_and_undone_once() {
    on_every_backend(async |db| {
        db.execute(FAMILY).await;
        let server = db.admin();
        let update =
            json!({ "query": "UPDATE parents SET name = $1 WHERE id < $2", "params": ["oops", 3] });
        let id = id_in(&server.json("execute_sql", update).await);
        let listed = &server.json("undo_write", json!({})).await["writes"][0];
        assert_eq!((&listed["id"], &listed["rows"]), (&id["id"], &json!(2)));
        assert_eq!(listed["sql"], "UPDATE parents SET name = $1 WHERE id < $2");

        let shown = server.json("undo_write", json!({ "id": id["id"], "dry_run": true })).await;
        assert_eq!(
            (&shown["before"][0]["name"], &shown["after"][0]["name"]),
            (&json!("oops"), &json!("p1"))
        );
        let names = "SELECT string_agg(name, ' ' ORDER BY id) FROM parents";
        assert_eq!(db.value(names).await, "oops oops p3 p4 p5");

        assert_has(
            &server.text("undo_write", id.clone()).await,
            &["is undone", "|public.parents|0|2|0|"],
        );
        assert_eq!(db.value(names).await, "p1 p2 p3 p4 p5");
        db.execute("UPDATE parents SET name = 'oops' WHERE id < 3").await;
        assert_has(&server.error("undo_write", id).await, &["already undone"]);
        assert_eq!(db.value(names).await, "oops oops p3 p4 p5");
    });
}

#[test]
fn the_callers_sql_runs_once_and_its_errors_point_at_its_own_text() {
    on_real_servers(async |db| {
        db.execute(&format!("{FAMILY}; CREATE SEQUENCE runs")).await;
        let server = db.admin();
        for query in [
            "UPDATE parents SET name = nextval('runs') WHERE id = 1",
            "DELETE FROM parents WHERE id = (SELECT 2 + 0 * nextval('runs')) RETURNING id",
            "INSERT INTO parents VALUES (1) ON CONFLICT (id) DO UPDATE SET name = 'x' WHERE nextval('runs') > 0",
            "MERGE INTO parents USING (SELECT 1 AS n) s ON id = n WHEN MATCHED AND nextval('runs') > 0 THEN DELETE",
            "SELECT 1; INSERT INTO parents VALUES (100 + nextval('runs'))",
        ] {
            db.execute("SELECT setval('runs', 1)").await;
            write(&server, query).await;
            assert_eq!(db.value("SELECT last_value FROM runs").await, "2", "{query}");
        }
        for query in [
            "UPDATE parents SET name = nope",
            "DELETE FROM nope",
            "SELECT 1; DELETE FROM parents RETURNING nope",
            "INSERT INTO parents VALUES (3)",
        ] {
            let without =
                server.error("execute_sql", json!({ "query": query, "undo": false })).await;
            assert_eq!(server.sql_error(query).await, without);
        }
    });
}

#[test]
fn a_shift_of_unique_values_is_reversed_in_the_opposite_order() {
    on_direct_servers(async |db| {
        db.execute("CREATE TABLE t (id int PRIMARY KEY, place int UNIQUE); INSERT INTO t SELECT n, n FROM generate_series(1, 500) n").await;
        let (server, before) = (db.admin(), data(db).await);
        let id = write(&server, "UPDATE t SET place = place - 1").await;
        db.execute("ANALYZE").await;
        server.json("undo_write", id).await;
        assert_same(&data(db).await, &before, "after the undo");
    });
}

#[test]
fn what_triggers_do_is_named_by_the_write_and_by_the_undo() {
    on_direct_servers(async |db| {
        db.execute(
            "CREATE TABLE t (id int PRIMARY KEY, n int, touched int DEFAULT 0, path text); CREATE TABLE audit (what text);
             INSERT INTO t VALUES (1, 1);
             CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.touched = OLD.touched + 1; RETURN NEW; END';
             CREATE TRIGGER touch BEFORE UPDATE OF n ON t FOR EACH ROW EXECUTE FUNCTION touch();
             CREATE FUNCTION log() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit VALUES (TG_OP); RETURN NULL; END';
             CREATE TRIGGER log AFTER UPDATE OF n ON t FOR EACH ROW EXECUTE FUNCTION log();
             CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE t SET path = id WHERE id = NEW.id; RETURN NULL; END';
             CREATE TRIGGER fill AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION fill()",
        )
        .await;
        let server = db.admin();
        let written = server.sql("UPDATE t SET n = 2; UPDATE t SET n = 3").await;
        assert_has(&notes(&written), &["also wrote to audit. An undo does not cover that"]);
        let undone = server.json("undo_write", id_in(&written)).await;
        assert_has(&notes(&undone), &["(id)=(1) differs in touched", "write to audit"]);
        assert_eq!(db.value("SELECT (n, touched) FROM t").await, "(1,4)");

        server.json("undo_write", write(&server, "INSERT INTO t VALUES (2)").await).await;
        assert_eq!(db.column("SELECT id FROM t").await, ["1"]);
    });
}
