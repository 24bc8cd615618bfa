use serde_json::json;

use super::{
    HOUR_NS, MAKE_EARLY, NOW_NS, READ_TOOLS, add_synapses, create_schema, in_schema, only_warning,
};
use crate::{
    identity::TOOL_PREFIX,
    support::{assert_has, on_every_backend, on_real_servers},
};

#[test]
fn gives_every_field_in_its_type() {
    on_every_backend(async |db| {
        create_schema(db).await;
        add_synapses(db, "('a', 0.5, 'active'), ('w', 0.05, 'weakening'), ('f', 0.1, 'forming'), ('p', 0.9, 'pruned')").await;
        db.execute(&format!(
            r"INSERT INTO ntl.meta VALUES ('other', 'x'), ('node-id', '\x0102030405060708');
              INSERT INTO ntl.peers (id, last_seen_ns, source) VALUES ('a', 0, 'observed'), ('b', 0, 'bootstrap'), ('c', 0, 'observed');
              INSERT INTO ntl.activation VALUES (true, 0.3, 0.55, 0, 9007199254740993, 1700000000123000000);
              INSERT INTO ntl.seen_signals VALUES ('live', {NOW_NS} + {HOUR_NS}), ('expired', {NOW_NS} - 1)"
        ))
        .await;
        let expected = json!({
            "node_id": "010203040506", "schema": "ntl", "schema_version": 1,
            "synapses": { "total": 4, "eligible": 2, "total_outbound_weight": 0.65 },
            "peers_by_source": [{ "source": "bootstrap", "n": 1 }, { "source": "observed", "n": 2 }],
            "activation": { "potential": 0.3, "threshold": 0.55, "signals_fired": "9007199254740993", "taken_at": "2023-11-14T22:13:20.123Z" },
            "live_dedup_entries": 1, "warnings": [], "truncated": false,
        });
        assert_eq!(db.server().json("get_node_status", json!({})).await, expected);
        let text = db.server().text("get_node_status", json!({})).await;
        assert_has(
            &text,
            &["010203040506", "2 of 4 eligible", "threshold of 0.55", "|observed|2|"],
        );
    });
}

#[test]
fn each_warning_comes_and_goes_with_its_cause() {
    on_every_backend(async |db| {
        create_schema(db).await;
        let status = async || db.server().json("get_node_status", json!({})).await;
        let empty = status().await;
        assert_eq!(
            json!([empty["node_id"], empty["activation"], empty["peers_by_source"]]),
            json!([null, null, []])
        );
        assert_has(only_warning(&empty), &["no synapses", "Check"]);
        add_synapses(db, "('d', 0.005, 'dormant')").await;
        assert_has(only_warning(&status().await), &["route nothing", "handshake"]);
        add_synapses(db, "('a', 0.5, 'active')").await;

        for (change, warning) in [
            (
                "INSERT INTO ntl.peers (id, last_seen_ns, source) VALUES ('a', 0, 'discovered')",
                "eclipse",
            ),
            (
                "UPDATE ntl.peers SET source = 'configured'; UPDATE ntl.schema_version SET version = 2",
                "version 2",
            ),
            ("DELETE FROM ntl.schema_version", "not marked"),
            (
                &format!("INSERT INTO ntl.schema_version VALUES (true, 1); {MAKE_EARLY}"),
                "two columns",
            ),
        ] {
            db.execute(change).await;
            assert_has(only_warning(&status().await), &[warning]);
        }
        create_schema(db).await;
        assert_eq!(status().await["warnings"], json!([]));
    });
}

#[test]
fn every_tool_has_something_to_say_of_the_demo_even_on_an_early_schema() {
    on_every_backend(async |db| {
        create_schema(db).await;
        db.execute(&in_schema(include_str!("../demo.sql"))).await;
        db.execute(MAKE_EARLY).await;
        for (tool, part) in READ_TOOLS.into_iter().zip([
            "5 of 8 eligible",
            "2 signature failures",
            "## Synapses (5)",
            "decisions (50)",
        ]) {
            assert_has(&db.server().text(tool, json!({})).await, &[part]);
        }
        assert_eq!(db.server().json("list_migrations", json!({})).await["count"], 3);
    });
}

#[test]
fn a_missing_schema_or_table_keeps_the_error_and_names_the_next_step() {
    on_every_backend(async |db| {
        for setup in ["SELECT", "CREATE SCHEMA ntl"] {
            db.execute(setup).await;
            for tool in READ_TOOLS {
                let error = db.server().error(tool, json!({})).await;
                assert_has(
                    &error,
                    &["does not exist", "SQLSTATE: 42P01", "ntl://schema/postgres", "NTL_SCHEMA"],
                );
                assert!(!error.contains("init_schema"), "{error}");
                let error = db.admin().error(tool, json!({})).await;
                assert_has(&error, &[&format!("{TOOL_PREFIX}init_schema")]);
            }
        }
    });
}

#[test]
fn a_login_without_grants_is_told_which_it_needs() {
    on_real_servers(async |db| {
        create_schema(db).await;
        let role = db.role("stranger", "").await;
        for tool in READ_TOOLS {
            let error = db.server_as(&role).error(tool, json!({})).await;
            assert_has(&error, &["SQLSTATE: 42501", "GRANT USAGE ON SCHEMA \"ntl\""]);
            assert!(!error.contains("init_schema"));
        }
    });
}

#[test]
fn a_locked_table_or_index_costs_only_its_own_part() {
    on_real_servers(async |db| {
        create_schema(db).await;
        db.execute(&in_schema(include_str!("../demo.sql"))).await;
        // Otherwise some would expire between the calls.
        db.execute(&format!("UPDATE ntl.seen_signals SET expires_ns = {NOW_NS} + {HOUR_NS}")).await;
        let free = db.server().json("get_node_status", json!({})).await;
        let other = db.connect().await;
        for (lock, table, field) in [
            ("LOCK ntl.meta", "meta", "node_id"),
            ("LOCK ntl.schema_version", "schema_version", "schema_version"),
            ("LOCK ntl.synapses", "synapses", "synapses"),
            ("REINDEX INDEX ntl.peers_pkey", "peers", "peers_by_source"),
            ("LOCK ntl.activation", "activation", "activation"),
            ("DROP TABLE ntl.seen_signals", "seen_signals", "live_dedup_entries"),
        ] {
            other.batch_execute(&format!("BEGIN; {lock}")).await.unwrap();
            let status = db.server().json("get_node_status", json!({})).await;
            assert_has(&status["notes"].to_string(), &[&format!("locked: {table}.")]);
            let mut expected = free.clone();
            expected.as_object_mut().unwrap().remove(field).unwrap();
            (expected["truncated"], expected["notes"]) = (true.into(), status["notes"].clone());
            assert_eq!(status, expected);
            other.batch_execute("ROLLBACK").await.unwrap();
        }
        other.batch_execute("BEGIN; LOCK ntl.synapses").await.unwrap();
        assert_has(&db.server().text("get_node_status", json!({})).await, &["Synapses: not read"]);
    });
}
