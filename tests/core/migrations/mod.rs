//! `apply_migration`, `list_migrations` and their ledger.

mod alone;
mod files;
mod histories;
mod in_parts;
mod ledger;
mod locks;
mod sequences;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Database, Server, assert_has, block_on, on_every_backend, on_real_servers};

const LEDGER: &str = "My$Ledger";

fn admin(db: &Database) -> Server {
    db.admin().with("NTL_SCHEMA", LEDGER)
}

/// A name applies once, so each text gets its own.
fn migration(sql: &str) -> Value {
    json!({ "name": format!("m{}", hex::encode(&Sha256::digest(sql)[..6])), "sql": sql })
}

fn named(name: &str, sql: &str) -> Value {
    json!({ "name": name, "sql": sql })
}

fn last_line(text: &str) -> &str {
    text.lines().next_back().unwrap()
}

fn with(mut arguments: Value, name: &str, value: impl Into<Value>) -> Value {
    arguments[name] = value.into();
    arguments
}

async fn entries(db: &Database) -> String {
    db.value(&format!("SELECT count(*) FROM \"{LEDGER}\".migrations")).await
}

async fn nothing_was_kept(db: &Database) {
    assert_eq!(
        db.value(&format!(
            "SELECT to_regclass('made') IS NULL AND to_regnamespace('\"{LEDGER}\"') IS NULL"
        ))
        .await,
        "t"
    );
}

#[test]
fn a_script_and_its_ledger_row_commit_together() {
    on_every_backend(async |db| {
        let before = admin(db).json("list_migrations", json!({})).await;
        assert_eq!(
            before,
            json!({ "migrations": [], "count": 0, "ledger_exists": false, "truncated": false })
        );

        let body = "\r\nBEGIN\r\n  PERFORM 1; -- é;\r\n  RETURN 'a;b';\r\nEND;\r\n";
        let script = format!(
            "\u{feff}-- first; of all\r\nCREATE TABLE made (n int);;
             CREATE FUNCTION f() RETURNS text LANGUAGE plpgsql AS $body${body}$body$;
             CREATE FUNCTION g(n int) RETURNS int BEGIN ATOMIC SELECT 1; SELECT CASE WHEN n > 0 THEN 1 END; END;
             CREATE RULE r AS ON DELETE TO made DO ALSO (NOTIFY a; NOTIFY b);
             SAVEPOINT s; DROP TABLE made; ROLLBACK TO s; SET search_path = '' -- last"
        );
        let result = admin(db).json("apply_migration", named("step", &script)).await;
        assert_eq!(
            json!([result["applied"], result["name"], result["statement_count"], result["schema"]]),
            json!([true, "step", 8, LEDGER])
        );
        assert_eq!(
            db.value(
                "SELECT prosrc FROM pg_proc WHERE proname = 'f' AND to_regclass('made') IS NOT NULL"
            )
            .await,
            body
        );

        let row = format!(
            "SELECT version || name || statement_count FROM \"{LEDGER}\".migrations WHERE abs(version - extract(epoch FROM now()) * 1000) < 600000"
        );
        assert_eq!(db.column(&row).await, [format!("{}step8", result["version"])]);
        let listed = &admin(db).json("list_migrations", json!({})).await["migrations"][0];
        assert_eq!(
            (&listed["version"], &listed["statement_count"]),
            (&json!(result["version"].to_string()), &json!(8))
        );
    });
}

#[test]
fn a_failure_names_the_statement_and_its_line_and_keeps_nothing() {
    on_every_backend(async |db| {
        for (second, expected) in [
            (
                "INSERT INTO made\n  VALUES (1 / 0)",
                "22012\nIn statement 2, which starts at line 3\nLINE 3: INSERT INTO made",
            ),
            (
                "INSERT INTO made\n  VALUE (1)",
                "In statement 2, which starts at line 3\nPosition: character 52\nLINE 4:   VALUE (1)",
            ),
            ("CREATE INDEX CONCURRENTLY ON made (n)", "transaction: false"),
        ] {
            let error = admin(db)
                .error(
                    "apply_migration",
                    migration(&format!("CREATE TABLE made (n int);\n-- é\n{second};\nSELECT 1")),
                )
                .await;
            assert_has(&error, &["rolled back", expected]);
            nothing_was_kept(db).await;
        }
    });
}

