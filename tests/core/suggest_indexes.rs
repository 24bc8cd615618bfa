mod expressions;
mod recorded;
mod searches;
mod skew;

use serde_json::{Value, json};

use crate::support::{
    Database, Server, assert_has, on_direct_servers, on_every_backend, on_real_servers, with_hypopg,
};

const SHOP: &str = r#"
    CREATE SCHEMA "My Shop";
    CREATE TABLE users AS
        SELECT g AS id, ('User' || g || '@example.com')::varchar(80) AS email, 'n' || g AS name,
               jsonb_build_object('ref', 'r' || g, 'plan', 'p' || g % 30) AS data
        FROM generate_series(1, 8000) g;
    CREATE TABLE orders AS
        SELECT g AS id, g % 8000 AS user_id, g % 100 AS shop, g % 4 AS state, g * 7 % 20011 AS total,
               timestamptz '2030-01-01' + g * 7 % 20011 * interval '1 hour' AS at
        FROM generate_series(1, 20000) g;
    CREATE TABLE "My Shop"."Line ""Item""" AS SELECT g AS "Order Id", g AS "user" FROM generate_series(1, 8000) g;
    CREATE TABLE events (day int, device int) PARTITION BY RANGE (day);
    CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (50);
    CREATE TABLE late PARTITION OF events FOR VALUES FROM (50) TO (100);
    INSERT INTO events SELECT g % 100, g FROM generate_series(1, 16000) g;
    CREATE TABLE tiny AS SELECT generate_series(1, 100) AS id;
    ALTER TABLE users ADD PRIMARY KEY (id); ALTER TABLE orders ADD PRIMARY KEY (id);
    ANALYZE users, orders, "My Shop"."Line ""Item""", early, late, tiny"#;

