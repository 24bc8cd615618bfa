//! What the catalogue says about a plan's tables, and about the extensions that planning uses.

use std::collections::{BTreeSet, HashMap};

use serde::Deserialize;

use super::{Node, Plan};
use crate::db::{Error, Reader};

#[derive(Deserialize)]
pub struct Extension {
    pub schema: String,
    /// Whether this login may call it.
    pub is_usable: bool,
}

/// A table or partition that a plan scans.
#[derive(Deserialize)]
pub struct Scanned {
    schema: String,
    name: String,
    /// Qualified and quoted. For a partition, it is the partitioned table at the top.
    pub table: String,
    pub table_oid: u32,
    pub is_partition: bool,
    pub is_analysed: bool,
    /// An estimate of all that it holds.
    pub rows: f64,
}

#[derive(Default)]
pub struct ScannedTables(HashMap<(String, String), Scanned>);

impl ScannedTables {
    pub fn of(&self, node: &Node) -> Option<&Scanned> {
        self.0.get(&(node.schema.clone()?, node.relation.clone()?))
    }
}

impl Reader<'_> {
    /// `None` if it is not installed in this database.
    pub async fn extension(&mut self, name: &str) -> Result<Option<Extension>, Error> {
        Ok(self.records(include_str!("extension.sql"), &[Some(name)]).await?.pop())
    }

    pub async fn scanned_tables(&mut self, plan: &Plan) -> Result<ScannedTables, Error> {
        let names =
            plan.nodes.iter().filter_map(|node| node.schema.as_ref().zip(node.relation.as_ref()));
        let names: BTreeSet<_> = names.collect();
        if names.is_empty() {
            return Ok(ScannedTables::default());
        }
        let names = serde_json::json!(names).to_string();
        let found: Vec<Scanned> =
            self.records(include_str!("scanned.sql"), &[Some(&names)]).await?;
        let by_name = found.into_iter().map(|one| ((one.schema.clone(), one.name.clone()), one));
        Ok(ScannedTables(by_name.collect()))
    }
}
