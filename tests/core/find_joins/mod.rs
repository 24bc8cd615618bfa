mod inference;
mod ranking;
mod views;

use serde_json::{Value, json};

use crate::support::{
    Database, Server, assert_has, on_direct_servers, on_every_backend, on_newest_server,
    on_real_servers,
};

/// The paths, each of which must run as printed.
async fn paths(server: &Server, from: &str, to: &str) -> Vec<Value> {
    let found = server.json("find_joins", json!({ "from": from, "to": to })).await;
    let paths = found["paths"].as_array().unwrap().clone();
    for path in &paths {
        server.sql(&format!("SELECT count(*) {} WHERE true", path["sql"].as_str().unwrap())).await;
    }
    paths
}

async fn clauses(server: &Server, from: &str, to: &str) -> Vec<String> {
    let paths = paths(server, from, to).await;
    paths
        .iter()
        .map(|path| path["sql"].as_str().unwrap().replace("public.", "").replace('\n', " "))
        .collect()
}

#[test]
fn on_the_demo_one_small_call_shows_how_two_tables_join() {
    on_every_backend(async |db| {
        db.execute(include_str!("../../../sql/demo/shop.sql")).await;
        let server = db.server();
        let found = paths(&server, "customers", "products").await;
        assert_eq!(
            found[0]["tables"],
            json!(["public.customers", "public.reviews", "public.products"])
        );
        assert_eq!(
            found[1]["tables"],
            json!(["public.customers", "public.orders", "public.order_items", "public.products"])
        );
        assert_eq!(
            clauses(&server, "shipments", "order_items").await[0],
            "FROM shipments JOIN order_items ON order_items.order_id = shipments.order_id AND order_items.line = shipments.line"
        );
        assert_eq!(
            clauses(&server, "orders", "addresses").await[..2],
            ["billing", "shipping"].map(|kind| format!(
                "FROM orders JOIN addresses ON addresses.id = orders.{kind}_address_id"
            ))
        );
        assert_eq!(
            clauses(&server, "categories", "categories").await,
            [
                "FROM categories JOIN categories AS categories_2 ON categories_2.id = categories.parent_id /* drops rows whose key is NULL */",
                "FROM categories JOIN categories AS categories_2 ON categories_2.parent_id = categories.id /* multiplies rows */",
            ]
        );
        let orders = server.text("describe_table", json!({ "table": "orders" })).await;
        assert_has(&orders, &["'placed', 'paid', 'shipped', 'delivered', 'cancelled'"]);
        // The sizes are the same everywhere, so one back end tries every pair.
        if db.backend.name != "PostgreSQL 18" {
            return;
        }
        let tables = db.column("SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition").await;
        for (index, from) in tables.iter().enumerate() {
            let description = server.text("describe_table", json!({ "table": from })).await;
            for to in &tables[..index] {
                let joins = server.text("find_joins", json!({ "from": from, "to": to })).await;
                assert_has(&joins, &["JOIN"]);
                assert!(joins.len() + description.len() < 4_000, "{description}\n{joins}");
            }
        }
    });
}

#[test]
fn the_clause_runs_whatever_the_names() {
    on_every_backend(async |db| {
        let long = "n".repeat(63);
        db.execute(&format!(
            r#"CREATE SCHEMA "Other Side"; CREATE TABLE "user" ("select" text COLLATE "C" PRIMARY KEY);
               CREATE TABLE "Other Side"."user" ("I""d" int PRIMARY KEY, "From" text COLLATE "POSIX" UNIQUE REFERENCES public."user");
               CREATE TABLE t_2 (id int PRIMARY KEY, U&"a\000a```\\" int REFERENCES "Other Side"."user");
               CREATE TABLE {long} (id int PRIMARY KEY, up int REFERENCES {long}, "*/" int REFERENCES t_2);
               INSERT INTO "user" VALUES ('a'); INSERT INTO "Other Side"."user" VALUES (1, 'a');
               INSERT INTO t_2 VALUES (2, 1); INSERT INTO {long} VALUES (3, 3, 2), (4, 3, 2)"#
        ))
        .await;
        let server = db.server();
        let found = paths(&server, "user", &long).await;
        assert_eq!(found.len(), 1);
        let sql = found[0]["sql"].as_str().unwrap();
        assert_eq!(db.value(&format!("SELECT count(*) {sql}")).await, "2");
        let steps = found[0]["steps"].as_array().unwrap();
        assert_eq!(
            steps.iter().map(|step| &step["multiplies_rows"]).collect::<Vec<_>>(),
            [false, true, true]
        );
        assert_has(
            &server.text("find_joins", json!({ "from": "user", "to": long })).await,
            &["````sql\n", sql],
        );
        assert_eq!(paths(&server, &long, "user").await.len(), 1);
        assert_eq!(paths(&server, &long, &long).await.len(), 2);
    });
}

