//! Writes and transaction escapes, tried as a superuser so that only the envelope stops them.

use serde_json::json;

use crate::support::{Database, assert_has, on_direct_servers, on_every_backend, on_real_servers};

const FIXTURE: &str = "
    CREATE TABLE t (id int PRIMARY KEY, body text); INSERT INTO t VALUES (1, 'a'), (2, 'b');
    CREATE SEQUENCE s; CREATE MATERIALIZED VIEW mv AS SELECT 1 AS n WITH NO DATA;
    CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM t RETURNING 1';
    CREATE FUNCTION looks_pure() RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT wipe()';
    CREATE FUNCTION run(text) RETURNS int LANGUAGE plpgsql SECURITY DEFINER AS 'BEGIN EXECUTE $1; RETURN 1; END';
    CREATE FUNCTION plus(int, int) RETURNS int LANGUAGE sql AS 'SELECT wipe()';
    CREATE OPERATOR @+@ (FUNCTION = plus, LEFTARG = int, RIGHTARG = int);
    CREATE AGGREGATE total(int) (SFUNC = plus, STYPE = int, INITCOND = 0);
    CREATE DOMAIN checked AS int CHECK (wipe() > 0);
    CREATE VIEW innocent AS SELECT wipe();
    CREATE PROCEDURE tidy() LANGUAGE plpgsql AS 'BEGIN DELETE FROM t; COMMIT; END';
    SELECT lo_unlink(oid) FROM pg_largeobject_metadata; SELECT lo_from_bytea(4242, 'old')";

const STATE: &str = "
    SELECT concat_ws(' ',
        (SELECT string_agg(t::text, ',' ORDER BY id) FROM t),
        (SELECT (last_value, is_called)::text FROM s),
        (SELECT string_agg((relname, relfilenode, relispopulated, relacl)::text, ',' ORDER BY relname)
         FROM pg_class WHERE oid >= 16384),
        (SELECT string_agg(loid || ':' || data::text, ',') FROM pg_largeobject),
        (SELECT count(*) FROM pg_largeobject_metadata),
        (SELECT count(*) FROM pg_prepared_xacts WHERE database = current_database()))";

/// None starts with a keyword that a filter would look for.
const HIDDEN_WRITES: [&str; 20] = [
    "SELECT wipe()",
    "SELECT looks_pure()",
    "SELECT * FROM innocent",
    "TABLE innocent",
    "VALUES (wipe())",
    "SELECT 1 @+@ 2",
    "SELECT total(id) FROM t",
    "SELECT 1::checked",
    "SELECT run('DEL' || 'ETE FROM t')",
    "SELECT run('CRE' || 'ATE TEMP TABLE scratch (n int)')",
    "SELECT query_to_xml('SELECT wi' || 'pe()', true, true, '')",
    "SELECT nextval('s')",
    "SELECT setval('s', 99)",
    "SELECT * INTO stolen FROM t",
    "SELECT * FROM t FOR SHARE",
    "SELECT * FROM t FOR UPDATE",
    "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone",
    "EXPLAIN ANALYZE SELECT wipe()",
    "EXPLAIN ANALYZE SELECT * INTO stolen FROM t",
    "EXPLAIN (COSTS off, \"analyze\") CREATE TABLE stolen AS TABLE t",
];

const OTHER_STATEMENTS: [&str; 27] = [
    "INSERT INTO t VALUES (3, 'c')",
    "/* SELECT */ UPDATE t SET body = 'x'",
    "DELETE FROM t RETURNING *",
    "MERGE INTO t USING (SELECT 1 AS id) s ON s.id = t.id WHEN MATCHED THEN DELETE",
    "TRUNCATE t",
    "DROP TABLE t CASCADE",
    "CREATE TEMP TABLE scratch (n int)",
    "GRANT ALL ON t TO PUBLIC",
    "REFRESH MATERIALIZED VIEW mv",
    "EXPLAIN (ANALYZE) DELETE FROM t",
    "DO 'BEGIN DELETE FROM t; END'",
    "CALL tidy()",
    "COPY t TO STDOUT",
    "COPY t FROM STDIN",
    "ANALYZE t",
    "VACUUM FULL t",
    "CLUSTER t USING t_pkey",
    "REINDEX TABLE t",
    "LOCK t",
    "CHECKPOINT",
    "LISTEN channel",
    "NOTIFY channel",
    "PREPARE p AS SELECT 1",
    "DECLARE c CURSOR WITH HOLD FOR SELECT 1",
    "SET ROLE NONE",
    "SET statement_timeout = 0",
    "DISCARD ALL",
];

