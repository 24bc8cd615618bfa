//! Reads a node's status: all at once, or table by table if one is locked.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    db::{Error, Reader},
    sql::OwnSql,
};

/// Each table, with a query that gives one row about it.
const PARTS: [(&str, &str); 6] = [
    ("meta", include_str!("meta.sql")),
    ("schema_version", include_str!("schema_version.sql")),
    ("synapses", include_str!("synapses.sql")),
    ("peers", include_str!("peers.sql")),
    ("activation", include_str!("activation.sql")),
    ("seen_signals", include_str!("seen_signals.sql")),
];

/// The fields that come from a locked table mean nothing.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Status {
    pub node_id: Option<String>,
    pub schema_version: Option<i32>,
    pub has_newer_columns: bool,
    pub total: u32,
    pub eligible: u32,
    pub total_outbound_weight: f64,
    pub peers_by_source: Vec<Peers>,
    /// A number, or text for NaN and the infinities. So is `threshold`.
    pub potential: Value,
    pub threshold: Value,
    pub signals_fired: Option<String>,
    pub taken_at: Option<String>,
    pub live_dedup_entries: u32,
    #[serde(skip)]
    pub locked_tables: Vec<&'static str>,
}

#[derive(Deserialize, Serialize)]
pub struct Peers {
    pub source: String,
    n: u64,
}

impl Status {
    pub async fn read(reader: &mut Reader<'_>, schema: &str) -> Result<Self, Error> {
        if let Some(whole) = Self::read_parts(reader, schema, &PARTS).await? {
            return Ok(whole);
        }
        let mut free = Vec::new();
        for part in PARTS {
            if Self::read_parts(reader, schema, &[part]).await?.is_some() {
                free.push(part);
            }
        }
        // Another may have been locked since.
        let mut status = loop {
            match Self::read_parts(reader, schema, &free).await? {
                Some(status) => break status,
                None if free.pop().is_none() => break Self::default(),
                None => {}
            }
        };
        let locked = PARTS.into_iter().filter(|part| !free.contains(part));
        status.locked_tables = locked.map(|(table, _)| table).collect();
        Ok(status)
    }

    pub fn has_read(&self, table: &str) -> bool {
        !self.locked_tables.contains(&table)
    }

    async fn read_parts(
        reader: &mut Reader<'_>,
        schema: &str,
        parts: &[(&'static str, &'static str)],
    ) -> Result<Option<Self>, Error> {
        let mut sql = OwnSql::from("SELECT * FROM (SELECT) AS start");
        for &(table, query) in parts {
            sql =
                sql.push(", (\n").push(OwnSql::in_schema(query, schema)).push(") AS ").push(table);
        }
        let found = reader.records_unless_locked(sql, &[]).await?;
        Ok(found.map(|mut rows| rows.pop().unwrap_or_default()))
    }
}