#[test]
fn only_a_begin_and_commit_that_ask_for_nothing_more_are_left_out() {
    on_every_backend(async |db| {
        let script =
            |open, close| json!({ "query": format!("{open}; CREATE TABLE made (n int); {close}") });
        for (open, close) in
            [("BEGIN READ ONLY", "COMMIT"), ("START", "END"), ("BEGIN", "COMMIT AND CHAIN")]
        {
            db.admin().error("execute_sql", script(open, close)).await;
            assert_eq!(db.value("SELECT count(*) FROM pg_class WHERE relname = 'made'").await, "0");
        }
        db.admin()
            .json("execute_sql", script("start /* a */ transaction", "end work and no chain"))
            .await;
        assert_eq!(db.value("SELECT count(*) FROM made").await, "0");
    });
}

#[test]
fn transaction_control_cannot_half_apply_a_script() {
    on_every_backend(async |db| {
        for middle in [
            "COMMIT",
            "END",
            "/* */ commit and chain",
            "ROLLBACK; CREATE TABLE made (n int)",
            "PREPARE TRANSACTION 'half'",
            "DO 'BEGIN COMMIT; END'",
            "CREATE PROCEDURE p() LANGUAGE plpgsql AS 'BEGIN COMMIT; END'; CALL p()",
            "SELECT E'a'\n'\\' '; COMMIT; --'\n",
            "SELECT '\\'; COMMIT; --'\n",
            "SELECT 1 AS a$b$; COMMIT; SELECT 1 AS c$b$",
            "CREATE FUNCTION begin() RETURNS int RETURN 1; COMMIT",
            "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT 1 AS case; END; COMMIT",
        ] {
            for (open, close) in [("", ""), ("BEGIN;", "; COMMIT")] {
                admin(db)
                    .error(
                        "apply_migration",
                        migration(&format!(
                            "{open} CREATE TABLE made (n int); {middle}; SELECT 1 / 0 {close}"
                        )),
                    )
                    .await;
                nothing_was_kept(db).await;
            }
        }
    });
}

#[test]
fn a_script_in_its_own_begin_and_commit_runs_like_one_without() {
    on_every_backend(async |db| {
        let mut arguments = json!({ "name": "step", "sql": "BEGIN;\nCREATE TABLE made (n int);\nCOMMIT;\n", "dry_run": true });
        assert_eq!(admin(db).json("apply_migration", arguments.clone()).await["applied"], false);
        nothing_was_kept(db).await;
        arguments["dry_run"] = false.into();
        assert_eq!(admin(db).json("apply_migration", arguments).await["statement_count"], 1);
        assert_eq!(db.value("SELECT count(*) FROM made").await, "0");
    });
}

#[test]
fn a_dry_run_reports_the_strong_locks_on_what_exists() {
    on_every_backend(async |db| {
        db.execute("CREATE TABLE altered (n int); CREATE TABLE indexed (n int); CREATE TABLE dropped (n int); CREATE TABLE filled (n int)").await;
        let sql = "CREATE TABLE made (n int); CREATE INDEX ON altered (n); ALTER TABLE altered ADD m int; CREATE INDEX ON indexed (n);
                   DROP TABLE dropped; INSERT INTO filled VALUES (1)";
        let result = admin(db)
            .json("apply_migration", json!({ "name": "step", "sql": sql, "dry_run": true }))
            .await;
        assert_eq!(
            json!([result["applied"], result["version"], result["statement_count"]]),
            json!([false, null, 6])
        );
        let expected = json!([
            { "relation": "public.altered", "mode": "AccessExclusiveLock", "blocks": "reads and writes" },
            { "relation": "public.dropped", "mode": "AccessExclusiveLock", "blocks": "reads and writes" },
            { "relation": "public.indexed", "mode": "ShareLock", "blocks": "writes" },
        ]);
        assert_eq!(result["locks"], expected);
        assert_has(&result["notes"].to_string(), &["sequence"]);
        nothing_was_kept(db).await;
        assert_eq!(
            db.value("SELECT count(*) FROM (TABLE filled UNION ALL TABLE dropped) rows").await,
            "0"
        );
    });
}

