use futures::future::join_all;
use serde_json::{Value, json};

use super::{MAKE_EARLY, READ_TOOLS, add_synapses, create_schema};
use crate::support::{Database, Server, assert_has, block_on, on_every_backend, on_real_servers};

const TABLES: [&str; 9] = [
    "activation",
    "influence",
    "journal",
    "meta",
    "peers",
    "schema_version",
    "seen_signals",
    "signal_history",
    "synapses",
];

async fn init(server: &Server) -> Value {
    server.json("init_schema", json!({ "confirm": true })).await
}

/// A line for each table and each index. In a column, `?` is nullable and `=` the default.
async fn layout(db: &Database) -> String {
    let lines = db.column(
        "SELECT table_name || ': ' || string_agg(concat(column_name, ' ', udt_name, CASE is_nullable WHEN 'YES' THEN '?' END,
                                                        '=' || regexp_replace(column_default, '::\\w+', '')), ', ' ORDER BY ordinal_position)
         FROM information_schema.columns WHERE table_schema = 'ntl' GROUP BY table_name
         UNION ALL
         SELECT regexp_replace(indexdef, 'CREATE |INDEX |ON ntl\\.|USING btree ', '', 'g') FROM pg_indexes WHERE schemaname = 'ntl'",
    );
    let mut lines = lines.await;
    lines.sort();
    lines.join("\n") + "\n"
}

#[test]
fn creates_version_1_and_repeats_without_change() {
    on_every_backend(async |db| {
        let expected =
            json!({ "created": true, "schema": "ntl", "tables": TABLES, "truncated": false });
        assert_eq!(init(&db.admin()).await, expected);
        assert_eq!(layout(db).await, include_str!("version_1.txt"));
        assert_eq!(db.value("SELECT count(*) FROM ntl.meta").await, "0");

        let version = "SELECT concat(version, ' ', applied_at) FROM ntl.schema_version";
        let first = db.column(version).await;
        assert!(first.len() == 1 && first[0].starts_with("1 "));
        add_synapses(db, "('a', 0.5, 'active')").await;
        assert_eq!(init(&db.admin()).await, expected);
        assert_eq!(
            (db.column(version).await, db.value("SELECT id FROM ntl.synapses").await),
            (first, "a".into())
        );
        assert_has(&db.admin().text("init_schema", json!({ "confirm": true })).await, &TABLES);
    });
}

#[test]
fn the_tables_refuse_what_a_node_could_not_read() {
    on_every_backend(async |db| {
        create_schema(db).await;
        add_synapses(db, "('a', 1, 'active')").await;
        let client = db.connect().await;
        for change in [
            "UPDATE ntl.synapses SET weight = 1.01",
            "UPDATE ntl.synapses SET weight = 'NaN'",
            "UPDATE ntl.synapses SET attenuation_factor = -0.1",
            "UPDATE ntl.synapses SET error_rate = 2",
            "UPDATE ntl.synapses SET state = 'asleep'",
            "UPDATE ntl.synapses SET signature_failures = -1",
            "INSERT INTO ntl.peers (id, last_seen_ns, source) VALUES ('a', 0, 'rumour')",
            "INSERT INTO ntl.journal VALUES (1, '', '', '', '', 0, 0, false, 0, 'lost')",
            "INSERT INTO ntl.influence VALUES (1, '', -1, 0)",
            "INSERT INTO ntl.activation VALUES (false, 0, 0, 0, 0, 0)",
            "INSERT INTO ntl.schema_version VALUES (false, 1)",
        ] {
            assert_eq!(
                client.batch_execute(change).await.unwrap_err().code().unwrap().code(),
                "23514",
                "{change}"
            );
        }
    });
}

#[test]
fn upgrades_an_older_schema_and_keeps_its_rows() {
    on_every_backend(async |db| {
        create_schema(db).await;
        add_synapses(db, "('a', 0.5, 'active')").await;
        for ageing in [
            MAKE_EARLY,
            "UPDATE ntl.schema_version SET version = 0; DROP TABLE ntl.influence; DROP INDEX ntl.idx_journal_type",
        ] {
            db.execute(ageing).await;
            init(&db.admin()).await;
            assert_eq!(layout(db).await, include_str!("version_1.txt"));
            let kept = "SELECT concat_ws(' ', id, signature_failures, version) FROM ntl.synapses, ntl.schema_version";
            assert_eq!(db.value(kept).await, "a 0 1");
        }
    });
}

