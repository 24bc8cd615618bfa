//! `review_migration`.

mod breaks;
mod expressions;
mod judge;
mod limits;
pub mod meaning;
mod reply;
mod safer;

use serde_json::{Value, json};

use crate::support::{Database, Server, on_direct_servers};

pub const FIXTURE: &str = include_str!("fixture.sql");

/// A line of a file of cases.
pub struct Case<'a> {
    pub sql: &'a str,
    marks: Vec<&'a str>,
}

impl Case<'_> {
    pub fn is_marked(&self, word: &str) -> bool {
        self.marks.contains(&word)
    }

    fn statements(&self) -> Vec<&str> {
        ntl_postgres_mcp_server::sql::statements(self.sql).map(|statement| statement.text).collect()
    }
}

/// Those that are for that major version.
pub fn cases(file: &str, version: u32) -> impl Iterator<Item = Case<'_>> {
    let cases = file.lines().filter(|line| !line.starts_with("--")).map(|line| {
        let (sql, marks) = line.split_once(" -- ").unwrap_or((line, ""));
        Case { sql: sql.trim(), marks: marks.split(' ').collect() }
    });
    cases.filter(move |case| is_for_version(&case.marks, version))
}

fn is_for_version(marks: &[&str], version: u32) -> bool {
    match marks {
        ["from", first, ..] => version >= first.parse().unwrap(),
        ["before", end, ..] => version < end.parse().unwrap(),
        _ => true,
    }
}

async fn version_of(db: &Database) -> u32 {
    db.value("SHOW server_version_num").await.parse::<u32>().unwrap() / 10_000
}

/// Once on each server, over the fixture.
fn on_each_version(test: impl AsyncFn(&Database, u32)) {
    on_direct_servers(async |db| {
        db.execute(FIXTURE).await;
        test(db, version_of(db).await).await;
    });
}

async fn review(server: &Server, sql: &str) -> Value {
    server.json("review_migration", json!({ "sql": sql })).await
}
