//! A plan in the style of Postgres's text, for when that cannot serve: a query is run only once,
//! for its JSON, and a long text would lose its end whatever that holds.

use std::collections::HashMap;

use super::outline::{Entry, Outline};
use crate::{
    analysis::plans::Ranking,
    db::plan::{Actual, Node, Plan},
};

/// No node's text is shorter.
const LEAST_NODE_CHARS: usize = 40;
/// Nodes below this are indented no further.
const MAX_DEPTH: usize = 30;

pub struct Text {
    /// There is one piece for each node, with its details.
    pub pieces: Vec<String>,
    pub left_out: usize,
}

/// Writes as many of the weightiest nodes as fit in `room` characters.
pub fn within(room: usize, ranking: &Ranking, warned_of: &[usize]) -> Text {
    let with = |most: usize| of(ranking.plan, &Outline::of(ranking, most, warned_of));
    let counts: Vec<usize> =
        (1..=ranking.heaviest_first().len().min(room / LEAST_NODE_CHARS)).collect();
    // Each node that is left out costs a line that says so.
    let whole = with(counts.len().max(1));
    if size(&whole.pieces) <= room {
        return whole;
    }
    with(counts.partition_point(|most| size(&with(*most).pieces) <= room).max(1))
}

/// Gives a size that the pieces do not exceed in either Markdown or JSON.
pub fn size(pieces: &[String]) -> usize {
    pieces.iter().map(|piece| serde_json::json!(piece).to_string().len()).sum()
}

fn of(plan: &Plan, outline: &Outline) -> Text {
    // This holds the depth of each node, and the column where its details start.
    let mut places: HashMap<usize, (usize, usize)> = HashMap::new();
    let mut pieces = Vec::new();
    for entry in &outline.nodes {
        let Some(node) = plan.nodes.get(entry.id) else { continue };
        let above = entry.parent.and_then(|parent| places.get(&parent)).copied();
        let (depth, mut column) = above.unwrap_or_default();
        let mut lines: Vec<(usize, String)> = Vec::new();
        if let Some(name) = &entry.subplan {
            lines.push((column, name.clone()));
            column += 2;
        }
        let arrow = if above.is_some() { "->  " } else { "" };
        lines.push((column, format!("{arrow}{}  {}", entry.label, figures(node))));
        column += arrow.len() + 2;
        lines.extend(details(node, entry).into_iter().map(|detail| (column, detail)));
        places
            .insert(entry.id, above.filter(|_| depth >= MAX_DEPTH).unwrap_or((depth + 1, column)));
        let indented = lines.into_iter().map(|(column, line)| " ".repeat(column) + &line);
        pieces.push(indented.collect::<Vec<_>>().join("\n"));
    }
    Text { pieces, left_out: outline.left_out }
}

fn figures(node: &Node) -> String {
    let Node { startup_cost, total_cost, rows, width, .. } = node;
    let estimate = format!("(cost={startup_cost:.2}..{total_cost:.2} rows={rows} width={width})");
    match node.ran() {
        Some(Actual { startup_ms, total_ms, rows, loops, .. }) => format!(
            "{estimate} (actual time={startup_ms:.3}..{total_ms:.3} rows={rows} loops={loops})"
        ),
        None if node.actual.is_some() => format!("{estimate} (never executed)"),
        None => estimate,
    }
}

fn details(node: &Node, entry: &Entry) -> Vec<String> {
    let mut lines = [entry.conditions.as_slice(), &entry.details].concat();
    let buffers = node.ran().map(|actual| actual.buffers.to_string());
    lines.extend(buffers.filter(|used| !used.is_empty()).map(|used| format!("Buffers: {used}")));
    lines.extend(
        (entry.left_out > 0).then(|| format!("[nodes left out below: {}]", entry.left_out)),
    );
    lines
}
