//! A plan as a bounded list of its weightiest nodes, for the plan's text and for a view to draw.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::{
    db::plan::{Buffers, Node, Plan, Share},
    output::shorten,
};

const MAX_CONDITION_CHARS: usize = 300;
/// A node with more missing ancestors is shown without them, so that a deep chain crowds out nothing.
const MAX_ANCESTORS_ADDED: usize = 12;

#[derive(Serialize)]
pub struct Outline {
    /// Each comes before those below it.
    pub nodes: Vec<Entry>,
    pub left_out: usize,
}

#[derive(Serialize)]
pub struct Entry {
    /// Its place in the whole plan, by which a warning names it.
    pub id: usize,
    /// Its nearest ancestor in the list.
    pub parent: Option<usize>,
    pub label: String,
    /// Such as `CTE recent` or `InitPlan 1`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subplan: Option<String>,
    /// As `schema.table`, for reading and not for SQL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relation: Option<String>,
    /// Such as `Filter: (t.a = 1)` or `Sort Key: t.b`.
    pub conditions: Vec<String>,
    /// For each loop.
    pub estimated_rows: f64,
    /// For all loops. The own costs of a plan's nodes add up to its cost.
    pub own_cost: f64,
    pub total_cost: f64,
    #[serde(flatten)]
    pub measured: Option<Measured>,
    /// The nodes that are not listed, and have this one as their nearest ancestor that is.
    pub left_out: usize,
}

#[derive(Serialize)]
pub struct Measured {
    /// For each loop.
    pub actual_rows: f64,
    /// 0 if it never ran.
    pub loops: u64,
    /// For all loops, on the clock.
    pub own_ms: f64,
    pub total_ms: f64,
    pub buffers: Buffers,
}

/// A plan's nodes by their own time or, if it was not run, their own cost.
pub struct Ranking<'a> {
    pub plan: &'a Plan,
    costs: Vec<Share>,
    times: Vec<Share>,
    heaviest_first: Vec<&'a Node>,
}

impl<'a> Ranking<'a> {
    pub fn of(plan: &'a Plan) -> Self {
        let (costs, times) = (plan.cost_shares(), plan.time_shares());
        let mut ranking = Self { plan, costs, times, heaviest_first: Vec::new() };
        let mut nodes: Vec<&Node> = plan.nodes.iter().filter(|node| !node.is_placeholder).collect();
        nodes.sort_by(|one, other| ranking.weight(other).total_cmp(&ranking.weight(one)));
        ranking.heaviest_first = nodes;
        ranking
    }

    pub fn heaviest_first(&self) -> &[&'a Node] {
        &self.heaviest_first
    }

    pub fn weight(&self, node: &Node) -> f64 {
        let shares = if self.plan.was_run() { &self.times } else { &self.costs };
        shares.get(node.id()).map_or(0.0, |share| share.own)
    }

    /// At most `most` nodes: the top one, those in `warned_of`, and then the heaviest.
    pub fn outline(&self, most: usize, warned_of: &[usize]) -> Outline {
        let named = [0].iter().chain(warned_of).filter_map(|id| self.plan.nodes.get(*id));
        let mut kept: BTreeSet<usize> = BTreeSet::new();
        for node in named.chain(self.heaviest_first.iter().copied()) {
            let Some(room) = most.checked_sub(kept.len() + 1) else { break };
            let missing =
                self.plan.ancestors(node).map(Node::id).take_while(|id| !kept.contains(id));
            let missing: Vec<usize> = missing.take(MAX_ANCESTORS_ADDED + 1).collect();
            if missing.len() <= room.min(MAX_ANCESTORS_ADDED) {
                kept.extend(missing);
            }
            kept.insert(node.id());
        }

        let mut entries: Vec<Entry> = Vec::new();
        // For each node, the entry that is it or stands for it.
        let mut places: Vec<Option<usize>> = Vec::with_capacity(self.plan.nodes.len());
        for node in &self.plan.nodes {
            let above = node.parent.and_then(|parent| *places.get(parent)?);
            let parent = above.and_then(|place| entries.get_mut(place));
            if kept.contains(&node.id()) {
                let parent = parent.map(|parent| parent.id);
                places.push(Some(entries.len()));
                entries.push(Entry { parent, ..self.entry(node) });
            } else {
                parent
                    .into_iter()
                    .for_each(|parent| parent.left_out += usize::from(!node.is_placeholder));
                places.push(above);
            }
        }
        Outline {
            left_out: self.heaviest_first.len().saturating_sub(entries.len()),
            nodes: entries,
        }
    }

    pub fn entry(&self, node: &Node) -> Entry {
        let [cost, time] =
            [&self.costs, &self.times].map(|all| all.get(node.id()).copied().unwrap_or_default());
        let keys = [("Sort Key", &node.sort_keys), ("Group Key", &node.group_keys)];
        let keys = keys.into_iter().filter(|(_, keys)| !keys.is_empty());
        let conditions = keys
            .map(|(name, keys)| condition(name, &keys.join(", ")))
            .chain(node.named_conditions().map(|(name, text)| condition(name, text)));
        let relation = node.schema.as_ref().zip(node.relation.as_ref());
        Entry {
            id: node.id(),
            parent: node.parent,
            label: node.label(),
            subplan: node.subplan_name.as_ref().map(|name| shorten(name, 100).into()),
            relation: relation.map(|(schema, name)| format!("{schema}.{name}")),
            conditions: conditions.collect(),
            estimated_rows: node.rows,
            own_cost: rounded(cost.own, 100.0),
            total_cost: rounded(cost.total, 100.0),
            measured: node.actual.as_ref().map(|actual| Measured {
                actual_rows: actual.rows,
                loops: actual.loops as u64,
                own_ms: rounded(time.own, 1000.0),
                total_ms: rounded(time.total, 1000.0),
                buffers: actual.buffers,
            }),
            left_out: 0,
        }
    }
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