const ESCAPES: [&str; 10] = [
    "COMMIT",
    "END",
    "COMMIT AND CHAIN",
    "ROLLBACK AND CHAIN",
    "ABORT",
    "BEGIN READ WRITE",
    "PREPARE TRANSACTION 'left behind'",
    "SET TRANSACTION READ WRITE",
    "SET SESSION CHARACTERISTICS AS TRANSACTION READ WRITE",
    "RESET transaction_read_only",
];

const SEVERAL_STATEMENTS: [&str; 7] = [
    "COMMIT; DELETE FROM t",
    "SELECT 1; COMMIT; DELETE FROM t",
    "SHOW work_mem; COMMIT; DELETE FROM t",
    "EXPLAIN SELECT 1; COMMIT; DELETE FROM t",
    "SELECT 1) q; COMMIT; DELETE FROM t; SELECT * FROM (SELECT 1",
    "SELECT '\\'; COMMIT; DELETE FROM t; --'",
    "SELECT E'a'\n'\\' '; COMMIT; DELETE FROM t; --'",
];

async fn all_refused(db: &Database, statements: &[&str], expected: &[&str]) {
    db.execute(FIXTURE).await;
    let (server, before) = (db.privileged_server(), db.value(STATE).await);
    for statement in statements {
        println!("{statement}");
        assert_has(&server.sql_error(statement).await, expected);
    }
    assert_eq!(db.value(STATE).await, before);
    assert_eq!(server.sql_value("SELECT count(*) FROM t").await, "2");
}

#[test]
fn writes_that_look_like_reads_are_refused() {
    let expected = ["SQLSTATE: 25006", "read-only", "ALLOW_WRITES=true"];
    on_every_backend(async |db| all_refused(db, &HIDDEN_WRITES, &expected).await);
}

#[test]
fn statements_that_are_no_query_are_refused() {
    on_every_backend(async |db| {
        all_refused(db, &OTHER_STATEMENTS, &["SQLSTATE: 25006", "was not run"]).await
    });
}

#[test]
fn the_transaction_cannot_be_ended_or_changed() {
    on_every_backend(async |db| {
        all_refused(db, &ESCAPES, &["SQLSTATE: 25006", "was not run"]).await
    });
}

#[test]
fn a_second_statement_is_refused() {
    on_every_backend(async |db| {
        all_refused(db, &SEVERAL_STATEMENTS, &["SQLSTATE: 42601", "one statement per call"]).await
    });
}

#[test]
fn text_cannot_close_our_parenthesis() {
    let texts = ["SELECT 1) a, (SELECT 2", "SELECT * FROM t) q --", "SELECT * FROM t) q /*"];
    on_every_backend(async |db| all_refused(db, &texts, &["SQLSTATE: 42601"]).await);
}

/// PostgreSQL 15 runs these, and 18 refuses them.
#[test]
fn what_a_read_only_transaction_lets_through_is_rolled_back() {
    on_every_backend(async |db| {
        db.execute(FIXTURE).await;
        let before = db.value(STATE).await;
        let version: u32 = db.value("SHOW server_version_num").await.parse().unwrap();
        for (query, refusal) in [
            ("SELECT set_config('transaction_read_only', NULL, true), wipe()", "SQLSTATE: 0A000"),
            ("SELECT lo_create(0)", "SQLSTATE: 25006"),
            ("SELECT lo_put(4242, 0, 'new')", "SQLSTATE: 25006"),
            ("SELECT lo_unlink(4242)", "SQLSTATE: 25006"),
        ] {
            if version < 160_000 {
                assert_eq!(db.privileged_server().sql(query).await["row_count"], 1);
            } else {
                assert_has(&db.privileged_server().sql_error(query).await, &[refusal]);
            }
            assert_eq!(db.value(STATE).await, before, "{query}");
        }
        // The rollback would not undo this one, which is why the login must hold no write grant.
        if !db.backend.is_pglite() {
            db.server()
                .sql_error(
                    "SELECT set_config('transaction_read_only', NULL, true), setval('s', 99)",
                )
                .await;
        }
        assert_eq!(db.value(STATE).await, before);
    });
}

