//! One reading of a table in a plan, with what is known of that table. Its partitions count as one.

use std::collections::HashMap;

use super::{
    super::outline::Ranking,
    conditions::{self, Subject, Test, Value},
};
use crate::{
    db::plan::{Actual, Facts, Node, Plan, Scanned, ScannedTables, TableFacts, Wanted},
    sql::deparsed,
};

/// Only this many are looked into, and the catalogue is asked only about those.
const MAX_SCANS: usize = 50;
/// Nothing is gained on an unmeasured table with fewer rows.
const LEAST_ROWS: f64 = 1_000.0;
const MAX_INDEX_KEYS: usize = 3;

pub struct Scan<'a> {
    /// The one of `nodes` that read the most or costs the most, which speaks for all.
    pub lead: &'a Node,
    pub nodes: Vec<&'a Node>,
    pub table: &'a Scanned,
    /// In the partitions that are scanned.
    pub table_rows: f64,
    /// What its filter tests.
    pub filtered: Vec<Test>,
    /// What its index tests.
    pub indexed: Vec<Test>,
    /// What the nearest join tests of it.
    pub joined: Vec<Test>,
    /// The nearest aggregate, and its keys if they are all of this table.
    pub grouping: Option<(&'a Node, Vec<Subject>)>,
    pub facts: Option<&'a TableFacts>,
}

impl<'a> Scan<'a> {
    pub fn weightiest(ranking: &Ranking<'a>, tables: &'a ScannedTables) -> Vec<Self> {
        let plan = ranking.plan;
        let mut groups: Vec<(&Node, &Scanned, Vec<&Node>, f64)> = Vec::new();
        let mut places: HashMap<(u32, Option<&str>), usize> = HashMap::new();
        for &node in ranking.heaviest_first() {
            let never_ran = plan.was_run() && node.ran().is_none();
            let is_scan = node.kind.ends_with("Scan") && !never_ran;
            let Some(table) = tables.of(node).filter(|_| is_scan) else { continue };
            let alias = plan.parent_alias(node).filter(|_| table.is_partition);
            let key = (table.table_oid, alias.or(node.alias.as_deref()));
            let place = *places.entry(key).or_insert(groups.len());
            match groups.get_mut(place) {
                Some((lead, largest, nodes, rows)) => {
                    // Among times, that of an empty partition can stand out by chance.
                    let read = |node: &Node| node.ran().map(Actual::rows_read);
                    if read(node) > read(lead) {
                        (*lead, *largest) = (node, table);
                    }
                    nodes.push(node);
                    *rows += table.rows;
                }
                None => groups.push((node, table, vec![node], table.rows)),
            }
        }
        let worthwhile =
            groups.into_iter().filter(|(.., rows)| plan.was_run() || *rows >= LEAST_ROWS);
        let read = |(lead, table, nodes, table_rows): (&'a Node, _, _, _)| {
            let own = |node: &Node, names: &[&str]| {
                let named = node.named_conditions().filter(|(name, _)| names.contains(name));
                let tests = named.flat_map(|(_, condition)| conditions::tests(condition));
                tests.filter(|test| is_of(plan, lead, &test.subject)).collect::<Vec<_>>()
            };
            let join = nearest_join(plan, lead);
            Self {
                lead,
                nodes,
                table,
                table_rows,
                filtered: own(lead, &["Filter"]),
                indexed: own(lead, &["Index Cond", "Recheck Cond"]),
                joined: join
                    .map(|join| own(join, &["Hash Cond", "Merge Cond", "Join Filter"]))
                    .unwrap_or_default(),
                grouping: grouping(plan, lead),
                facts: None,
            }
        };
        worthwhile.take(MAX_SCANS).map(read).collect()
    }

    pub fn wanted(&self) -> Wanted {
        let mut wanted = Wanted { oid: self.table.oid, ..Wanted::default() };
        let keys = self.grouping.iter().flat_map(|(_, keys)| keys);
        for subject in self.tests().chain(&self.joined).map(|test| &test.subject).chain(keys) {
            wanted.columns.extend(subject.columns.iter().cloned());
            wanted.functions.extend(subject.functions.iter().cloned());
        }
        for Test { subject, value, .. } in self.tests() {
            if let ([column], Value::Constant(value)) = (subject.columns.as_slice(), value) {
                wanted.values.insert((column.clone(), value.clone()));
            }
        }
        wanted
    }