/// Each query, and the indexes that it should get with or without hypopg.
#[rustfmt::skip]
const CASES: &[(&str, &[&str])] = &[
    ("SELECT * FROM orders WHERE 5 = user_id", &["public.orders (user_id)"]),
    ("SELECT * FROM orders WHERE total > 19000 AND shop = 3", &["public.orders (shop, total)"]),
    ("SELECT * FROM orders WHERE shop = 3 ORDER BY at DESC LIMIT 5", &["public.orders (shop, at)"]),
    ("SELECT * FROM orders ORDER BY shop, at DESC NULLS LAST LIMIT 5", &["public.orders (shop, at DESC NULLS LAST)"]),
    ("SELECT max(total) FROM orders", &["public.orders (total)"]),
    ("SELECT * FROM orders WHERE user_id = 1 OR total = 2", &["public.orders (total)", "public.orders (user_id)"]),
    ("SELECT * FROM users u JOIN orders o ON o.user_id = u.id WHERE u.id < 4", &["public.orders (user_id)"]),
    ("SELECT * FROM users u JOIN orders o ON o.user_id = u.id WHERE u.name = 'n5'", &["public.orders (user_id)", "public.users (name)"]),
    ("SELECT * FROM users WHERE email IN ('a', 'b')", &["public.users (email)"]),
    ("SELECT * FROM users WHERE lower(email) = 'user5@example.com'", &["public.users (lower((email)::text))"]),
    ("SELECT * FROM users WHERE data->>'ref' = 'r5'", &["public.users ((data ->> 'ref'::text))"]),
    ("SELECT * FROM users WHERE name LIKE 'n555%'", &["public.users (name text_pattern_ops)"]),
    (r#"SELECT * FROM "My Shop"."Line ""Item""" "a.b" WHERE "Order Id" = 5"#, &[r#""My Shop"."Line ""Item""" ("Order Id")"#]),
    (r#"SELECT * FROM "My Shop"."Line ""Item""" WHERE "user" = 5"#, &[r#""My Shop"."Line ""Item""" ("user")"#]),
    ("SELECT * FROM events WHERE device = 5", &["public.events (device)"]),
    ("SELECT * FROM events e ORDER BY device LIMIT 5", &["public.events (device)"]),
    ("SELECT * FROM orders WHERE at::date = '2030-02-02' AND user_id = 5", &["public.orders (user_id)"]),
    ("SELECT * FROM orders WHERE user_id = (SELECT max(id) FROM tiny) AND shop NOT IN (TABLE tiny)", &["public.orders (user_id)"]),
    ("SELECT max(total) FILTER (WHERE shop > 1) FROM orders", &[]),
    ("SELECT * FROM orders WHERE id = 5", &[]),
    ("SELECT * FROM orders WHERE total > 5", &[]),
    ("SELECT * FROM orders o JOIN users u ON u.id = o.user_id", &[]),
    ("SELECT shop FROM orders GROUP BY 1 HAVING count(id) = 1 ORDER BY sum(total) LIMIT 1", &[]),
    ("SELECT * FROM tiny WHERE id = 5", &[]),
    ("SELECT * FROM pg_proc WHERE prosrc = 'x'", &[]),
];

async fn suggest(server: &Server, queries: &[&str]) -> Value {
    server.json("suggest_indexes", json!({ "queries": queries })).await
}

fn suggestions(result: &Value) -> &Vec<Value> {
    result["suggestions"].as_array().unwrap()
}

/// What follows ON, sorted.
fn targets(result: &Value) -> Vec<&str> {
    let statements = suggestions(result).iter().map(|one| one["sql"].as_str().unwrap());
    let mut targets: Vec<&str> =
        statements.map(|sql| sql.split_once(" ON ").unwrap().1.trim_end_matches(';')).collect();
    targets.sort_unstable();
    targets
}

/// Builds what is suggested for `asked`. Postgres must use each index for `run`, and none may come
/// again. Gives the reply, and the plan that was run with them. They are then dropped.
async fn proven(db: &Database, asked: &str, run: &str, expected: &[&str]) -> (Value, String) {
    let server = db.server();
    let result = suggest(&server, &[asked]).await;
    assert_eq!(targets(&result), expected, "{asked}\n{result}");
    assert_ne!(result["queries"][0]["status"], "skipped", "{result}");
    let names: Vec<String> = (0..expected.len()).map(|number| format!("new_{number}")).collect();
    for (one, name) in suggestions(&result).iter().zip(&names) {
        db.execute(&one["sql"].as_str().unwrap().replacen(" ON ", &format!(" {name} ON "), 1))
            .await;
    }
    let plan = db.column(&format!("EXPLAIN ANALYZE {run}")).await.join("\n");
    if !names.is_empty() {
        let is_used = |name: &String| plan.contains(name) || plan.contains("_idx on part_");
        assert!(names.iter().all(is_used), "{run}\n{plan}");
        assert_eq!(targets(&suggest(&server, &[asked]).await), [""; 0], "{asked}");
        db.execute(&format!("DROP INDEX {}", names.join(", "))).await;
    }
    (result, plan)
}

/// Builds each suggestion as printed: Postgres must use it, its size must be near, and it must not come again.
async fn check_cases(db: &Database, verified: bool) {
    db.execute(SHOP).await;
    let server = db.server();
    let ours = "FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE relname LIKE '%\\_idx' AND c.oid > 16383";
    for (query, expected) in CASES {
        let result = suggest(&server, &[query]).await;
        assert_eq!(targets(&result), *expected, "{query}\n{result}");
        assert_ne!(result["queries"][0]["status"], "skipped", "{result}");
        if expected.is_empty() {
            continue;
        }
        assert_eq!(db.value(&format!("SELECT count(*) {ours}")).await, "0");
        let mut predicted = 0.0;
        for one in suggestions(&result) {
            assert_eq!(
                (&one["verified"], one["cost_after"].is_number()),
                (&json!(verified), verified)
            );
            assert!(
                one["cost_after"].as_f64().unwrap_or(0.0) < one["cost_before"].as_f64().unwrap()
            );
            predicted += one["estimated_size_bytes"].as_f64().unwrap();
            db.execute(one["sql"].as_str().unwrap()).await;
        }
        let real: f64 =
            db.value(&format!("SELECT sum(pg_relation_size(c.oid)) {ours}")).await.parse().unwrap();
        assert!((0.5..2.0).contains(&(predicted / real)), "{query}: {predicted} for {real}");
        assert_has(&db.column(&format!("EXPLAIN {query}")).await.join("\n"), &["_idx"]);
        assert_eq!(targets(&suggest(&server, &[query]).await), [""; 0], "{query}");
        let built =
            db.column(&format!("SELECT c.oid::regclass {ours} AND NOT relispartition")).await;
        db.execute(&format!("DROP INDEX {}", built.join(", "))).await;
    }
}

#[test]
fn the_planner_picks_indexes_that_work_as_printed() {
    with_hypopg(async |db| check_cases(db, true).await);
}

#[test]
fn without_hypopg_the_same_indexes_come_unverified() {
    on_every_backend(async |db| {
        check_cases(db, false).await;
        let text = db.server().text("suggest_indexes", json!({ "queries": CASES[0].0 })).await;
        let sql = "```sql\nCREATE INDEX CONCURRENTLY ON public.orders (user_id);\n```";
        assert_has(&text, &[sql, "unverified", "CREATE EXTENSION hypopg"]);
    });
}

#[test]
fn placeholders_and_writes_are_planned_for_a_login_that_can_only_read() {
    on_every_backend(async |db| {
        db.execute(SHOP).await;
        let queries = [
            "SELECT $4, concat($7, id), $8 * $9 FROM orders WHERE user_id = $2 LIMIT $5 OFFSET $6",
            "SELECT extract($3 FROM at), date $4 FROM orders WHERE user_id = $1 AND at - interval $2 < now()",
            "SELECT date_trunc($1, at), count(*) FROM orders WHERE user_id = $2 GROUP BY date_trunc($3, at)",
            "SELECT * FROM orders WHERE user_id = ANY($1) FETCH FIRST $2 ROWS ONLY",
            "SELECT * FROM orders WHERE user_id IN ($1, $2) AND ($3 IS NULL OR state = $3)",
            "UPDATE ONLY orders o SET state = $1, shop = (total IS DISTINCT FROM 1)::int WHERE user_id = $2 RETURNING id",
            "UPDATE orders SET state = 0 FROM tiny t WHERE t.id = shop AND user_id = 5",
            "WITH t AS (SELECT 1 AS n) DELETE FROM orders AS o USING t WHERE o.user_id = t.n",
            "DELETE FROM orders WHERE id = (SELECT id FROM orders WHERE user_id = $1 FOR UPDATE SKIP LOCKED LIMIT $2)",
            "SELECT * FROM orders WHERE user_id = $1 AND at > now() - $2",
            "INSERT INTO tiny SELECT id FROM orders WHERE user_id = $1 ON CONFLICT DO NOTHING",
            "EXPLAIN ANALYZE DELETE FROM orders WHERE user_id = 5;",
            "with update as (select 1 as n) select * from orders, update where user_id = n",
            "with returned as (select 1 as n) delete /* from */ from orders using returned update where user_id = n",
            "UPDATE orders AS set SET state = (SELECT 1 FROM tiny FOR SHARE) WHERE set.user_id = $1 -- last",
            "SELECT substring(at::text FROM 1 FOR key) FROM orders, (SELECT 2 AS key) k WHERE user_id = $1 FOR NO KEY UPDATE OF orders",
            "SELECT interval $1 day, varchar(9) $2, pg_catalog.date $3, smallint $4 FROM orders WHERE user_id = $5",
            "SELECT sum(total) OVER (ROWS BETWEEN $1 PRECEDING AND $2 FOLLOWING), CASE $3 WHEN $4 THEN $5 ELSE $6 END, ($7::int[])[$8]
             FROM orders WHERE user_id = $9 AND at::text NOT LIKE $10 ESCAPE $11 AND shop NOT BETWEEN $12 AND $13",
            "SELECT extract(day FROM at AT TIME ZONE $1) FROM orders WHERE user_id = $2 GROUP BY extract(day FROM at AT TIME ZONE $3)",
        ];
        for query in queries {
            let result = suggest(&db.server(), &[query]).await;
            assert!(targets(&result).join(" ").contains("public.orders (user_id"), "{result}");
        }
        suggest(&db.admin(), &queries).await;
        assert_eq!(
            db.value("SELECT count(*) || ' ' || sum(state) FROM orders").await,
            "20000 30000"
        );

        let mistyped = "SELECT * FROM orders WHERE id = lower($1) AND at > now() - $2";
        assert_has(&suggest(&db.server(), &[mistyped]).await.to_string(), &["integer = text"]);

        let hidden = [
            "SELECT * FROM users WHERE data->>$1 = $2",
            "SELECT * FROM users WHERE name ILIKE '%n555%'",
        ];
        let result = suggest(&db.server(), &hidden).await;
        assert_eq!(targets(&result), [""; 0]);
        assert_has(&result["queries"].to_string(), &["typical values", "GIN"]);
    });
}

#[test]
fn a_statement_that_is_too_much_for_the_parser_is_still_planned() {
    on_real_servers(async |db| {
        db.execute(SHOP).await;
        let others: String = (0..1_200).map(|n| format!(" AND total <> {n}")).collect();
        let query = format!("SELECT * FROM orders WHERE user_id = $1{others} LIMIT $2");
        assert_eq!(targets(&suggest(&db.server(), &[&query]).await), ["public.orders (user_id)"]);
    });
}

#[test]
fn an_existing_index_with_other_parentheses_is_another_index() {
    on_direct_servers(async |db| {
        db.execute(SHOP).await;
        db.execute("CREATE INDEX ON orders ((total + shop * 2))").await;
        let result =
            suggest(&db.server(), &["SELECT * FROM orders WHERE (total + shop) * 2 = 8"]).await;
        assert_eq!(targets(&result), ["public.orders (((total + shop) * 2))"]);
    });
}

#[test]
fn a_bad_statement_is_skipped_with_its_reason_and_nothing_runs() {
    with_hypopg(async |db| {
        db.execute(SHOP).await;
        db.execute("CREATE FUNCTION tripwire() RETURNS int LANGUAGE plpgsql AS $$ BEGIN RAISE 'it ran'; END $$").await;
        let deep = format!("SELECT {}1{}", "(".repeat(40_000), ")".repeat(40_000));
        let queries = [
            "SELECT * FROM nowhere WHERE a = $1",
            "DROP TABLE orders; SELEC 1",
            "WITH gone AS (DELETE FROM orders WHERE id = $1 RETURNING id) TABLE gone",
            "SELECT $1) q) DELETE FROM orders WHERE id IN ((SELECT 1",
            &deep,
            "SELECT tripwire() FROM orders WHERE user_id = $1",
        ];
        let result = suggest(&db.admin(), &queries).await;
        assert_eq!(targets(&result), ["public.orders (user_id)"]);
        assert_eq!(result["suggestions"][0]["queries"], json!([7]));
        for (index, reason) in
            ["42P01", "Only a SELECT", "42601", "Only a SELECT", "42601", "42601"]
                .iter()
                .enumerate()
        {
            assert_has(&result["queries"][index].to_string(), &["skipped", reason]);
        }
        assert_eq!(db.value("SELECT count(*) FROM orders").await, "20000");

        let privileged =
            db.server_at(&db.url).error("suggest_indexes", json!({ "queries": queries })).await;
        assert_has(&privileged, &["ALLOW_PRIVILEGED_LOGIN"]);
        let too_many = json!({ "queries": "SELECT 1;".repeat(21) });
        assert_has(&db.server().error("suggest_indexes", too_many).await, &["1 to 20"]);
    });
}

#[test]
fn one_index_serves_several_queries_and_work_is_bounded() {
    with_hypopg(async |db| {
        db.execute(SHOP).await;
        let queries = [
            "SELECT * FROM orders WHERE shop = 3 AND id + 0 > 0",
            "SELECT * FROM orders WHERE shop = 3 ORDER BY at LIMIT 5",
        ];
        let result = suggest(&db.server(), &queries[1..]).await;
        let today = db.server().json("explain_query", json!({ "query": queries[1] })).await;
        assert_eq!(result["suggestions"][0]["cost_before"].as_f64(), today["total_cost"].as_f64());
        let result = suggest(&db.server(), &queries).await;
        assert_eq!(targets(&result), ["public.orders (shop, at)"]);
        assert_eq!(result["suggestions"][0]["queries"], json!([1, 2]));

        let tests: Vec<String> = (0..1000).map(|n| format!("total + {n} = {n}")).collect();
        let server = db.server();
        suggest(&server, &[&format!("SELECT * FROM orders WHERE {}", tests.join(" AND "))]).await;
        assert!(server.host.flights.get() < 100, "{}", server.host.flights.get());
    });
}

#[test]
fn an_index_that_exists_is_not_repeated_but_a_partial_one_is_no_substitute() {
    on_direct_servers(async |db| {
        db.execute(SHOP).await;
        db.execute(
            "CREATE INDEX ON orders (state DESC, shop, at DESC, id); CREATE INDEX ON users (lower(email), id);
             CREATE INDEX ON orders (user_id) WHERE state = 9",
        )
        .await;
        // So that the plans have full scans whatever exists.
        let role = db.role("scanner", "IN ROLE pg_read_all_data").await;
        db.execute(&format!("ALTER ROLE {role} SET random_page_cost = 1e6")).await;
        let queries = [
            "SELECT * FROM orders WHERE shop = 1 AND state = 1 ORDER BY at LIMIT 1",
            "SELECT * FROM users WHERE lower(email) = 'x'",
            "SELECT * FROM orders WHERE user_id = 1",
        ];
        assert_eq!(
            targets(&suggest(&db.server_as(&role), &queries).await),
            ["public.orders (user_id)"]
        );
    });
}

#[test]
fn with_no_queries_it_takes_the_costliest_that_were_recorded() {
    on_real_servers(async |db| {
        assert_has(
            &db.server().error("suggest_indexes", json!({})).await,
            &["CREATE EXTENSION pg_stat_statements", "`queries`"],
        );
        db.execute(SHOP).await;
        db.execute(r#"CREATE EXTENSION pg_stat_statements SCHEMA "My Shop""#).await;
        for _ in 0..3 {
            db.execute("/* app */ UPDATE orders SET at = at + interval '1 day' WHERE total = 7")
                .await;
        }
        let server = db.server();
        server.sql("SELECT * FROM users WHERE lower(email) = 'x' LIMIT 3").await;
        server.json("list_tables", json!({})).await;
        let own = server.json("suggest_indexes", json!({})).await;
        assert_eq!(targets(&own), ["public.users (lower((email)::text))"]);
        assert_has(&own["notes"].to_string(), &["pg_read_all_stats"]);

        let monitor =
            db.server_as(&db.role("monitor", "IN ROLE pg_read_all_data, pg_read_all_stats").await);
        let all = monitor.json("suggest_indexes", json!({})).await;
        assert_eq!(targets(&all), ["public.orders (total)", "public.users (lower((email)::text))"]);
        assert_eq!(all["queries"].as_array().unwrap().len(), 2, "{all}");
        assert_has(
            &all["queries"].to_string(),
            &[r#""calls":3"#, r#""query":"SELECT * FROM users WHERE"#],
        );
    });
}
