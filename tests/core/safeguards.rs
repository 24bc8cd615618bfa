//! What a caller adds to hold a write back either holds it back, or stops the call.

use serde_json::{Value, json};

use crate::support::{Database, assert_has, notes, on_direct_servers, on_every_backend};

const FIXTURE: &str = "CREATE TABLE t AS SELECT generate_series(1, 100) AS a";
const UPDATE: &str = "UPDATE t SET a = 0";

fn merged(mut arguments: Value, more: &Value) -> Value {
    arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    arguments
}

async fn assert_untouched(db: &Database) {
    assert_eq!(db.value("SELECT sum(a) FROM t").await, "5050");
}

#[test]
fn a_misnamed_safeguard_runs_nothing_and_names_the_nearest_argument() {
    on_every_backend(async |db| {
        db.execute(FIXTURE).await;
        let server = db.admin();
        for (extra, nearest) in [
            (json!({ "preview": true }), "dry_run"),
            (json!({ "commit": false }), "dry_run"),
            (json!({ "whatever": "Yes" }), "dry_run"),
            (json!({ "dry_rn": "please" }), "dry_run"),
            (json!({ "simulate": 1 }), "dry_run"),
            (json!({ "mode": "dry-run" }), "dry_run"),
            (json!({ "mode": "preview" }), "dry_run"),
            (json!({ "flags": ["--dry-run"] }), "dry_run"),
            (json!({ "options": { "dryRun": true } }), "dry_run"),
            (json!({ "max_rows": 2 }), "max_affected_rows"),
            (json!({ "row_limit": 2 }), "max_affected_rows"),
            (json!({ "cap": "2" }), "max_affected_rows"),
            (json!({ "dry_run": null, "dryRun": true }), "dry_run"),
            (json!({ "dryRun": true, "dry_run": false }), "dry_run"),
            (json!({ "DRY_RUN": "", "dry-run": "true" }), "dry_run"),
            (json!({ "max_affected_rows": 500, "maxAffectedRows": 5 }), "max_affected_rows"),
        ] {
            let error =
                server.error("execute_sql", merged(json!({ "query": UPDATE }), &extra)).await;
            let lead = error.split("Its arguments").next().unwrap();
            assert_has(lead, &["nothing was run", &format!("`{nearest}`")]);
            let migration = merged(json!({ "name": "m", "sql": UPDATE }), &extra);
            assert_has(&server.error("apply_migration", migration).await, &["nothing was run"]);
        }
        for (extra, nearest) in [
            (json!({ "lock_timeout": "5s" }), "max_lock_ms"),
            (json!({ "max_lock": 200 }), "max_lock_ms"),
            (json!({ "max_lock_ms": 9000, "maxLockMs": 5 }), "max_lock_ms"),
            (json!({ "options": { "lockLimit": "1s" } }), "dry_run"),
            (json!({ "no_transaction": true }), "transaction"),
            (json!({ "tx": "none" }), "transaction"),
        ] {
            let migration = merged(json!({ "name": "m", "sql": UPDATE }), &extra);
            let error = server.error("apply_migration", migration).await;
            let lead = error.split("Its arguments").next().unwrap();
            assert_has(lead, &["nothing was run", &format!("`{nearest}`")]);
            let error =
                server.error("execute_sql", merged(json!({ "query": UPDATE }), &extra)).await;
            assert_has(&error, &["nothing was run"]);
        }
        let arguments = json!({ "query": UPDATE });
        let name = format!("{}execute_sql", ntl_postgres_mcp_server::identity::TOOL_PREFIX);
        let beside = json!({ "name": name, "arguments": arguments, "dry_run": true });
        assert_eq!(server.rpc("tools/call", beside).await.body["error"]["code"], -32602);
        let twice = format!(
            r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"{name}",
                "arguments":{{"query":"{UPDATE}","dry_run":true,"dry_run":false}}}}}}"#
        );
        assert_eq!(server.send(server.post("/mcp"), twice).await.status, 400);
        assert_eq!(server.host.connections.get(), 0);
        assert_untouched(db).await;
    });
}