    pub fn learn(&mut self, facts: &'a Facts) {
        self.facts = facts.of(self.table.oid);
    }

    pub fn tests(&self) -> impl Iterator<Item = &Test> + Clone {
        self.indexed.iter().chain(&self.filtered)
    }

    /// A figure of the run, over all partitions.
    pub fn measured(&self, figure: impl Fn(&Actual) -> f64) -> f64 {
        self.nodes.iter().filter_map(|node| node.ran()).map(figure).sum()
    }

    pub fn rows_given(&self) -> f64 {
        self.measured(|actual| actual.rows * actual.loops)
    }

    pub fn analyze(&self) -> String {
        format!("ANALYZE {};", self.table.table)
    }

    /// The keys that its tests require to equal something.
    pub fn equal_keys(&self) -> Vec<String> {
        let equal = self.tests().filter(|test| test.operator == "=");
        equal.filter_map(|test| test.subject.key(self.facts?)).take(MAX_INDEX_KEYS).collect()
    }

    /// Statements for an index that serves its tests: those of equality, and then one other.
    pub fn index_for_tests(&self) -> Vec<String> {
        let mut others = self.tests().filter(|test| test.is_indexable() && test.operator != "=");
        let last = others.find_map(|test| test.subject.key(self.facts?));
        self.index_on(self.equal_keys().into_iter().chain(last))
    }

    /// Statements for such an index, unless the table has one.
    pub fn index_on(&self, keys: impl IntoIterator<Item = String>) -> Vec<String> {
        let mut distinct: Vec<String> = Vec::new();
        for key in keys {
            if !distinct.iter().any(|other| is_same_key(other, &key)) {
                distinct.push(key);
            }
        }
        let mut indexes = self.facts.iter().flat_map(|facts| &facts.indexes);
        let exists = indexes.any(|index| {
            let starts_alike = index.keys.iter().zip(&distinct).all(|(a, b)| is_same_key(a, b));
            !index.is_partial && index.keys.len() >= distinct.len() && starts_alike
        });
        if distinct.is_empty() || exists {
            return Vec::new();
        }
        let manner = if self.table.is_partition { "" } else { " CONCURRENTLY" };
        let create =
            format!("CREATE INDEX{manner} ON {} ({});", self.table.table, distinct.join(", "));
        // An expression has no statistics until then.
        let has_expression = distinct.iter().any(|key| key.starts_with('('));
        [create].into_iter().chain(has_expression.then(|| self.analyze())).collect()
    }
}

/// Apart from parentheses, whose number depends on who printed it, and from the direction.
pub fn is_same_key(one: &str, other: &str) -> bool {
    let bare = |key: &str| {
        let orders = [" NULLS FIRST", " NULLS LAST", " DESC"].into_iter();
        orders.fold(key, |key, order| key.trim_end_matches(order)).replace(['(', ')'], "")
    };
    bare(one) == bare(other)
}

pub fn nearest_join<'p>(plan: &'p Plan, scan: &Node) -> Option<&'p Node> {
    plan.ancestors(scan).find(|node| node.join_type.is_some())
}

fn is_of(plan: &Plan, scan: &Node, subject: &Subject) -> bool {
    [scan.alias.as_deref(), plan.parent_alias(scan)].contains(&Some(&subject.alias))
}

fn grouping<'p>(plan: &'p Plan, scan: &Node) -> Option<(&'p Node, Vec<Subject>)> {
    let is_whole = |node: &&Node| node.partial_mode.as_deref() != Some("Partial");
    let mut above = plan.ancestors(scan).take_while(|node| node.join_type.is_none());
    let aggregate = above.find(|node| !node.group_keys.is_empty() && is_whole(node))?;
    let keys =
        aggregate.group_keys.iter().take(8).map(|key| {
            Subject::of(deparsed::expression(key)?).filter(|key| is_of(plan, scan, key))
        });
    Some((aggregate, keys.collect::<Option<_>>()?))
}
