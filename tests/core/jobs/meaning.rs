//! A statement is refused if batches would change what it means.

use serde_json::json;

use super::{COUNTERS, TALLY, batched, finish};
use crate::support::{assert_has, on_direct_servers};

#[test]
fn what_would_mean_something_else_is_refused_with_the_reason() {
    on_direct_servers(async |db| {
        db.execute(COUNTERS).await;
        db.execute(
            "CREATE TABLE other (id int PRIMARY KEY, t_id int REFERENCES t ON DELETE CASCADE); INSERT INTO other VALUES (1, 7);
             CREATE TABLE loose (n int); CREATE VIEW totals AS SELECT sum(n) AS total FROM t;
             CREATE TABLE tree (id int PRIMARY KEY, parent int REFERENCES tree, place int UNIQUE DEFERRABLE);
             CREATE FUNCTION highest() RETURNS int STABLE LANGUAGE sql AS 'SELECT max(n) FROM t'",
        )
        .await;
        let server = db.admin();
        for (query, why) in [
            ("INSERT INTO t VALUES (0)", "one UPDATE or DELETE"),
            ("UPDATE t SET n = 1; UPDATE t SET n = 2", "one UPDATE or DELETE"),
            ("WITH gone AS (DELETE FROM other) UPDATE t SET n = 1", "one UPDATE or DELETE"),
            ("UPDATE t SET n = 1 RETURNING id", "RETURNING"),
            ("UPDATE t SET n = $1", "takes 1 params"),
            ("UPDATE loose SET n = 1", "no primary key"),
            ("UPDATE t SET (n, id) = (1, id + 5000)", "part of the key"),
            ("UPDATE t SET n = (SELECT max(n) + 1 FROM public.t)", "also reads t"),
            ("UPDATE t SET n = b.n + 1 FROM t b WHERE b.id = t.id - 1", "also reads t"),
            ("UPDATE t SET n = total + 1 FROM totals", "also reads t"),
            ("UPDATE t SET n = highest() + 1", "calls highest"),
            ("DELETE FROM t WHERE id > (SELECT count(*) FROM other)", "also reads other"),
            (
                "UPDATE t SET n = 1 WHERE id IN (SELECT t_id FROM other ORDER BY random() LIMIT 1)",
                "random()",
            ),
            ("UPDATE t SET n = 1 FROM other TABLESAMPLE SYSTEM (50)", "TABLESAMPLE"),
            ("DELETE FROM tree", "tree_parent_fkey"),
            ("UPDATE tree SET place = place + 1", "tree_place_key"),
        ] {
            assert_has(
                &server.error("execute_sql", batched(query, 10)).await,
                &["nothing was run", why],
            );
        }
        for safeguard in [json!({ "max_affected_rows": 5 }), json!({ "undo": true })] {
            let mut arguments = batched("DELETE FROM t", 10);
            arguments.as_object_mut().unwrap().extend(safeguard.as_object().unwrap().clone());
            assert_has(&server.error("execute_sql", arguments).await, &["cannot go with"]);
        }
        assert_eq!(db.value(TALLY).await, "0:1000");

        let joined = "WITH o AS (TABLE other) UPDATE t SET n = 1 + floor(random())::int FROM o WHERE t_id = t.id";
        finish(&server, server.json("execute_sql", batched(joined, 300)).await["job"].take()).await;
        assert_eq!(db.value(TALLY).await, "0:999 1:1");
    });
}

#[test]
fn a_trigger_that_moves_a_row_ahead_fails_the_job_before_the_row_changes_twice() {
    on_direct_servers(async |db| {
        db.execute(COUNTERS).await;
        db.execute(
            "DELETE FROM t WHERE id = 900;
             CREATE FUNCTION jump() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN IF NEW.id = 150 THEN NEW.id = 900; END IF; RETURN NEW; END';
             CREATE TRIGGER jump BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION jump()",
        )
        .await;
        let server = db.admin();
        let job = finish(
            &server,
            server.json("execute_sql", batched("UPDATE t SET n = n + 1", 100)).await["job"].take(),
        )
        .await;
        assert_has(job["message"].as_str().unwrap(), &["later key"]);
        assert_eq!(db.value(TALLY).await, "0:899 1:100");
    });
}
