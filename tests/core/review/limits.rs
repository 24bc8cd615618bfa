//! Scripts that ask for much: real ones are answered, and the rest are refused.

use serde_json::json;

use super::{judge, review};
use crate::support::{assert_has, on_direct_servers, on_newest_server};

fn partitions(table: &str, count: usize) -> String {
    let partition =
        |n: usize| format!("CREATE TABLE {table}_p{n} PARTITION OF {table} FOR VALUES IN ({n});");
    format!(
        "CREATE TABLE {table} (id int, v varchar(10), n int) PARTITION BY LIST (id); {}",
        (0..count).map(partition).collect::<String>()
    )
}

fn repeated(count: usize, statement: impl Fn(usize) -> String) -> String {
    (1..=count).map(statement).collect::<Vec<_>>().join(";")
}

/// So many partitions keep no copies of what is added to their parent.
#[test]
fn postgres_does_what_was_predicted_of_many_partitions() {
    on_direct_servers(async |db| {
        db.execute(&partitions("wide", 60)).await;
        db.execute("INSERT INTO wide SELECT g % 60, g, g FROM generate_series(1, 600) g; CREATE INDEX ON wide_p7 (n); ANALYZE wide").await;
        let client = db.connect().await;
        let (tables, server) =
            (judge::tables(&client).await, db.server().with("MAX_OUTPUT_CHARS", "200000"));
        for script in [
            "CREATE INDEX ON wide (n); CREATE INDEX x ON wide (v); ALTER TABLE wide ALTER v TYPE text; DROP INDEX x",
            "ALTER TABLE wide ADD x int NOT NULL DEFAULT 1; ALTER TABLE wide ADD y float8 DEFAULT random(); ALTER TABLE wide DROP x",
            "ALTER TABLE wide ADD CONSTRAINT c CHECK (n IS NOT NULL) NOT VALID; ALTER TABLE wide VALIDATE CONSTRAINT c; ALTER TABLE wide ALTER n SET NOT NULL",
            "ALTER TABLE wide ADD x int; CREATE INDEX ON wide (x); ALTER INDEX wide_p3_x_idx RENAME TO y; ALTER TABLE wide_p4 ALTER x SET DEFAULT 1",
            "ALTER TABLE wide ADD PRIMARY KEY (id, n); ALTER TABLE wide DETACH PARTITION wide_p5; ALTER TABLE wide DROP CONSTRAINT wide_pkey",
        ] {
            let found = review(&server, script).await;
            client.batch_execute("BEGIN").await.unwrap();
            for (sql, step) in script.split("; ").zip(found["statements"].as_array().unwrap()) {
                assert!(step["fails"].is_null() && step["unknown"].is_null(), "{step}");
                assert_eq!(
                    judge::differences(&client, &tables, sql, step).await,
                    Ok(Vec::new()),
                    "{sql}"
                );
            }
            client.batch_execute("ROLLBACK").await.unwrap();
        }
    });
}

#[test]
fn a_long_script_on_a_thousand_partitions_is_answered() {
    on_newest_server(async |db| {
        db.execute(&partitions("wide", 1_000)).await;
        let indexes =
            |table: &str| repeated(100, |n| format!("CREATE INDEX ON {table} ((n + {n}))"));
        for (script, verdict, lock) in [
            (indexes("wide"), "blocking", "ShareLock"),
            (
                repeated(300, |n| format!("ALTER TABLE wide ADD c{n} int NOT NULL DEFAULT 0")),
                "caution",
                "AccessExclusiveLock",
            ),
            (partitions("fresh", 1_000) + &indexes("fresh"), "caution", ""),
        ] {
            let found = review(&db.server(), &script).await;
            assert_eq!(found["verdict"], verdict, "{}", found["summary"]);
            let summary = found["summary"].to_string();
            assert!(
                !summary.contains("Unknown")
                    && (lock.is_empty() || summary.contains("and 998 more")),
                "{summary}"
            );
            assert_has(&summary, &[lock]);
        }
    });
}

#[test]
fn a_script_that_multiplies_its_work_is_refused() {
    on_newest_server(async |db| {
        db.execute("CREATE TABLE wide ()").await;
        let doubling = repeated(40, |n| {
            format!(
                "CREATE TABLE t{n} (LIKE t{0} INCLUDING INDEXES, LIKE t{0} INCLUDING INDEXES)",
                n - 1
            )
        });
        let columns = (0..1_500).map(|n| format!("c{n} int")).collect::<Vec<_>>().join(",");
        let long_body = format!(
            "CREATE FUNCTION long() RETURNS int LANGUAGE sql AS 'SELECT 1 /* {} */'",
            " ".repeat(300_000)
        );
        let grantees = vec!["PUBLIC"; 2_000].join(",");
        for (script, limit) in [
            (
                format!("CREATE TABLE t0 (); CREATE INDEX ON t0 ((1)); {doubling}"),
                "48 MB of memory",
            ),
            (
                format!(
                    "CREATE TABLE t0 ({columns}); {}",
                    repeated(500, |n| format!("CREATE TABLE t{n} (LIKE t0)"))
                ),
                "48 MB of memory",
            ),
            (
                format!("GRANT ALL ON {} TO {grantees}", vec!["wide"; 2_000].join(",")),
                "48 MB of memory",
            ),
            (
                format!("{long_body}; {}", repeated(200, |_| "SELECT long()".into())),
                "20 million steps",
            ),
        ] {
            let refusal = db.server().error("review_migration", json!({ "sql": script })).await;
            assert_has(&refusal, &["By statement", limit, "in parts"]);
        }
    });
}
