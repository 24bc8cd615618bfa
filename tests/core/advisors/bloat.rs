//! The estimates of wasted space, against what pgstattuple finds and what a rewrite gives back.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    assert_finds,
    cluster::{Cluster, on_own_servers},
    findings, held_sql,
    live::remediation,
    run_check, text,
};
use crate::support::{Server, assert_has};

const TABLES: &str = "table_bloat";
const INDEXES: &str = "index_bloat";
/// An estimate may be off by this many points of a hundred.
const TOLERANCE: f64 = 5.0;
/// VACUUM sets the counters, so those of the changes before it must have been reported.
const FLUSH: &str = "SELECT pg_stat_force_next_flush();";

/// One test, since each new server costs a second.
#[test]
fn wasted_space_is_estimated_without_a_scan() {
    on_own_servers(async |cluster| {
        cluster.add_login("reader");
        cluster.add_login("plain");
        cluster.psql(
            "postgres",
            "GRANT pg_read_all_data TO reader; CREATE EXTENSION pgstattuple; CREATE DATABASE gaps;
             ALTER SYSTEM SET max_wal_size = '1GB'; SELECT pg_reload_conf()",
        );
        shapes(cluster).await;
        missing_statistics(cluster).await;
        old_statistics(cluster).await;
        late_counters(cluster).await;
    });
}

/// Gives `measure` for each table and index. `part` is the table's TOAST table if that is larger.
fn measured(cluster: &Cluster, measure: &str) -> BTreeMap<String, f64> {
    let sql = format!(
        "SELECT json_object_agg('public.' || relname, {measure}) FROM (
           SELECT relname, CASE WHEN pg_relation_size(reltoastrelid) > pg_relation_size(oid)
                                THEN reltoastrelid ELSE oid END::regclass AS part
           FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'i')) parts"
    );
    serde_json::from_str(&cluster.psql("postgres", &sql)).unwrap()
}

async fn both_checks(server: &Server) -> Vec<Value> {
    let mut all = Vec::new();
    for check in [TABLES, INDEXES] {
        let result = run_check(server, check).await;
        assert_eq!(result["skipped"], json!([]));
        all.extend_from_slice(findings(&result));
    }
    all
}

fn estimated_percent(finding: &Value) -> f64 {
    let before = text(finding, "detail").split_once("%)").unwrap().0;
    before.rsplit_once('(').unwrap().1.parse().unwrap()
}

async fn shapes(cluster: &Cluster) {
    let server = cluster.server("postgres", "reader");
    cluster.psql("postgres", &format!("{}{FLUSH} VACUUM ANALYZE", include_str!("shapes.sql")));
    assert_eq!(both_checks(&server).await, [Value::Null; 0]);

    let live_share = "(pgstattuple(part)).tuple_percent";
    let when_full = measured(cluster, live_share);
    let thin_out = r"SELECT format('DELETE FROM %I WHERE id %% 9 <> 0', tablename)
                     FROM pg_tables WHERE schemaname = 'public' \gexec";
    cluster.psql("postgres", &format!("{thin_out}\n{FLUSH} VACUUM ANALYZE"));
    let (when_sparse, size) = (measured(cluster, live_share), "pg_relation_size(part)");
    let size_before = measured(cluster, size);

    let found = both_checks(&server).await;
    assert_eq!(found.len(), when_full.len(), "{found:#?}");
    // The indexes go first, since a rewrite of the table would hide a remedy that does nothing.
    for check in [INDEXES, TABLES] {
        for finding in found.iter().filter(|finding| finding["check"] == check) {
            let sql = text(finding, "remediation");
            assert_has(sql, &[if check == TABLES { "ACCESS EXCLUSIVE" } else { "SHARE UPDATE" }]);
            cluster.psql("postgres", &format!("{sql}\n{}", held_sql(sql)));
        }
        assert_finds(&run_check(&server, check).await, &[]);
    }
    let size_after = measured(cluster, size);
    for finding in &found {
        let (name, estimate) = (text(finding, "object"), estimated_percent(finding));
        let by_pgstattuple = 100.0 * (1.0 - when_sparse[name] / when_full[name]);
        let given_back = 100.0 * (1.0 - size_after[name] / size_before[name]);
        assert_has(text(finding, "detail"), &["an estimated"]);
        assert!((estimate - by_pgstattuple).abs() <= TOLERANCE, "{by_pgstattuple}: {finding}");
        assert!((estimate - given_back).abs() <= TOLERANCE, "{given_back}: {finding}");
    }
}

