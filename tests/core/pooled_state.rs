//! No call changes what the next one sees on the same connection of a pool.

use serde_json::json;

use crate::support::{assert_has, notes, on_real_servers, on_small_pool};

// The command's tests use these files too.
const FIXTURE: &str = include_str!("../support/leftovers/fixture.sql");
const LEFTOVERS: &str = include_str!("../support/leftovers/look.sql");
/// Each line is a statement that leaves something on its connection.
const LITTER: &str = include_str!("../support/leftovers/litter.sql");

#[test]
fn nothing_outlasts_a_read_a_write_a_dry_run_or_a_failure() {
    on_small_pool(async |db, pool| {
        db.execute(FIXTURE).await;
        let reader = db.server_at(pool).with("ALLOW_PRIVILEGED_LOGIN", "true");
        let admin = db.server_at(pool).with("ALLOW_WRITES", "true");
        // The pool hands out the connection that was used last.
        let pristine = reader.sql(LEFTOVERS).await["rows"].take();
        assert_eq!(pristine[0]["found"], "");
        for (number, sql) in LITTER.lines().enumerate() {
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
