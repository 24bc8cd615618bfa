//! Ranks a plan's nodes by their own time or, if the plan was not run, by their own cost.

use super::{
    costs,
    shares::{ByNode, Share},
    times,
};
use crate::db::plan::{Node, Plan};

pub struct Ranking<'a> {
    pub plan: &'a Plan,
    costs: ByNode<Share>,
    times: ByNode<Share>,
    heaviest_first: Vec<&'a Node>,
}

impl<'a> Ranking<'a> {
    pub fn of(plan: &'a Plan) -> Self {
        let (costs, times) = (costs::shares(plan), times::shares(plan));
        let mut ranking = Self { plan, costs, times, heaviest_first: Vec::new() };
        let mut nodes: Vec<&Node> = plan.nodes.iter().filter(|node| !node.is_placeholder).collect();
        nodes.sort_by(|one, other| ranking.weight(other).total_cmp(&ranking.weight(one)));
        ranking.heaviest_first = nodes;
        ranking
    }

    /// The nodes that only stand for a placeholder are left out.
    pub fn heaviest_first(&self) -> &[&'a Node] {
        &self.heaviest_first
    }

    /// Gives the same nodes, each with its percentage of the whole.
    pub fn percentages(&self) -> impl Iterator<Item = (&'a Node, f64)> {
        let whole: f64 = self.heaviest_first.iter().map(|node| self.weight(node)).sum();
        self.heaviest_first.iter().map(move |&node| (node, self.weight(node) * 100.0 / whole))
    }

    pub fn cost(&self, node: &Node) -> Share {
        self.costs[node]
    }

    pub fn time_ms(&self, node: &Node) -> Share {
        self.times[node]
    }

    fn weight(&self, node: &Node) -> f64 {
        if self.plan.was_run() { self.time_ms(node).own } else { self.cost(node).own }
    }
}
