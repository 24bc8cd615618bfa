//! What the catalogue and the statistics say about the tables on which a plan spends the most.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use crate::db::{Error, Reader, catalogue::with_fragments};

/// What a plan's conditions make worth knowing about one table or partition.
#[derive(Serialize, Default)]
pub struct Wanted {
    pub oid: u32,
    pub columns: BTreeSet<String>,
    /// Columns, and the constants that they must equal.
    pub values: BTreeSet<(String, String)>,
    pub functions: BTreeSet<String>,
}

#[derive(Default)]
pub struct Facts(HashMap<u32, TableFacts>);

/// Names of tables and schemas are SQL.
#[derive(Deserialize)]
pub struct TableFacts {
    oid: u32,
    pub schema: String,
    /// With its schema.
    pub name: String,
    /// Rows inserted, updated or deleted since it was analysed.
    pub changed_rows: f64,
    /// The rows that the last ANALYZE or VACUUM found, or 0 if there has been none.
    pub counted_rows: f64,
    /// Of the table at the top, if it is partitioned by plain columns.
    pub partition_key: Vec<String>,
    pub partition_count: usize,
    pub indexes: Vec<IndexFacts>,
    /// The columns of each statistics object, by its name.
    pub extended_statistics: HashMap<String, BTreeSet<String>>,
    /// Those of `Wanted::functions` that no index can hold.
    pub mutable_functions: BTreeSet<String>,
    pub server_version: u32,
    columns: Vec<ColumnFacts>,
}

/// A valid B-tree.
#[derive(Deserialize)]
pub struct IndexFacts {
    pub name: String,
    pub is_partial: bool,
    /// As CREATE INDEX takes them, without their order.
    pub keys: Vec<String>,
    /// As Postgres prints it in a sort key, for each key.
    pub orders: Vec<String>,
}

#[derive(Deserialize)]
pub struct ColumnFacts {
    pub name: String,
    /// The name as SQL.
    pub sql: String,
    pub type_name: String,
    pub statistics_target: u32,
    /// `None` if there are none, or Postgres hides them from this login.
    pub statistics: Option<Statistics>,
}

/// Shares of all rows. No value is read.
#[derive(Deserialize)]
pub struct Statistics {
    /// Of a value that is not among the common ones.
    pub typical_share: f64,
    pub commonest_share: f64,
    /// For those of `Wanted::values` that are among the common ones.
    pub shares: HashMap<String, f64>,
}

impl Facts {
    pub fn of(&self, oid: u32) -> Option<&TableFacts> {
        self.0.get(&oid)
    }
}

impl TableFacts {
    /// One of `Wanted::columns`, unless it is a system column.
    pub fn column(&self, name: &str) -> Option<&ColumnFacts> {
        self.columns.iter().find(|column| column.name == name)
    }
}

impl Reader<'_> {
    pub async fn facts(&mut self, wanted: &[Wanted]) -> Result<Facts, Error> {
        if wanted.is_empty() {
            return Ok(Facts::default());
        }
        let wanted = serde_json::json!(wanted).to_string();
        let found: Vec<TableFacts> = match self
            .records_around_locks(with_fragments(include_str!("facts.sql")), &[Some(&wanted)])
            .await
        {
            // An operator may have closed the statistics to this login.
            Err(error) if error.sqlstate() == Some("42501") => Vec::new(),
            found => found?,
        };
        Ok(Facts(found.into_iter().map(|table| (table.oid, table)).collect()))
    }
}
