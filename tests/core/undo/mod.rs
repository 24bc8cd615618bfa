//! Writes that are kept, and `undo_write`.

mod concurrency;
mod exactness;
mod limits;
mod refusals;
mod rights;

use serde_json::{Value, json};

use crate::support::{Database, Server, notes, stable_dump};

const FAMILY: &str = "
    CREATE TABLE parents (id int PRIMARY KEY, name text);
    CREATE TABLE children (id int PRIMARY KEY, parent int REFERENCES parents ON DELETE CASCADE, name text);
    INSERT INTO parents SELECT n, 'p' || n FROM generate_series(1, 5) n;
    INSERT INTO children SELECT n, n, 'c' || n FROM generate_series(1, 3) n";

/// Gives the data as pg_dump has it, with each table's rows in one order.
async fn data(db: &Database) -> Vec<String> {
    let dump = stable_dump(db, &["--data-only", "--schema=public"]).await;
    let mut table = "";
    let lines = dump.lines().filter(|line| !line.contains("pg_catalog.setval")).map(|line| {
        table = if line.starts_with("COPY ") { line } else { table };
        format!("{table:.40} {line}")
    });
    let mut lines: Vec<String> = lines.collect();
    lines.sort();
    lines
}

#[track_caller]
fn assert_same(now: &[String], expected: &[String], context: &str) {
    let only = |one: &[String], other: &[String]| {
        one.iter().filter(|line| !other.contains(line)).cloned().collect::<Vec<_>>()
    };
    assert!(
        now == expected,
        "{context}\nextra: {:#?}\nmissing: {:#?}",
        only(now, expected),
        only(expected, now)
    );
}

fn id_in(result: &Value) -> Value {
    assert!(result["undo_id"].is_string(), "{result}");
    json!({ "id": result["undo_id"] })
}

/// Runs a write that must be kept, and gives the arguments that undo it.
async fn write(server: &Server, query: &str) -> Value {
    id_in(&server.sql(query).await)
}

/// Runs a write that must commit and not be kept, and gives the reason.
async fn unkept(server: &Server, query: &str) -> String {
    let result = server.sql(query).await;
    assert_eq!(
        (result.get("undo_id"), &result["committed"]),
        (Some(&Value::Null), &json!(true)),
        "{query}"
    );
    notes(&result)
}
