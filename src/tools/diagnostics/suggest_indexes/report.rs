//! What the reply says of each index and each statement.

use serde::Serialize;

use super::workload::Work;
use crate::{
    analysis::indexes::{advisor::Verdict, candidates::distinct, index::Index},
    output::{markdown, shorten},
};

/// Of one statement.
const MAX_CAVEATS: usize = 4;

#[derive(Serialize)]
pub struct Suggestion {
    sql: String,
    /// Summed over `queries`, as is `cost_after`.
    cost_before: f64,
    cost_after: Option<f64>,
    estimated_size_bytes: u64,
    verified: bool,
    /// Their numbers.
    queries: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

#[derive(Serialize)]
pub struct Considered {
    number: usize,
    query: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    query_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    calls: Option<u64>,
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

/// Each index once, and first the one that saves most over all calls.
pub fn by_saving<'v>(statements: &[Work], verdicts: &'v [Verdict]) -> Vec<&'v Index> {
    let mut savings: Vec<(&Index, f64)> = Vec::new();
    for (work, verdict) in statements.iter().zip(verdicts) {
        let Some(advice) = verdict.advice() else { continue };
        let saving = (advice.cost_before + advice.hidden_cost - advice.cost_after.unwrap_or(0.0))
            * work.calls.unwrap_or(1.0);
        for index in &advice.indexes {
            match savings.iter_mut().find(|(known, _)| *known == index) {
                Some((_, total)) => *total += saving,
                None => savings.push((index, saving)),
            }
        }
    }
    savings.sort_by(|(_, one), (_, other)| other.total_cmp(one));
    savings.into_iter().map(|(index, _)| index).collect()
}

impl Suggestion {
    pub fn new(
        sql: String,
        estimated_size_bytes: u64,
        index: &Index,
        verdicts: &[Verdict],
    ) -> Self {
        let advised =
            (1..).zip(verdicts).filter_map(|(number, verdict)| Some((number, verdict.advice()?)));
        let (queries, served): (Vec<usize>, Vec<_>) =
            advised.filter(|(_, advice)| advice.indexes.contains(index)).unzip();
        let rounded = |cost: f64| (cost * 100.0).round() / 100.0;
        let cost_after = served.iter().map(|advice| advice.cost_after).sum::<Option<f64>>();
        let cost_after = cost_after.filter(|_| index.method.is_none()).map(rounded);
        let mut own = served.iter().flat_map(|advice| &advice.indexes).filter(|it| *it == index);
        Self {
            sql,
            cost_before: rounded(served.iter().map(|advice| advice.cost_before).sum()),
            cost_after,
            estimated_size_bytes,
            verified: cost_after.is_some(),
            queries,
            reason: own.find_map(|it| it.reason.clone()),
        }
    }

    pub fn prose(&self) -> String {
        let numbers: Vec<String> = self.queries.iter().map(usize::to_string).collect();
        let effect = match self.cost_after {
            Some(after) => format!("cost {} → {after}, verified by the planner", self.cost_before),
            None => format!("cost now {}, unverified", self.cost_before),
        };
        format!(
            "\n{}\nFor {} {}: {effect}. About {:.1} MB.{}",
            markdown::code_block("sql", &self.sql),
            if numbers.len() == 1 { "query" } else { "queries" },
            numbers.join(", "),
            self.estimated_size_bytes as f64 / 1e6,
            self.reason.iter().map(|it| format!(" {}", markdown::inline(it))).collect::<String>()
        )
    }
}

impl Considered {
    pub fn new(((number, work), verdict): ((usize, &Work), &Verdict)) -> Self {
        let (status, reason) = match verdict {
            Verdict::Skipped(reason) => ("skipped", Some(reason.clone())),
            Verdict::Advised(advice) if advice.indexes.is_empty() => {
                ("no index found", caveats(&[&*advice.obstacles, &advice.caveats].concat()))
            }
            Verdict::Advised(advice) if advice.indexes.len() > 1 && advice.obstacles.is_empty() => {
                (
                    "index suggested",
                    Some(format!(
                        "Its cost assumes that its {} indexes are all built.",
                        advice.indexes.len()
                    )),
                )
            }
            Verdict::Advised(advice) => ("index suggested", caveats(&advice.obstacles)),
        };
        let one_line = work.text.split_whitespace().collect::<Vec<_>>().join(" ");
        let calls = work.calls.map(|calls| calls as u64);
        let (query, query_id) = (shorten(&one_line, 200).into_owned(), work.query_id.clone());
        Self { number, query, query_id, calls, status, reason }
    }
}

fn caveats(all: &[String]) -> Option<String> {
    let kept = distinct(all.iter().map(String::as_str), MAX_CAVEATS);
    (!kept.is_empty()).then(|| kept.join(" "))
}
