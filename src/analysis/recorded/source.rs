//! Reads any version of `pg_stat_statements`, or says what to run so that it can be read.

use serde::{Deserialize, de::DeserializeOwned};

use super::AS_WRITTEN;
use crate::{
    db::{Error, Param, Reader},
    output::{Failure, markdown, shorten},
    sql::{OWN_MARK, OwnSql, quote_identifier},
};

const LOAD: &str = "add pg_stat_statements to shared_preload_libraries, in postgresql.conf or the \
                    provider's settings, and restart Postgres";
const CREATE: &str = "`CREATE EXTENSION pg_stat_statements;`";
const UPDATE: &str = "`ALTER EXTENSION pg_stat_statements UPDATE;`";

#[derive(Deserialize, Default)]
pub struct Source {
    schema: Option<String>,
    is_loaded: bool,
    track: Option<String>,
    compute_query_id: Option<String>,
    columns: Vec<String>,
    has_info: bool,
    login: String,
    /// The SQL that shows this login what other roles run.
    pub grant_to_see_all: String,
}

pub enum Unavailable {
    /// A sentence in Markdown, with what to do.
    Because(String),
    /// The view converts the texts of every database, and fails if any one cannot be converted.
    Texts,
    Failed(Error),
}

impl Source {
    pub async fn find(reader: &mut Reader<'_>) -> Result<Self, Error> {
        Ok(reader.records(include_str!("source.sql"), &[]).await?.pop().unwrap_or_default())
    }

    pub fn is_installed(&self) -> bool {
        self.schema.is_some()
    }

    /// The one row of `query`, which selects from `recorded`: see `recorded.sql`. Common table
    /// expressions of its own follow a comma.
    pub async fn read<T: DeserializeOwned + Default>(
        &self,
        reader: &mut Reader<'_>,
        query: &'static str,
        params: &[Param<'_>],
    ) -> Result<T, Unavailable> {
        let sql = self.recorded("{schema}.pg_stat_statements", "query")?;
        self.run(reader, sql.push(query), params).await
    }

    /// The same with an id in place of each text, by which our own statements cannot be told.
    pub async fn read_without_texts<T: DeserializeOwned + Default>(
        &self,
        reader: &mut Reader<'_>,
        query: &'static str,
        params: &[Param<'_>],
    ) -> Result<T, Unavailable> {
        let entries = "{schema}.pg_stat_statements(showtext => false)";
        let sql = self.recorded(entries, "'[queryid ' || queryid || ']'")?;
        self.run(reader, sql.push(query), params).await
    }

    /// What to do if Postgres has been told to record nothing.
    pub fn why_not_recording(&self) -> Option<String> {
        let setting = match (self.track.as_deref(), self.compute_query_id.as_deref()) {
            (Some("none"), _) => "pg_stat_statements.track = 'top'",
            (_, Some("off")) => "compute_query_id = 'auto'",
            _ => return None,
        };
        Some(format!(
            "pg_stat_statements is not recording this login's statements, and perhaps no one's. As a superuser, \
             run `ALTER SYSTEM SET {setting};` and `SELECT pg_reload_conf();`, or use the provider's settings."
        ))
    }

    fn recorded(&self, entries: &'static str, text: &'static str) -> Result<OwnSql, Unavailable> {
        let schema = match (&self.schema, self.is_loaded) {
            (Some(schema), true) if self.has("min_exec_time") || self.has("min_time") => schema,
            (Some(_), true) => return Err(because(&format!("is too old. Run {UPDATE}"))),
            (Some(_), false) => {
                return Err(because(&format!("is installed but not loaded: {LOAD}.")));
            }
            (None, true) => {
                return Err(because(&format!(
                    "is not installed in this database. As a superuser or the provider's admin, run {CREATE}"
                )));
            }
            (None, false) => {
                return Err(because(&format!("is not installed: {LOAD}, then run {CREATE}")));
            }
        };
        let toplevel = if self.has("toplevel") {
            "toplevel"
        } else {
            "nullif(current_setting('pg_stat_statements.track') <> 'all', false)"
        };
        let since = match (self.has("stats_since"), self.has_info) {
            (true, _) => "stats_since",
            (_, true) => "(SELECT stats_reset FROM {schema}.pg_stat_statements_info)",
            _ => "NULL::timestamptz",
        };
        // In pieces, so that a placeholder in the schema's name stays part of the name.
        Ok(OwnSql::from("WITH extension AS NOT MATERIALIZED (SELECT *, ")
            .push(OwnSql::in_schema(since, schema))
            .push(" AS since FROM ")
            .push(OwnSql::in_schema(entries, schema))
            .push("),\n")
            .push(
                OwnSql::from(include_str!("recorded.sql"))
                    .filled("{query}", text)
                    .filled("{as_written}", AS_WRITTEN)
                    .filled("{toplevel}", toplevel)
                    .filled("{exec}", if self.has("min_time") { "" } else { "_exec" })
                    .filled("{mark}", OWN_MARK),
            ))
    }

    fn has(&self, column: &str) -> bool {
        self.columns.iter().any(|name| name == column)
    }

    async fn run<T: DeserializeOwned + Default>(
        &self,
        reader: &mut Reader<'_>,
        sql: OwnSql,
        params: &[Param<'_>],
    ) -> Result<T, Unavailable> {
        match reader.records_unless_locked(sql, params).await {
            Ok(Some(mut rows)) => Ok(rows.pop().unwrap_or_default()),
            Ok(None) => Err(because("is locked by another session.")),
            Err(Error::Rejected(rejection)) => Err(match rejection.code() {
                "22021" | "22P05" | "42883" => Unavailable::Texts,
                "42P01" | "3F000" => because("has just been dropped or moved."),
                "42501" => Unavailable::Because(format!(
                    "This login may not read pg_stat_statements. As its owner, run {}",
                    markdown::code(&self.grant_to_read())
                )),
                _ => because(&format!(
                    "could not be read: {}",
                    markdown::inline(&shorten(rejection.message(), 200))
                )),
            }),
            Err(error) => Err(error.into()),
        }
    }

    fn grant_to_read(&self) -> String {
        let schema = quote_identifier(self.schema.as_deref().unwrap_or_default());
        let login = quote_identifier(&self.login);
        format!(
            "GRANT USAGE ON SCHEMA {schema} TO {login}; GRANT SELECT ON {schema}.pg_stat_statements TO {login}; \
             GRANT EXECUTE ON FUNCTION {schema}.pg_stat_statements(boolean) TO {login};"
        )
    }
}

fn because(state: &str) -> Unavailable {
    Unavailable::Because(format!("pg_stat_statements {state}"))
}

impl Unavailable {
    pub const TEXTS: &str = "pg_stat_statements holds a statement, perhaps of another database, that does not \
         fit this database's encoding, and gives no texts until `SELECT pg_stat_statements_reset();` removes it.";
}

impl From<Error> for Unavailable {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Unavailable> for Failure {
    fn from(unavailable: Unavailable) -> Self {
        match unavailable {
            Unavailable::Because(why) => Self::new(why),
            Unavailable::Texts => Self::new(Unavailable::TEXTS),
            Unavailable::Failed(error) => error.into(),
        }
    }
}
