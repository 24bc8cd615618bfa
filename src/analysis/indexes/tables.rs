//! What choosing and sizing an index needs to know of its table.

use std::collections::{BTreeSet, HashMap};

use serde::Deserialize;

use crate::db::{
    Error, Reader,
    catalogue::with_fragments,
    plan::{Plan, ScannedTables},
};

/// What the planner assumes of a column without statistics.
const DEFAULT_DISTINCT: f64 = 200.0;

#[derive(Deserialize)]
pub struct Table {
    oid: u32,
    pub is_partitioned: bool,
    /// If so, its size may be out of date, and the expressions of its indexes unknown.
    pub has_locked_part: bool,
    rows: f64,
    columns: Vec<Column>,
    /// Those that are valid.
    pub indexes: Vec<Existing>,
    pub pages: f64,
    pub random_page_cost: f64,
    pub seq_page_cost: f64,
    pub has_row_security: bool,
}

#[derive(Deserialize)]
pub struct Existing {
    pub method: String,
    /// As CREATE INDEX would spell them, with no operator class but `text_pattern_ops`.
    pub keys: Vec<String>,
    /// The operator class of each key.
    pub classes: Vec<u32>,
    pub predicate: Option<String>,
}

#[derive(Deserialize)]
pub struct Column {
    pub name: String,
    /// For a domain, of the type below it.
    pub type_name: String,
    pub type_oid: u32,
    /// The number in `vector(3)`, or -1.
    pub type_modifier: i32,
    pub is_enum: bool,
    pub is_orderable: bool,
    /// In bytes, on average.
    pub width: f64,
    /// As in `pg_stats`: a count, or if negative a share of the rows.
    distinct: Option<f64>,
    /// From -1 to 1: how nearly its order is that of the rows on disk.
    pub correlation: f64,
    /// If it has few values, the rarest, as SQL.
    pub rare_value: Option<String>,
    /// The schema and table under which `pg_stats` lists it.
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

    /// Over all partitions.
    pub fn rows(&self) -> f64 {
        self.rows
    }

    /// The statement that builds the index, given its end. A partitioned table has no CONCURRENTLY.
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
