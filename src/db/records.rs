//! The rows of our own queries, as Rust values.

mod encoding;
mod locks;
mod record;

use serde::de::DeserializeOwned;

use self::encoding::Charset;
pub(super) use self::locks::short_wait;
pub use self::record::Record;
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

/// A backstop: each of our queries has a LIMIT of its own.
pub(super) const LIMITS: RowLimits = RowLimits::whole_values(16 * 1024 * 1024);

/// After the first try, for a read that concurrent DDL upsets.
const MOST_REPEATS: usize = 3;

impl Reader<'_> {
    /// Runs one query of ours. Only `pg_catalog` is on the search path, so nothing that a user
    /// created can stand in for a built-in, and Postgres prints every other name with its schema.
    ///
    /// It is repeated if concurrent DDL upsets it, and bytes that are not text become U+FFFD.
    pub async fn records<T: DeserializeOwned>(
        &mut self,
        sql: impl Into<OwnSql>,
        params: &[Param<'_>],
    ) -> Result<Vec<T>, Error> {
        self.records_in(self.envelope_for_records(), &sql.into(), params).await
    }

    /// The same for a query that joins whole catalogues. The planner cannot estimate those, and
    /// its nested loops would take time quadratic in the number of tables.
    pub async fn records_in_bulk<T: DeserializeOwned>(
        &mut self,
        sql: impl Into<OwnSql>,
        params: &[Param<'_>],
    ) -> Result<Vec<T>, Error> {
        let envelope = self.envelope_for_records().with("SET LOCAL enable_nestloop = off");
        self.records_in(envelope, &sql.into(), params).await
    }

    /// Like `records`, under the login's own search path, where names resolve as in a caller's query.
    pub async fn records_as_login<T: DeserializeOwned>(
        &mut self,
        sql: impl Into<OwnSql>,
        params: &[Param<'_>],
    ) -> Result<Vec<T>, Error> {
        self.records_in(Envelope::for_catalog(&self.session.target), &sql.into(), params).await
    }

    pub(super) async fn records_in<T: DeserializeOwned>(
        &mut self,
        envelope: Envelope,
        sql: &OwnSql,
        params: &[Param<'_>],
    ) -> Result<Vec<T>, Error> {
        let (mut repeats, mut has_bad_bytes) = (0, false);
        loop {
            let (session, envelope) = (&mut *self.session, envelope.clone());
            let reply = if has_bad_bytes {
                encoding::run_unconverted(session, envelope, sql, params).await
            } else {
                let steps = [Step::Run(sql.as_str(), params)];
                let reply = run_and_roll_back(session, envelope, &steps, LIMITS).await;
                reply.map(|reply| (reply, Charset::Utf8))
            };
            let may_repeat = repeats < MOST_REPEATS;
            match reply.and_then(|(reply, charset)| Ok(parse(&last_set(reply)?, charset))) {
                Ok(Ok(records)) => return Ok(records),
                // Most functions give NULL for what has been dropped, which may not fit `T`.
                Ok(Err(_)) if may_repeat => repeats += 1,
                Ok(Err(misfit)) => return Err(Error::Unexpected(misfit.to_string())),
                Err(error) if may_repeat && is_caused_by_ddl(&error) => repeats += 1,
                Err(error)
                    if !has_bad_bytes && matches!(error.sqlstate(), Some("22021" | "22P05")) =>
                {
                    has_bad_bytes = true;
                }
                Err(error) => return Err(error),
            }
        }
    }

    fn envelope_for_records(&self) -> Envelope {
        Envelope::for_catalog(&self.session.target)
            .with("SET LOCAL search_path = pg_catalog, pg_temp")
    }
}

/// A query reads the catalogue as it was at its start, and the functions that it calls as it is now.
fn is_caused_by_ddl(error: &Error) -> bool {
    let Error::Rejected(rejection) = error else { return false };
    match rejection.error.code() {
        // A failed cache look-up, a missing file, a deadlock, a conflict with recovery.
        "XX000" | "58P01" | "40P01" | "40001" => true,
        // With a position, it is our text that names the missing object, and would do so again.
        "42P01" | "42703" | "42704" | "42883" | "3F000" => rejection.error.position().is_none(),
        _ => false,
    }
}

/// The rows of the reply's last statement. Values are as `execute_sql` gives them in JSON, so an
/// int8 arrives as a string.
pub(super) fn of_last<T: DeserializeOwned>(reply: Reply) -> Result<Vec<T>, Error> {
    parse(&last_set(reply)?, Charset::Utf8).map_err(|error| Error::Unexpected(error.to_string()))
}

fn last_set(mut reply: Reply) -> Result<ResultSet, Error> {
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
    Ok(set)
}

fn parse<T: DeserializeOwned>(set: &ResultSet, charset: Charset) -> serde_json::Result<Vec<T>> {
    let types: Vec<Type> =
        set.columns.iter().map(|column| Type::built_in_or_text(column.type_oid)).collect();
    (0..set.rows_kept())
        .map(|index| serde_json::from_str(&as_json(set, &types, index, charset)))
        .collect()
}

fn as_json(set: &ResultSet, types: &[Type], index: usize, charset: Charset) -> String {
    let mut json = String::from("{");
    for ((column, column_type), raw) in set.columns.iter().zip(types).zip(set.row(index)) {
        if json.len() > 1 {
            json.push(',');
        }
        values::write_string(&column.name, &mut json);
        json.push(':');
        // Even a UTF-8 database can give bad bytes, from the catalogues that it shares with others.
        let text = match raw {
            RawValue::Whole(bytes) => Some(charset.decode(bytes)),
            RawValue::Null | RawValue::Cut { .. } => None,
        };
        let raw = text.as_ref().map_or(raw, |text| RawValue::Whole(text.as_bytes()));
        values::decode(raw, column_type.shape).write_json(&mut json);
    }
    json + "}"
}
