//! What a script cannot provoke: open connections, a second server, a restart.

use std::time::Duration;

use serde_json::{Value, json};
use tokio_postgres::NoTls;

use super::{
    TOOL, assert_finds,
    cluster::{Cluster, on_own_servers},
    findings, held_sql, run_check, summary, text,
};
use crate::support::{Server, assert_has, on_direct_servers};

const LONG_TRANSACTION: &str = "long_transaction";
const CONNECTIONS: &str = "connections_near_limit";
const REPLICA_LAG: &str = "replica_lag";
const WRAPAROUND: &str = "transaction_id_wraparound";
pub const CHECKS: [&str; 4] = [LONG_TRANSACTION, CONNECTIONS, REPLICA_LAG, WRAPAROUND];

/// For what the server does in its own time.
pub async fn eventually_finds(server: &Server, check: &str, expected: &[&str]) -> Value {
    for _ in 0..600 {
        let result = run_check(server, check).await;
        if summary(&result) == expected {
            return result;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("expected {expected:?}, not {:#}", run_check(server, check).await);
}

pub fn wait_until(cluster: &Cluster, condition: &str) {
    assert!((0..2_000).any(|_| cluster.psql("postgres", condition) == "t"), "never: {condition}");
}

pub fn remediation(result: &Value) -> &str {
    text(&result["findings"][0], "remediation")
}

/// One test, since each new server costs a second.
#[test]
fn a_new_server_is_quiet_until_its_faults_are_provoked() {
    on_own_servers(async |cluster| {
        cluster.add_login("plain");
        healthy(cluster).await;
        statements_not_loaded(cluster).await;
        more_sequences_than_locks(cluster).await;
        connections(cluster).await;
        replica_lag(cluster).await;
        aurora(cluster).await;
        wraparound(cluster).await;
    });
}

async fn healthy(cluster: &Cluster) {
    cluster.psql(
        "postgres",
        "CREATE TABLE customers (id serial PRIMARY KEY, email text NOT NULL UNIQUE);
         CREATE TABLE orders (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, customer int REFERENCES customers);
         CREATE INDEX ON orders (customer);
         CREATE VIEW emails AS SELECT email FROM customers;
         GRANT SELECT ON ALL TABLES IN SCHEMA public TO plain;
         GRANT SELECT ON ALL SEQUENCES IN SCHEMA public TO plain;",
    );
    let result = cluster.server("postgres", "plain").json(TOOL, json!({})).await;
    assert_finds(&result, &["info plain"]);
    assert_eq!(result["findings"][0]["check"], "login_can_write_wal");

    let superuser = cluster.server("postgres", "postgres");
    let result = superuser.json(TOOL, json!({ "level": "warning" })).await;
    assert_finds(&result, &["warning postgres"]);
    assert_eq!(result["findings"][0]["check"], "privileged_login");
}

/// Of `get_activity`. The shared servers do load the library.
async fn statements_not_loaded(cluster: &Cluster) {
    cluster.psql("postgres", "CREATE EXTENSION pg_stat_statements");
    let result = cluster.server("postgres", "plain").json("get_activity", json!({})).await;
    assert_eq!(result["pg_stat_statements_installed"], true);
    assert_eq!(result["slowest_statements"], json!([]));
    assert_has(&result["notes"].to_string(), &["not loaded", "shared_preload_libraries"]);
}

/// A quarter of this server's lock table is 368 locks.
async fn more_sequences_than_locks(cluster: &Cluster) {
    cluster.psql(
        "postgres",
        "CREATE SCHEMA many;
         SELECT format('CREATE SEQUENCE many.s%s AS int', n) FROM generate_series(1, 400) n \\gexec
         SELECT nextval('many.s400'), nextval('many.s400'), setval('many.s400', 2147483000);
         GRANT SELECT ON ALL SEQUENCES IN SCHEMA many TO plain;
         SELECT pg_stat_force_next_flush();",
    );
    let result = run_check(&cluster.server("postgres", "plain"), "sequence_near_limit").await;
    assert_finds(&result, &["error many.s400"]);
    assert_has(text(&result["skipped"][0], "reason"), &["Of 402 sequences, only the 368"]);
    cluster.psql("postgres", "DROP SCHEMA many CASCADE");
}

/// Of 20 for ordinary roles; the call itself takes one.
async fn connections(cluster: &Cluster) {
    cluster.add_login("application");
    let server = cluster.server("postgres", "plain");
    let mut held = Vec::new();
    let steps: [(usize, &[&str]); 4] =
        [(14, &[]), (15, &["warning max_connections"]), (18, &["error max_connections"]), (0, &[])];
    for (others, expected) in steps {
        held.truncate(others);
        while held.len() < others {
            let url = cluster.url("postgres", "application");
            held.push(tokio_postgres::connect(&url, NoTls).await.unwrap());
        }
        for finding in findings(&eventually_finds(&server, CONNECTIONS, expected).await) {
            assert!(text(finding, "remediation").lines().all(|line| line.starts_with("--")));
        }
    }
}

async fn replica_lag(cluster: &Cluster) {
    let replica = cluster.replica();
    let (primary, standby) =
        (cluster.server("postgres", "plain"), replica.server("postgres", "plain"));
    wait_until(cluster, "SELECT count(replay_lsn) > 0 FROM pg_stat_replication");

    let blind = run_check(&primary, REPLICA_LAG).await;
    cluster.psql("postgres", text(&blind["skipped"][0], "remediation"));
    assert_eq!(run_check(&primary, REPLICA_LAG).await["skipped"], json!([]));

    let all = standby.json(TOOL, json!({})).await;
    let skipped: Vec<&str> =
        all["skipped"].as_array().unwrap().iter().map(|s| text(s, "check")).collect();
    let of_counters = ["autovacuum_behind", "unused_index", "table_bloat", "stale_statistics"];
    assert_eq!(skipped, of_counters, "{all:#}");

    let write = || cluster.psql("postgres", "INSERT INTO customers (email) VALUES (random())");
    let lags_until_resumed = async || {
        let here = eventually_finds(&standby, REPLICA_LAG, &["warning this replica"]).await;
        // A replica reports its progress when it receives more.
        write();
        eventually_finds(&primary, REPLICA_LAG, &["warning walreceiver"]).await;
        replica.psql("postgres", remediation(&here));
        assert_eq!(replica.psql("postgres", "SELECT pg_is_wal_replay_paused()"), "t");
        replica.psql("postgres", &held_sql(remediation(&here)));
        eventually_finds(&standby, REPLICA_LAG, &[]).await;
        eventually_finds(&primary, REPLICA_LAG, &[]).await;
    };

    replica.psql("postgres", "SELECT pg_wal_replay_pause()");
    write();
    assert_finds(&run_check(&primary, REPLICA_LAG).await, &[]);
    cluster.psql("postgres", "CREATE TABLE over_min_wal_size AS SELECT generate_series(1, 100000)");
    lags_until_resumed().await;

    cluster.psql("postgres", "ALTER ROLE plain SET advisors.replica_lag = '1 ms'");
    wait_until(&replica, "SELECT count(*) > 0 FROM pg_db_role_setting");
    replica.psql("postgres", "SELECT pg_wal_replay_pause()");
    write();
    lags_until_resumed().await;
}

/// Aurora's functions are stood in for by ones that raise as its own do. They are STABLE, so that
/// a call by the planner would show too. They are new, since Postgres ignores a built-in's new body.
async fn aurora(cluster: &Cluster) {
    let reject = |functions: &str| {
        let replace = format!(
            "SELECT format('ALTER FUNCTION pg_catalog.%s RENAME TO real_%1$s', proname),
                    format('CREATE FUNCTION pg_catalog.%s() RETURNS %s LANGUAGE plpgsql STABLE AS %L',
                           proname, prorettype::regtype, 'BEGIN RAISE feature_not_supported; END')
             FROM pg_proc WHERE proname ~ '{functions}' \\gexec"
        );
        cluster.psql("aurora", &replace);
    };
    let skipped = async |cluster: &Cluster| {
        let result = cluster.server("aurora", "plain").json(TOOL, json!({})).await;
        assert!(!result["skipped"].to_string().contains("SQLSTATE"), "{result:#}");
        assert!(summary(&result).iter().any(|line| line.ends_with(" idle")), "{result:#}");
        let rows = result["skipped"].as_array().unwrap().iter();
        let on_aurora = rows.filter(|row| text(row, "reason").contains("Aurora"));
        on_aurora.map(|row| text(row, "check").to_owned()).collect::<Vec<_>>()
    };
    let add_slot = "SELECT pg_create_physical_replication_slot('idle', true)";
    cluster.psql("postgres", &format!("CREATE DATABASE aurora; {add_slot}"));
    reject("^pg_(last_wal_|last_xact_replay|is_wal_replay_paused)");
    assert_eq!(skipped(cluster).await, [""; 0], "a primary has no replay to ask about");

    reject("^pg_current_wal_");
    cluster.psql("aurora", "CREATE FUNCTION aurora_version() RETURNS text RETURN '16.4'");
    let reader = cluster.replica();
    reader.psql("postgres", add_slot);
    for instance in [cluster, &reader] {
        assert_eq!(skipped(instance).await, ["inactive_replication_slot", REPLICA_LAG]);
    }
    cluster.psql(
        "postgres",
        "SELECT pg_drop_replication_slot('idle'); DROP DATABASE aurora WITH (FORCE)",
    );
}

async fn wraparound(cluster: &Cluster) {
    let server = cluster.server("postgres", "plain");
    cluster.skip_to_segment(900);
    assert_finds(&run_check(&server, WRAPAROUND).await, &[]);

    cluster.skip_to_segment(1_000);
    let result = run_check(&server, WRAPAROUND).await;
    assert_finds(&result, &["warning postgres", "warning template0", "warning template1"]);

    cluster.skip_to_segment(1_500);
    let result = run_check(&server, WRAPAROUND).await;
    assert_finds(&result, &["error postgres", "error template0", "error template1"]);
    let emails = || cluster.psql("postgres", "TABLE emails");
    let before = emails();
    for finding in findings(&result) {
        cluster.psql("postgres", text(finding, "remediation"));
    }
    assert_eq!(emails(), before);
    assert_finds(&run_check(&server, WRAPAROUND).await, &["error template0", "error template1"]);
}

#[test]
fn a_long_or_idle_transaction_is_found_and_ended() {
    on_direct_servers(async |db| {
        let login = db.role("watcher", "").await;
        let server = db.server_as(&login);
        let _idle_outside_a_transaction = db.connect().await;
        for threshold in ["transaction_age", "idle_in_transaction"] {
            db.execute(&format!(
                "ALTER ROLE {login} RESET ALL; REVOKE pg_read_all_stats FROM {login}"
            ))
            .await;
            let session = db.connect().await;
            session.batch_execute("BEGIN").await.unwrap();
            let pid: i32 = session.query_one("SELECT pg_backend_pid()", &[]).await.unwrap().get(0);

            let blind = run_check(&server, LONG_TRANSACTION).await;
            db.execute(text(&blind["skipped"][0], "remediation")).await;
            let young = run_check(&server, LONG_TRANSACTION).await;
            assert_finds(&young, &[]);
            assert_eq!(young["skipped"], json!([]));

            db.execute(&format!("ALTER ROLE {login} SET advisors.{threshold} = '1 ms'")).await;
            let old =
                eventually_finds(&server, LONG_TRANSACTION, &[&format!("warning pid {pid}")]).await;
            db.execute(remediation(&old)).await;
            session.batch_execute("SELECT 1").await.unwrap();
            db.execute(&held_sql(remediation(&old))).await;
            eventually_finds(&server, LONG_TRANSACTION, &[]).await;
            assert!(session.batch_execute("COMMIT").await.is_err());
        }
    });
}

#[test]
fn an_index_that_is_still_being_built_is_not_invalid() {
    on_direct_servers(async |db| {
        db.execute("CREATE TABLE stock (id int)").await;
        let (writer, builder) = (db.connect().await, db.connect().await);
        writer.batch_execute("BEGIN; INSERT INTO stock VALUES (1)").await.unwrap();
        let build = builder.batch_execute("CREATE INDEX CONCURRENTLY ON stock (id)");
        let look = async {
            db.eventually("SELECT count(*) = 1 FROM pg_index WHERE NOT indisvalid").await;
            assert_finds(&run_check(&db.server(), "invalid_index").await, &[]);
            writer.batch_execute("COMMIT").await.unwrap();
        };
        tokio::join!(build, look).0.unwrap();
    });
}

#[test]
fn an_index_is_not_dropped_on_the_word_of_young_counters() {
    on_direct_servers(async |db| {
        db.execute("CREATE TABLE t AS SELECT generate_series(1, 10001) AS n; CREATE INDEX ON t (n); ANALYZE t").await;
        let is_held_back = async |words: &[&str]| {
            let result = run_check(&db.server(), "unused_index").await;
            assert_has(&result["findings"][0].to_string(), words);
            assert_has(text(&result["findings"][0], "detail"), &["own age is unknown"]);
            db.execute(remediation(&result)).await;
            assert_eq!(
                db.value("SELECT count(*) FROM pg_indexes WHERE tablename = 't'").await,
                "1"
            );
        };
        is_held_back(&["under two weeks", "the server started"]).await;
        db.execute("SELECT pg_stat_reset()").await;
        is_held_back(&["under two weeks", "statistics were reset"]).await;
        db.execute(&format!("ALTER DATABASE {} SET track_counts = off", db.name)).await;
        is_held_back(&["track_counts is off"]).await;
    });
}
