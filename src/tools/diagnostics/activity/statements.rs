//! The costliest statements from `pg_stat_statements`, or why they cannot be had.

use serde::Deserialize;

use super::query_text::{self, FETCHED_LENGTH, PASSWORD_ONWARDS};
use crate::{
    db::{Error, Reader, Row},
    output::{markdown, shorten},
    sql::OwnSql,
};

const WITH_TEXTS: &str = "WITH recorded AS (TABLE {schema}.pg_stat_statements),\n";
const WITHOUT_TEXTS: &str = "WITH recorded AS (
    SELECT dbid, queryid, '[queryid ' || queryid || ']' AS query, calls, total_exec_time, rows
    FROM {schema}.pg_stat_statements(showtext => false)),\n";
const LOAD: &str = "add it to shared_preload_libraries and restart Postgres";

#[derive(Deserialize, Default)]
pub struct Statements {
    pub slowest: Vec<Row>,
    pub hidden: usize,
    /// On what is left out.
    #[serde(skip)]
    pub note: Option<String>,
}

impl Statements {
    /// In a transaction of its own, since the view fails where its library is not loaded.
    pub async fn read(reader: &mut Reader<'_>, schema: Option<&str>) -> Result<Self, Error> {
        let Some(schema) = schema else {
            return Ok(Self::none(&format!(
                "pg_stat_statements is not installed. Run CREATE EXTENSION pg_stat_statements, {LOAD}."
            )));
        };
        let mut found = Self::read_from(reader, WITH_TEXTS, schema).await;
        // The view converts the texts of every database, and fails on one that is invalid, has no
        // equivalent here, or has no conversion function.
        if found
            .as_ref()
            .is_err_and(|error| matches!(error.sqlstate(), Some("22021" | "22P05" | "42883")))
        {
            found = Self::read_from(reader, WITHOUT_TEXTS, schema).await.map(|mut statements| {
                statements.note.get_or_insert(
                    "Left out: the statements' texts. pg_stat_statements holds one, perhaps of another database, that \
                     does not fit this database's encoding, and gives none until pg_stat_statements_reset() removes it."
                        .into(),
                );
                statements
            });
        }
        let Err(Error::Rejected(rejection)) = found else { return found };
        Ok(Self::none(&match rejection.code() {
            "55000" => format!("pg_stat_statements is installed but not loaded: {LOAD}."),
            "42703" => {
                "pg_stat_statements is too old. Run ALTER EXTENSION pg_stat_statements UPDATE."
                    .into()
            }
            "42P01" | "3F000" => "pg_stat_statements has just been dropped or moved.".into(),
            "42501" => format!(
                "this login may not read pg_stat_statements. Grant it USAGE on schema {} and SELECT on the view.",
                markdown::inline(schema)
            ),
            _ => markdown::inline(&shorten(rejection.message(), 200)),
        }))
    }

    async fn read_from(
        reader: &mut Reader<'_>,
        source: &'static str,
        schema: &str,
    ) -> Result<Self, Error> {
        let sql = OwnSql::in_schema(source, schema).push(include_str!("statements.sql"));
        let params = [Some(PASSWORD_ONWARDS), Some(FETCHED_LENGTH)];
        let Some(mut rows) = reader.records_unless_locked::<Self>(sql, &params).await? else {
            return Ok(Self::none("pg_stat_statements is locked by another session."));
        };
        let mut statements = rows.pop().unwrap_or_default();
        query_text::cut_in(&mut statements.slowest);
        Ok(statements)
    }

    fn none(why: &str) -> Self {
        Self { note: Some(format!("No slow statements: {why}")), ..Self::default() }
    }
}
