//! What in a plan is likely to be slow, or a mistake: each with its cause, and what to try.

mod causes;
mod conditions;
mod estimates;
mod filters;
mod full_scans;
mod hidden;
mod joins;
mod limits;
mod resources;
mod scan;

use std::{borrow::Cow, collections::HashSet};

use serde::Serialize;

use self::scan::Scan;
use super::outline::Ranking;
use crate::{
    db::{Error, Reader, plan::Node},
    output::shorten,
};

/// Reading fewer rows than this takes a few milliseconds.
const MANY_ROWS: f64 = 50_000.0;
/// Where the waste is certain, it is worth a word from this many rows.
const ROWS_WORTH_SAVING: f64 = 10_000.0;
/// From this factor on, a figure is far from another.
const FAR: f64 = 10.0;

/// In JSON, a finding: what goes with the string at the same place in `warnings`.
#[derive(Serialize)]
pub struct Warning {
    pub kind: &'static str,
    pub node_id: usize,
    node: String,
    /// Statements to try, in order.
    sql: Vec<String>,
    /// A condition to try in place of the query's.
    #[serde(skip_serializing_if = "Option::is_none")]
    rewrite: Option<String>,
    #[serde(skip)]
    text: String,
}

/// `index_tool` is the tool that suggests indexes, if the caller has it.
pub async fn about(
    reader: &mut Reader<'_>,
    ranking: &Ranking<'_>,
    index_tool: Option<String>,
) -> Result<Vec<Warning>, Error> {
    let plan = ranking.plan;
    let tables = reader.scanned_tables(plan).await?;
    let mut scans = Scan::weightiest(ranking, &tables);
    let facts = reader.facts(&scans.iter().map(Scan::wanted).collect::<Vec<_>>()).await?;
    scans.iter_mut().for_each(|scan| scan.learn(&facts));
    let index_advice = index_tool.map(|tool| format!(" {tool} says whether an index would help."));
    let index_advice = index_advice.unwrap_or_default();

    let mut all = joins::in_plan(plan, &tables);
    for scan in &scans {
        let pruning = hidden::unpruned_partitions(plan, scan);
        let waste = hidden::index(plan, scan)
            .or_else(|| limits::index_walk(plan, scan))
            .or_else(|| filters::in_scan(scan, &index_advice));
        all.extend(pruning.into_iter().chain(waste));
    }
    let walks = all.iter().filter(|warning| warning.kind == "index_walk");
    let walks: Vec<usize> = walks.map(|warning| warning.node_id).collect();
    let misestimates = estimates::of_rows(plan, &scans);
    let nodes = || ranking.heaviest_first().iter();
    all.extend(nodes().filter_map(|node| {
        let is_blameless = walks.iter().any(|walk| node.subtree.contains(walk));
        let waste = || filters::above_scans(node).filter(|_| !is_blameless);
        estimates::nested_loop(plan, node, &misestimates).or_else(waste)
    }));
    all.extend(misestimates);
    all.extend(nodes().filter_map(|node| limits::large_offset(plan, node)));
    all.extend(nodes().filter_map(|node| resources::spill(plan, node)));
    all.extend(scans.iter().filter_map(resources::heap_fetches));
    all.extend(resources::compiling(plan));
    let general = full_scans::beside(&all, plan, &tables, &scans, &index_advice);
    all.extend(general);

    let mut seen = HashSet::new();
    all.retain(|warning| seen.insert(warning.text.clone()));
    Ok(all)
}

impl Warning {
    fn new(kind: &'static str, node: &Node, text: String) -> Self {
        Self { kind, node_id: node.id(), node: node.label(), sql: Vec::new(), rewrite: None, text }
    }

    fn trying(self, sql: impl IntoIterator<Item = String>) -> Self {
        Self { sql: sql.into_iter().collect(), ..self }
    }

    fn rewriting(self, rewrite: Option<String>) -> Self {
        Self { rewrite, ..self }
    }

    pub fn message(&self) -> String {
        let mut message = self.text.clone();
        message.extend(self.rewrite.iter().map(|condition| format!(" Write it as: {condition}")));
        if self.sql.iter().any(|sql| sql.starts_with("CREATE INDEX ON")) {
            message.push_str(" On a partitioned table, building an index blocks writes.");
        }
        if !self.sql.is_empty() {
            message.extend([" Try: ", &self.sql.join(" ")]);
        }
        message
    }
}

fn brief(condition: &str) -> Cow<'_, str> {
    shorten(condition, 200)
}
