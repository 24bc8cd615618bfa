//! `sql/scope.sql`, run by psql as an owner who is no superuser.

use super::{KEY, Tenancy, query, query_error};
use crate::support::{assert_has, on_direct_servers};

#[test]
fn running_it_again_rotates_the_key_and_keeps_the_views() {
    on_direct_servers(async |database| {
        let tenancy = Tenancy::new(database).await;
        // Over one block of SHA-256, in capitals, and wrapped as xxd does.
        let new_key = format!("{}\n{}\n", "C0FFEE".repeat(10), "AB".repeat(50));
        let (old, new) = (tenancy.server(), tenancy.server().with("SCOPE_SIGNING_KEY", &new_key));
        assert_has(&query_error(&new, "TABLE notes").await, &["different signing keys"]);

        tenancy.set_up(&[("key", &new_key), ("old_key", KEY)]);
        for server in [&old, &new] {
            assert_eq!(query(server, "TABLE notes").await["row_count"], 2);
        }
        tenancy.set_up(&[("key", &new_key)]);
        assert_eq!(query(&new, "TABLE notes").await["row_count"], 2);
        assert_has(&query_error(&old, "TABLE notes").await, &["SQLSTATE: 42501"]);
    });
}

#[test]
fn bad_input_is_named_and_changes_nothing() {
    on_direct_servers(async |database| {
        let tenancy = Tenancy::before_set_up(database).await;
        let not_hex = "g".repeat(64);
        for (variables, cause) in [
            (&[][..], "-v key=HEX"),
            (&[("key", "abcd")], "-v key=HEX"),
            (&[("key", KEY), ("old_key", &not_hex)], "-v old_key=HEX"),
            (&[("key", KEY), ("login", "x'; --")], "no role \"x'; --\""),
        ] {
            let output = tenancy.psql(variables);
            assert!(!output.status.success());
            assert_has(&String::from_utf8_lossy(&output.stderr), &[cause]);
        }
        assert_eq!(
            database.value("SELECT count(*) FROM pg_namespace WHERE nspname ~ '^agent'").await,
            "0"
        );
    });
}

#[test]
fn earlier_views_are_granted_and_default_privileges_do_not_expose_the_key() {
    on_direct_servers(async |database| {
        let tenancy = Tenancy::before_set_up(database).await;
        let Tenancy { login, reader, .. } = &tenancy;
        tenancy
            .as_owner(&format!(
                r#"CREATE SCHEMA "Api"; CREATE VIEW "Api".earlier AS SELECT 1 AS one;
               ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {login}, PUBLIC"#
            ))
            .await;
        tenancy.set_up(&[("key", KEY), ("schema", "Api")]);
        let facts = format!(
            "SELECT concat(has_table_privilege('{login}', 'agent_guard.signing_keys', 'SELECT'), rolcanlogin)
             FROM pg_roles WHERE rolname = '{reader}'"
        );
        assert_eq!(database.value(&facts).await, "ff");
        let server = tenancy.server().with("SCOPE_SCHEMA", "Api");
        assert_eq!(
            query(&server, r#"SELECT * FROM earlier, "Api".earlier AS e"#).await["columns"],
            serde_json::json!(["one", "one_2"])
        );
    });
}