#[test]
fn keys_on_partitions_count_once_for_their_parent() {
    on_every_backend(async |db| {
        db.execute(
            "CREATE TABLE client (id int PRIMARY KEY) PARTITION BY HASH (id);
             CREATE TABLE client_0 PARTITION OF client FOR VALUES WITH (MODULUS 2, REMAINDER 0);
             CREATE TABLE client_1 PARTITION OF client FOR VALUES WITH (MODULUS 2, REMAINDER 1);
             CREATE TABLE payment (year int, client int NOT NULL) PARTITION BY LIST (year);
             CREATE TABLE payment_1 PARTITION OF payment FOR VALUES IN (1);
             CREATE TABLE payment_2 (client int NOT NULL, year int); ALTER TABLE payment ATTACH PARTITION payment_2 DEFAULT;
             ALTER TABLE payment_1 ADD FOREIGN KEY (client) REFERENCES client;
             ALTER TABLE payment_2 ADD FOREIGN KEY (client) REFERENCES client",
        )
        .await;
        assert_eq!(
            clauses(&db.server(), "payment", "client").await,
            [
                "FROM payment JOIN client ON client.id = payment.client /* key declared on partitions only */"
            ]
        );
        assert_eq!(
            clauses(&db.server(), "client", "payment_2").await,
            ["FROM client JOIN payment_2 ON payment_2.client = client.id /* multiplies rows */"]
        );
    });
}

#[test]
fn a_temporal_key_joins_on_overlap() {
    on_newest_server(async |db| {
        db.execute(
            "CREATE TABLE price (id int4range, valid daterange, PRIMARY KEY (id, valid WITHOUT OVERLAPS));
             CREATE TABLE offer (id int4range NOT NULL, valid daterange NOT NULL, FOREIGN KEY (id, PERIOD valid) REFERENCES price)",
        )
        .await;
        assert_eq!(
            clauses(&db.server(), "offer", "price").await,
            [
                "FROM offer JOIN price ON price.id = offer.id AND price.valid && offer.valid /* multiplies rows */"
            ]
        );
    });
}

#[test]
fn no_path_is_a_plain_answer_and_none_leads_through_what_is_unreadable() {
    on_real_servers(async |db| {
        let role = db.role("clerk", "").await;
        db.execute(&format!(
            "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY); CREATE SCHEMA closed;
             CREATE TABLE secret (a int REFERENCES a, b int REFERENCES b, a2 int REFERENCES a);
             CREATE TABLE partly (a int REFERENCES a, b int REFERENCES b); CREATE TABLE closed.link (a int REFERENCES a, b int REFERENCES b);
             GRANT SELECT ON a, b, closed.link TO {role}; GRANT SELECT (a) ON partly TO {role}"
        ))
        .await;
        assert_eq!(paths(&db.server(), "a", "b").await.len(), 4);
        assert_eq!(paths(&db.server(), "a", "a").await.len(), 2);
        let server = db.server_as(&role);
        assert_eq!(paths(&server, "a", "partly").await.len(), 1);
        for to in ["a", "b"] {
            assert!(paths(&server, "a", to).await.is_empty());
            assert_has(
                &server.text("find_joins", json!({ "from": "a", "to": to })).await,
                &["No foreign-key path"],
            );
        }
        let error = server.error("find_joins", json!({ "from": "a", "to": "party" })).await;
        assert_has(&error, &["no table or view \"party\"", "Did you mean public.partly?"]);
    });
}

/// Tables `t0` and up, with a key for each `(child, parent)`.
async fn create_graph(db: &Database, tables: usize, keys: &[(usize, usize)]) {
    let tables = (0..tables).map(|n| format!("CREATE TABLE t{n} (id int PRIMARY KEY);"));
    let keys = keys.iter().enumerate();
    let keys = keys.map(|(n, (child, parent))| {
        format!("ALTER TABLE t{child} ADD k{n} int REFERENCES t{parent};")
    });
    db.execute(&tables.chain(keys).collect::<String>()).await;
}

#[test]
fn countless_paths_and_long_ones_are_announced_in_the_same_round_trips() {
    on_direct_servers(async |db| {
        // Two keys a link make 2^n shortest paths of n joins.
        let keys: Vec<_> = (1..120).flat_map(|n| [(n, n - 1); 2]).collect();
        create_graph(db, 120, &keys).await;
        let flights = async |tool: &str, arguments: Value| {
            let server = db.server();
            (server.json(tool, arguments).await, server.host.flights.get())
        };
        let (_, one_statement) = flights("execute_sql", json!({ "query": "SELECT 1" })).await;
        for (tool, arguments, expected) in [
            (
                "find_joins",
                json!({ "from": "t0", "to": "t5" }),
                "showing 20 paths, and there are more",
            ),
            ("find_joins", json!({ "from": "t0", "to": "t60" }), "to fit 25000 characters"),
            ("find_joins", json!({ "from": "t0", "to": "t119" }), "has 119 joins"),
            ("describe_table", json!({ "table": "T5" }), "public.t6"),
            ("list_tables", json!({ "search": "k23" }), "column k237"),
        ] {
            let (found, count) = flights(tool, arguments).await;
            assert_has(&found.to_string(), &[expected]);
            assert_eq!(count, one_statement, "{tool}");
        }
    });
}
