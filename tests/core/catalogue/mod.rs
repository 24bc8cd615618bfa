//! What is read from the catalogue, and that one locked, dropped or badly encoded object spoils none of it.

mod agreement;
mod behaviour;
mod definitions;
mod drops;
mod encodings;
mod locks;
mod search;

use serde_json::Value;
use tokio_postgres::{Client, NoTls};

use crate::support::Database;

fn pluck(rows: &Value, field: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

#[track_caller]
fn named<'a>(rows: &'a Value, name: &str) -> &'a Value {
    let found = rows.as_array().unwrap().iter().find(|row| row["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {rows}"))
}

fn notes(result: &Value) -> String {
    result["notes"].to_string()
}

/// Outside the test's database, which can then be replaced or copied.
async fn connect_to_cluster(db: &Database) -> Client {
    let (client, connection) =
        tokio_postgres::connect(db.backend.url.as_str(), NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

/// Replaces the test's database with an empty one.
pub async fn use_encoding(db: &Database, encoding: &str) {
    let (cluster, name) = (connect_to_cluster(db).await, &db.name);
    cluster.batch_execute(&format!("DROP DATABASE {name} WITH (FORCE)")).await.unwrap();
    let create =
        format!("CREATE DATABASE {name} ENCODING {encoding} LOCALE 'C' TEMPLATE template0");
    cluster.batch_execute(&create).await.unwrap();
}
