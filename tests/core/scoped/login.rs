//! A login that could get round the views is refused before the tenant's query runs.

use serde_json::json;

use super::{Tenancy, last_log, query, query_error, scoped};
use crate::support::{assert_has, on_direct_servers, on_real_servers};

#[test]
fn each_way_round_the_views_is_refused_until_it_is_closed() {
    on_direct_servers(async |database| {
        let tenancy = Tenancy::new(database).await;
        let Tenancy { login, reader, owner, .. } = &tenancy;
        let other = database.role("other", "").await;
        tenancy.as_owner(
            "CREATE TABLE private.events (org text) PARTITION BY LIST (org);
             CREATE TABLE private.events_2 PARTITION OF private.events FOR VALUES IN ('2');
             CREATE VIEW private.between AS TABLE private.events;
             CREATE VIEW agent_api.events AS SELECT FROM private.between WHERE org = agent_guard.tenant();
             CREATE VIEW agent_api.on_top AS TABLE agent_api.notes",
        ).await;
        // The login gets nothing from `other` until a query sets that role.
        database.execute(&format!("ALTER ROLE {login} NOINHERIT; GRANT {other} TO {login}; ALTER ROLE {owner} NOCREATEROLE")).await;

        let attribute = |name: &str| {
            (format!("ALTER ROLE {other} {name}"), format!("ALTER ROLE {other} NO{name}"))
        };
        let grant = |what: &str, to: &str| {
            (format!("GRANT {what} TO {to}"), format!("REVOKE {what} FROM {to}"))
        };
        let owning = |what: &str| {
            (format!("ALTER {what} OWNER TO {other}"), format!("ALTER {what} OWNER TO {owner}"))
        };
        let cases = [
            (attribute("SUPERUSER"), "superuser"),
            (attribute("BYPASSRLS"), "BYPASSRLS"),
            (attribute("CREATEROLE"), "CREATEROLE"),
            (attribute("REPLICATION"), "REPLICATION"),
            (grant(owner, &other), "pg_database_owner"),
            (grant("pg_read_all_data", &other), "pg_read_all_data"),
            (grant("pg_read_server_files", &other), "pg_read_server_files"),
            (grant("pg_monitor", &other), "pg_read_all_stats"),
            (owning("TABLE private.base_notes"), "owns table private.base_notes"),
            (owning("FUNCTION agent_guard.tenant()"), "owns function agent_guard.tenant()"),
            (grant("SELECT (inner_pad) ON agent_guard.signing_keys", &other), "signing_keys"),
            (grant("INSERT ON agent_guard.signing_keys", "PUBLIC"), "signing_keys"),
            (grant("SELECT ON private.base_notes", login), "private.base_notes"),
            (grant("SELECT (body) ON private.base_notes", reader), "private.base_notes"),
            (grant("SELECT ON private.between", &other), "between"),
            (grant("SELECT ON private.events_2", "PUBLIC"), "private.events_2"),
        ];
        let server = tenancy.server().with("ALLOW_PRIVILEGED_LOGIN", "true");
        for ((open, close), cause) in cases {
            database.execute(&open).await;
            let error = query_error(&server, "TABLE notes").await;
            assert_has(&error, &["too privileged"]);
            assert!(!error.contains(&database.name) && !error.contains("private"), "{error}");
            assert_has(last_log(&server)["cause"].as_str().unwrap(), &[cause]);
            database.execute(&close).await;
            assert_eq!(query(&server, "TABLE on_top").await["row_count"], 2, "after {close}");
        }
    });
}

#[test]
fn on_an_unfit_login_neither_tool_runs_anything() {
    on_real_servers(async |database| {
        let tenancy = Tenancy::new(database).await;
        let server = scoped(database.server_at(&database.url)).with("SCOPE_ROLE", &tenancy.reader);
        // A slot would outlast the rollback.
        let slot = format!(
            "SELECT set_config('role', 'none', true), pg_create_physical_replication_slot('{}') FROM notes LIMIT 1",
            database.name
        );
        assert_has(&query_error(&server, &slot).await, &["too privileged"]);
        assert_has(&server.error("get_schema", json!({})).await, &["too privileged"]);
        let slots = format!(
            "SELECT count(*) FROM pg_replication_slots WHERE slot_name = '{}'",
            database.name
        );
        assert_eq!(database.value(&slots).await, "0");
    });
}

#[test]
fn a_fault_in_the_set_up_is_named_in_the_log_alone() {
    on_direct_servers(async |database| {
        let tenancy = Tenancy::new(database).await;
        let servers = [
            (tenancy.server().with("SCOPE_SCHEMA", "absent"), "not set up", "sql/scope.sql"),
            (tenancy.server().with("SCOPE_ROLE", &tenancy.owner), "not set up", &tenancy.owner),
            (scoped(database.server_as("no_such_login")), "Could not connect", "no_such_login"),
        ];
        for (server, told, logged) in servers {
            let error = query_error(&server, "TABLE notes").await;
            assert!(error.contains(told) && !error.contains(logged), "{error}");
            assert_has(last_log(&server)["cause"].as_str().unwrap(), &[logged]);
        }
    });
}
