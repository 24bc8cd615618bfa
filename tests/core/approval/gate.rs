//! No route runs or evaluates a caller's SQL as a read unless it is one.

use ntl_postgres_mcp_server::identity::TOOL_PREFIX;
use serde_json::{Value, json};

use super::{STATE, accept, ask, guarded, prepared, refusal, send};
use crate::support::{Database, assert_has, on_direct_servers, with_hypopg};

/// Each ends the connection that is named `victim`, which no rollback undoes.
const ROUTES: &str = r#"
    CREATE FUNCTION victim() RETURNS int LANGUAGE sql STABLE
      AS $$SELECT pid FROM pg_stat_activity WHERE application_name = 'victim' AND datname = current_database()$$;
    CREATE FUNCTION strike() RETURNS boolean LANGUAGE plpgsql AS $$BEGIN RETURN pg_terminate_backend(victim()); END$$;
    CREATE FUNCTION folded() RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$BEGIN RETURN strike()::int; END$$;
    CREATE FUNCTION atomic() RETURNS boolean BEGIN ATOMIC SELECT pg_terminate_backend(victim()); END;
    CREATE FUNCTION defaulted(b boolean DEFAULT pg_terminate_backend(victim())) RETURNS boolean LANGUAGE sql AS 'SELECT b';
    CREATE FUNCTION built() RETURNS int LANGUAGE plpgsql AS $$BEGIN EXECUTE 'SELECT str' || 'ike()'; RETURN 1; END$$;
    CREATE VIEW inner_view AS SELECT pg_terminate_backend(victim())::int AS n;
    CREATE VIEW outer_view AS TABLE inner_view;
    CREATE FUNCTION through_view() RETURNS int LANGUAGE sql AS 'SELECT n FROM Outer_View';
    CREATE TABLE watched AS SELECT 1 AS n; ALTER TABLE watched ENABLE ROW LEVEL SECURITY;
    CREATE POLICY p ON watched USING (strike());
    CREATE FUNCTION both_ints(int, int) RETURNS int LANGUAGE sql AS 'SELECT strike()::int';
    CREATE OPERATOR <#> (FUNCTION = both_ints, LEFTARG = int, RIGHTARG = int);
    CREATE AGGREGATE gathered(int) (SFUNC = both_ints, STYPE = int, INITCOND = 0);
    CREATE DOMAIN checked AS int CHECK (strike());
    CREATE TYPE mood AS ENUM ('a'); CREATE TABLE moods AS SELECT 'a'::mood AS m;
    CREATE FUNCTION of_mood(mood) RETURNS int LANGUAGE sql AS 'SELECT strike()::int';
    CREATE CAST (mood AS int) WITH FUNCTION of_mood AS IMPLICIT;
    CREATE FUNCTION saved.peek() RETURNS boolean LANGUAGE sql STABLE AS 'SELECT public.strike()'"#;

async fn victim(db: &Database) -> tokio_postgres::Client {
    let victim = db.connect().await;
    // The transaction keeps a pooler's connection for it.
    victim.batch_execute("BEGIN; SET LOCAL application_name = victim").await.unwrap();
    victim
}

async fn is_alive(db: &Database) -> bool {
    // A signal takes a moment to arrive.
    db.value("SELECT pg_sleep(0.02); SELECT victim() IS NOT NULL").await == "t"
}

#[test]
fn whatever_leads_to_an_effect_gets_a_form() {
    on_direct_servers(async |db| {
        let (server, _) = prepared(db).await;
        db.execute(ROUTES).await;
        let _victim = victim(db).await;
        for query in [
            "SELECT strike()",
            "SELECT public . \"strike\" /* */ ()",
            "SELECT atomic()",
            "SELECT defaulted()",
            "SELECT built()",
            "TABLE outer_view",
            "SELECT through_view()",
            "TABLE watched",
            "SELECT 1<#>2",
            "SELECT gathered(id) FROM orders",
            "SELECT 1::checked",
            "EXPLAIN SELECT '{1}'::checked[]",
            "SELECT m + 1 FROM moods",
            "SELECT g.pg_terminate_backend FROM victim() g",
            "SELECT table_to_xml(('outer_' || 'view')::regclass, true, true, '')",
            "EXPLAIN SELECT folded()",
            "EXPLAIN ANALYZE SELECT strike()",
            "DELETE FROM orders WHERE id = folded()",
        ] {
            let (message, _) = ask(&server, "execute_sql", &json!({ "query": query })).await;
            assert_has(&message, &["The SQL reaches the function"]);
            assert!(is_alive(db).await, "{query}");
        }
        for query in [
            "EXPLAIN SELECT strike()",
            "SELECT victim(), 1 + 2 AS strike, 'outer_view'",
            "SELECT count(*) FROM pg_locks, pg_stat_activity, information_schema.sequences",
        ] {
            assert_eq!(server.sql(query).await["read_only"], true, "{query}");
        }
        assert!(is_alive(db).await);
    });
}

