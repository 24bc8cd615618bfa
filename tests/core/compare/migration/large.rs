//! On a large table, a script takes the review's safer sequences, and a change of type takes a new column.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{super::with_two, listed, migrate, migration, script};
use crate::support::{Database, assert_has, notes, on_direct_servers, stable_dump};

const SHOP: &str = "
    CREATE TABLE customer (id serial PRIMARY KEY, name text, score int CHECK (score >= 0), code text);
    CREATE INDEX by_name ON customer (name); CREATE INDEX even ON customer (score, id) WHERE id % 2 = 0;
    CREATE TABLE sale (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, customer int NOT NULL REFERENCES customer ON DELETE CASCADE);
    CREATE VIEW best WITH (security_barrier) AS SELECT id, name FROM customer WHERE score > 1; CREATE VIEW ids AS SELECT id FROM best;
    CREATE POLICY own ON customer USING (id > 0); COMMENT ON COLUMN customer.id IS 'x'; COMMENT ON CONSTRAINT customer_pkey ON customer IS 'y';
    GRANT SELECT ON best TO pg_monitor; GRANT SELECT (id) ON customer TO pg_monitor; GRANT USAGE ON SEQUENCE customer_id_seq TO pg_monitor;";
const ROWS: &str = "
    INSERT INTO customer (name, score, code) SELECT n, n % 5, n FROM generate_series(1, 60000) n;
    INSERT INTO sale (customer) SELECT n FROM generate_series(1, 60000) n; ANALYZE";

async fn apply(db: &Database, sql: &str) -> Value {
    db.admin()
        .json("apply_migration", json!({ "name": "step", "sql": sql, "transaction": false }))
        .await
}

/// The lines of a dump without the ledger, in an order that the order of columns does not change.
async fn lines(db: &Database) -> Vec<String> {
    let dump = stable_dump(db, &["-s", "-N", "ntl"]).await;
    let mut lines: Vec<String> =
        dump.lines().map(|line| line.trim_end_matches(',').into()).collect();
    lines.sort();
    lines
}

#[test]
fn slow_steps_follow_the_main_transaction_in_their_safer_forms() {
    with_two(async |live, staging| {
        live.execute(&format!("{SHOP}{ROWS}")).await;
        staging
            .execute(&format!(
                "{SHOP} DROP VIEW ids, best; CREATE VIEW best WITH (security_barrier) AS SELECT name FROM customer;
                 GRANT SELECT ON best TO pg_monitor; DROP INDEX by_name, even;
                 CREATE INDEX by_name ON customer (name, score); CREATE INDEX ON sale (customer);
                 ALTER TABLE customer ALTER name SET NOT NULL, ADD UNIQUE (code), ADD token uuid NOT NULL DEFAULT gen_random_uuid(),
                     DROP CONSTRAINT customer_score_check, ADD CHECK (score < 9);
                 ALTER TABLE sale ADD code text REFERENCES customer (code)"
            ))
            .await;
        let result = migration(live, staging, json!({})).await;
        let sql = script(&result);
        assert_eq!(
            (&result["verdict"], &result["transaction"]),
            (&json!("caution"), &json!(false)),
            "{sql}{}",
            result["summary"]
        );
        assert_has(&notes(&result), &["transaction: false"]);
        let (main, rest) = sql.split_once("COMMIT;").unwrap();
        assert_has(
            main,
            &["DROP VIEW public.best", "CREATE VIEW public.best", "CHECK ((score < 9)) NOT VALID"],
        );
        assert_has(
            rest,
            &[
                "CREATE INDEX CONCURRENTLY by_name",
                "DROP INDEX CONCURRENTLY public.by_name_old",
                "/* in batches */",
            ],
        );
        let refused =
            live.admin().error("apply_migration", json!({ "name": "step", "sql": sql })).await;
        assert_has(&refused, &["nothing was run", "transaction: false"]);

        let twin = live.copy().await;
        migrate(&twin, staging, &stable_dump(staging, &["-s"]).await, json!({}))
            .await
            .unwrap_or_else(|fault| panic!("{fault}"));
        twin.remove().await;
        apply(live, sql).await;
        assert_eq!(lines(live).await, lines(staging).await);
        assert_eq!(live.value("SELECT count(DISTINCT token) = 60000 AND count(DISTINCT xmin::text) > 5 FROM customer").await, "t");
    });
}

/// Applies `sql` while the application writes, and checks that no write was lost or refused.
async fn apply_under_writer(db: &Database, sql: &str) {
    let (client, is_done) = (db.connect().await, Cell::new(false));
    // Postgres is the judge of how long a write waits.
    client.batch_execute("SET lock_timeout = '1s'").await.unwrap();
    let writer = async {
        let (mut count, started) = (0, Instant::now());
        while !is_done.get() && started.elapsed() < Duration::from_secs(120) {
            count += 1;
            let [customer, sale] = [
                format!(
                    "INSERT INTO customer (name, score) VALUES ('new', 0); UPDATE customer SET score = score + 1 WHERE id = {count};"
                ),
                format!("INSERT INTO sale (customer) VALUES ({count});"),
            ];
            // The two tables are locked in either order, so that any fixed order would deadlock.
            let both = if count % 2 == 0 { customer + &sale } else { sale + &customer };
            client.batch_execute(&format!("SELECT FROM ids LIMIT 1; {both}")).await.unwrap();
        }
        count
    };
    let (count, ()) = futures::join!(writer, async {
        apply(db, sql).await;
        is_done.set(true);
    });
    let state = "SELECT concat_ws(' ', count(DISTINCT id), max(id), sum(score) - 120000, (SELECT count(DISTINCT id) FROM sale),
                                  bool_and(name IN ('new', id::text))) FROM customer";
    assert_eq!(db.value(state).await, format!("{0} {0} {count} {0} t", 60_000 + count));
}

