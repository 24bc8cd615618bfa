//! What in a plan is likely to be slow, or a mistake.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet, HashSet},
};

use squawk_syntax::{
    SyntaxNode,
    ast::{self, AstNode, BinOp, Expr},
};

use crate::{
    db::plan::{Node, Plan, ScannedTables},
    output::shorten,
    sql::deparsed,
};

/// Reading fewer rows than this takes a few milliseconds.
const MANY_ROWS: f64 = 50_000.0;
/// Without statistics on fewer rows than this, a bad plan does little harm.
const ROWS_THAT_NEED_STATISTICS: f64 = 10_000.0;
/// A subquery counts as repeated if the node that calls it costs this many times as much.
const MANY_CALLS: f64 = 100.0;
/// The rest are counted, which leaves room for the plan.
const MAX_SHOWN: usize = 10;

pub struct Warnings {
    pub shown: Vec<String>,
    pub total: usize,
}

/// `index_tool` is the tool that suggests indexes, if the caller has it.
pub fn about(plan: &Plan, tables: &ScannedTables, index_tool: Option<String>) -> Warnings {
    let reading =
        Reading { plan, tables, terms: plan.nodes.iter().map(|_| OnceCell::new()).collect() };
    let mut all: Vec<String> = Vec::new();
    all.extend(plan.nodes.iter().filter_map(|node| reading.join_without_condition(node)));
    all.extend(plan.nodes.iter().filter_map(|node| reading.repeated_scan(node)));
    all.extend(reading.full_scans(index_tool));
    all.extend(reading.missing_statistics());
    let mut seen = HashSet::new();
    all.retain(|warning| seen.insert(warning.clone()));
    Warnings { total: all.len(), shown: all.into_iter().take(MAX_SHOWN).collect() }
}

struct Reading<'a> {
    plan: &'a Plan,
    tables: &'a ScannedTables,
    /// For each node. Most plans raise no suspicion, and so are never parsed.
    terms: Vec<OnceCell<Terms>>,
}

/// What the expressions of one node hold.
struct Terms {
    aliases: BTreeSet<String>,
    /// The values that something is required to equal.
    constants: BTreeSet<String>,
}

