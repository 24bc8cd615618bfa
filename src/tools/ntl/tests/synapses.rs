use serde_json::json;

use super::{HOUR_NS, NOW_NS, add_synapses, create_schema, pluck};
use crate::support::{Server, assert_has, block_on, on_every_backend};

#[test]
fn gives_every_field_in_its_type() {
    on_every_backend(async |db| {
        create_schema(db).await;
        db.execute(&format!(
            r#"INSERT INTO ntl.synapses VALUES ('s', '\x0102030405060708', 0.8, 0.9, 'active', '{{"Data": 3}}', 0,
                   {NOW_NS} + {HOUR_NS}, 9007199254740993, 7, 12345678, 0.25)"#
        ))
        .await;
        let synapse = json!({
            "id": "s", "peer": "010203040506", "weight": 0.8, "decayed_weight": 0.8, "state": "active",
            "type_affinity": { "Data": 3 }, "signals_transmitted": "9007199254740993", "signals_received": "7",
            "avg_latency_ms": "12.346", "error_rate": 0.25, "idle_hours": "0.00",
        });
        assert_eq!(
            db.server().json("list_synapses", json!({})).await,
            json!({ "synapses": [synapse], "count": 1, "total_outbound_weight": 0.8, "unpruned_count": 1, "truncated": false })
        );
        let text = db.server().text("list_synapses", json!({})).await;
        assert_has(
            &text,
            &["## Synapses (1)", "|s|010203040506|0.8|0.8|active|", "total outbound weight of 0.8"],
        );
    });
}

#[test]
fn filters_narrow_the_list_and_leave_the_totals() {
    on_every_backend(async |db| {
        create_schema(db).await;
        add_synapses(
            db,
            "('b', 0.7, 'active'), ('a', 0.7, 'active'), ('w', 0.05, 'weakening'), ('f', 0.1, 'forming'),
             ('d', 0.005, 'dormant'), ('p', 0.9, 'pruned')",
        )
        .await;
        for (arguments, ids) in [
            (json!({}), json!(["a", "b", "w"])),
            (json!({ "state": "any" }), json!(["p", "a", "b", "f", "w", "d"])),
            (json!({ "state": "dormant" }), json!(["d"])),
            // As a float4, 0.7 is less than the double 0.7.
            (json!({ "min_weight": 0.7 }), json!(["a", "b"])),
            (json!({ "min_weight": 1e-300 }), json!(["a", "b", "w"])),
            (json!({ "min_weight": 1 }), json!([])),
        ] {
            let listing = db.server().json("list_synapses", arguments.clone()).await;
            assert_eq!(pluck(&listing["synapses"], "id"), ids, "{arguments}");
            assert_eq!(listing["count"], ids.as_array().unwrap().len());
            assert_eq!(
                (&listing["total_outbound_weight"], &listing["unpruned_count"]),
                (&json!(1.555), &json!(5))
            );
            assert_eq!(listing["truncated"], false);
        }
    });
}

#[test]
fn says_when_more_exist() {
    on_every_backend(async |db| {
        create_schema(db).await;
        let rows: Vec<String> = (0..300).map(|n| format!("('s{n}', 0.5, 'active')")).collect();
        add_synapses(db, &rows.join(",")).await;
        assert_has(
            &db.server().text("list_synapses", json!({})).await,
            &["truncated", "50 of 300 synapses", "limit"],
        );

        let listing = db.server().json("list_synapses", json!({ "limit": 500 })).await;
        assert!(listing.to_string().len() <= 25_000);
        assert_eq!(listing["count"], listing["synapses"].as_array().unwrap().len());
        assert_eq!(
            (&listing["truncated"], &listing["unpruned_count"]),
            (&json!(true), &json!(300))
        );
    });
}