#[test]
fn the_review_widens_a_key_under_a_running_writer() {
    on_direct_servers(async |db| {
        let twin = db.copy().await;
        db.execute(&format!("{SHOP}{ROWS}")).await;
        twin.execute(&SHOP.replace("id serial", "id bigserial")).await;
        let found = db
            .server()
            .json("review_migration", json!({ "sql": "ALTER TABLE customer ALTER id TYPE int8" }))
            .await;
        let statement = &found["statements"][0];
        assert_has(&statement["warnings"].to_string(), &["to the end", "customer_id_seq a bigint"]);
        let safer = statement["safer"].as_str().unwrap_or_else(|| panic!("{found}"));
        let again = db.server().json("review_migration", json!({ "sql": safer })).await;
        assert!(
            !again["summary"].to_string().contains("Rewrites") && again["verdict"] != "fails",
            "{}\n{safer}",
            again["summary"]
        );
        let file = "SELECT pg_relation_filenode('customer')";
        let before = db.value(file).await;
        apply_under_writer(db, safer).await;
        assert_eq!(
            (lines(db).await, db.value(file).await),
            (lines(&twin).await, before),
            "{safer}"
        );
        twin.remove().await;
    });
}

#[test]
fn a_migration_widens_both_ends_of_a_key_under_a_running_writer() {
    with_two(async |live, staging| {
        live.execute(&format!("{SHOP}{ROWS}")).await;
        staging
            .execute(
                &SHOP
                    .replace("id serial", "id bigserial")
                    .replace("id int", "id bigint")
                    .replace("customer int", "customer bigint"),
            )
            .await;
        let result = migration(live, staging, json!({})).await;
        assert!(
            ["caution", "unknown"].contains(&result["verdict"].as_str().unwrap()),
            "{}\n{}",
            result["summary"],
            script(&result)
        );
        assert_has(
            &notes(&result),
            &["public.customer.id changes its type by way of a new column"],
        );
        assert_has(&listed(&result, "cannot").join("\n"), &["table public.customer: The order"]);
        apply_under_writer(live, script(&result)).await;
        assert_eq!(lines(live).await, lines(staging).await, "{}", script(&result));
    });
}

#[test]
fn no_backfill_fires_the_applications_triggers_unasked() {
    with_two(async |live, staging| {
        let schema = "CREATE TABLE t (id int PRIMARY KEY, n text, touched bool);
            CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.touched := true; RETURN NEW; END';
            CREATE TRIGGER touch BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION touch();";
        live.execute(&format!("{schema} INSERT INTO t SELECT n, nullif(n % 3, 0) FROM generate_series(1, 60000) n; ANALYZE")).await;
        staging
            .execute(
                &schema
                    .replace("id int", "id bigint")
                    .replace("bool)", "bool, r float DEFAULT random())"),
            )
            .await;
        let result = migrate(live, staging, &stable_dump(staging, &["-s"]).await, json!({}))
            .await
            .unwrap_or_else(|fault| panic!("{fault}"));
        assert_eq!(
            (&result["verdict"], live.value("SELECT count(touched) FROM t").await),
            (&json!("blocking"), "0".into())
        );
        assert_has(&notes(&result), &["would fire the table's triggers"]);

        let found = live
            .server()
            .json(
                "review_migration",
                json!({ "sql": "ALTER TABLE t ALTER n TYPE int USING n::int + 1" }),
            )
            .await;
        assert_has(
            &found["statements"][0]["warnings"].to_string(),
            &["fires the table's own triggers"],
        );
        apply(live, found["statements"][0]["safer"].as_str().unwrap()).await;
        assert_eq!(live.value("SELECT concat(count(n), ' ', sum(n)) FROM t").await, "40000 100000");
    });
}

#[test]
fn a_drop_loses_data_unless_every_row_was_copied() {
    on_direct_servers(async |db| {
        db.execute(
            "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1);
             CREATE FUNCTION copy() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'",
        )
        .await;
        for (fill, is_lost) in [
            ("n WHERE m IS NULL", false),
            ("n + 1 WHERE num_nulls(m) <> num_nulls(n + 1)", false),
            ("n WHERE m IS NULL AND n > 5", true),
            ("n WHERE m IS NOT NULL", true),
            ("n WHERE num_nulls(m) <> num_nulls(n) AND n > 5", true),
            ("0 WHERE num_nulls(m) <> num_nulls(n)", true),
        ] {
            let sql = format!(
                "ALTER TABLE t ADD m bigint; CREATE TRIGGER copy BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION copy();
                 UPDATE /* in batches */ t SET m = {fill}; ALTER TABLE t DROP n"
            );
            let found = db.server().json("review_migration", json!({ "sql": sql })).await;
            assert_eq!(found["statements"][3]["loses_data"].is_array(), is_lost, "{fill}");
        }
    });
}
