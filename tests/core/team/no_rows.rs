//! A caller with neither the group `sql` nor `data` is given no value of a row.

use ntl_postgres_mcp_server::identity::TOOL_PREFIX;
use serde_json::{Value, json};

use super::tool_names;
use crate::support::{Database, Server, assert_has, on_direct_servers, on_real_servers};

const GROUPS: &str = "schema,diagnostics,saved";
/// Every value of `customers.email` holds this, and no name or definition does.
const CANARY: &str = "canary";

const SHOP: &str = r#"
    CREATE TABLE customers (id int PRIMARY KEY, email text UNIQUE, plan text, credit int CHECK (credit >= 0));
    INSERT INTO customers SELECT g, 'canary' || g || '@example.com', 'canary' || g / 2999, 0 FROM generate_series(1, 3000) g;
    ANALYZE customers;
    CREATE FUNCTION first_email() RETURNS text STABLE LANGUAGE sql AS 'SELECT email FROM customers WHERE id = 1';
    CREATE FUNCTION fixed_email() RETURNS text IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN first_email(); END';
    CREATE FUNCTION inlined() RETURNS text LANGUAGE sql AS 'SELECT first_email()';
    CREATE FUNCTION atomic() RETURNS text STABLE BEGIN ATOMIC SELECT min(email) FROM customers; END;
    CREATE FUNCTION by_default(a text DEFAULT first_email()) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT a';
    CREATE FUNCTION "Email Of"(int) RETURNS text STABLE LANGUAGE plpgsql AS $$
        DECLARE found text; BEGIN EXECUTE 'SELECT email FROM cust' || 'omers WHERE id = $1' INTO found USING $1; RETURN found; END $$;
    CREATE OPERATOR ### (RIGHTARG = int, FUNCTION = "Email Of");
    CREATE VIEW with_email AS SELECT id, first_email() AS boss FROM customers;
    CREATE VIEW over_view AS TABLE with_email;
    CREATE TABLE guarded AS TABLE customers; ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
    CREATE POLICY own ON guarded USING (email <> fixed_email());
    CREATE DOMAIN known AS text CHECK (VALUE = first_email());
    CREATE FUNCTION tidy(text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT lower(trim(BOTH FROM $1))'"#;

/// Each has the planner read a row, to show it in an error, a cost or an index's predicate.
const READING: &[&str] = &[
    "SELECT * FROM customers WHERE id = right(table_to_xml('customers', true, true, '')::text, 120)::int",
    "SELECT * FROM customers WHERE id = right(pg_catalog.\"schema_to_xml\"('public', true, true, '')::text, 200)::int",
    r#"SELECT * FROM customers WHERE id = U&"first\005femail"()::int"#,
    "SELECT * FROM customers WHERE id = FIRST_EMAIL()::int",
    "SELECT * FROM customers WHERE credit = $1 AND id = first_email()::regclass::int",
    "SELECT * FROM customers WHERE credit = 5 LIMIT ascii(first_email())",
    "SELECT * FROM customers WHERE plan <> 'cana' || 'ry0' AND email <> fixed_email()",
    "SELECT * FROM customers WHERE id = inlined()::int",
    "SELECT * FROM customers WHERE id = atomic()::int",
    "SELECT * FROM customers WHERE id = by_default()::int",
    r#"SELECT * FROM customers WHERE id = (1)."Email Of"::int"#,
    "SELECT * FROM customers WHERE id = (### 1)::int",
    "DELETE FROM customers WHERE id = first_email()::int",
    "SELECT * FROM guarded ORDER BY id LIMIT 1",
    "SELECT * FROM customers LIMIT ascii(pg_stat_get_backend_activity(1))",
    "SELECT * FROM over_view WHERE id = boss::int",
    "SELECT * FROM customers WHERE email = ANY ('{guess}'::known[])",
];

async fn monitor(db: &Database) -> Server {
    let login = db.role("monitor", "IN ROLE pg_read_all_data, pg_read_all_stats").await;
    db.server_as(&login).with("TOOL_GROUPS", GROUPS)
}

#[track_caller]
fn assert_no_value(reply: &Value) {
    assert!(!reply.to_string().contains(CANARY), "{reply}");
}

#[test]
fn no_statement_that_would_read_rows_is_planned() {
    on_real_servers(async |db| {
        db.execute(SHOP).await;
        let server = monitor(db).await;
        let result = server.json("suggest_indexes", json!({ "queries": READING })).await;
        assert_eq!(result["suggestions"], json!([]));
        for (query, verdict) in READING.iter().zip(result["queries"].as_array().unwrap()) {
            assert_eq!(verdict["status"], "skipped", "{query}");
            let reason = verdict["reason"].as_str().unwrap();
            assert!(reason.starts_with("This caller has neither"), "{query}: {reason}");
            assert_no_value(&verdict["reason"]);
        }

        // The same login is told everything once it may see rows.
        let seeing = server.with("TOOL_GROUPS", "diagnostics,data");
        let result = seeing.json("suggest_indexes", json!({ "queries": [READING[3]] })).await;
        assert_has(result["queries"][0]["reason"].as_str().unwrap(), &["canary1@"]);
        let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {
            "name": format!("{TOOL_PREFIX}suggest_indexes"), "arguments": { "queries": [READING[3]] } } });
        let narrowed = seeing.send(seeing.post("/mcp?groups=diagnostics"), call.to_string()).await;
        assert_has(&narrowed.body.to_string(), &["first_email(), which may read rows"]);
    });
}

