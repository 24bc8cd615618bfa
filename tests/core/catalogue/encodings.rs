use serde_json::json;

use super::{named, notes, pluck, use_encoding};
use crate::support::{Database, assert_has, on_direct_servers, on_real_servers};

/// `bad` is spelled as in an E'' string, and stands for each `~`.
async fn create_spoilt_objects(db: &Database, good: &str, bad: &str) {
    let ddl = format!(
        r#"CREATE TYPE mood AS ENUM (''a~'', ''{good}'');
           CREATE TABLE "{good}" (id int PRIMARY KEY, mood mood, "c~" text DEFAULT ''d~'');
           COMMENT ON TABLE "{good}" IS ''{good} ~'';
           CREATE TABLE "t~" (id int CONSTRAINT "k~" REFERENCES "{good}");
           CREATE VIEW seen AS SELECT ''v~''::text AS text;
           CREATE SCHEMA "s~"; CREATE EXTENSION citext SCHEMA "s~""#
    );
    db.execute(&format!("DO $$ BEGIN EXECUTE E'{}'; END $$", ddl.replace('~', bad))).await;
}

#[test]
fn bad_bytes_become_marks_and_good_text_stays() {
    on_real_servers(async |db| {
        for (encoding, good, bad) in [
            ("SQL_ASCII", "café€", r"\xe9"),
            ("WIN1252", "café€", r"\x81"),
            ("EUC_JP", "日本", r"\xa9\xa1"),
        ] {
            use_encoding(db, encoding).await;
            create_spoilt_objects(db, good, bad).await;
            let server = db.server();
            let listing = server.json("list_tables", json!({})).await;
            assert_eq!(named(&listing["tables"], good)["comment"], format!("{good} \u{fffd}"));
            assert_eq!(named(&listing["columns"], "c\u{fffd}")["default"], "'d\u{fffd}'::text");
            let found = server.json("list_tables", json!({ "search": good })).await;
            assert_eq!(pluck(&found["tables"], "name"), json!([good]), "{encoding}");

            let table = server.json("describe_table", json!({ "table": good })).await;
            assert_eq!(table["columns"][1]["enum_values"], json!(["a\u{fffd}", good]));
            assert_eq!(table["referenced_by"][0]["name"], "k\u{fffd}");
            assert_has(
                &server.text("describe_table", json!({ "table": "seen" })).await,
                &["v\u{fffd}"],
            );
            let ends = json!({ "from": "public.t\u{fffd}", "to": good });
            let joins = server.json("find_joins", ends).await;
            assert_eq!(joins["paths"][0]["steps"][0]["constraint"], "k\u{fffd}");
            let types =
                server.text("generate_typescript_types", json!({ "schemas": "public" })).await;
            assert_has(&types, &["a\u{fffd}", good]);
            let extensions = server.json("list_extensions", json!({})).await;
            assert_eq!(named(&extensions["installed"], "citext")["schema"], "s\u{fffd}");
        }
    });
}

#[test]
fn a_text_is_cut_between_characters_where_postgres_counts_bytes() {
    on_direct_servers(async |db| {
        use_encoding(db, "SQL_ASCII").await;
        db.execute(&format!(
            "CREATE TABLE long (id int); COMMENT ON TABLE long IS 'x{}';
             CREATE TABLE short (id int); COMMENT ON TABLE short IS '{}'",
            "€".repeat(3_000),
            "é".repeat(200)
        ))
        .await;
        let server = db.server().with("MAX_OUTPUT_CHARS", "3000");
        let comments = json!([format!("x{}...", "€".repeat(196)), "é".repeat(200)]);
        assert_eq!(
            pluck(&server.json("list_tables", json!({})).await["tables"], "comment"),
            comments
        );
        let long = server.json("describe_table", json!({ "table": "long" })).await;
        assert_eq!(long["comment"], format!("x{}…", "€".repeat(299)));
        let short = server.json("describe_table", json!({ "table": "short" })).await;
        assert_eq!(short["comment"], "é".repeat(200));

        let query = format!("BEGIN; SELECT '{}'", "€".repeat(300));
        let other = db.connect().await;
        other.batch_execute(&query).await.unwrap();
        let activity = db.privileged_server().json("get_activity", json!({})).await;
        let start: String = query.chars().take(200).collect();
        assert_eq!(pluck(&activity["activity"], "query"), json!([start]));
    });
}

#[test]
fn another_sessions_bad_bytes_spoil_no_report_of_activity() {
    on_direct_servers(async |db| {
        let elsewhere = Database::create(db.backend, db.pipeline).await;
        use_encoding(&elsewhere, "WIN1252").await;
        elsewhere.execute("CREATE EXTENSION pg_stat_statements").await;
        // Unconverted, the second byte of this letter is one that WIN1252 lacks.
        let other = elsewhere.connect().await;
        other.batch_execute("SET client_encoding = SQL_ASCII").await.unwrap();
        let role = db.role("contested", "").await;
        let comment = format!("COMMENT ON ROLE {role} IS NULL");
        other.batch_execute(&format!("BEGIN; {comment}; SELECT 'Á'")).await.unwrap();
        // No WIN1252 database can be given this statement's text.
        db.execute("SELECT 1 AS 日本").await;
        let there = elsewhere.privileged_server().json("get_activity", json!({})).await;
        let advice = elsewhere.privileged_server().error("suggest_indexes", json!({})).await;

        // These bytes are not UTF-8, and end in what would start a longer character.
        other.batch_execute("SET client_encoding = UTF8").await.unwrap();
        other.batch_execute("SELECT 'é'").await.unwrap();
        let waiter = db.connect().await;
        let waiting = tokio::spawn(async move { waiter.batch_execute(&comment).await });
        db.eventually("SELECT count(*) = 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'").await;
        let here = db.privileged_server().json("get_activity", json!({})).await;
        elsewhere.remove().await;
        waiting.await.unwrap().unwrap();

        assert_has(&there["activity"].to_string(), &["SELECT 'Ã\u{fffd}'"]);
        assert_has(&notes(&there), &["texts", "this database's encoding"]);
        assert_has(there["slowest_statements"][0]["query"].as_str().unwrap(), &["[queryid "]);
        assert_has(&advice, &["encoding", "`queries`"]);
        assert_eq!(here["blocking_roots"][0]["query"], r"SELECT '\351'");
    });
}
