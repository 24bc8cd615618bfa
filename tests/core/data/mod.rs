//! The tools that show what rows hold.

mod find_value;
mod obstacles;
mod personal_data;
mod profile_table;
mod rights;
mod types;

use serde_json::{Value, json};

use crate::support::{Server, assert_wording, block_on};

#[test]
fn the_wording_of_the_listing_and_its_size() {
    let server = Server::without_database().with("TOOL_GROUPS", "data");
    assert_wording("tests/core/data/tools.md", &block_on(server.listing_as_text()));
    let size =
        block_on(server.rpc("tools/list", json!({}))).body["result"]["tools"].to_string().len();
    assert!(size <= 2_100, "{size} bytes");
}

async fn profile(server: &Server, table: &str) -> Value {
    server.json("profile_table", json!({ "table": table })).await
}

/// With time enough for a busy machine.
async fn find(server: &Server, text: &str) -> Value {
    server.json("find_value", json!({ "text": text, "seconds": 15 })).await
}

#[track_caller]
fn column<'a>(profile: &'a Value, name: &str) -> &'a Value {
    let found = profile["columns"].as_array().unwrap().iter().find(|column| column["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {profile}"))
}

/// A text field of each item. An absent list is empty.
fn each<'a>(items: &'a Value, field: &str) -> Vec<&'a str> {
    items.as_array().into_iter().flatten().map(|item| item[field].as_str().unwrap()).collect()
}

/// Each match as `table.column=value`.
fn places(found: &Value) -> Vec<String> {
    let place = |found: &Value| {
        let [table, column, value] =
            ["table", "column", "value"].map(|key| found[key].as_str().unwrap());
        format!("{}.{column}={value}", table.trim_start_matches("public."))
    };
    found["matches"].as_array().unwrap().iter().map(place).collect()
}
