//! History through every back end, and its stored form. What a history finds is tested in the built Worker, on
//! servers whose statistics no other test disturbs.

use std::collections::BTreeMap;

use ntl_postgres_mcp_server::{run_due, tools::GROUPS};
use serde_json::{Value, json};

use super::{TOOL, session};
use crate::support::{
    Server, TestClock, assert_has, on_every_backend, on_newest_server, on_real_servers,
};

/// This was recorded when format 1 was made, and is never edited.
const FORMAT_1: &str = include_str!("history_format_1.json");

fn with_history(server: Server) -> Server {
    server.host.clock.get_or_init(TestClock::default);
    server.with("HISTORY_INTERVAL_S", "300")
}

fn clock(server: &Server) -> &TestClock {
    server.host.clock.get().unwrap()
}

/// Lets five minutes pass, and makes the call that the clock then has.
async fn tick(server: &Server) {
    server.host.skip_seconds(300);
    let (_, task) = clock(server).tasks.borrow_mut().pop_first().expect("a sample is due");
    assert!(run_due(server.host.clone(), GROUPS, &task.call).await);
    assert_eq!(server.host.log.borrow().last().unwrap()["outcome"], "ok");
}

async fn started(server: Server) -> Server {
    let server = with_history(server);
    server.json(TOOL, json!({})).await;
    tick(&server).await;
    server
}

async fn kinds(server: &Server) -> Vec<String> {
    let result = server.json(TOOL, json!({ "since": "1h" })).await;
    let changes = result["changes"].as_array().unwrap().iter();
    // Other tests change the settings and statistics of the whole server.
    let kinds = changes.map(|change| change["kind"].as_str().unwrap().to_owned());
    kinds
        .filter(|kind| {
            !["setting_changed", "statistics_reset", "connections_rose"].contains(&&**kind)
        })
        .collect()
}

#[test]
fn a_migration_of_this_server_is_a_change_and_a_dry_run_is_none() {
    on_every_backend(async |db| {
        let server = started(db.admin()).await;
        let migration = |dry_run| json!({ "name": "add_birds", "sql": "CREATE TABLE birds (id int)", "dry_run": dry_run });
        server.json("apply_migration", migration(true)).await;
        tick(&server).await;
        assert_eq!(kinds(&server).await, [""; 0]);
        server.json("apply_migration", migration(false)).await;
        tick(&server).await;
        let text = server.text(TOOL, json!({ "since": "1h" })).await;
        assert_has(
            &text,
            &["add_birds was recorded in ntl.migrations", "table public.birds was created"],
        );
        assert_eq!(kinds(&server).await, ["migration", "table_created", "table_created"]);
    });
}

#[test]
fn a_sample_does_not_wait_for_a_locked_table() {
    on_real_servers(async |db| {
        db.execute("CREATE TABLE schema_migrations (version text PRIMARY KEY); CREATE TABLE t (id int PRIMARY KEY)").await;
        let _holder = session(db, "BEGIN; LOCK t, schema_migrations; REINDEX TABLE t").await;
        let server = started(db.admin()).await;
        db.execute("CREATE TABLE beside (id int)").await;
        tick(&server).await;
        assert_eq!(kinds(&server).await, ["table_created"]);
    });
}

#[test]
fn a_period_fits_a_small_budget() {
    on_newest_server(async |db| {
        let server = started(db.admin().with("MAX_OUTPUT_CHARS", "2000")).await;
        db.execute("DO $$BEGIN FOR n IN 1..300 LOOP EXECUTE format('CREATE TABLE t%s ()', n); END LOOP; END$$").await;
        tick(&server).await;
        for arguments in [json!({ "since": "1h" }), json!({ "sample_seconds": 1 })] {
            assert!(server.text(TOOL, arguments.clone()).await.chars().count() <= 2000);
            assert!(server.json(TOOL, arguments).await.to_string().chars().count() <= 2000);
        }
        let text =
            server.with("MAX_OUTPUT_CHARS", "25000").text(TOOL, json!({ "since": "1h" })).await;
        assert_has(&text, &["showing 50 of 30"]);
    });
}

#[test]
fn a_shelf_in_format_1_opens_and_a_later_one_is_left_alone() {
    on_newest_server(async |db| {
        let recording: Value = serde_json::from_str(FORMAT_1).unwrap();
        let server = started(db.admin().with("TIME_ZONE", "UTC")).await;
        let values = &clock(&server).values;
        let shelf = values.borrow().keys().next().unwrap().0.clone();
        let stored = recording["shelf"].as_object().unwrap().iter();
        let bytes = |hex: &Value| hex::decode(hex.as_str().unwrap()).unwrap();
        let stored: BTreeMap<_, _> =
            stored.map(|(key, hex)| ((shelf.clone(), key.clone()), bytes(hex))).collect();
        values.replace(stored);
        // The recording's clock ran ahead of the real one.
        server.host.skip_seconds(2 * 86_400);

        let result = server.json(TOOL, recording["arguments"].clone()).await;
        for (list, rows) in recording["result"].as_object().unwrap() {
            for (place, row) in rows.as_array().unwrap().iter().enumerate() {
                for (field, value) in row.as_object().unwrap() {
                    assert_eq!(&result[list][place][field], value, "{list} {place} {field}");
                }
            }
        }
        tick(&server).await;

        values.borrow_mut().values_mut().for_each(|value| value[0] = 2);
        let before = values.borrow().clone();
        assert_has(&server.error(TOOL, json!({ "since": "1h" })).await, &["format 2", "Upgrade"]);
        assert_eq!(*values.borrow(), before);
    });
}
