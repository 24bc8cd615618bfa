//! The rows of our own queries, as Rust values.

use serde::de::DeserializeOwned;

use super::{
    Error, Reader,
    envelope::Envelope,
    transaction::{Step, run_and_roll_back},
};
use crate::{
    pg::{
        Param, RawValue, Reply, ResultSet, RowLimits,
        values::{self, Type},
    },
    sql::OwnSql,
};

/// A row that is passed on as it is.
pub type Record = serde_json::Map<String, serde_json::Value>;

/// A backstop: each of our queries has a LIMIT of its own.
pub(super) const LIMITS: RowLimits = RowLimits::whole_values(16 * 1024 * 1024);

impl Reader<'_> {
    /// Runs one query of ours. Only `pg_catalog` is on the search path, so nothing that a user
    /// created can stand in for a built-in, and Postgres prints every other name with its schema.
    pub async fn records<T: DeserializeOwned>(
        &mut self,
        sql: impl Into<OwnSql>,
        params: &[Param<'_>],
    ) -> Result<Vec<T>, Error> {
        let envelope = Envelope::for_catalog(&self.session.settings)
            .with("SET LOCAL search_path = pg_catalog, pg_temp");
        self.records_in(envelope, &sql.into(), params).await
    }

    /// The same for a query that joins whole catalogues. The planner cannot estimate those, and
    /// its nested loops would take time quadratic in the number of tables.
    pub async fn records_in_bulk<T: DeserializeOwned>(
        &mut self,
        sql: impl Into<OwnSql>,
        params: &[Param<'_>],
    ) -> Result<Vec<T>, Error> {
        let envelope = Envelope::for_catalog(&self.session.settings)
            .with("SET LOCAL search_path = pg_catalog, pg_temp")
            .with("SET LOCAL enable_nestloop = off");
        self.records_in(envelope, &sql.into(), params).await
    }

    /// Like `records`, under the login's own search path, where names resolve as in a caller's query.
    pub async fn records_as_login<T: DeserializeOwned>(
        &mut self,
        sql: impl Into<OwnSql>,
        params: &[Param<'_>],
    ) -> Result<Vec<T>, Error> {
        self.records_in(Envelope::for_catalog(&self.session.settings), &sql.into(), params).await
    }

    pub(super) async fn records_in<T: DeserializeOwned>(
        &mut self,
        envelope: Envelope,
        sql: &OwnSql,
        params: &[Param<'_>],
    ) -> Result<Vec<T>, Error> {
        let steps = [Step::Run(sql.as_str(), params)];
        of_last(run_and_roll_back(self.session, envelope, &steps, LIMITS).await?)
    }
}

/// The rows of the reply's last statement. Values are as `execute_sql` gives them in JSON, so an
/// int8 arrives as a string.
pub(super) fn of_last<T: DeserializeOwned>(mut reply: Reply) -> Result<Vec<T>, Error> {
    if let Some(error) = reply.error {
        return Err(Error::rejected(error));
    }
    let set = reply.results.pop().unwrap_or_default();
    let is_cut = |index| set.row(index).any(|value| matches!(value, RawValue::Cut { .. }));
    if set.rows_kept() < set.rows_seen || (0..set.rows_kept()).any(is_cut) {
        return Err(Error::Unexpected(
            "the catalogue's answer is too large; narrow the call".into(),
        ));
    }
    let types: Vec<Type> =
        set.columns.iter().map(|column| Type::built_in_or_text(column.type_oid)).collect();
    (0..set.rows_kept())
        .map(|index| serde_json::from_str(&as_json(&set, &types, index)))
        .collect::<Result<_, _>>()
        .map_err(|error| Error::Unexpected(error.to_string()))
}

fn as_json(set: &ResultSet, types: &[Type], index: usize) -> String {
    let mut json = String::from("{");
    for ((column, column_type), raw) in set.columns.iter().zip(types).zip(set.row(index)) {
        if json.len() > 1 {
            json.push(',');
        }
        values::write_string(&column.name, &mut json);
        json.push(':');
        values::decode(raw, column_type.shape).write_json(&mut json);
    }
    json + "}"
}
