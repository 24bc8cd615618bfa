//! `execute_sql` with writes on.

use serde_json::{Value, json};

use crate::support::{Database, assert_has, on_every_backend, on_real_servers};

const FIXTURE: &str = "
    CREATE TABLE t (id serial PRIMARY KEY, body text); INSERT INTO t (body) VALUES ('a'), ('b'), ('c');
    CREATE TABLE child (parent int REFERENCES t ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED);
    INSERT INTO child VALUES (1), (1)";

async fn bodies(db: &Database) -> String {
    db.value("SELECT string_agg(body, '' ORDER BY id) FROM t").await
}

fn pick(result: &Value, fields: &[&str]) -> Value {
    fields.iter().map(|field| result[field].clone()).collect()
}

#[test]
fn a_statement_commits_and_reports_its_rows_and_notices() {
    on_every_backend(async |db| {
        db.execute(FIXTURE).await;
        let insert = json!({ "query": "INSERT INTO t (body) VALUES ($1), (';') /* ; */ RETURNING id, body;", "params": ["d"] });
        let result = db.admin().json("execute_sql", insert).await;
        assert_eq!(result["rows"], json!([{ "id": 4, "body": "d" }, { "id": 5, "body": ";" }]));
        assert_eq!(
            pick(&result, &["row_count", "returned", "command", "read_only", "committed"]),
            json!([2, 2, "INSERT", false, true])
        );

        let text = db
            .admin()
            .text("execute_sql", json!({ "query": "UPDATE t SET body = upper(body) WHERE id < 3" }))
            .await;
        assert!(text.starts_with("UPDATE. Rows affected: 2.\n\nCommitted."), "{text}");
        assert_eq!(bodies(db).await, "ABcd;");
        assert_has(
            &db.admin().sql("DROP TABLE IF EXISTS nope").await["notices"].to_string(),
            &["NOTICE: table", "skipping"],
        );
    });
}

#[test]
fn a_script_is_one_transaction() {
    on_every_backend(async |db| {
        db.execute(FIXTURE).await;
        let error = db
            .admin()
            .sql_error("UPDATE t SET body = 'x';\nINSERT INTO t VALUES (1, 'twice')")
            .await;
        assert_has(
            &error,
            &["rolled back", "SQLSTATE: 23505", "In statement 2, which starts at line 2"],
        );
        assert_eq!(bodies(db).await, "abc");

        let result = db
            .admin()
            .sql("DELETE FROM t WHERE id = 3; UPDATE t SET body = 'x'; SELECT id FROM t ORDER BY 1")
            .await;
        let fields = [
            "rows",
            "row_count",
            "returned",
            "truncated",
            "script",
            "statement_count",
            "affected_rows",
        ];
        assert_eq!(
            pick(&result, &fields),
            json!([[{ "id": 1 }, { "id": 2 }], 2, 2, false, true, 3, 3])
        );
        let result = db.admin().sql("TABLE t; UPDATE t SET body = 'x'").await;
        assert_eq!(pick(&result, &fields), json!([[], 0, 0, false, true, 2, 2]));
        assert_eq!(bodies(db).await, "xx");
    });
}

#[test]
fn cutting_the_output_never_cuts_the_write() {
    on_every_backend(async |db| {
        db.execute("CREATE TABLE t (n int); CREATE FUNCTION add(n int) RETURNS text LANGUAGE sql AS 'INSERT INTO t VALUES (n) RETURNING repeat(''x'', 1000)'").await;
        for query in [
            "INSERT INTO t SELECT generate_series(1, 3000) RETURNING repeat('x', 1000)",
            "SELECT add(n) FROM generate_series(1, 3000) n",
        ] {
            let result =
                db.admin().json("execute_sql", json!({ "query": query, "limit": 2 })).await;
            assert_eq!(
                pick(&result, &["row_count", "returned", "truncated"]),
                json!([3000, 2, true])
            );
            assert_has(&result["notes"].to_string(), &["2 of 3000", "do not repeat"]);
        }
        let too_wide = format!("INSERT INTO t VALUES (0) RETURNING {}", ["n"; 400].join(", "));
        let result = db.admin().with("MAX_OUTPUT_CHARS", "1000").sql(&too_wide).await;
        assert_eq!(
            pick(&result, &["committed", "affected_rows", "truncated"]),
            json!([true, 1, true])
        );
        assert_eq!(db.value("SELECT count(*) FROM t").await, "6001");
    });
}

