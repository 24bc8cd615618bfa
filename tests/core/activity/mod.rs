mod history;
mod locks;
mod own_statements;
mod pile_ups;
mod statements;

use serde_json::{Value, json};
use tokio_postgres::Client;

use crate::support::{Database, Server, assert_has, on_direct_servers, on_every_backend};

const TOOL: &str = "get_activity";

async fn session(db: &Database, sql: &str) -> (Client, i32) {
    let client = db.connect().await;
    let pid = client.query_one("SELECT pg_backend_pid()", &[]).await.unwrap().get(0);
    client.batch_execute(sql).await.unwrap();
    (client, pid)
}

/// A new connection that runs `sql` and is left waiting for a lock.
async fn waiter(db: &Database, first: &str, sql: &str) -> i32 {
    let (client, pid) = session(db, first).await;
    let sql = sql.to_owned();
    tokio::spawn(async move { client.batch_execute(&sql).await });
    db.eventually(&format!("SELECT pg_blocking_pids({pid}) <> '{{}}'")).await;
    pid
}

async fn monitor(db: &Database) -> Server {
    db.server_as(&db.role("monitor", "IN ROLE pg_read_all_stats").await)
}

fn connection(result: &Value, pid: i32) -> &Value {
    let rows = result["activity"].as_array().unwrap();
    rows.iter().find(|row| row["pid"] == pid).unwrap_or(&Value::Null)
}

fn decimals(number: &Value) -> usize {
    number.as_str().unwrap().split_once('.').unwrap().1.len()
}

#[test]
fn a_quiet_database_says_so_and_how_to_get_slow_statements() {
    on_every_backend(async |db| {
        let result = db.server().json(TOOL, json!({})).await;
        assert_has(result["verdict"].as_str().unwrap(), &["Nothing is blocked"]);
        assert_eq!(result["blocking_roots"], json!([]));
        assert_eq!(result["slowest_statements"], json!([]));
        assert_eq!(result["pg_stat_statements_installed"], false);
        assert_has(&result["notes"].to_string(), &["CREATE EXTENSION pg_stat_statements"]);
    });
}

#[test]
fn follows_a_chain_of_waits_to_its_root() {
    on_direct_servers(async |db| {
        db.execute("CREATE TABLE a (); CREATE TABLE b ()").await;
        let (_bystander, idle) = session(db, "").await;
        let (_holder, root) = session(db, "BEGIN; LOCK a").await;
        let middle = waiter(db, "BEGIN; LOCK b", "TABLE a").await;
        let last = waiter(db, "", "TABLE b").await;

        let server = monitor(db).await;
        let result = server.json(TOOL, json!({})).await;
        for (pid, blocker) in [(middle, root), (last, middle)] {
            let row = connection(&result, pid);
            assert_eq!(
                (&row["blocked_by"], &row["root_blockers"]),
                (&json!([blocker]), &json!([root]))
            );
            assert_eq!(
                (&row["state"], &row["wait_event_type"]),
                (&json!("active"), &json!("Lock"))
            );
        }
        let first = &result["activity"][0];
        assert_eq!((&first["pid"], &first["blocked_by"]), (&json!(root), &json!([])));
        assert_eq!(
            (decimals(&first["query_seconds"]), decimals(&first["transaction_seconds"])),
            (2, 2)
        );
        let roots = result["blocking_roots"].as_array().unwrap();
        assert_eq!((roots.len(), &roots[0]["blocks"]), (1, &json!(2)));
        assert_eq!(roots[0]["query"], "BEGIN; LOCK a");
        let verdict = ["2 connections are blocked", &format!("pid {root} (idle in transaction")];
        assert_has(result["verdict"].as_str().unwrap(), &verdict);
        assert_has(&server.text(TOOL, json!({})).await, &verdict);

        assert!(connection(&result, idle).is_null());
        let everyone = server.json(TOOL, json!({ "include_idle": true })).await;
        assert_eq!(connection(&everyone, idle)["state"], "idle");
        assert!(!everyone.to_string().contains("WITH RECURSIVE"), "it lists its own connection");

        // A plain login still sees who blocks whom, and is told how to see more.
        let plain = db.role("plain", "").await;
        let blind = db.server_as(&plain).json(TOOL, json!({})).await;
        assert_eq!(connection(&blind, last)["root_blockers"], json!([root]));
        assert_eq!(connection(&blind, last)["query"], Value::Null);
        assert!(blind["hidden_connections"].as_u64().unwrap() >= 4);
        db.execute(blind["notes"][0].as_str().unwrap().split('`').nth(1).unwrap()).await;
        assert_eq!(db.server_as(&plain).json(TOOL, json!({})).await["hidden_connections"], 0);
    });
}

