//! Each warning is provoked, has a healthy twin that gets none, and is cured by its own advice.

use serde_json::json;

use super::{
    case::{Case, statements},
    kinds,
};
use crate::support::{on_direct_servers, on_servers_with};

/// No table has more rows than ANALYZE samples, so the statistics are the same each time.
/// Awkward names show that advice quotes them.
const TABLES: &str = r#"
    CREATE SCHEMA "My app";
    CREATE TABLE "My app"."Order" WITH (autovacuum_enabled = off) AS
        SELECT g AS id, g % 100 AS "City", g % 100 AS "zip code", g / 100 % 7 AS day, g % 1500 AS "user",
               ('U' || g)::varchar AS email, timestamptz '2030-01-01' + g * interval '10 min' AS at, md5(g::text) AS note
        FROM generate_series(1, 30000) g;
    ALTER TABLE "My app"."Order" ADD PRIMARY KEY (id);
    CREATE INDEX ON "My app"."Order" (email);
    CREATE INDEX ON "My app"."Order" (at);
    ANALYZE "My app"."Order""#;

#[test]
fn a_misestimate_is_told_apart_by_its_cause() {
    on_direct_servers(async |db| {
        db.execute(TABLES).await;
        db.execute(
            r#"CREATE TABLE kinds WITH (autovacuum_enabled = off) AS
                   SELECT CASE WHEN g <= 200 THEN 1 WHEN g <= 400 THEN 2 ELSE g END AS "Kind" FROM generate_series(1, 9000) g;
               UPDATE kinds SET "Kind" = 0 WHERE "Kind" > 5000;
               CREATE TABLE small WITH (autovacuum_enabled = off) AS
                   SELECT g % 50 AS a, g % 50 AS b, g / 50 % 50 AS c, (g % 2)::text AS t FROM generate_series(1, 9000) g"#,
        )
        .await;
        db.execute(r#"ALTER TABLE kinds ALTER "Kind" SET STATISTICS 1; ANALYZE kinds, small"#)
            .await;
        let case = Case::new(db, true);

        case.is_healthy("SELECT * FROM small WHERE a = 1 AND c = 1").await;
        case.is_healthy("SELECT a, c FROM small GROUP BY a, c").await;
        let correlated = r#"SELECT * FROM ORDERS WHERE "City" = 1 AND "zip code" = 1"#;
        case.is_cured(
            correlated,
            "correlated_columns",
            &["expected 3 rows", "were 300", r#"ON "City", "zip code""#],
        )
        .await;

        case.is_healthy("SELECT * FROM small WHERE t = '1'").await;
        case.is_cured(
            "SELECT * FROM small WHERE lower(t) = '1'",
            "expression_estimate",
            &["lower(t)"],
        )
        .await;
        case.is_cured("SELECT * FROM small WHERE a % 2 = 0", "expression_estimate", &["a % 2"])
            .await;

        // The commonest value is listed, and the next is not.
        case.is_healthy(r#"SELECT * FROM kinds WHERE "Kind" = 0"#).await;
        let unknown = r#"SELECT * FROM kinds WHERE "Kind" = (SELECT 0)"#;
        case.is_cured(r#"SELECT * FROM kinds WHERE "Kind" = 2"#, "skew", &["SET STATISTICS 1000"])
            .await;
        case.finding(unknown, "skew", &["44.4% of the rows", "as a constant"]).await;

        db.execute("INSERT INTO small SELECT 77, 77, 77, '1' FROM generate_series(1, 400)").await;
        db.eventually("SELECT pg_stat_get_mod_since_analyze('small'::regclass) >= 400").await;
        case.is_healthy("SELECT * FROM small WHERE a = 7").await;
        case.is_cured(
            "SELECT * FROM small WHERE a = 77",
            "stale_statistics",
            &["ANALYZE public.small;"],
        )
        .await;
    });
}

#[test]
fn groups_and_nested_loops_are_traced_to_the_estimate_behind_them() {
    on_direct_servers(async |db| {
        db.execute(TABLES).await;
        let case = Case::new(db, true);
        db.execute(
            "CREATE FUNCTION ids() RETURNS SETOF int ROWS 1 LANGUAGE plpgsql AS 'BEGIN RETURN QUERY SELECT generate_series(1, 2000); END';
             CREATE TABLE pick WITH (autovacuum_enabled = off) AS SELECT g AS id, g % 4 AS a, g % 4 AS b, g % 4 AS c, g % 4 AS d, g % 4 AS e
                 FROM generate_series(1, 8000) g;
             ANALYZE pick",
        )
        .await;
        case.is_healthy("SELECT note FROM pick JOIN ORDERS USING (id) WHERE pick.id < 9").await;
        let joined =
            "SELECT note FROM pick JOIN ORDERS USING (id) WHERE (a, b, c, d, e) = (1, 1, 1, 1, 1)";
        case.is_cured(joined, "nested_loop", &["got 2000", "ran 2000 times", "CREATE STATISTICS"])
            .await;
        case.is_healthy(joined).await;

        case.is_healthy(r#"SELECT count(*) FROM ORDERS GROUP BY "City", day"#).await;
        let groups = r#"SELECT count(*) FROM ORDERS GROUP BY "City", "zip code""#;
        case.is_cured(groups, "correlated_columns", &["3000 groups", "were 100"]).await;

        let called = "SELECT note FROM ids() JOIN ORDERS ON id = ids";
        case.is_cured(called, "nested_loop", &["Function Scan on ids", "enable_nestloop"]).await;
    });
}

#[test]
fn rows_that_are_thrown_away_name_their_filter() {
    on_direct_servers(async |db| {
        db.execute(TABLES).await;
        let case = Case::new(db, true);
        case.is_healthy("SELECT * FROM ORDERS WHERE day > 1").await;
        let rare = r#"SELECT * FROM ORDERS WHERE "user" = 5 AND day < 6"#;
        case.is_cured(
            rare,
            "rows_discarded",
            &["read 30000 rows", r#"."user" = 5"#, r#"("user", day);"#],
        )
        .await;
        case.is_healthy(rare).await;

        let cte = "WITH o AS MATERIALIZED (TABLE ORDERS) SELECT * FROM o WHERE id = 1";
        case.finding(
            cte,
            "rows_discarded",
            &["CTE Scan on o threw away 29999", "NOT MATERIALIZED"],
        )
        .await;
        case.is_healthy(&cte.replace("AS MAT", "AS NOT MAT")).await;

        let pairs = "SELECT FROM generate_series(1, 300) a JOIN generate_series(1, 300) b ON";
        case.finding(&format!("{pairs} a - b = 0"), "rows_discarded", &["threw away 89700"]).await;
        case.is_healthy(&format!("{pairs} a = b")).await;

        db.execute(
            "CREATE TABLE thin WITH (fillfactor = 10) AS SELECT g % 22 AS k, g FROM generate_series(1, 60000) g;
             CREATE INDEX ON thin (k); ANALYZE thin",
        )
        .await;
        for setting in [
            "enable_seqscan = off",
            "enable_indexscan = off",
            "max_parallel_workers_per_gather = 0",
            "work_mem = '64kB'",
        ] {
            case.set(setting).await;
        }
        case.is_cured("SELECT * FROM thin WHERE k = 1", "rows_discarded", &["bitmap"]).await;
    });
}

#[test]
fn an_index_walk_under_limit_is_seen_with_and_without_a_run() {
    on_direct_servers(async |db| {
        db.execute(
            r#"CREATE TABLE event WITH (autovacuum_enabled = off) AS
                   SELECT CASE WHEN g <= 1200 THEN 7 ELSE 10 + g % 3 END AS store_id, timestamp '2030-01-01' + g * interval '1 min' AS "Created"
                   FROM generate_series(1, 60000) g;
               CREATE INDEX ON event ("Created"); ANALYZE event"#,
        )
        .await;
        let latest = |filter: &str| {
            format!(r#"SELECT * FROM event WHERE {filter} ORDER BY "Created" DESC LIMIT 20"#)
        };
        let [estimated, measured] = [false, true].map(|analyze| Case::new(db, analyze));
        for case in [&estimated, &measured] {
            case.is_healthy(&latest("store_id = 11")).await;
            case.is_healthy(&latest("true")).await;
            for filter in ["store_id = 7", r#"store_id = 7 AND "Created" < '2040-01-01'"#] {
                case.finding(&latest(filter), "index_walk", &[r#"(store_id, "Created");"#]).await;
            }
            case.finding(
                r#"SELECT max("Created") FROM event WHERE store_id = 7"#,
                "index_walk",
                &[],
            )
            .await;
        }
        db.execute("CREATE TABLE store AS SELECT * FROM (VALUES (7, 'a'), (10, 'b'), (11, 'c'), (12, 'd')) v (id, name); ANALYZE store").await;
        let matches = "SELECT event.* FROM event JOIN store ON id = store_id WHERE name = 'a'";
        let joined = format!(r#"{matches} ORDER BY "Created" DESC LIMIT 20"#);
        assert_eq!(kinds(&measured.explain(&joined).await), ["index_walk"]);
        let fenced = format!(
            r#"WITH m AS MATERIALIZED ({matches}) TABLE m ORDER BY "Created" DESC LIMIT 20"#
        );
        assert_eq!(kinds(&measured.explain(&fenced).await), ["full_scan"]);

        measured
            .is_cured(&latest("store_id = 7"), "index_walk", &["58820 rows were read to find 20"])
            .await;
        for case in [&estimated, &measured] {
            case.is_healthy(&latest("store_id = 7")).await;
        }
    });
}

#[test]
fn spills_heap_fetches_and_compiling_are_cured_by_a_setting_or_a_vacuum() {
    on_direct_servers(async |db| {
        db.execute(TABLES).await;
        let case = Case::new(db, true);
        case.set("enable_mergejoin = off").await;
        case.set("enable_sort = off").await;
        for (query, kind, words) in [
            ("SELECT * FROM ORDERS ORDER BY note", "sort_spill", "Sort by"),
            ("SELECT a.*, b.* FROM ORDERS a JOIN ORDERS b USING (note)", "hash_spill", "batches"),
            ("SELECT note, count(*) FROM ORDERS GROUP BY note", "hash_spill", "HashAggregate by"),
        ] {
            case.set("work_mem = '64MB'").await;
            case.is_healthy(query).await;
            case.set("work_mem = '64kB'").await;
            case.is_cured(query, kind, &[words]).await;
        }

        let covered = "SELECT id FROM ORDERS WHERE id <= 2000";
        let finding = case.finding(covered, "heap_fetches", &["2000 times"]).await;
        // A vacuum achieves nothing while an older snapshot is open, as autovacuum's may be.
        for _ in 0..100 {
            db.execute(statements(&finding)[0]).await;
            if db
                .value("SELECT relallvisible = relpages FROM pg_class WHERE relname = 'Order'")
                .await
                == "t"
            {
                break;
            }
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        }
        case.is_healthy(covered).await;
    });
}

#[test]
fn compiling_a_cheap_query() {
    on_servers_with("JIT", "SELECT pg_jit_available()", async |db| {
        // A pool's open connections would not see the database's new settings.
        if db.backend.is_pooled() {
            return;
        }
        db.execute(TABLES).await;
        let case = Case::new(db, true);
        let sums: Vec<String> = (1..100).map(|n| format!("sum(id + {n})")).collect();
        let query = format!("SELECT {} FROM ORDERS WHERE id = 1", sums.join(", "));
        case.is_healthy(&query).await;
        case.set("jit_above_cost = 0").await;
        case.set("jit_optimize_above_cost = 0").await;
        case.is_cured(&query, "jit", &["jit_above_cost"]).await;
    });
}

#[test]
fn casts_offsets_and_unpruned_partitions_are_seen_with_and_without_a_run() {
    on_direct_servers(async |db| {
        db.execute(TABLES).await;
        db.execute(
            r#"CREATE TABLE "Log" ("At" timestamp, n int) PARTITION BY RANGE ("At");
               CREATE TABLE a PARTITION OF "Log" FOR VALUES FROM (MINVALUE) TO ('2030-01-05');
               CREATE TABLE b PARTITION OF "Log" FOR VALUES FROM ('2030-01-05') TO ('2030-01-10');
               CREATE TABLE c PARTITION OF "Log" FOR VALUES FROM ('2030-01-10') TO (MAXVALUE);
               INSERT INTO "Log" SELECT timestamp '2030-01-01' + g * interval '1 min', g FROM generate_series(1, 20000) g;
               ANALYZE "Log""#,
        )
        .await;
        for case in [false, true].map(|analyze| Case::new(db, analyze)) {
            case.is_healthy("SELECT * FROM ORDERS WHERE email = 'U7'").await;
            case.is_healthy("SELECT * FROM ORDERS WHERE id = 7 AND lower(email) = 'u7'").await;
            case.is_rewritten(
                "SELECT id FROM ORDERS WHERE at::date = '2030-01-09'",
                "hidden_index",
                &["Order_at_idx"],
            )
            .await;
            case.finding(
                "SELECT * FROM ORDERS WHERE id = 7.0",
                "hidden_index",
                &["the type integer"],
            )
            .await;
            case.is_healthy("SELECT * FROM ORDERS WHERE id = 7.0::integer").await;
            let joined = "SELECT note FROM (VALUES ('1'), ('2')) v (ref) JOIN ORDERS ON";
            case.finding(
                &format!("{joined} id::text = ref"),
                "hidden_index",
                &["Cast the value to integer"],
            )
            .await;
            case.is_healthy(&format!("{joined} id = ref::integer")).await;
            let unstable = "SELECT * FROM ORDERS WHERE date_trunc('day', at) = '2030-01-09'";
            assert_eq!(case.finding(unstable, "hidden_index", &["range"]).await["sql"], json!([]));

            case.is_healthy("SELECT * FROM ORDERS ORDER BY id LIMIT 10 OFFSET 100").await;
            case.finding(
                "SELECT * FROM ORDERS ORDER BY id LIMIT 10 OFFSET 25000",
                "large_offset",
                &["about 25000 rows"],
            )
            .await;
            case.is_healthy("SELECT * FROM ORDERS WHERE id > 25000 ORDER BY id LIMIT 10").await;

            case.is_healthy(r#"SELECT * FROM "Log" WHERE "At" > '2029-01-01'"#).await;
            let day = r#"SELECT n FROM "Log" WHERE "At"::date = '2030-01-07'"#;
            case.is_rewritten(
                day,
                "partitions_not_pruned",
                &[r#"All 3 partitions of public."Log""#],
            )
            .await;
            let by_number = r#"SELECT * FROM "Log" WHERE n = 5"#;
            case.finding(by_number, "partitions_not_pruned", &[r#"Add a condition on "At""#]).await;
            case.is_healthy(&format!(r#"{by_number} AND "At" < '2030-01-02'"#)).await;
        }
        let lower = "SELECT * FROM ORDERS WHERE lower(email) = 'u7'";
        Case::new(db, false).is_cured(lower, "hidden_index", &["Order_email_idx"]).await;
        Case::new(db, true).is_healthy(lower).await;
    });
}

#[test]
fn statistics_that_postgres_hides_from_the_login_show_in_no_warning() {
    on_direct_servers(async |db| {
        let role = db.role("viewer", "").await;
        db.execute(&format!(
            "CREATE TABLE t WITH (autovacuum_enabled = off) AS SELECT CASE WHEN g <= 4000 THEN 0 ELSE g END AS k FROM generate_series(1, 8000) g;
             ANALYZE t; CREATE VIEW v AS TABLE t; GRANT SELECT ON v TO {role}"
        ))
        .await;
        let query = "SELECT * FROM v WHERE k = (SELECT 0)";
        Case::new(db, true).finding(query, "skew", &["50.0%"]).await;
        let viewer = Case { server: db.server_as(&role), ..Case::new(db, true) };
        viewer.finding(query, "misestimate", &["that this login may see"]).await;
        assert!(!viewer.explain(query).await["warnings"].to_string().contains('%'));
    });
}
