//! What a dry run says of each statement, and `max_lock_ms`.

use serde_json::{Value, json};

use super::{admin, migration, nothing_was_kept, with};
use crate::support::{assert_has, notes, on_direct_servers, on_every_backend, on_real_servers};

const FIXTURE: &str = "CREATE TABLE t AS SELECT 1 AS n; CREATE TABLE u AS TABLE t";

fn limited(sql: &str, most_ms: u32) -> Value {
    with(migration(sql), "max_lock_ms", most_ms)
}

#[test]
fn a_dry_run_gives_each_statements_time_locks_and_rewrites() {
    on_every_backend(async |db| {
        db.execute(FIXTURE).await;
        let sql = format!(
            "CREATE TABLE made (n int); ALTER TABLE made ALTER n TYPE text;\nUPDATE u SET n = 2; CREATE INDEX ON u (n);
             SELECT pg_sleep(0.05); {}
             ALTER TABLE t ADD m int DEFAULT 1; ALTER TABLE t ALTER n TYPE bigint; ALTER TABLE t RENAME TO v;
             DO 'BEGIN ALTER TABLE v ALTER m TYPE bigint; END'; DROP TABLE v",
            "SELECT 1;".repeat(22)
        );
        let result =
            admin(db).json("apply_migration", with(migration(&sql), "dry_run", true)).await;
        let statements = result["statements"].as_array().unwrap();
        let notable = statements
            .iter()
            .filter(|one| one["locks"] != json!([]) || one["rewrites"] != json!([]));
        let brief = |one: &Value| {
            json!([
                one["number"],
                one["line"],
                one["locks"][0]["relation"],
                one["locks"][0]["mode"],
                one["rewrites"]
            ])
        };
        assert_eq!(
            notable.map(brief).collect::<Value>(),
            json!([
                [3, 2, "public.u", "RowExclusiveLock", []],
                [4, 2, "public.u", "ShareLock", []],
                [28, 4, "public.t", "AccessExclusiveLock", []],
                [29, 4, "public.t", "ShareLock", ["public.t"]],
                [31, 5, null, null, ["public.t"]],
            ])
        );
        assert!(statements.len() == 32 && statements[4]["ms"].as_f64().unwrap() >= 50.0);
        nothing_was_kept(db).await;
    });
}

#[test]
fn max_lock_ms_ends_even_the_statement_that_took_the_lock() {
    on_real_servers(async |db| {
        db.execute(FIXTURE).await;
        // Only the limit can end these before the test's own time is up.
        let server = admin(db).with("STATEMENT_TIMEOUT_MS", "60000");
        for (sql, dry_run) in [
            ("ALTER TABLE t ADD CHECK (pg_sleep(600) IS NULL)", false),
            ("CREATE INDEX ON t (n); SET LOCAL statement_timeout = 0; SELECT pg_sleep(600)", true),
            ("DO 'BEGIN DROP TABLE t; LOOP BEGIN PERFORM pg_sleep(600); EXCEPTION WHEN query_canceled THEN END; END LOOP; END'", false),
            (
                "CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN LOCK t; PERFORM pg_sleep(600); END';
                 CREATE CONSTRAINT TRIGGER late AFTER INSERT ON made INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION slow();
                 INSERT INTO made VALUES (1)",
                false,
            ),
        ] {
            let arguments = with(limited(&format!("CREATE TABLE made (n int); {sql}"), 100), "dry_run", dry_run);
            let error = server.error("apply_migration", arguments).await;
            assert_has(&error, &["rolled back", "on public.t for 100 ms", "max_lock_ms"]);
            db.execute("BEGIN; SET LOCAL lock_timeout = '30s'; LOCK t; COMMIT").await;
            nothing_was_kept(db).await;
        }
        let harmless = "CREATE TABLE made (n int); CREATE INDEX ON made (n); UPDATE t SET n = 2; SELECT pg_sleep(0.2)";
        server.json("apply_migration", limited(harmless, 50)).await;
        server.json("apply_migration", limited("ALTER TABLE t ADD m int DEFAULT 3", 60_000)).await;
        assert_eq!(db.value("SELECT n + m FROM t").await, "5");
    });
}

#[test]
fn max_lock_ms_holds_without_a_second_connection() {
    on_direct_servers(async |db| {
        let role = db.role("single", "CONNECTION LIMIT 1").await;
        db.execute(&format!("CREATE SCHEMA app AUTHORIZATION {role} CREATE TABLE t (n int)")).await;
        let server = db.server_as(&role).with("ALLOW_WRITES", "true").with("NTL_SCHEMA", "app");
        let is_gone = format!("SELECT count(*) = 0 FROM pg_stat_activity WHERE usename = '{role}'");
        let error = server
            .error("apply_migration", limited("DROP TABLE app.t; SELECT pg_sleep(600)", 200))
            .await;
        assert_has(&error, &["rolled back", "max_lock_ms"]);
        db.eventually(&is_gone).await;
        let result = server
            .json("apply_migration", limited("ALTER TABLE app.t ADD m int; SELECT 1", 60_000))
            .await;
        assert_has(&notes(&result), &["No second connection"]);
        assert_eq!(db.value("SELECT count(m) FROM app.t").await, "0");
    });
}

#[test]
fn max_lock_ms_covers_the_wait_in_which_others_queue_behind_it() {
    on_real_servers(async |db| {
        db.execute(FIXTURE).await;
        let reader = db.connect().await;
        reader.batch_execute("BEGIN; TABLE t").await.unwrap();
        let sql = "SET LOCAL lock_timeout = 0; ALTER TABLE t ADD m int";
        let error = admin(db)
            .with("STATEMENT_TIMEOUT_MS", "60000")
            .error("apply_migration", limited(sql, 200))
            .await;
        assert_has(
            &error,
            &["rolled back", "waited for AccessExclusiveLock on public.t for 200 ms"],
        );
        nothing_was_kept(db).await;
    });
}
