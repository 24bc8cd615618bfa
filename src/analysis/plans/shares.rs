//! Each node's share of a plan's time and cost.
//!
//! Postgres gives a node's figures for one loop, and with those of the nodes below. Here they are
//! for all loops, and the own shares of all nodes add up to the whole.

use std::collections::HashMap;

use crate::db::plan::{Node, Plan};

#[derive(Debug, Clone, Copy, Default)]
pub struct Share {
    pub own: f64,
    /// The total includes what the node waited for.
    pub total: f64,
}

/// Divides the milliseconds on the clock, so what workers did side by side counts once.
pub fn of_time(plan: &Plan) -> Vec<Share> {
    let gathers = gathers(plan);
    let elapsed = |(node, gather): (&Node, &Option<&Node>)| {
        let processes = gather.map_or(1.0, |gather| processes_below(plan, gather));
        node.ran().map_or(0.0, |actual| actual.total_ms * actual.loops / processes)
    };
    let totals = plan.nodes.iter().zip(&gathers).map(elapsed).collect();
    let mut shares = divided(plan, totals, |child| !child.is_init_plan());
    charge_init_plans(plan, &mut shares, &gathers);
    shares
}

/// Divides the planner's cost. Below a LIMIT, only the part that is expected to run counts.
pub fn of_cost(plan: &Plan) -> Vec<Share> {
    let mut loops: Vec<f64> = Vec::with_capacity(plan.nodes.len());
    for node in &plan.nodes {
        let parent = plan.parent(node);
        let is_repeated = node.relationship == "Inner" && node.kind != "Materialize";
        let join = parent.filter(|parent| is_repeated && parent.kind == "Nested Loop");
        let repeats = join.and_then(|join| plan.side(join, "Outer")).map(|outer| outer.rows);
        let above = parent.and_then(|parent| loops.get(parent.id())).unwrap_or(&1.0);
        loops.push((above * repeats.unwrap_or(1.0)).min(1e100));
    }
    let totals = plan.nodes.iter().zip(loops).map(|(node, loops)| node.total_cost * loops);
    divided(plan, totals.collect(), |_| true)
}

/// Gives, for each node, the Gather whose workers run it.
fn gathers(plan: &Plan) -> Vec<Option<&Node>> {
    let mut gathers: Vec<Option<&Node>> = Vec::with_capacity(plan.nodes.len());
    for node in &plan.nodes {
        let gather = plan.parent(node).and_then(|parent| match parent.is_gather() {
            true if node.relationship == "Outer" => Some(parent),
            _ => *gathers.get(parent.id())?,
        });
        gathers.push(gather);
    }
    gathers
}

/// Counts the processes that took part, the leader included.
fn processes_below(plan: &Plan, gather: &Node) -> f64 {
    let runs = plan.side(gather, "Outer").and_then(Node::ran).zip(gather.ran());
    runs.map_or(1.0, |(below, gather)| below.loops / gather.loops).max(1.0)
}

/// Children that claim more than their parent has are scaled down. Times for one loop are
/// rounded, and a parent may stop early.
fn divided(plan: &Plan, totals: Vec<f64>, is_within_parent: impl Fn(&Node) -> bool) -> Vec<Share> {
    let mut shares: Vec<Share> =
        totals.into_iter().map(|total| Share { own: 0.0, total }).collect();
    let mut scales = vec![1.0; shares.len()];
    for node in &plan.nodes {
        let inherited = node.parent.filter(|_| is_within_parent(node));
        let scale = inherited.and_then(|parent| scales.get(parent)).map_or(1.0, |scale| *scale);
        let children = plan.children(node).filter(|child| is_within_parent(child));
        let claimed: f64 =
            children.filter_map(|child| shares.get(child.id())).map(|share| share.total).sum();
        let Some((share, below)) = shares.get_mut(node.id()).zip(scales.get_mut(node.id())) else {
            continue;
        };
        share.total *= scale;
        *below = if claimed > share.total { share.total / claimed } else { 1.0 };
        // In a plan that is cut, the work of missing children would pass for the node's own.
        let lacks_children = plan.is_cut && node.subtree.end == plan.nodes.len();
        share.own = if lacks_children { 0.0 } else { (share.total - claimed).max(0.0) };
    }
    shares
}

/// An init plan or CTE runs within the time of the node that first asks for it. That is taken
/// to be the slowest of those that mention it, and else the node that it hangs from.
fn charge_init_plans(plan: &Plan, shares: &mut [Share], gathers: &[Option<&Node>]) {
    let mut users: HashMap<String, Vec<&Node>> = HashMap::new();
    for node in &plan.nodes {
        let cte = node.source.as_ref().filter(|_| node.kind == "CTE Scan");
        let mentioned =
            node.ran().into_iter().flat_map(|actual| actual.init_plans_used.iter().cloned());
        for name in mentioned.chain(cte.map(|name| format!("CTE {name}"))) {
            users.entry(name).or_default().push(node);
        }
    }
    for init in plan.nodes.iter().filter(|node| node.is_init_plan()) {
        let Some((name, parent)) = init.subplan_name.as_deref().zip(plan.parent(init)) else {
            continue;
        };
        let own_names = init.init_plan_names().chain([name]);
        let mentioning = own_names.filter_map(|name| users.get(name)).flatten();
        let is_in_reach = |id: &usize| parent.subtree.contains(id) && !init.subtree.contains(id);
        // The leader works out the value before it starts the workers.
        let payer = |user: &&Node| {
            let gather = gathers.get(user.id()).copied().flatten().map(Node::id);
            gather.filter(is_in_reach).unwrap_or(user.id())
        };
        let mut payers: Vec<usize> = mentioning.map(payer).filter(is_in_reach).collect();
        let own = |id: &usize| shares.get(*id).map_or(0.0, |share| share.own);
        payers.sort_by(|one, other| own(other).total_cmp(&own(one)));

        let mut owed = shares.get(init.id()).map_or(0.0, |share| share.total);
        for id in payers.into_iter().chain([parent.id()]) {
            if let Some(share) = shares.get_mut(id) {
                let paid = owed.min(share.own);
                share.own -= paid;
                owed -= paid;
            }
        }
    }
}
