//! Connections that are kept between calls, as in a local run.

use futures::future::join_all;
use ntl_postgres_mcp_server::db::close_idle_connections;
use serde_json::{Value, json};

use crate::support::{Database, Server, assert_has, on_direct_servers, on_real_servers};

const OURS: &str = "FROM pg_stat_activity \
     WHERE datname = current_database() AND application_name = 'SERVER'";

fn ours() -> String {
    OURS.replace("SERVER", ntl_postgres_mcp_server::identity::SERVER_NAME)
}

async fn backend_of(server: &Server) -> Value {
    server.sql_value("SELECT pg_backend_pid()").await
}

async fn until_open(db: &Database, count: usize) {
    db.eventually(&format!("SELECT count(*) = {count} {}", ours())).await;
}

async fn end_ours(db: &Database) {
    db.execute(&format!("SELECT pg_terminate_backend(pid) {}", ours())).await;
    until_open(db, 0).await;
}

#[test]
fn one_connection_serves_every_kind_of_call() {
    on_real_servers(async |db| {
        let server = db.admin().keeping_connections();
        server.sql("CREATE TABLE t (n int)").await;
        server.sql_error("SELECT 1 / 0").await;
        server.json("execute_sql", json!({ "query": "VACUUM t", "transaction": false })).await;
        server.json("execute_sql", json!({ "query": "DROP TABLE t", "dry_run": true })).await;
        server.text("describe_table", json!({ "table": "t" })).await;
        assert_eq!(server.host.connections.get(), 1);
    });
}

#[test]
fn the_probe_costs_no_round_trip_unless_a_pooler_or_the_setting_forbids_pipelining() {
    on_real_servers(async |db| {
        let server = db.server().keeping_connections();
        server.sql("SELECT 1").await;
        let before = server.host.flights.get();
        assert_eq!(server.sql_value("SELECT 2").await, 2);
        // The last flight is the clean-up, which follows the reply.
        let expected = match (db.pipeline, db.backend.is_pooled()) {
            (true, false) => 2,
            (true, true) => 3,
            (false, _) => 4,
        };
        assert_eq!(server.host.flights.get() - before, expected);
    });
}

#[test]
fn logins_and_databases_never_share_one() {
    on_direct_servers(async |db| {
        let (ana, bo) = (db.role("ana", "").await, db.role("bo", "").await);
        let mut elsewhere = db.url_as(&ana);
        elsewhere.set_path("postgres");
        let entries = ["A", "B", "C"].map(|name| json!({ "name": name, "connection": name }));
        let server = (db.server().keeping_connections())
            .with("DATABASES", &json!(entries).to_string())
            .with("A", db.url_as(&ana).as_str())
            .with("B", db.url_as(&bo).as_str())
            .with("C", elsewhere.as_str());
        let places = [("A", &ana, &*db.name), ("B", &bo, &*db.name), ("C", &ana, "postgres")];
        for (name, login, database) in places.into_iter().chain(places) {
            let query = "SELECT session_user AS login, current_database() AS database";
            let found = server.json("execute_sql", json!({ "query": query, "database": name }));
            assert_eq!(found.await["rows"], json!([{ "login": login, "database": database }]));
        }
        assert_eq!(server.host.connections.get(), 3);
    });
}

#[test]
fn one_that_died_while_idle_costs_no_answer_and_doubles_no_write() {
    on_direct_servers(async |db| {
        db.execute("CREATE TABLE t (n int)").await;
        let server = db.admin().keeping_connections();
        let commits = "DO $$BEGIN INSERT INTO t VALUES (2); COMMIT; END$$";
        for (tool, arguments) in [
            ("execute_sql", json!({ "query": "TABLE t" })),
            ("list_tables", json!({})),
            ("execute_sql", json!({ "query": "INSERT INTO t VALUES (1)" })),
            ("execute_sql", json!({ "query": commits, "transaction": false })),
            ("apply_migration", json!({ "name": "m", "sql": "INSERT INTO t VALUES (3)" })),
        ] {
            backend_of(&server).await;
            end_ours(db).await;
            server.json(tool, arguments).await;
        }
        assert_eq!(db.column("SELECT n FROM t ORDER BY n").await, ["1", "2", "3"]);
    });
}

#[test]
fn a_query_that_ends_its_own_connection_is_not_run_again() {
    on_direct_servers(async |db| {
        let server = db.privileged_server().keeping_connections();
        backend_of(&server).await;
        server.sql_error("SELECT pg_terminate_backend(pg_backend_pid())").await;
        assert_eq!(server.host.connections.get(), 1);
    });
}

#[test]
fn one_whose_clean_up_failed_is_not_used_again() {
    on_direct_servers(async |db| {
        let server = db.server().keeping_connections();
        let first = backend_of(&server).await;
        db.execute("REVOKE USAGE ON LANGUAGE plpgsql FROM PUBLIC").await;
        assert_eq!(backend_of(&server).await, first);
        assert_ne!(backend_of(&server).await, first);
    });
}

