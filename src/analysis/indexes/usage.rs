//! How a plan uses each of its tables: what it filters, joins and sorts on.

use std::collections::HashMap;

use super::{
    predicate::Predicate,
    tables::{Table, Tables},
};
use crate::{
    analysis::conditions::{self, Comparison, Key, Test},
    db::plan::{Node, Plan, ScannedTables},
};

/// A table with fewer rows is scanned in well under a millisecond.
pub const LEAST_ROWS: f64 = 2_000.0;
/// A table keeps this many comparisons of each kind.
const MAX_COMPARISONS: usize = 50;
/// A parallel scan gives the rows of one process. By default, this many share the work.
const PARALLEL_SHARES: f64 = 2.4;

/// One mention of a table in a query. The partitions of a table count as one.
pub struct Usage<'a> {
    /// The name is qualified and quoted.
    pub name: &'a str,
    pub oid: u32,
    pub table: &'a Table,
    pub aliases: Vec<&'a str>,
    pub is_scanned_in_full: bool,
    /// The share of the rows scanned that pass the filter.
    pub selectivity: f64,
    pub rows_passed: f64,
    /// This is what its scans would cost if each were read to its end.
    pub cost: f64,
    pub walk: Option<Walk>,
    pub comparisons: Vec<Comparison>,
    pub orders: Vec<Order>,
    pub predicate: Option<Predicate>,
    /// Whether it is tested through an expression that no index may hold.
    pub has_refused_key: bool,
}

pub struct Order {
    pub keys: Vec<Key>,
    /// Whether only the first few rows are wanted.
    pub is_limited: bool,
}

/// A scan with a filter, which the planner expects a LIMIT to end early.
#[derive(Clone, Copy)]
pub struct Walk {
    /// The planner expects this share of the scan to be read.
    pub expected: f64,
    pub is_by_index: bool,
}

pub fn of<'a>(plan: &'a Plan, scanned: &'a ScannedTables, tables: &'a Tables) -> Vec<Usage<'a>> {
    let mut usages = Usages::scans(plan, scanned, tables);
    for node in &plan.nodes {
        // A filter on an aggregate or a window tests its results, which no index holds.
        if !matches!(node.kind.as_str(), "Aggregate" | "WindowAgg") {
            conditions::all_in(node).for_each(|found| usages.add_comparison(found));
        }
        usages.add_sort(plan, node);
        usages.add_extremes(plan, node);
    }
    usages.all
}

#[derive(Default)]
struct Usages<'a> {
    all: Vec<Usage<'a>>,
    by_alias: HashMap<&'a str, usize>,
}

impl<'a> Usages<'a> {
    fn scans(plan: &'a Plan, scanned: &'a ScannedTables, tables: &'a Tables) -> Self {
        let mut usages = Self::default();
        let mut rows_scanned: HashMap<usize, f64> = HashMap::new();
        for node in &plan.nodes {
            let Some((alias, relation)) = node.alias.as_deref().zip(scanned.of(node)) else {
                continue;
            };
            let Some(table) = tables.get(relation.table_oid) else { continue };
            let parent = plan.parent_alias(node).filter(|_| relation.is_partition).unwrap_or(alias);
            let known = usages.by_alias.get(parent).copied();
            let is_same_table = |index: &usize| {
                usages.all.get(*index).is_some_and(|usage| usage.oid == relation.table_oid)
            };
            let index = known.filter(is_same_table).unwrap_or(usages.all.len());
            if index == usages.all.len() {
                usages.all.push(Usage::new(&relation.table, relation.table_oid, table, parent));
            }
            usages.by_alias.entry(parent).or_insert(index);
            usages.by_alias.insert(alias, index);

            let Some(usage) = usages.all.get_mut(index) else { continue };
            let in_all = rows_scanned.entry(index).or_default();
            *in_all += relation.rows;
            usage.aliases.push(alias);
            usage.is_scanned_in_full |= node.kind == "Seq Scan";
            usage.rows_passed += node.rows * if node.is_parallel { PARALLEL_SHARES } else { 1.0 };
            usage.selectivity = usage.rows_passed / in_all.max(1.0);
            usage.cost += node.total_cost;
            usage.walk = usage.walk.or_else(|| Walk::of(plan, node));
        }
        usages
    }

