//! Runs our own queries, whatever other sessions and the data do to upset them.

mod data;
mod encoding;
mod locks;
mod packed;
mod record;

use serde::de::DeserializeOwned;

pub(crate) use self::data::Unread;
pub(super) use self::locks::short_wait;
pub use self::{packed::Packed, record::Record};
use super::{
    Error, Reader,
    circumstances::Question,
    decode::{Charset, LIMITS, last_set, parse},
    envelope::Envelope,
    transaction::Step,
};
use crate::{pg::Param, sql::OwnSql};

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
        let question = Question::about_own(sql);
        // The best plan for users' rows depends on the parameters, and that for the catalogue does not.
        let recurs =
            question.is_none() && self.tenant.is_none() && self.session.may_keep_statements();
        let mut envelope = envelope.asking(question.filter(|_| self.tenant.is_none()));
        if recurs {
            envelope = envelope.with("SET LOCAL plan_cache_mode = force_generic_plan");
        }
        let (mut repeats, mut has_bad_bytes) = (0, false);
        loop {
            let envelope = envelope.clone();
            let reply = if has_bad_bytes {
                encoding::run_unconverted(self, envelope, sql, params).await
            } else {
                let step = if recurs { Step::RunRecurring } else { Step::Run };
                let steps = [step(sql.as_str(), params)];
                let reply = self.run(envelope, &steps, LIMITS).await;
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
        // A label of an enum that has just been dropped.
        "22P03" => rejection.routine() == Some("enum_out"),
        // With a position, it is our text that names the missing object, and would do so again.
        "42P01" | "42703" | "42704" | "42883" | "3F000" => rejection.error.position().is_none(),
        _ => false,
    }
}
