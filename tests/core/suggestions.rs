use serde_json::json;

use crate::support::{Server, assert_has, on_every_backend, on_real_servers};

const TABLES: &str = r#"
    CREATE TABLE customers (id int, email text);
    CREATE TABLE orders (id int, customer_id int, status text, "placedAt" date, "user" text);
    CREATE SCHEMA sales; CREATE TABLE sales.invoices (total_cents int);
    CREATE TABLE "Line Item" (id int); CREATE TABLE U&"two\000alines" (id int)"#;

async fn assert_advice(server: &Server, cases: &[(&str, &str)]) {
    for (query, advice) in cases {
        let error = server.sql_error(query).await;
        assert!(error.ends_with(advice), "{query}: expected {advice:?} to end:\n{error}");
    }
}

#[test]
fn an_unknown_name_is_followed_by_the_nearest_ones() {
    on_every_backend(async |db| {
        db.execute(TABLES).await;
        let cases = [
            ("SELECT * FROM ordres", "Did you mean public.orders?"),
            ("/* é😀 */ SELECT 'é' FROM Customer c;", "Did you mean public.customers?"),
            ("EXPLAIN SELECT * FROM invoices", "Did you mean sales.invoices?"),
            ("SELECT * FROM sale . invoices", "Did you mean sales.invoices?"),
            ("SELECT * FROM line_item", r#"Did you mean public."Line Item"?"#),
            ("SELECT * FROM twolines", r#"Did you mean public.U&"two\000alines"?"#),
            ("SELECT * FROM pg_stat_activty", "Did you mean pg_catalog.pg_stat_activity?"),
            ("SELECT * FROM zebra", "list_tables shows the names that exist."),
            ("SELECT stauts FROM orders", "Did you mean status?"),
            ("SELECT placed_at FROM orders", r#"Did you mean "placedAt"?"#),
            ("SELECT o.usr FROM orders AS o", r#"Did you mean o."user"?"#),
            ("SELECT total FROM sales.invoices", "Did you mean total_cents?"),
            ("SELECT o.email FROM orders o, customers c", "Did you mean c.email?"),
            ("SELECT 1 FROM orders JOIN customers USING (emial)", "Did you mean email?"),
            ("SELECT idd FROM orders o, customers c", "Did you mean o.id or c.id?"),
            ("SELECT status FROM (SELECT id FROM orders) o", "USING needs it on both sides."),
            ("SELECT zebra FROM customers", "Readable columns: id, email."),
            ("SELECT email FROM orders", "such as public.customers.email."),
            (r#"SELECT 1 FROM orders WHERE status = "paid""#, "put it in 'single quotes'."),
            ("SELECT customer.id FROM customers", "Did you mean customers?"),
            ("SELECT x.id FROM customers", "a table or alias in FROM."),
            ("SELECT sale.f()", "Did you mean sales?"),
            (
                "WITH orders AS (SELECT 1 AS n) SELECT zebra FROM orders, customers",
                "Readable columns: id, email.",
            ),
            (
                "SELECT zebra, 1 IS DISTINCT FROM orders FROM customers",
                "Readable columns: id, email.",
            ),
            ("select set.emial from /* it */ customers set", "Did you mean set.email?"),
            (
                "SELECT recnt.id FROM (SELECT id FROM (TABLE orders) o) recent",
                "Did you mean recent?",
            ),
            ("WITH recent AS (TABLE orders) SELECT recnt.id FROM recent", "Did you mean recent?"),
            ("SELECT unest.x FROM unnest('{1}'::int[])", "Did you mean unnest?"),
        ];
        assert_advice(&db.server(), &cases).await;
        db.server().sql(r#"SELECT * FROM public.U&"two\000alines""#).await;
    });
}

#[test]
fn a_failed_write_gets_suggestions_and_is_still_rolled_back() {
    on_every_backend(async |db| {
        db.execute(TABLES).await;
        let cases = [
            ("INSERT INTO customers VALUES (1); UPDATE orders SET statu = ''", "mean status?"),
            ("INSERT INTO customers (mail) VALUES ('')", "Did you mean email?"),
            ("ALTER TABLE orders DROP COLUMN stats", "Did you mean status?"),
            ("SELECT 1; TRUNCATE TABLE order_s", "Did you mean public.orders?"),
            ("CREATE INDEX ON custmers (id)", "Did you mean public.customers?"),
            ("UPDATE orders SET statu = email FROM customers", "Did you mean status?"),
            ("DROP TABLE orders, zebra", "list_tables shows the names that exist."),
            ("CREATE TABLE sale.t ()", "Did you mean sales?"),
            ("ALTER TABLE orders SET SCHEMA sale", "Did you mean sales?"),
            ("alter table orders drop stats", "Did you mean status?"),
            ("ALTER TABLE orders RENAME stats TO state", "Did you mean status?"),
            ("COMMENT ON TABLE ordres IS ''", "Did you mean public.orders?"),
            ("CREATE TABLE notes (id int REFERENCES custmers)", "Did you mean public.customers?"),
        ];
        assert_advice(&db.admin(), &cases).await;
        assert_eq!(db.value("SELECT count(*) FROM customers").await, "0");
        let alone = json!({ "query": "DELETE FROM ordes", "transaction": false });
        assert_has(&db.admin().error("execute_sql", alone).await, &["mean public.orders?"]);
    });
}

#[test]
fn only_readable_names_are_suggested() {
    on_real_servers(async |db| {
        let role = db.role("clerk", "").await;
        db.execute(&format!(
            "CREATE TABLE salaries (bonus int); CREATE TABLE staff (name text, bonuses int);
             CREATE SCHEMA closed; CREATE TABLE closed.granted (bonus int);
             GRANT SELECT ON closed.granted TO {role}; GRANT SELECT (name) ON staff TO {role}"
        ))
        .await;
        let none = "list_tables shows the names that exist.";
        let cases = [
            ("SELECT * FROM salarie", none),
            ("SELECT * FROM granted", none),
            ("SELECT close.f()", none),
            ("SELECT bonus FROM staff", "\nReadable columns: name."),
        ];
        assert_advice(&db.server_as(&role), &cases).await;
    });
}

#[test]
fn only_an_unknown_name_pays_for_the_look_up() {
    on_real_servers(async |db| {
        db.execute(TABLES).await;
        let flights = async |query: &str| {
            let server = db.server();
            server.call("execute_sql", json!({ "query": query })).await;
            server.host.flights.get()
        };
        let plain = flights("SELECT id FROM orders").await;
        assert_eq!(flights("SELECT 1 / 0").await, plain);
        let one_transaction = if db.pipeline { 2 } else { 3 };
        assert_eq!(flights("SELECT idd FROM orders").await, plain + one_transaction);
    });
}