#[test]
fn refuses_a_newer_schema_and_leaves_it_alone() {
    on_every_backend(async |db| {
        create_schema(db).await;
        db.execute(&format!(
            "UPDATE ntl.schema_version SET version = 2; DROP TABLE ntl.meta; {MAKE_EARLY}"
        ))
        .await;
        let before = layout(db).await;
        let error = db.admin().error("init_schema", json!({ "confirm": true })).await;
        assert_has(&error, &["version 2, newer than version 1", "rolled back", "SQLSTATE: 55000"]);
        assert_eq!(
            (layout(db).await, db.value("SELECT version FROM ntl.schema_version").await),
            (before, "2".into())
        );
    });
}

#[test]
fn a_failure_part_way_leaves_nothing() {
    on_every_backend(async |db| {
        db.execute("CREATE SCHEMA ntl; CREATE TABLE ntl.journal (entry text)").await;
        assert_has(
            &db.admin().error("init_schema", json!({ "confirm": true })).await,
            &["rolled back", "SQLSTATE: 42703"],
        );
        assert_eq!(layout(db).await, "journal: entry text?\n");
    });
}

#[test]
fn needs_confirmation_before_it_connects() {
    let server = Server::without_database().with("ALLOW_WRITES", "true");
    for arguments in [json!({}), json!({ "confirm": false })] {
        assert_has(&block_on(server.error("init_schema", arguments)), &["`confirm`"]);
    }
    assert_eq!(server.host.connections.get(), 0);
}

#[test]
fn concurrent_calls_all_succeed() {
    on_real_servers(async |db| {
        db.execute(&format!(
            "ALTER DATABASE {} SET default_transaction_isolation = serializable",
            db.name
        ))
        .await;
        let admin = db.admin();
        for start in ["SELECT", "DROP SCHEMA ntl CASCADE; CREATE SCHEMA ntl", MAKE_EARLY] {
            db.execute(start).await;
            for result in join_all((0..5).map(|_| init(&admin))).await {
                assert_eq!(result["tables"], json!(TABLES));
            }
            assert_eq!(layout(db).await, include_str!("version_1.txt"));
        }
    });
}

#[test]
fn a_repeat_does_not_wait_for_a_node_that_is_writing() {
    on_real_servers(async |db| {
        create_schema(db).await;
        let node = db.connect().await;
        node.batch_execute("BEGIN; LOCK ntl.synapses, ntl.journal, ntl.peers, ntl.seen_signals IN ROW EXCLUSIVE MODE").await.unwrap();
        assert_eq!(init(&db.admin()).await["created"], true);
    });
}

#[test]
fn the_owner_of_the_schema_needs_no_right_to_create_schemas() {
    on_real_servers(async |db| {
        let owner = db.role("owner", "").await;
        db.execute(&format!("CREATE SCHEMA ntl AUTHORIZATION {owner}")).await;
        assert_eq!(
            init(&db.server_as(&owner).with("ALLOW_WRITES", "true")).await["tables"],
            json!(TABLES)
        );
    });
}

#[test]
fn the_resource_and_the_tools_keep_to_any_allowed_schema_name() {
    on_every_backend(async |db| {
        for schema in ["Node$$a$", "select", &"x$".repeat(31)] {
            let server = db.server().with("NTL_SCHEMA", schema);
            let listed =
                &server.rpc("resources/list", json!({})).await.body["result"]["resources"][0];
            assert_eq!(
                json!([listed["uri"], listed["name"], listed["mimeType"]]),
                json!(["ntl://schema/postgres", "ntl-schema", "application/sql"])
            );
            let read = server.rpc("resources/read", json!({ "uri": listed["uri"] })).await;
            let sql = read.body["result"]["contents"][0]["text"].as_str().unwrap();
            assert!(!sql.contains("{schema}"));
            db.execute(sql).await;

            let made = format!(
                "SELECT tablename FROM pg_tables WHERE schemaname IN ('{schema}', 'public', 'ntl') ORDER BY 1"
            );
            assert_eq!(db.column(&made).await, TABLES);
            assert_eq!(init(&db.admin().with("NTL_SCHEMA", schema)).await["tables"], json!(TABLES));
            for tool in READ_TOOLS {
                assert_eq!(server.json(tool, json!({})).await["truncated"], false);
            }
        }
    });
}