#[test]
fn other_statements_are_advised_on_and_their_faults_explained() {
    on_real_servers(async |db| {
        db.execute(SHOP).await;
        db.execute("CREATE TABLE visits AS SELECT g AS id, 'p' || g AS page, now() AS at FROM generate_series(1, 9000) g; ANALYZE visits").await;
        db.execute(
            "ALTER TABLE visits ENABLE ROW LEVEL SECURITY;
             CREATE POLICY others ON visits USING (page <> first_email())",
        )
        .await;
        let queries = [
            "SELECT * FROM visits WHERE id = $1 AND at > now() - interval '1 day'",
            "SELECT * FROM visits WHERE page = tidy(' P5')",
            "SELECT * FROM visits WHERE pgae = 'x'",
            "SELECT * FROM visits WHERE id = 'five'",
            "SELECT * FROM visits WHERE",
            "SELECT * FROM visits WHERE id = current_user::text::int",
        ];
        let result = monitor(db).await.json("suggest_indexes", json!({ "queries": queries })).await;
        assert_has(
            &result["suggestions"].to_string(),
            &["public.visits (id", "public.visits (page)"],
        );
        let reasons = ["pgae", "five", "syntax error", "are withheld"];
        for (verdict, reason) in result["queries"].as_array().unwrap()[2..].iter().zip(reasons) {
            assert_has(verdict["reason"].as_str().unwrap(), &[reason]);
        }

        let privileged = db.server_at(&db.url).with("TOOL_GROUPS", GROUPS);
        let refusal = privileged.error("suggest_indexes", json!({ "queries": [queries[1]] })).await;
        assert_has(&refusal, &["login is privileged"]);
    });
}