#[test]
fn a_dry_run_keeps_nothing_but_sequence_values_and_says_so() {
    on_every_backend(async |db| {
        db.execute(FIXTURE).await;
        for flag in ["dry_run", "dryRun"] {
            let result = db.admin().json("execute_sql", json!({ "query": "INSERT INTO t (body) VALUES ('d') RETURNING body", flag: "true" })).await;
            assert_eq!(pick(&result, &["rows", "committed"]), json!([[{ "body": "d" }], false]));
            assert_has(&result["notes"].to_string(), &["rolled back", "sequence"]);
        }
        assert_eq!(
            (bodies(db).await, db.value("SELECT last_value FROM t_id_seq").await),
            ("abc".into(), "5".into())
        );

        for dry_run in [true, false] {
            let error = db
                .admin()
                .error(
                    "execute_sql",
                    json!({ "query": "INSERT INTO child VALUES (99)", "dry_run": dry_run }),
                )
                .await;
            assert_has(&error, &["rolled back", "SQLSTATE: 23503"]);
        }
    });
}

#[test]
fn max_affected_rows_counts_every_row_that_changes() {
    on_every_backend(async |db| {
        db.execute(FIXTURE).await;
        for (query, changed) in [
            ("UPDATE t SET body = 'x'", 3),
            ("DELETE FROM t WHERE id = 1", 3),
            ("WITH gone AS (UPDATE t SET body = 'x' RETURNING 1) SELECT count(*) FROM gone", 3),
            ("DO 'BEGIN DELETE FROM t; END'", 5),
            ("UPDATE t SET body = 'x' WHERE id > 1; DELETE FROM child", 4),
        ] {
            let error = db
                .admin()
                .error("execute_sql", json!({ "query": query, "max_affected_rows": 2 }))
                .await;
            assert_has(
                &error,
                &["rolled back", &format!("changed {changed} rows"), "max_affected_rows is 2"],
            );
        }
        assert_has(
            &db.admin()
                .error(
                    "execute_sql",
                    json!({ "query": "TRUNCATE t CASCADE", "max_affected_rows": 2 }),
                )
                .await,
            &["cannot count"],
        );
        assert_eq!(bodies(db).await, "abc");

        db.admin()
            .json(
                "execute_sql",
                json!({ "query": "UPDATE t SET body = 'x' WHERE id > 1", "max_affected_rows": 2 }),
            )
            .await;
        assert_eq!(bodies(db).await, "axx");
    });
}

#[test]
fn transaction_control_is_refused_with_the_reason() {
    on_every_backend(async |db| {
        db.execute(FIXTURE).await;
        for query in [
            "BEGIN",
            "commit;",
            "/* x */ ROLLBACK",
            "BEGIN; DELETE FROM t",
            "DELETE FROM t; COMMIT; SELECT 1/0",
        ] {
            for transaction in [true, false] {
                let error = db
                    .admin()
                    .error("execute_sql", json!({ "query": query, "transaction": transaction }))
                    .await;
                assert_has(&error, &["nothing was run", "no transaction spans calls"]);
            }
        }
        assert_has(
            &db.admin().sql_error("DO 'BEGIN DELETE FROM t; COMMIT; END'").await,
            &["2D000", "transaction: false"],
        );
        assert_eq!(bodies(db).await, "abc");
    });
}

