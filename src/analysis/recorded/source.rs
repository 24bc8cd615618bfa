//! Reads any version of `pg_stat_statements`, or says why it cannot be read.

use serde::{Deserialize, de::DeserializeOwned};

use crate::{
    db::{Error, Param, Reader},
    sql::{OWN_MARK, OwnSql, quote_identifier},
};

/// This SQL gives the column `query` without the subquery that a read puts around a caller's text.
pub const AS_WRITTEN: &str = include_str!("as_written.sql");

/// The extension as this database has it, which may be not at all.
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

/// Why the recorded statements cannot be read.
pub enum Unavailable {
    /// The extension has not been created in this database.
    NotInstalled {
        is_loaded: bool,
    },
    /// It has been created, but its library is not in `shared_preload_libraries`.
    NotLoaded,
    TooOld,
    /// It has more entries for this database than can be followed over time, and this is the limit.
    TooMany(usize),
    Locked,
    /// It was dropped or moved after `Source::find` saw it.
    Gone,
    /// This login lacks privileges on it, which the SQL in `grant` gives.
    NotGranted {
        grant: String,
    },
    /// The view converts the texts of every database, and fails if any one cannot be converted.
    TextsDoNotConvert,
    /// Postgres refused for some other reason, with this message.
    Refused(String),
    /// The failure is not the extension's: the connection was lost, for example.
    Failed(Error),
}

impl Source {
    pub async fn find(reader: &mut Reader<'_>) -> Result<Self, Error> {
        Ok(reader.records(include_str!("source.sql"), &[]).await?.pop().unwrap_or_default())
    }

    pub fn is_installed(&self) -> bool {
        self.schema.is_some()
    }

    /// Gives what is wrong with the extension, as far as that shows without reading it.
    pub fn fault(&self) -> Option<Unavailable> {
        self.recorded("", "").err()
    }

    /// Gives the one row of `query`, which selects from `recorded` (see `recorded.sql`). If `query`
    /// has common table expressions of its own, it starts with a comma.
    pub(super) async fn read<T: DeserializeOwned + Default>(
        &self,
        reader: &mut Reader<'_>,
        query: &'static str,
        params: &[Param<'_>],
    ) -> Result<T, Unavailable> {
        let sql = self.recorded("{schema}.pg_stat_statements", "query")?;
        self.run(reader, sql.push(query), params).await
    }

    /// Works like `read`, with an id in place of each text.
    pub(super) async fn read_without_texts<T: DeserializeOwned + Default>(
        &self,
        reader: &mut Reader<'_>,
        query: &'static str,
        params: &[Param<'_>],
    ) -> Result<T, Unavailable> {
        let entries = "{schema}.pg_stat_statements(showtext => false)";
        let sql = self.recorded(entries, "'[queryid ' || queryid || ']'")?;
        self.run(reader, sql.push(query), params).await
    }

    /// If Postgres has been told to record nothing, gives the setting that would make it record.
    pub fn setting_to_record(&self) -> Option<&'static str> {
        match (self.track.as_deref(), self.compute_query_id.as_deref()) {
            (Some("none"), _) => Some("pg_stat_statements.track = 'top'"),
            (_, Some("off")) => Some("compute_query_id = 'auto'"),
            _ => None,
        }
    }

    fn recorded(&self, entries: &'static str, text: &'static str) -> Result<OwnSql, Unavailable> {
        let schema = match (&self.schema, self.is_loaded) {
            (Some(schema), true) if self.has("min_exec_time") || self.has("min_time") => schema,
            (Some(_), true) => return Err(Unavailable::TooOld),
            (Some(_), false) => return Err(Unavailable::NotLoaded),
            (None, is_loaded) => return Err(Unavailable::NotInstalled { is_loaded }),
        };
        let toplevel = if self.has("toplevel") {
            "toplevel"
        } else {
            "nullif(current_setting('pg_stat_statements.track') <> 'all', false)"
        };
        let info = match self.has_info {
            true => "stats_reset, dealloc FROM {schema}.pg_stat_statements_info",
            false => "NULL::timestamptz AS stats_reset, NULL::int8 AS dealloc",
        };
        let since =
            if self.dates_each_entry() { "stats_since" } else { "(SELECT stats_reset FROM info)" };
        // The text is built in pieces, so that a schema named like a placeholder is not filled in.
        Ok(OwnSql::from("WITH info AS (SELECT ")
            .push(OwnSql::in_schema(info, schema))
            .push("), extension AS NOT MATERIALIZED (SELECT *, ")
            .push(since)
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

    pub(super) fn dates_each_entry(&self) -> bool {
        self.has("stats_since")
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
            Ok(None) => Err(Unavailable::Locked),
            Err(Error::Rejected(rejection)) => Err(match rejection.code() {
                "22021" | "22P05" | "42883" => Unavailable::TextsDoNotConvert,
                "42P01" | "3F000" => Unavailable::Gone,
                "42501" => Unavailable::NotGranted { grant: self.grant_to_read() },
                _ => Unavailable::Refused(rejection.message().into()),
            }),
            Err(error) => Err(Unavailable::Failed(error)),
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
