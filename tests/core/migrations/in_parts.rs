//! `transaction: false`, for a file of several statements.

use futures::future::join;
use serde_json::{Value, json};

use super::{LEDGER, admin, entries, named, with};
use crate::support::{assert_has, notes, on_direct_servers, on_every_backend, on_real_servers};

const FIXTURE: &str = "CREATE TABLE log (what text)";
const LOG: &str = "SELECT string_agg(what, ' ' ORDER BY ctid) FROM log";

fn file(sql: &str) -> Value {
    with(named("file", sql), "transaction", false)
}

#[test]
fn a_runners_file_applies_unedited() {
    on_every_backend(async |db| {
        db.execute("CREATE TYPE mood AS ENUM ('a'); CREATE TABLE t (a int, b mood)").await;
        let sql = "-- +goose NO TRANSACTION\n-- +goose Up\nSET lock_timeout = '5s';
                   CREATE INDEX CONCURRENTLY ON t (a);\nCREATE INDEX CONCURRENTLY ON t (b);
                   ALTER TYPE mood ADD VALUE 'b'; INSERT INTO t VALUES (1, 'b');\n-- +goose Down\nDROP TABLE t;";
        let server = admin(db);
        assert_has(
            &server.error("apply_migration", named("file", sql)).await,
            &["transaction: false"],
        );
        let result = server.json("apply_migration", file(sql)).await;
        assert_eq!(notes(&result).matches("timeout that line 3 sets was ignored").count(), 1);
        assert_eq!(
            db.value("SELECT count(*) FROM pg_index WHERE indrelid = 't'::regclass AND indisvalid")
                .await,
            "2"
        );
        assert_eq!(
            server.json("apply_migration", named("file", sql)).await["already_applied"],
            true
        );
        assert_eq!(
            db.value(&format!("SELECT count(*) FROM \"{LEDGER}\".mcp_migration_claims")).await,
            "0"
        );
    });
}

#[test]
fn a_retry_goes_on_from_the_first_statement_that_is_not_done() {
    on_real_servers(async |db| {
        db.execute(FIXTURE).await;
        let server = admin(db);
        let sql = |first: &str, last: &str| {
            file(&format!(
                "INSERT INTO log VALUES ('{first}');\nVACUUM log;\nBEGIN;\nINSERT INTO log VALUES ('b');\nINSERT INTO log VALUES ({last});\nCOMMIT;"
            ))
        };
        for _ in 0..2 {
            let error = server.error("apply_migration", sql("a", "1 / 0")).await;
            assert_has(&error, &["stay done: 2. The next starts at line 4", "22012", "line 5"]);
        }
        assert_has(
            &server.error("apply_migration", sql("x", "'c'")).await,
            &["does not start with"],
        );
        assert_has(
            &server.error("apply_migration", with(sql("a", "'c'"), "transaction", true)).await,
            &["not finished"],
        );
        assert_eq!((db.value(LOG).await, entries(db).await), ("a".into(), "0".into()));
        assert_has(&server.text("list_migrations", json!({})).await, &["not finished", "file"]);

        assert_has(
            &notes(&server.json("apply_migration", sql("a", "'c'")).await),
            &["not run again: 2"],
        );
        assert_eq!((db.value(LOG).await, entries(db).await), ("a b c".into(), "1".into()));
    });
}

#[test]
fn settings_hold_for_later_statements_also_after_a_retry() {
    on_real_servers(async |db| {
        db.execute(&format!("{FIXTURE}; CREATE SCHEMA app {FIXTURE}")).await;
        let server = admin(db);
        let sql = |value: &str| {
            file(&format!(
                "SET search_path = app; INSERT INTO log VALUES ('a');
                 BEGIN; SET my.word = 'b'; SET LOCAL search_path = public; INSERT INTO log VALUES ('local'); COMMIT;
                 INSERT INTO log VALUES ({value}); RESET ALL; VACUUM log; INSERT INTO log VALUES ('reset')"
            ))
        };
        server.error("apply_migration", sql("1 / 0")).await;
        server.json("apply_migration", sql("current_setting('my.word')")).await;
        assert_eq!(db.value(&LOG.replace("log", "app.log")).await, "a b");
        assert_eq!(db.value(LOG).await, "local reset");
    });
}

#[test]
fn what_would_mean_something_else_in_parts_is_refused() {
    on_direct_servers(async |db| {
        db.execute(&format!("{FIXTURE}; INSERT INTO log VALUES ('kept')")).await;
        for (sql, reason) in [
            (
                "DELETE FROM log;\nSET search_path = app;\nCREATE INDEX CONCURRENTLY ON log (what)",
                "setting at line 2",
            ),
            ("SET ROLE pg_monitor;\nDO 'BEGIN DELETE FROM log; COMMIT; END'", "setting at line 1"),
            ("CREATE TEMP TABLE log (n int);\nDROP TABLE log", "line 2 uses it"),
            ("BEGIN; DELETE FROM log;\nVACUUM log; COMMIT", "line 2 out of its BEGIN"),
        ] {
            assert_has(&admin(db).error("apply_migration", file(sql)).await, &[reason]);
            assert_eq!(db.value(LOG).await, "kept");
        }
    });
}

#[test]
fn a_hang_up_stops_it_between_statements_and_says_what_stays() {
    on_real_servers(async |db| {
        db.execute(&format!("{FIXTURE}; CREATE TABLE gate ()")).await;
        let (server, gate) = (admin(db), db.connect().await);
        gate.batch_execute("BEGIN; LOCK gate").await.unwrap();
        let sql = file("INSERT INTO log VALUES ('a'); TABLE gate; INSERT INTO log VALUES ('b')");
        let (error, ()) = join(server.error("apply_migration", sql.clone()), async {
            db.eventually("SELECT count(*) = 1 FROM pg_locks WHERE relation = 'gate'::regclass AND NOT granted").await;
            server.host.hang_up();
        })
        .await;
        assert!(
            error.contains("stay done: 1") && !error.contains("Nothing was committed"),
            "{error}"
        );
        gate.batch_execute("COMMIT").await.unwrap();
        admin(db).json("apply_migration", sql).await;
        assert_eq!(db.value(LOG).await, "a b");
    });
}

#[test]
fn a_crash_that_empties_the_claims_lets_nothing_repeat() {
    on_direct_servers(async |db| {
        db.execute(&format!("{FIXTURE}; CREATE PUBLICATION everything FOR ALL TABLES")).await;
        let server = admin(db);
        server
            .json("apply_migration", with(named("finished", "VACUUM log"), "transaction", false))
            .await;
        server.error("apply_migration", file("SELECT 1 / 0")).await;
        server.error("apply_migration", file("INSERT INTO log VALUES ('a'); SELECT 1 / 0")).await;
        assert_eq!(
            db.column("SELECT tablename FROM pg_publication_tables ORDER BY 1").await,
            ["log", "migrations"]
        );
        db.execute(&format!("TRUNCATE \"{LEDGER}\".mcp_migration_claims")).await;
        let retry = file("INSERT INTO log VALUES ('a')");
        assert_has(&server.error("apply_migration", retry.clone()).await, &["in doubt", "crashed"]);
        assert_has(
            &server.error("apply_migration", with(retry, "transaction", true)).await,
            &["not finished"],
        );
        assert_eq!(db.value(LOG).await, "a");
    });
}
