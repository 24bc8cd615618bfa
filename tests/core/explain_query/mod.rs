mod case;
mod cures;
mod measured;
mod shares;
mod statements;

use serde_json::{Value, json};

use crate::support::{
    Server, assert_has, on_direct_servers, on_every_backend, on_real_servers, on_small_pool,
    with_hypopg,
};

const SHOP: &str = "
    CREATE TABLE customers AS SELECT g AS id, 'c' || g AS name, g % 9 AS region FROM generate_series(1, 500) g;
    CREATE TABLE orders AS SELECT g AS id, g % 500 AS customer_id, g AS total FROM generate_series(1, 60000) g;
    ALTER TABLE orders ADD PRIMARY KEY (id); ANALYZE customers, orders";

async fn explain(server: &Server, query: &str) -> Value {
    server.json("explain_query", json!({ "query": query })).await
}

async fn warnings(server: &Server, query: &str) -> Vec<String> {
    serde_json::from_value(explain(server, query).await["warnings"].take()).unwrap()
}

fn kinds(result: &Value) -> Vec<&str> {
    let findings = result["findings"].as_array().unwrap();
    findings.iter().map(|finding| finding["kind"].as_str().unwrap()).collect()
}

#[test]
fn the_plan_and_cost_are_those_of_the_bare_query() {
    on_every_backend(async |db| {
        db.execute(SHOP).await;
        for query in [
            // As a subquery, this would get a Subquery Scan on top.
            "SELECT id FROM orders ORDER BY total",
            "(SELECT id, id FROM orders) UNION (SELECT 1, 2)",
            "WITH c AS (TABLE customers) SELECT count(*) FROM c JOIN orders o ON o.customer_id = c.id",
        ] {
            let expected = db.column(&format!("EXPLAIN {query}")).await;
            let result =
                explain(&db.server(), &format!("\u{feff}-- why?\r\n{query}; -- end")).await;
            assert_eq!(result["plan"], expected.join("\n"));
            assert_has(
                &expected[0],
                &[&format!("..{:.2} ", result["total_cost"].as_f64().unwrap())],
            );
        }
        let bound = json!({ "query": "SELECT * FROM orders WHERE id = $1", "params": [7] });
        let text = db.server().text("explain_query", bound).await;
        assert_has(
            &text,
            &["Estimated cost 8.", "```text\nIndex Scan using orders_pkey", "(id = 7)"],
        );
    });
}

#[test]
fn the_query_never_runs_however_it_is_spelled() {
    on_every_backend(async |db| {
        db.execute(
            "CREATE TABLE t AS SELECT 1 AS n;
             CREATE FUNCTION tripwire() RETURNS int LANGUAGE plpgsql AS $$ BEGIN RAISE 'it ran'; END $$",
        )
        .await;
        for server in [db.privileged_server(), db.admin()] {
            assert_eq!(explain(&server, "SELECT tripwire()").await["notes"], Value::Null);
            for start in
                ["EXPLAIN", "explain analyse verbose", "EXPLAIN (\"analyze\", FORMAT JSON)"]
            {
                let result = explain(&server, &format!("{start} SELECT tripwire() FROM t")).await;
                assert_has(result["plan"].as_str().unwrap(), &["Seq Scan on t"]);
                assert_has(&result["notes"].to_string(), &["was not run"]);
            }
            for (query, code) in [
                ("ANALYZE SELECT tripwire()", "42601"),
                ("(ANALYZE) SELECT tripwire()", "42601"),
                (", ANALYZE) SELECT tripwire()", "42601"),
                ("SELECT 1) q, (SELECT tripwire()", "42601"),
                ("SELECT 1; SELECT tripwire()", "42601"),
                ("SELECT * INTO copy FROM t", "25006"),
                ("EXPLAIN ANALYZE CREATE TABLE copy AS TABLE t", "25006"),
                ("COMMIT", "25006"),
            ] {
                let error = server.error("explain_query", json!({ "query": query })).await;
                assert_has(&error, &[&format!("SQLSTATE: {code}")]);
            }
        }
        assert_eq!(db.value("SELECT count(*) FROM t WHERE to_regclass('copy') IS NULL").await, "1");
    });
}

#[test]
fn errors_are_those_of_execute_sql() {
    on_real_servers(async |db| {
        db.execute("CREATE TABLE orders (total int)").await;
        let stranger = db.server_as(&db.role("stranger", "").await);
        for (server, query) in [
            (db.server(), "/* é */ SELECT totl\nFROM orders"),
            (db.server(), "SELECT * FROM ordrs"),
            (db.server(), "SELECT * FROM orders WHERE"),
            (db.server(), "-- nothing"),
            (stranger, "TABLE orders"),
            (db.server_at(&db.url), "SELECT 1"),
        ] {
            let error = server.error("explain_query", json!({ "query": query })).await;
            assert_eq!(error, server.sql_error(query).await);
        }
    });
}

