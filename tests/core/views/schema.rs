use serde_json::{Value, json};

use super::view_data;
use crate::support::{assert_has, notes, on_direct_servers, on_every_backend};

const SHOP: &str = "
    CREATE TABLE customers (id int PRIMARY KEY, email varchar(80) UNIQUE, secret text);
    CREATE TABLE profiles (customer_id int PRIMARY KEY REFERENCES customers);
    CREATE TABLE orders (id int PRIMARY KEY, customer_id int NOT NULL REFERENCES customers, at timestamptz(3));
    CREATE TABLE lines (order_id int REFERENCES orders, n int, PRIMARY KEY (order_id, n));
    CREATE TABLE events (order_id int, n int, FOREIGN KEY (order_id, n) REFERENCES lines) PARTITION BY LIST (n);
    CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
    CREATE VIEW recent AS SELECT id, at FROM orders;
    CREATE SCHEMA crm;
    CREATE TABLE crm.notes (id int PRIMARY KEY, customer_id int, parent int REFERENCES crm.notes)";

fn names(diagram: &Value) -> Vec<&str> {
    let tables = diagram["tables"].as_array().unwrap();
    let mut names: Vec<&str> = tables.iter().map(|table| table["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    names
}

fn relations(diagram: &Value) -> Vec<&str> {
    let lines = diagram["mermaid"].as_str().unwrap().lines();
    let mut lines: Vec<&str> = lines.filter(|line| line.contains(" : ")).collect();
    lines.sort_unstable();
    lines
}

#[test]
fn all_tables_a_schema_or_some_tables_with_their_neighbours() {
    on_every_backend(async |db| {
        db.execute(SHOP).await;
        let server = db.server();
        let all = server.json("show_schema", json!({})).await;
        assert_eq!(
            names(&all),
            ["customers", "events", "lines", "notes", "orders", "profiles", "recent"]
        );
        assert_eq!(
            relations(&all),
            [
                r#""crm.notes" |o--o{ "crm.notes" : "parent""#,
                r#""public.customers" |o..o{ "crm.notes" : "customer_id (inferred)""#,
                r#""public.customers" ||--o{ "public.orders" : "customer_id""#,
                r#""public.customers" ||--o| "public.profiles" : "customer_id""#,
                r#""public.lines" |o--o{ "public.events" : "order_id, n""#,
                r#""public.orders" ||--o{ "public.lines" : "order_id""#,
            ]
        );
        assert_has(&notes(&all), &["guess"]);

        let result = server.call("show_schema", json!({ "schema": " PUBLIC" })).await;
        assert_has(
            result["content"][0]["text"].as_str().unwrap(),
            &[
                "```mermaid\nerDiagram\n%% relations not drawn: 1\n\"customers\" {\n  integer id PK\n  varchar(80) email UK\n",
                "  integer customer_id FK\n  timestamptz(3) at\n",
                "Relations that are not drawn: 1 of `customers`.",
            ],
        );
        assert_eq!(view_data(&result)["tables"][0]["columns"][0], json!(["id", "integer", "PK"]));

        for (arguments, expected) in [
            (json!({ "tables": ["Customers"] }), vec!["customers", "notes", "orders", "profiles"]),
            (json!({ "tables": "notes", "schema": "crm" }), vec!["customers", "notes"]),
            (json!({ "tables": ["lines"] }), vec!["events", "lines", "orders"]),
            (json!({ "tables": ["recent"] }), vec!["lines", "orders", "recent"]),
        ] {
            assert_eq!(names(&server.json("show_schema", arguments).await), expected);
        }
        let misspelt =
            server.error("show_schema", json!({ "tables": ["orders", "custmers"] })).await;
        assert_has(&misspelt, &["no table or view \"custmers\"", "customers"]);
        assert_has(&server.error("show_schema", json!({ "schema": "x" })).await, &["no schema"]);
    });
}

#[test]
fn it_shows_only_what_the_login_can_read_and_fits_any_budget() {
    on_direct_servers(async |db| {
        assert_has(&db.server().text("show_schema", json!({})).await, &["No tables."]);
        db.execute(SHOP).await;
        let role = db.role("narrow", "").await;
        db.execute(&format!(
            "GRANT SELECT (id, email) ON customers TO {role}; GRANT SELECT ON orders TO {role}"
        ))
        .await;
        let narrow = db.server_as(&role).call("show_schema", json!({})).await;
        assert_eq!(names(view_data(&narrow)), ["customers", "orders"]);
        for hidden in ["secret", "profiles", "lines", "crm"] {
            assert!(!narrow.to_string().contains(hidden), "{hidden}");
        }

        let others: String = (1..=9).map(|n| format!(", attribute_{n} timestamptz")).collect();
        let tables = (1..150).map(|n| {
            let parent = if n < 3 { "orders".into() } else { format!("wide_table_{}", n / 3) };
            format!("CREATE TABLE wide_table_{n} (id int PRIMARY KEY, up int REFERENCES {parent}{others});")
        });
        db.execute(&tables.collect::<String>()).await;
        for (budget, tables_in_text, says) in [
            (25_000, 156..=156, "truncated to the keys"),
            (16_000, 156..=156, "Columns are truncated."),
            (1_000, 2..=40, "most connected of 156 tables"),
        ] {
            let server = db.server().with("MAX_OUTPUT_CHARS", &budget.to_string());
            let result = server.call("show_schema", json!({})).await;
            let (text, data) = (result["content"][0]["text"].as_str().unwrap(), view_data(&result));
            assert!(text.len() <= budget && data.to_string().len() <= 5 * budget);
            assert_has(text, &[says]);
            let drawn = text.lines().filter(|line| line.starts_with('"') && !line.contains(" : "));
            assert!(tables_in_text.contains(&drawn.count()), "{text}");
            assert_eq!(data["truncated"], budget == 1_000);
        }
    });
}
