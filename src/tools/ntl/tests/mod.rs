//! The openNTL tools through the whole core, on real Postgres.

mod advisors;
mod health;
mod journal;
mod schema;
mod search;
mod status;
mod synapses;
mod wording;

use serde_json::{Value, json};

use crate::support::Database;

const READ_TOOLS: [&str; 4] =
    ["get_node_status", "get_learning_health", "list_synapses", "list_journal"];
const NOW_NS: &str = "(extract(epoch FROM now()) * 1e9)::int8";
const HOUR_NS: i64 = 3_600_000_000_000;

/// The schema as the TypeScript server's early releases left it.
const MAKE_EARLY: &str =
    "ALTER TABLE ntl.synapses DROP signature_failures, DROP failure_window_start_ns";

fn in_schema(sql: &str) -> String {
    sql.replace("{schema}", "ntl")
}

async fn create_schema(db: &Database) {
    db.execute(&in_schema(include_str!("../schema.sql"))).await;
}

/// Each row is `(id, weight, state)`. The synapses were last active just now.
async fn add_synapses(db: &Database, rows: &str) {
    db.execute(&format!(
        "INSERT INTO ntl.synapses (id, peer, weight, attenuation_factor, state, established_at_ns, last_active_ns)
         SELECT id, sha256(id::bytea), weight, 0.9, state, 0, {NOW_NS} FROM (VALUES {rows}) AS s (id, weight, state)"
    ))
    .await;
}

/// `count` decisions for one peer, newer than all before them.
async fn add_decisions(db: &Database, count: u32, outcome: &str, explored: bool) {
    db.execute(&format!(
        "INSERT INTO ntl.journal (signal, signal_type, synapse, peer, score, signal_weight, explored, decided_at_ns, outcome)
         SELECT int8send(n), 'Data', 'a', 'peer', 0.5, 0.5, {explored},
                n + (SELECT coalesce(max(decided_at_ns), 0) FROM ntl.journal), '{outcome}'
         FROM generate_series(1, {count}) AS n"
    ))
    .await;
}

fn pluck(rows: &Value, field: &str) -> Value {
    json!(rows.as_array().unwrap().iter().map(|row| &row[field]).collect::<Vec<_>>())
}

/// The one warning of a result.
#[track_caller]
fn only_warning(result: &Value) -> &str {
    assert_eq!(result["warnings"].as_array().unwrap().len(), 1, "{result}");
    result["warnings"][0].as_str().unwrap()
}