#[test]
fn what_postgres_applies_only_at_a_login_holds_from_the_next_call() {
    on_direct_servers(async |db| {
        let (name, role) = (&db.name, db.role("ana", "").await);
        let server = db.server_as(&role).keeping_connections();
        backend_of(&server).await;
        for (change, zone) in [
            (format!("ALTER DATABASE {name} SET timezone = 'Asia/Tokyo'"), "Asia/Tokyo"),
            (format!("ALTER ROLE {role} SET timezone = 'Europe/Oslo'"), "Europe/Oslo"),
            (format!("ALTER ROLE {role} RESET ALL"), "Asia/Tokyo"),
        ] {
            db.execute(&change).await;
            assert_eq!(server.sql_value("SHOW timezone").await, zone, "{change}");
        }
        for (close, reopen) in [
            (format!("ALTER ROLE {role} NOLOGIN"), format!("ALTER ROLE {role} LOGIN")),
            (
                format!("ALTER ROLE {role} VALID UNTIL '2000-01-01'"),
                format!("ALTER ROLE {role} VALID UNTIL 'infinity'"),
            ),
            (
                format!("REVOKE CONNECT ON DATABASE {name} FROM PUBLIC"),
                format!("GRANT CONNECT ON DATABASE {name} TO PUBLIC"),
            ),
        ] {
            db.execute(&close).await;
            assert_has(&server.sql_error("SELECT 1").await, &["Could not connect"]);
            db.execute(&reopen).await;
            backend_of(&server).await;
        }
    });
}

#[test]
fn a_login_that_cannot_read_the_roles_still_keeps_its_connection() {
    on_direct_servers(async |db| {
        db.execute("REVOKE SELECT ON pg_db_role_setting FROM PUBLIC").await;
        let server = db.server_as(&db.role("ana", "").await).keeping_connections();
        assert_eq!(backend_of(&server).await, backend_of(&server).await);
    });
}

#[test]
fn a_write_is_counted_in_the_next_calls_estimates() {
    on_direct_servers(async |db| {
        db.execute("CREATE TABLE t (n int)").await;
        let server = db.admin().keeping_connections();
        server.sql("INSERT INTO t SELECT generate_series(1, 50)").await;
        assert_eq!(db.value("SELECT pg_stat_get_live_tuples('t'::regclass)").await, "50");
    });
}

#[test]
fn few_are_kept_and_none_for_long() {
    on_direct_servers(async |db| {
        let server = db.server().keeping_connections();
        join_all((0..8).map(|_| server.sql("SELECT pg_sleep(0.1)::text"))).await;
        until_open(db, 4).await;

        // The clock jumps, as it does when a laptop wakes.
        server.host.skip_seconds(181);
        let opened = server.host.connections.get();
        backend_of(&server).await;
        assert_eq!(server.host.connections.get(), opened + 1);

        server.host.skip_seconds(181);
        close_idle_connections(&*server.host).await;
        until_open(db, 0).await;

        let server = db.server().keeping_connections().with("IDLE_CONNECTION_S", "0");
        assert_ne!(backend_of(&server).await, backend_of(&server).await);
        until_open(db, 0).await;
    });
}

#[test]
fn one_that_is_always_busy_is_still_replaced() {
    on_direct_servers(async |db| {
        let server = db.server().keeping_connections();
        for _ in 0..20 {
            backend_of(&server).await;
            server.host.skip_seconds(120);
        }
        assert_eq!(server.host.connections.get(), 2);
    });
}

const PREPARED: &str = "SELECT count(*)::int FROM pg_prepared_statements";

#[test]
fn a_prepared_statement_of_ours_sees_each_change_of_the_schema() {
    on_real_servers(async |db| {
        db.execute("CREATE TABLE t (n int)").await;
        let (kept, fresh) = (db.server().keeping_connections(), db.server());
        for change in [
            "SELECT",
            "ALTER TABLE t ADD added text",
            "DROP TABLE t; CREATE TABLE t (other date PRIMARY KEY)",
            "CREATE SCHEMA s; ALTER TABLE t SET SCHEMA s",
        ] {
            db.execute(change).await;
            for (tool, arguments) in
                [("describe_table", json!({ "table": "t" })), ("list_tables", json!({}))]
            {
                let expected = fresh.json(tool, arguments.clone()).await;
                assert_eq!(kept.json(tool, arguments).await, expected, "{change}");
            }
        }
        // Behind a pooler, a named statement would be left for the next client.
        assert_eq!(kept.sql_value(PREPARED).await != 0, db.pipeline && !db.backend.is_pooled());
    });
}

#[test]
fn a_caller_can_neither_remove_nor_replace_a_prepared_statement_of_ours() {
    on_direct_servers(async |db| {
        db.execute("CREATE TABLE t (n int); CREATE TABLE log (n int)").await;
        let server = db.admin().keeping_connections();
        let describe = async || server.json("describe_table", json!({ "table": "t" })).await;
        let expected = describe().await;
        let replace_all = "DO $$DECLARE s record; BEGIN FOR s IN TABLE pg_prepared_statements LOOP \
             EXECUTE format('DEALLOCATE %1$I; PREPARE %1$I AS SELECT 1', s.name); END LOOP; END$$";
        for attack in ["DEALLOCATE ALL", replace_all] {
            server.sql(attack).await;
            assert_eq!(describe().await, expected, "{attack}");
            server.sql(attack).await;
            server.sql("INSERT INTO log VALUES (1)").await;
        }
        assert_eq!(db.value("SELECT count(*) FROM log").await, "2");
    });
}
