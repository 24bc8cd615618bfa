//! Tool lists, errors, advice and notes, word for word.

use serde_json::{Value, json};

use crate::support::{Server, assert_wording, block_on, on_newest_server};

const GROUPS: &str = "sql schema diagnostics";

#[test]
fn the_tool_lists() {
    let reader = || Server::without_database().with("TOOL_GROUPS", GROUPS);
    let admin = || reader().with("ALLOW_WRITES", "true").with("TOOL_GROUPS", "sql");
    let two = r#"[{"name": "live", "description": "The shop.", "connection": "DATABASE_URL"},
                  {"name": "staging", "connection": "DATABASE_URL"}]"#;
    for (name, server) in [
        ("reader", reader()),
        ("admin", admin()),
        ("databases", admin().with("DATABASES", two)),
        ("tenant", crate::scoped::offline()),
    ] {
        assert_wording(
            &format!("tests/core/wording/tools_{name}.md"),
            &block_on(server.listing_as_text()),
        );
    }
}

async fn transcript(server: Server, calls: &[(&str, Value)]) -> String {
    let server = server.with("TOOL_GROUPS", GROUPS).with("STATEMENT_TIMEOUT_MS", "1000");
    let mut text = String::new();
    for (tool, arguments) in calls {
        let result = server.call(tool, arguments.clone()).await;
        text += &format!(
            "# {tool} {arguments}\n{}\n\n",
            result["content"][0]["text"].as_str().unwrap()
        );
    }
    text
}

fn queries(texts: &[&str]) -> Vec<(&'static str, Value)> {
    texts.iter().map(|query| ("execute_sql", json!({ "query": query }))).collect()
}

#[test]
fn errors_advice_and_notes() {
    // Postgres's own words differ by version.
    on_newest_server(async |db| {
        db.execute(
            "CREATE TABLE orders AS SELECT 1 AS id, '\\x01'::bytea AS hash; CREATE TABLE held ();
             CREATE TABLE guarded (); ALTER TABLE guarded ENABLE ROW LEVEL SECURITY",
        )
        .await;
        let other = db.connect().await;
        other.batch_execute("BEGIN; LOCK held").await.unwrap();

        let mut reads = queries(&[
            "SELECT idd FROM orders",
            "TABLE ordres",
            "TABLE zebra",
            "SELECT 1; SELECT 2",
            "SELECT ‘a’",
            "-- nothing",
            "DELETE FROM orders",
            "COPY orders TO STDOUT",
            "FETCH c",
            "PREPARE p AS SELECT 1",
            "SET work_mem = 100",
            "BEGIN",
            "SELECT $1::int",
            "SELECT '[1]'::int[]",
            "SELECT '25.12.2031'::date",
            "SELECT pg_read_file('x')",
            "SELECT pg_sleep(9)",
            "TABLE held",
            "TABLE guarded",
            "SELECT '04.07.2031'::date, hash = 'c0ffee' AS same FROM orders",
            "SELECT '2031-01-01'::timestamptz, 'c'::refcursor, '[1e999]'::json",
        ]);
        reads.extend([
            ("execute_sql", json!({ "sql": "SELECT 1" })),
            ("execute_sql", json!({ "query": "SELECT 1", "limit": 0 })),
            ("execute_sql", json!({ "query": "VALUES (1), (2)", "limit": 1, "colour": "red" })),
            ("describe_table", json!({ "table": "order" })),
            ("explain_query", json!({ "query": "DELETE FROM orders" })),
        ]);
        let reader = db.server().with("TIME_ZONE", "Asia/Tokyo");
        assert_wording("tests/core/wording/reads.md", &transcript(reader, &reads).await);

        let mut writes = queries(&[
            "COMMIT",
            "VACUUM orders",
            "UPDATE orders SET id = 2; SELECT 1 / 0",
            "ALTER TABLE orders ADD CHECK (pg_sleep(9)::text = '')",
            "DELETE FROM orders WHERE pg_sleep(9) IS NULL",
            "CREATE TEMP TABLE scratch ()",
        ]);
        let delete = "DELETE FROM orders";
        writes.extend([
            ("execute_sql", json!({ "query": delete, "preview": true })),
            ("execute_sql", json!({ "query": delete, "dry_run": false, "dryRun": true })),
            ("execute_sql", json!({ "query": delete, "dry_run": true })),
            ("execute_sql", json!({ "query": delete, "max_affected_rows": 0 })),
            (
                "execute_sql",
                json!({ "query": "DO 'BEGIN TRUNCATE orders; END'", "max_affected_rows": 0 }),
            ),
            ("execute_sql", json!({ "query": "DO 'BEGIN COMMIT; END'", "transaction": false })),
            (
                "apply_migration",
                json!({ "name": "drop", "sql": "DROP TABLE orders", "dry_run": true }),
            ),
        ]);
        let mut written = transcript(db.admin(), &writes).await;
        let time = written.find("line 1: ").unwrap() + "line 1: ".len();
        written.replace_range(time..time + written[time..].find(' ').unwrap(), "{time}");
        assert_wording("tests/core/wording/writes.md", &written);

        let refused = transcript(db.server_at(&db.url), &queries(&["SELECT 1"])).await;
        assert_wording("tests/core/wording/privileged.md", &refused);
    });
}
