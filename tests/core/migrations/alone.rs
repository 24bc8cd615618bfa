//! `transaction: false`, for a statement that cannot run in a transaction.

use futures::future::join;
use serde_json::{Value, json};

use super::{admin, entries, last_line, migration, named, with};
use crate::support::{Database, assert_has, on_direct_servers, on_real_servers};

const FIXTURE: &str = "CREATE TABLE t AS SELECT 1 AS n FROM generate_series(1, 2)";
const BUILD: &str = "CREATE INDEX CONCURRENTLY by_n ON t (n)";
const IS_WAITING: &str = "SELECT count(*) = 1 FROM pg_stat_progress_create_index \
                          WHERE datname = current_database() AND phase LIKE 'waiting%'";

fn alone(sql: &str) -> Value {
    with(migration(sql), "transaction", false)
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
fn one_that_outlasts_the_call_is_a_job_and_is_recorded_when_it_ends() {
    on_direct_servers(async |db| {
        db.execute(FIXTURE).await;
        let (server, other) = (admin(db), db.connect().await);
        other.batch_execute("BEGIN; INSERT INTO t VALUES (1)").await.unwrap();
        let impatient = admin(db).with("STATEMENT_TIMEOUT_MS", "2000");
        let meanwhile = async {
            db.eventually(
                "SELECT count(*) > 0 FROM pg_class WHERE starts_with(relname, 'mcp_jobs')",
            )
            .await;
            assert_has(&server.error("apply_migration", alone(BUILD)).await, &["still running"]);
            assert_eq!(entries(db).await, "0");
            other.batch_execute("COMMIT").await.unwrap();
        };
        let (started, ()) =
            futures::join!(impatient.json("apply_migration", alone(BUILD)), meanwhile);
        assert_eq!(started["job"]["state"], "running");
        assert_eq!(server.json("manage_jobs", json!({})).await["jobs"][0]["state"], "done");
        assert_eq!(server.json("apply_migration", alone(BUILD)).await["already_applied"], true);
        assert_eq!((indexes(db).await, entries(db).await), (vec!["t".into()], "1".into()));
    });
}

#[test]
fn one_whose_client_hangs_up_is_recorded_and_a_retry_runs_nothing() {
    on_real_servers(async |db| {
        db.execute(FIXTURE).await;
        let block =
            alone("DO $$BEGIN PERFORM pg_sleep(0.5); UPDATE t SET n = n + 1; COMMIT; END$$");
        let (first, second) = (admin(db), admin(db));
        let (_, retry) = join(first.call("apply_migration", block.clone()), async {
            db.eventually("SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()").await;
            first.host.hang_up();
            second.json("apply_migration", block.clone()).await
        })
        .await;
        assert_eq!(
            (&retry["already_applied"], db.value("TABLE t").await),
            (&json!(true), "2".into())
        );
        assert_eq!(first.host.log.borrow().last().unwrap()["outcome"], "ok");
    });
}

#[test]
fn a_block_that_fails_after_its_commit_is_in_doubt() {
    on_direct_servers(async |db| {
        db.execute(FIXTURE).await;
        let server = admin(db);
        let block = |end: &str| {
            with(
                named("raise", &format!("DO $$BEGIN UPDATE t SET n = n + 1; COMMIT; {end} END$$")),
                "transaction",
                false,
            )
        };
        assert_has(
            &server.error("apply_migration", block("nonsense;")).await,
            &["42601", "The migration failed"],
        );
        let error = server.error("apply_migration", block("PERFORM 1 / 0;")).await;
        assert_has(&error, &["22012", "no retry runs it"]);
        assert_eq!(server.host.log.borrow().last().unwrap()["outcome"], "partly_applied");
        assert_has(&server.error("apply_migration", block("")).await, &["in doubt"]);
        assert_has(
            &server.error("apply_migration", with(block(""), "transaction", true)).await,
            &["not finished"],
        );
        assert_eq!(db.value("TABLE t").await, "2");

        server.sql(error.lines().nth_back(2).unwrap()).await;
        server.json("apply_migration", block("")).await;
        assert_eq!(db.value("TABLE t").await, "3");
    });
}

#[test]
fn a_request_for_a_lock_that_blocks_others_is_withdrawn() {
    on_real_servers(async |db| {
        db.execute(FIXTURE).await;
        let (server, reader) = (admin(db).with("STATEMENT_TIMEOUT_MS", "1000"), db.connect().await);
        reader.batch_execute("BEGIN; TABLE t").await.unwrap();
        let stubborn = "DO $$BEGIN COMMIT; LOOP BEGIN LOCK t; EXCEPTION WHEN query_canceled THEN END; END LOOP; END$$";
        for (tool, arguments, expected) in [
            ("apply_migration", alone("VACUUM FULL t"), "AccessExclusiveLock on public.t"),
            ("execute_sql", json!({ "query": "VACUUM (FULL) t", "transaction": false }), "55P03"),
        ] {
            assert_has(&server.error(tool, arguments).await, &[expected]);
            db.execute("BEGIN; SET LOCAL lock_timeout = '10s'; TABLE t; COMMIT").await;
        }
        // It takes a second wait to end this one, by which time it is a job.
        server.text("execute_sql", json!({ "query": stubborn, "transaction": false })).await;
        assert_has(
            &server.text("manage_jobs", json!({})).await,
            &["**failed**", "outside a transaction"],
        );
        reader.batch_execute("COMMIT").await.unwrap();
        assert_eq!(server.json("apply_migration", alone("VACUUM FULL t")).await["applied"], true);
    });
}

#[test]
fn without_a_second_connection_only_what_blocks_no_one_runs() {
    on_direct_servers(async |db| {
        let role = db.role("single", "CONNECTION LIMIT 1").await;
        db.execute(&format!("CREATE SCHEMA app AUTHORIZATION {role} CREATE TABLE t (n int)")).await;
        let server = db.server_as(&role).with("ALLOW_WRITES", "true").with("NTL_SCHEMA", "app");
        let file = "SELECT pg_relation_filenode('app.t')";
        let before = db.value(file).await;
        assert_has(
            &server.error("apply_migration", alone("VACUUM FULL app.t")).await,
            &["second connection"],
        );
        assert_eq!(db.value(file).await, before);
        db.eventually(&format!(
            "SELECT count(*) = 0 FROM pg_stat_activity WHERE usename = '{role}'"
        ))
        .await;
        server
            .json("apply_migration", alone("CREATE INDEX CONCURRENTLY ON app.t (n); VACUUM app.t"))
            .await;
    });
}