#[test]
fn transaction_false_runs_what_a_transaction_cannot() {
    on_real_servers(async |db| {
        db.execute(FIXTURE).await;
        for query in ["CREATE INDEX CONCURRENTLY by_body ON t (body);", "VACUUM t"] {
            assert_has(&db.admin().sql_error(query).await, &["25001", "transaction: false"]);
            assert_eq!(
                db.admin()
                    .json("execute_sql", json!({ "query": query, "transaction": false }))
                    .await["committed"],
                true
            );
        }
        assert_eq!(
            db.value("SELECT indisvalid FROM pg_index WHERE indexrelid = 'by_body'::regclass")
                .await,
            "t"
        );

        for (mut arguments, reason) in [
            (json!({ "query": "DELETE FROM t", "dry_run": true }), "need a transaction"),
            (json!({ "query": "DELETE FROM t", "max_affected_rows": 1 }), "need a transaction"),
            (json!({ "query": "DELETE FROM t; VACUUM" }), "one statement"),
            (json!({ "query": "SET search_path = x" }), "pooled connection"),
        ] {
            arguments["transaction"] = false.into();
            assert_has(&db.admin().error("execute_sql", arguments).await, &[reason]);
        }
        assert_eq!(bodies(db).await, "abc");
    });
}

#[test]
fn a_commit_leaves_nothing_on_the_connection() {
    on_real_servers(async |db| {
        let (server, role) = (db.admin(), db.role("other", "").await);
        let batch = [
            &format!("SET work_mem = '77MB'; CREATE TEMP TABLE scratch (n int); PREPARE p AS SELECT 1; LISTEN channel;
                           DECLARE c CURSOR WITH HOLD FOR SELECT 1; SELECT pg_advisory_lock(1); SET ROLE {role}"),
            "SELECT current_setting('work_mem') = '77MB' OR current_user <> session_user OR to_regclass('scratch') IS NOT NULL
                      OR EXISTS (TABLE pg_prepared_statements) OR EXISTS (SELECT pg_listening_channels())
                      OR EXISTS (SELECT FROM pg_cursors WHERE name = 'c')
                      OR EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()) AS leaked",
        ];
        let replies = server.sql_batch(&batch).await;
        assert_eq!(replies[0]["structuredContent"]["committed"], true);
        assert_eq!(replies[1]["structuredContent"]["rows"], json!([{ "leaked": false }]));
        assert_eq!(server.host.connections.get(), 1);
    });
}

#[test]
fn a_write_whose_connection_dies_is_not_retried() {
    on_real_servers(async |db| {
        db.execute(FIXTURE).await;
        let server = db.admin();
        let error = server
            .sql_error(
                "INSERT INTO t (body) VALUES ('d'); SELECT pg_terminate_backend(pg_backend_pid())",
            )
            .await;
        assert_has(&error, &["rolled back", "ended the connection", "Nothing was committed"]);
        assert_eq!((server.host.connections.get(), bodies(db).await), (1, "abc".into()));

        assert_has(
            &server.sql_error("DELETE FROM t; COPY t FROM STDIN").await,
            &["COPY cannot", "Use SELECT or INSERT"],
        );
        assert_eq!(bodies(db).await, "abc");
    });
}

#[test]
fn a_connection_that_dies_within_commit_leaves_the_outcome_unknown() {
    on_real_servers(async |db| {
        // A held cursor is run to its end by COMMIT itself.
        db.execute(FIXTURE).await;
        let error = db.admin().sql_error("DELETE FROM t; DECLARE c CURSOR WITH HOLD FOR SELECT pg_terminate_backend(pg_backend_pid())").await;
        assert_has(&error, &["outcome of this write is unknown", "not retried"]);
        assert!(!error.contains("rolled back"));
        let check =
            &error[error.find("SELECT pg_xact_status").unwrap()..error.find(" answers").unwrap()];
        db.eventually(&format!("{check} = 'aborted'")).await;
        assert_eq!(bodies(db).await, "abc");
    });
}

#[test]
fn a_read_only_database_is_not_blamed_on_allow_writes() {
    on_real_servers(async |db| {
        let role = db.role("frozen", "").await;
        db.execute(&format!("ALTER ROLE {role} SET default_transaction_read_only = on")).await;
        let error = db
            .server_as(&role)
            .with("ALLOW_WRITES", "true")
            .sql_error("CREATE TABLE t (n int)")
            .await;
        assert_has(
            &error,
            &["cannot execute CREATE TABLE", "SQLSTATE: 25006", "default_transaction_read_only"],
        );
        assert!(!error.contains("ALLOW_WRITES"));
    });
}
