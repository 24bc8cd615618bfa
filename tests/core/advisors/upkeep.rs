//! What holds dead rows, and the settings that only a server at work can show to hurt.

use serde_json::Value;
use tokio_postgres::{Client, NoTls};

use super::{
    assert_finds,
    cluster::{Cluster, on_own_servers},
    held_sql,
    live::{eventually_finds, remediation, wait_until},
    run_check, text,
};
use crate::support::assert_has;

pub const CHECKPOINTS: &str = "forced_checkpoints";
const BLOAT: &str = "table_bloat";
const BEHIND: &str = "autovacuum_behind";
const SNAPSHOT: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1";

/// One test, since each new server costs a second.
#[test]
fn the_servers_own_counters_name_the_cause() {
    on_own_servers(async |cluster| {
        cluster.add_login("plain");
        cluster.add_login("monitor");
        run(cluster, "GRANT pg_read_all_stats TO monitor; CREATE TABLE jobs (id int)");
        run(cluster, "INSERT INTO jobs SELECT generate_series(1, 11000)");
        forced_checkpoints(cluster).await;
        held_by_a_transaction(cluster).await;
        held_by_a_prepared_transaction(cluster).await;
        held_by_a_standby_and_then_its_slot(cluster).await;
        slow_autovacuum(cluster).await;
    });
}

fn run(cluster: &Cluster, sql: &str) -> String {
    cluster.psql("postgres", &format!("{sql};\nSELECT pg_stat_force_next_flush()"))
}

