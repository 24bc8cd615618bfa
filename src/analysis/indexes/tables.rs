//! What choosing and sizing an index needs to know of its table.

use std::collections::{BTreeSet, HashMap};

use serde::Deserialize;

use crate::{
    analysis::conditions::{ColumnTypes, Key},
    db::{
        Error, Reader,
        catalogue::with_fragments,
        plan::{Plan, ScannedTables},
    },
};

/// The planner assumes this many distinct values in a column without statistics.
const DEFAULT_DISTINCT: f64 = 200.0;

#[derive(Deserialize)]
pub struct Table {
    oid: u32,
    pub is_partitioned: bool,
    /// If a part is locked, the size may be out of date, and the expressions of indexes unknown.
    pub has_locked_part: bool,
    rows: f64,
    columns: Vec<Column>,
    /// Invalid indexes are left out, since the planner does not use them.
    pub indexes: Vec<ExistingIndex>,
    pub pages: f64,
    pub random_page_cost: f64,
    pub seq_page_cost: f64,
    pub has_row_security: bool,
}

#[derive(Deserialize)]
pub struct ExistingIndex {
    pub method: String,
    /// The keys are spelled as in CREATE INDEX, with no operator class but `text_pattern_ops`.
    pub keys: Vec<String>,
    /// Each key has the oid of its operator class here.
    pub classes: Vec<u32>,
    pub predicate: Option<String>,
}

#[derive(Deserialize)]
pub struct Column {
    pub name: String,
    /// For a domain, the name and the oid are those of its base type.
    pub type_name: String,
    pub type_oid: u32,
    /// This is the 3 of `vector(3)`, or -1 if the type has no such number.
    pub type_modifier: i32,
    pub is_enum: bool,
    is_orderable: bool,
    /// The average size of a value, in bytes.
    pub width: f64,
    /// As in `pg_stats`, this is a count of distinct values, or if negative a share of the rows.
    distinct: Option<f64>,
    /// How closely the column's order follows that of the rows on disk, from -1 to 1.
    pub correlation: f64,
    /// If the column has few values, this is the rarest, as SQL.
    pub rare_value: Option<String>,
    /// `pg_stats` lists the column under this schema and table, which may be a partition.
    pub statistics_of: Option<(String, String)>,
}

/// Each table is looked up once in a call. System catalogues are never among them.
#[derive(Default)]
pub struct Tables(HashMap<u32, Table>);

impl Tables {
    pub async fn add_those_of(
        &mut self,
        reader: &mut Reader<'_>,
        plan: &Plan,
        scanned: &ScannedTables,
    ) -> Result<(), Error> {
        let oids = plan.nodes.iter().filter_map(|node| Some(scanned.of(node)?.table_oid));
        let unseen: BTreeSet<u32> = oids.filter(|oid| !self.0.contains_key(oid)).collect();
        if !unseen.is_empty() {
            let unseen = serde_json::json!(unseen).to_string();
            let found: Vec<Table> = reader
                .records_around_locks(with_fragments(include_str!("tables.sql")), &[Some(&unseen)])
                .await?;
            self.0.extend(found.into_iter().map(|table| (table.oid, table)));
        }
        Ok(())
    }

    pub fn get(&self, oid: u32) -> Option<&Table> {
        self.0.get(&oid)
    }
}

impl Table {
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    pub fn columns_of(&self, key: &Key) -> impl Iterator<Item = &Column> {
        key.columns.iter().filter_map(|name| self.column(name))
    }

    /// Whether the key is a column that a B-tree is sure to take, so that Postgres need not be asked.
    pub fn is_plain_key(&self, key: &Key) -> bool {
        let fits = |column: &Column| {
            let is_text = matches!(&*column.type_name, "text" | "character varying");
            column.is_orderable && (is_text || !key.is_for_patterns())
        };
        key.is_column && self.columns_of(key).all(fits)
    }

    /// Estimates the rows of all its partitions together.
    pub fn rows(&self) -> f64 {
        self.rows
    }

    /// Gives the statement that builds an index. A partitioned table does not allow CONCURRENTLY.
    pub fn creation(&self, target: &str) -> String {
        format!("CREATE INDEX {}{target};", if self.is_partitioned { "" } else { "CONCURRENTLY " })
    }

    pub fn is_analysed(&self) -> bool {
        self.columns.iter().any(|column| column.statistics_of.is_some())
    }

    pub fn distinct_values(&self, column: &Column) -> f64 {
        match column.distinct {
            Some(share) if share < 0.0 => -share * self.rows(),
            Some(count) => count,
            None => DEFAULT_DISTINCT,
        }
    }
}

impl ColumnTypes for Table {
    fn type_of(&self, column: &str) -> Option<&str> {
        Some(&self.column(column)?.type_name)
    }
}
