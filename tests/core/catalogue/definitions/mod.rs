//! `get_definition`.

mod limits;
mod names;
mod round_trip;

use serde_json::{Value, json};

use crate::support::Server;

async fn define(server: &Server, name: &str) -> Value {
    server.json("get_definition", json!({ "name": name })).await
}
