//! A form is answered once, and the table that says so does its database no harm.

use futures::future::join_all;
use serde_json::{Value, json};

use super::{accept, answer, ask, guarded, refusal, send};
use crate::support::{Database, Server, assert_has, on_direct_servers, on_real_servers};

const TOOL: &str = "execute_sql";

async fn counter(db: &Database) -> (Server, Value) {
    db.execute("CREATE TABLE acct AS SELECT 0 AS n; CREATE SEQUENCE drawn").await;
    (guarded(db.admin()), json!({ "query": "UPDATE acct SET n = n + 1" }))
}

async fn approve(server: &Server, arguments: &Value) -> String {
    let (_, state) = ask(server, TOOL, arguments).await;
    assert_ne!(send(server, TOOL, arguments, accept(&state)).await["isError"], true);
    state
}

#[test]
fn of_repeats_sent_together_one_runs() {
    on_real_servers(async |db| {
        let (server, arguments) = counter(db).await;
        // The first round also races to make the table.
        for round in ["1", "2"] {
            let (_, state) = ask(&server, TOOL, &arguments).await;
            let results =
                join_all((0..5).map(|_| send(&server, TOOL, &arguments, accept(&state)))).await;
            let refused: Vec<_> =
                results.iter().filter(|result| result["isError"] == true).collect();
            assert_eq!((refused.len(), db.value("TABLE acct").await), (4, round.into()));
            refused.iter().for_each(|result| assert_has(refusal(result), &["already used"]));
        }
    });
}

#[test]
fn a_rollback_or_a_refusal_spends_it_too() {
    on_direct_servers(async |db| {
        let (server, arguments) = counter(db).await;
        for rolled_back in [
            json!({ "query": "UPDATE acct SET n = nextval('drawn')", "dry_run": true }),
            json!({ "query": "UPDATE acct SET n = nextval('drawn') / n" }),
        ] {
            let (_, state) = ask(&server, TOOL, &rolled_back).await;
            send(&server, TOOL, &rolled_back, accept(&state)).await;
            assert_has(
                refusal(&send(&server, TOOL, &rolled_back, accept(&state)).await),
                &["already used"],
            );
        }
        assert_eq!(db.value("SELECT last_value FROM drawn").await, "2");

        let (_, state) = ask(&server, TOOL, &arguments).await;
        send(&server, TOOL, &arguments, answer(&state, json!({ "action": "decline" }))).await;
        assert_has(
            refusal(&send(&server, TOOL, &arguments, accept(&state)).await),
            &["already declined"],
        );
        assert_eq!(db.value("TABLE acct").await, "0");
    });
}

#[test]
fn a_login_that_cannot_record_is_refused_with_the_sql_that_allows_it() {
    on_direct_servers(async |db| {
        let (_, arguments) = counter(db).await;
        // The first may not make the table, and the second may not use the first's.
        for (name, runs) in [("first", "1"), ("second", "2")] {
            let role = db.role(name, "").await;
            db.execute(&format!("GRANT ALL ON acct TO {role}")).await;
            let server = guarded(db.server_as(&role).with("ALLOW_WRITES", "true"));
            let result = send(&server, TOOL, &arguments, json!({})).await;
            assert_has(refusal(&result), &["was not run", "mcp_approvals"]);
            db.execute(refusal(&result).lines().next_back().unwrap()).await;
            approve(&server, &arguments).await;
            assert_eq!(db.value("TABLE acct").await, runs);
        }
    });
}

#[test]
fn under_a_publication_it_is_unlogged_and_losing_its_rows_revives_nothing() {
    on_direct_servers(async |db| {
        let (server, arguments) = counter(db).await;
        db.execute(
            "ALTER TABLE acct REPLICA IDENTITY FULL; CREATE PUBLICATION everything FOR ALL TABLES",
        )
        .await;
        let mut spent = vec![approve(&server, &arguments).await];
        assert_eq!(db.column("SELECT tablename FROM pg_publication_tables").await, ["acct"]);
        // A crash empties an unlogged table, and a restore replaces it.
        for loss in ["TRUNCATE ntl.mcp_approvals", "DROP SCHEMA ntl CASCADE"] {
            spent.push(approve(&server, &arguments).await);
            db.execute(loss).await;
            for state in &spent {
                assert_has(
                    refusal(&send(&server, TOOL, &arguments, accept(state)).await),
                    &["was emptied"],
                );
            }
            spent = vec![approve(&server, &arguments).await];
        }
        assert_eq!(db.value("TABLE acct").await, "5");
    });
}

#[test]
fn our_tables_get_no_default_privileges_and_stay_out_of_sight() {
    on_direct_servers(async |db| {
        let (server, arguments) = counter(db).await;
        let anon = db.role("anon", "").await;
        let other = Database::create(db.backend, false).await;
        counter(&other).await;
        let both = r#"[{"name": "a", "connection": "DATABASE_URL"}, {"name": "b", "connection": "OTHER"}]"#;
        let pair = db.privileged_server().with("DATABASES", both).with("OTHER", other.url.as_str());
        db.execute(&format!("ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO {anon}, PUBLIC"))
            .await;
        approve(&server, &arguments).await;
        db.execute(&format!("ALTER DEFAULT PRIVILEGES REVOKE ALL ON TABLES FROM {anon}, PUBLIC"))
            .await;
        let compared = pair.text("compare_schemas", json!({ "from": "a", "to": "b" })).await;
        other.remove().await;

        let may = format!(
            "SELECT has_table_privilege('{anon}', 'ntl.mcp_approvals', 'SELECT, INSERT, UPDATE, DELETE')"
        );
        assert_eq!(db.value(&may).await, "f");
        assert!(
            !compared.contains("ntl\n")
                && !compared.contains("mcp_approvals")
                && !compared.contains("schema ntl"),
            "{compared}"
        );
        db.execute("GRANT ALL ON ntl.mcp_approvals TO PUBLIC").await;
        for (tool, arguments) in [
            ("list_tables", json!({})),
            ("show_schema", json!({})),
            ("get_advisors", json!({})),
            ("find_value", json!({ "text": "accepted" })),
        ] {
            let text = db.server().text(tool, arguments).await;
            assert!(!text.contains("mcp_approvals"), "{text}");
        }
    });
}
