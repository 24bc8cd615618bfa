use serde_json::json;

use super::{READ_TOOLS, add_decisions, create_schema, pluck};
use crate::support::{Database, assert_has, on_direct_servers, on_every_backend};

const DECISIONS: &str = r"
    INSERT INTO ntl.journal VALUES
        (1, '\x00112233445566778899', 'Data', 's', '\xaabbccddeeff0011', 0.7, 0.5, true,
         1700000000123456789, 'delivered', 1700000000135806789),
        (2, '', 'Query', 's', '', 'NaN', 1, false, 9223372036854775807, 'timed_out', -9223372036854775808),
        (9, '', 'Data', 's', '', 0, 1, false, 0, 'pending', NULL),
        (10, '', 'custom:a|b', 's', '', 0, 1, true, 0, 'pending', NULL)";

#[test]
fn gives_every_field_in_its_type_newest_first() {
    on_every_backend(async |db| {
        create_schema(db).await;
        assert_has(
            &db.server().text("list_journal", json!({})).await,
            &["(0)", "journal is empty"],
        );
        db.execute(DECISIONS).await;
        let listing = db.server().json("list_journal", json!({})).await;
        let decisions = &listing["decisions"];
        assert_eq!(
            (pluck(decisions, "id"), &listing["count"]),
            (json!(["2", "1", "10", "9"]), &json!(4))
        );
        let expected = json!({
            "id": "1", "signal": "0011223344556677", "signal_type": "Data", "peer": "aabbccddeeff", "score": 0.7,
            "signal_weight": 0.5, "explored": true, "outcome": "delivered",
            "decided_at": "2023-11-14T22:13:20.123456Z", "resolve_ms": "12.4",
        });
        assert_eq!(decisions[1], expected);
        assert_eq!(decisions[0]["score"], "NaN");
        assert_has(decisions[0]["decided_at"].as_str().unwrap(), &["2262-04-11T23:47:16.85"]);
        assert_eq!(
            (&decisions[3]["decided_at"], &decisions[3]["resolve_ms"]),
            (&json!("1970-01-01T00:00:00.000Z"), &json!(null))
        );
    });
}

#[test]
fn filters_combine() {
    on_every_backend(async |db| {
        create_schema(db).await;
        db.execute(DECISIONS).await;
        for (arguments, ids) in [
            (json!({ "outcome": "pending" }), json!(["10", "9"])),
            (json!({ "signal_type": "Data" }), json!(["1", "9"])),
            (json!({ "explored_only": true }), json!(["1", "10"])),
            (
                json!({ "outcome": "Pending", "signal_type": "custom:a|b", "explored_only": "true" }),
                json!(["10"]),
            ),
            (json!({ "signal_type": "%" }), json!([])),
        ] {
            assert_eq!(
                pluck(&db.server().json("list_journal", arguments).await["decisions"], "id"),
                ids
            );
        }
        let text = db.server().text("list_journal", json!({ "signal_type": "data" })).await;
        assert_has(&text, &["No decision matches", "capitalised"]);
    });
}

#[test]
fn says_when_more_exist_and_only_then() {
    on_every_backend(async |db| {
        create_schema(db).await;
        add_decisions(db, 51, "delivered", false).await;
        let cut = db.server().json("list_journal", json!({})).await;
        assert_eq!((&cut["count"], &cut["truncated"]), (&json!(50), &json!(true)));
        assert_has(&cut["notes"].to_string(), &["there are more", "limit"]);
        assert_eq!(
            db.server().json("list_journal", json!({ "limit": 51 })).await["truncated"],
            false
        );
    });
}

#[test]
fn default_calls_read_a_sliver_of_a_million_decisions() {
    on_direct_servers(async |db| {
        create_schema(db).await;
        db.execute(
            "ALTER TABLE ntl.journal SET UNLOGGED, SET (autovacuum_enabled = false);
             DROP INDEX ntl.idx_journal_signal_peer, ntl.idx_journal_pending, ntl.idx_journal_decided, ntl.idx_journal_type",
        )
        .await;
        add_decisions(db, 100, "pending", false).await;
        add_decisions(db, 999_900, "delivered", false).await;
        create_schema(db).await;
        db.execute("ANALYZE ntl.journal").await;

        let before = journal_rows_read(db).await;
        for tool in READ_TOOLS {
            db.server().json(tool, json!({})).await;
        }
        for filter in [json!({ "outcome": "pending" }), json!({ "signal_type": "Event" })] {
            db.server().json("list_journal", filter).await;
        }
        let read = journal_rows_read(db).await - before;
        assert!((1051..1200).contains(&read), "{read} rows were read");
    });
}

async fn journal_rows_read(db: &Database) -> u64 {
    // A session reports its counts as it ends.
    db.eventually("SELECT count(*) = 1 FROM pg_stat_activity WHERE datname = current_database()")
        .await;
    let read = "SELECT seq_tup_read + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes i WHERE i.relid = t.relid)
                FROM pg_stat_user_tables t WHERE relname = 'journal'";
    db.value(read).await.parse().unwrap()
}
