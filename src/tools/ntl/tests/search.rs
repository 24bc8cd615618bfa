use serde_json::{Value, json};

use super::pluck;
use crate::{
    identity::TOOL_PREFIX,
    support::{Server, assert_has, block_on},
};

const TITLES: [&str; 12] = [
    "Storage Interface",
    "Learning Model",
    "Threat Model",
    "Delivery Semantics",
    "Activation Model",
    "Propagation Rules",
    "Signal Format",
    "Synapse Lifecycle",
    "Storage Backends Guide",
    "Postgres MCP Server Guide",
    "Quickstart",
    "Prior Art",
];

/// A question, the page that must come first, and words of the answer that its passage must hold.
#[rustfmt::skip]
const QUESTIONS: &[(&str, &str, &str)] = &[
    ("What is the maximum size of a signal?", "Signal Format", "1 MiB"),
    ("magic number", "Signal Format", "0x4E544C"),
    ("how much clock skew is tolerated", "Signal Format", "30 seconds"),
    ("When does a synapse get pruned?", "Synapse Lifecycle", "168"),
    ("why is my new synapse weakening", "Synapse Lifecycle", "first failure"),
    ("handshake timeout", "Synapse Lifecycle", "30 seconds"),
    ("dormancy_threshold", "Synapse Lifecycle", "0.01"),
    ("what happens when the queue is full?", "Activation Model", "drop_lowest_weight"),
    ("backpressure", "Activation Model", "queue depth"),
    ("refractory_period_ms for edge nodes", "Activation Model", "| edge | 10"),
    ("How are routing loops prevented?", "Propagation Rules", "trace"),
    ("default TTL", "Propagation Rules", "10 hops"),
    ("deduplication", "Propagation Rules", "300"),
    ("how long is the dedup window", "Propagation Rules", "300"),
    ("normalization", "Learning Model", "budget"),
    ("what is NTL", "Quickstart", "peer-to-peer"),
    ("how do weights decay", "Learning Model", "half-life"),
    ("Hebbian", "Learning Model", "learning rate × reward"),
    ("softmax temperature", "Learning Model", "exp(score / τ)"),
    ("reward for a timed out decision", "Learning Model", "−0.25"),
    ("my node stopped learning", "Learning Model", "exploration"),
    ("retry backoff jitter", "Delivery Semantics", "5 attempts"),
    ("is delivery exactly-once?", "Delivery Semantics", "at least once"),
    ("does data survive a power loss", "Storage Interface", "durable"),
    ("NodeStore trait", "Storage Interface", "synchronous"),
    ("can I use Redis?", "Storage Backends Guide", "nobody has published"),
    ("where is the SQLite file", "Storage Backends Guide", "node.db"),
    ("Sybil attacks", "Threat Model", "allowlist"),
    ("eclipse attack", "Threat Model", "evict"),
    ("how do I report a vulnerability", "Threat Model", "security@openntl.org"),
    ("how to install", "Quickstart", "ntl-cli"),
    ("which port does a node listen on", "Quickstart", "4433"),
    ("NTL vs MQTT", "Prior Art", "QoS 1"),
    ("how do I enable writes", "Postgres MCP Server Guide", "ALLOW_WRITES=true"),
    ("auth token", "Postgres MCP Server Guide", "MCP_AUTH_TOKEN"),
];

fn search(arguments: Value) -> Value {
    let server = Server::without_database();
    let found = block_on(server.json("search_docs", arguments));
    assert_eq!(server.host.connections.get(), 0);
    found
}

#[test]
fn the_first_hit_shows_the_passage_that_answers() {
    let misses: Vec<String> = (QUESTIONS.iter())
        .filter_map(|(question, title, answer)| {
            let best = &search(json!({ "query": question }))["results"][0];
            let answers =
                best["title"] == *title && best["passage"].as_str().unwrap().contains(answer);
            (!answers).then(|| format!("{question} found {}: {}", best["title"], best["section"]))
        })
        .collect();
    assert!(misses.is_empty(), "{misses:#?}");
}

#[test]
fn each_page_is_found_by_its_title_and_links_to_its_source() {
    for title in TITLES {
        let best = &search(json!({ "query": title.to_uppercase() }))["results"][0];
        assert_eq!(best["title"], title);
        assert!(best["url"].as_str().unwrap().starts_with("https://openntl.org/"));
        assert!(!best["summary"].as_str().unwrap().is_empty());
    }
}

#[test]
fn hits_come_best_first_up_to_the_limit() {
    let found = search(json!({ "query": "signal weight" }));
    assert_eq!((&found["count"], &found["truncated"]), (&json!(5), &json!(true)));
    let relevance: Vec<u64> =
        serde_json::from_value(pluck(&found["results"], "relevance")).unwrap();
    assert!(relevance.is_sorted_by(|a, b| a >= b) && relevance[4] > 0);
    assert_eq!(search(json!({ "query": "node", "limit": 12 }))["truncated"], false);
}

#[test]
fn markdown_gives_the_passage_and_link_with_this_servers_tool_names() {
    let text = block_on(
        Server::without_database()
            .text("search_docs", json!({ "query": "enable writes", "limit": 1 })),
    );
    let tool = format!("`{TOOL_PREFIX}apply_migration`");
    assert_has(
        &text,
        &[
            "### Postgres MCP Server Guide: Enabling writes",
            &tool,
            "https://openntl.org/guides/postgres-mcp",
        ],
    );
}

#[test]
fn no_match_lists_the_topics() {
    for query in ["zebra crossing", "??", "what is the", "日本語", "İ\u{301}ß'"] {
        assert_eq!(search(json!({ "query": query }))["results"], json!([]));
        let text =
            block_on(Server::without_database().text("search_docs", json!({ "query": query })));
        assert_has(&text, &["Available topics"]);
        assert_has(&text, &TITLES);
    }
}