/// A table that cannot be judged is named as such, and is never passed as healthy.
async fn missing_statistics(cluster: &Cluster) {
    let run = |sql: &str| cluster.psql("gaps", sql);
    run(&format!(
        "CREATE TABLE notes AS SELECT id, md5(id::text) AS body FROM generate_series(1, 40000) id;
         CREATE INDEX by_body ON notes (body);
         DELETE FROM notes WHERE id % 9 <> 0; {FLUSH} VACUUM notes"
    ));
    let (reader, plain) = (cluster.server("gaps", "reader"), cluster.server("gaps", "plain"));
    let gap = async |server: &Server, cause: &str| {
        let mut advice = String::new();
        for (check, name) in [(INDEXES, "public.by_body"), (TABLES, "public.notes")] {
            let result = run_check(server, check).await;
            assert_finds(&result, &[]);
            assert_has(text(&result["skipped"][0], "reason"), &[name, cause]);
            advice = text(&result["skipped"][0], "remediation").into();
        }
        advice
    };
    run(&gap(&reader, "a column has no statistics").await);
    assert_eq!(both_checks(&reader).await.len(), 2);

    gap(&plain, "this login cannot see").await;
    run("GRANT SELECT ON notes TO plain");
    assert_eq!(both_checks(&plain).await.len(), 2);
    run("ALTER TABLE notes ENABLE ROW LEVEL SECURITY");
    gap(&plain, "this login cannot see").await;

    // Here the least that could be wasted is too little for a finding, and the rest is unknown.
    run(&format!(
        "CREATE TABLE pages (id int, body text); ALTER TABLE pages ALTER body SET STORAGE PLAIN;
         INSERT INTO pages SELECT generate_series(1, 600), repeat('x', 5000);
         DELETE FROM pages WHERE id % 3 = 0; {FLUSH} VACUUM pages"
    ));
    assert_has(&run_check(&plain, TABLES).await["skipped"].to_string(), &["public.pages"]);
    run("DROP TABLE pages");

    // So few rows would leave most pages empty, however wide they are.
    run(&format!("DELETE FROM notes WHERE id BETWEEN 100 AND 39900; {FLUSH} VACUUM notes"));
    let result = run_check(&plain, TABLES).await;
    assert_has(text(&result["findings"][0], "detail"), &["by estimate at least"]);
    run(&held_sql(remediation(&result)));
    assert_finds(&run_check(&plain, TABLES).await, &[]);
}

async fn old_statistics(cluster: &Cluster) {
    let run = |sql: &str| cluster.psql("gaps", &format!("{sql}; {FLUSH}"));
    let server = cluster.server("gaps", "reader");
    run("DROP TABLE notes; CREATE TABLE queue AS SELECT id, ''::text AS body FROM generate_series(1, 50000) id;
         DELETE FROM queue WHERE id % 9 <> 0");
    run("VACUUM ANALYZE queue");
    assert_finds(&run_check(&server, TABLES).await, &["info public.queue"]);
    run("INSERT INTO queue SELECT generate_series(1, 44000), ''");
    assert_finds(&run_check(&server, TABLES).await, &[]);

    // The table is full, but of rows that are wider than the statistics say.
    run("UPDATE queue SET body = repeat('x', 100)");
    run("VACUUM FULL queue; VACUUM queue");
    assert_has(&run_check(&server, TABLES).await.to_string(), &["run ANALYZE and look again"]);
    run("ANALYZE queue");
    assert_finds(&run_check(&server, TABLES).await, &[]);
}

/// The session reports its DELETE after its VACUUM, unless the machine is so slow that a second passes.
async fn late_counters(cluster: &Cluster) {
    let run = |sql: &str| cluster.psql("gaps", &format!("{sql}; {FLUSH}"));
    let server = cluster.server("gaps", "reader");
    run("DROP TABLE queue; CREATE TABLE purged AS SELECT generate_series(1, 50000) AS id;
         DELETE FROM purged WHERE id % 9 <> 0; VACUUM purged");
    let result = run_check(&server, TABLES).await;
    assert!(text(&result["findings"][0], "detail").starts_with("In public.purged,"), "{result:#}");

    run(
        "VACUUM purged; INSERT INTO purged SELECT generate_series(-20000, -1); DELETE FROM purged WHERE id < 0",
    );
    assert_has(&run_check(&server, TABLES).await.to_string(), &["about 20000 dead rows"]);
}