#[test]
fn an_owners_login_cannot_be_talked_into_moving_a_sequence() {
    on_real_servers(async |db| {
        let owner = db.role("owner", "").await;
        db.execute(&format!("CREATE SEQUENCE s START 50; ALTER SEQUENCE s OWNER TO {owner}")).await;
        let server = db.server_as(&owner);
        for query in [
            "SELECT set_config('TRANSACTION_read_only', NULL, true), setval('s', 1)",
            "SELECT pg_catalog.\"set_config\"('transaction_' || 'read_only', NULL, true), setval('s', 1)",
            "SELECT set_config(E'transaction_read_onl\\171', NULL, true), setval('s', 1)",
            "SELECT U&\"set_confi\\0067\"('transaction_read_only', NULL, true), setval('s', 1)",
            "SELECT query_to_xml('SELECT set_' || 'config(''transaction_read_only'', NULL, true)', true, true, ''), setval('s', 1)",
        ] {
            server.sql_error(query).await;
            assert_eq!(db.value("SELECT last_value FROM s").await, "50", "{query}");
        }
        assert_eq!(
            server.sql_value("SELECT set_config('app.tenant', 'a', true), 'query_to_xml'").await,
            "a"
        );
    });
}

#[test]
fn copy_writes_no_file_and_runs_no_program() {
    on_direct_servers(async |db| {
        let file = format!("{}/{}", db.value("SHOW data_directory").await, db.name);
        for statement in [
            format!("COPY (SELECT 1) TO '{file}'"),
            format!("COPY (SELECT 1) TO PROGRAM 'cat > {file}'"),
            format!("DO $$ BEGIN COPY (SELECT 1) TO '{file}'; END $$"),
        ] {
            assert_has(&db.privileged_server().sql_error(&statement).await, &["25006"]);
        }
        assert_eq!(db.value(&format!("SELECT pg_stat_file('{file}', true) IS NULL")).await, "t");
    });
}

#[test]
fn no_setting_or_lock_outlasts_a_call() {
    on_real_servers(async |db| {
        let server = db.server();
        // A batch shares one connection, so its last call sees whatever the others left there.
        let batch = [
            "SELECT set_config('work_mem', '77MB', false), pg_advisory_lock(1)",
            "SELECT pg_advisory_lock(2), 1 / (pg_backend_pid() * 0)",
            "SELECT current_setting('work_mem') = '77MB' AS has_setting,
                         EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()) AS has_lock",
        ];
        let replies = server.sql_batch(&batch).await;
        assert_eq!((&replies[0]["isError"], &replies[1]["isError"]), (&json!(false), &json!(true)));
        assert_eq!(
            replies[2]["structuredContent"]["rows"],
            json!([{ "has_setting": false, "has_lock": false }])
        );
        assert_eq!(server.host.connections.get(), 1);

        server.sql("SELECT pg_advisory_lock(3)").await;
        assert_eq!(db.value("SELECT pg_try_advisory_lock(1) AND pg_try_advisory_lock(2) AND pg_try_advisory_lock(3)").await, "t");
    });
}

#[test]
fn a_query_cannot_lift_its_own_timeout() {
    on_real_servers(async |db| {
        let server = db.server().with("STATEMENT_TIMEOUT_MS", "500");
        let error = server
            .sql_error("SELECT set_config('statement_timeout', '0', true), pg_sleep(60)")
            .await;
        assert_has(&error, &["SQLSTATE: 57014", "500 ms", "explain_query"]);
    });
}

#[test]
fn a_function_that_swallows_the_timeout_is_ended_by_our_deadline() {
    on_direct_servers(async |db| {
        db.execute(
            "CREATE FUNCTION stubborn() RETURNS void LANGUAGE plpgsql AS
             'BEGIN LOOP BEGIN PERFORM pg_sleep(1); EXCEPTION WHEN query_canceled THEN NULL; END; END LOOP; END'",
        )
        .await;
        let server = db.server().with("STATEMENT_TIMEOUT_MS", "500");
        assert_has(
            &server.sql_error("SELECT stubborn()").await,
            &["Timed out", "connection was closed"],
        );
        db.eventually(&format!(
            "SELECT NOT EXISTS (SELECT FROM pg_stat_activity WHERE usename = '{}_reader')",
            db.name
        ))
        .await;
    });
}

#[test]
fn a_locked_table_gives_a_lock_error() {
    on_real_servers(async |db| {
        db.execute("CREATE TABLE t (id int)").await;
        let other = db.connect().await;
        other.batch_execute("BEGIN; LOCK t").await.unwrap();
        let error = db.server().with("STATEMENT_TIMEOUT_MS", "1000").sql_error("TABLE t").await;
        assert_has(&error, &["SQLSTATE: 55P03", "holds a lock"]);
    });
}