async fn session(cluster: &Cluster, sql: &str) -> Client {
    let url = cluster.url("postgres", "postgres");
    let (client, connection) = tokio_postgres::connect(&url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client.batch_execute(sql).await.unwrap();
    client
}

fn detail(result: &Value) -> &str {
    text(&result["findings"][0], "detail")
}

async fn forced_checkpoints(cluster: &Cluster) {
    let server = cluster.server("postgres", "plain");
    run(cluster, &"CHECKPOINT;".repeat(30));
    assert_finds(&run_check(&server, CHECKPOINTS).await, &[]);

    run(
        cluster,
        "SELECT pg_logical_emit_message(true, '', repeat('x', 1000000)) FROM generate_series(1, 60)",
    );
    let result = eventually_finds(&server, CHECKPOINTS, &["warning max_wal_size"]).await;
    assert_has(detail(&result), &["checkpoints since 2", "max_wal_size (4MB)"]);
    run(cluster, remediation(&result));
    assert_eq!(run(cluster, "SHOW max_wal_size"), "4MB");
    run(cluster, &held_sql(remediation(&result)));
    eventually_finds(&server, CHECKPOINTS, &[]).await;
}

/// Makes dead rows, vacuums in vain, and checks that the finding names `holder` and no longer
/// advises a VACUUM. Gives the SQL that it holds back.
async fn vacuum_in_vain(cluster: &Cluster, login: &str, holder: &str) -> String {
    run(cluster, "UPDATE jobs SET id = id");
    run(cluster, "VACUUM (ANALYZE) jobs");
    let result = run_check(&cluster.server("postgres", login), BLOAT).await;
    assert_has(detail(&result), &["VACUUM cannot remove", holder]);
    assert!(remediation(&result).lines().all(|line| line.starts_with("--")), "{result:#}");
    held_sql(remediation(&result))
}

/// The VACUUM on the last line must wait until the holder has really gone.
async fn assert_releases(cluster: &Cluster, sql: &str) {
    let (release, vacuum) = sql.split_once('\n').unwrap();
    run(cluster, release);
    wait_until(cluster, "SELECT count(*) = 0 FROM pg_stat_activity WHERE state LIKE 'idle in%'");
    run(cluster, vacuum);
    let result = run_check(&cluster.server("postgres", "monitor"), BLOAT).await;
    assert!(!result.to_string().contains("dead rows"), "{result:#}");
}

async fn held_by_a_transaction(cluster: &Cluster) {
    let server = cluster.server("postgres", "monitor");
    // A transaction that began after the last VACUUM is not yet to blame, and nor is one that
    // holds no snapshot.
    let harmless = session(cluster, "BEGIN").await;
    run(cluster, "VACUUM jobs");
    let report = session(cluster, SNAPSHOT).await;
    run(cluster, "UPDATE jobs SET id = id");
    let result = run_check(&server, BLOAT).await;
    assert!(!detail(&result).contains("held"), "{result:#}");
    assert!(remediation(&result).ends_with("\nVACUUM (ANALYZE) public.jobs;"), "{result:#}");

    let pid: i32 = report.query_one("SELECT pg_backend_pid()", &[]).await.unwrap().get(0);
    let seen = format!("pid {pid} (postgres, idle in transaction, open for");
    vacuum_in_vain(cluster, "monitor", &seen).await;
    let sql = vacuum_in_vain(cluster, "plain", &format!("pid {pid} (postgres)")).await;
    harmless.batch_execute("COMMIT").await.unwrap();
    assert_releases(cluster, &sql).await;
}

async fn held_by_a_prepared_transaction(cluster: &Cluster) {
    run(cluster, "BEGIN; SELECT txid_current(); PREPARE TRANSACTION 'it''s'");
    let sql = vacuum_in_vain(cluster, "plain", "prepared transaction 'it''s'").await;
    assert_releases(cluster, &sql).await;
}

async fn held_by_a_standby_and_then_its_slot(cluster: &Cluster) {
    let replica = cluster.replica();
    let configure = |setting: &str| {
        replica.psql("postgres", &format!("ALTER SYSTEM SET {setting}; SELECT pg_reload_conf()"))
    };
    let _report = session(&replica, SNAPSHOT).await;
    configure("hot_standby_feedback = on");
    wait_until(cluster, "SELECT count(backend_xmin) = 1 FROM pg_stat_replication");
    assert_eq!(vacuum_in_vain(cluster, "plain", "standby walreceiver").await, "");

    run(cluster, "SELECT pg_create_physical_replication_slot('reports')");
    configure("primary_slot_name = reports");
    wait_until(cluster, "SELECT count(xmin) = 1 FROM pg_replication_slots");
    vacuum_in_vain(cluster, "plain", "the standby that uses replication slot reports").await;

    configure("primary_conninfo = ''");
    wait_until(cluster, "SELECT NOT active FROM pg_replication_slots");
    let sql = vacuum_in_vain(cluster, "plain", "slot reports, which has no consumer").await;
    assert_releases(cluster, &sql).await;
}

async fn slow_autovacuum(cluster: &Cluster) {
    let server = cluster.server("postgres", "monitor");
    run(
        cluster,
        "DROP TABLE jobs;
         CREATE UNLOGGED TABLE large WITH (autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1)
         AS SELECT generate_series(1, 110000) AS id; DELETE FROM large",
    );
    assert_finds(&run_check(&server, BEHIND).await, &[]);

    run(cluster, "ALTER SYSTEM SET autovacuum_naptime = 1; SELECT pg_reload_conf()");
    let result = eventually_finds(&server, BEHIND, &["warning public.large"]).await;
    assert_has(detail(&result), &["110000 dead rows", "A worker has been on it"]);
    assert_has(remediation(&result), &["pauses for 100 ms after each 1 units"]);
    run(cluster, &held_sql(remediation(&result)));
    eventually_finds(&server, BLOAT, &[]).await;
    assert_finds(&run_check(&server, BEHIND).await, &[]);
    late_again_and_again(cluster).await;
}

/// This evidence needs no right to see what the workers do.
async fn late_again_and_again(cluster: &Cluster) {
    let fill_and_empty = "INSERT INTO large SELECT generate_series(1, 110000); DELETE FROM large";
    let is_clean = "SELECT pg_stat_get_dead_tuples('large'::regclass) = 0";
    for _ in 0..2 {
        run(cluster, fill_and_empty);
        wait_until(cluster, is_clean);
    }
    // The lock keeps autovacuum away, and holds no snapshot.
    let _lock = session(cluster, "BEGIN; LOCK large IN SHARE UPDATE EXCLUSIVE MODE").await;
    run(cluster, fill_and_empty);
    let result = run_check(&cluster.server("postgres", "plain"), BEHIND).await;
    assert_has(detail(&result), &["runs there since 2", "each to remove"]);
}