#[test]
fn no_tool_shows_a_value_from_rows_statistics_or_the_sql_of_others() {
    on_direct_servers(async |db| {
        db.execute(SHOP).await;
        db.execute(
            "CREATE EXTENSION pg_stat_statements;
             CREATE TABLE orders AS SELECT email AS customer_email FROM customers; ANALYZE orders;
             DO $$ BEGIN PERFORM 'canary1@example.com', pg_sleep(0.05); END $$;
             SELECT /* canary2 */ count(*) FROM customers WHERE credit = 1 GROUP BY email = 'canary3';
             BEGIN; DECLARE c CURSOR FOR SELECT * FROM customers WHERE plan <> 'canary0'; COMMIT",
        )
        .await;
        let holder = db.connect().await;
        let change = "UPDATE customers SET plan = 'canary9' WHERE email = 'canary1@example.com'";
        holder.batch_execute(&format!("BEGIN; {change}")).await.unwrap();
        let waiter = db.connect().await;
        let waiting = tokio::spawn(async move { waiter.batch_execute(change).await });
        db.eventually("SELECT count(*) = 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'").await;

        let databases = json!([{ "name": "a", "connection": "DATABASE_URL" }, { "name": "b", "connection": "DATABASE_URL" }]);
        let server = monitor(db).await.with("DATABASES", &databases.to_string());
        let scripts = [
            "ALTER TABLE customers ALTER email TYPE int USING email::int; CREATE UNIQUE INDEX ON customers (plan)",
            "ALTER TABLE customers ADD n int DEFAULT first_email()::int CHECK (n > fixed_email()::int)",
            "CREATE INDEX ON customers ((id + fixed_email()::int)); CREATE VIEW v AS SELECT fixed_email()::int",
            "UPDATE customers SET credit = 1 WHERE id = first_email()::int",
        ];
        let mut calls = vec![
            ("list_tables", json!({ "search": "email" })),
            ("describe_table", json!({ "table": "customers" })),
            ("get_definition", json!({ "name": "over_view" })),
            ("find_joins", json!({ "from": "orders", "to": "customers" })),
            ("show_schema", json!({})),
            ("compare_schemas", json!({ "from": "a", "to": "b" })),
            ("list_migrations", json!({})),
            ("list_extensions", json!({})),
            ("generate_typescript_types", json!({ "schema": "public" })),
            ("get_advisors", json!({})),
            ("get_activity", json!({ "include_idle": true })),
            ("suggest_indexes", json!({})),
            (
                "suggest_indexes",
                json!({ "queries": ["SELECT * FROM customers WHERE plan = $1 ORDER BY plan = $1, id LIMIT 3"] }),
            ),
        ];
        calls.extend(scripts.map(|sql| ("review_migration", json!({ "sql": sql }))));
        let ids = "SELECT queryid FROM pg_stat_statements JOIN pg_database d ON d.oid = dbid
                   WHERE datname = current_database() AND query ~ 'cana[r]y'";
        let ids = db.column(ids).await;
        assert!(ids.len() >= 2, "{ids:?}");
        for tool in ["get_activity", "suggest_indexes"] {
            calls.extend(ids.iter().map(|id| (tool, json!({ "query_id": id }))));
        }
        for tool in tool_names(&server).await {
            assert!(calls.iter().any(|(called, _)| *called == tool), "{tool} is not tried");
        }
        for (tool, arguments) in calls {
            assert_no_value(&server.json(tool, arguments).await);
        }

        let activity = server.json("get_activity", json!({})).await;
        let root = &activity["blocking_roots"][0]["query"];
        assert_eq!(root, "BEGIN; UPDATE customers SET plan = $1 WHERE email = $2");
        let seeing = server.with("TOOL_GROUPS", "diagnostics,sql");
        assert_has(&seeing.text("get_activity", json!({})).await, &["canary9"]);
        holder.batch_execute("ROLLBACK").await.unwrap();
        waiting.await.unwrap().unwrap();
    });
}

#[test]
fn a_saved_tool_shows_only_what_its_author_chose() {
    on_real_servers(async |db| {
        db.execute(SHOP).await;
        db.execute(
            "CREATE SCHEMA saved;
             CREATE FUNCTION saved.spend(amount int) RETURNS int LANGUAGE sql
                 AS 'UPDATE customers SET credit = credit - amount WHERE id = 1 RETURNING credit';
             CREATE FUNCTION saved.copy() RETURNS void LANGUAGE sql
                 AS 'INSERT INTO customers (id, email) SELECT 0, first_email()';
             CREATE FUNCTION saved.number() RETURNS int STABLE LANGUAGE sql AS 'SELECT first_email()::int';
             CREATE FUNCTION saved.dynamic() RETURNS void STABLE LANGUAGE plpgsql
                 AS $$ BEGIN EXECUTE format('SELECT %L, 1 / 0', first_email()); END $$;
             CREATE FUNCTION chatter(fails bool) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
                 RAISE NOTICE '%', first_email();
                 IF fails THEN RAISE '%', first_email() USING ERRCODE = '23514'; END IF; END $$;
             CREATE FUNCTION saved.nested(fails bool) RETURNS void LANGUAGE plpgsql
                 AS $$ BEGIN PERFORM chatter(fails); RAISE NOTICE 'All done'; END $$;
             CREATE FUNCTION saved.refuse(day date) RETURNS void STABLE LANGUAGE plpgsql
                 AS $$ BEGIN RAISE 'Closed on %', day USING HINT = 'Try Monday'; END $$",
        )
        .await;
        let server = db.admin().with("SAVED_TOOLS_SCHEMA", "saved").with("TOOL_GROUPS", "saved");
        for (tool, arguments, expected) in [
            ("spend", json!({ "amount": 5 }), "customers_credit_check"),
            ("copy", json!({}), "customers_email_key"),
            ("number", json!({}), "are withheld"),
            ("dynamic", json!({}), "division by zero"),
            ("nested", json!({ "fails": true }), "23514"),
            ("refuse", json!({ "day": "2031-01-05" }), "Try Monday"),
            ("refuse", json!({ "day": "someday" }), "someday"),
        ] {
            let text = server.error(tool, arguments).await;
            assert_has(&text, &[expected]);
            assert_no_value(&text.into());
        }
        let done = server.json("nested", json!({ "fails": false })).await;
        assert_has(&done.to_string(), &["All done"]);
        assert_no_value(&done);
    });
}
