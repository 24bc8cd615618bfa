//! What the reply says of each index and each statement.

use serde::Serialize;

use super::{wording, workload::Work};
use crate::{
    analysis::indexes::{Suggestion, Verdict},
    output::{markdown, shorten},
};

/// At most this many obstacles and caveats are given for one statement.
const MAX_CAVEATS: usize = 4;

#[derive(Serialize)]
pub struct SuggestionRow<'a> {
    sql: &'a str,
    cost_before: f64,
    cost_after: Option<f64>,
    estimated_size_bytes: u64,
    verified: bool,
    /// The statements that it serves are numbered from 1.
    queries: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

#[derive(Serialize)]
pub struct QueryRow {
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

impl<'a> SuggestionRow<'a> {
    pub fn new(suggestion: &'a Suggestion) -> Self {
        let rounded = |cost: f64| (cost * 100.0).round() / 100.0;
        Self {
            sql: &suggestion.sql,
            cost_before: rounded(suggestion.cost_before),
            cost_after: suggestion.cost_after.map(rounded),
            estimated_size_bytes: suggestion.estimated_size_bytes,
            verified: suggestion.cost_after.is_some(),
            queries: suggestion.statements.iter().map(|place| place + 1).collect(),
            reason: joined(suggestion.reasons.iter().map(wording::reason)),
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
            markdown::code_block("sql", self.sql),
            if numbers.len() == 1 { "query" } else { "queries" },
            numbers.join(", "),
            self.estimated_size_bytes as f64 / 1e6,
            self.reason.iter().map(|it| format!(" {}", markdown::inline(it))).collect::<String>()
        )
    }
}

impl QueryRow {
    pub fn new(number: usize, work: &Work, verdict: &Verdict) -> Self {
        let (status, reason) = match verdict {
            Verdict::Skipped(skip) => ("skipped", Some(wording::skip(skip, &work.text))),
            Verdict::Advised(advice) => {
                let obstacles = advice.obstacles.iter().map(wording::obstacle);
                match advice.index_count() {
                    0 => {
                        let all = obstacles.chain(advice.caveats.iter().map(wording::caveat));
                        ("no index found", joined(all.take(MAX_CAVEATS)))
                    }
                    count @ 2.. if advice.obstacles.is_empty() => (
                        "index suggested",
                        Some(format!("Its cost assumes that its {count} indexes are all built.")),
                    ),
                    _ => ("index suggested", joined(obstacles.take(MAX_CAVEATS))),
                }
            }
        };
        let one_line = work.text.split_whitespace().collect::<Vec<_>>().join(" ");
        let calls = work.calls.map(|calls| calls as u64);
        let (query, query_id) = (shorten(&one_line, 200).into_owned(), work.query_id.clone());
        Self { number, query, query_id, calls, status, reason }
    }
}

fn joined(sentences: impl Iterator<Item = String>) -> Option<String> {
    sentences.reduce(|all, next| format!("{all} {next}"))
}