#[test]
fn warns_of_full_scans_and_missing_conditions_and_of_nothing_innocent() {
    on_every_backend(async |db| {
        db.execute(SHOP).await;
        let server = db.server();
        let scan = "Full scan of public.orders: reads about 60000 rows";
        for (query, expected) in [
            ("SELECT * FROM orders WHERE total = 5", scan),
            ("SELECT * FROM orders WHERE total = 5 LIMIT 10", scan),
            ("SELECT * FROM orders ORDER BY total LIMIT 1", scan),
            ("SELECT count(total) FROM orders LIMIT 1", scan),
            (
                "SELECT * FROM customers a, customers b WHERE a.region = 1",
                "Join with no condition between public.customers",
            ),
            (
                "SELECT (SELECT sum(total) FROM orders WHERE customer_id = c.id) FROM customers c",
                "again for each outer row",
            ),
        ] {
            assert_has(&warnings(&server, query).await[0], &[expected]);
        }
        for query in [
            "SELECT * FROM customers",
            "SELECT * FROM orders LIMIT 10",
            "SELECT * FROM orders WHERE total > 5 LIMIT 10",
            "SELECT EXISTS (SELECT FROM orders)",
            "SELECT * FROM orders UNION ALL SELECT * FROM orders LIMIT 5",
            "SELECT * FROM orders o JOIN customers c ON c.id = o.customer_id LIMIT 5",
            "SELECT * FROM customers c JOIN orders o ON o.id = c.id * 100 WHERE c.region = 1",
            "SELECT * FROM customers c, LATERAL (SELECT * FROM orders WHERE id > c.id ORDER BY id LIMIT 3) o",
            "SELECT * FROM customers c, generate_series(1, c.region)",
            "SELECT * FROM customers a JOIN customers b USING (region) WHERE region = 1",
            "SELECT * FROM customers a JOIN customers b ON a.id < b.id",
            "SELECT * FROM customers, (SELECT max(id) FROM customers) m",
        ] {
            assert_eq!(warnings(&server, query).await, [""; 0], "{query}");
        }
    });
}