#[test]
fn other_unknown_arguments_are_ignored_with_a_note() {
    on_every_backend(async |db| {
        db.execute(FIXTURE).await;
        let extra = json!({
            "toolCallId": "call_9", "sessionId": "12345", "action": "sendMessage", "reason": "Test the reset",
            "comment": "x", "explanation": "why", "language": "sql",
            "dry_run": false, "dryRun": "false",
        });
        let result =
            db.admin().json("execute_sql", merged(json!({ "query": UPDATE }), &extra)).await;
        assert_has(&notes(&result), &["Ignored", "toolCallId", "reason"]);
        assert_eq!(db.value("SELECT sum(a) FROM t").await, "0");

        let read = json!({ "query": "TABLE t", "preview": true, "limit": 1, "Limit": 2 });
        let result = db.server().json("execute_sql", read).await;
        assert_eq!(result["returned"], 1);
        assert_has(&notes(&result), &["Ignored", "preview", "The first was used"]);
    });
}

#[test]
fn max_affected_rows_holds_however_the_rows_are_lost() {
    on_every_backend(async |db| {
        db.execute(&format!(
            "{FIXTURE}; CREATE FUNCTION run(sql text) RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE sql; END';
             CREATE TABLE parted (a int) PARTITION BY LIST (a); CREATE TABLE part PARTITION OF parted DEFAULT;
             CREATE TABLE source AS TABLE t; INSERT INTO parted TABLE t; CREATE TABLE small (n int);
             CREATE MATERIALIZED VIEW copy AS TABLE source; CREATE UNIQUE INDEX ON copy (a); TRUNCATE source;
             CREATE FUNCTION wipe() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN TRUNCATE t; RETURN NULL; END';
             CREATE CONSTRAINT TRIGGER late AFTER INSERT ON small INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION wipe()"
        ))
        .await;
        let server = db.admin();
        for query in [
            "SELECT run('TRUNCATE t')",
            "SELECT run('TRUNCATE parted')",
            "SELECT run('DROP TABLE t')",
            "SELECT run('DELETE FROM t; DROP TABLE t; CREATE TABLE t (a int)')",
            "DO 'BEGIN DROP SCHEMA public CASCADE; END'",
            "INSERT INTO small VALUES (1)",
            "ALTER TABLE t ALTER a TYPE int USING 0",
            "ALTER TABLE t DROP COLUMN a",
            "ALTER TABLE parted DETACH PARTITION part",
            "REFRESH MATERIALIZED VIEW copy",
            "REFRESH MATERIALIZED VIEW CONCURRENTLY copy",
            "SET LOCAL track_counts = off; SELECT run('DELETE FROM t')",
        ] {
            let error = server
                .error("execute_sql", json!({ "query": query, "max_affected_rows": 5 }))
                .await;
            assert_has(&error, &["was rolled back", "max_affected_rows"]);
        }
        assert_untouched(db).await;
        assert_eq!(db.value("SELECT count(*) FROM parted, copy").await, "10000");

        let harmless =
            "CREATE TEMP TABLE scratch (n int); SELECT run('TRUNCATE scratch; DROP TABLE scratch');
                        ALTER TABLE t ADD b int; CREATE INDEX ON t (b); DELETE FROM t WHERE a <= 5";
        server.json("execute_sql", json!({ "query": harmless, "max_affected_rows": 5 })).await;
        assert_eq!(db.value("SELECT count(*) FROM t").await, "95");
    });
}

#[test]
fn rows_of_a_foreign_table_are_counted_or_kept() {
    on_direct_servers(async |db| {
        let (port, password) = (db.url.port().unwrap(), db.url.password().unwrap());
        db.execute(&format!(
            "{FIXTURE}; CREATE EXTENSION postgres_fdw;
             CREATE SERVER here FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '{port}', dbname '{}');
             CREATE USER MAPPING FOR CURRENT_USER SERVER here OPTIONS (user 'postgres', password '{password}');
             CREATE FOREIGN TABLE far (a int) SERVER here OPTIONS (table_name 't')",
            db.name
        ))
        .await;
        let limited = |query| json!({ "query": query, "max_affected_rows": 5 });
        for query in [
            "DELETE FROM far",
            "WITH gone AS (DELETE FROM far RETURNING 1) SELECT count(*) FROM gone",
            "DO 'BEGIN TRUNCATE far; END'",
        ] {
            assert_has(
                &db.admin().error("execute_sql", limited(query)).await,
                &["was rolled back", "max_affected_rows"],
            );
        }
        assert_untouched(db).await;
        db.admin().json("execute_sql", limited("DELETE FROM far WHERE a = 1")).await;
        assert_eq!(db.value("SELECT count(*) FROM t").await, "99");
    });
}
