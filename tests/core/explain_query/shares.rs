//! Own times add up to the clock, own costs to the plan's, and the heaviest node is the slow one.

use serde_json::{Value, json};

use crate::support::{Database, assert_has, on_direct_servers, on_real_servers};

/// `slow` takes 10 ms for each row, so the node that calls it is known to be the slow one.
async fn set_up(db: &Database) {
    db.execute(&format!(
        "CREATE TABLE t AS SELECT generate_series(1, 30) AS n; CREATE TABLE u AS TABLE t;
         CREATE TABLE wide (LIKE t, pad char(900)) WITH (parallel_workers = 2, fillfactor = 10);
         INSERT INTO wide SELECT n, '' FROM t; CREATE TABLE one AS SELECT 1 AS n;
         CREATE TABLE keyed AS SELECT generate_series(1, 5000) AS n; CREATE INDEX ON keyed (n);
         ANALYZE t, u, wide, one, keyed;
         CREATE FUNCTION slow(n int) RETURNS int STABLE PARALLEL SAFE COST 10000 LANGUAGE plpgsql
             AS 'BEGIN PERFORM pg_sleep(0.01); RETURN n; END';
         ALTER DATABASE {} SET parallel_setup_cost = 0; ALTER DATABASE {0} SET jit = off",
        db.name
    ))
    .await;
}

fn sum(nodes: &[Value], field: &str) -> f64 {
    nodes.iter().map(|node| node[field].as_f64().unwrap()).sum()
}

fn heaviest<'a>(nodes: &'a [Value], field: &str) -> &'a Value {
    let weight = |node: &Value| node[field].as_f64().unwrap();
    nodes.iter().max_by(|one, other| weight(one).total_cmp(&weight(other))).unwrap()
}

/// A sleep can only run long, and a busy machine would have to stall another node for longer still.
#[test]
fn the_slow_scan_is_named_wherever_it_stands() {
    const SLOW: &str = "(SELECT n FROM t WHERE slow(n) > 0 OFFSET 0)";
    on_direct_servers(async |db| {
        set_up(db).await;
        for shape in [
            "WITH c AS SLOW SELECT * FROM c WHERE n > (SELECT avg(n) FROM c)",
            "WITH c AS SLOW SELECT count(*) FROM c a JOIN c b USING (n)",
            "WITH c AS SLOW SELECT (SELECT max(n) FROM c), (SELECT min(n) FROM c), count(*) FROM c",
            "WITH c AS MATERIALIZED SLOW, d AS (SELECT n + 1 AS n FROM c) TABLE d UNION ALL TABLE d",
            "WITH c AS SLOW SELECT * FROM u WHERE n IN (TABLE c) OR n NOT IN (TABLE c)",
            "WITH c AS MATERIALIZED SLOW SELECT (SELECT count(*) FROM c WHERE c.n < u.n) FROM u",
            "WITH RECURSIVE c AS (SLOW UNION SELECT n + 1 FROM c WHERE n < 40) SELECT count(*) FROM c",
            "SELECT count(*) FROM u WHERE n < (SELECT sum(n) FROM SLOW s)",
            "SELECT * FROM u ORDER BY n LIMIT (SELECT count(*) FROM SLOW s)",
            "SELECT * FROM keyed WHERE n = (SELECT max(n) FROM SLOW s)",
            "SELECT * FROM u WHERE n > (SELECT min(n) FROM one WHERE n < (SELECT max(n) FROM SLOW s))",
            "SELECT * FROM u WHERE n NOT IN SLOW",
            "SELECT (SELECT max(t.n) FROM t WHERE t.n = u.n AND slow(t.n) > 0) FROM u",
            "SELECT * FROM u JOIN keyed k ON k.n = (SELECT t.n FROM t WHERE t.n = u.n AND slow(t.n) > 0)",
            "SELECT count(*) FROM wide WHERE n < (SELECT max(n) FROM SLOW s) AND length(pad) < 5",
            "SELECT * FROM SLOW s JOIN u USING (n) ORDER BY 1",
        ] {
            let query = shape.replace("SLOW", SLOW);
            let arguments = json!({ "query": query, "analyze": true });
            let result = db.server().json("explain_query", arguments).await;
            let nodes = result["nodes"].as_array().unwrap();
            let (clock, slowest) = (sum(&nodes[..1], "total_ms"), heaviest(nodes, "own_ms"));
            let plan = format!(
                "{query}\n{}\n{:#}",
                result["plan"].as_str().unwrap(),
                result["slowest_nodes"]
            );
            assert!((sum(nodes, "own_ms") - clock).abs() < 0.1 + clock / 1000.0, "{plan}");
            assert!(slowest["label"].as_str().unwrap().ends_with("Seq Scan on t"), "{plan}");
            assert!(slowest["own_ms"].as_f64().unwrap() >= 270.0, "{plan}");
            assert_eq!(result["slowest_nodes"][0]["node_id"], slowest["id"]);
        }
    });
}