#[test]
fn concurrent_migrations_take_turns_from_the_very_first() {
    on_real_servers(async |db| {
        db.execute("CREATE TABLE turns (seen bigint)").await;
        let server = admin(db);
        let apply = |turn| {
            server.json(
                "apply_migration",
                migration(&format!(
                    "INSERT INTO turns SELECT count(*) FROM turns; SELECT {turn}, pg_sleep(0.02)"
                )),
            )
        };
        futures::future::join_all((0..6).map(apply)).await;
        assert_eq!(
            db.column("SELECT seen FROM turns ORDER BY 1").await,
            ["0", "1", "2", "3", "4", "5"]
        );
        let ledger =
            |order: &str| format!("SELECT version FROM \"{LEDGER}\".migrations ORDER BY {order}");
        let by_version = db.column(&ledger("version")).await;
        assert_eq!((by_version.len(), &by_version), (6, &db.column(&ledger("applied_at")).await));
    });
}

#[test]
fn a_ledger_from_the_typescript_server_is_continued_and_versions_still_rise() {
    on_every_backend(async |db| {
        db.execute(&format!(
            "CREATE SCHEMA \"{LEDGER}\";
             CREATE TABLE \"{LEDGER}\".migrations (version bigint PRIMARY KEY, name text NOT NULL,
                 applied_at timestamptz NOT NULL DEFAULT now(), statement_count integer NOT NULL DEFAULT 0);
             INSERT INTO \"{LEDGER}\".migrations VALUES (1700000000000, 'step', '2023-11-14 22:13:20Z', 2), (9000000000000, 'fast_clock', '2024-01-01Z', 1)"
        ))
        .await;
        assert_eq!(
            admin(db).json("apply_migration", migration("SELECT 1")).await["version"],
            9_000_000_000_001_u64
        );

        let reader = db.server().with("NTL_SCHEMA", LEDGER);
        let all = reader.json("list_migrations", json!({ "limit": 3 })).await;
        assert_eq!(
            all["migrations"][2],
            json!({ "version": "1700000000000", "name": "step", "applied_at": "2023-11-14T22:13:20.000Z", "statement_count": 2, "checksum": null, "applied_by": null })
        );
        assert_eq!(
            json!([all["count"], all["ledger_exists"], all["truncated"]]),
            json!([3, true, false])
        );
        assert_has(
            &reader.text("list_migrations", json!({ "limit": 2 })).await,
            &["## Migrations (2)", "there are more"],
        );
    });
}

#[test]
fn a_migration_gives_way_to_a_busy_table() {
    on_real_servers(async |db| {
        db.execute("CREATE TABLE busy (n int)").await;
        let production = db.connect().await;
        production.batch_execute("BEGIN; TABLE busy").await.unwrap();
        let server = admin(db).with("STATEMENT_TIMEOUT_MS", "1000");
        let error = server
            .error(
                "apply_migration",
                migration("CREATE TABLE made (n int); ALTER TABLE busy ADD m int"),
            )
            .await;
        assert_has(&error, &["rolled back", "55P03", "statement 2"]);
        nothing_was_kept(db).await;
    });
}

#[test]
fn a_login_that_owns_only_the_ledgers_schema_can_migrate() {
    on_real_servers(async |db| {
        let role = db.role("migrator", "").await;
        db.execute(&format!("CREATE SCHEMA app AUTHORIZATION {role}")).await;
        let server = db.server_as(&role).with("ALLOW_WRITES", "true").with("NTL_SCHEMA", "app");
        assert_eq!(
            server.json("apply_migration", migration("CREATE TABLE app.made (n int)")).await["applied"],
            true
        );
    });
}

#[test]
fn a_bad_name_is_refused_with_an_example() {
    let server = Server::without_database().with("ALLOW_WRITES", "true");
    for name in ["Add Index", "a-b", "x'; --", " "] {
        assert_has(
            &block_on(server.error("apply_migration", json!({ "name": name, "sql": "SELECT 1" }))),
            &["`name`", "add_orders_index"],
        );
    }
    assert_eq!(server.host.connections.get(), 0);
}
