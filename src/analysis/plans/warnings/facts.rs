//! What the catalogue and the statistics say about the tables on which a plan spends the most.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use crate::{
    analysis::conditions::{ColumnTypes, Key},
    db::{Error, Reader, catalogue::with_fragments},
};

/// What a plan's conditions make worth knowing about one table or partition.
#[derive(Serialize, Default)]
pub struct Wanted {
    pub oid: u32,
    pub columns: BTreeSet<String>,
    /// Each pair is a column and a constant that it is compared with.
    pub values: BTreeSet<(String, String)>,
}

#[derive(Default)]
pub struct Facts(HashMap<u32, TableFacts>);

/// The names of the table and its schema are spelled as SQL.
#[derive(Deserialize)]
pub struct TableFacts {
    oid: u32,
    pub schema: String,
    /// The name includes the schema.
    pub name: String,
    /// This many rows have been inserted, updated or deleted since it was analysed.
    pub changed_rows: f64,
    /// The last ANALYZE or VACUUM found this many rows. It is 0 if there has been none.
    pub counted_rows: f64,
    /// The table at the top is partitioned by these columns. There are none if it uses an
    /// expression.
    pub partition_key: Vec<String>,
    pub partition_count: usize,
    pub indexes: Vec<IndexFacts>,
    /// This holds the columns of each statistics object, by its name.
    pub extended_statistics: HashMap<String, BTreeSet<String>>,
    pub server_version: u32,
    columns: Vec<ColumnFacts>,
}

/// A valid B-tree.
#[derive(Deserialize)]
pub struct IndexFacts {
    pub name: String,
    pub is_partial: bool,
    /// The keys are spelled as in CREATE INDEX, without their directions.
    pub keys: Vec<String>,
    /// Each key has its direction here, as Postgres prints it in a sort key.
    pub orders: Vec<String>,
}

#[derive(Deserialize)]
pub struct ColumnFacts {
    pub name: String,
    /// This is the name, quoted if it needs to be.
    pub sql: String,
    pub type_name: String,
    pub statistics_target: u32,
    /// This is `None` if there are no statistics, or Postgres hides them from this login.
    pub statistics: Option<Statistics>,
}

/// Each figure is a share of all rows. No value of a row is read.
#[derive(Deserialize)]
pub struct Statistics {
    /// A value that is not among the common ones has about this share.
    pub typical_share: f64,
    pub commonest_share: f64,
    /// This has the share of each of `Wanted::values` that is among the common ones.
    pub shares: HashMap<String, f64>,
}

impl Facts {
    pub async fn read(reader: &mut Reader<'_>, wanted: &[Wanted]) -> Result<Self, Error> {
        if wanted.is_empty() {
            return Ok(Self::default());
        }
        let wanted = serde_json::json!(wanted).to_string();
        let sql = with_fragments(include_str!("facts.sql"));
        let found: Vec<TableFacts> = match reader.records_around_locks(sql, &[Some(&wanted)]).await
        {
            // An operator may have closed the statistics to this login.
            Err(error) if error.sqlstate() == Some("42501") => Vec::new(),
            found => found?,
        };
        Ok(Self(found.into_iter().map(|table| (table.oid, table)).collect()))
    }

    pub fn of(&self, oid: u32) -> Option<&TableFacts> {
        self.0.get(&oid)
    }
}

impl TableFacts {
    /// Only the columns in `Wanted::columns` are known, and no system column is.
    pub fn column(&self, name: &str) -> Option<&ColumnFacts> {
        self.columns.iter().find(|column| column.name == name)
    }

    /// Gives the column that a key is, if it is no more than that.
    pub fn bare_column(&self, key: &Key) -> Option<&ColumnFacts> {
        self.only_column(key).filter(|_| key.is_column_of(self))
    }

    /// Gives the column that a key wraps in a cast or a function, if it uses no other.
    pub fn wrapped_column(&self, key: &Key) -> Option<&ColumnFacts> {
        self.only_column(key).filter(|_| !key.is_column_of(self))
    }

    fn only_column(&self, key: &Key) -> Option<&ColumnFacts> {
        let [name] = key.columns.as_slice() else { return None };
        self.column(name)
    }
}

impl ColumnTypes for TableFacts {
    fn type_of(&self, column: &str) -> Option<&str> {
        Some(&self.column(column)?.type_name)
    }
}
