//! The table of applied migrations: creating it, bringing an older one up to date, and adding to it.

use postgres_protocol::escape::escape_literal;
use serde::Deserialize;

use crate::{
    db::{self, WriteTransaction},
    sql::{OwnSql, quote_identifier},
};

/// Older servers name only the first four columns, so these take NULL.
const UPGRADE: &str = "ALTER TABLE {schema}.migrations ADD IF NOT EXISTS checksum text, ADD IF NOT EXISTS applied_by text, \
                       ADD CONSTRAINT migrations_applied_once UNIQUE (name, checksum)";
/// Waits for other migrations, also an older server's, and lets a plain INSERT by. Hyperdrive has
/// no advisory locks.
const QUEUE: &str = "LOCK TABLE {schema}.migrations IN SHARE UPDATE EXCLUSIVE MODE";
const NO_QUEUE: &str = "LOCK TABLE {schema}.migrations IN ROW EXCLUSIVE MODE";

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

#[derive(Deserialize, Default, Clone, Copy)]
pub struct Ledger {
    pub has_schema: bool,
    has_ledger: bool,
    pub has_checksums: bool,
}

pub enum Recorded {
    New {
        version: u64,
        /// The last entry of the same name.
        namesake: Option<Earlier>,
    },
    Already(Earlier),
}

#[derive(Deserialize)]
pub struct Earlier {
    pub version: String,
    pub applied_at: String,
    pub checksum: Option<String>,
}

impl Ledger {
    pub async fn find(
        transaction: &mut WriteTransaction<'_>,
        schema: &str,
    ) -> Result<Self, db::Error> {
        let mut found =
            transaction.records(include_str!("ledger_exists.sql"), &[Some(schema)]).await?;
        Ok(found.pop().unwrap_or_default())
    }

    pub async fn open(
        self,
        transaction: &mut WriteTransaction<'_>,
        schema: &str,
        purpose: Purpose,
    ) -> Result<Self, db::Error> {
        // Even with IF NOT EXISTS, CREATE needs a privilege that the login may lack.
        let steps = [
            (!self.has_schema).then_some("CREATE SCHEMA {schema}"),
            (!self.has_ledger).then_some(include_str!("create_ledger.sql")),
            Some(if purpose == Purpose::ApplyOutOfTurn { NO_QUEUE } else { QUEUE }),
        ];
        let steps: Vec<OwnSql> =
            steps.into_iter().flatten().map(|step| OwnSql::in_schema(step, schema)).collect();
        if self.has_ledger && !self.has_checksums && purpose != Purpose::Rehearse {
            // Before any weaker lock, or two of these would deadlock. One that comes second is refused.
            let upgrade = OwnSql::in_schema(UPGRADE, schema);
            transaction.attempt(async |it| it.wait_for_lock(upgrade).await).await?;
        }
        transaction.wait_for_lock(OwnSql::join(&steps, ";\n")).await?;
        if self.has_checksums { Ok(self) } else { Self::find(transaction, schema).await }
    }

    pub async fn record(
        self,
        transaction: &mut WriteTransaction<'_>,
        entry: &Entry<'_>,
    ) -> Result<Recorded, db::Error> {
        #[derive(Deserialize)]
        struct Inserted {
            version: String,
        }
        let checksum = if self.has_checksums { "checksum" } else { "NULL::text" };
        let namesake = OwnSql::from("SELECT version, applied_at::text, ")
            .push(checksum)
            .push(OwnSql::in_schema(
                " AS checksum FROM {schema}.migrations WHERE name = $1 ORDER BY ",
                entry.schema,
            ))
            .push(checksum)
            .push(" = $2 IS TRUE DESC, version DESC LIMIT 1");
        let (columns, values) = self.columns(entry);
        let places = if self.has_checksums { "$1, $2, $3, $4" } else { "$1, $2" };
        let insert = OwnSql::in_schema(
            "INSERT INTO {schema}.migrations (version, applied_at, ",
            entry.schema,
        )
        .push(columns)
        .push(") SELECT ")
        .push(VERSION)
        .push(", pg_catalog.clock_timestamp(), ")
        .push(places)
        .push(OwnSql::in_schema(
            " FROM {schema}.migrations ON CONFLICT DO NOTHING RETURNING version",
            entry.schema,
        ));
        let values: Vec<_> = values.iter().map(|value| Some(value.as_str())).collect();

        for _ in 0..TRIES_TO_RECORD {
            let params = [Some(entry.name), Some(&entry.checksum)];
            let mut namesake: Option<Earlier> =
                transaction.records(namesake.clone(), &params).await?.pop();
            if let Some(same) = namesake.take_if(|it| it.checksum.as_ref() == Some(&entry.checksum))
            {
                return Ok(Recorded::Already(same));
            }
            let inserted: Option<Inserted> =
                transaction.records(insert.clone(), &values).await?.pop();
            if let Some(version) = inserted.and_then(|row| row.version.parse().ok()) {
                return Ok(Recorded::New { version, namesake });
            }
        }
        Err(db::Error::Unexpected("the ledger took no row".into()))
    }

    /// SQL with which the caller can add the entry.
    pub fn how_to_record(self, entry: &Entry) -> String {
        let (columns, values) = self.columns(entry);
        let values: Vec<String> = values.iter().map(|value| escape_literal(value)).collect();
        let table = format!("{}.migrations", quote_identifier(entry.schema));
        format!(
            "INSERT INTO {table} (version, {columns}) SELECT {VERSION}, {} FROM {table};",
            values.join(", ")
        )
    }

    fn columns(self, entry: &Entry) -> (&'static str, Vec<String>) {
        let mut values = vec![entry.name.to_owned(), entry.statement_count.to_string()];
        if !self.has_checksums {
            return ("name, statement_count", values);
        }
        values.extend([entry.checksum.clone(), entry.applied_by.to_owned()]);
        ("name, statement_count, checksum, applied_by", values)
    }
}

/// For a migration that has run. Gives its version, also if it has one already.
pub async fn record_done(
    transaction: &mut WriteTransaction<'_>,
    entry: &Entry<'_>,
) -> Result<u64, db::Error> {
    let found = Ledger::find(transaction, entry.schema).await?;
    let ledger = found.open(transaction, entry.schema, Purpose::ApplyOutOfTurn).await?;
    Ok(match ledger.record(transaction, entry).await? {
        Recorded::New { version, .. } => version,
        Recorded::Already(twin) => twin.version.parse().unwrap_or_default(),
    })
}

pub fn how_to_upgrade(schema: &str) -> String {
    OwnSql::in_schema(UPGRADE, schema).as_str().to_owned()
}
