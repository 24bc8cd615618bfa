//! Statements as pg_stat_statements really records them, which is often not valid SQL.

use serde_json::json;

use super::{suggestions, targets};
use crate::support::{assert_has, on_direct_servers};

/// Each is run with `{}` as a test of `site`.
#[rustfmt::skip]
const STATEMENTS: &[&str] = &[
    "SELECT date_trunc('day', at), count(*) FROM visit WHERE {} GROUP BY date_trunc('day', at)",
    "SELECT extract(year FROM at), EXTRACT('month' FROM v.at) FROM visit v WHERE {} GROUP BY extract(year FROM at), extract('month' FROM at)",
    "SELECT to_char(at, 'YYYY') || '!', n / 10 * -10 FROM visit WHERE {} GROUP BY ROLLUP (to_char(at, 'YYYY'), n / 10 * -10) HAVING to_char(at, 'YYYY') > '1' ORDER BY to_char(at, 'YYYY')::int + 1",
    "SELECT CASE WHEN n > 5 THEN true ELSE NULL END, at + interval '1 day' FROM visit WHERE {} GROUP BY GROUPING SETS ((CASE WHEN n > 5 THEN true ELSE NULL END, at + interval '1 day'), ())",
    "SELECT data->>'a', upper(data->>'a'), rank() OVER (ORDER BY data->>'a' || 'x') FROM visit WHERE {} GROUP BY 1, (data->>'a')",
    "SELECT n / 2, n % 2 AS odd, (n / 2) + (n % 2) FROM visit WHERE {} GROUP BY 1, odd HAVING n / 2 < 9",
    "SELECT DISTINCT n % 7 FROM visit WHERE {} ORDER BY n % 7",
    "SELECT DISTINCT ON (data->>'a', data->>'b') n FROM visit WHERE {} ORDER BY data->>'a', data->>'b', at",
    "SELECT string_agg(DISTINCT page || '/', ',' ORDER BY page || '/') FROM visit WHERE {}",
    "SELECT extract(epoch FROM at - timestamp with time zone '2030-01-01'), interval(3) '1s' FROM visit WHERE {}",
    "SELECT N'a', CASE WHEN n>-1 THEN'a'ELSE'b'END FROM visit WHERE {} AND page NOT LIKE'x%'AND at>date'2020-01-01'-interval'1'day",
    "SELECT normalize(page, NFKC), page IS NFD NORMALIZED, substring(page FOR 2), trim(BOTH 'x' FROM page) FROM visit WHERE {} LIMIT ALL",
    "SELECT sum(CASE WHEN n = 1 THEN 1 ELSE 0 END), avg(CASE WHEN n = 2 THEN 1.5 END), count(1), to_jsonb(2), ROW(1, 'a') FROM visit WHERE {}",
    "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY n), max(at::date + 1), 60 * 60, -(1 + 2), coalesce(1, 2) + max(n) FROM visit WHERE {}",
    "SELECT n FROM visit WHERE {} AND n = ANY (ARRAY[1, 2, 3]) AND page NOT IN ('a', 'b') AND (n, page) IN ((1, 'a'), (2, 'b'))",
    "SELECT page FROM visit JOIN (VALUES ('a', 1, true), ('b', 2, false)) v (p, m, ok) ON p <> page AND m <> n AND ok WHERE {}",
    "SELECT at FROM visit, unnest(ARRAY[1, 2]) u, generate_series(1, 2) s WHERE {} AND n <> u + s",
    "WITH RECURSIVE r (k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM r WHERE k < 3) SELECT k FROM r, visit WHERE {} AND n > k",
    "WITH wanted AS (SELECT 'x' AS p, 5 AS most) SELECT p FROM visit, wanted WHERE {} AND n < most AND 1 = 1",
    "PREPARE p (int) AS SELECT page FROM visit WHERE {} AND n <> $1; EXECUTE p (1)",
    "BEGIN; DECLARE c CURSOR FOR SELECT data FROM visit WHERE {}; COMMIT",
];

const SINCE_17: &str = "
    SELECT JSON_VALUE(data, '$.a' RETURNING int DEFAULT 0 ON EMPTY), t.a, round(extract(epoch FROM at), 2)
    FROM visit, JSON_TABLE(data, '$[*]' COLUMNS (a int PATH '$.a')) t WHERE {}";

#[test]
fn whatever_postgres_recorded_is_advised_on_by_its_id() {
    on_direct_servers(async |db| {
        db.execute(
            "CREATE EXTENSION pg_stat_statements;
             CREATE TABLE visit AS
                 SELECT g % 2000 AS site, g % 3 AS n, 'p' || g % 2 AS page, '{}'::jsonb AS data,
                        timestamptz '2030-01-01' + g * interval '1 hour' AS at
                 FROM generate_series(1, 10000) g;
             ANALYZE visit",
        )
        .await;
        let version: u32 = db.value("SHOW server_version_num").await.parse().unwrap();
        let pairs: Vec<String> = (0..45).map(|n| format!("'k{n}', {n}")).collect();
        let wide = format!("SELECT json_build_object({}) FROM visit WHERE {{}}", pairs.join(", "));
        let mut statements = [STATEMENTS, &[wide.as_str()]].concat();
        statements.extend((version >= 170_000).then_some(SINCE_17));
        for statement in &statements {
            db.execute(&statement.replace("{}", "site IN (5, 6, 7)")).await;
        }
        let ids = db
            .column(
                "SELECT queryid FROM pg_stat_statements JOIN pg_database d ON d.oid = dbid
                 WHERE datname = current_database() AND query LIKE '%site IN (%'",
            )
            .await;
        assert_eq!(ids.len(), statements.len());

        let monitor =
            db.server_as(&db.role("monitor", "IN ROLE pg_read_all_data, pg_read_all_stats").await);
        let mut missed = Vec::new();
        for id in &ids {
            let result = monitor.json("suggest_indexes", json!({ "query_id": id })).await;
            assert_eq!(result["queries"][0]["query_id"], **id);
            if !targets(&result).concat().starts_with("public.visit (site") {
                missed.push(result["queries"].to_string());
            }
        }
        assert!(missed.is_empty(), "{}", missed.join("\n"));

        // The look-ups that those calls made are not taken for the application's.
        let all = monitor.json("suggest_indexes", json!({})).await;
        let texts = all["queries"].as_array().unwrap();
        assert!(texts.iter().all(|one| ids.iter().any(|id| one["query_id"] == **id)), "{all}");
        assert!(!suggestions(&all).is_empty());
        let unknown = monitor.error("suggest_indexes", json!({ "query_id": "1" })).await;
        assert_has(&unknown, &["No statement", "slowest_statements"]);
    });
}

#[test]
fn a_squashed_list_is_still_a_list() {
    on_direct_servers(async |db| {
        db.execute("CREATE TABLE t AS SELECT g % 3000 AS a, g AS b FROM generate_series(1, 9000) g; ANALYZE t").await;
        let queries = ["SELECT * FROM t WHERE a IN ($1 /*, ... */) ORDER BY b LIMIT $2"];
        assert_eq!(targets(&super::suggest(&db.server(), &queries).await), ["public.t (a)"]);
    });
}
