//! No call changes what the next one sees on the same connection of a pool.

use serde_json::json;

use crate::support::{assert_has, notes, on_real_servers, on_small_pool};

const FIXTURE: &str = "
    CREATE TABLE log (x int); CREATE SEQUENCE s;
    CREATE FUNCTION run(sql text) RETURNS int LANGUAGE plpgsql AS 'BEGIN EXECUTE sql; RETURN 0; END';
    CREATE FUNCTION has_lastval() RETURNS bool LANGUAGE plpgsql AS
      'BEGIN RETURN lastval() > 0; EXCEPTION WHEN object_not_in_prerequisite_state THEN RETURN false; END'";

const LEFTOVERS: &str = r#"SELECT concat_ws(' ',
    (SELECT 'prepared' FROM pg_prepared_statements LIMIT 1),
    (SELECT 'listening' FROM pg_listening_channels() LIMIT 1),
    (SELECT 'cursor' FROM pg_cursors WHERE name = 'c'),
    (SELECT 'temporary' FROM pg_class WHERE relnamespace = pg_my_temp_schema() LIMIT 1),
    (SELECT 'lock' FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid() LIMIT 1),
    (SELECT 'index' FROM "Add ons".hypopg() LIMIT 1),
    CASE WHEN has_lastval() THEN 'lastval' END,
    CASE WHEN current_setting('work_mem') = '77MB' THEN 'setting' END) AS found, pg_backend_pid() AS pid"#;

const LITTER: [&str; 8] = [
    "CREATE TEMP TABLE log (x int)",
    "DO 'BEGIN EXECUTE ''PREPARE p AS SELECT 1''; END'",
    "SELECT run('PREPARE \"P q\" AS SELECT 1')",
    "SELECT run('LISTEN channel')",
    "SELECT run('DECLARE c CURSOR WITH HOLD FOR SELECT 1')",
    r#"SELECT "Add ons".hypopg_create_index('CREATE INDEX ON log (x)')"#,
    "SELECT set_config('work_mem', '77MB', false), pg_advisory_lock(1)",
    "SELECT nextval('s')",
];

#[test]
fn nothing_outlasts_a_read_a_write_a_dry_run_or_a_failure() {
    on_small_pool(async |db, pool| {
        db.execute(FIXTURE).await;
        let reader = db.server_at(pool).with("ALLOW_PRIVILEGED_LOGIN", "true");
        let admin = db.server_at(pool).with("ALLOW_WRITES", "true");
        // The pool hands out the connection that was used last.
        let pristine = reader.sql(LEFTOVERS).await["rows"].take();
        assert_eq!(pristine[0]["found"], "");
        for (number, sql) in LITTER.into_iter().enumerate() {
            let failing = format!("{sql}; SELECT 1 / 0");
            for (server, tool, arguments, fails) in [
                (&admin, "execute_sql", json!({ "query": sql }), Some(false)),
                (&admin, "execute_sql", json!({ "query": sql, "transaction": false }), Some(false)),
                (&admin, "execute_sql", json!({ "query": sql, "dry_run": true }), Some(false)),
                (&admin, "execute_sql", json!({ "query": failing }), Some(true)),
                (
                    &admin,
                    "apply_migration",
                    json!({ "name": format!("whole_{number}"), "sql": sql }),
                    Some(false),
                ),
                (
                    &admin,
                    "apply_migration",
                    json!({ "name": format!("alone_{number}"), "sql": sql, "transaction": false }),
                    Some(false),
                ),
                (&reader, "execute_sql", json!({ "query": sql }), None),
            ] {
                let result = server.call(tool, arguments.clone()).await;
                assert!(fails.is_none_or(|fails| result["isError"] == fails), "{result}");
                assert_eq!(reader.sql(LEFTOVERS).await["rows"], pristine, "{arguments}");
            }
        }
        admin.sql("INSERT INTO log VALUES (1)").await;
        assert_eq!(db.value("SELECT count(*) FROM log").await, "1");
    });
}

#[test]
fn only_a_commit_statement_takes_a_block_out_of_the_transaction() {
    on_real_servers(async |db| {
        db.execute("CREATE PROCEDURE \"Batch\"() LANGUAGE plpgsql AS 'BEGIN COMMIT; END'").await;
        let deep = format!("{}COMMIT; {}", "BEGIN ".repeat(400), "END; ".repeat(400));
        for (body, commits) in [
            (
                "CREATE TEMP TABLE builds (commit text, rollback bool); PERFORM b.commit FROM builds b;",
                false,
            ),
            ("DECLARE n int := (SELECT 1 AS commit); BEGIN NULL; END;", false),
            ("DECLARE n int; BEGIN SELECT 1 INTO n; COMMIT; END;", true),
            (
                "DECLARE n int; BEGIN SELECT 1 INTO n; CREATE TEMP TABLE x () ON COMMIT DROP; END;",
                false,
            ),
            ("if true then loop rollback; exit; end loop; end if;", true),
            ("call /* it */ public.\"Batch\"();", true),
            ("DO 'BEGIN COMMIT; END';", true),
            (&deep, true),
        ] {
            let arguments =
                json!({ "query": format!("DO $$ BEGIN {body} END $$"), "transaction": false });
            let result = db.admin().json("execute_sql", arguments).await;
            assert_eq!(notes(&result).contains("commits by itself"), commits, "{body:.80}");
        }
    });
}

#[test]
fn a_block_or_procedure_that_commits_runs_once_with_a_note() {
    on_real_servers(async |db| {
        db.execute(&format!(
            "{FIXTURE};
             CREATE PROCEDURE plain() LANGUAGE plpgsql AS
               'BEGIN INSERT INTO log VALUES (nextval(''s'')); CREATE TEMP TABLE x () ON COMMIT DROP; END -- no commit';
             CREATE PROCEDURE batch() LANGUAGE plpgsql AS 'BEGIN CALL plain(); COMMIT; END';
             CREATE PROCEDURE outer_batch() LANGUAGE plpgsql AS 'BEGIN CALL public.batch(); END'"
        ))
        .await;
        for (query, commits) in [
            ("CALL plain()", false),
            ("CALL batch()", true),
            ("CALL outer_batch()", true),
            ("DO $$ BEGIN CALL plain(); RAISE NOTICE 'commit'; END $$", false),
            ("DO $$ BEGIN CALL plain(); COMMIT; END $$", true),
            ("DO LANGUAGE plpgsql 'BEGIN CALL batch(); END'", true),
        ] {
            let result = db
                .admin()
                .json("execute_sql", json!({ "query": query, "transaction": false }))
                .await;
            assert_eq!(notes(&result).contains("commits by itself"), commits, "{query}");
        }
        assert_eq!(db.value("SELECT string_agg(x::text, '' ORDER BY x) FROM log").await, "123456");

        let half = "DO $$ BEGIN DELETE FROM log; COMMIT; PERFORM 1 / 0; END $$";
        let error =
            db.admin().error("execute_sql", json!({ "query": half, "transaction": false })).await;
        assert_has(&error, &["stays done", "22012"]);
        assert_eq!(db.value("SELECT count(*) FROM log").await, "0");
    });
}

#[test]
fn state_that_ends_with_the_call_is_said_to() {
    on_real_servers(async |db| {
        assert_has(&notes(&db.admin().sql("CREATE TEMP TABLE x ()").await), &["were dropped"]);
        assert_has(
            &notes(&db.admin().sql("SET search_path = x").await),
            &["no effect on later calls"],
        );
    });
}