#[test]
fn decay_never_fails_and_never_lifts_a_weight() {
    on_every_backend(async |db| {
        create_schema(db).await;
        add_synapses(db, "('week', 0.8, 'active'), ('epoch', 0.7, 'active'), ('least', 0.6, 'active'),
                          ('future', 0.5, 'active'), ('light', 0.0005, 'active'), ('zero', 0, 'active')")
        .await;
        db.execute(&format!(
            "UPDATE ntl.synapses SET last_active_ns = CASE id WHEN 'week' THEN {NOW_NS} - 168 * {HOUR_NS}
                 WHEN 'least' THEN -9223372036854775808 WHEN 'future' THEN 9223372036854775807 ELSE 0 END"
        ))
        .await;
        for (half_life, expected) in [
            (json!(null), [0.4, 0.001, 0.001, 0.5, 0.0005, 0.0]),
            (json!(84), [0.2, 0.001, 0.001, 0.5, 0.0005, 0.0]),
            (json!(5e-324), [0.001, 0.001, 0.001, 0.5, 0.0005, 0.0]),
            (json!(1e308), [0.8, 0.7, 0.6, 0.5, 0.0005, 0.0]),
        ] {
            let listing = db
                .server()
                .json("list_synapses", json!({ "decay_half_life_hours": half_life }))
                .await;
            assert_eq!(listing["count"], 6);
            for (synapse, expected) in listing["synapses"].as_array().unwrap().iter().zip(expected)
            {
                let decayed = synapse["decayed_weight"].as_f64().unwrap();
                assert!((decayed - expected).abs() <= expected / 1000.0, "{half_life}: {synapse}");
                assert!(decayed <= synapse["weight"].as_f64().unwrap());
            }
            assert_eq!(listing["synapses"][3]["idle_hours"], "0.00");
        }
    });
}

#[test]
fn a_signal_type_ranks_by_share_and_filters_nothing() {
    on_every_backend(async |db| {
        create_schema(db).await;
        add_synapses(
            db,
            "('busy', 0.9, 'active'), ('keen', 0.2, 'active'), ('odd', 0.8, 'active'),
                          ('zero', 0.7, 'active'), ('list', 0.6, 'active')",
        )
        .await;
        db.execute(
            r#"UPDATE ntl.synapses SET type_affinity = CASE id
                   WHEN 'busy' THEN '{"Query": 100, "Data": 900}' WHEN 'keen' THEN '{"Query": 3, "gps": 1}'
                   WHEN 'odd' THEN '{"Query": "many", "Data": -1}' WHEN 'zero' THEN '{"Query": 0}' ELSE '[1]' END::jsonb"#,
        )
        .await;
        let ranked =
            async |kind| db.server().json("list_synapses", json!({ "signal_type": kind })).await;
        let listing = ranked("Query").await;
        assert_eq!(
            pluck(&listing["synapses"], "id"),
            json!(["keen", "busy", "odd", "zero", "list"])
        );
        assert_eq!(pluck(&listing["synapses"], "affinity_share"), json!([0.75, 0.1, 0, 0, 0]));
        assert!(listing.get("notes").is_none());
        for spelling in ["gps", "custom:gps", " gps "] {
            assert_eq!(ranked(spelling).await["synapses"][0]["affinity_share"], 0.25);
        }
        let unknown = ranked("query'; --").await;
        assert_eq!(
            pluck(&unknown["synapses"], "id"),
            json!(["busy", "odd", "zero", "list", "keen"])
        );
        assert_has(&unknown["notes"].to_string(), &["case-sensitive"]);
    });
}

#[test]
fn bad_arguments_are_named() {
    let server = Server::without_database();
    for (name, value) in [
        ("state", json!("asleep")),
        ("min_weight", json!(1.1)),
        ("decay_half_life_hours", json!(0)),
        ("limit", json!(501)),
    ] {
        assert_has(
            &block_on(server.error("list_synapses", json!({ name: value }))),
            &[&format!("`{name}`")],
        );
    }
}

#[test]
fn keys_that_are_special_to_serde_json_pass_unchanged() {
    on_every_backend(async |db| {
        create_schema(db).await;
        add_synapses(db, "('s', 0.5, 'active')").await;
        for affinity in [
            r#"{"$serde_json::private::Number":3}"#,
            r#"{"$serde_json::private::Number":"7"}"#,
            r#"{"a":[{"$serde_json::private::RawValue":"[1]"}]}"#,
        ] {
            db.execute(&format!("UPDATE ntl.synapses SET type_affinity = '{affinity}'")).await;
            let text = db.server().text("list_synapses", json!({})).await;
            assert_has(&text, &[affinity, "Unpruned synapses: 1"]);
        }
    });
}
