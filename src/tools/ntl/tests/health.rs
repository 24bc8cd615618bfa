use serde_json::{Value, json};

use super::{add_decisions, add_synapses, create_schema, only_warning};
use crate::support::{Database, assert_has, on_every_backend};

async fn health(db: &Database) -> Value {
    let health = db.server().json("get_learning_health", json!({})).await;
    assert_eq!(health["healthy"], health["warnings"] == json!([]));
    health
}

#[test]
fn counts_the_newest_decisions() {
    on_every_backend(async |db| {
        create_schema(db).await;
        add_decisions(db, 5, "signature_failure", false).await;
        for (count, outcome) in
            [(1, "rejected"), (2, "timed_out"), (3, "transport_failure"), (4, "pending")]
        {
            add_decisions(db, count, outcome, outcome == "pending").await;
        }
        add_decisions(db, 10, "delivered", false).await;
        db.execute("UPDATE ntl.journal SET peer = 'other' WHERE outcome = 'rejected'").await;

        let health = db.server().json("get_learning_health", json!({ "sample": 20 })).await;
        let expected = json!({
            "healthy": true, "sampled": 20, "distinct_peers": 2, "eligible_synapses": 0,
            "oldest_at": "1970-01-01T00:00:00.000Z", "newest_at": "1970-01-01T00:00:00.000Z",
            "outcomes": { "delivered": 10, "rejected": 1, "timed_out": 2, "transport_failure": 3, "signature_failure": 0, "pending": 4 },
            "exploration_ratio": 0.2, "pending_ratio": 0.2, "delivery_ratio": 0.5, "warnings": [], "truncated": false,
        });
        assert_eq!(health, expected);
        let text = db.server().text("get_learning_health", json!({ "sample": 20 })).await;
        assert_has(&text, &["## Learning health: healthy", "|delivered|10|50.0%|"]);
    });
}

#[test]
fn an_empty_journal_has_the_same_shape() {
    on_every_backend(async |db| {
        create_schema(db).await;
        let mut empty = health(db).await;
        assert_eq!((&empty["sampled"], only_warning(&empty)), (&json!(0), "no decisions recorded"));
        assert_eq!(
            (empty["delivery_ratio"].as_f64(), &empty["outcomes"]["pending"]),
            (Some(0.0), &json!(0))
        );
        let notes = empty.as_object_mut().unwrap().shift_remove("notes").unwrap();
        assert_has(&notes.to_string(), &["cannot learn", "Check"]);

        add_decisions(db, 1, "delivered", false).await;
        assert!(empty.as_object().unwrap().keys().eq(health(db).await.as_object().unwrap().keys()));
    });
}

#[test]
fn warns_of_no_exploration_only_when_the_node_has_a_choice() {
    on_every_backend(async |db| {
        create_schema(db).await;
        add_decisions(db, 10, "delivered", false).await;
        db.execute("UPDATE ntl.journal SET peer = 'other' WHERE id = 1").await;
        assert_has(only_warning(&health(db).await), &["No exploration"]);

        add_synapses(db, "('a', 0.9, 'active'), ('d', 0.005, 'dormant')").await;
        assert_eq!(health(db).await["healthy"], true);

        // Stuck on one peer of two, which the journal alone does not show.
        db.execute("DELETE FROM ntl.journal WHERE id = 1").await;
        add_synapses(db, "('w', 0.05, 'weakening')").await;
        assert_has(
            only_warning(&health(db).await),
            &["Learning has stopped", "exploration_temperature", "min_temperature"],
        );

        add_decisions(db, 1, "delivered", true).await;
        assert_eq!(health(db).await["healthy"], true);
    });
}

#[test]
fn warns_when_over_four_fifths_are_pending() {
    on_every_backend(async |db| {
        create_schema(db).await;
        add_decisions(db, 20, "delivered", true).await;
        add_decisions(db, 80, "pending", false).await;
        assert_eq!(health(db).await["healthy"], true);
        add_decisions(db, 1, "pending", false).await;
        assert_has(only_warning(&health(db).await), &["80.2%", "Receipts", "timeout sweep"]);
    });
}

#[test]
fn warns_when_under_half_of_the_resolved_are_delivered() {
    on_every_backend(async |db| {
        create_schema(db).await;
        add_decisions(db, 10, "timed_out", true).await;
        assert_has(only_warning(&health(db).await), &["0 of 10", "timed_out (10)", "Check"]);
        add_decisions(db, 9, "delivered", true).await;
        assert_has(only_warning(&health(db).await), &["9 of 19"]);
        add_decisions(db, 1, "delivered", true).await;
        assert_eq!(health(db).await["healthy"], true);
    });
}

#[test]
fn warns_of_any_signature_failure() {
    on_every_backend(async |db| {
        create_schema(db).await;
        add_decisions(db, 500, "delivered", true).await;
        add_decisions(db, 1, "signature_failure", false).await;
        assert_has(
            only_warning(&health(db).await),
            &["1 signature failure:", "attack", "list_journal"],
        );
        assert_has(
            &db.server().text("get_learning_health", json!({})).await,
            &["needs attention", "- 1 signature failure"],
        );
    });
}
