//! Checksums, retries, and ledgers that older servers made and still use.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::{LEDGER, admin, entries, migration, named, with};
use crate::support::{assert_has, notes, on_every_backend, on_real_servers};

const SCALE: &str = "UPDATE price SET amount = amount * 100";
const PRICE: &str = "CREATE TABLE price AS SELECT 5 AS amount";

#[test]
fn a_retry_applies_once_even_while_the_first_try_runs() {
    on_every_backend(async |db| {
        db.execute(PRICE).await;
        let server = admin(db);
        for (name, transaction, amount) in [("queued", true, "500"), ("alone", false, "50000")] {
            let arguments = json!({ "name": name, "sql": SCALE, "transaction": transaction });
            let tries = (0..3).map(|_| server.json("apply_migration", arguments.clone()));
            let mut results = futures::future::join_all(tries).await;
            results.sort_by_key(|result| result["applied"] == false);
            assert_eq!(db.value("TABLE price").await, amount);
            for retry in &results[1..] {
                assert_eq!(
                    (&retry["already_applied"], &retry["version"]),
                    (&json!(true), &results[0]["version"])
                );
                assert_has(&notes(retry), &["new name"]);
            }
        }
        let tried =
            json!({ "name": "queued", "sql": format!("-- again\n{SCALE};"), "dry_run": true });
        assert_eq!(server.json("apply_migration", tried).await["already_applied"], true);

        let rewrapped = named("queued", &SCALE.replace(" SET", "\nSET"));
        for (option, value) in [("dry_run", false), ("dry_run", true), ("transaction", false)] {
            let error =
                server.error("apply_migration", with(rewrapped.clone(), option, value)).await;
            assert_has(&error, &["with other SQL", "choose a new name"]);
        }
        assert_eq!(
            (db.value("TABLE price").await, entries(db).await),
            ("50000".into(), "2".into())
        );
        let listed = server.json("list_migrations", json!({})).await["migrations"][1].take();
        let checksum = hex::encode(Sha256::digest(format!("{SCALE};\n")));
        assert_eq!(
            json!([listed["checksum"], listed["applied_by"]]),
            json!([checksum, "operator"])
        );
    });
}

#[test]
fn an_older_ledger_is_upgraded_by_its_owner_and_serves_others_as_it_is() {
    on_real_servers(async |db| {
        let (guest, table) = (db.role("guest", "").await, format!("\"{LEDGER}\".migrations"));
        let as_released = |version: u8| {
            format!(
                "BEGIN; LOCK TABLE {table} IN SHARE ROW EXCLUSIVE MODE;
                 INSERT INTO {table} (version, name, applied_at, statement_count) VALUES ({version}, 'step', '2024-01-01Z', 2); COMMIT"
            )
        };
        db.execute(&format!(
            "{PRICE}; CREATE SCHEMA \"{LEDGER}\";
             CREATE TABLE {table} (version bigint PRIMARY KEY, name text NOT NULL,
                 applied_at timestamptz NOT NULL DEFAULT now(), statement_count integer NOT NULL DEFAULT 0);
             GRANT USAGE ON SCHEMA \"{LEDGER}\" TO {guest}; GRANT ALL ON {table}, price TO {guest}"
        ))
        .await;
        db.execute(&as_released(1)).await;
        let reader = db.server().with("NTL_SCHEMA", LEDGER);
        let listed = async || reader.json("list_migrations", json!({})).await["migrations"].take();
        let first = listed().await[0].take();
        assert_eq!(json!([first["name"], first["checksum"]]), json!(["step", null]));

        let columns = format!(
            "SELECT count(*) FROM pg_attribute WHERE attrelid = '{table}'::regclass AND attnum > 0"
        );
        admin(db).json("apply_migration", with(migration(SCALE), "dry_run", true)).await;
        admin(db).error("apply_migration", migration("SELECT 1 / 0")).await;
        let as_guest = db.server_as(&guest).with("ALLOW_WRITES", "true").with("NTL_SCHEMA", LEDGER);
        let result = as_guest.json("apply_migration", migration(SCALE)).await;
        assert_has(&notes(&result), &["cannot alter the ledger", "ALTER TABLE"]);
        for retry in [migration(SCALE), named("step", SCALE)] {
            assert_has(
                &as_guest.error("apply_migration", retry).await,
                &["without a checksum", "new name"],
            );
        }
        assert_eq!(
            (db.value(&columns).await, db.value("TABLE price").await),
            ("4".into(), "500".into())
        );

        let owner = admin(db);
        let racing = ["SELECT 1", "SELECT 2", "SELECT 2"]
            .map(|sql| owner.json("apply_migration", with(migration(sql), "max_lock_ms", 60_000)));
        futures::future::join_all(racing).await;
        assert_eq!(
            as_guest.json("apply_migration", migration("SELECT 1")).await["already_applied"],
            true
        );
        db.execute(&as_released(2)).await;
        let all = listed().await;
        assert_eq!((&all[4], &all[0]["applied_by"]), (&first, &json!("operator")));
        assert_eq!((db.value(&columns).await, entries(db).await), ("6".into(), "5".into()));
    });
}

#[test]
fn one_name_sent_together_in_every_way_applies_once() {
    on_real_servers(async |db| {
        db.execute(PRICE).await;
        let server = admin(db);
        // The first round also races to make our tables.
        for (name, amount) in [("first", "500"), ("second", "50000")] {
            let tries = [(true, ""), (false, " "), (true, "  "), (false, "")].map(
                |(transaction, space)| {
                    let sql = format!("{SCALE}; SELECT {space}pg_sleep(0.1)");
                    server.call(
                        "apply_migration",
                        with(named(name, &sql), "transaction", transaction),
                    )
                },
            );
            futures::future::join_all(tries).await;
            assert_eq!(db.value("TABLE price").await, amount);
        }
        assert_eq!(entries(db).await, "2");
    });
}

#[test]
fn a_name_that_an_earlier_release_applied_twice_is_known_by_either_text() {
    on_real_servers(async |db| {
        let server = admin(db);
        for (name, sql) in [("a", "SELECT 1"), ("b", "SELECT 2")] {
            server.json("apply_migration", named(name, sql)).await;
        }
        db.execute(&format!("UPDATE \"{LEDGER}\".migrations SET name = 'a'")).await;
        for sql in ["SELECT 1", "SELECT 2"] {
            assert_eq!(
                server.json("apply_migration", named("a", sql)).await["already_applied"],
                true
            );
        }
    });
}

#[test]
fn a_file_without_statements_is_recorded_as_its_runner_would() {
    on_every_backend(async |db| {
        let server = admin(db);
        for sql in ["-- This is an empty migration.", "-- +goose Up\n-- +goose Down\nDROP TABLE t;"]
        {
            server.json("apply_migration", with(migration(sql), "dry_run", true)).await;
            for (name, transaction) in [("whole", true), ("in_parts", false)] {
                let arguments =
                    with(named(&format!("{name}_{}", sql.len()), sql), "transaction", transaction);
                let result = server.json("apply_migration", arguments).await;
                assert_eq!(json!([result["applied"], result["statement_count"]]), json!([true, 0]));
            }
        }
        assert_eq!(entries(db).await, "4");
    });
}
