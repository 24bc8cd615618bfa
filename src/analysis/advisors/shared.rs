//! Picks the queries in `shared/` that some checks need. A check reads them by name.

use super::registry::Check;
use crate::{db::catalogue::with_fragments, sql::OwnSql};

/// This file is always sent, since report.sql reads it.
const CATALOGUE: &str = include_str!("shared/catalogue.sql");

/// Each file comes after those that it reads.
const FILES: &[&str] = &[
    include_str!("shared/printing.sql"),
    include_str!("shared/privileges.sql"),
    include_str!("shared/login.sql"),
    include_str!("shared/policies.sql"),
    include_str!("shared/rls_routes.sql"),
    include_str!("shared/retyping.sql"),
    include_str!("shared/scoped.sql"),
    include_str!("shared/wal.sql"),
    include_str!("shared/counters.sql"),
    include_str!("shared/space.sql"),
    include_str!("shared/dead_rows.sql"),
    include_str!("shared/saved_tools.sql"),
];

/// Gives the start of a WITH clause for `checks`. Postgres demands the rights even for a query that
/// it never evaluates, so a needless file would let one unreadable catalogue fail every check.
pub fn needed_by(checks: &[&Check]) -> OwnSql {
    let mut readers: Vec<OwnSql> = checks.iter().map(|check| with_fragments(check.sql)).collect();
    let mut needed = Vec::new();
    for file in FILES.iter().copied().rev().map(with_fragments) {
        let is_read = |name| readers.iter().any(|sql| sql.as_str().contains(name));
        if query_names(file.as_str()).any(is_read) {
            readers.push(file.clone());
            needed.push(file);
        }
    }
    needed.push(with_fragments(CATALOGUE));
    needed.reverse();
    OwnSql::join(&needed, ",")
}

/// Each query begins an unindented line, as `name AS (`.
fn query_names(file: &str) -> impl Iterator<Item = &str> {
    let starts = file.lines().filter(|line| line.starts_with(|c: char| c.is_ascii_lowercase()));
    starts.filter_map(|line| Some(line.split_once(" AS ")?.0))
}
