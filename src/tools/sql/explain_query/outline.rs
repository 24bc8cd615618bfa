//! A plan as a bounded list of its weightiest nodes, for the plan's text and for a view to draw.

use std::{collections::BTreeSet, ops::Not};

use serde::Serialize;

use crate::{
    analysis::plans::Ranking,
    db::plan::{Buffers, Node},
    output::shorten,
};

const MAX_CONDITION_CHARS: usize = 300;
/// A node with more missing ancestors is shown without them, so that a deep chain crowds out nothing.
const MAX_ANCESTORS_ADDED: usize = 12;

pub struct Outline {
    /// Each node comes before those below it.
    pub nodes: Vec<Entry>,
    pub left_out: usize,
}

#[derive(Serialize)]
pub struct Entry {
    /// This is its place in the whole plan, by which a warning names it.
    pub id: usize,
    /// This is its nearest ancestor in the list.
    pub parent: Option<usize>,
    pub label: String,
    /// The top of a subplan has a name, such as `CTE recent` or `InitPlan 1`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subplan: Option<String>,
    /// It is spelled `schema.table`, for reading and not for SQL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relation: Option<String>,
    /// Each is a line such as `Filter: (t.a = 1)` or `Sort Key: t.b`.
    pub conditions: Vec<String>,
    /// Each is a line such as `Rows Removed by Filter: 90` or `Sort Method: quicksort`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    /// The rows are those of one loop.
    pub estimated_rows: f64,
    /// Costs are for all loops. The own costs of a plan's nodes add up to its cost.
    pub own_cost: f64,
    pub total_cost: f64,
    #[serde(flatten)]
    pub measured: Option<Measured>,
    /// This counts the unlisted nodes whose nearest listed ancestor it is.
    pub left_out: usize,
}

#[derive(Serialize)]
pub struct Measured {
    /// The rows are those of one loop.
    pub actual_rows: f64,
    /// Whether it gave fewer rows than expected, and a node above may have stopped asking for them.
    #[serde(skip_serializing_if = "Not::not")]
    pub may_stop_early: bool,
    /// There are no loops if it never ran.
    pub loops: u64,
    /// Times are for all loops, and on the clock.
    pub own_ms: f64,
    pub total_ms: f64,
    pub buffers: Buffers,
}

impl Outline {
    /// Keeps at most `most` nodes: the top one, those in `warned_of`, and then the heaviest.
    pub fn of(ranking: &Ranking, most: usize, warned_of: &[usize]) -> Self {
        let plan = ranking.plan;
        let named = [0].iter().chain(warned_of).filter_map(|id| plan.nodes.get(*id));
        let mut kept: BTreeSet<usize> = BTreeSet::new();
        for node in named.chain(ranking.heaviest_first().iter().copied()) {
            let Some(room) = most.checked_sub(kept.len() + 1) else { break };
            let missing = plan.ancestors(node).map(Node::id).take_while(|id| !kept.contains(id));
            let missing: Vec<usize> = missing.take(MAX_ANCESTORS_ADDED + 1).collect();
            if missing.len() <= room.min(MAX_ANCESTORS_ADDED) {
                kept.extend(missing);
            }
            kept.insert(node.id());
        }

        let mut entries: Vec<Entry> = Vec::new();
        // Each node has the place of its own entry here, or of the one that stands for it.
        let mut places: Vec<Option<usize>> = Vec::with_capacity(plan.nodes.len());
        for node in &plan.nodes {
            let above = node.parent.and_then(|parent| *places.get(parent)?);
            let parent = above.and_then(|place| entries.get_mut(place));
            if kept.contains(&node.id()) {
                let parent = parent.map(|parent| parent.id);
                places.push(Some(entries.len()));
                entries.push(Entry { parent, ..Entry::of(ranking, node) });
            } else {
                parent
                    .into_iter()
                    .for_each(|parent| parent.left_out += usize::from(!node.is_placeholder));
                places.push(above);
            }
        }
        Self {
            left_out: ranking.heaviest_first().len().saturating_sub(entries.len()),
            nodes: entries,
        }
    }
}

impl Entry {
    fn of(ranking: &Ranking, node: &Node) -> Self {
        let (cost, time) = (ranking.cost(node), ranking.time_ms(node));
        let keys = [("Sort Key", &node.sort_keys), ("Group Key", &node.group_keys)];
        let keys = keys.into_iter().filter(|(_, keys)| !keys.is_empty());
        let conditions = keys
            .map(|(name, keys)| condition(name, &keys.join(", ")))
            .chain(node.named_conditions().map(|(name, text)| condition(name, text)));
        let relation = node.schema.as_ref().zip(node.relation.as_ref());
        Self {
            id: node.id(),
            parent: node.parent,
            label: node.label(),
            subplan: node.subplan_name.as_ref().map(|name| shorten(name, 100).into()),
            relation: relation.map(|(schema, name)| format!("{schema}.{name}")),
            conditions: conditions.collect(),
            details: details(node),
            estimated_rows: node.rows,
            own_cost: rounded(cost.own, 100.0),
            total_cost: rounded(cost.total, 100.0),
            measured: node.actual.as_ref().map(|actual| Measured {
                actual_rows: actual.rows,
                may_stop_early: actual.loops > 0.0
                    && actual.rows * 2.0 < node.rows
                    && !ranking.plan.runs_to_its_end(node),
                loops: actual.loops as u64,
                own_ms: rounded(time.own, 1000.0),
                total_ms: rounded(time.total, 1000.0),
                buffers: actual.buffers,
            }),
            left_out: 0,
        }
    }
}

fn details(node: &Node) -> Vec<String> {
    let mut counts = vec![
        ("Workers Planned", node.workers_planned, ""),
        ("Subplans Removed", node.subplans_removed, ""),
    ];
    if let Some(actual) = node.ran() {
        counts.extend([
            ("Workers Launched", actual.workers_launched, ""),
            ("Rows Removed by Index Recheck", actual.removed_by_recheck, ""),
            ("Rows Removed by Join Filter", actual.removed_by_join_filter, ""),
            ("Rows Removed by Filter", actual.removed_by_filter, ""),
            ("Heap Fetches", actual.heap_fetches, ""),
            ("Lossy Heap Blocks", actual.lossy_blocks, ""),
            ("Batches", if actual.batches > 1.0 { actual.batches } else { 0.0 }, ""),
            ("Memory Usage", actual.memory_kb, "kB"),
            ("Disk Usage", actual.disk_kb, "kB"),
        ]);
    }
    let method = node.ran().and_then(|actual| actual.sort_method.as_ref());
    let counts = counts.into_iter().filter(|(_, count, _)| *count > 0.0);
    let counts = counts.map(|(name, count, unit)| format!("{name}: {count}{unit}"));
    method.map(|method| format!("Sort Method: {method}")).into_iter().chain(counts).collect()
}

fn condition(name: &str, text: &str) -> String {
    // The length of one that was cut when the plan was read is not known here.
    if text.ends_with('…') {
        return format!("{name}: {text}");
    }
    format!("{name}: {}", shorten(text, MAX_CONDITION_CHARS))
}

pub fn rounded(number: f64, parts: f64) -> f64 {
    (number * parts).round() / parts
}
