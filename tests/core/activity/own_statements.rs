//! Whatever tools have run, the slowest statements are the application's and the callers' alone.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::TOOL;
use crate::{
    scoped,
    support::{Database, Server, assert_has, on_direct_servers},
};

const SETUP: &str = "
    CREATE EXTENSION pg_stat_statements;
    CREATE TABLE customers (id int PRIMARY KEY, name text);
    CREATE TABLE orders (id serial PRIMARY KEY, customer_id int REFERENCES customers, note jsonb);
    INSERT INTO customers SELECT n, 'c' || n FROM generate_series(1, 100) n;
    INSERT INTO orders (customer_id, note) SELECT n % 100 + 1, '{}' FROM generate_series(1, 2000) n;
    CREATE VIEW recent AS SELECT * FROM orders; COMMENT ON TABLE orders IS 'Orders';
    CREATE FUNCTION tally() RETURNS int8 LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT sum(id) FROM customers); END';
    ANALYZE;
    DO $$ BEGIN CREATE EXTENSION hypopg; EXCEPTION WHEN OTHERS THEN END $$";

const READ: &str = "SELECT id\nFROM recent WHERE customer_id = 7";
const MIGRATION: &str = "ALTER TABLE customers ADD COLUMN IF NOT EXISTS city text";

/// A value for each argument that leads a tool to the database.
fn arguments_for(tool: &Value) -> Value {
    let is_migration = tool["name"].as_str().unwrap().contains("migration");
    let sql = if is_migration { MIGRATION } else { READ };
    let examples = json!({
        "query": sql, "sql": sql, "queries": [sql], "table": "orders", "tables": ["orders", "customers"],
        "name": "orders", "value": "c7",
    });
    let schema = &tool["inputSchema"];
    let is_required =
        |name: &str| schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
    let names = schema["properties"].as_object().unwrap().keys();
    let given = names.filter(|name| {
        is_required(name) || ["query", "sql", "queries", "tables"].contains(&name.as_str())
    });
    given
        .map(|name| (name.clone(), examples.get(name).cloned().unwrap_or(json!("orders"))))
        .collect::<Map<_, _>>()
        .into()
}

/// Returns how many tools answered.
async fn sweep(server: &Server) -> usize {
    let listing = server.rpc("tools/list", json!({})).await.body;
    let mut answered = 0;
    for tool in listing["result"]["tools"].as_array().unwrap() {
        let call = json!({ "name": tool["name"], "arguments": arguments_for(tool) });
        let reply = server.rpc("tools/call", call).await.body;
        answered += usize::from(reply["result"].is_object() && reply["result"]["isError"] != true);
    }
    answered
}

async fn listed(server: &Server) -> BTreeSet<String> {
    let result = server.json(TOOL, json!({})).await;
    let rows = result["slowest_statements"].as_array().unwrap();
    rows.iter().map(|row| row["query"].as_str().unwrap().to_owned()).collect()
}

/// Runs `sql`, and leaves no record of it or of anything before it.
async fn forget_after(db: &Database, sql: &str) {
    let reset = "SELECT pg_stat_statements_reset(0, oid, 0) FROM pg_database WHERE datname = current_database()";
    let client = db.connect().await;
    client
        .batch_execute(&format!("SET pg_stat_statements.track = 'none'; {sql}; {reset}"))
        .await
        .unwrap();
}

fn track_nested(db: &Database) -> String {
    format!("ALTER DATABASE {} SET pg_stat_statements.track = 'all'", db.name)
}

#[test]
fn no_tool_reports_itself_and_no_one_else_is_hidden() {
    on_direct_servers(async |db| {
        forget_after(db, &format!("{SETUP}; {}", track_nested(db))).await;
        let admin = db.admin();
        assert!(sweep(&admin).await >= 15);
        assert!(sweep(&db.server()).await >= 15);
        let callers = [READ.replace('7', "$1"), MIGRATION.into()];
        assert_eq!(listed(&admin).await, callers.into());

        // The application shares our login, and runs what looks like our own work.
        let application = [
            "SELECT count(*) FROM pg_catalog.pg_class",
            "SELECT * FROM (\nTABLE customers\n) q",
            "SET LOCAL work_mem TO DEFAULT",
            "SELECT tally()",
        ];
        db.execute(&application.join("; ")).await;
        let other = db.connect_as(&db.role("app", "").await).await;
        other.batch_execute("BEGIN READ ONLY; ROLLBACK").await.unwrap();
        let listed = listed(&admin).await;
        for text in application.iter().chain(&["BEGIN READ ONLY", "ROLLBACK"]) {
            assert!(listed.contains(*text), "no {text} in {listed:#?}");
        }
        assert!(listed.iter().any(|text| text.contains("sum(id)")), "{listed:#?}");
    });
}

#[test]
fn a_tenants_query_is_neither_listed_nor_given_for_its_id() {
    on_direct_servers(async |db| {
        let tenant = scoped::deployment(db).await;
        forget_after(db, &format!("CREATE EXTENSION pg_stat_statements; {}", track_nested(db)))
            .await;
        tenant.json("get_schema", json!({})).await;
        tenant
            .json("query_data", json!({ "query": "SELECT id AS private FROM notes WHERE id > 0" }))
            .await;

        let operator = db.privileged_server();
        assert_eq!(listed(&operator).await, BTreeSet::new());
        let recorded = "SELECT queryid FROM pg_stat_statements JOIN pg_database d ON d.oid = dbid
                        WHERE datname = current_database() AND query LIKE '%id AS private%' AND calls > 0";
        let by_id = json!({ "query_id": db.value(recorded).await });
        assert_has(&operator.error(TOOL, by_id).await, &["No statement"]);
    });
}