#[test]
fn a_root_may_be_idle_or_a_prepared_transaction() {
    on_direct_servers(async |db| {
        let server = monitor(db).await;
        let (_holder, root) = session(db, "SELECT pg_advisory_lock(1)").await;
        waiter(db, "", "SELECT pg_advisory_lock(1)").await;
        assert_eq!(connection(&server.json(TOOL, json!({})).await, root)["state"], "idle");

        db.execute("CREATE TABLE a ()").await;
        db.execute(&format!("BEGIN; LOCK a; PREPARE TRANSACTION '{}'", db.name)).await;
        let blocked = [waiter(db, "", "TABLE a").await, waiter(db, "", "TABLE a").await];
        let result = server.json(TOOL, json!({})).await;
        db.execute(result["blocking_roots"][0]["end_with"].as_str().unwrap()).await;
        assert_eq!(connection(&result, blocked[0])["blocked_by"], json!([0]));
        assert_eq!(result["blocking_roots"][1]["pid"], root);
        let verdict = result["verdict"].as_str().unwrap();
        assert_has(verdict, &["3 connections are blocked", "chief root is a prepared transaction"]);
        assert_has(
            verdict,
            &["AccessExclusiveLock on public.a", "Who may: postgres or a superuser"],
        );
    });
}

#[test]
fn withholds_passwords_in_other_peoples_sql() {
    on_direct_servers(async |db| {
        db.execute("CREATE EXTENSION pg_stat_statements").await;
        let role = db.role("other", "").await;
        let mut held = Vec::new();
        for sql in [
            &format!("ALTER ROLE {role} PASSWORD 'hunter2'"),
            &format!("ALTER ROLE {role} password\n$x$hunter2$x$"),
            "SELECT 'host=h password = hunter2'",
            "SELECT 'postgres://me:hunter2@h/db'",
            "SELECT 'https://h:80/' AS password_hint",
        ] {
            held.push(session(db, sql).await);
        }
        let text = monitor(db).await.text(TOOL, json!({ "include_idle": true })).await;
        assert!(!text.contains("hunter2"), "{text}");
        assert_has(
            &text,
            &["PASSWORD '[withheld]'", "://me:[withheld]@h/db", "h:80/' AS password_hint"],
        );
    });
}

#[test]
fn a_crowd_is_cut_and_its_total_kept() {
    on_direct_servers(async |db| {
        let mut held = Vec::new();
        for _ in 0..8 {
            held.push(session(db, &format!("BEGIN; SELECT '{}'", "x".repeat(500))).await);
        }
        let result = monitor(db).await.with("MAX_OUTPUT_CHARS", "2000").json(TOOL, json!({})).await;
        let shown = result["activity"].as_array().unwrap();
        assert!((1..8).contains(&shown.len()) && result["connection_count"] == shown.len());
        assert!(result["connection_total"].as_u64().unwrap() >= 8 && result["truncated"] == true);
        assert_eq!(shown[0]["query"].as_str().unwrap().len(), 200);
        assert_has(result["verdict"].as_str().unwrap(), &["8 idle in a transaction"]);
    });
}