#[test]
fn work_that_one_process_did_counts_in_full_and_shared_work_once() {
    on_real_servers(async |db| {
        set_up(db).await;
        db.execute(&format!(
            "ALTER TABLE t SET (parallel_workers = 0); ALTER DATABASE {} SET parallel_tuple_cost = 0",
            db.name
        ))
        .await;
        for (query, above, slow_node, least_ms) in [
            (
                "SELECT count(*) FROM wide WHERE slow(n) > 0",
                "Gather",
                "Parallel Seq Scan on wide",
                90.0,
            ),
            (
                "SELECT count(*) FROM (SELECT n FROM t WHERE slow(n) + slow(n) + slow(n) > 0
                 UNION ALL SELECT n FROM wide WHERE n > 0 OR slow(n) > 0) s",
                "Parallel Append",
                "Seq Scan on t",
                600.0,
            ),
        ] {
            let arguments = json!({ "query": query, "analyze": true });
            let result = db.server().json("explain_query", arguments).await;
            let (nodes, plan) =
                (result["nodes"].as_array().unwrap(), result["plan"].as_str().unwrap());
            assert_has(plan, &[above]);
            let slow = nodes.iter().find(|node| node["label"] == slow_node).expect(plan);
            assert!(slow["own_ms"].as_f64().unwrap() >= least_ms, "{result:#}");
            assert!(
                (sum(nodes, "own_ms") - sum(&nodes[..1], "total_ms")).abs() < 0.1,
                "{result:#}"
            );
        }
    });
}

#[test]
fn a_subquery_has_the_cost_of_all_its_runs() {
    on_direct_servers(async |db| {
        db.execute(
            "CREATE TABLE o AS SELECT n, n % 50 AS c FROM generate_series(1, 20000) n;
             CREATE TABLE c AS SELECT generate_series(1, 200) AS id; ANALYZE o, c",
        )
        .await;
        for (query, costliest, least_share) in [
            ("SELECT id, (SELECT max(n) FROM o WHERE o.c = id) FROM c", "on o", 0.95),
            ("SELECT id FROM c WHERE 5 < (SELECT count(*) FROM o WHERE o.c = id)", "on o", 0.95),
            ("SELECT sum((SELECT max(n) FROM o WHERE o.c = id)) FROM c", "on o", 0.95),
            (
                "SELECT id FROM c WHERE id = 1 OR EXISTS (SELECT FROM o WHERE n + c < id AND n = id + c)",
                "on o",
                0.9,
            ),
            // These subqueries run once, so the outer scan is what costs.
            ("SELECT * FROM o WHERE c NOT IN (TABLE c)", "on o", 0.95),
            ("SELECT (SELECT max(id) FROM c WHERE id < n) FROM o WHERE n = 7", "on o", 0.95),
        ] {
            let result = db.server().json("explain_query", json!({ "query": query })).await;
            let (nodes, total) =
                (result["nodes"].as_array().unwrap(), result["total_cost"].as_f64().unwrap());
            let node = heaviest(nodes, "own_cost");
            assert!(node["label"].as_str().unwrap().ends_with(costliest), "{result:#}");
            assert!(node["own_cost"].as_f64().unwrap() / total >= least_share, "{result:#}");
            assert!((sum(nodes, "own_cost") - total).abs() < 0.1, "{result:#}");
        }
    });
}

#[test]
fn a_count_that_workers_averaged_has_no_false_digits() {
    on_real_servers(async |db| {
        db.execute(&format!(
            "CREATE TABLE t WITH (parallel_workers = 2) AS SELECT generate_series(1, 200000) AS n; ANALYZE t;
             ALTER DATABASE {} SET parallel_setup_cost = 0",
            db.name
        ))
        .await;
        let arguments = json!({ "query": "SELECT * FROM t WHERE n < 0", "analyze": true });
        let result = db.server().json("explain_query", arguments).await;
        assert_has(result["plan"].as_str().unwrap(), &["Parallel Seq Scan"]);
        assert_has(result["warnings"][0].as_str().unwrap(), &[" 200000 rows and threw away"]);
    });
}