impl Reading<'_> {
    /// Judged by the rows that are read, not by those that pass the filter. Partitions add up.
    fn full_scans(&self, index_tool: Option<String>) -> Vec<String> {
        let mut by_table: BTreeMap<&str, (f64, Option<&String>)> = BTreeMap::new();
        let mut counted = HashSet::new();
        for (node, share) in self.plan.nodes.iter().zip(self.shares_read()) {
            let Some(scanned) = self.tables.of(node).filter(|_| node.kind == "Seq Scan") else {
                continue;
            };
            let (rows, filter) = by_table.entry(&scanned.table).or_default();
            let read = scanned.rows * share;
            if !scanned.is_partition {
                *rows = rows.max(read);
            } else if counted.insert((&node.schema, &node.relation)) {
                *rows += read;
            }
            *filter = filter.or(node.conditions.first());
        }
        let mut large: Vec<_> =
            by_table.into_iter().filter(|(_, (rows, _))| *rows >= MANY_ROWS).collect();
        large.sort_by(|(_, (one, _)), (_, (other, _))| other.total_cmp(one));
        let advice = index_tool.map(|tool| format!(" {tool} says whether an index would help."));
        let advice = advice.unwrap_or_default();
        let describe = |(table, (rows, filter)): (&str, (f64, Option<&String>))| {
            let scan = format!("Full scan of {table}: reads about {rows:.0} rows");
            match filter {
                Some(filter) => format!("{scan} to test {}.{advice}", shorten(filter, 200)),
                None => format!("{scan}, with no filter."),
            }
        };
        large.into_iter().map(describe).collect()
    }

    /// For each node, the share of its rows that is asked for: below 1 under a LIMIT or an EXISTS.
    fn shares_read(&self) -> Vec<f64> {
        let mut shares: Vec<f64> = Vec::with_capacity(self.plan.nodes.len());
        for node in &self.plan.nodes {
            let share = self.plan.parent(node).map_or(1.0, |parent| {
                let streams = match node.relationship.as_str() {
                    "InitPlan" | "SubPlan" => false,
                    "Outer" if parent.join_type.is_some() => true,
                    // A sort or a hash has paid for all of its input before its first row.
                    _ => parent.kind.starts_with("Gather") || parent.startup_cost < node.total_cost,
                };
                let asked = shares.get(parent.subtree.start).copied().filter(|_| streams);
                // A parent that costs less than its child cannot be running it to the end.
                let paid_for = (parent.total_cost - node.startup_cost)
                    / (node.total_cost - node.startup_cost).max(f64::MIN_POSITIVE);
                let is_shared_out = parent.is_parallel && node.relationship == "Member";
                let stops_early = parent.total_cost < node.total_cost && !is_shared_out;
                asked.unwrap_or(1.0) * if stops_early { paid_for.max(0.0) } else { 1.0 }
            });
            shares.push(share);
        }
        shares
    }

    fn join_without_condition(&self, join: &Node) -> Option<String> {
        let pairs_rows = matches!(join.join_type.as_deref(), Some("Inner" | "Left"));
        if join.kind != "Nested Loop" || !pairs_rows || !join.conditions.is_empty() {
            return None;
        }
        let side = |which| self.plan.children(join).find(|child| child.relationship == which);
        let (outer, inner) = (side("Outer")?, side("Inner")?);
        let is_innocent = outer.rows <= 1.0
            || inner.rows <= 1.0
            || self.depends_on_outside(inner)
            || self.are_joined_higher_up(join, outer, inner)
            // From a.x = b.x AND a.x = 5, Postgres makes two filters and drops the join condition.
            || !self.constants(outer).is_disjoint(&self.constants(inner));
        (!is_innocent).then(|| {
            format!(
                "Join with no condition between {} and {}: every row is paired with every other, about {:.0} in all. \
                 Add a join condition, unless a cross join is meant.",
                self.name_of(outer),
                self.name_of(inner),
                join.rows
            )
        })
    }

    fn repeated_scan(&self, subquery: &Node) -> Option<String> {
        let caller = self.plan.parent(subquery).filter(|_| subquery.relationship == "SubPlan")?;
        let calls = caller.total_cost / subquery.total_cost.max(1.0);
        let scans = self.plan.subtree(subquery).iter().filter(|node| node.kind == "Seq Scan");
        let largest = scans
            .filter_map(|node| self.tables.of(node))
            .max_by(|one, other| one.rows.total_cmp(&other.rows))?;
        let is_costly = calls >= MANY_CALLS && calls * largest.rows >= MANY_CALLS * MANY_ROWS;
        (is_costly && self.depends_on_outside(subquery)).then(|| {
            format!(
                "A subquery scans {} again for each outer row, about {calls:.0} times. Rewrite it as a join, \
                 or index the column that it matches on.",
                largest.table
            )
        })
    }

    fn missing_statistics(&self) -> Vec<String> {
        let scanned = self.plan.nodes.iter().filter_map(|node| self.tables.of(node));
        let unknown =
            scanned.filter(|one| !one.is_analysed && one.rows >= ROWS_THAT_NEED_STATISTICS);
        let describe = |table| {
            format!("{table} has no statistics, so the estimates are guesses. It needs ANALYZE.")
        };
        unknown.map(|one| &one.table).collect::<BTreeSet<_>>().into_iter().map(describe).collect()
    }

    /// Whether it is worked out afresh for each row of something else.
    fn depends_on_outside(&self, node: &Node) -> bool {
        let own = self.aliases(node);
        let mut mentioned = self.terms(self.plan.subtree(node)).flat_map(|terms| &terms.aliases);
        mentioned.any(|alias| !own.contains(alias.as_str()))
            // Its conditions are in the remote server's terms.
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

    fn name_of<'n>(&'n self, side: &'n Node) -> &'n str {
        let name = |node: &'n Node| {
            self.tables.of(node).map(|scanned| scanned.table.as_str()).or(node.alias.as_deref())
        };
        self.plan.subtree(side).iter().find_map(name).unwrap_or("a subquery")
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

/// The `5` of `a.x = 5`, whatever it is cast to.
fn required_value(node: SyntaxNode) -> Option<String> {
    let test = ast::BinExpr::cast(node).filter(|test| matches!(test.op(), Some(BinOp::Eq(_))))?;
    let value = match test.rhs()? {
        Expr::CastExpr(cast) => cast.expr()?,
        bare => bare,
    };
    matches!(value, Expr::Literal(_)).then(|| value.syntax().to_string())
}
