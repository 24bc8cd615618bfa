//! A call whose client has gone.

use futures::future::join;
use serde_json::json;

use crate::support::{Database, Server, on_real_servers};

/// Runs `query`, hangs up once Postgres is sleeping in it, and returns the logged outcome.
async fn hang_up_during(db: &Database, server: Server, query: &str) -> String {
    let sleepers = "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()";
    let hang_up = async {
        db.eventually(&format!("SELECT EXISTS ({sleepers})")).await;
        server.host.hang_up();
    };
    join(server.call("execute_sql", json!({ "query": query })), hang_up).await;
    db.eventually(&format!("SELECT NOT EXISTS ({sleepers})")).await;
    server.host.log.borrow().last().unwrap()["outcome"].as_str().unwrap().to_owned()
}

#[test]
fn a_read_ends_and_an_uncommitted_write_is_rolled_back() {
    on_real_servers(async |db| {
        db.execute("CREATE TABLE t (n int)").await;
        let patient = |server: Server| server.with("STATEMENT_TIMEOUT_MS", "600000");
        assert_eq!(
            hang_up_during(db, patient(db.server()), "SELECT pg_sleep(600)").await,
            "cancelled"
        );
        let write = "INSERT INTO t VALUES (1); SELECT pg_sleep(600)";
        assert_eq!(hang_up_during(db, patient(db.admin()), write).await, "cancelled");

        let gone = db.admin();
        gone.host.hang_up();
        gone.sql_error("INSERT INTO t VALUES (2)").await;
        assert_eq!(gone.host.connections.get(), 0);
        assert_eq!(db.value("SELECT count(*) FROM t").await, "0");
    });
}

#[test]
fn a_commit_that_has_left_is_awaited_and_logged_as_it_ends() {
    on_real_servers(async |db| {
        db.execute("CREATE TABLE t (n int)").await;
        // A held cursor is run by COMMIT itself.
        let write = "INSERT INTO t VALUES (1); DECLARE c CURSOR WITH HOLD FOR SELECT pg_sleep(2)";
        let server = db.admin().with("AUDIT_SQL", "true");
        let host = server.host.clone();
        assert_eq!(hang_up_during(db, server, write).await, "ok");
        // The platform may stop the request before its last line.
        let [running, ended]: [_; 2] = host.log.take().try_into().unwrap();
        assert_eq!(running["event"], "write_running");
        for field in ["id", "tool", "caller", "sql"] {
            assert!(running[field].is_string() && running[field] == ended[field], "{field}");
        }
        assert_eq!(db.value("SELECT count(*) FROM t").await, "1");
    });
}
