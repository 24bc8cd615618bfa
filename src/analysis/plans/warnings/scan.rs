//! One reading of a table in a plan, with what is known of that table. Its partitions count as one.

use std::collections::{HashMap, HashSet};

use super::facts::{TableFacts, Wanted};
use crate::{
    analysis::{
        conditions::{self, Comparison, Key, Purpose, Question, is_same_key},
        plans::ranking::Ranking,
    },
    db::plan::{Actual, Node, Plan, Scanned, ScannedTables},
};

/// Only this many scans are looked into, and the catalogue is asked only about those.
const MAX_SCANS: usize = 50;
/// Nothing is gained on an unmeasured table with fewer rows.
const LEAST_ROWS: f64 = 1_000.0;
const MAX_INDEX_KEYS: usize = 3;
const MAX_TESTS_PER_CONDITION: usize = 20;
/// A warning quotes a key whole, so a longer one is passed over.
const MAX_KEY_BYTES: usize = 300;

/// The plan lives for `'p`, and what the catalogue said of it for `'f`.
pub struct Scan<'p, 'f> {
    /// This is the one of `nodes` that read the most or costs the most. It speaks for them all.
    pub lead: &'p Node,
    pub nodes: Vec<&'p Node>,
    pub table: &'f Scanned,
    /// Only the partitions that are scanned are counted.
    pub table_rows: f64,
    /// These are the tests in its filter.
    pub filtered: Vec<Comparison>,
    /// These are the tests that its index makes.
    pub indexed: Vec<Comparison>,
    /// These are the tests of this table in the nearest join.
    pub joined: Vec<Comparison>,
    /// This is the nearest aggregate with its keys, if they are all of this table.
    pub grouping: Option<(&'p Node, Vec<Key>)>,
    pub facts: Option<&'f TableFacts>,
    /// Postgres has said yes to these of the `questions`.
    pub indexable: Option<&'f HashSet<Question>>,
}

impl<'p, 'f> Scan<'p, 'f> {
    pub fn weightiest(ranking: &Ranking<'p>, tables: &'f ScannedTables) -> Vec<Self> {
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
                    // Rows are compared and not times, since the time of an empty partition can
                    // stand out by chance.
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
        let read = |(lead, table, nodes, table_rows): (&'p Node, _, _, _)| {
            let own = |node: &Node, names: &[&str]| {
                let named = node.named_conditions().filter(|(name, _)| names.contains(name));
                let tests = named.flat_map(|(_, condition)| tests_in(condition));
                tests.filter(|test| is_of(plan, lead, &test.alias)).collect::<Vec<_>>()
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
                indexable: None,
            }
        };
        worthwhile.take(MAX_SCANS).map(read).collect()
    }

    pub fn wanted(&self) -> Wanted {
        let mut wanted = Wanted { oid: self.table.oid, ..Wanted::default() };
        wanted.columns.extend(self.keys().flat_map(|key| key.columns.iter().cloned()));
        for Comparison { key, constant, .. } in self.tests() {
            if let ([column], Some(value)) = (key.columns.as_slice(), constant) {
                wanted.values.insert((column.clone(), value.clone()));
            }
        }
        wanted
    }

    /// Lists the expressions for which advice may want an index, if Postgres would allow one.
    pub fn questions(&self) -> impl Iterator<Item = Question> {
        self.keys().filter_map(|key| {
            let facts = self.facts.filter(|facts| !key.is_column_of(*facts))?;
            Question::about(key, facts, Purpose::BTreeKey)
        })
    }

    /// Spells a key for CREATE INDEX, unless no index may hold it.
    pub fn index_key(&self, key: &Key) -> Option<String> {
        let facts = self.facts?;
        if let Some(column) = facts.bare_column(key) {
            return Some(column.sql.clone());
        }
        let question = Question::about(key, facts, Purpose::BTreeKey)?;
        self.indexable?.contains(&question).then(|| format!("({})", key.expression))
    }

    pub fn tests(&self) -> impl Iterator<Item = &Comparison> + Clone {
        self.indexed.iter().chain(&self.filtered)
    }

    pub fn table_name(&self) -> String {
        self.table.table.clone()
    }

    /// Adds up a figure of the run over all partitions.
    pub fn measured(&self, figure: impl Fn(&Actual) -> f64) -> f64 {
        self.nodes.iter().filter_map(|node| node.ran()).map(figure).sum()
    }

    pub fn rows_given(&self) -> f64 {
        self.measured(|actual| actual.rows * actual.loops)
    }

    pub fn analyze(&self) -> String {
        format!("ANALYZE {};", self.table.table)
    }

    /// Gives the keys that its tests require to equal something.
    pub fn equal_keys(&self) -> Vec<String> {
        let equal = self.tests().filter(|test| test.fixes_key());
        equal.filter_map(|test| self.index_key(&test.key)).take(MAX_INDEX_KEYS).collect()
    }

    /// Gives statements that build an index on the keys that are tested for equality, and then one
    /// other.
    pub fn index_for_tests(&self) -> Vec<String> {
        let mut others = self.tests().filter(|test| suits_plain_index(test) && !test.fixes_key());
        let last = others.find_map(|test| self.index_key(&test.key));
        self.index_on(self.equal_keys().into_iter().chain(last))
    }

    /// Gives statements that build an index on these keys, unless the table has one.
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
        // An expression has no statistics until the table is analysed again.
        let has_expression = distinct.iter().any(|key| key.starts_with('('));
        [create].into_iter().chain(has_expression.then(|| self.analyze())).collect()
    }

    fn keys(&self) -> impl Iterator<Item = &Key> {
        let grouped = self.grouping.iter().flat_map(|(_, keys)| keys);
        self.tests().chain(&self.joined).map(|test| &test.key).chain(grouped)
    }
}

/// Whether a B-tree with the default operator class could serve the test.
pub fn suits_plain_index(test: &Comparison) -> bool {
    test.test.suits_btree() && !test.key.is_for_patterns()
}

pub fn nearest_join<'p>(plan: &'p Plan, scan: &Node) -> Option<&'p Node> {
    plan.ancestors(scan).find(|node| node.join_type.is_some())
}

/// A comparison of two columns of one row is left out, since no advice here would help it.
fn tests_in(condition: &str) -> impl Iterator<Item = Comparison> {
    let is_usable = |test: &Comparison| !test.is_within_row && is_quotable(&test.key);
    conditions::required_in(condition).filter(is_usable).take(MAX_TESTS_PER_CONDITION)
}

fn is_quotable(key: &Key) -> bool {
    key.expression.len() <= MAX_KEY_BYTES
}

fn is_of(plan: &Plan, scan: &Node, alias: &str) -> bool {
    [scan.alias.as_deref(), plan.parent_alias(scan)].contains(&Some(alias))
}

fn grouping<'p>(plan: &'p Plan, scan: &Node) -> Option<(&'p Node, Vec<Key>)> {
    let is_whole = |node: &&Node| node.partial_mode.as_deref() != Some("Partial");
    let mut above = plan.ancestors(scan).take_while(|node| node.join_type.is_none());
    let aggregate = above.find(|node| !node.group_keys.is_empty() && is_whole(node))?;
    let keys = aggregate.group_keys.iter().take(8).map(|key| {
        let (alias, key) = Key::of_group(key)?;
        (is_of(plan, scan, &alias) && is_quotable(&key)).then_some(key)
    });
    Some((aggregate, keys.collect::<Option<_>>()?))
}
