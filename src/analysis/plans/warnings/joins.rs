//! Joins and subqueries that pair or reread more rows than was meant.

use std::{
    cell::OnceCell,
    collections::{BTreeSet, HashSet},
};

use squawk_syntax::{
    SyntaxNode,
    ast::{self, AstNode, BinOp, Expr},
};

use super::{
    thresholds::MANY_ROWS,
    warning::{Problem, Warning},
};
use crate::{
    db::plan::{Node, Plan, ScannedTables},
    sql::deparsed,
};

/// A subquery counts as repeated if the node that calls it costs this many times as much.
const MANY_CALLS: f64 = 100.0;

pub fn in_plan<'p>(plan: &'p Plan, tables: &ScannedTables) -> Vec<Warning<'p>> {
    let reading =
        Reading { plan, tables, terms: plan.nodes.iter().map(|_| OnceCell::new()).collect() };
    let crossed = plan.nodes.iter().filter_map(|node| reading.join_without_condition(node));
    crossed.chain(plan.nodes.iter().filter_map(|node| reading.repeated_scan(node))).collect()
}

struct Reading<'a> {
    plan: &'a Plan,
    tables: &'a ScannedTables,
    /// Each node is parsed on first need, since most plans raise no suspicion.
    terms: Vec<OnceCell<Terms>>,
}

/// What the expressions of one node hold.
struct Terms {
    aliases: BTreeSet<String>,
    /// Some condition requires something to equal each of these values.
    constants: BTreeSet<String>,
}

impl Reading<'_> {
    fn join_without_condition<'p>(&self, join: &'p Node) -> Option<Warning<'p>> {
        let pairs_rows = matches!(join.join_type.as_deref(), Some("Inner" | "Left"));
        if join.kind != "Nested Loop" || !pairs_rows || !join.conditions.is_empty() {
            return None;
        }
        let (outer, inner) = (self.plan.side(join, "Outer")?, self.plan.side(join, "Inner")?);
        let is_innocent = outer.rows <= 1.0
            || inner.rows <= 1.0
            || self.depends_on_outside(inner)
            || self.are_joined_higher_up(join, outer, inner)
            // From a.x = b.x AND a.x = 5, Postgres makes two filters and drops the join condition.
            || !self.constants(outer).is_disjoint(&self.constants(inner));
        (!is_innocent).then(|| {
            let (outer, inner) = (self.name_of(outer), self.name_of(inner));
            Warning::new(join, Problem::JoinWithoutCondition { outer, inner })
        })
    }

    fn repeated_scan<'p>(&self, subquery: &'p Node) -> Option<Warning<'p>> {
        let caller = self.plan.parent(subquery).filter(|_| subquery.relationship == "SubPlan")?;
        let expected_calls = caller.total_cost / subquery.total_cost.max(1.0);
        let calls = subquery.actual.as_ref().map_or(expected_calls, |actual| actual.loops);
        let scans = self.plan.subtree(subquery).iter().filter(|node| node.kind == "Seq Scan");
        let largest = scans
            .filter_map(|node| self.tables.of(node))
            .max_by(|one, other| one.rows.total_cmp(&other.rows))?;
        let is_costly = calls >= MANY_CALLS && calls * largest.rows >= MANY_CALLS * MANY_ROWS;
        (is_costly && self.depends_on_outside(subquery)).then(|| {
            Warning::new(subquery, Problem::RepeatedScan { table: largest.table.clone(), calls })
        })
    }

    /// Whether it is worked out afresh for each row of something else.
    fn depends_on_outside(&self, node: &Node) -> bool {
        let own = self.aliases(node);
        let mut mentioned = self.terms(self.plan.subtree(node)).flat_map(|terms| &terms.aliases);
        mentioned.any(|alias| !own.contains(alias.as_str()))
            // A foreign scan's conditions are in the remote server's terms, so it may do so unseen.
            || self.plan.subtree(node).iter().any(|node| node.kind == "Foreign Scan")
    }

    /// The planner may pair two small tables by choice, on its way to a third that links them.
    fn are_joined_higher_up(&self, join: &Node, outer: &Node, inner: &Node) -> bool {
        [outer, inner].into_iter().all(|side| {
            let aliases = self.aliases(side);
            let elsewhere =
                self.plan.nodes.iter().filter(|node| !join.subtree.contains(&node.subtree.start));
            self.terms(elsewhere)
                .flat_map(|terms| &terms.aliases)
                .any(|alias| aliases.contains(alias.as_str()))
        })
    }

    fn aliases(&self, node: &Node) -> HashSet<&str> {
        let scans = self.plan.subtree(node).iter();
        scans
            .flat_map(|scan| [scan.alias.as_deref(), self.plan.parent_alias(scan)])
            .flatten()
            .collect()
    }

    fn constants(&self, node: &Node) -> HashSet<&String> {
        self.terms(self.plan.subtree(node)).flat_map(|terms| &terms.constants).collect()
    }

    fn terms<'n>(&self, nodes: impl IntoIterator<Item = &'n Node>) -> impl Iterator<Item = &Terms> {
        nodes.into_iter().filter_map(|node| {
            Some(self.terms.get(node.subtree.start)?.get_or_init(|| Terms::of(node)))
        })
    }

    fn name_of(&self, side: &Node) -> Option<String> {
        let name = |node: &Node| {
            self.tables.of(node).map(|scanned| &scanned.table).or(node.alias.as_ref()).cloned()
        };
        self.plan.subtree(side).iter().find_map(name)
    }
}

impl Terms {
    fn of(node: &Node) -> Self {
        let read = |texts: &[String]| -> Vec<Expr> {
            texts.iter().flat_map(|text| deparsed::pieces(text)).collect()
        };
        let (conditions, inputs) = (read(&node.conditions), read(&node.inputs));
        let columns =
            conditions.iter().chain(&inputs).flat_map(|piece| deparsed::columns(piece.syntax()));
        let parts = conditions.iter().flat_map(|piece| piece.syntax().descendants());
        Self {
            aliases: columns.map(|column| column.alias).collect(),
            constants: parts.filter_map(required_value).collect(),
        }
    }
}

/// Gives the `5` of `a.x = 5`, whatever it is cast to.
fn required_value(node: SyntaxNode) -> Option<String> {
    let test = ast::BinExpr::cast(node).filter(|test| matches!(test.op(), Some(BinOp::Eq(_))))?;
    let value = match test.rhs()? {
        Expr::CastExpr(cast) => cast.expr()?,
        bare => bare,
    };
    matches!(value, Expr::Literal(_)).then(|| value.syntax().to_string())
}