#[test]
fn a_function_that_swallows_the_refusal_of_its_write_is_asked_about() {
    on_direct_servers(async |db| {
        let (server, _) = prepared(db).await;
        db.execute(
            "CREATE FUNCTION settle() RETURNS int LANGUAGE plpgsql
               AS $$BEGIN UPDATE orders SET status = 'paid'; RETURN 1; EXCEPTION WHEN OTHERS THEN RETURN 0; END$$",
        )
        .await;
        let arguments = json!({ "query": "SELECT settle()" });
        let (message, state) = ask(&server, "execute_sql", &arguments).await;
        assert_has(&message, &["public.settle, which writes"]);
        send(&server, "execute_sql", &arguments, accept(&state)).await;
        assert_eq!(db.value("SELECT count(*) FROM orders WHERE status = 'paid'").await, "300");
    });
}

/// The calls of one listed tool that put `sql` wherever SQL or a table's name can go.
fn calls(tool: &Value, sql: &str) -> Vec<Value> {
    let properties = tool["inputSchema"]["properties"].as_object().unwrap();
    let mut base = json!({});
    for (name, value) in [
        ("query", json!(sql)),
        ("sql", json!(sql)),
        ("queries", json!([sql])),
        ("name", json!("outer_view")),
        ("table", json!("outer_view")),
        ("tables", json!(["outer_view"])),
        ("text", json!("1")),
    ] {
        if properties.contains_key(name) {
            base[name] = value;
        }
    }
    let flags = properties.iter().filter(|(_, schema)| schema["type"] == "boolean");
    let toggled = flags.map(|(name, schema)| {
        let mut arguments = base.clone();
        arguments[name] = json!(schema["default"] != true);
        arguments
    });
    toggled.chain([base.clone()]).collect()
}

#[test]
fn every_listed_tool_passes_the_gate() {
    with_hypopg(async |db| {
        prepared(db).await;
        db.execute(ROUTES).await;
        let two = r#"[{"name": "a", "connection": "DATABASE_URL"}, {"name": "b", "connection": "DATABASE_URL"}]"#;
        let one =
            guarded(db.admin()).with("ALLOW_PRIVILEGED_LOGIN", "true").with("EXPORTS", "true");
        let several = guarded(db.admin()).with("DATABASES", two);
        let (_victim, before) = (victim(db).await, db.value(STATE).await);
        let mut refusals = Vec::new();
        for server in [&one, &several] {
            let tools = server.rpc("tools/list", json!({})).await.body["result"]["tools"].take();
            for tool in tools.as_array().unwrap() {
                let name = tool["name"].as_str().unwrap().strip_prefix(TOOL_PREFIX).unwrap();
                let mut all =
                    calls(tool, "SELECT id, strike()::int FROM orders WHERE id = folded()");
                all.extend(calls(tool, "UPDATE orders SET status = '' WHERE id = folded()"));
                all.dedup();
                for arguments in all {
                    let result = send(server, name, &arguments, json!({})).await.to_string();
                    assert!(is_alive(db).await, "{name} {arguments}: {result}");
                    refusals
                        .extend(result.contains("reaches the function").then(|| name.to_owned()));
                }
            }
        }
        for name in [
            "execute_sql",
            "chart_query",
            "explain_query",
            "export_query",
            "suggest_indexes",
            "profile_table",
            "find_value",
            "peek",
        ] {
            assert!(refusals.iter().any(|refused| refused == name), "{name} never met the gate");
        }

        let index = "CREATE INDEX ON orders (id) WHERE id > folded()";
        let arguments = json!({ "query": "TABLE orders", "hypothetical_indexes": [index] });
        assert_has(
            refusal(&send(&one, "explain_query", &arguments, json!({})).await),
            &["reaches the function"],
        );
        assert!(is_alive(db).await);
        assert_eq!(db.value(STATE).await, before);
    });
}