#[test]
fn partitions_add_up_and_a_table_never_analysed_is_judged_by_its_size() {
    on_direct_servers(async |db| {
        db.execute(
            r#"CREATE TABLE "Log" (k int, v int) PARTITION BY HASH (k);
               CREATE TABLE a PARTITION OF "Log" FOR VALUES WITH (MODULUS 2, REMAINDER 0) WITH (autovacuum_enabled = off);
               CREATE TABLE b PARTITION OF "Log" FOR VALUES WITH (MODULUS 2, REMAINDER 1) WITH (autovacuum_enabled = off);
               INSERT INTO "Log" SELECT g, g FROM generate_series(1, 70000) g"#,
        )
        .await;
        let found = warnings(&db.server(), r#"SELECT * FROM "Log" WHERE v = 1"#).await;
        assert_eq!(found.len(), 2, "{found:?}");
        assert_has(
            &found.join("\n"),
            &[r#"Full scan of public."Log": reads about 70"#, "no statistics"],
        );
        db.execute("ANALYZE a, b").await;
        let crossed = r#"SELECT * FROM "Log" x, "Log" y, "Log" z WHERE x.k = y.v AND x.v < 100"#;
        assert_has(&warnings(&db.server(), crossed).await[0], &["Join with no condition"]);
        assert_eq!(warnings(&db.server(), r#"SELECT * FROM "Log" WHERE k = 1"#).await, [""; 0]);
    });
}

#[test]
fn a_very_deep_or_very_large_plan_is_cut_and_keeps_its_cost_and_warnings() {
    on_direct_servers(async |db| {
        db.execute(SHOP).await;
        let nested = |depth| {
            let (opening, closing) =
                ("SELECT * FROM (".repeat(depth), " LIMIT 99999) q".repeat(depth));
            format!("{opening}SELECT * FROM orders WHERE total = 5{closing}")
        };
        let server = db.server().with("MAX_OUTPUT_CHARS", "5000");
        let deep = explain(&server, &nested(200)).await;
        assert_has(&deep["warnings"].to_string(), &["Full scan of public.orders"]);
        assert_has(&deep["notes"].to_string(), &["of 201 nodes"]);
        assert_has(deep["plan"].as_str().unwrap(), &["Seq Scan on orders"]);
        assert!(deep.to_string().len() <= 5000);

        let huge = explain(&server, &nested(700)).await;
        assert_has(&huge["notes"].to_string(), &["only its first part"]);
        assert!(huge["total_cost"].as_f64().unwrap() >= deep["total_cost"].as_f64().unwrap());
    });
}

#[test]
fn plans_with_hypothetical_indexes_and_names_the_one_that_is_wrong() {
    with_hypopg(async |db| {
        db.execute(SHOP).await;
        let query = "SELECT * FROM orders WHERE total = $1";
        let with = |indexes: Value| json!({ "query": query, "params": ["5"], "hypothetical_indexes": indexes });
        let both = "CREATE INDEX ON customers (name); create unique index concurrently i on orders (total);";
        let result = db.server().json("explain_query", with(json!(both))).await;
        let tried = &result["hypothetical_indexes"];
        assert_eq!((&tried[0]["used"], &tried[1]["used"]), (&json!(false), &json!(true)));
        assert_has(result["plan"].as_str().unwrap(), &[tried[1]["name"].as_str().unwrap()]);
        assert!(result["total_cost"].as_f64().unwrap() < 10.0);
        assert_eq!(result["warnings"], json!([]));

        for (index, expected) in [
            ("CREATE INDEX ON orders (nope)", "Hypothetical index 2 could not be made"),
            ("CREATE INDEX ON orders (total", "Hypothetical index 2 could not be made"),
            ("CREATE INDEX ON orders (total); DROP TABLE orders", "not \"DROP TABLE orders\""),
            ("orders(total)", "like CREATE INDEX ON"),
        ] {
            let indexes = json!(["CREATE INDEX ON orders (total)", index]);
            assert_has(&db.admin().error("explain_query", with(indexes)).await, &[expected]);
        }
        assert_eq!(
            db.value("SELECT count(*) FROM pg_indexes WHERE schemaname = 'public'").await,
            "1"
        );

        let stranger = db.server_as(&db.role("stranger", "").await);
        assert_has(
            &stranger.error("explain_query", with(json!(both))).await,
            &["USAGE on schema", "Add ons"],
        );
    });
}

#[test]
fn without_hypopg_it_says_how_to_install_it() {
    on_every_backend(async |db| {
        let arguments =
            json!({ "query": "SELECT 1", "hypothetical_indexes": ["CREATE INDEX ON t (a)"] });
        assert_has(
            &db.server().error("explain_query", arguments).await,
            &["CREATE EXTENSION hypopg"],
        );
    });
}

#[test]
fn pooled_connections_keep_no_index_of_ours_and_lend_us_none_of_theirs() {
    on_small_pool(async |db, url| {
        db.execute(SHOP).await;
        let server = db.server_at(url).with("ALLOW_PRIVILEGED_LOGIN", "true");
        // Two open transactions hold both of the pool's connections.
        let on_both = async |sql: &str| {
            let mut clients = Vec::new();
            for _ in 0..2 {
                let (client, connection) =
                    tokio_postgres::connect(url.as_str(), tokio_postgres::NoTls).await.unwrap();
                tokio::spawn(connection);
                client.batch_execute("BEGIN").await.unwrap();
                clients.push(client);
            }
            let mut rows = 0;
            for client in &clients {
                let messages = client.simple_query(&format!("{sql}; COMMIT")).await.unwrap();
                rows += messages
                    .iter()
                    .filter(|m| matches!(m, tokio_postgres::SimpleQueryMessage::Row(_)))
                    .count();
            }
            rows
        };
        let left = r#"SELECT * FROM "Add ons".hypopg()"#;
        let (query, index) =
            ("SELECT * FROM orders WHERE total = 5", "CREATE INDEX ON orders (total)");
        for (tool, arguments, fails) in [
            ("explain_query", json!({ "query": query, "hypothetical_indexes": [index] }), false),
            (
                "explain_query",
                json!({ "query": "SELECT 1 / 0", "hypothetical_indexes": [index] }),
                true,
            ),
            (
                "explain_query",
                json!({ "query": query, "hypothetical_indexes": [index, "CREATE INDEX ON x (y)"] }),
                true,
            ),
            ("suggest_indexes", json!({ "queries": [query] }), false),
        ] {
            assert_eq!(server.call(tool, arguments.clone()).await["isError"] == true, fails);
            assert_eq!(on_both(left).await, 0, "{arguments}");
        }

        on_both(&format!(r#"SELECT "Add ons".hypopg_create_index('{index}')"#)).await;
        assert_eq!(on_both(left).await, 2);
        let other =
            json!({ "query": query, "hypothetical_indexes": ["CREATE INDEX ON customers (id)"] });
        for arguments in [json!({ "query": query }), other] {
            assert_has(&server.text("explain_query", arguments).await, &["Seq Scan on orders"]);
        }
    });
}

#[test]
fn a_join_through_a_subquery_or_a_whole_row_has_a_condition() {
    on_every_backend(async |db| {
        db.execute(SHOP).await;
        for query in [
            "SELECT * FROM customers a JOIN customers b USING (region) WHERE a.region = (SELECT min(id) FROM customers)",
            "SELECT * FROM customers c, json_each(to_json(c))",
        ] {
            assert_eq!(warnings(&db.server(), query).await, [""; 0], "{query}");
        }
    });
}
