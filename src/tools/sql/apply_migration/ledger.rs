//! The table of applied migrations: creating it, bringing an older one up to date, and adding to it.

use serde::Deserialize;

use crate::{
    db::{
        self, WriteTransaction,
        own_tables::{Found, LEDGER},
    },
    sql::OwnSql,
};

/// Waits for other migrations, also an older server's, and lets a plain INSERT by. Hyperdrive has
/// no advisory locks.
const QUEUE: &str = "LOCK TABLE {table} IN SHARE UPDATE EXCLUSIVE MODE";
const NO_QUEUE: &str = "LOCK TABLE {table} IN ROW EXCLUSIVE MODE";

/// The time in Unix milliseconds, or one more than the last if that is not later. now() would be
/// the time before this migration waited for its turn.
const VERSION: &str = "greatest((extract(epoch FROM pg_catalog.clock_timestamp()) * 1000)::bigint, pg_catalog.max(version) + 1)";
/// A migration that does not queue may take the same version at the same moment.
const TRIES_TO_RECORD: usize = 3;

pub struct Entry<'a> {
    pub schema: &'a str,
    pub name: &'a str,
    pub checksum: String,
    pub applied_by: &'a str,
    pub statement_count: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Apply,
    /// An upgrade would be rolled back, and would block the ledger's readers for nothing.
    Rehearse,
    ApplyOutOfTurn,
}

pub struct Ledger {
    /// False for the first format, where this login could not upgrade it.
    pub has_checksums: bool,
    /// SQL with which its owner can.
    pub upgrade: OwnSql,
}

pub enum Recorded {
    New(u64),
    /// The name has an entry, with this SQL or other.
    Before(Earlier),
}

#[derive(Deserialize)]
pub struct Earlier {
    pub version: String,
    pub applied_at: String,
    pub checksum: Option<String>,
}

impl Ledger {
    /// `found` is what `find_table` gave.
    pub async fn open(
        transaction: &mut WriteTransaction<'_>,
        schema: &str,
        mut found: Found,
        purpose: Purpose,
    ) -> Result<Self, db::Error> {
        if !found.exists() {
            found = transaction.open_table(schema, &LEDGER, found).await?;
        } else if !LEDGER.is_current(&found) && purpose != Purpose::Rehearse {
            // Before any weaker lock, or two of these would deadlock. One that comes second is refused.
            let upgrade = LEDGER.upgrade(schema, &found);
            transaction.attempt(async |it| it.wait_for_lock(upgrade).await).await?;
        }
        let lock = if purpose == Purpose::ApplyOutOfTurn { NO_QUEUE } else { QUEUE };
        transaction.wait_for_lock(LEDGER.sql(schema, lock)).await?;
        if !LEDGER.is_current(&found) {
            found = transaction.find_table(schema, &LEDGER).await?;
        }
        Ok(Self {
            has_checksums: LEDGER.is_current(&found),
            upgrade: LEDGER.upgrade(schema, &found),
        })
    }

    /// An entry of that name. Earlier releases allowed several, so one with the same SQL comes first.
    pub async fn look_up(
        &self,
        transaction: &mut WriteTransaction<'_>,
        entry: &Entry<'_>,
    ) -> Result<Option<Earlier>, db::Error> {
        let sql = "SELECT version, applied_at::text, {checksum} AS checksum FROM {table} WHERE name = $1 \
                   ORDER BY {checksum} = $2 IS TRUE DESC, version DESC LIMIT 1";
        let checksum = if self.has_checksums { "checksum" } else { "NULL::text" };
        let sql = LEDGER.sql(entry.schema, sql).filled("{checksum}", checksum);
        Ok(transaction.records(sql, &[Some(entry.name), Some(&entry.checksum)]).await?.pop())
    }

    pub async fn record(
        &self,
        transaction: &mut WriteTransaction<'_>,
        entry: &Entry<'_>,
    ) -> Result<Recorded, db::Error> {
        #[derive(Deserialize)]
        struct Inserted {
            version: String,
        }
        let count = entry.statement_count.to_string();
        let mut values = vec![Some(entry.name), Some(count.as_str())];
        let (columns, places) = if self.has_checksums {
            values.extend([Some(entry.checksum.as_str()), Some(entry.applied_by)]);
            ("name, statement_count, checksum, applied_by", "$1, $2, $3, $4")
        } else {
            ("name, statement_count", "$1, $2")
        };
        let insert = "INSERT INTO {table} (version, applied_at, {columns}) \
                      SELECT {version}, pg_catalog.clock_timestamp(), {places} FROM {table} \
                      ON CONFLICT DO NOTHING RETURNING version";
        let insert = LEDGER
            .sql(entry.schema, insert)
            .filled("{columns}", columns)
            .filled("{version}", VERSION)
            .filled("{places}", places);

        for _ in 0..TRIES_TO_RECORD {
            if let Some(earlier) = self.look_up(transaction, entry).await? {
                return Ok(Recorded::Before(earlier));
            }
            let inserted: Option<Inserted> =
                transaction.records(insert.clone(), &values).await?.pop();
            if let Some(version) = inserted.and_then(|row| row.version.parse().ok()) {
                return Ok(Recorded::New(version));
            }
        }
        Err(db::Error::Unexpected("the ledger took no row".into()))
    }
}

/// For a migration that has run. Gives its version, also if it has one already.
pub async fn record_done(
    transaction: &mut WriteTransaction<'_>,
    entry: &Entry<'_>,
) -> Result<u64, db::Error> {
    let found = transaction.find_table(entry.schema, &LEDGER).await?;
    let ledger = Ledger::open(transaction, entry.schema, found, Purpose::ApplyOutOfTurn).await?;
    Ok(match ledger.record(transaction, entry).await? {
        Recorded::New(version) => version,
        Recorded::Before(twin) => twin.version.parse().unwrap_or_default(),
    })
}

/// Waits until no migration is running in a transaction.
pub async fn take_turn(
    transaction: &mut WriteTransaction<'_>,
    schema: &str,
) -> Result<(), db::Error> {
    transaction.wait_for_lock(LEDGER.sql(schema, QUEUE)).await
}
