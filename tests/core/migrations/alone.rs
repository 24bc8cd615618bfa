//! `transaction: false`.

use futures::future::join;
use serde_json::{Value, json};

use super::{admin, entries, migration, with};
use crate::support::{Database, assert_has, on_direct_servers, on_real_servers};

const FIXTURE: &str = "CREATE TABLE t AS SELECT 1 AS n FROM generate_series(1, 2)";
const BUILD: &str = "CREATE INDEX CONCURRENTLY by_n ON t (n)";
const IS_WAITING: &str = "SELECT count(*) = 1 FROM pg_stat_progress_create_index \
                          WHERE datname = current_database() AND phase LIKE 'waiting%'";

fn alone(sql: &str) -> Value {
    with(migration(sql), "transaction", false)
}

fn last_line(text: &str) -> &str {
    text.lines().next_back().unwrap()
}

async fn indexes(db: &Database) -> Vec<String> {
    db.column("SELECT indisvalid FROM pg_index WHERE indrelid = 't'::regclass").await
}

#[test]
fn a_failure_is_not_recorded_and_its_advice_clears_what_is_left() {
    on_real_servers(async |db| {
        db.execute(FIXTURE).await;
        let server = admin(db);
        for (arguments, reason) in [
            (alone(&format!("{BUILD};\nVACUUM")), "a second starts at line 2"),
            (with(alone(BUILD), "dry_run", true), "need a transaction"),
            (with(alone(BUILD), "max_lock_ms", 5), "need a transaction"),
            (migration(BUILD), "Repeat the call with transaction: false"),
        ] {
            assert_has(&server.error("apply_migration", arguments).await, &[reason]);
        }
        let unique = alone(
            "-- +goose NO TRANSACTION\n-- +goose Up\nCREATE UNIQUE INDEX CONCURRENTLY IF NOT EXISTS \"By n\" ON t (n);\n\
             -- +goose Down\nDROP INDEX \"By n\";",
        );
        let error = server.error("apply_migration", unique.clone()).await;
        assert_has(&error, &["not recorded", "23505", "the invalid index public.\"By n\""]);
        let skipped = server.error("apply_migration", unique.clone()).await;
        assert_has(&skipped, &["not recorded", last_line(&error)]);
        assert_eq!((indexes(db).await, entries(db).await), (vec!["f".into()], "0".into()));

        server
            .json("execute_sql", json!({ "query": last_line(&error), "transaction": false }))
            .await;
        db.execute("DELETE FROM t").await;
        assert_eq!(server.json("apply_migration", unique.clone()).await["applied"], true);
        assert_eq!(server.json("apply_migration", unique).await["already_applied"], true);
        assert_eq!((indexes(db).await, entries(db).await), (vec!["t".into()], "1".into()));
    });
}

#[test]
fn it_neither_waits_for_other_migrations_nor_holds_them_up() {
    on_direct_servers(async |db| {
        db.execute(&format!("{FIXTURE}; CREATE TABLE gate ()")).await;
        let (server, other) = (admin(db), db.connect().await);
        other.batch_execute("BEGIN; INSERT INTO t VALUES (1)").await.unwrap();
        join(server.json("apply_migration", alone(BUILD)), async {
            db.eventually(IS_WAITING).await;
            server.json("apply_migration", migration("SELECT 1")).await;
            assert_eq!(entries(db).await, "1");
            other.batch_execute("COMMIT; BEGIN; LOCK gate").await.unwrap();
        })
        .await;

        join(server.json("apply_migration", migration("SET LOCAL lock_timeout = 0; LOCK gate")), async {
            db.eventually("SELECT count(*) = 1 FROM pg_locks WHERE relation = 'gate'::regclass AND NOT granted").await;
            server.json("apply_migration", alone("VACUUM t")).await;
            assert_eq!(entries(db).await, "3");
            other.batch_execute("COMMIT").await.unwrap();
        })
        .await;
        assert_eq!(entries(db).await, "4");
    });
}

#[test]
fn one_that_outlasts_the_call_can_be_recorded_afterwards() {
    on_direct_servers(async |db| {
        db.execute(FIXTURE).await;
        let (server, other) = (admin(db), db.connect().await);
        other.batch_execute("BEGIN; INSERT INTO t VALUES (1)").await.unwrap();
        let error = admin(db)
            .with("STATEMENT_TIMEOUT_MS", "2000")
            .error("apply_migration", alone(BUILD))
            .await;
        assert_has(&error, &["outcome of this write is unknown", "pg_stat_progress_create_index"]);
        other.batch_execute("COMMIT").await.unwrap();
        db.eventually("SELECT indisvalid FROM pg_index WHERE indrelid = 't'::regclass").await;
        assert_eq!(entries(db).await, "0");

        assert_has(
            &server.error("apply_migration", alone(BUILD)).await,
            &["42P07", last_line(&error)],
        );
        server.sql(last_line(&error)).await;
        assert_eq!(server.json("apply_migration", alone(BUILD)).await["already_applied"], true);
    });
}
