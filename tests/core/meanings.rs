//! What codes mean, in descriptions and profiles.

use serde_json::{Value, json};

use crate::support::{Server, assert_has, on_direct_servers, on_every_backend};

const BILLING: &str = "
    CREATE TABLE kinds (id int PRIMARY KEY, name text);
    INSERT INTO kinds VALUES (1, 'one-off'), (2, 'recurring');
    CREATE TABLE customers (id int PRIMARY KEY, status int);
    CREATE TABLE invoices (
        id int PRIMARY KEY, customer_id int, status int, payment smallint, tax char(1), risk int,
        kind_id int REFERENCES kinds, total int,
        tax_name text GENERATED ALWAYS AS (CASE tax WHEN 'n' THEN 'net' WHEN 'g' THEN 'gross' END) STORED);
    INSERT INTO invoices VALUES (1, 1, 1, 0, 'n', 1, 2, 10);
    CREATE FUNCTION risk_name(level int) RETURNS text LANGUAGE plpgsql
        AS $$BEGIN RETURN CASE level WHEN 1 THEN 'low' WHEN 2 THEN 'high' END; END$$;
    CREATE VIEW exports AS
    SELECT CASE i.status WHEN 0 THEN 'draft' WHEN 1 THEN 'finalized' ELSE 'other' END AS status,
           CASE WHEN payment = 0 THEN 'pending' WHEN payment IN (1, 2) THEN 'paid' END AS payment,
           CASE c.status WHEN 1 THEN 'active' WHEN 2 THEN 'gone' WHEN 3 THEN 'banned' END AS customer,
           CASE WHEN total > 100 THEN 'large' WHEN total = 0 AND risk = 1 THEN 'free' END AS size,
           risk_name(risk)
    FROM invoices i JOIN customers c ON c.id = i.customer_id";

/// Gives a line for each column that has meanings.
async fn meanings(server: &Server, tool: &str, table: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let line = |column: &Value| {
        let codes = column["meanings"]["codes"].as_array()?.iter();
        let codes = codes.map(|one| format!("{}={}", text(&one["code"]), text(&one["meaning"])));
        let [name, source] = [&column["name"], &column["meanings"]["source"]].map(text);
        Some(format!("{name}: {} ({source})", codes.collect::<Vec<_>>().join(" ")))
    };
    let result = server.json(tool, json!({ "table": table })).await;
    result["columns"].as_array().unwrap().iter().filter_map(line).collect()
}

#[test]
fn each_case_explains_the_column_that_it_tests_and_no_other() {
    on_every_backend(async |db| {
        db.execute(BILLING).await;
        let server = db.server();
        let mut expected = vec![
            "status: 0=draft 1=finalized (view public.exports)",
            "payment: 0=pending 1=paid 2=paid (view public.exports)",
            "tax: n=net g=gross (generated column tax_name)",
            "risk: 1=low 2=high (function public.risk_name)",
        ];
        assert_eq!(meanings(&server, "describe_table", "invoices").await, expected);
        expected.push("kind_id: 1=one-off 2=recurring (column public.kinds.name)");
        assert_eq!(meanings(&server, "profile_table", "invoices").await, expected);
        assert_eq!(
            meanings(&server, "describe_table", "customers").await,
            ["status: 1=active 2=gone 3=banned (view public.exports)"]
        );
        for tool in ["describe_table", "profile_table"] {
            let text = server.text(tool, json!({ "table": "invoices" })).await;
            assert_has(&text, &["from view public.exports: 0 = draft, 1 = finalized"]);
        }
    });
}

#[test]
fn nothing_comes_from_what_the_login_cannot_read() {
    on_direct_servers(async |db| {
        let role = db.role("ana", "").await;
        db.execute(BILLING).await;
        db.execute(&format!(
            "GRANT SELECT (id, status, payment, risk, kind_id) ON invoices TO {role};
             GRANT SELECT (id) ON kinds TO {role};
             REVOKE ALL ON FUNCTION risk_name FROM PUBLIC"
        ))
        .await;
        for tool in ["describe_table", "profile_table"] {
            assert_eq!(meanings(&db.server_as(&role), tool, "invoices").await, [""; 0], "{tool}");
        }
    });
}
