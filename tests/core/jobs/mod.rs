//! Jobs in batches. There is no clock here, so only `resume` advances one. `tests/worker` has the clock.

mod meaning;

use futures::future::join_all;
use serde_json::{Value, json};

use crate::support::{Server, assert_has, notes, on_direct_servers, on_every_backend};

const COUNTERS: &str = "CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL DEFAULT 0); INSERT INTO t SELECT generate_series(1, 1000); ANALYZE t";
const TALLY: &str = "SELECT string_agg(n || ':' || count, ' ' ORDER BY n) FROM (SELECT n, count(*) FROM t GROUP BY n) s";

fn batched(query: &str, size: u32) -> Value {
    json!({ "query": query, "batch_size": size })
}

async fn act(server: &Server, job: &Value, action: &str) -> Value {
    server.json("manage_jobs", json!({ "id": job["id"], "action": action })).await["jobs"][0].take()
}

async fn finish(server: &Server, mut job: Value) -> Value {
    while job["state"] == "running" {
        job = act(server, &job, "resume").await;
    }
    job
}

#[test]
fn each_row_changes_once_under_any_key() {
    on_every_backend(async |db| {
        let server = db.admin();
        for (columns, values) in [
            ("a int PRIMARY KEY", "k"),
            ("a uuid PRIMARY KEY", "md5(k::text)::uuid"),
            (
                r#"a text, "B {table}" int, c timestamptz, PRIMARY KEY ("B {table}", a, c)"#,
                r#"'it''s \' || k % 7, k % 3, to_timestamp(k / 7.0)"#,
            ),
            (
                "a char(9), b bytea, c float8, PRIMARY KEY (a, b, c)",
                "k % 2, int4send(k % 5), k / 3.0",
            ),
        ] {
            db.execute(&format!("DROP TABLE IF EXISTS t; CREATE TABLE t (n int, {columns}); INSERT INTO t SELECT k % 2, {values} FROM generate_series(1, 200) k")).await;
            let update = json!({ "query": "UPDATE t AS x SET n = n + $1 WHERE n = 1 OR n > 1 -- odd", "params": [10], "batch_size": 23 });
            let started = server.json("execute_sql", update).await;
            assert_has(&notes(&started), &["keeps no undo"]);
            let job = finish(&server, started["job"].clone()).await;
            assert_eq!(
                (&job["state"], &job["rows"], &job["batches"]),
                (&json!("done"), &json!(100), &json!(9)),
                "{job}"
            );
            assert_eq!(db.value(TALLY).await, "0:100 11:100");
            finish(
                &server,
                server.json("execute_sql", batched("DELETE FROM t", 200)).await["job"].take(),
            )
            .await;
            assert_eq!(db.value("SELECT count(*) FROM t").await, "0");
        }
        assert_eq!(
            server.json("execute_sql", batched("DELETE FROM t", 5)).await["job"]["state"],
            "done"
        );
    });
}

#[test]
fn a_job_yields_to_a_lock_can_be_cancelled_and_ends_despite_inserts_and_resumes_at_once() {
    on_direct_servers(async |db| {
        db.execute(COUNTERS).await;
        let (server, other) = (db.admin(), db.connect().await);
        other.batch_execute("BEGIN; SELECT FROM t WHERE id = 250 FOR UPDATE").await.unwrap();
        let started = server.json("execute_sql", batched("UPDATE t SET n = n + 1", 100)).await;
        let job = &started["job"];
        assert_eq!(
            (&job["state"], &job["rows"], &job["progress"]),
            (&json!("running"), &json!(200), &json!(0.2))
        );
        assert_has(
            &format!("{} {}", job["message"], notes(&started)),
            &["met a lock", "no CLOCK binding", "resume"],
        );
        db.execute("SET lock_timeout = '1s'; UPDATE t SET n = n WHERE id = 201; INSERT INTO t SELECT generate_series(1001, 1100)").await;

        assert_eq!(act(&server, job, "cancel").await["state"], "cancelled");
        other.batch_execute("COMMIT").await.unwrap();
        assert_eq!(act(&server, job, "show").await["rows"], 200);
        assert_eq!(db.value(TALLY).await, "0:900 1:200");

        join_all((0..3).map(|_| act(&server, job, "resume"))).await;
        assert_eq!(finish(&server, job.clone()).await["rows"], 1000);
        assert_eq!(db.value(TALLY).await, "0:100 1:1000");
    });
}

#[test]
fn a_batch_that_fails_stops_the_job_which_goes_on_once_the_cause_is_gone() {
    on_direct_servers(async |db| {
        db.execute(&format!(
            "{COUNTERS}; ALTER TABLE t ADD CONSTRAINT small CHECK (id <> 350 OR n = 0)"
        ))
        .await;
        let token = "a".repeat(32);
        let server = db.admin().with("MCP_TOKEN_ANA", &token);
        let job = finish(
            &server,
            server.json("execute_sql", batched("UPDATE t SET n = n + 1", 100)).await["job"].take(),
        )
        .await;
        assert_eq!((&job["state"], &job["rows"]), (&json!("failed"), &json!(300)));
        assert_has(job["message"].as_str().unwrap(), &["rolled back", "small", "23514"]);

        let ana = server.called_with(&token);
        assert_eq!(ana.json("manage_jobs", json!({})).await["jobs"], json!([]));
        assert_has(
            &ana.error("manage_jobs", json!({ "id": job["id"], "action": "resume" })).await,
            &["no job"],
        );
        db.execute("ALTER TABLE t DROP CONSTRAINT small").await;
        assert_eq!(finish(&server, act(&server, &job, "resume").await).await["state"], "done");
        assert_eq!(db.value(TALLY).await, "1:1000");
    });
}

#[test]
fn a_batch_that_is_too_slow_is_halved_and_a_timeout_points_to_batches() {
    on_direct_servers(async |db| {
        db.execute(&format!("{COUNTERS}; DELETE FROM t WHERE id > 40")).await;
        let server = db.admin().with("STATEMENT_TIMEOUT_MS", "1000");
        let slow = "UPDATE t SET n = n + length(pg_sleep(0.03)::text) + 1";
        assert_has(&server.sql_error(slow).await, &["batch_size"]);
        assert_eq!(
            finish(&server, server.json("execute_sql", batched(slow, 40)).await["job"].take())
                .await["state"],
            "done"
        );
        assert_eq!(db.value(TALLY).await, "1:40");
    });
}

#[test]
fn a_dry_run_tries_one_batch_and_makes_no_job() {
    on_every_backend(async |db| {
        db.execute(COUNTERS).await;
        let tried = json!({ "query": "UPDATE t SET n = 5 WHERE id % 2 = 0", "batch_size": 100, "dry_run": true });
        let tried = db.admin().json("execute_sql", tried).await;
        assert_eq!(
            (&tried["affected_rows"], &tried["estimated_batches"], &tried["after"][0]["n"]),
            (&json!(50), &json!(10), &json!(5))
        );
        assert_has(&notes(&tried), &["keeps no undo"]);
        assert_eq!(
            (db.value(TALLY).await, db.value("SELECT to_regnamespace('ntl') IS NULL").await),
            ("0:1000".into(), "t".into())
        );
    });
}
