//! The login is the boundary: a privileged one is refused, and a weak one is held by Postgres.

use crate::support::{assert_has, on_direct_servers, on_every_backend, on_real_servers};

#[test]
fn a_superuser_is_refused_before_its_query_runs() {
    on_every_backend(async |db| {
        db.execute("CREATE TABLE t (n int); CREATE FUNCTION loud() RETURNS int LANGUAGE plpgsql AS 'BEGIN RAISE ''it ran''; END'").await;
        let server = db.server_at(&db.url);
        for query in [
            "SELECT loud()",
            "EXPLAIN ANALYZE SELECT loud()",
            "SHOW data_directory",
            "DELETE FROM t",
            "SELECT (1",
        ] {
            assert_has(
                &server.sql_error(query).await,
                &["login is privileged", "setup URL", "ALLOW_PRIVILEGED_LOGIN=true"],
            );
        }
        // Our own catalogue queries are no risk.
        assert_eq!(server.json("list_tables", serde_json::json!({})).await["table_count"], 1);
    });
}

#[test]
fn a_login_that_can_reach_a_privileged_role_is_refused() {
    on_real_servers(async |db| {
        let boss = db.role("boss", "SUPERUSER").await;
        let deputy = db.role("deputy", &format!("NOINHERIT IN ROLE {boss}")).await;
        let cases = [
            (format!("NOINHERIT IN ROLE {deputy}"), boss.as_str()),
            ("REPLICATION".into(), "_login1"),
            ("NOINHERIT IN ROLE pg_read_server_files".into(), "pg_read_server_files"),
            ("IN ROLE pg_write_server_files".into(), "pg_write_server_files"),
            ("IN ROLE pg_execute_server_program".into(), "pg_execute_server_program"),
            ("NOINHERIT IN ROLE pg_signal_backend".into(), "pg_signal_backend"),
        ];
        for (index, (options, named)) in cases.iter().enumerate() {
            let login = db.role(&format!("login{index}"), options).await;
            assert_has(
                &db.server_as(&login).sql_error("SELECT 1").await,
                &["login is privileged", named],
            );
            assert_eq!(
                db.server_as(&login)
                    .with("ALLOW_PRIVILEGED_LOGIN", "true")
                    .sql_value("SELECT 1")
                    .await,
                1
            );
        }
    });
}

#[test]
fn a_superuser_that_starts_under_a_weak_role_is_still_refused() {
    on_direct_servers(async |db| {
        let (weak, strong) = (db.role("weak", "").await, db.role("strong", "SUPERUSER").await);
        db.execute(&format!("ALTER ROLE {strong} SET role = {weak}")).await;
        let error =
            db.server_as(&strong).sql_error("SELECT set_config('role', 'none', true)").await;
        assert_has(&error, &["login is privileged"]);
    });
}

#[test]
fn the_sql_in_the_refusal_makes_a_login_that_works() {
    on_real_servers(async |db| {
        db.execute("CREATE TABLE earlier AS SELECT 1 AS n").await;
        let refusal = db.server_at(&db.url).sql_error("SELECT 1").await;
        // Made and dropped here only so that the harness removes it afterwards.
        let role = db.role("advised", "").await;
        let sql: String = refusal.lines().filter(|line| line.ends_with(';')).collect();
        let sql = sql
            .replace("mcp_reader", &role)
            .replace("choose one", db.url_as(&role).password().unwrap());
        db.execute(&format!("DROP ROLE {role}; {sql} CREATE TABLE later AS SELECT 2 AS n")).await;
        assert_eq!(
            db.server_as(&role).sql("TABLE earlier UNION ALL TABLE later").await["row_count"],
            2
        );
    });
}

#[test]
fn a_reader_cannot_act_outside_its_transaction() {
    on_direct_servers(async |db| {
        db.execute(
            "CREATE TABLE t AS SELECT 1 AS n; CREATE INDEX ranges ON t USING brin (n);
             CREATE EXTENSION pg_surgery; SELECT lo_from_bytea(4242, 'x')",
        )
        .await;
        let file = format!("{}/{}", db.value("SHOW data_directory").await, db.name);
        let other_login = db.connect().await;
        let other_pid: i32 =
            other_login.query_one("SELECT pg_backend_pid()", &[]).await.unwrap().get(0);
        for call in [
            "pg_read_file('PG_VERSION')".to_owned(),
            format!("lo_export(4242, '{file}')"),
            format!("pg_create_physical_replication_slot('{}')", db.name),
            "pg_reload_conf()".into(),
            "pg_stat_reset()".into(),
            "heap_force_kill('t'::regclass, ARRAY['(0,1)']::tid[])".into(),
            "brin_summarize_new_values('ranges')".into(),
            format!("pg_terminate_backend({other_pid})"),
        ] {
            assert_has(
                &db.server().sql_error(&format!("SELECT {call}")).await,
                &["SQLSTATE: 42501"],
            );
        }
        let untouched = format!(
            "SELECT pg_stat_file('{file}', true) IS NULL AND EXISTS (TABLE t)
                AND NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = '{}')",
            db.name
        );
        assert!(other_login.query_one(&untouched, &[]).await.unwrap().get::<_, bool>(0));
    });
}

#[test]
fn a_call_that_ends_its_own_connection_harms_no_later_call() {
    on_real_servers(async |db| {
        let server = db.server();
        assert_has(
            &server.sql_error("SELECT pg_terminate_backend(pg_backend_pid())").await,
            &["ended the connection", "57P01"],
        );
        assert_eq!(server.sql_value("SELECT 1").await, 1);
    });
}

#[test]
fn queries_work_where_set_config_is_revoked() {
    on_real_servers(async |db| {
        db.execute("REVOKE EXECUTE ON FUNCTION set_config FROM PUBLIC").await;
        assert_eq!(db.server().sql_value("SHOW statement_timeout").await, "15s");
    });
}

#[test]
fn a_failed_prologue_keeps_the_query_from_running() {
    on_real_servers(async |db| {
        db.execute(
            "CREATE FUNCTION loud() RETURNS int LANGUAGE plpgsql AS 'BEGIN RAISE ''it ran''; END';
             REVOKE EXECUTE ON FUNCTION pg_has_role(name, oid, text) FROM PUBLIC",
        )
        .await;
        let error = db.server().sql_error("SELECT loud()").await;
        assert!(error.contains("pg_has_role") && !error.contains("it ran"), "{error}");
    });
}
