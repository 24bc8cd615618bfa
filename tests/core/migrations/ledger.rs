//! Checksums, retries, and ledgers that older servers made and still use.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::{LEDGER, admin, entries, migration, with};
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

        let other = json!({ "name": "queued", "sql": "UPDATE price SET amount = 7" });
        assert_has(&notes(&server.json("apply_migration", other).await), &["with other SQL"]);
        assert_eq!((db.value("TABLE price").await, entries(db).await), ("7".into(), "3".into()));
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
        assert_has(
            &notes(&result),
            &["cannot alter the ledger", "no checksum to tell", "ALTER TABLE"],
        );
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