    fn named(&mut self, alias: &str) -> Option<&mut Usage<'a>> {
        self.all.get_mut(*self.by_alias.get(alias)?)
    }

    fn add_comparison(&mut self, comparison: Comparison) {
        // A call that is a test by itself, such as `is_valid(a)`, gives no key. A boolean column
        // does.
        let is_call_alone = comparison.operator.is_empty() && !comparison.key.is_column;
        if is_call_alone || comparison.test == Test::Unservable {
            return;
        }
        let Some(usage) = self.named(&comparison.alias) else { return };
        let Some(key) = comparison.key.clone().in_table(usage.table) else { return };
        let is_hidden = key.has_placeholder && !comparison.is_within_row;
        let test = if is_hidden { Test::HiddenByPlaceholder } else { comparison.test };
        let new = Comparison { key, test, ..comparison };
        let is_repeat = usage.comparisons.iter().any(|old| is_repeat(old, &new));
        // Many tests of one kind must not crowd out another.
        let alike = usage.comparisons.iter().filter(|old| old.test == new.test).count();
        if !is_repeat && alike < MAX_COMPARISONS {
            usage.comparisons.push(new);
        }
    }

    fn add_sort(&mut self, plan: &Plan, node: &Node) {
        if node.sort_keys.is_empty() {
            return;
        }
        let is_of_groups = plan
            .subtree(node)
            .iter()
            .any(|below| matches!(below.kind.as_str(), "Aggregate" | "WindowAgg"));
        let mut above = plan.ancestors(node).skip_while(|node| {
            matches!(node.kind.as_str(), "Gather Merge" | "Result" | "Merge Append")
        });
        let is_limited = !is_of_groups && above.next().is_some_and(|node| node.kind == "Limit");
        // A B-tree of distances from one point would serve no other.
        let distances = conditions::distances(&node.sort_keys);
        if !distances.is_empty() {
            let wanted = distances.into_iter().filter(|_| is_limited);
            return wanted.for_each(|distance| self.add_comparison(distance));
        }
        let keys = node.sort_keys.iter().map_while(|text| Key::of_sort(text));
        let keys = keys.take_while(|(_, key)| key.is_column || !is_of_groups).collect();
        self.add_order(keys, is_limited);
    }

    /// `min` and `max` count as an order only without GROUP BY, where the aggregate gives one row.
    fn add_extremes(&mut self, plan: &Plan, node: &Node) {
        for output in node.outputs.iter().filter(|_| node.rows <= 1.0) {
            let alias = plan.subtree(node).iter().find_map(|below| below.alias.as_deref());
            if let Some(extreme) = alias.and_then(|alias| Key::of_min_or_max(output, alias)) {
                self.add_order(vec![extreme], true);
            }
        }
    }

    /// Keeps the leading keys that are all of one table.
    fn add_order(&mut self, keys: Vec<(String, Key)>, is_limited: bool) {
        let Some(alias) = keys.first().map(|(alias, _)| alias.clone()) else { return };
        let Some(usage) = self.named(&alias) else { return };
        let own = keys.into_iter().take_while(|(of, _)| *of == alias);
        let keys: Vec<Key> = own.map_while(|(_, key)| key.in_table(usage.table)).collect();
        if !keys.is_empty() && usage.orders.iter().all(|order| order.keys != keys) {
            usage.orders.push(Order { keys, is_limited });
        }
    }
}

impl<'a> Usage<'a> {
    fn new(name: &'a str, oid: u32, table: &'a Table, alias: &'a str) -> Self {
        Self {
            name,
            oid,
            table,
            aliases: vec![alias],
            is_scanned_in_full: false,
            selectivity: 1.0,
            rows_passed: 0.0,
            cost: 0.0,
            walk: None,
            comparisons: Vec::new(),
            orders: Vec::new(),
            predicate: None,
            has_refused_key: false,
        }
    }

    pub fn is_large(&self) -> bool {
        self.table.rows() >= LEAST_ROWS
    }

    /// Whether today's plan may read many more of its rows than it needs.
    pub fn is_wasteful(&self) -> bool {
        self.is_large() && (self.is_scanned_in_full || self.walk.is_some())
    }

    /// Gives the order of which only the first few rows are wanted, if there is one.
    pub fn limited_order(&self) -> Option<&[Key]> {
        self.orders.iter().find(|order| order.is_limited).map(|order| order.keys.as_slice())
    }
}

impl Walk {
    fn of(plan: &Plan, scan: &Node) -> Option<Self> {
        let is_by_index = matches!(&*scan.kind, "Index Scan" | "Index Only Scan");
        // An index that is read by distance has that as its input.
        if !(is_by_index || scan.kind == "Seq Scan") || !scan.inputs.is_empty() {
            return None;
        }
        scan.condition("Filter")?;
        let mut below = scan;
        for node in plan.ancestors(scan) {
            let is_driven = matches!(&*below.relationship, "Outer" | "Member" | "Subquery");
            if !is_driven || matches!(&*node.kind, "Sort" | "Aggregate" | "Hash" | "SetOp") {
                return None;
            }
            if node.kind == "Limit" {
                let expected = node.total_cost / below.total_cost.max(1.0);
                return (expected < 0.9).then_some(Self { expected, is_by_index });
            }
            below = node;
        }
        None
    }
}

fn is_repeat(old: &Comparison, new: &Comparison) -> bool {
    let is_alike = (&old.key, old.test, &old.partner, old.alternative)
        == (&new.key, new.test, &new.partner, new.alternative);
    // A B-tree serves any value, but a predicate or a search depends on the whole test.
    is_alike && (old.test.suits_btree() || old.whole == new.whole)
}
