//! A dry run or a failure never moves a sequence back.

use futures::future::join;
use serde_json::json;

use super::{admin, migration, with};
use crate::support::{assert_has, on_direct_servers, on_real_servers};

const FIXTURE: &str =
    "CREATE TABLE acct (id serial PRIMARY KEY); INSERT INTO acct SELECT FROM generate_series(1, 5)";
const POSITION: &str = "SELECT last_value || ' ' || is_called FROM acct_id_seq";
const DUMPED: &str = "SELECT pg_catalog.setval('public.acct_id_seq', 1, true)";

#[test]
fn however_setval_is_reached_a_rollback_undoes_it() {
    on_real_servers(async |db| {
        db.execute(FIXTURE).await;
        let server = admin(db);
        let direct = [
            DUMPED,
            "SELECT SETVAL(pg_get_serial_sequence('acct', 'id'), 1, false)",
            "SELECT setval(oid, 1) FROM pg_class WHERE relkind = 'S'",
            "DO $$BEGIN EXECUTE format('SELECT setval(%L, 1)', 'acct_id_seq'); END$$",
            "CREATE FUNCTION new() RETURNS int8 LANGUAGE sql AS $$SELECT setval('acct_id_seq', 1)$$; SELECT new()",
        ];
        let stored = "CREATE FUNCTION rewind() RETURNS int8 BEGIN ATOMIC SELECT setval('acct_id_seq', 1); END;
             CREATE FUNCTION on_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM rewind(); RETURN NEW; END';
             CREATE TABLE trap (n int); CREATE TRIGGER t BEFORE INSERT ON trap FOR EACH ROW EXECUTE FUNCTION on_row()";
        for (setup, scripts) in
            [("", direct.as_slice()), (stored, &["SELECT rewind()", "INSERT INTO trap VALUES (1)"])]
        {
            db.execute(setup).await;
            for sql in scripts {
                let failing = format!("{sql}; SELECT 1 / 0");
                for (tool, arguments) in [
                    ("apply_migration", with(migration(sql), "dry_run", true)),
                    ("apply_migration", migration(&failing)),
                    (
                        "apply_migration",
                        with(migration(&format!("BEGIN; {failing}; COMMIT")), "transaction", false),
                    ),
                    ("execute_sql", json!({ "query": sql, "dry_run": true })),
                    ("execute_sql", json!({ "query": failing })),
                    (
                        "execute_sql",
                        json!({ "query": format!("DELETE FROM acct; {sql}"), "max_affected_rows": 1 }),
                    ),
                ] {
                    let result = server.call(tool, arguments.clone()).await.to_string();
                    assert!(
                        ["Dry run", "22012", "max_affected_rows is 1"]
                            .iter()
                            .any(|end| result.contains(end)),
                        "{result}"
                    );
                    assert_eq!(db.value(POSITION).await, "5 true", "{arguments}");
                }
            }
        }
        server.json("apply_migration", migration(&format!("{DUMPED}; SELECT 1"))).await;
        assert_eq!(db.value(POSITION).await, "1 true");
    });
}

#[test]
fn the_application_draws_no_old_value_while_a_dry_run_lasts() {
    on_direct_servers(async |db| {
        db.execute(FIXTURE).await;
        let arguments =
            with(migration(&format!("{DUMPED}; SELECT pg_sleep(0.5)")), "dry_run", true);
        let (_, drawn) = join(admin(db).json("apply_migration", arguments), async {
            db.eventually("SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()").await;
            db.value("INSERT INTO acct DEFAULT VALUES RETURNING id").await
        })
        .await;
        assert_eq!(drawn, "6");
    });
}

#[test]
fn a_login_that_does_not_own_the_sequence_gets_no_dry_run_and_a_failure_puts_it_back() {
    on_direct_servers(async |db| {
        let role = db.role("writer", "").await;
        db.execute(&format!("{FIXTURE}; GRANT ALL ON acct, acct_id_seq TO {role}")).await;
        let server = db.server_as(&role).with("ALLOW_WRITES", "true");
        let error = server.error("execute_sql", json!({ "query": DUMPED, "dry_run": true })).await;
        assert_has(&error, &["public.acct_id_seq", "owns the sequence"]);
        let script = format!("SELECT pg_sleep(0.5); {DUMPED}; SELECT 1 / 0");
        join(server.sql_error(&script), async {
            db.eventually("SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()").await;
            db.execute("INSERT INTO acct DEFAULT VALUES").await;
        })
        .await;
        assert_eq!(db.value(POSITION).await, "6 true");
        server.sql(DUMPED).await;
        assert_eq!(db.value(POSITION).await, "1 true");
    });
}
