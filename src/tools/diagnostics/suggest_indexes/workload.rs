//! The statements to advise on: the caller's, or the costliest that Postgres has recorded.

use serde::Deserialize;

use super::MAX_QUERIES;
use crate::{
    db::Reader,
    output::Failure,
    sql::{self, OwnSql},
};

/// As for a query that is passed in.
const MAX_TEXT_CHARS: usize = 100_000;

const PASS_QUERIES: &str = "Pass the slow statements in `queries`.";

#[derive(Deserialize, Default)]
pub struct Workload {
    pub statements: Vec<Work>,
    /// How many recorded statements are other logins', whose text this one may not see.
    pub hidden: usize,
}

#[derive(Deserialize)]
pub struct Work {
    pub text: String,
    /// Known only for a recorded statement.
    pub calls: Option<f64>,
}

impl Workload {
    /// An item can hold several statements.
    pub fn given(queries: &[&str]) -> Result<Self, Failure> {
        let all = queries.iter().flat_map(|text| sql::statements(text)).take(MAX_QUERIES + 1);
        let statements: Vec<Work> =
            all.map(|statement| Work { text: statement.text.to_owned(), calls: None }).collect();
        if !(1..=MAX_QUERIES).contains(&statements.len()) {
            return Err(Failure::new(format!(
                "The argument `queries` must hold from 1 to {MAX_QUERIES} statements."
            )));
        }
        Ok(Self { statements, hidden: 0 })
    }

    pub async fn recorded(reader: &mut Reader<'_>) -> Result<Self, Failure> {
        let setup = "needs pg_stat_statements in shared_preload_libraries, and CREATE EXTENSION pg_stat_statements;";
        let unavailable = || {
            Failure::new(format!("Finding the costliest statements {setup} in this database."))
                .advise(PASS_QUERIES)
        };
        let extension = reader.extension("pg_stat_statements").await?.ok_or_else(unavailable)?;
        let sql = OwnSql::in_schema(include_str!("costliest.sql"), &extension.schema);
        let (most, longest) = (MAX_QUERIES.to_string(), MAX_TEXT_CHARS.to_string());
        let mut workload: Self = match reader
            .records_unless_locked(sql, &[Some(&most), Some(&longest)])
            .await
        {
            Ok(Some(mut found)) => found.pop().unwrap_or_default(),
            Ok(None) => {
                return Err(Failure::new("pg_stat_statements is locked by another session.")
                    .advise(PASS_QUERIES));
            }
            Err(error) => {
                return Err(match error.sqlstate() {
                    Some("55000" | "42P01" | "3F000") => unavailable(),
                    // The view converts the texts of every database, and fails if any one cannot be.
                    Some("22021" | "22P05" | "42883") => Failure::new(
                        "pg_stat_statements holds a statement, perhaps of another database, that does not fit this \
                         database's encoding, and gives no text until pg_stat_statements_reset() removes it.",
                    )
                    .advise(PASS_QUERIES),
                    Some("42501") => Failure::from(error).advise(PASS_QUERIES),
                    _ => error.into(),
                });
            }
        };
        for work in &mut workload.statements {
            work.text = without_our_wrap(&work.text).to_owned();
        }
        Ok(workload)
    }
}

/// What went through `execute_sql` is recorded inside its subquery, with our LIMIT.
fn without_our_wrap(text: &str) -> &str {
    let wrapped =
        text.strip_prefix("SELECT * FROM (\n").and_then(|rest| rest.rsplit_once("\n) q LIMIT "));
    wrapped.map_or(text, |(inner, _)| inner)
}
