mod bloat;
mod cases;
mod cluster;
mod interference;
mod live;
mod report;
mod upkeep;

use serde_json::{Value, json};

use crate::support::Server;

const TOOL: &str = "get_advisors";

fn findings(result: &Value) -> &[Value] {
    result["findings"].as_array().unwrap()
}

fn text<'a>(finding: &'a Value, field: &str) -> &'a str {
    finding[field].as_str().unwrap()
}

/// The SQL that a remediation holds back, as a person who has decided would uncomment it.
fn held_sql(remediation: &str) -> String {
    let held = remediation.split_once("-- Once decided:\n--   ").unwrap_or_default().1;
    held.replace("\n--   ", "\n").replace("\r--   ", "\r")
}

/// Each finding as "level object", sorted.
fn summary(result: &Value) -> Vec<String> {
    let line = |finding| format!("{} {}", text(finding, "level"), text(finding, "object"));
    let mut lines: Vec<String> = findings(result).iter().map(line).collect();
    lines.sort();
    lines
}

async fn run_check(server: &Server, check: &str) -> Value {
    server.json(TOOL, json!({ "check": check })).await
}

#[track_caller]
fn assert_finds(result: &Value, expected: &[&str]) {
    assert_eq!(summary(result), expected, "{result:#}");
}
