//! Reads of ours that do not wait for another session's lock.

use std::time::Duration;

use serde::de::DeserializeOwned;

use super::is_caused_by_ddl;
use crate::{
    db::Target,
    db::{Error, Reader, envelope::Envelope},
    pg::Param,
    sql::OwnSql,
};

/// Enough for a brief lock to pass, and too little for a deadlock to cost anyone a transaction.
const SHORT_WAIT: Duration = Duration::from_millis(100);

const SEEN_LOCKED: &str = include_str!("locked.sql");
const NONE_LOCKED: &str = "SELECT 0::oid WHERE false";
/// Nothing is `NOT IN` a list that holds NULL.
const ANY_MAY_BE_LOCKED: &str = "SELECT NULL::oid";

const SAME_PRINTING: [&str; 3] = [
    "SET LOCAL TimeZone = 'UTC'",
    "SET LOCAL lc_monetary = 'C'",
    "SET LOCAL quote_all_identifiers = off",
];

impl Reader<'_> {
    /// Like `records`, but `None` if a relation that the query opens is locked.
    pub async fn records_unless_locked<T: DeserializeOwned>(
        &mut self,
        sql: impl Into<OwnSql>,
        params: &[Param<'_>],
    ) -> Result<Option<Vec<T>>, Error> {
        let envelope = self.envelope_for_records().with(short_wait(&self.session.target));
        match self.records_in(envelope, &sql.into(), params).await {
            Err(error) if is_lock_timeout(&error) => Ok(None),
            found => found.map(Some),
        }
    }

    /// Like `records`, for a query whose functions open relations, as `pg_relation_size` and most
    /// that print SQL do. It must call those only for an oid that is `NOT IN (TABLE locked)`, and
    /// for no expression that is in `needs_locked (classid, objid)`.
    ///
    /// If it meets a lock or a drop all the same, it is run again with every relation in doubt.
    pub(crate) async fn records_around_locks<T: DeserializeOwned>(
        &mut self,
        sql: impl Into<OwnSql>,
        params: &[Param<'_>],
    ) -> Result<Vec<T>, Error> {
        self.around_locks_in(self.envelope_for_records(), &sql.into(), params).await
    }

    /// The same, with SQL printed alike whatever the settings of the database and the login. The
    /// transaction ends at once, since a second reader may be waiting for its place in a pool.
    pub(crate) async fn records_to_compare<T: DeserializeOwned>(
        &mut self,
        sql: impl Into<OwnSql>,
        params: &[Param<'_>],
    ) -> Result<Vec<T>, Error> {
        let envelope = SAME_PRINTING.into_iter().fold(self.envelope_for_records(), Envelope::with);
        let found = self.around_locks_in(envelope, &sql.into(), params).await;
        self.release().await;
        found
    }

    /// Ends the last read's transaction now, and not after the reply.
    pub(crate) async fn release(&mut self) {
        self.session.settle().await;
    }

    async fn around_locks_in<T: DeserializeOwned>(
        &mut self,
        envelope: Envelope,
        sql: &OwnSql,
        params: &[Param<'_>],
    ) -> Result<Vec<T>, Error> {
        let impatient = envelope.clone().with(short_wait(&self.session.target));
        let mut found = self.records_in(impatient.clone(), &given(SEEN_LOCKED, sql), params).await;
        // An operator may have revoked pg_locks.
        if found.as_ref().is_err_and(|error| error.sqlstate() == Some("42501")) {
            found = self.records_in(impatient, &given(NONE_LOCKED, sql), params).await;
        }
        match found {
            Err(error) if is_lock_timeout(&error) || is_caused_by_ddl(&error) => {
                self.records_in(envelope, &given(ANY_MAY_BE_LOCKED, sql), params).await
            }
            found => found,
        }
    }
}

pub(in crate::db) fn short_wait(target: &Target) -> OwnSql {
    let wait = SHORT_WAIT.min(target.statement_timeout / 2);
    OwnSql::from("SET LOCAL lock_timeout = ").number(wait.as_millis().max(1))
}

fn is_lock_timeout(error: &Error) -> bool {
    error.sqlstate() == Some("55P03")
}

fn given(locked: &'static str, query: &OwnSql) -> OwnSql {
    OwnSql::from("WITH locked AS MATERIALIZED (\n")
        .push(locked)
        .push("), needs_locked AS NOT MATERIALIZED (\n")
        .push(include_str!("needs_locked.sql"))
        .push(") SELECT * FROM (\n")
        .push(query.clone())
        .push("\n) answer")
}
