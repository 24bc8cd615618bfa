//! A plan as a flat list of nodes.
//!
//! A plan nests as deeply as its query has joins, and a huge one arrives cut short. So its JSON is
//! read line by line, as Postgres prints one property on each, and never by recursion.

use std::ops::Range;

use serde::de::DeserializeOwned;

#[derive(Debug, Default)]
pub struct Plan {
    /// Each node comes before those below it.
    pub nodes: Vec<Node>,
    /// Whether the last nodes are missing.
    pub is_cut: bool,
}

#[derive(Debug, Default)]
pub struct Node {
    /// Such as `Seq Scan`.
    pub kind: String,
    /// To its parent: `Outer`, `Inner`, `Member`, `InitPlan`, `SubPlan` or `Subquery`.
    pub relationship: String,
    pub join_type: Option<String>,
    pub schema: Option<String>,
    pub relation: Option<String>,
    pub alias: Option<String>,
    pub index: Option<String>,
    pub is_parallel: bool,
    pub startup_cost: f64,
    pub total_cost: f64,
    pub rows: f64,
    /// Filters, index conditions and join conditions.
    pub conditions: Vec<String>,
    /// Other expressions that it depends on, such as the call in a function scan.
    pub inputs: Vec<String>,
    pub sort_keys: Vec<String>,
    /// Kept for aggregates only.
    pub outputs: Vec<String>,
    pub parent: Option<usize>,
    /// Itself and everything below it.
    pub subtree: Range<usize>,
}

impl Plan {
    pub(super) fn read(json: &str, is_cut: bool) -> Self {
        let mut nodes: Vec<Node> = Vec::new();
        // The nodes around the current line: each one's indentation and index.
        let mut open: Vec<(usize, usize)> = Vec::new();
        for line in json.lines() {
            let property = line.trim_start_matches(' ');
            let indent = line.len() - property.len();
            let Some((key, value)) = property.strip_prefix('"').and_then(|p| p.split_once("\": "))
            else {
                continue;
            };
            let begins_node = key == "Node Type";
            while open.pop_if(|(at, _)| *at > indent || (begins_node && *at == indent)).is_some() {}
            if begins_node {
                let (index, parent) = (nodes.len(), open.last().map(|&(_, parent)| parent));
                nodes.push(Node { parent, subtree: index..index + 1, ..Node::default() });
                open.push((indent, index));
            }
            let owner = open.last().filter(|(at, _)| *at == indent);
            if let Some(node) = owner.and_then(|&(_, index)| nodes.get_mut(index)) {
                node.set(key, value.trim_end_matches(','));
            }
        }
        for index in (0..nodes.len()).rev() {
            let child = nodes.get(index).and_then(|node| Some((node.parent?, node.subtree.end)));
            if let Some((parent, end)) = child
                && let Some(parent) = nodes.get_mut(parent)
            {
                parent.subtree.end = parent.subtree.end.max(end);
            }
        }
        Self { nodes, is_cut }
    }

    pub fn total_cost(&self) -> f64 {
        self.nodes.first().map_or(0.0, |top| top.total_cost)
    }

    pub fn parent(&self, node: &Node) -> Option<&Node> {
        self.nodes.get(node.parent?)
    }

    /// `node` and everything below it.
    pub fn subtree(&self, node: &Node) -> &[Node] {
        self.nodes.get(node.subtree.clone()).unwrap_or_default()
    }

    pub fn children(&self, node: &Node) -> impl Iterator<Item = &Node> {
        let within = move |index: usize| self.nodes.get(index);
        let end = node.subtree.end;
        std::iter::successors(within(node.subtree.start + 1), move |child| {
            within(child.subtree.end)
        })
        .take_while(move |child| child.subtree.start < end)
    }

    /// For the scan of a partition, what joins and sorts call its table: `o` for `o_1` and `o_2`.
    pub fn parent_alias<'n>(&self, scan: &'n Node) -> Option<&'n str> {
        let (parent, number) = scan.alias.as_deref()?.rsplit_once('_')?;
        // Each partition may have a sort or an aggregate of its own below the Append.
        let mut upwards = std::iter::successors(Some(scan), |node| self.parent(node)).take(3);
        let is_member = upwards.any(|node| node.relationship == "Member");
        (is_member && number.parse::<u32>().is_ok()).then_some(parent)
    }

    pub fn uses_index(&self, name: &str) -> bool {
        self.nodes.iter().any(|node| node.index.as_deref() == Some(name))
    }
}

impl Node {
    fn set(&mut self, key: &str, value: &str) {
        fn parsed<T: DeserializeOwned + Default>(value: &str) -> T {
            serde_json::from_str(value).unwrap_or_default()
        }
        match key {
            "Node Type" => self.kind = parsed(value),
            "Parent Relationship" => self.relationship = parsed(value),
            "Join Type" => self.join_type = parsed(value),
            "Schema" => self.schema = parsed(value),
            "Relation Name" => self.relation = parsed(value),
            "Alias" => self.alias = parsed(value),
            "Index Name" => self.index = parsed(value),
            "Parallel Aware" => self.is_parallel = parsed(value),
            "Startup Cost" => self.startup_cost = parsed(value),
            "Total Cost" => self.total_cost = parsed(value),
            "Plan Rows" => self.rows = parsed(value),
            "Filter" | "Index Cond" | "Recheck Cond" | "TID Cond" | "Join Filter" | "Hash Cond"
            | "Merge Cond" => self.conditions.push(parsed(value)),
            "Function Call"
            | "Table Function Call"
            | "Cache Key"
            | "One-Time Filter"
            | "Order By" => self.inputs.push(parsed(value)),
            "Sort Key" => self.sort_keys = parsed(value),
            "Output" if self.kind == "Aggregate" => self.outputs = parsed(value),
            _ => {}
        }
    }
}
