//! Each node's share of the time on the clock.

use std::collections::HashMap;

use super::shares::{ByNode, Share, divided};
use crate::db::plan::{Node, Plan};

/// A node that has this much of an init plan's time is taken to have waited for it. The rest may
/// have gone to another, which asked for the first rows.
const NEARLY_ALL: f64 = 0.9;

/// For each node, this holds the Gather whose processes run it.
type Gathers<'p> = ByNode<Option<&'p Node>>;

pub fn shares(plan: &Plan) -> ByNode<Share> {
    let gathers = gathers(plan);
    let mut totals =
        ByNode::of(plan, |node| node.ran().map_or(0.0, |run| run.total_ms * run.loops));
    for gather in plan.nodes.iter().filter(|node| node.is_gather()) {
        if let Some(top) = plan.side(gather, "Outer") {
            fold_processes(plan, top, &mut totals);
        }
    }
    // A subquery in an index condition runs before its node starts the clock.
    for node in plan.nodes.iter().rev() {
        if plan.children(node).any(|child| child.relationship == "SubPlan") {
            totals[node] = totals[node].max(called(plan, node).map(|child| totals[child]).sum());
        }
    }
    let mut shares = divided(plan, &totals, |child| !child.is_init_plan());
    charge_init_plans(plan, &mut shares, &gathers);
    shares
}

fn gathers(plan: &Plan) -> Gathers<'_> {
    let mut gathers = ByNode::of(plan, |_| None);
    for node in &plan.nodes {
        gathers[node] = plan.parent(node).and_then(|parent| match parent.is_gather() {
            true if node.relationship == "Outer" => Some(parent),
            _ => gathers[parent],
        });
    }
    gathers
}

/// Gives the children whose time is part of the node's.
fn called<'p>(plan: &'p Plan, node: &Node) -> impl Iterator<Item = &'p Node> {
    plan.children(node).filter(|child| !child.is_init_plan())
}

/// Turns the times of all processes into time on the clock, from `top` down. A node weighs as much
/// as it took in the process where it took longest, and together they take as long as the slowest
/// process did. So what ran side by side counts once, and what one process ran alone counts in full.
fn fold_processes(plan: &Plan, top: &Node, totals: &mut ByNode<f64>) {
    let in_each = |node: &Node| node.ran().map(|run| run.ms_in_each_process()).unwrap_or_default();
    let longest = |times: Vec<f64>| times.into_iter().fold(0.0, f64::max);
    for node in plan.subtree(top).iter().rev() {
        let mut own = in_each(node);
        let mut below = 0.0;
        for child in called(plan, node) {
            own.iter_mut().zip(in_each(child)).for_each(|(own, waited)| *own -= waited);
            below += totals[child];
        }
        totals[node] = longest(own) + below;
    }
    let scale = (longest(in_each(top)) / totals[top]).min(1.0);
    plan.subtree(top).iter().for_each(|node| totals[node] *= scale);
}

/// An init plan or a CTE runs within the time of the nodes that ask for it, and Postgres does not
/// say which those were. Its time is taken from the nodes that mention it, or else from those above.
fn charge_init_plans(plan: &Plan, shares: &mut ByNode<Share>, gathers: &Gathers) {
    let users = users_by_name(plan);
    let mut debts: Vec<(&Node, &Node, Vec<&Node>)> = Vec::new();
    for init in plan.nodes.iter().filter(|node| node.is_init_plan()) {
        let Some(parent) = plan.parent(init) else { continue };
        let names = init.init_plan_names().chain(init.subplan_name.as_deref());
        let is_in_reach = |node: &&Node| {
            parent.subtree.contains(&node.id()) && !init.subtree.contains(&node.id())
        };
        // The leader works out the value before it starts the workers.
        let payers = (names.filter_map(|name| users.get(name)).flatten())
            .map(|&user| gathers[user].filter(is_in_reach).unwrap_or(user));
        debts.push((init, parent, payers.filter(is_in_reach).collect()));
    }
    // A scan of a CTE may wait for an init plan that scans it too, so the CTEs are settled last.
    let is_cte = |init: &Node| init.init_plan_names().next().is_none();
    debts.sort_by_key(|(init, _, payers)| (is_cte(init), payers.len()));

    for (init, parent, payers) in debts {
        let owed = shares[init].total;
        let owed = take(owed, payers.clone(), shares);
        if owed > 0.0 {
            let lowest = payers.last().copied().unwrap_or(parent);
            take(owed, plan.ancestors(lowest).chain([lowest]).collect(), shares);
        }
    }
}

/// Gives the nodes that mention each init plan or CTE.
fn users_by_name(plan: &Plan) -> HashMap<String, Vec<&Node>> {
    let mut users: HashMap<String, Vec<&Node>> = HashMap::new();
    for node in &plan.nodes {
        let Some(actual) = node.ran() else { continue };
        let cte = node.source.as_ref().filter(|_| node.kind == "CTE Scan");
        let mentioned = actual.init_plans_used.iter().cloned();
        for name in mentioned.chain(cte.map(|name| format!("CTE {name}"))) {
            users.entry(name).or_default().push(node);
        }
    }
    users
}

/// Takes `owed` from the own times of `payers`, and gives what is left to pay. The quickest that
/// could have waited for all of it pays first, since a slower one may be slow in its own right.
fn take(mut owed: f64, mut payers: Vec<&Node>, shares: &mut ByNode<Share>) -> f64 {
    payers.sort_by(|&one, &other| shares[other].own.total_cmp(&shares[one].own));
    let able = payers.iter().rposition(|&payer| shares[payer].own >= owed * NEARLY_ALL);
    let first = able.map(|place| payers.remove(place));
    for payer in first.into_iter().chain(payers) {
        let paid = owed.min(shares[payer].own);
        shares[payer].own -= paid;
        owed -= paid;
    }
    owed
}
