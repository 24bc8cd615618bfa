//! Who did what, in the log and in Postgres.

use serde_json::json;

use super::{ANA, last_log, with_tokens};
use crate::support::on_real_servers;

#[test]
fn the_log_says_who_and_on_request_what() {
    on_real_servers(async |db| {
        let server = with_tokens(db.admin());
        let call = json!({ "query": "SELECT $1::text", "params": ["zzvalue"] });
        server.json("execute_sql", call.clone()).await;
        assert_eq!(
            (&last_log(&server)["caller"], last_log(&server).get("sql")),
            (&json!("operator"), None)
        );

        let ana = server.with("AUDIT_SQL", "true").called_with(ANA);
        ana.json("execute_sql", call).await;
        assert_eq!(
            (&last_log(&ana)["caller"], &last_log(&ana)["sql"]),
            (&json!("token:ana"), &json!("SELECT $1::text"))
        );
        let sql = "ALTER ROLE nobody_at_all PASSWORD 'zzvalue'";
        ana.error("apply_migration", json!({ "name": "m", "sql": sql })).await;
        assert_eq!(last_log(&ana)["sql"], "ALTER ROLE nobody_at_all PASSWORD '[withheld]'");
        ana.json("suggest_indexes", json!({ "queries": ["SELECT 1", "SELECT 2"] })).await;
        assert_eq!(last_log(&ana)["sql"], "SELECT 1;\nSELECT 2");
        let rows = "('zzvalue'), ".repeat(2_000);
        let long = format!("SELECT count(*) FROM (VALUES {rows} ('')) v (password)");
        ana.sql(&long).await;
        let logged = last_log(&ana)["sql"].take();
        assert!(logged.as_str().unwrap().ends_with(&format!("[cut: {} bytes in all]", long.len())));
        assert!(!json!(*ana.host.log.borrow()).to_string().contains("zzvalue"));
    });
}

#[test]
fn postgres_sees_the_caller_for_the_length_of_the_call() {
    on_real_servers(async |db| {
        let query = "SELECT application_name FROM pg_stat_activity WHERE pid = pg_backend_pid()";
        let alone = db.server().sql_value(query).await;
        assert_eq!(alone, ntl_postgres_mcp_server::identity::SERVER_NAME);
        for server in [db.server(), db.admin()].map(with_tokens) {
            assert_eq!(server.called_with(ANA).sql_value(query).await, "mcp:token:ana");
            assert_eq!(server.sql_value(query).await, "mcp:operator");
        }
        let named = "SELECT FROM pg_stat_activity WHERE application_name LIKE 'mcp:%' AND datname = current_database()";
        db.eventually(&format!("SELECT NOT EXISTS ({named})")).await;
    });
}
