//! A plan as a flat list of nodes.
//!
//! A plan nests as deeply as its query has joins, and a huge one arrives cut short. So its JSON is
//! read line by line, as Postgres prints one property on each, and never by recursion.

use super::node::{Node, parsed};

/// Parsing a long expression is slow, and a short query can repeat one in thousands of nodes. So
/// this much of them is kept, the costliest nodes' first.
const MOST_BYTES_OF_LONG_EXPRESSIONS: usize = 256 * 1024;
/// The rest are cut to this, which is about what a plan's text shows.
const SHORT_EXPRESSION_BYTES: usize = 400;

#[derive(Debug, Default)]
pub struct Plan {
    /// Each node comes before those below it.
    pub nodes: Vec<Node>,
    /// Whether the last nodes are missing, and the times that follow them.
    pub is_cut: bool,
    /// Whether some conditions or keys lack their ends.
    pub has_cut_expressions: bool,
    pub planning_ms: Option<f64>,
    pub execution_ms: Option<f64>,
    /// All processes together spent this long on compiling.
    pub jit_ms: Option<f64>,
}

impl Plan {
    pub(super) fn read(json: &str, is_cut: bool) -> Self {
        let mut plan = Self { is_cut, ..Self::default() };
        let mut nodes: Vec<Node> = Vec::new();
        // This holds the indentation and the index of each node that encloses the current line.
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
                nodes.push(Node::at(index, parent));
                open.push((indent, index));
            }
            let value = value.trim_end_matches(',');
            match open.last().and_then(|&(at, index)| Some((at, nodes.get_mut(index)?))) {
                Some((at, node)) if at == indent => node.set(key, value),
                Some((_, node)) => {
                    node.actual.iter_mut().for_each(|run| run.set_nested(key, value))
                }
                None => plan.set(key, value),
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
        let has_cut_expressions = cut_long_expressions(&mut nodes);
        Self { nodes, has_cut_expressions, ..plan }
    }

    fn set(&mut self, key: &str, value: &str) {
        match key {
            "Planning Time" => self.planning_ms = parsed(value),
            "Execution Time" => self.execution_ms = parsed(value),
            // Only the compiler has totals, and its last is that of all its stages.
            "Total" => self.jit_ms = parsed(value),
            _ => {}
        }
    }

    pub fn was_run(&self) -> bool {
        self.nodes.first().is_some_and(|top| top.actual.is_some())
    }

    pub fn total_cost(&self) -> f64 {
        self.nodes.first().map_or(0.0, |top| top.total_cost)
    }

    pub fn parent(&self, node: &Node) -> Option<&Node> {
        self.nodes.get(node.parent?)
    }

    /// Goes from its parent to the top.
    pub fn ancestors(&self, node: &Node) -> impl Iterator<Item = &Node> + use<'_> {
        std::iter::successors(self.parent(node), |node| self.parent(node))
    }

    /// Gives the child that is its `Outer` or `Inner` side.
    pub fn side(&self, node: &Node, relationship: &str) -> Option<&Node> {
        self.children(node).find(|child| child.relationship == relationship)
    }

    /// Gives `node` and everything below it.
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

    /// For the scan of a partition, gives what joins and sorts call its table: `o` for `o_1` and
    /// `o_2`.
    pub fn parent_alias<'n>(&self, scan: &'n Node) -> Option<&'n str> {
        let (parent, number) = scan.alias.as_deref()?.rsplit_once('_')?;
        // Each partition may have a sort or an aggregate of its own below the Append.
        let mut upwards = std::iter::successors(Some(scan), |node| self.parent(node)).take(3);
        let is_member = upwards.any(|node| node.relationship == "Member");
        (is_member && number.parse::<u32>().is_ok()).then_some(parent)
    }

    /// This is false if something above the node may have stopped asking it for rows.
    pub fn runs_to_its_end<'p>(&'p self, mut below: &'p Node) -> bool {
        for node in self.ancestors(below) {
            let is_side = matches!(below.relationship.as_str(), "Outer" | "Member" | "Subquery");
            match node.kind.as_str() {
                _ if !is_side => return false,
                "Sort" | "Hash" => return true,
                "Aggregate" if node.strategy.as_deref() != Some("Sorted") => return true,
                "Limit" | "Merge Join" | "WindowAgg" => return false,
                "Hash Join" if node.ran().is_none_or(|actual| actual.rows == 0.0) => return false,
                _ => below = node,
            }
        }
        true
    }

    pub fn uses_index(&self, name: &str) -> bool {
        self.nodes.iter().any(|node| node.index.as_deref() == Some(name))
    }
}

/// Says whether any expression had to be cut.
fn cut_long_expressions(nodes: &mut [Node]) -> bool {
    let mut costliest_first: Vec<&mut Node> = nodes.iter_mut().collect();
    costliest_first.sort_by(|one, other| other.total_cost.total_cmp(&one.total_cost));
    let expressions = costliest_first.into_iter().flat_map(Node::expressions);
    let (mut room, mut is_any_cut) = (MOST_BYTES_OF_LONG_EXPRESSIONS, false);
    for text in expressions.filter(|text| text.len() > SHORT_EXPRESSION_BYTES) {
        if let Some(left) = room.checked_sub(text.len()) {
            room = left;
        } else {
            let start = text.get(..text.floor_char_boundary(SHORT_EXPRESSION_BYTES));
            (*text, is_any_cut) = (format!("{}…", start.unwrap_or_default()), true);
        }
    }
    is_any_cut
}
