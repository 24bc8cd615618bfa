//! What the catalogue says about a plan's tables, and about hypopg.

use std::collections::{BTreeSet, HashMap};

use serde::Deserialize;

use super::{Node, Plan};
use crate::{
    db::{
        Error, Query, Reader, called_code::Use, caller_sql::Embedded, catalogue::with_fragments,
        records, transaction::Step,
    },
    pg::RowLimits,
    sql::{self, OwnSql},
};

#[derive(Deserialize)]
pub struct Extension {
    pub schema: String,
    /// Whether this login may call it.
    pub is_usable: bool,
}

#[derive(Deserialize, Default)]
struct Conditions {
    hypopg: Option<Extension>,
    has_locks: bool,
}

/// A table or partition that a plan scans.
#[derive(Deserialize)]
pub struct Scanned {
    schema: String,
    name: String,
    /// The name is qualified and quoted. For a partition, it is that of the table at the top.
    pub table: String,
    pub table_oid: u32,
    /// This differs from `table_oid` only for a partition.
    pub oid: u32,
    pub is_partition: bool,
    pub is_analysed: bool,
    /// This estimates all the rows that it holds, however many the scan reads.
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
    /// Gives `None` if hypopg is not installed in this database.
    pub async fn hypopg(&mut self) -> Result<Option<Extension>, Error> {
        Ok(self.records(include_str!("hypopg.sql"), &[]).await?.pop())
    }

    /// Finds hypopg, and learns in the same trip whether anything is locked, so that `would_wait`
    /// is worth asking.
    pub async fn planning_conditions(&mut self) -> Result<(Option<Extension>, bool), Error> {
        let sql = OwnSql::from(
            "SELECT EXISTS (TABLE locked) AS has_locks, (SELECT to_json(found) FROM (\n",
        )
        .push(include_str!("hypopg.sql"))
        .push(") found) AS hypopg");
        let found: Conditions =
            self.records_around_locks(sql, &[]).await?.pop().unwrap_or_default();
        Ok((found.hypopg, found.has_locks))
    }

    /// Whether a plan of a caller's query needs a locked relation. Its other faults are not reported.
    pub async fn would_wait(&mut self, text: &str) -> bool {
        let Ok(whole) = (Query { text, params: &[] }).trimmed() else { return false };
        let statement = sql::without_explain(whole);
        let explain = Embedded::after("EXPLAIN (COSTS OFF) ", statement);
        let Ok(envelope) = self.envelope_for_plans(text, Use::Plan, None).await else {
            return false;
        };
        let envelope = envelope.with(records::short_wait(&self.session.target));
        let steps = vec![Step::Run(&explain.sql, &[])];
        let reply = self.run_if_query(envelope, statement, steps, RowLimits::NONE).await;
        let error = reply.map_or_else(Some, |reply| reply.error.map(Error::rejected));
        error.is_some_and(|error| error.sqlstate() == Some("55P03"))
    }

    pub async fn scanned_tables(&mut self, plan: &Plan) -> Result<ScannedTables, Error> {
        let names =
            plan.nodes.iter().filter_map(|node| node.schema.as_ref().zip(node.relation.as_ref()));
        let names: BTreeSet<_> = names.collect();
        if names.is_empty() {
            return Ok(ScannedTables::default());
        }
        let names = serde_json::json!(names).to_string();
        let found: Vec<Scanned> = self
            .records_around_locks(with_fragments(include_str!("scanned.sql")), &[Some(&names)])
            .await?;
        let by_name = found.into_iter().map(|one| ((one.schema.clone(), one.name.clone()), one));
        Ok(ScannedTables(by_name.collect()))
    }
}
