//! What is recorded of each write, who may see it, and when it is forgotten.

use serde::{Deserialize, Serialize};

use super::entries::{Entries, number};
use crate::db::reach::Table;
use crate::{
    db::{Error, Record, WriteTransaction, own_tables::UNDO},
    sql::{OwnSql, qualified},
};

const INSERT: &str = "INSERT INTO {store} (id, step, about) VALUES ({id}, 0,
    {about}::pg_catalog.jsonb || pg_catalog.jsonb_build_object('written_at', pg_catalog.clock_timestamp()))";
const WRITTEN_AT: &str = "(about ->> 'written_at')::pg_catalog.timestamptz";
const IS_EXPIRED: &str = "{written_at} < pg_catalog.now() - {hours} * interval '1 hour'";
const LIST: &str = "
    SELECT {place} AS store, id, about, {written_at} AS written_at, (about ->> 'undone_at')::pg_catalog.timestamptz AS undone_at
    FROM {store} WHERE step = 0 AND NOT {is_expired} AND ($1::pg_catalog.text IS NULL OR about ->> 'owner' = $1)
      AND ($2::pg_catalog.int8 IS NULL OR id = $2)";
/// Each pass takes a few writes, so that it stays short. A write that is being undone is passed over.
const FORGET: &str = "
    DELETE FROM {store} WHERE id = ANY (ARRAY(SELECT id FROM {store} WHERE step = 0 AND {is_expired} LIMIT 50 FOR UPDATE SKIP LOCKED))";
const UNTIL_NEXT: &str = "
    SELECT greatest(0, extract(epoch FROM pg_catalog.min({written_at}) - pg_catalog.now()) + {hours} * 3600)::pg_catalog.float8 AS seconds
    FROM {store} WHERE step = 0 HAVING pg_catalog.count(*) > 0";

/// The row that describes a write holds this, as JSON.
#[derive(Serialize, Deserialize)]
pub(super) struct About {
    pub caller: String,
    pub owner: String,
    pub sql: String,
    /// A table's place here is its number. A table in which no row changed is `None`.
    pub tables: Vec<Option<KeptTable>>,
    /// Each part is a step and a table's number, in the order of the steps.
    pub parts: Vec<(usize, usize, Counts)>,
    pub uncovered: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct KeptTable {
    pub schema: String,
    pub name: String,
    pub shape: Vec<String>,
}

/// How many rows a write changed, in each way.
#[derive(Serialize, Deserialize, Clone, Copy, Default)]
pub(crate) struct Counts {
    pub inserted: u64,
    pub updated: u64,
    pub deleted: u64,
}

/// Whose writes are meant, and for how long they are kept.
#[derive(Clone, Copy)]
pub(crate) struct Viewer<'a> {
    pub schema: &'a str,
    /// This is `None` for the operator, who sees all.
    pub owner: Option<&'a str>,
    pub hours: u32,
}

#[derive(Deserialize)]
pub(crate) struct Write {
    #[serde(rename = "store")]
    place: usize,
    #[serde(skip)]
    pub(super) table: OwnSql,
    id: String,
    pub(super) about: About,
    pub written_at: String,
    pub undone_at: Option<String>,
}

pub(crate) struct Recorded {
    /// The newest comes first.
    pub writes: Vec<Write>,
    /// These are the tables of other logins, on which this one lacks rights.
    pub closed: Vec<String>,
}

impl WriteTransaction<'_> {
    /// Lists at most `most` writes, or only the one with that `id`.
    pub(crate) async fn recorded_writes(
        &mut self,
        viewer: Viewer<'_>,
        id: Option<u64>,
        most: usize,
    ) -> Result<Recorded, Error> {
        let (stores, closed) =
            self.tables_of_logins(viewer.schema, &UNDO, viewer.owner.is_none()).await?;
        let each = stores
            .iter()
            .enumerate()
            .map(|(place, store)| viewer.sql(LIST, store).with(&[("{place}", &number(place))]));
        let sql = OwnSql::join(&each.collect::<Vec<_>>(), " UNION ALL ")
            .push(" ORDER BY written_at DESC LIMIT ")
            .number(most as u128);
        let mut writes: Vec<Write> = match stores.is_empty() {
            true => Vec::new(),
            false => {
                self.records(sql, &[viewer.owner, id.map(|id| id.to_string()).as_deref()]).await?
            }
        };
        writes
            .iter_mut()
            .for_each(|write| write.table = stores.get(write.place).cloned().unwrap_or_default());
        Ok(Recorded { writes, closed })
    }

    /// Deletes this login's expired writes, whoever made them. Gives the seconds until the next expires.
    pub(crate) async fn forget_expired_writes(
        &mut self,
        viewer: Viewer<'_>,
    ) -> Result<Option<f64>, Error> {
        #[derive(Deserialize)]
        struct Next {
            seconds: f64,
        }
        let (stores, _) = self.tables_of_logins(viewer.schema, &UNDO, false).await?;
        let Some(store) = stores.first() else { return Ok(None) };
        self.own_script::<Record>(viewer.sql(FORGET, store)).await?;
        Ok(self
            .own_script::<Next>(viewer.sql(UNTIL_NEXT, store))
            .await?
            .pop()
            .map(|next| next.seconds))
    }
}

impl Viewer<'_> {
    fn sql(self, template: &'static str, store: &OwnSql) -> OwnSql {
        let (at, hours) = (WRITTEN_AT.into(), number(self.hours));
        let known = [("{written_at}", &at), ("{hours}", &hours), ("{store}", store)];
        let is_expired = OwnSql::from(IS_EXPIRED).with(&known);
        OwnSql::from(template).with(&[known.as_slice(), &[("{is_expired}", &is_expired)]].concat())
    }

    /// Writes a query that gives a row if the table holds a write that has expired.
    pub(super) fn any_expired(self, store: &OwnSql) -> OwnSql {
        self.sql("SELECT FROM {store} WHERE step = 0 AND {is_expired}", store)
    }
}

impl About {
    pub fn insert(&self, entries: &Entries) -> OwnSql {
        entries.sql(INSERT, &[("{about}", &OwnSql::text(&serde_json::json!(self).to_string()))])
    }
}

impl KeptTable {
    pub fn of(table: &Table) -> Self {
        Self { schema: table.schema.clone(), name: table.name.clone(), shape: table.shape() }
    }

    pub fn shown(&self) -> String {
        qualified(&self.schema, &self.name)
    }
}

impl Counts {
    pub fn total(self) -> u64 {
        self.inserted + self.updated + self.deleted
    }
}

impl Write {
    pub fn id(&self) -> u64 {
        self.id.parse().unwrap_or_default()
    }

    pub fn caller(&self) -> &str {
        &self.about.caller
    }

    pub fn sql(&self) -> &str {
        &self.about.sql
    }

    /// Triggers or functions wrote to these tables, which an undo leaves as they are.
    pub fn uncovered(&self) -> &[String] {
        &self.about.uncovered
    }

    /// Gives what the write did to each table.
    pub fn tables(&self) -> Vec<(String, Counts)> {
        let each = self.about.tables.iter().enumerate().filter_map(|(number, table)| {
            let own = self.about.parts.iter().filter(|part| part.1 == number);
            let sum = own.fold(Counts::default(), |sum, (_, _, one)| Counts {
                inserted: sum.inserted + one.inserted,
                updated: sum.updated + one.updated,
                deleted: sum.deleted + one.deleted,
            });
            Some((table.as_ref()?.shown(), sum))
        });
        each.collect()
    }
}
