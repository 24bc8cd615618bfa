//! Why the planner got a row count wrong. The statistics only point to a cause, so it is "likely".

use std::collections::BTreeSet;

use super::{
    FAR, Warning,
    conditions::{Subject, Value},
    scan::Scan,
};
use crate::db::plan::{ColumnFacts, Node, TableFacts};

/// The share of a table's rows from which autovacuum, by default, analyses it again.
const MUCH_CHANGE: f64 = 0.1;
const EXPRESSION_STATISTICS_SINCE: u32 = 140_000;
const MAX_STATISTICS_COLUMNS: usize = 8;
const MAX_STATISTICS_TARGET: u32 = 10_000;

pub struct Miss<'a> {
    pub scan: &'a Scan<'a>,
    pub node: &'a Node,
    /// What the estimate was made from.
    pub subjects: Vec<&'a Subject>,
    /// By how many it was wrong.
    pub rows: f64,
}

struct Cause {
    kind: &'static str,
    text: String,
    sql: Vec<String>,
}

impl Miss<'_> {
    pub fn explained(&self, finding: &str) -> Warning {
        let known = self.scan.facts.and_then(|facts| {
            self.staleness(facts, facts.counted_rows * MUCH_CHANGE)
                .or_else(|| self.expression(facts))
                .or_else(|| self.correlation(facts))
                // A few changes do it too, if they are the very rows that are asked for.
                .or_else(|| self.staleness(facts, self.rows / 2.0))
                .or_else(|| self.skew(facts))
        });
        let Cause { kind, text, sql } = known.unwrap_or_else(|| Cause {
            kind: "misestimate",
            text: "No cause shows in the statistics that this login may see. Fresh ones may help."
                .into(),
            sql: vec![self.scan.analyze()],
        });
        Warning::new(kind, self.node, format!("{finding} {text}")).trying(sql)
    }

    fn staleness(&self, facts: &TableFacts, enough: f64) -> Option<Cause> {
        // The counters lag, and a crash resets them.
        let growth = self.scan.table.rows - facts.counted_rows;
        let changed = facts.changed_rows.max(if growth >= facts.counted_rows * MUCH_CHANGE {
            growth
        } else {
            0.0
        });
        let why = match self.scan.table.is_analysed {
            false => format!("{} has no statistics", facts.name),
            true if changed >= enough.max(1.0) => {
                format!("about {changed:.0} rows have changed since {} was analysed", facts.name)
            }
            true => return None,
        };
        let text = format!("The likely cause is stale statistics: {why}.");
        Some(Cause { kind: "stale_statistics", text, sql: vec![self.scan.analyze()] })
    }

    fn expression(&self, facts: &TableFacts) -> Option<Cause> {
        let is_expression = |subject: &&&Subject| {
            subject.column(facts).is_none()
                && subject.columns.iter().all(|name| facts.column(name).is_some())
        };
        let subject = self.subjects.iter().find(is_expression)?;
        let sql = match subject.key(facts) {
            None => Vec::new(),
            // An index on it has statistics too.
            Some(key) => {
                let index =
                    Some(self.scan.index_on([key.clone()])).filter(|sql| !sql.is_empty())?;
                match facts.server_version >= EXPRESSION_STATISTICS_SINCE {
                    true => self.statistics_on(facts, &key)?,
                    false => index,
                }
            }
        };
        let text = format!(
            "The likely cause is the expression {}, which the statistics of its columns do not describe.{}",
            subject.sql,
            if sql.is_empty() {
                " Use the bare column, or a stored one that holds this value."
            } else {
                ""
            }
        );
        Some(Cause { kind: "expression_estimate", text, sql })
    }

    fn correlation(&self, facts: &TableFacts) -> Option<Cause> {
        let columns = self.columns(facts);
        let names: BTreeSet<String> = columns.iter().map(|column| column.name.clone()).collect();
        if names.len() < 2
            || facts.extended_statistics.values().any(|known| known.is_superset(&names))
        {
            return None;
        }
        let list = columns.iter().map(|column| column.sql.as_str()).collect::<Vec<_>>().join(", ");
        let text =
            format!("The likely cause is correlated columns: it takes {list} to be independent.");
        Some(Cause { kind: "correlated_columns", text, sql: self.statistics_on(facts, &list)? })
    }

    fn skew(&self, facts: &TableFacts) -> Option<Cause> {
        let columns = self.columns(facts);
        let [column] = columns.as_slice() else { return None };
        let (name, statistics) = (&column.sql, column.statistics.as_ref()?);
        let test = self.scan.tests().find(|test| test.subject.columns == [column.name.as_str()]);
        let why = match test
            .filter(|_| self.node.relation.is_some())
            .map(|test| (test.operator.as_str(), &test.value))
        {
            Some(("=", Value::Unknown)) => {
                let text = format!(
                    "The likely cause is skew: the value comes from a subquery or a join, so it was taken for an \
                     average one, while the commonest value of {name} has {:.1}% of the rows. \
                     Look the value up first, and send it as a constant.",
                    statistics.commonest_share * 100.0
                );
                return Some(Cause { kind: "skew", text, sql: Vec::new() });
            }
            Some((_, Value::Unknown)) => return None,
            // Its share was counted, and has changed since.
            Some(("=", Value::Constant(value))) if statistics.shares.contains_key(value) => {
                return None;
            }
            Some(("=" | "IN", _)) => {
                format!("the statistics list too few of the common values of {name}")
            }
            _ => format!(
                "the statistics sample too little of {name} to show how its values are spread"
            ),
        };
        let target = (column.statistics_target * FAR as u32).clamp(1_000, MAX_STATISTICS_TARGET);
        let raise = format!(
            "ALTER TABLE {} ALTER COLUMN {name} SET STATISTICS {target};",
            self.scan.table.table
        );
        (target > column.statistics_target).then(|| Cause {
            kind: "skew",
            text: format!("The likely cause is skew: {why}."),
            sql: vec![raise, self.scan.analyze()],
        })
    }

    fn columns<'f>(&self, facts: &'f TableFacts) -> Vec<&'f ColumnFacts> {
        let mut seen = BTreeSet::new();
        let columns = self.subjects.iter().filter_map(|subject| subject.column(facts));
        columns.filter(|column| seen.insert(&column.name)).take(MAX_STATISTICS_COLUMNS).collect()
    }

    /// On the partition itself, since the planner reads no statistics of its parent for a scan.
    /// `None` if this advice has already been taken.
    fn statistics_on(&self, facts: &TableFacts, keys: &str) -> Option<Vec<String>> {
        let words =
            format!("stats {} {keys}", self.scan.lead.relation.as_deref().unwrap_or_default());
        let words = words.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let name = crate::sql::truncate_name(words.collect::<Vec<_>>().join("_").to_lowercase());
        let TableFacts { schema, name: table, .. } = facts;
        let create = format!("CREATE STATISTICS {schema}.{name} ON {keys} FROM {table};");
        (!facts.extended_statistics.contains_key(&name))
            .then(|| vec![create, format!("ANALYZE {table};")])
    }
}
