//! Divides a plan's time or cost among its nodes.
//!
//! Postgres gives a node's figures for one loop, and with those of the nodes below. Here they are
//! for all loops, and the own shares of all nodes add up to the whole.

use std::ops::{Index, IndexMut};

use crate::db::plan::{Node, Plan};

#[derive(Debug, Clone, Copy, Default)]
pub struct Share {
    pub own: f64,
    /// The total includes what the node waited for.
    pub total: f64,
}

/// Holds a value for each node of one plan.
pub struct ByNode<T> {
    values: Vec<T>,
    /// A node of another plan gets this value, so that indexing cannot panic.
    stray: T,
}

impl<T: Default> ByNode<T> {
    pub fn of<'p>(plan: &'p Plan, value: impl FnMut(&'p Node) -> T) -> Self {
        Self { values: plan.nodes.iter().map(value).collect(), stray: T::default() }
    }
}

impl<T> Index<&Node> for ByNode<T> {
    type Output = T;

    fn index(&self, node: &Node) -> &T {
        self.values.get(node.id()).unwrap_or(&self.stray)
    }
}

impl<T> IndexMut<&Node> for ByNode<T> {
    fn index_mut(&mut self, node: &Node) -> &mut T {
        self.values.get_mut(node.id()).unwrap_or(&mut self.stray)
    }
}

/// Children that claim more than their parent has are scaled down. Times for one loop are
/// rounded, and a parent may stop early.
pub fn divided(
    plan: &Plan,
    totals: &ByNode<f64>,
    is_within_parent: impl Fn(&Node) -> bool,
) -> ByNode<Share> {
    let mut shares = ByNode::of(plan, |_| Share::default());
    let mut scales = ByNode::of(plan, |_| 1.0);
    for node in &plan.nodes {
        let parent = plan.parent(node).filter(|_| is_within_parent(node));
        let total = totals[node] * parent.map_or(1.0, |parent| scales[parent]);
        let children = plan.children(node).filter(|child| is_within_parent(child));
        let claimed: f64 = children.map(|child| totals[child]).sum();
        scales[node] = if claimed > total { total / claimed } else { 1.0 };
        // In a plan that is cut, the work of missing children would pass for the node's own.
        let lacks_children = plan.is_cut && node.subtree.end == plan.nodes.len();
        let own = if lacks_children { 0.0 } else { (total - claimed).max(0.0) };
        shares[node] = Share { own, total };
    }
    shares
}
